"""Whether a run has the color of what lies behind it."""

from collections.abc import Iterator
from typing import Literal

from pipeline.reading.colors import BLACK, MIXED, WHITE, Color, is_same_color, parse_hex_color
from pipeline.reading.office.package import Element, get_attribute, get_tag
from pipeline.reading.office.word.styles import Properties, Styles

type Visibility = Literal["visible", "invisible", "uncertain"]

_HIGHLIGHT_COLORS = {
    **{"black": "000000", "white": "FFFFFF", "red": "FF0000", "green": "00FF00", "blue": "0000FF"},
    **{"yellow": "FFFF00", "cyan": "00FFFF", "magenta": "FF00FF", "darkRed": "800000", "darkGreen": "008000"},
    **{"darkBlue": "000080", "darkYellow": "808000", "darkCyan": "008080", "darkMagenta": "800080"},
    **{"darkGray": "808080", "lightGray": "C0C0C0"},
}


def has_floating_graphics(root: Element) -> bool:
    shapes = root.iter("{*}shape", "{*}rect", "{*}roundrect", "{*}group")
    is_positioned = any("absolute" in shape.get("style", "") and shape.find("{*}textpath") is None for shape in shapes)
    return is_positioned or root.find(".//{*}anchor") is not None


class ContrastChecker:
    def __init__(self, styles: Styles, body: Element, *, has_graphics: bool) -> None:
        self._styles = styles
        self._has_graphics = has_graphics
        background = body.find("{*}background")
        self._page_color = parse_hex_color(get_attribute(background, "color", "FFFFFF"))
        self._has_page_fill = background is not None and (len(background) > 0 or self._page_color != WHITE)

    def check_run(self, run: Element, properties: Properties) -> Visibility:
        color = parse_hex_color(get_attribute(properties.get("color"), "val"))
        if highlight := _HIGHLIGHT_COLORS.get(get_attribute(properties.get("highlight"), "val")):
            return "invisible" if is_same_color(color or BLACK, parse_hex_color(highlight)) else "visible"
        if color is None:  # Word picks an automatic color that contrasts with the shading
            return "visible"
        if run.find("{*}rPr/{*}color") is None and any(map(self._has_style_color, run.iterancestors("{*}tbl"))):
            return "visible"  # the table style may override an inherited color
        for shading in self._iterate_shadings(run, properties):
            if isinstance(shading, tuple):
                return "uncertain" if is_same_color(color, shading) else "visible"
            if _is_painted(shading):
                return "invisible" if is_same_color(color, _get_shading_color(shading)) else "visible"
        if not is_same_color(color, self._page_color):
            return "visible"
        return "uncertain" if self._has_graphics or self._has_page_fill else "invisible"

    def _iterate_shadings(self, run: Element, properties: Properties) -> Iterator[Element | Color | None]:
        """Yield each `shd` behind the run, from front to back, or the possible color of an unresolved fill."""
        yield properties.get("shd")
        for ancestor in run.iterancestors("{*}p", "{*}tc", "{*}tr", "{*}tbl", "{*}txbxContent"):
            match get_tag(ancestor):
                case "p":
                    yield self._styles.resolve_paragraph(ancestor).get("shd")
                case "tc" | "tr":
                    yield ancestor.find("{*}tcPr/{*}shd" if get_tag(ancestor) == "tc" else "{*}tblPrEx/{*}shd")
                case "tbl":
                    yield ancestor.find("{*}tblPr/{*}shd")
                    if self._has_style_shading(ancestor, run):
                        yield MIXED if _is_in_first_row(run, ancestor) else WHITE
                case _ if _is_filled_text_box(ancestor):
                    yield _estimate_text_box_fill(ancestor)

    def _has_style_color(self, table: Element) -> bool:
        styles = self._styles.iterate_chain(get_attribute(table.find("{*}tblPr/{*}tblStyle"), "val"))
        return any(style.find(".//{*}rPr/{*}color") is not None for style in styles)

    def _has_style_shading(self, table: Element, run: Element) -> bool:
        for style in self._styles.iterate_chain(get_attribute(table.find("{*}tblPr/{*}tblStyle"), "val")):
            for shading in style.iter("{*}shd"):
                region = get_attribute(next(shading.iterancestors("{*}tblStylePr"), None), "type")
                if _is_painted(shading) and (region != "firstRow" or _is_in_first_row(run, table)):
                    return True
        return False


def _is_in_first_row(run: Element, table: Element) -> bool:
    return any(row is table.find("{*}tr") for row in run.iterancestors("{*}tr"))


def _estimate_text_box_fill(content: Element) -> Color:
    shape = content.getparent().getparent()
    if shape.find("{*}spPr") is None:  # VML
        code = shape.get("fillcolor", "white").partition(" ")[0]
    else:
        color = shape.find("{*}spPr/{*}solidFill/*")
        code = "" if color is None or len(color) else color.get("val", "")
    return {"white": WHITE, "lt1": WHITE, "bg1": WHITE, "black": BLACK}.get(code) or parse_hex_color(code) or MIXED


def _is_painted(shading: Element | None) -> bool:
    pattern = get_attribute(shading, "val", "clear")
    return pattern != "nil" and (pattern != "clear" or get_attribute(shading, "fill", "auto") != "auto")


def _get_shading_color(shading: Element) -> Color | None:
    match get_attribute(shading, "val", "clear"):
        case "clear":
            return parse_hex_color(get_attribute(shading, "fill"))
        case "solid":
            return parse_hex_color(get_attribute(shading, "color")) or BLACK
    return None


def _is_filled_text_box(content: Element) -> bool:
    shape = content.getparent().getparent()
    return shape.get("filled") not in ("f", "false") and shape.find("{*}spPr/{*}noFill") is None
