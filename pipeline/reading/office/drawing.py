"""DrawingML: text in the shapes, tables, charts and diagrams of slides and sheets."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from pipeline.reading.grids import Cell, build_grid_blocks
from pipeline.reading.inline import create_block, mark_script
from pipeline.reading.notes import HIDDEN, STRUCK
from pipeline.reading.numbering import format_list_number
from pipeline.reading.office.package import Element, Link, Package, get_attribute, get_link_ids, get_tag, remove_element
from pipeline.reading.splitting import Block
from pipeline.reading.symbols import decode_symbols, format_bullet

_TRUE = ("1", "true")
_NUMBER_STYLES = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}
_LABEL_TEMPLATES = {"ParenBoth": "({})", "ParenR": "{})", "Plain": "{}"}
_PRIVATE_USE = re.compile("[\uf000-\uf0ff]+")


def rewrite_drawing(root: Element) -> set[str]:
    """Remove hidden shapes and struck-out runs, and convert symbols and scripts to text. Returns notes."""
    notes = set()
    for properties in root.xpath(".//*[local-name()='rPr'][@strike='sngStrike' or @strike='dblStrike']"):
        notes.add(STRUCK)
        remove_element(properties.getparent())
    for properties in root.xpath(".//*[local-name()='cNvPr'][@hidden='1' or @hidden='true']"):
        shape = properties.getparent().getparent()
        if _join_text(shape).strip():
            notes.add(HIDDEN)
        remove_element(shape)
    for text in root.iter("{*}t"):
        if (properties := text.getparent().find("{*}rPr")) is not None and text.text:
            text.text = _format_run(text.text, properties)
    return notes


def get_paragraph_properties(paragraph: Element, list_styles: Sequence[Element]) -> list[Element]:
    """Return the paragraph's own properties, then those that it inherits for its level."""
    own = paragraph.find("{*}pPr")
    level_tag = f"{{*}}lvl{int(get_attribute(own, 'lvl', '0')) + 1}pPr"
    inherited = [level for style in list_styles if (level := style.find(level_tag)) is not None]
    return [paragraph.makeelement("pPr") if own is None else own, *inherited]


class DrawingReader:
    def __init__(
        self,
        package: Package,
        links: dict[str, Link],
        get_list_styles: Callable[[Element], list[Element]] = lambda shape: shape.findall("{*}txBody/{*}lstStyle"),
    ) -> None:
        self._package = package
        self._links = links
        self._get_list_styles = get_list_styles

    def extract_blocks(self, elements: Iterable[Element]) -> Iterator[Block]:
        for element in elements:
            match get_tag(element):
                case "txBody":
                    yield from _extract_paragraphs(element, self._get_list_styles(element.getparent()))
                case "p":
                    yield create_block(_join_text(element))
                case "tbl":
                    yield from self._extract_table(element)
                case "chart" | "relIds":
                    yield from self._extract_linked_parts(element)
                case "sp" if _is_generated_placeholder(element):
                    pass
                case _:
                    yield from self.extract_blocks(element)

    def _extract_linked_parts(self, reference: Element) -> Iterator[Block]:
        for link in (self._links[link_id] for link_id in get_link_ids(reference) if link_id in self._links):
            if link.kind in ("chart", "chartEx"):
                yield from _extract_chart(self._package.parse_xml(link.part))
                for part in self._package.get_linked_parts(link.part, "chartUserShapes"):
                    yield from self.extract_blocks(self._package.parse_xml(part))
            elif link.kind == "diagramData":
                yield from DrawingReader(self._package, {}).extract_blocks(self._package.parse_xml(link.part))

    def _extract_table(self, table: Element) -> Iterator[Block]:
        grid: list[list[Cell]] = []
        has_header_style = any(properties.get("firstRow") in _TRUE for properties in table.iterfind("{*}tblPr"))
        for row_element in table.iterfind("{*}tr"):
            above = grid[-1] if grid else []
            grid.append(row := [])
            for column, cell in enumerate(row_element.iterfind("{*}tc")):
                blocks = list(self.extract_blocks(cell))
                if cell.get("vMerge") in _TRUE and column < len(above) and not _join_text(cell).strip():
                    row.append(above[column]._replace(is_continuation=True))
                else:
                    row.append(Cell(blocks, int(cell.get("gridSpan", 1)), is_bold=has_header_style and not above))
        return build_grid_blocks(grid)


