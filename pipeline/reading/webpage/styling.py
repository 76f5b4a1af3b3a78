"""Applies computed styles to the tree, so that its text is what a browser displays."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from cssselect2 import ElementWrapper

from pipeline.reading.colors import erase_glyphs
from pipeline.reading.inline import SOFT_SPACE, UNCERTAIN, Script, mark_script
from pipeline.reading.notes import HIDDEN, STRUCK
from pipeline.reading.symbols import decode_symbols
from pipeline.reading.webpage.cascade import Cascade, DeclaredStyle, Element
from pipeline.reading.webpage.contrast import Colors, has_unknown_layers
from pipeline.reading.webpage.counters import Counters
from pipeline.reading.webpage.ordering import apply_visual_order
from pipeline.reading.webpage.visibility import (
    is_collapsed,
    is_invisible_box,
    is_not_rendered,
    is_zero,
    may_be_off_screen,
)

# Attributes that pass the computed style on to block extraction. The parser lowercases those of the source.
DISPLAY, LABEL, GRID_COLUMN_COUNT, IS_HIDDEN, IS_BOLD = "Display", "Label", "GridColumnCount", "IsHidden", "IsBold"

_NON_CONTENT_TAGS = {"title", "script", "style", "template", "noscript", "nav", "datalist", "xml", "desc"}
_SPACING = ("width", "min-width", "margin", "padding", "margin-left", "margin-right", "padding-left", "padding-right")
_LENGTH = re.compile(r"(-?)(\d*\.?\d+)(?:r?em|px|pt|ex|%)")
_ILLEGIBLE_SIZE = re.compile(r"[01]?(?:\.\d+)?p[xt]")
_VERTICAL_TRANSLATION = re.compile(r"translate(?:y\(|\(0\w*,\s*)([^,()]+)\)")
_CONTROL_TO_SPACE = dict.fromkeys([*range(0x20), 0xFFFE, 0xFFFF], " ")  # lxml rejects most; only <br> breaks a line


class _Inherited(NamedTuple):
    depth: int = 0
    colors: Colors = Colors()
    exclusion_note: str | None = None  # descendants cannot override it
    is_invisible: bool = False
    has_zero_size: bool = False
    is_uncertain: bool = False
    is_bold: bool = False
    script: Script | None = None
    font: str = ""
    list_style: str = "disc"
    variables: dict[str, str] = {}  # noqa: RUF012 (never mutated)


class StyleApplier:
    """After `apply_styles`, `excluded_texts` has all text that was removed, and `notes` the reasons."""

    def __init__(self, root: Element, source: str, linked_sheets: Sequence[str], *, may_be_restyled: bool) -> None:
        self.notes: set[str] = set()
        self.excluded_texts: list[str] = []
        self._root = root
        self._is_quirks_mode = "<!doctype" not in source[:2048].lower()
        cascade = Cascade(root, linked_sheets, is_quirks_mode=self._is_quirks_mode)
        # Selectors such as :empty and :nth-child must see the tree before it changes.
        wrappers = ElementWrapper.from_html_root(root).iter_subtree()
        self._styles = {wrapper.etree_element: cascade.compute_styles(wrapper) for wrapper in wrappers}
        all_styles = (style for styles in self._styles.values() for style in styles.values())
        self._has_unknown_layers = (
            may_be_restyled or cascade.has_unresolved_rules or has_unknown_layers(root, source, all_styles)
        )
        self._has_scripts = bool(root.xpath("//script[not(contains(@type, 'json'))] | //*[@onclick]"))
        self._controlled_ids = set(" ".join(root.xpath("//@aria-controls")).split())
        self._counters = Counters()

    def apply_styles(self) -> None:
        stack = [(self._root, _Inherited())]
        while stack:
            element, parent = stack.pop()
            if (state := self._enter_element(element, parent)) is None:
                self.excluded_texts += element.itertext()
                element.drop_tree()
                continue
            self._rewrite_text(element, state)
            stack += [(child, state) for child in reversed(element)]
        apply_visual_order(self._root, self._styles)

    def _enter_element(self, element: Element, parent: _Inherited) -> _Inherited | None:
        """Return the state that the element's content inherits, or None if it is not rendered."""
        if element.tag in _NON_CONTENT_TAGS or (element.get("role") == "navigation" and parent.depth):
            return None
        style = self._styles[element][None]
        state = parent._replace(depth=parent.depth + 1)
        if element.tag == "input" and element.get("type", "").lower() in ("checkbox", "radio"):
            return state  # a custom checkbox hides the native control, and draws its state with CSS
        if own_variables := {name: value for name, value in style.values.items() if name.startswith("--")}:
            state = state._replace(variables=state.variables | own_variables)
        if conditional_names := [name for name in style.alternatives if name.startswith("--")]:  # such as a dark theme
            state = state._replace(variables=state.variables | dict.fromkeys(conditional_names, "unknown"))
        style.substitute_variables(state.variables)
        is_removed = is_not_rendered(style)
        if (is_removed or is_invisible_box(element, style)) and not is_collapsed(element, self._controlled_ids):
            is_from_sheet = style.inline_names.isdisjoint(("display", "opacity", "mso-hide", "left", "text-indent"))
            if self._has_scripts and is_from_sheet and element.tag in ("div", "section", "dd", "ul", "aside"):
                element.set(IS_HIDDEN, "")  # a script may display it by changing a class
            elif is_removed:
                self._add_note(HIDDEN, element.text_content())
                return None
            else:
                state = state._replace(exclusion_note=HIDDEN)
        self._counters.enter_element(element, style, state.depth)
        if style.values or style.alternatives or element.tag == "table":
            state = self._inherit_style(element, style, state)
        return state

    def _inherit_style(self, element: Element, style: DeclaredStyle, state: _Inherited) -> _Inherited:
        values = style.values
        if all("line-through" in value for value in style.get_possible_values("text-decoration", "")):
            state = state._replace(exclusion_note=STRUCK)
        if "visibility" in values and not is_collapsed(element, self._controlled_ids):
            is_invisible = {"hidden", "collapse"}.issuperset(style.get_possible_values("visibility", ""))
            state = state._replace(is_invisible=is_invisible)
        if size := values.get("font-size") or values.get("font", "").partition("/")[0]:
            is_relative = re.fullmatch(r"[\d.]+(?:em|%)|inherit", size)
            state = state._replace(
                has_zero_size=is_zero(size)
                or bool(_ILLEGIBLE_SIZE.fullmatch(size))
                or bool(is_relative and state.has_zero_size)
            )
        if weight := values.get("font-weight"):
            state = state._replace(is_bold=weight in ("bold", "bolder", "600", "700", "800", "900"))
        if display := values.get("display") or (values.get("float") in ("left", "right") and "inline-block"):
            element.set(DISPLAY, display)
        if display == "grid":
            element.set(GRID_COLUMN_COUNT, str(_count_grid_columns(values.get("grid-template-columns", ""))))
        return state._replace(
            colors=state.colors.inherit(element, style, is_quirks_mode=self._is_quirks_mode),
            is_uncertain=state.is_uncertain or may_be_off_screen(style),
            script=_get_script(element, values) or state.script,
            font=values.get("font-family", state.font).partition(",")[0].strip("'\" "),
            list_style=values.get("list-style", state.list_style),
        )

    def _rewrite_text(self, element: Element, state: _Inherited) -> None:
        styles = self._styles[element]
        before, after = (
            self._counters.generate_content(element, styles.get(name), state.depth) for name in ("before", "after")
        )
        if element.tag == "li" and styles[None].values.get("display", "list-item") == "list-item":
            marker = self._counters.generate_content(element, styles.get("marker"), state.depth)
            element.set(LABEL, marker or self._counters.format_list_label(state.list_style))
        spacing = [styles[None].values.get(name, "0") for name in _SPACING]
        separator = SOFT_SPACE if not state.script and not all(map(is_zero, spacing)) else ""
        prefix = self._format_text(before, state) + SOFT_SPACE if before else separator
        suffix = separator
        if after:
            script = _get_styled_script(styles["after"].values) or state.script
            suffix = SOFT_SPACE * (not script) + self._format_text(after, state._replace(script=script))
        element.text = prefix + self._format_text(element.text, state)
        for child in element:
            child.tail = self._format_text(child.tail, state)
        if len(element):
            element[-1].tail += suffix
        else:
            element.text += suffix
        if state.is_bold:
            element.set(IS_BOLD, "")

    def _format_text(self, text: str | None, state: _Inherited) -> str:
        if not text:
            return ""
        text = text.translate(_CONTROL_TO_SPACE) if not text.isprintable() else text
        if note := state.exclusion_note or (HIDDEN if state.is_invisible or state.has_zero_size else None):
            self._add_note(note, text)
            self.excluded_texts.append(text)
            return " " if text.isspace() else ""
        if text.isspace():
            return text
        colors, uncertainty = state.colors, UNCERTAIN * state.is_uncertain
        if not colors.has_contrast:
            is_conditional = colors.is_foreground_conditional or colors.is_background_conditional
            if not is_conditional and (colors.is_highlight or not self._has_unknown_layers):
                self._add_note(HIDDEN, text)
                self.excluded_texts.append(text)
                return erase_glyphs(text)
            uncertainty = UNCERTAIN
        if (decoded := decode_symbols(text, state.font)) != text:
            self.excluded_texts.append(text)
        return uncertainty + mark_script(decoded, state.script)

    def _add_note(self, note: str, text: str) -> None:
        if any(map(str.isalnum, text)):
            self.notes.add(note)


