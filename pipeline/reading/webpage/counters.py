"""Text that CSS generates: list numbers, counters and the `content` of `::before` and `::after`."""

import re
from dataclasses import dataclass

import tinycss2

from pipeline.reading.numbering import format_list_number
from pipeline.reading.tables import has_mark
from pipeline.reading.webpage.cascade import DeclaredStyle, Element

_NUMBER_STYLES = {"decimal": "1", "decimal-leading-zero": "01", "lower-roman": "i", "upper-roman": "I"}
_NUMBER_STYLES |= {"lower-alpha": "a", "lower-latin": "a", "upper-alpha": "A", "upper-latin": "A"}
_BULLET_STYLES = {"none", "disc", "circle", "square"}
_COUNTER_CHANGE = re.compile(r"([a-z_][\w-]*)(?:\s+(-?\d{1,9}))?")
_INTEGER = re.compile(r"\s*-?\d{1,9}\s*")
_LIST_ITEM = "list-item"


@dataclass(slots=True)
class _Counter:
    scope_depth: int  # the counter ends when an element above this depth starts
    value: int


class Counters:
    """Call `enter_element` for each rendered element in document order."""

    def __init__(self) -> None:
        self._stacks: dict[str, list[_Counter]] = {}

    def enter_element(self, element: Element, style: DeclaredStyle, depth: int) -> None:
        for name, stack in self._stacks.items():
            while stack and stack[-1].scope_depth > depth and name != _LIST_ITEM:
                stack.pop()
        items = self._stacks.setdefault(_LIST_ITEM, [])
        while items and items[-1].scope_depth >= depth:
            items.pop()
        if element.tag in ("ol", "ul"):
            is_reversed = "reversed" in element.attrib
            start = _parse_integer(element.get("start"), len(element.findall("li")) if is_reversed else 1)
            items.append(_Counter(depth, start + 1 if is_reversed else start - 1))
        elif element.tag == "li" and items:
            step = -1 if "reversed" in element.getparent().attrib else 1
            items[-1].value = _parse_integer(element.get("value"), items[-1].value + step)
        self._apply_changes(style, depth)

    def format_list_label(self, list_style: str) -> str:
        keywords = list_style.split()
        number_style = next((_NUMBER_STYLES[word] for word in keywords if word in _NUMBER_STYLES), None)
        if not self._stacks[_LIST_ITEM] or (number_style is None and not _BULLET_STYLES.isdisjoint(keywords)):
            return ""
        if number_style is None and not re.fullmatch(r"[a-z-]+", list_style):  # a string or an image
            return ""
        return format_list_number(self._stacks[_LIST_ITEM][-1].value, number_style or "1") + "."

    def generate_content(self, element: Element, style: DeclaredStyle | None, depth: int) -> str:
        """Return the text of a pseudo-element, unless it is only decoration."""
        if style is None or "content" not in style.values or style.values.get("display") == "none":
            return ""
        self._apply_changes(style, depth + 1)
        text = ""
        for token in tinycss2.parse_component_value_list(style.values["content"]):
            if token.type == "string":
                text += token.value
            elif token.type == "function" and token.lower_name == "attr":
                text += element.get(tinycss2.serialize(token.arguments).strip().lower(), "")
            elif token.type == "function" and token.lower_name in ("counter", "counters"):
                name, *options = [item.value for item in token.arguments if item.type in ("ident", "string")] or [""]
                values = [counter.value for counter in self._stacks.get(name.lower(), ())] or [0]
                separator = options.pop(0) if token.lower_name == "counters" and options else None
                number_style = _NUMBER_STYLES.get(options[0], "1") if options else "1"
                numbers = [format_list_number(value, number_style) for value in values]
                text += numbers[-1] if separator is None else separator.join(numbers)
        is_cell_mark = element.tag != "li" and has_mark([text.strip()]) and text.strip() not in "•●■×"
        return text if any(map(str.isalnum, text)) or is_cell_mark or text.strip() in ("✗", "✘", "❌") else ""

    def _apply_changes(self, style: DeclaredStyle, depth: int) -> None:
        for change in ("counter-reset", "counter-increment", "counter-set"):
            for name, amount in _COUNTER_CHANGE.findall(style.values.get(change, "")):
                if name in ("none", _LIST_ITEM):
                    continue
                stack = self._stacks.setdefault(name, [])
                if not stack or (change == "counter-reset" and stack[-1].scope_depth < depth):
                    stack.append(_Counter(depth, 0))
                is_increment = change == "counter-increment"
                stack[-1].value = stack[-1].value + int(amount or 1) if is_increment else int(amount or 0)


def _parse_integer(text: str | None, default: int) -> int:
    return int(text) if text and _INTEGER.fullmatch(text) else default
