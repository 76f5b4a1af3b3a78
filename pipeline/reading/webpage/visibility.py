"""Which declarations hide an element."""

import re

from pipeline.reading.webpage.cascade import DeclaredStyle, Element

_ZERO = re.compile(r"0*\.?0+(?:[a-z]+|%)?")
_FAR_OFF_SCREEN = re.compile(r"-(?:\d{4,}|999)(?:\.\d+)?(?:px|pt)|-\d{3,}(?:r?em|vw|vh)")
_OFF_SCREEN = re.compile(r"-(?:\d{3,}(?:px|pt|%)|\d{2,}(?:r?em|vw|vh))")
_NEARLY_ZERO = r"(?:0+|0*\.0(?:[0-4]\d*)?|[0-4]%)"
_INVISIBLE_VALUES = {
    "opacity": re.compile(rf"^{_NEARLY_ZERO}$"),
    "filter": re.compile(rf"opacity\({_NEARLY_ZERO}\)"),
    "scale": re.compile(r"^0$"),
    "transform": re.compile(rf"scale[xy]?\(0[,)]|translate[xy]?\((?:{_FAR_OFF_SCREEN.pattern})"),
}
_EMPTY_CLIP = re.compile(r"rect\((?:\s*[01](?:px)?\s*,?){4}\)|inset\((?:50|100)%\)")
_COLLAPSIBLE_CLASS = re.compile(r"accordion|collaps|tab-?pan|faq", re.IGNORECASE)
_SCREEN_READER_CLASS = re.compile(r"sr-only|visually-?hidden|screen-?reader", re.IGNORECASE)


def is_zero(value: str) -> bool:
    return _ZERO.fullmatch(value) is not None


def is_not_rendered(style: DeclaredStyle) -> bool:
    """Whether the element generates no box, so that later cells and list numbers move up."""
    return set(style.get_possible_values("display", "")) == {"none"} or style.values.get("mso-hide") == "all"


def is_invisible_box(element: Element, style: DeclaredStyle) -> bool:
    """Whether the element keeps its position, but neither it nor any descendant is visible."""
    values = style.values
    if values.get("content-visibility") == "hidden":
        return True
    if any(
        all(map(pattern.search, style.get_possible_values(name, "")))
        for name, pattern in _INVISIBLE_VALUES.items()
        if name in values
    ):
        return not any(name.startswith(("animation", "transition")) for name in values)
    if _SCREEN_READER_CLASS.search(element.get("class", "")):  # it is the text of an icon
        return False
    is_positioned = values.get("position") in ("absolute", "fixed", "relative")
    offsets = ("text-indent", "margin-left", *(("left", "top", "right") if is_positioned else ()))
    is_clipped = "hidden" in (values.get("overflow"), values.get("overflow-y"))
    sizes = ("height", "max-height", "width", "max-width") if is_clipped else ()
    return (
        any(_FAR_OFF_SCREEN.fullmatch(values.get(name, "")) for name in offsets)
        or any(all(map(is_zero, style.get_possible_values(name, "auto"))) for name in sizes)
        or any(_EMPTY_CLIP.fullmatch(values.get(name, "")) for name in ("clip", "clip-path"))
    )


def may_be_off_screen(style: DeclaredStyle) -> bool:
    """Whether the element starts above or left of its container, which may be the page."""
    values = style.values
    is_positioned = values.get("position") in ("absolute", "fixed")
    return is_positioned and any(_OFF_SCREEN.fullmatch(values.get(name, "")) for name in ("left", "top"))


def is_collapsed(element: Element, controlled_ids: set[str]) -> bool:
    """Whether a hidden element is a closed tab or accordion panel, which one click displays."""
    return (
        element.tag in ("html", "body")
        or element.get("hidden") == "until-found"
        or element.get("role") in ("tabpanel", "region")
        or element.get("id") in controlled_ids
        or _COLLAPSIBLE_CLASS.search(element.get("class", "")) is not None
    )
