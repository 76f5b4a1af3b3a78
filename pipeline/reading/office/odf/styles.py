"""Resolves OpenDocument styles through their inheritance."""

import operator
import re

from pipeline.reading.colors import TRANSPARENT, WHITE, Color, parse_hex_color
from pipeline.reading.office.package import Element, get_attribute, get_tag

type Properties = dict[str, str]  # by local name; those of text have the prefix "text:"

_DATA_STYLE_TAGS = [
    f"{{*}}{kind}-style" for kind in ("number", "currency", "percentage", "date", "time", "boolean", "text")
]
_NUMBER = r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?"
_CONDITION = re.compile(rf"value\(\)\s*(<=|>=|!=|<|>|=)\s*({_NUMBER})")
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}


class Styles:
    def __init__(self, roots: list[Element]) -> None:
        elements = (style for root in roots for style in root.iter("{*}style", "{*}page-layout", *_DATA_STYLE_TAGS))
        self._by_name = {get_attribute(style, "name"): style for style in elements}
        self._font_families = {
            get_attribute(face, "name"): get_attribute(face, "font-family").strip("'")
            for root in roots
            for face in root.iter("{*}font-face")
        }
        self._cache: dict[str, Properties] = {}

    def resolve_element(self, element: Element) -> Properties:
        properties: Properties = {}
        for key, name in element.items():
            if key.rpartition("}")[2] in ("style-name", "page-layout-name"):
                properties = properties | self.resolve_style(name)
        if "data-style-name" in properties and get_tag(element) == "table-cell":
            return properties | self._resolve_format_color(element, properties["data-style-name"])
        return properties

    def resolve_style(self, name: str) -> Properties:
        if name in self._by_name and name not in self._cache:
            self._cache[name] = {}  # ends a cycle
            style = self._by_name[name]
            own = {
                f"{'text:' * (get_tag(group) == 'text-properties')}{key.rpartition('}')[2]}": value
                for group in style
                for key, value in group.items()
            }
            if "text:text-line-through-style" in own:  # it overrides an inherited line of any type
                own["text:text-line-through-type"] = own["text:text-line-through-style"]
            if any(len(image) or image.attrib for image in style.iterfind("*/{*}background-image")):
                own["fill"] = "bitmap"
            if master_name := get_attribute(style, "master-page-name"):
                own["master-page-name"] = master_name
            if font_name := own.get("text:font-name"):
                own["text:font-family"] = self._font_families.get(font_name, font_name)
            if data_style := get_attribute(style, "data-style-name"):
                own["data-style-name"] = data_style
            if any(map(self._alters_text, style.iterfind("{*}map"))):
                own["text:conditional"] = "true"
            if own.get("text:use-window-font-color") == "true":
                own["text:color"] = "auto"
            self._cache[name] = self.resolve_style(get_attribute(style, "parent-style-name")) | own
        return self._cache.get(name, {})

    def _resolve_format_color(self, cell: Element, name: str) -> Properties:
        """Return the text color of the section of the number format `name` that applies to `cell`."""
        section = self._by_name.get(name)
        if section is None or (get_attribute(cell, "value-type") == "string" and get_tag(section) != "text-style"):
            return {}
        if re.fullmatch(_NUMBER, value := get_attribute(cell, "value")):
            for mapping in section.iterfind("{*}map"):
                condition = _CONDITION.fullmatch(get_attribute(mapping, "condition"))
                if condition and _COMPARISONS[condition[1]](float(value), float(condition[2])):
                    section = self._by_name.get(get_attribute(mapping, "apply-style-name"), section)
                    break
        color = get_attribute(section.find("{*}text-properties"), "color")
        return {"text:color": color} if color else {}

    def _alters_text(self, condition: Element) -> bool:
        """Whether a conditional format may strike out, reformat or hide the stored value."""
        properties = self.resolve_style(get_attribute(condition, "apply-style-name"))
        return (
            "data-style-name" in properties
            or has_line_through(properties)
            or parse_hex_color(properties.get("text:color", "")) == (get_fill(properties) or WHITE)
        )


def has_line_through(properties: Properties) -> bool:
    return properties.get("text:text-line-through-type", "none") != "none"


def get_fill(properties: Properties) -> Color | None:
    """Return `TRANSPARENT` for no fill, and None for a fill that is not one opaque color."""
    if properties.get("fill", "none") != "none":
        is_opaque = properties["fill"] == "solid" and properties.get("opacity", "100%") == "100%"
        return parse_hex_color(properties.get("fill-color", "")) if is_opaque else None
    return parse_hex_color(properties.get("background-color", "")) or TRANSPARENT
