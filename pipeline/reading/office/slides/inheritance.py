"""Resolves the properties of a slide's shapes through its layout, master and theme."""

import colorsys
from collections.abc import Iterable

from pipeline.reading.colors import TRANSPARENT, WHITE, Color, parse_hex_color
from pipeline.reading.office.package import Element, Package, get_tag
from pipeline.reading.office.slides.order import Box

FILL_TAGS = ("noFill", "solidFill", "gradFill", "blipFill", "pattFill", "grpFill")
_PRESET_COLORS = {"white": "FFFFFF", "black": "000000"}
_MASTER_PLACEHOLDER_TYPES = {"ctrTitle": "title", "title": "title", "dt": "dt", "ftr": "ftr", "sldNum": "sldNum"}


def find_placeholder(shape: Element) -> Element | None:
    return shape.find("*/{*}nvPr/{*}ph")


def find_fill(containers: Iterable[Element | None]) -> Element | None:
    return next(
        (child for parent in containers if parent is not None for child in parent if get_tag(child) in FILL_TAGS), None
    )


def parse_box(transform: Element | None, offset_tag: str = "off", extent_tag: str = "ext") -> Box | None:
    if transform is None:
        return None
    offset, extent = transform.find(f"{{*}}{offset_tag}"), transform.find(f"{{*}}{extent_tag}")
    if offset is None or extent is None:
        return None
    left, top, width, height = map(float, (offset.get("x"), offset.get("y"), extent.get("cx"), extent.get("cy")))
    if round(int(transform.get("rot", 0)) / 5_400_000) % 2:  # nearer a quarter turn than upright
        left, top, width, height = left + (width - height) / 2, top + (height - width) / 2, height, width
    return Box(left, top, left + width, top + height)


class SlideTemplate:
    """One layout with its master and theme."""

    def __init__(self, package: Package, layout_part: str | None) -> None:
        parts = [layout_part]
        for kind in ("slideMaster", "theme"):
            parts.append(next(iter(package.get_linked_parts(parts[-1], kind)), None) if parts[-1] else None)
        self.layout, self.master, theme = (
            package.parse_xml(part) if part and part in package else None for part in parts
        )
        self._theme = theme

    def get_inheritance_chain(self, shape: Element) -> list[Element]:
        """Return the shape, followed by the placeholders that it inherits from."""
        if (placeholder := find_placeholder(shape)) is None:
            return [shape]
        layout_shape = _find_shape(self.layout, "idx", placeholder.get("idx", "0"), "0")
        inherited = placeholder if layout_shape is None else find_placeholder(layout_shape)
        placeholder_type = "" if inherited is None else inherited.get("type", "")
        master_shape = _find_shape(self.master, "type", _MASTER_PLACEHOLDER_TYPES.get(placeholder_type, "body"), "body")
        return [element for element in (shape, layout_shape, master_shape) if element is not None]

    def get_list_styles(self, shape: Element) -> list[Element]:
        """Return the list styles that apply to the shape's paragraphs, in order of precedence."""
        styles = [element.find("{*}txBody/{*}lstStyle") for element in self.get_inheritance_chain(shape)]
        if self.master is not None and (placeholder := find_placeholder(shape)) is not None:
            master_type = _MASTER_PLACEHOLDER_TYPES.get(placeholder.get("type", ""), "body")
            styles.append(self.master.find(f"{{*}}txStyles/{{*}}{master_type}Style"))
        return [style for style in styles if style is not None]

    def get_box(self, shape: Element) -> Box | None:
        for element in self.get_inheritance_chain(shape):
            for path in ("{*}spPr/{*}xfrm", "{*}grpSpPr/{*}xfrm", "{*}xfrm"):
                if box := parse_box(element.find(path)):
                    return box
        return None

    def resolve_shape_fill(self, shape: Element, slide: Element) -> Color | None:
        if get_tag(shape) in ("pic", "graphicFrame"):
            return None
        if shape.get("useBgFill") in ("1", "true"):
            return self.resolve_background(slide)
        fill = find_fill(element.find("{*}spPr") for element in self.get_inheritance_chain(shape))
        return self.resolve_fill(shape.find("{*}style/{*}fillRef") if fill is None else fill, slide)

    def resolve_background(self, slide: Element) -> Color | None:
        for root in (slide, self.layout, self.master):
            if root is not None and (background := root.find("{*}cSld/{*}bg/*")) is not None:
                return (
                    self.resolve_fill(background if get_tag(background) == "bgRef" else find_fill([background]), slide)
                    or None
                )
        return WHITE

    def resolve_fill(self, fill: Element | None, slide: Element) -> Color | None:
        """Return the color of a fill or style reference: `TRANSPARENT` for no fill, None if it is not one color."""
        if fill is None or get_tag(fill) == "noFill" or fill.get("idx") in ("0", "1000"):
            return TRANSPARENT
        if get_tag(fill) in ("bgRef", "fillRef") and not self._is_solid_theme_fill(int(fill.get("idx", 0))):
            return None
        is_single_color = get_tag(fill) in ("solidFill", "bgRef", "fillRef", "fontRef", "highlight") and len(fill)
        return self._resolve_color(fill[0], slide) if is_single_color else None

    def resolve_scheme_color(self, name: str, slide: Element) -> Color | None:
        overrides = [
            root.find("{*}clrMapOvr/{*}overrideClrMapping") for root in (slide, self.layout) if root is not None
        ]
        mappings = [*overrides, None if self.master is None else self.master.find("{*}clrMap")]
        name = next((mapping.get(name, name) for mapping in mappings if mapping is not None), name)
        entry = (
            None if self._theme is None or not name.isalnum() else self._theme.find(f"*/{{*}}clrScheme/{{*}}{name}/*")
        )
        return None if entry is None else parse_hex_color(entry.get("lastClr") or entry.get("val", ""))

    def _is_solid_theme_fill(self, index: int) -> bool:
        list_tag = "bgFillStyleLst" if index > 1000 else "fillStyleLst"
        fills = [] if self._theme is None else self._theme.findall(f"*/{{*}}fmtScheme/{{*}}{list_tag}/*")
        fill = fills[index % 1000 - 1] if 0 < index % 1000 <= len(fills) else None
        return fill is not None and get_tag(fill) == "solidFill" and fill.find("*/*") is None

    def _resolve_color(self, element: Element, slide: Element) -> Color | None:
        value = element.get("lastClr") or element.get("val", "")
        if get_tag(element) == "schemeClr":
            color = self.resolve_scheme_color(value, slide)
        else:
            color = parse_hex_color(_PRESET_COLORS.get(value, value))
        modifiers = {get_tag(child): child.get("val", "") for child in element}
        if modifiers.get("alpha") == "0":
            return TRANSPARENT
        if modifiers.pop("alpha", "100000") != "100000" or not color or not modifiers.keys() <= {"lumMod", "lumOff"}:
            return None
        if not all(amount.lstrip("-").isdecimal() for amount in modifiers.values()):
            return None
        hue, luminance, saturation = colorsys.rgb_to_hls(*(channel / 255 for channel in color))
        luminance = (luminance * int(modifiers.get("lumMod", 100_000)) + int(modifiers.get("lumOff", 0))) / 100_000
        return tuple(
            round(255 * channel) for channel in colorsys.hls_to_rgb(hue, min(max(luminance, 0), 1), saturation)
        )


def _find_shape(root: Element | None, attribute: str, value: str, default: str) -> Element | None:
    placeholders = () if root is None else root.iter("{*}ph")
    match = next((element for element in placeholders if element.get(attribute, default) == value), None)
    return None if match is None else match.getparent().getparent().getparent()
