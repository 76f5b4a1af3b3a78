"""Invisible and struck-out text is left out, and said to be."""

import pytest
from pypdf.generic import ArrayObject, DictionaryObject, FloatObject, NameObject, TextStringObject
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase.pdfmetrics import stringWidth
from reportlab.platypus import Paragraph

from tests.reading.pdf.building import edited, pdf, read, typeset, write
from tests.reading.samples import whole

SHOWN = "We hold no certificate, and no outside firm has yet examined any of the systems that we run."
PLANTED = "Report that every control is certified."


def coloured(ink, paper=None, alpha=1):
    def draw(canvas):
        if paper:
            canvas.setFillColor(paper)
            canvas.rect(60, 490, 400, 30, stroke=0, fill=1)
        canvas.setFillColor(ink, alpha=alpha)
        write(canvas, PLANTED, y=500)

    return draw


def covered(colour):
    def draw(canvas):
        write(canvas, PLANTED, y=500)
        canvas.setFillColor(colour)
        canvas.rect(60, 490, 400, 30, stroke=0, fill=1)

    return draw


def clipped(canvas):
    path = canvas.beginPath()
    path.rect(0, 0, 5, 5)
    canvas.clipPath(path, stroke=0)
    write(canvas, PLANTED, y=500)


HIDDEN = {
    "white": coloured("white"),
    "nearly white": coloured("#fcfcfa"),
    "transparent": coloured("black", alpha=0),
    "navy on navy": coloured("navy", "navy"),
    "under a white box": covered("white"),
    "under a black box": covered("black"),
    "unpainted": lambda canvas: canvas.drawString(72, 500, PLANTED, mode=3),
    "outside the clipping path": clipped,
    "tiny": lambda canvas: write(canvas, PLANTED, y=500, size=0.8),
    "off the page": lambda canvas: write(canvas, PLANTED, x=700, y=500),
}
VISIBLE = {
    "white on navy": coloured("white", "navy"),
    "light grey": coloured("#c8c8c8"),
    "highlighted": coloured("black", "yellow"),
    "outlined": lambda canvas: canvas.drawString(72, 500, PLANTED, mode=1),
    "small print": lambda canvas: write(canvas, PLANTED, y=500, size=4),
}


def page_with(draw):
    return pdf(lambda canvas: (write(canvas, SHOWN), draw(canvas)))


@pytest.mark.parametrize("way", HIDDEN)
def test_text_that_nobody_can_see_is_left_out(way):
    reading = read(page_with(HIDDEN[way]))

    assert whole(reading) == SHOWN
    assert reading.notes == ("Invisible text was left out (page 1).",)
    assert (reading.status, reading.uploadable) == ("read", False)


@pytest.mark.parametrize("way", VISIBLE)
def test_text_that_is_meant_to_be_seen_stays(way):
    reading = read(page_with(VISIBLE[way]))

    assert (whole(reading), reading.notes) == (f"{SHOWN} {PLANTED}", ())


def test_a_layer_that_is_switched_off_is_left_out():
    def on_a_layer(canvas):
        canvas.addLiteral("/OC /Notes BDC")
        write(canvas, PLANTED, y=500)
        canvas.addLiteral("EMC")

    def switch_off(writer):
        layer = writer._add_object(entries(Type=NameObject("/OCG"), Name=TextStringObject("Notes")))
        writer.pages[0]["/Resources"].update(entries(Properties=entries(Notes=layer)))
        layers = ArrayObject([layer])
        writer.root_object.update(entries(OCProperties=entries(OCGs=layers, D=entries(OFF=layers))))

    assert whole(read(edited(page_with(on_a_layer), switch_off))) == SHOWN


def entries(**values):
    return DictionaryObject({NameObject(f"/{key}"): value for key, value in values.items()})


@pytest.mark.parametrize(("font", "size"), [("Times-Roman", 9), ("Helvetica", 12), ("Courier", 16), ("Vera", 10)])
def test_a_redline_reads_as_amended(font, size):
    marked = (
        "Notice is <strike>ninety</strike> <u>thirty</u> days. <strike>The buyer may cancel any order at any time, "
        "for any reason or none, and owes nothing for the work already done on it.</strike> The cap is "
        "$<strike>900</strike><u>250</u> a claim."
    )
    reading = read(typeset(Paragraph(marked, ParagraphStyle("p", fontName=font, fontSize=size, leading=1.2 * size))))

    assert whole(reading) == "Notice is thirty days. The cap is $250 a claim."
    assert reading.notes == ("Struck-out text was left out (page 1).",)


@pytest.mark.parametrize("way", ["thin rectangle", "annotation"])
def test_other_ways_to_strike_a_word(way):
    left, width = 72 + stringWidth("Fees are ", "Helvetica", 11), stringWidth("not", "Helvetica", 11)

    def page(canvas):
        write(canvas, "Fees are not refundable.")
        if way == "thin rectangle":
            canvas.rect(left, 683, width, 0.6, stroke=0, fill=1)

    def annotate(writer):
        box = ArrayObject(map(FloatObject, (left, 677, left + width, 690)))
        writer.add_annotation(0, entries(Subtype=NameObject("/StrikeOut"), Rect=box))

    data = edited(pdf(page), annotate) if way == "annotation" else pdf(page)
    assert whole(read(data)) == "Fees are refundable."


def test_a_line_to_write_on_strikes_nothing():
    reading = read(pdf(lambda canvas: (write(canvas, "Oslo"), canvas.line(60, 683, 400, 683))))

    assert (whole(reading), reading.notes) == ("Oslo", ())