def _is_generated_placeholder(shape: Element) -> bool:
    """A slide number, unless text was typed beside it, or the slide's thumbnail on its notes page."""
    placeholder_type = get_attribute(shape.find("{*}nvSpPr/{*}nvPr/{*}ph"), "type")
    typed_text = "".join(text.text or "" for text in shape.iterfind(".//{*}r/{*}t"))
    return placeholder_type in ("sldNum", "sldImg") and not any(map(str.isalnum, typed_text))


def _format_run(text: str, properties: Element) -> str:
    symbol_font = get_attribute(properties.find("{*}sym"), "typeface")
    text = _PRIVATE_USE.sub(lambda match: decode_symbols(match[0], symbol_font), text)
    text = decode_symbols(text, get_attribute(properties.find("{*}latin"), "typeface"))
    baseline = float(properties.get("baseline", "0").rstrip("%"))
    return mark_script(text, "super" if baseline > 0 else "sub" if baseline < 0 else None)


def _join_text(element: Element) -> str:
    pieces = element.iter("{*}t", "{*}br", "{*}p")
    return "".join(piece.text or "" if get_tag(piece) == "t" else " " for piece in pieces)


def _extract_paragraphs(body: Element, list_styles: Sequence[Element]) -> Iterator[Block]:
    counters: dict[int, tuple[tuple[str, str], int]] = {}  # by level: the numbering scheme and the last number
    for paragraph in body.iterfind("{*}p"):
        if not (text := _join_text(paragraph)).strip():
            continue
        properties = get_paragraph_properties(paragraph, list_styles)
        level = int(properties[0].get("lvl", 0))
        children = [child for element in properties for child in element]
        bullet = next(
            (child for child in children if get_tag(child) in ("buNone", "buAutoNum", "buChar", "buBlip")), None
        )
        previous_scheme, number = counters.get(level, (None, 0))
        counters = {outer_level: counter for outer_level, counter in counters.items() if outer_level < level}
        if bullet is not None and get_tag(bullet) == "buAutoNum":
            scheme = (bullet.get("type", ""), bullet.get("startAt", "1"))
            counters[level] = (scheme, number + 1 if scheme == previous_scheme else int(scheme[1]))
            label: str | None = _format_label(scheme[0], counters[level][1])
        else:
            font = next((child.get("typeface", "") for child in children if get_tag(child) == "buFont"), "")
            label = format_bullet(get_attribute(bullet, "char"), font)
        yield create_block(f"{label} {text}" if label else text)


def _format_label(scheme: str, number: int) -> str:
    template = next((template for suffix, template in _LABEL_TEMPLATES.items() if scheme.endswith(suffix)), "{}.")
    return template.format(format_list_number(number, _NUMBER_STYLES.get(scheme[:7], "1")))


def extract_chart_labels(root: Element) -> Iterator[Block]:
    for body in root.iter("{*}rich", "{*}txPr"):
        if body.find(".//{*}r") is not None:
            yield Block(_join_text(body))


def _extract_chart(root: Element) -> Iterator[Block]:
    """Yield its titles and labels, and the values that it stores for each series."""
    yield from extract_chart_labels(root)
    for series in root.iter("{*}ser"):
        name = " ".join(value.text or "" for value in series.iterfind("{*}tx//{*}v"))
        labels, values = _extract_points(series, "cat", "xVal"), _extract_points(series, "val", "yVal")
        pairs = "; ".join(f"{labels.get(index, '')} {value}" for index, value in values.items())
        yield Block(f"Chart of {name}: {pairs}" if name else f"Chart: {pairs}")


def _extract_points(series: Element, *tags: str) -> dict[str, str]:
    from pipeline.storage.number_formats import format_cell_value

    points = {}
    for point in (point for tag in tags for point in series.iterfind(f"{{*}}{tag}//{{*}}pt")):
        value, format_code = point.findtext("{*}v", ""), point.getparent().findtext("{*}formatCode")
        points[point.get("idx")] = format_cell_value(value, format_code) if format_code else value
    return points
