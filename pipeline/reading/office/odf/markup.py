"""Rewrites OpenDocument text so that it is what an office suite displays."""

from collections.abc import Collection
from itertools import accumulate

from pipeline.reading.colors import TRANSPARENT, Color, erase_glyphs, is_same_color, parse_hex_color
from pipeline.reading.inline import UNCERTAIN, Script, mark_script
from pipeline.reading.notes import HIDDEN, STRUCK
from pipeline.reading.office.odf.styles import Properties, Styles, get_fill, has_line_through
from pipeline.reading.office.package import Element, get_attribute, get_tag
from pipeline.reading.symbols import decode_symbols

TEXT_NAMESPACE = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"


class TextRewriter:
    """`backgrounds` overrides the color behind some elements. `has_graphics` makes a page's color uncertain."""

    def __init__(self, styles: Styles, backgrounds: dict[Element, Color | None], *, has_graphics: bool) -> None:
        self.notes: set[str] = set()
        self._styles = styles
        self._backgrounds = backgrounds
        self._has_graphics = has_graphics

    def rewrite_element(
        self, element: Element, inherited: Properties, background: Color | None, *, is_page: bool = True
    ) -> None:
        own = self._styles.resolve_element(element)
        properties = inherited | {name: value for name, value in own.items() if name.startswith("text:")}
        if get_tag(element) == "section" and get_attribute(element, "display") == "none":
            properties["text:display"] = "none"
        background = self._backgrounds.get(element, background)
        if (fill := get_fill(own)) != TRANSPARENT:
            background, is_page = fill, False
        highlight = parse_hex_color(properties.get("text:background-color", ""))
        is_invisible = is_same_color(parse_hex_color(properties.get("text:color", "")), highlight or background)
        is_uncertain = is_invisible and not highlight and ((is_page and self._has_graphics) or "condition" in own)

        def format_text(text: str | None) -> str | None:
            if not text:
                return text
            is_struck = has_line_through(properties)
            is_hidden = properties.get("text:display") == "none"
            if is_hidden or is_struck or (is_invisible and not is_uncertain):
                self.notes.update([STRUCK if is_struck and not is_hidden else HIDDEN] * bool(text.strip()))
                _remove_cell_value(element)
                return "" if is_hidden or is_struck else erase_glyphs(text)
            text = decode_symbols(text, properties.get("text:font-family", "").strip("'"))
            may_differ = is_uncertain or "text:conditional" in properties
            return mark_script(text, _get_script(properties)) + UNCERTAIN * (may_differ and not text.isspace())

        if get_tag(element) == "p" and not element.text and not len(element):  # a number format displays nothing
            _remove_cell_value(element)
        element.text = format_text(element.text)
        for child in element:
            self.rewrite_element(child, properties, background, is_page=is_page)
            child.tail = format_text(child.tail)


def write_control_values(content: Element) -> None:
    """A form's values are stored apart from the shapes that display them."""
    controls = {get_attribute(control, "id"): control for form in content.iter("{*}form") for control in form}
    for shape in list(content.iter("{*}control")):
        if (control := controls.get(get_attribute(shape, "control"))) is not None:
            shape.tag = TEXT_NAMESPACE + ("span" if get_tag(shape.getparent()) in ("p", "h", "span") else "p")
            shape.attrib.clear()
            shape[:], shape.text = [], f" {_get_control_value(control)} "


def apply_column_properties(table: Element) -> Collection[Element]:
    """Give each cell without a style that of its column. Returns the cells with content in hidden columns."""
    columns = [column for column in table.iter("{*}table-column") if next(column.iterancestors("{*}table")) is table]
    ends = list(accumulate(map(_get_repeat_count, columns)))
    hidden_cells = []
    for row in table.iter("{*}table-row"):
        for cell, start in zip(row, accumulate(map(_get_repeat_count, row), initial=0), strict=False):
            if not len(cell):
                continue
            column = next((column for column, end in zip(columns, ends, strict=True) if start < end), None)
            if not get_attribute(cell, "style-name") and (default := get_attribute(column, "default-cell-style-name")):
                cell.set("style-name", default)
            if get_attribute(column, "visibility", "visible") != "visible":
                hidden_cells.append(cell)
    return hidden_cells


def _remove_cell_value(element: Element) -> None:
    """A cell stores its value as an attribute too."""
    for cell in element.iterancestors("{*}table-cell"):
        for name in [name for name in cell.attrib if name.endswith(("value", "value-type"))]:
            del cell.attrib[name]


def _get_script(properties: Properties) -> Script | None:
    position = properties.get("text:text-position", "0")
    if position.startswith(("sub", "-")):
        return "sub"
    return "super" if position.startswith(("super", *"123456789")) else None


def _get_control_value(control: Element) -> str:
    if get_tag(control) in ("checkbox", "radio"):
        is_checked = get_attribute(control, "current-state") == "checked" or _is_selected(control)
        return f"{'[x]' if is_checked else '[ ]'} {get_attribute(control, 'label')}"
    selected = [get_attribute(option, "label") for option in control.iter("{*}option") if _is_selected(option)]
    return "; ".join(selected) or get_attribute(control, "current-value")


def _is_selected(option: Element) -> bool:
    return get_attribute(option, "current-selected") == "true"


def _get_repeat_count(element: Element) -> int:
    return int(get_attribute(element, "number-columns-repeated", "1"))
