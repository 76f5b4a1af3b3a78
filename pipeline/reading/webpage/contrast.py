"""The text and background colors of an element, and whether the page lets them be determined."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from tinycss2.color4 import parse_color

from pipeline.reading.colors import BLACK, TRANSPARENT, WHITE, Color, is_same_color
from pipeline.reading.webpage.cascade import DeclaredStyle, Element

_INHERITED = ("inherit", "currentcolor", "unset")
# With these, the pixels behind a text do not depend on its ancestors alone.
_OVERLAP = re.compile(
    r"position:(?!static)|float:(?!none)|(?:max-)?height:0(?![.\d])|margin[\w-]*:.*-[\d.]"
    r"|(?:-\w+-)?(?:transform|translate|(?:backdrop-)?filter|animation[\w-]*|grid-(?:area|row)[\w-]*|all"
    r"|mix-blend-mode|box-shadow|border-image[\w-]*|color-scheme):"
)
_TEXT_EFFECTS = (
    "text-shadow",
    "-webkit-text-stroke",
    "-webkit-text-stroke-width",
    "-webkit-text-fill-color",
    "background-clip",
    "-webkit-background-clip",
)
_EXTERNAL_STYLING = (
    "//script[not(contains(@type, 'json'))] | //*[@onload] | //meta[@name='color-scheme']"
    " | //table[@align='left' or @align='right'] | //col[@style or @bgcolor] | //colgroup[@style or @bgcolor]"
)
# A browser would not nest these elements as libxml2 does.
_MISNESTED = (
    "//p//*[contains(' p div ul ol dl table h1 h2 h3 h4 h5 h6 blockquote pre section ', concat(' ', name(), ' '))]"
    " | //*[contains('h1 h2 h3 h4 h5 h6', name())][contains('h1 h2 h3 h4 h5 h6', name(..))]"
    " | //a//a | //li[not(parent::ul or parent::ol)] | //*[self::td or self::th][not(parent::tr)]"
    " | //tr[not(ancestor::table)] | //tr/*[not(self::td or self::th)] | //tr/text()[normalize-space()]"
    " | //table/*[not(descendant-or-self::tr or self::caption)][normalize-space()] | //table/text()[normalize-space()]"
)
_PAIRED_TAG = re.compile(r"<(/?)(a|b|i|u|em|strong|font|span|div|h\d|table)(?=[\s>])")
_OUTLOOK_SHAPE = re.compile(r"<v:(?:\w*rect|oval|shape|background|image)\b")  # Outlook draws it from a comment


class Colors(NamedTuple):
    foreground: Color | None = BLACK
    background: Color | None = WHITE
    is_foreground_conditional: bool = False
    is_background_conditional: bool = False
    is_highlight: bool = False  # the background is that of an inline element, so nothing lies between it and the text

    @property
    def has_contrast(self) -> bool:
        return self.foreground != TRANSPARENT and not is_same_color(self.foreground or None, self.background)

    def inherit(self, element: Element, style: DeclaredStyle, *, is_quirks_mode: bool) -> Colors:
        colors = self._replace(foreground=None) if element.tag == "table" and is_quirks_mode else self
        values, alternatives = style.values, style.alternatives
        if values.get("color", "inherit") not in _INHERITED:
            colors = colors._replace(foreground=_parse_color(values["color"]), is_foreground_conditional=False)
        if values.get("background-image", "none") != "none":
            colors = colors._replace(background=None)
        elif (background := _parse_background(values.get("background", "none"), colors.foreground)) != TRANSPARENT:
            is_inline = element.tag in ("span", "font", "mark", "b", "i", "em", "strong")
            may_overflow = not is_inline and any(name in values for name in ("height", "max-height", "white-space"))
            colors = colors._replace(
                background=background, is_background_conditional=may_overflow, is_highlight=is_inline
            )
        if "color" in alternatives or any(values.get(name, "none") != "none" for name in _TEXT_EFFECTS):
            colors = colors._replace(is_foreground_conditional=True)
        if "background" in alternatives or "background-image" in alternatives:
            colors = colors._replace(is_background_conditional=True)
        return colors


def has_unknown_layers(root: Element, source: str, styles: Iterable[DeclaredStyle]) -> bool:
    """Whether scripts, overlapping boxes or malformed markup may put another color behind a text."""
    source = source.lower()
    tag_counts = Counter(_PAIRED_TAG.findall(source))
    return bool(
        any(_OVERLAP.match(f"{name}:{value}") for style in styles for name, value in style.values.items())
        or _OUTLOOK_SHAPE.search(source)
        or source.count("<style") > len(root.findall(".//style"))  # one is in a conditional comment
        or any(tag_counts["", name] > tag_counts["/", name] for _, name in tag_counts)
        or root.xpath(f"{_EXTERNAL_STYLING} | {_MISNESTED}")
    )


def _parse_background(value: str, current_color: Color | None) -> Color | None:
    if value in ("none", "inherit", "initial", "unset"):
        return TRANSPARENT
    return current_color if value == "currentcolor" else _parse_color(value)


@lru_cache(maxsize=1024)
def _parse_color(value: str) -> Color | None:
    color = parse_color("black" if value == "windowtext" else value)
    if color is None or isinstance(color, str):
        return None
    if color.alpha == 0:
        return TRANSPARENT
    if color.alpha < 1 or color.space not in ("srgb", "hsl", "hwb"):
        return None
    return tuple(round((channel or 0) * 255) for channel in color.to("srgb").coordinates)
