"""One document, deck and workbook, saved by LibreOffice in each older format, give the same text."""

import shutil
import subprocess

import docx
import openpyxl
import pytest
from docx.enum.text import WD_COLOR_INDEX
from docx.oxml import parse_xml
from docx.shared import RGBColor
from openpyxl.comments import Comment
from openpyxl.formatting.rule import CellIsRule
from openpyxl.styles import Font, PatternFill
from pptx.util import Inches

from pipeline.reading.files import read_content
from tests.reading.binary_samples import build_xlsb
from tests.reading.samples import kinds, passage_with, save_to_bytes, texts, whole
from tests.reading.test_slide_layout import WHITE, add_text, get_font
from tests.reading.test_slides import build_deck
from tests.reading.test_word import NAMESPACES


@pytest.fixture(scope="module")
def read_converted(tmp_path_factory):
    if not shutil.which("soffice"):
        pytest.skip("needs LibreOffice")
    directory = tmp_path_factory.mktemp("converted")

    def read(document, source_name, extension):
        (directory / source_name).write_bytes(save_to_bytes(document))
        profile = f"-env:UserInstallation={(directory / 'profile').as_uri()}"
        command = ["soffice", profile, "--headless", "--convert-to", extension, source_name]
        subprocess.run(command, cwd=directory, capture_output=True, timeout=180)
        if not (path := (directory / source_name).with_suffix(f".{extension}")).exists():
            pytest.skip(f"needs the part of LibreOffice that writes .{extension}")
        return read_content(path.name, path.read_bytes())

    return read


@pytest.mark.parametrize("extension", ["doc", "odt", "rtf"])
def test_document(read_converted, extension):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Draft only"
    paragraph = document.add_paragraph("The café pays 10", style="List Number")
    paragraph.add_run("-4").font.superscript = True
    paragraph.add_run(" hidden").font.hidden = True
    paragraph.add_run(" struck").font.strike = True
    paragraph.add_run(" white").font.color.rgb = RGBColor(255, 255, 255)
    redacted = paragraph.add_run(" redacted").font
    redacted.color.rgb, redacted.highlight_color = RGBColor(0, 0, 0), WD_COLOR_INDEX.BLACK
    paragraph.add_run(" and $9")
    paragraph.add_run("5").font.subscript = True
    paragraph.add_run(" for 7")
    paragraph.add_run("2")._r.insert(0, parse_xml(f'<w:rPr {NAMESPACES}><w:position w:val="8"/></w:rPr>'))
    watermark = (
        f'<w:r {NAMESPACES}><w:pict><v:shape id="PowerPlusWaterMarkObject1" type="#_x0000_t136" o:spt="136" '
        'style="position:absolute;width:300pt;height:90pt"><v:textpath on="t" string="VOID"/></v:shape></w:pict></w:r>'
    )
    document.sections[0].header.add_paragraph()._p.append(parse_xml(watermark))
    document.add_comment(paragraph.runs[0], "Too low.", author="Legal")
    reading = read_converted(document, "a.docx", extension)
    assert texts(reading)[0] == "1. The café pays 10^-4 and $9_5 for 7^2"
    assert (passage_with(reading, "Draft only").section, whole(reading).count("VOID")) == ("Page header", 1)
    assert (passage_with(reading, "Too low").section, reading.gaps) == ("Comments", ())


def test_doc_with_tracked_deletion_and_text_box(read_converted):
    class RtfSource:
        def save(self, buffer):
            buffer.write(
                rb"{\rtf1{\*\revtbl{Unknown;}{Legal;}}Pay in {\deleted\revauthdel1 ten}{\revised\revauth1 forty} days."
                rb"{\shp{\*\shpinst\shpright2000\shpbottom900{\sp{\sn shapeType}{\sv 202}}"
                rb"{\shptxt Or never.\par}}}\par}"
            )

    reading = read_converted(RtfSource(), "tracked.rtf", "doc")
    assert (whole(reading), reading.gaps) == ("Pay in forty days. Or never.", ())


@pytest.mark.parametrize("extension", ["ppt", "odp"])
def test_deck(read_converted, extension):
    deck = build_deck("Order", "Table", "Withheld")
    shapes = deck.slides[0].shapes
    for text, top in (("Second", 4), ("First", 2), ("Off the slide", 9)):
        add_text(shapes, text, top=top)
    get_font(add_text(shapes, "White", top=6)).color.rgb = WHITE
    table = deck.slides[1].shapes.add_table(2, 3, *map(Inches, (1, 2, 6, 1))).table
    for cell, text in zip(table.iter_cells(), ("Data", "Yes", "No", "Sold", "", "X"), strict=True):
        cell.text = text
    deck.slides[2].element.set("show", "0")
    reading = read_converted(deck, "a.pptx", extension)
    expected = ["Order First Second", "Table", "Data | Yes | No", "Sold | | X (No)", "[hidden slide] Withheld"]
    assert (texts(reading), reading.gaps) == (expected, ())


@pytest.mark.parametrize("extension", ["xls", "ods"])
def test_workbook(read_converted, extension):
    book = openpyxl.Workbook()
    sheet = book.active
    for row in (["Item", "Basic", "Plus"], ["Uptime", 0.9995], ["Outages", 2], ["Fee", 900, 800], ["SSO", "X"]):
        sheet.append(row)
    sheet["B2"].number_format, sheet["A2"].comment = "0.00%", Comment("Only in Europe.", "Legal")
    sheet.row_dimensions[3].hidden = True
    sheet["B4"].font = Font(strike=True)
    sheet["C4"].font, sheet["C4"].fill = Font(color="000000"), PatternFill("solid", "000000")
    sheet.merge_cells("B5:C5")
    reading = read_converted(book, "a.xlsx", extension)
    assert texts(reading)[1:5] == ["Uptime | 99.95%", "[hidden row] Outages | 2", "Fee", "SSO | X (Basic, Plus)"]
    assert (passage_with(reading, "Europe").text[:7], reading.gaps) == ("Comment", ())


@pytest.mark.parametrize("extension", ["xls", "ods"])
def test_a_row_that_a_conditional_format_may_strike_out_is_uncertain(read_converted, extension):
    book = openpyxl.Workbook()
    for row in (["Item", "Fee"], ["Audit", 900], ["Export", 800]):
        book.active.append(row)
    for address, font in (("B2", Font(strike=True)), ("B3", Font(color="FF0000"))):
        book.active.conditional_formatting.add(address, CellIsRule("greaterThan", ["0"], font=font))
    reading = read_converted(book, "conditional.xlsx", extension)
    assert [passage.text for passage in reading.passages if passage.layout_uncertain] == ["Audit | 900"]


def test_xlsb_omits_struck_cells_and_reports_hidden_rows():
    rows = [["Record", "Kept"], ["Logs", "~Forever"], ["Mail", "A year"]]
    reading = read_content("a.xlsb", build_xlsb(rows))
    assert (texts(reading), reading.gaps) == (["Record | Kept", "Logs", "Mail | A year"], ())
    assert kinds(read_content("a.xlsb", build_xlsb(rows, hidden_row_index=2))) == ["unsupported"]
