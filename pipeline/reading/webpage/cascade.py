"""The CSS cascade: which declaration wins for each property of each element."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import tinycss2
from cssselect2 import ElementWrapper, Matcher, SelectorError, compile_selector_list

type Element = Any  # lxml has no type annotations

_USER_STATE = re.compile(r":(?:hover|focus(?:-within|-visible)?|active|target|checked|visited)\b")
_UNCONDITIONAL_MEDIA = re.compile(r"(?:^|,)\s*(?:only\s+)?(?:all|screen)\s*(?:,|$)|^\s*$", re.IGNORECASE)
_VARIABLE = re.compile(r"var\(\s*(--[\w-]+)[^()]*\)")
_GROUPING_RULES = ("media", "supports", "layer", "container", "scope")
_ALIASES = {
    "background-color": "background",
    "text-decoration-line": "text-decoration",
    "list-style-type": "list-style",
}
_BACKGROUND_TAGS = {"body", "table", "thead", "tbody", "tfoot", "tr", "td", "th", "col", "colgroup", "marquee"}
_LIST_TYPES = {"1": "decimal", "a": "lower-alpha", "A": "upper-alpha", "i": "lower-roman", "I": "upper-roman"}
_DEFAULTS = {
    **dict.fromkeys(("del", "s", "strike"), ("text-decoration", "line-through")),
    **dict.fromkeys(("b", "strong", "th"), ("font-weight", "bold")),
    "sup": ("vertical-align", "super"),
    "sub": ("vertical-align", "sub"),
    "ol": ("list-style", "decimal"),
    "ul": ("list-style", "disc"),
    "a": ("color", "linktext"),
    **dict.fromkeys(("button", "select", "textarea", "mark", "dialog", "svg"), ("background", "buttonface")),
}


class _Declaration(NamedTuple):
    name: str
    value: str
    is_important: bool = False


@dataclass(slots=True)
class DeclaredStyle:
    values: dict[str, str] = field(default_factory=dict)
    # Values that win instead in another medium or window size, or after a click or hover.
    alternatives: dict[str, list[str]] = field(default_factory=dict)
    inline_names: frozenset[str] = frozenset()  # the properties that the element's own attributes set

    def get_possible_values(self, name: str, default: str) -> list[str]:
        return [self.values.get(name, default), *self.alternatives.get(name, ())]

    def substitute_variables(self, variables: dict[str, str]) -> None:
        """A variable that is not in `variables` may come from a linked sheet, so its reference stays unresolved."""
        for name, value in self.values.items():
            if "var(" in value:
                self.values[name] = _VARIABLE.sub(lambda match: variables.get(match[1], match[0]), value)


class Cascade:
    def __init__(self, root: Element, linked_sheets: Sequence[str], *, is_quirks_mode: bool) -> None:
        self._matcher = Matcher()
        self._is_quirks_mode = is_quirks_mode
        self.has_unresolved_rules = False
        for css in linked_sheets:
            self._add_rules(tinycss2.parse_stylesheet(css, True, True), "", is_conditional=False)
        for sheet in root.iter("style"):
            is_inert = any(True for _ in sheet.iterancestors("noscript", "template"))
            is_conditional = is_inert or not _UNCONDITIONAL_MEDIA.search(sheet.get("media", ""))
            self._add_rules(tinycss2.parse_stylesheet(sheet.text or "", True, True), "", is_conditional=is_conditional)
        if is_quirks_mode:  # class names are then case-insensitive
            for element in root.iterfind(".//*[@class]"):
                element.set("class", element.get("class").lower())

    def compute_styles(self, wrapper: ElementWrapper) -> dict[str | None, DeclaredStyle]:
        """Return the style of the element under None, and those of its pseudo-elements under their names."""
        element = wrapper.etree_element
        inline = _parse_style_attribute(element.get("style", ""))
        layers = [(None, list(_get_presentational_hints(element)), False)]
        layers += [(pseudo, *payload) for _, _, pseudo, payload in self._matcher.match(wrapper)]
        layers.append((None, inline, False))
        inline_names = {declaration.name for declaration in inline} | (
            {"display"} if "hidden" in element.attrib else set()
        )
        styles: dict[str | None, DeclaredStyle] = {None: DeclaredStyle(inline_names=frozenset(inline_names))}
        for importance in (False, True):
            for pseudo, declarations, is_conditional in layers:
                style = styles.get(pseudo) or styles.setdefault(pseudo, DeclaredStyle())
                for name, value, is_important in declarations:
                    if is_important != importance:
                        continue
                    if is_conditional:
                        style.alternatives.setdefault(name, []).append(value)
                    else:
                        style.values[name] = value
                        style.alternatives.pop(name, None)
        return styles

    def _add_rules(self, nodes: Iterable[Any], parent_selector: str, *, is_conditional: bool) -> None:
        for node in nodes:
            if node.type not in ("at-rule", "qualified-rule"):
                continue
            prelude = tinycss2.serialize(node.prelude).strip()
            content = tinycss2.parse_blocks_contents(node.content or [], True, True)
            if node.type == "qualified-rule":
                selector = _nest_selector(prelude, parent_selector) if parent_selector else prelude
                is_inner_conditional = is_conditional
            elif node.lower_at_keyword in _GROUPING_RULES:
                selector = parent_selector
                is_supported = node.lower_at_keyword == "supports" and not re.search(r"\bnot\b|\(-\w", prelude)
                always_applies = (
                    is_supported or node.lower_at_keyword == "layer" or _UNCONDITIONAL_MEDIA.search(prelude)
                )
                is_inner_conditional = is_conditional or not always_applies
            else:
                self.has_unresolved_rules |= node.lower_at_keyword == "import"
                continue
            if selector and (declarations := _extract_declarations(content)):
                self._add_selectors(selector, declarations, is_conditional=is_inner_conditional)
            self._add_rules(content, selector, is_conditional=is_inner_conditional)

    def _add_selectors(self, selectors: str, declarations: list[_Declaration], *, is_conditional: bool) -> None:
        if self._is_quirks_mode:
            selectors = re.sub(r"\.[\w-]+", lambda match: match[0].lower(), selectors)
        # A state is replaced by a pseudo-class that nearly always matches and has the same specificity.
        variants = {selectors: is_conditional or bool(re.search(rf":not\({_USER_STATE.pattern}", selectors))}
        variants.setdefault(_USER_STATE.sub(":not(:root)", selectors), True)
        for text, is_variant_conditional in sorted(variants.items(), key=lambda item: not item[1]):
            try:
                for selector in compile_selector_list(text):
                    self._matcher.add_selector(selector, (declarations, is_variant_conditional))
            except SelectorError:
                self.has_unresolved_rules |= any(name in ("color", "background") for name, _, _ in declarations)


def _nest_selector(selector: str, parent: str) -> str:
    parts = (part if "&" in part else f"& {part}" for part in selector.split(","))
    return ",".join(parts).replace("&", f":is({parent})")


@lru_cache(maxsize=4096)
def _parse_style_attribute(style: str) -> list[_Declaration]:
    return _extract_declarations(tinycss2.parse_blocks_contents(style, True, True))


def _extract_declarations(nodes: Iterable[Any]) -> list[_Declaration]:
    declarations = []
    for node in nodes:
        if node.type == "declaration":
            value = tinycss2.serialize(node.value).strip()
            name = _ALIASES.get(node.lower_name, node.lower_name)
            declarations.append(_Declaration(name, value if name == "content" else value.lower(), node.important))
    return declarations


def _get_presentational_hints(element: Element) -> Iterator[_Declaration]:
    tag = element.tag
    if tag in _DEFAULTS:
        yield _Declaration(*_DEFAULTS[tag])
    if tag == "dialog" and "open" not in element.attrib:
        yield _Declaration("display", "none")
    if not element.attrib:
        return
    if "hidden" in element.attrib:
        yield _Declaration("display", "none")
    if tag in ("ol", "li") and element.get("type") in _LIST_TYPES:
        yield _Declaration("list-style", _LIST_TYPES[element.get("type")])
    if tag == "font" and element.get("face"):
        yield _Declaration("font-family", element.get("face").lower())
    if tag in ("font", "body") and (color := element.get("color" if tag == "font" else "text")):
        yield _Declaration("color", _convert_legacy_color(color))
    if tag in _BACKGROUND_TAGS and element.get("bgcolor"):
        yield _Declaration("background", _convert_legacy_color(element.get("bgcolor")))
    if tag in _BACKGROUND_TAGS and element.get("background"):
        yield _Declaration("background-image", "url()")


def _convert_legacy_color(value: str) -> str:
    return f"#{value}" if re.fullmatch(r"[0-9a-fA-F]{6}", value) else value.lower()
