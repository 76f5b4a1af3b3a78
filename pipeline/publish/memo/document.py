"""The styles and building blocks of the memo's Word document."""

import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_TAB_ALIGNMENT
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Mm, Pt, RGBColor

from pipeline.domain.printing import replace_control_characters

_TEXT_WIDTH_MM = 166
_LABEL_WIDTH_MM = 24
_NAVY, _GREY, _BLACK, _RED = "1F3A5F", "59636E", "000000", "B3261E"
_INVALID_IN_XML = re.compile("[\ufffe\uffff]")
# Font size, colour, bold, and the space before and after, in points.
_STYLES = {
    "Normal": (10, _BLACK, False, 0, 6),
    "Title": (20, _NAVY, True, 0, 4),
    "Subtitle": (11, _GREY, False, 0, 12),
    "Heading 1": (14, _NAVY, True, 18, 6),
    "Heading 2": (11.5, _NAVY, True, 14, 2),
    "Heading 3": (10, _BLACK, True, 12, 3),
    "Field": (9.5, _BLACK, False, 0, 3),
    "Quote": (9.5, _BLACK, False, 0, 0),
    "Source": (8, _GREY, False, 1, 4),
    "Table Text": (8.5, _BLACK, False, 2, 2),
    "Footer": (8, _GREY, False, 0, 0),
}
_TABLE_BORDERS = "".join(f'<w:{edge} w:val="single" w:sz="4" w:color="C8CDD3"/>' for edge in ("bottom", "insideH"))


class MemoDocument:
    def __init__(self, title: str, created_at: datetime) -> None:
        self._document = docx.Document()
        properties = self._document.core_properties
        properties.title, properties.author, properties.comments = _clean_text(title)[:255], "", ""
        properties.created = properties.modified = created_at
        self._style_ids = {name: self._define_style(name, *settings) for name, settings in _STYLES.items()}
        section = self._document.sections[0]
        section.page_width, section.page_height = Mm(210), Mm(297)
        section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = Mm(22)
        footer = section.footer.paragraphs[0]
        footer.text = f"{_clean_text(title)}\tPage "
        footer._p.append(parse_xml(f'<w:fldSimple {nsdecls("w")} w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple>'))

    def add_text(self, text: str, style: str = "Normal", *, label: str = "", keep_with_next: bool = False) -> None:
        paragraph = self._document.add_paragraph()
        self._fill_paragraph(paragraph, text, style, label)
        paragraph.paragraph_format.keep_with_next = keep_with_next or None

    def add_field(self, label: str, text: str, *, keep_with_next: bool = True) -> None:
        self.add_text(text, "Field", label=f"{label}\t", keep_with_next=keep_with_next)

    def add_answer(self, text: str, outcome: str) -> None:
        paragraph = self._document.add_paragraph()
        self._fill_paragraph(paragraph, text, "Field", "Found\t")
        paragraph.paragraph_format.keep_with_next = paragraph.runs[-1].bold = True
        paragraph.runs[-1].font.color.rgb = RGBColor.from_string(_RED if outcome == "fail" else _GREY)

    def add_table(
        self,
        header: Sequence[str],
        rows: Sequence[Sequence[str]],
        widths: Sequence[float],
        numeric: range = range(0),
        *,
        is_indented: bool = False,
    ) -> None:
        """`widths` are relative, and the columns in `numeric` are aligned right."""
        table = self._document.add_table(0, len(header))
        table.autofit = False
        table._tbl.tblPr.insert_element_before(
            parse_xml(f"<w:tblBorders {nsdecls('w')}>{_TABLE_BORDERS}</w:tblBorders>"), "w:tblLayout"
        )
        indent_mm = _LABEL_WIDTH_MM if is_indented else 0
        table._tbl.tblPr.insert_element_before(
            parse_xml(f'<w:tblInd {nsdecls("w")} w:w="{Mm(indent_mm).twips}" w:type="dxa"/>'), "w:tblBorders"
        )
        for column, width in zip(table.columns, widths, strict=True):
            column.width = Mm((_TEXT_WIDTH_MM - indent_mm) * width / sum(widths))
        for values in (header, *rows):
            row, is_header = table.add_row(), values is header
            for name in ("cantSplit", "tblHeader") if is_header else ("cantSplit",):
                row._tr.get_or_add_trPr().append(parse_xml(f"<w:{name} {nsdecls('w')}/>"))
            for index, (cell, value) in enumerate(zip(row.cells, values, strict=True)):
                paragraph = cell.paragraphs[0]
                self._fill_paragraph(paragraph, "" if is_header else value, "Table Text", value if is_header else "")
                if index in numeric:
                    paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
                if is_header:
                    paragraph.paragraph_format.keep_with_next = True
                    cell._tc.get_or_add_tcPr().append(
                        parse_xml(f'<w:shd {nsdecls("w")} w:val="clear" w:fill="E9EDF2"/>')
                    )
        self.add_text("", "Source")

    def save(self, path: Path) -> None:
        self._document.save(str(path))

    def _fill_paragraph(self, paragraph: Any, text: str, style: str, label: str) -> None:
        paragraph._p.style = self._style_ids[style]  # python-docx searches every style for each assignment by name
        if label:
            paragraph.add_run(_clean_text(label)).bold = True
        paragraph.add_run(_clean_text(text))

    def _define_style(self, name: str, size: float, color: str, is_bold: bool, before: int, after: int) -> str:
        styles = self._document.styles
        style = styles[name] if name in styles else styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        style.element._remove_rPr()  # the template's theme fonts take precedence over a font name
        font, layout = style.font, style.paragraph_format
        font.name, font.size, font.color.rgb, font.bold = "Arial", Pt(size), RGBColor.from_string(color), is_bold
        layout.space_before, layout.space_after, layout.line_spacing = Pt(before), Pt(after), 1.1
        if name in ("Field", "Quote", "Source"):
            layout.left_indent = Mm(_LABEL_WIDTH_MM)
        if name == "Field":
            layout.first_line_indent = Mm(-_LABEL_WIDTH_MM)
        if name == "Footer":
            layout.tab_stops.clear_all()
            layout.tab_stops.add_tab_stop(Mm(_TEXT_WIDTH_MM), WD_TAB_ALIGNMENT.RIGHT)
        font.italic = name == "Quote"
        return str(style.style_id)


def _clean_text(text: str) -> str:
    return _INVALID_IN_XML.sub("\ufffd", replace_control_characters(text))
