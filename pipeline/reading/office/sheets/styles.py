"""The cell styles and colors of an XLSX workbook."""

import colorsys
from typing import NamedTuple

from openpyxl.styles.colors import COLOR_INDEX
from openpyxl.utils.cell import range_boundaries

from pipeline.reading.colors import BLACK, WHITE, Color, parse_hex_color
from pipeline.reading.office.package import Element, Package, get_attribute, is_on
from pipeline.reading.office.sheets.grid import Area
from pipeline.storage.number_formats import get_builtin_format

_THEME_ORDER = ("lt1", "dk1", "lt2", "dk2", *(f"accent{number}" for number in range(1, 7)), "hlink", "folHlink")


class Font(NamedTuple):
    name: str = ""
    color: Color | None = BLACK
    is_bold: bool = False
    is_struck: bool = False


class CellStyle(NamedTuple):
    number_format: str = "General"
    fill: Color | None = WHITE  # None for a pattern or gradient
    font: Font = Font()


class StyleSheet:
    def __init__(self, package: Package, main: str) -> None:
        themes = [package.parse_xml(part) for part in package.get_linked_parts(main, "theme") if part in package]
        roots = [package.parse_xml(part) for part in package.get_linked_parts(main, "styles")]
        own_palette = [
            entry.get("rgb", "") for root in roots for entry in root.iterfind("{*}colors/{*}indexedColors/*")
        ]
        self._indexed_colors = {str(index): code for index, code in enumerate((own_palette or COLOR_INDEX)[:64])}
        self._indexed_colors["64"] = "000000"  # the system's text color
        self._theme_colors = {
            str(index): entry.get("lastClr") or entry.get("val", "")
            for theme in themes
            for index, name in enumerate(_THEME_ORDER)
            for entry in theme.iterfind(f"{{*}}themeElements/{{*}}clrScheme/{{*}}{name}/*")
        }
        self._styles = [style for root in roots for style in self._parse_styles(root)]
        self._differential_formats = [entry for root in roots for entry in root.iterfind("{*}dxfs/{*}dxf")]

    def get_style(self, index_text: str | None) -> CellStyle:
        index = int(index_text or 0)
        return self._styles[index] if index < len(self._styles) else CellStyle()

    def parse_font(self, element: Element) -> Font:
        """`element` is a style's `font` or a run's `rPr`."""
        name = get_attribute(element.find("{*}name"), "val") or get_attribute(element.find("{*}rFont"), "val")
        color = self._parse_color(element.find("{*}color"))
        return Font(name, color, is_on(element.find("{*}b")), is_on(element.find("{*}strike")))

    def find_altered_areas(self, sheet: Element) -> set[Area]:
        """Return where a conditional format may strike out, reformat or replace the stored value."""
        ranges = []
        for rule in sheet.iterfind("{*}conditionalFormatting/{*}cfRule"):
            formats = self._differential_formats[int(rule.get("dxfId", len(self._differential_formats))) :][:1]
            is_altering = any(
                is_on(entry.find("{*}font/{*}strike")) or entry.find("{*}numFmt") is not None or self._hides_text(entry)
                for entry in formats
            )
            if is_altering or rule.find("{*}iconSet[@showValue='0']") is not None:
                ranges.append(rule.getparent().get("sqref", ""))
        return _parse_areas(ranges)

    def _hides_text(self, differential_format: Element) -> bool:
        fill = differential_format.find("{*}fill/{*}patternFill/{*}bgColor")
        color = differential_format.find("{*}font/{*}color")
        return color is not None and self._parse_color(color) == (WHITE if fill is None else self._parse_color(fill))

    def _parse_styles(self, root: Element) -> list[CellStyle]:
        codes = {int(entry.get("numFmtId")): entry.get("formatCode") for entry in root.iterfind("{*}numFmts/{*}numFmt")}
        fonts = {str(index): self.parse_font(font) for index, font in enumerate(root.iterfind("{*}fonts/{*}font"))}
        fills = {str(index): self._parse_fill(fill) for index, fill in enumerate(root.iterfind("{*}fills/{*}fill"))}
        styles = []
        for entry in root.iterfind("{*}cellXfs/{*}xf"):
            format_id = int(entry.get("numFmtId") or 0)
            number_format = codes.get(format_id) or get_builtin_format(format_id)
            styles.append(
                CellStyle(number_format, fills.get(entry.get("fillId"), WHITE), fonts.get(entry.get("fontId"), Font()))
            )
        return styles

    def _parse_fill(self, fill: Element) -> Color | None:
        if (pattern := fill.find("{*}patternFill")) is None:
            return None if len(fill) else WHITE
        if (pattern_type := pattern.get("patternType", "none")) == "none":
            return WHITE
        return self._parse_color(pattern.find("{*}fgColor")) if pattern_type == "solid" else None

    def _parse_color(self, element: Element | None) -> Color | None:
        if element is None or element.get("auto") in ("1", "true"):
            return BLACK
        if "theme" in element.attrib:
            color = parse_hex_color(self._theme_colors.get(element.get("theme"), ""))
        else:
            color = parse_hex_color(element.get("rgb") or self._indexed_colors.get(element.get("indexed"), ""))
        if not color or not (tint := float(element.get("tint", 0))):
            return color
        hue, luminance, saturation = colorsys.rgb_to_hls(*(channel / 255 for channel in color))
        luminance = luminance * (1 - abs(tint)) + max(tint, 0)
        return tuple(round(255 * channel) for channel in colorsys.hls_to_rgb(hue, luminance, saturation))


def find_recolored_areas(package: Package, part: str, sheet: Element) -> set[Area]:
    """Return where a table style, a conditional format or an image may give cells other colors than their own."""
    has_image = any(sheet.find(tag) is not None for tag in ("{*}picture", "{*}legacyDrawingHF"))
    if has_image or package.get_linked_parts(part, "pivotTable"):
        return {Area()}
    ranges = [package.parse_xml(table).get("ref", "") for table in package.get_linked_parts(part, "table")]
    ranges += [rules.get("sqref") or rules.findtext("{*}sqref", "") for rules in sheet.iter("{*}conditionalFormatting")]
    return _parse_areas(ranges)


def _parse_areas(ranges: list[str]) -> set[Area]:
    try:
        all_bounds = [range_boundaries(reference) for reference in " ".join(ranges).split()]
    except ValueError:
        return {Area()}
    return {Area(*(bound or widest for bound, widest in zip(bounds, Area(), strict=True))) for bounds in all_bounds}
