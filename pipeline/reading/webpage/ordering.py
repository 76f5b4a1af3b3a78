"""Reorders flex and grid items as a browser displays them, since that order assigns each value to its label."""

import unicodedata

from pipeline.reading.inline import UNCERTAIN
from pipeline.reading.splitting import has_words
from pipeline.reading.webpage.cascade import DeclaredStyle, Element

_CONTAINER_DISPLAYS = frozenset(("flex", "inline-flex", "grid", "inline-grid"))
_FLOW_PROPERTIES = ("flex-direction", "flex-flow", "flex-wrap")
_PLACEMENT_PROPERTIES = ("grid-area", "grid-row", "grid-row-start", "grid-column", "grid-column-start")
_MAX_VALUE_LENGTH = 120  # longer items are page regions, whose order does not change their meaning

type Styles = dict[Element, dict[str | None, DeclaredStyle]]


def apply_visual_order(root: Element, styles: Styles) -> None:
    """Where the order depends on the viewport or on a property that is not evaluated, the text is marked uncertain."""
    for element in list(root.iter()):
        style = styles[element][None]
        if _has_reversed_direction(element, style):
            _mark_uncertain(element)
        if _CONTAINER_DISPLAYS.isdisjoint(style.get_possible_values("display", "")) or not len(element):
            continue
        item_styles = {child: styles[child][None] for child in element}
        has_short_items = sum(len(child.text_content().strip()) <= _MAX_VALUE_LENGTH for child in element) > 1
        if has_short_items and _has_unknown_order(style, list(item_styles.values())):
            _mark_uncertain(element)
        if (display := style.values.get("display", "")) in _CONTAINER_DISPLAYS:
            flow = " ".join(style.values.get(name, "") for name in _FLOW_PROPERTIES)
            orders = {child: _parse_order(item.values.get("order", "0")) or 0 for child, item in item_styles.items()}
            is_reversed = "flex" in display and ("row-reverse" in flow or "column-reverse" in flow)
            if is_reversed or any(orders.values()):
                _sort_items(element, orders, is_reversed=is_reversed)


def _parse_order(value: str) -> int | None:
    return int(value) if value.removeprefix("-").isdecimal() else None


def _has_unknown_order(container: DeclaredStyle, items: list[DeclaredStyle]) -> bool:
    flows = [value for name in _FLOW_PROPERTIES for value in container.get_possible_values(name, "")]
    orders = [item.get_possible_values("order", "0") for item in items]
    is_reordered = any("reverse" in flow for flow in flows) or any(values != ["0"] for values in orders)
    is_conditional = not container.alternatives.keys().isdisjoint(("display", "flex-direction", "flex-flow"))
    is_wrapped = any("wrap" in flow.split() for flow in flows)
    return (
        (is_reordered and is_conditional)
        or any("wrap-reverse" in flow or (is_wrapped and "reverse" in flow) for flow in flows)
        or any(len(set(values)) > 1 or _parse_order(values[0]) is None for values in orders)
        or ("grid" in container.values.get("display", "") and any(map(_is_explicitly_placed, items)))
    )


def _is_explicitly_placed(item: DeclaredStyle) -> bool:
    """An item that only spans tracks, or spans all of them, stays in source order."""
    values = (item.values.get(name, "auto").replace(" ", "") for name in _PLACEMENT_PROPERTIES)
    return any(not value.startswith(("auto", "span", "1/-1")) for value in values)


def _has_reversed_direction(element: Element, style: DeclaredStyle) -> bool:
    """Source order is the reading order of a right-to-left script, but not of other text laid out right to left."""
    if "rtl" not in style.get_possible_values("direction", element.get("dir", "").lower()):
        return False
    is_overridden = element.tag == "bdo" or "override" in style.values.get("unicode-bidi", "")
    has_rtl_script = any(unicodedata.bidirectional(character) in ("R", "AL") for character in element.text_content())
    return (is_overridden or len(element) > 0) and not has_rtl_script


def _sort_items(container: Element, orders: dict[Element, int], *, is_reversed: bool) -> None:
    """Text directly in `container` is an anonymous item of order 0."""
    items = []
    for child in (None, *container):
        text = container.text if child is None else child.tail
        if child is not None:
            child.tail = ""
            items.append(child)
        if text and any(character.isprintable() and not character.isspace() for character in text):
            items.append(anonymous := container.makeelement("span"))
            anonymous.text = text
    items.sort(key=lambda item: orders.get(item, 0))
    container.text, container[:] = "", items[::-1] if is_reversed else items


def _mark_uncertain(container: Element) -> None:
    for element in container.iter():
        if has_words(element.text or ""):
            element.text += UNCERTAIN
        if element is not container and has_words(element.tail or ""):
            element.tail += UNCERTAIN
