"""Pages whose words are not in a text layer. The OCR is real."""

import codecs
import random
import re

import pytest
from PIL import Image, ImageDraw, ImageFilter
from pypdf.generic import NameObject, StreamObject

from pipeline.reading.ocr import engine
from tests.reading.pdf.building import edited, pdf, read, scan, sentences, showing, write
from tests.reading.samples import kinds, passage_with, whole

CLAUSE = "The guarantor shall pay 4,500 euros within ten days of a written demand from the landlord or its agent."
TYPED = " ".join(sentences(6))


@pytest.fixture
def no_ocr(monkeypatch):
    monkeypatch.setattr(engine, "recognize_page", lambda *_: pytest.fail("OCR was run"))


def landscape():
    picture = Image.linear_gradient("L").resize((600, 400))
    draw, pick = ImageDraw.Draw(picture), random.Random(1).randrange
    for _ in range(60):
        draw.circle((pick(600), pick(400)), pick(8, 50), fill=pick(256))
    return picture


def test_only_the_scanned_page_among_typed_ones_is_marked_ocr():
    reading = read(pdf("A typed page.", showing(scan(CLAUSE)), "Another."))

    assert [(p.text, p.page, p.ocr) for p in reading.passages] == [
        ("A typed page.", 1, False),
        (CLAUSE, 2, True),
        ("Another.", 3, False),
    ]
    assert (reading.status, reading.pages_read, reading.uploadable) == ("read", 3, False)


@pytest.mark.parametrize("turn", [2, 180, 270])
def test_a_scan_that_is_crooked_or_turned_is_read(turn):
    picture = scan(CLAUSE).rotate(turn, Image.Resampling.BICUBIC, expand=True, fillcolor=255)
    size = (picture.width * 72 / 150, picture.height * 72 / 150)

    assert whole(read(pdf(showing(picture, (0, 0, *size)), size=size))) == CLAUSE


def test_a_typed_stamp_does_not_pass_for_the_text_of_a_scan():
    def page(canvas):
        showing(scan(CLAUSE))(canvas)
        write(canvas, "Envelope 7F3A-22, signed electronically and filed with the registry on 4 May, copy 1 of 2", y=30)

    reading = read(pdf(page))

    assert passage_with(reading, CLAUSE).ocr
    assert not passage_with(reading, "Envelope").ocr


def test_a_clause_pasted_into_a_typed_page_as_a_picture_is_read():
    pasted = showing(scan(CLAUSE).crop((130, 190, 1150, 290)), (62, 400, 490, 48))
    reading = read(pdf(lambda canvas: (write(canvas, TYPED), pasted(canvas))))

    assert [(passage.text, passage.ocr) for passage in reading.passages] == [(TYPED, False), (CLAUSE, True)]


def test_a_scanners_own_text_layer_is_used_and_marked_ocr(no_ocr):
    def page(canvas):
        showing(scan(TYPED))(canvas)
        canvas.addLiteral("3 Tr")
        write(canvas, TYPED)

    reading = read(pdf(page))

    assert (whole(reading), reading.passages[0].ocr, reading.notes) == (TYPED, True, ())


@pytest.mark.parametrize("wrong", ["shifted letters", "private codes"])
def test_a_text_layer_that_is_garbage_gives_way_to_ocr(wrong):
    def garbled(found):
        letter = chr(int(found[2], 16))
        code = ord(codecs.encode(letter, "rot13")) if wrong == "shifted letters" else 0xE000 + ord(letter)
        return b"%s <%04X>" % (found[1], code)

    def remap(writer):
        for font in writer.pages[0]["/Resources"]["/Font"].values():
            if "/ToUnicode" in (font := font.get_object()):
                stream = StreamObject()
                stream.set_data(re.sub(rb"(<\w\w>) <(\w{4})>", garbled, font["/ToUnicode"].get_data()))
                font[NameObject("/ToUnicode")] = writer._add_object(stream)

    reading = read(edited(pdf(lambda canvas: write(canvas, CLAUSE, font="Vera")), remap))

    assert [(passage.text, passage.ocr) for passage in reading.passages] == [(CLAUSE, True)]


@pytest.mark.parametrize("blur", [4, 9])
def test_a_page_too_blurred_to_read_is_a_gap(blur):
    reading = read(pdf("A typed page.", showing(scan(TYPED).filter(ImageFilter.GaussianBlur(blur)))))

    assert [(gap.kind, gap.pages) for gap in reading.gaps] == [("poor_ocr", (2,))]
    assert (reading.status, reading.pages_read) == ("partial", 1)


@pytest.mark.parametrize(
    "blank",
    [lambda canvas: None, lambda canvas: canvas.rect(30, 30, 550, 730), showing(Image.new("L", (850, 1100), 243))],
    ids=["empty", "framed", "scanned"],
)
def test_a_blank_page_is_no_gap(blank, no_ocr):
    reading = read(pdf("Before.", blank, "After."))

    assert (reading.status, reading.pages_read, reading.notes) == ("read", 3, ())


def test_the_blank_back_of_a_sheet_with_dust_and_punched_holes_is_no_gap():
    picture = Image.new("L", (1275, 1650), 238)
    draw, pick = ImageDraw.Draw(picture), random.Random(2).randrange
    draw.rectangle((0, 0, 14, 1650), fill=90)
    for down in (300, 825, 1350):
        draw.circle((60, down), 20, fill=30)
    for _ in range(150):
        draw.circle((pick(1275), pick(1650)), pick(1, 3), fill=pick(160))

    reading = read(pdf("The front.", showing(picture)))

    assert (whole(reading), reading.status) == ("The front.", "read")


def test_a_document_of_blank_pages_does_not_pass_as_read():
    assert kinds(read(pdf(lambda canvas: None))) == ["empty"]


def test_a_picture_with_no_words_is_noted_and_is_no_gap():
    reading = read(pdf(TYPED, showing(landscape(), (72, 300, 450, 300))))

    assert (whole(reading), reading.status, reading.pages_read) == (TYPED, "read", 2)
    assert reading.notes[0].startswith("Pictures")
    assert reading.notes[0].endswith("(page 2).")


def test_a_letterhead_costs_no_ocr(no_ocr):
    reading = read(pdf(lambda canvas: (write(canvas, TYPED), showing(landscape(), (72, 730, 90, 45))(canvas))))

    assert (whole(reading), reading.status) == (TYPED, "read")
