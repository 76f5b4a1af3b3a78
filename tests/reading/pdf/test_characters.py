"""Superscripts, accents, wrong font maps, clipping and the accounting of all text."""

import pytest
from pypdf.generic import DecodedStreamObject, NameObject
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase.pdfmetrics import stringWidth
from reportlab.platypus import Paragraph

from pipeline.reading.pdf import document
from tests.reading.pdf.building import edited, pdf, read, sentences, typeset, write
from tests.reading.samples import passage_with, whole

PROSE = " ".join(sentences(4))


@pytest.mark.parametrize("font", ["Times-Roman", "Vera"])
@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("10<super>-12</super> a bit", "10^-12 a bit"),
        ("10<super>–4</super>.", "10^–4."),
        ("$64<super>3</super> each", "$64^3 each"),
        ("$94<sub>5</sub> each", "$94_5 each"),
        ("10-<b>12</b> days", "10-12 days"),
    ],
)
def test_a_raised_or_lowered_number_is_marked(markup, expected, font):
    assert (
        whole(read(typeset(Paragraph(f"Below {markup}", ParagraphStyle("body", fontName=font))))) == f"Below {expected}"
    )


@pytest.mark.parametrize("order", ["before its letter", "after the line"])
@pytest.mark.parametrize(
    ("start", "accent", "end", "expected"),
    [
        ("Z", "¨", "urich", "Zürich"),
        ("Fran", "¸", "cois", "François"),
        ("", "´", "Evry", "Évry"),
        ("Li", "`", "ege", "Liège"),
    ],
)
def test_an_accent_drawn_over_a_letter_is_combined_with_it(start, accent, end, expected, order):
    def draw_page(canvas):
        x = 72 + stringWidth(f"Held in {start}", "Helvetica", 11)
        offset = (stringWidth(end[0], "Helvetica", 11) - stringWidth(accent, "Helvetica", 11)) / 2
        parts = [(f"Held in {start}", 72), (accent, x + offset), (f"{end} for a year.", x)]
        for text, left in parts if order == "before its letter" else (parts[0], parts[2], parts[1]):
            write(canvas, [text], x=left)

    assert whole(read(pdf(draw_page))) == f"Held in {expected} for a year."


def build_pdf_with_font_map(line, font, get_code_point):
    def replace_map(writer):
        entries = "".join(f"<{code:02X}> <{get_code_point(code):04X}>\n" for code in range(32, 127))
        stream = DecodedStreamObject()
        stream.set_data(
            f"1 begincodespacerange <00> <FF> endcodespacerange 95 beginbfchar\n{entries}endbfchar".encode()
        )
        for entry in writer.pages[0]["/Resources"]["/Font"].values():
            if font[:4] in entry.get_object()["/BaseFont"]:
                entry.get_object()[NameObject("/ToUnicode")] = writer._add_object(stream)

    return edited(pdf(lambda canvas: (write(canvas, PROSE), write(canvas, line, y=560, font=font))), replace_map)


@pytest.mark.parametrize("shift", [-29, -31, 3])
@pytest.mark.parametrize("line", ["No refunds after 30 days", "Fees are not refundable"])
def test_one_line_in_a_font_with_a_shifted_map_is_repaired(line, shift):
    reading = read(build_pdf_with_font_map(line, "Times-Roman", lambda code: code + shift))

    assert not passage_with(reading, line).ocr
    assert PROSE in whole(reading)
    assert (reading.status, reading.uploadable) == ("read", False)


@pytest.mark.parametrize("code_point", [0x02DB, 0xE001, 0x0C, 0x1F, 0xFFFD])
def test_a_glyph_with_a_wrong_mapping_is_repaired(code_point):
    line = "The carrier pays a fine if it fails to file."
    reading = read(build_pdf_with_font_map(line, "Times-Roman", lambda code: code_point if code == ord("f") else code))

    assert whole(reading) == f"{PROSE} {line}"


@pytest.mark.parametrize("is_in_form", [False, True])
def test_words_outside_the_clip_are_excluded(is_in_form):
    def draw_page(canvas):
        write(canvas, PROSE)
        if is_in_form:
            canvas.beginForm("inner", 0, 0, 130, 40)
        else:
            canvas.translate(72, 400)
            path = canvas.beginPath()
            path.rect(0, 0, 130, 40)
            canvas.clipPath(path, stroke=0)
        write(canvas, ["Fees are due each month        unless waived."], x=2, y=10)
        write(canvas, ["Nothing is ever due."], x=2, y=60)
        if is_in_form:
            canvas.endForm()
            canvas.translate(72, 400)
            canvas.doForm("inner")

    reading = read(pdf(draw_page))

    assert whole(reading).replace(" ¶", "") == f"{PROSE} Fees are due each month"
    assert reading.notes == ("Invisible text was left out (page 1).",)


def test_text_that_layout_analysis_loses_is_a_gap_on_its_page(monkeypatch):
    to_blocks = document.to_blocks
    monkeypatch.setattr(document, "to_blocks", lambda layouts: [b for b in to_blocks(layouts) if b.text != "No."])

    reading = read(pdf(PROSE, "No.", "The end."))

    assert [(gap.kind, gap.pages) for gap in reading.gaps] == [("unread_text", (2,))]
    assert reading.pages_read == 2


@pytest.mark.parametrize("lost_key", ["/Contents", "/Filter"])
def test_a_page_whose_dictionary_lost_a_key_does_not_pass_for_blank(lost_key):
    def remove_key(writer):
        page = writer.pages[1]
        stream = page.get_contents().flate_encode()
        page[NameObject("/Contents")] = writer._add_object(stream)
        del (page if lost_key == "/Contents" else stream)[lost_key]

    reading = read(edited(pdf(PROSE, "Fees are due."), remove_key))

    assert [(gap.kind, gap.pages) for gap in reading.gaps] == [("damaged", (2,))]