def _get_script(element: Element, values: dict[str, str]) -> Script | None:
    if element.tag not in ("sup", "sub", "span", "a", "font", "small", "i", "b", "em", "strong"):
        return None
    if element.tag in ("sup", "sub"):  # reset style sheets replace its alignment with an offset
        return "super" if element.tag == "sup" else "sub"
    return _get_styled_script(values, is_resized=element.tag == "small")


def _get_styled_script(values: dict[str, str], *, is_resized: bool = False) -> Script | None:
    alignment = values.get("font-variant-position") or values.get("vertical-align", "")
    is_resized = is_resized or "font-size" in values
    translation = _VERTICAL_TRANSLATION.search(values.get("transform", "")) if is_resized else None
    if alignment == "super" or (alignment in ("top", "text-top") and is_resized and "display" not in values):
        return "super"
    if alignment == "sub":
        return "sub"
    is_relative = values.get("position") == "relative" and is_resized
    for offset, is_upward in (
        (alignment, True),
        (translation and translation[1], False),
        *(((values.get("top"), False), (values.get("bottom"), True)) * is_relative),
    ):
        if (length := _LENGTH.fullmatch(offset or "")) and float(length[2]):
            return "super" if is_upward != bool(length[1]) else "sub"
    return None


def _count_grid_columns(template: str) -> int:
    template = re.sub(r"minmax\([^()]*\)", "auto", template)
    template = re.sub(r"repeat\(\s*(\d{1,2})\s*,([^()]*)\)", lambda match: f" {match[2]} " * int(match[1]), template)
    return 0 if "(" in template else len(template.split())
