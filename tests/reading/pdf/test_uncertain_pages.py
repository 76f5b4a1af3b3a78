"""Drawn marks, stamps and marks in scans are read, flagged and accompanied by an image of the page."""

import base64
import io

import pypdfium2
import pytest
from PIL import Image, ImageDraw, ImageFont
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.utils import ImageReader
from reportlab.platypus import Paragraph

from pipeline.reading.ocr import engine
from pipeline.reading.page_images import MAX_IMAGE_COUNT, MAX_PAGE_PIXELS
from tests.reading.pdf.building import pdf, read, scan, sentences, showing, typeset, write
from tests.reading.samples import texts, whole

PROSE = " ".join(sentences(6))


def draw_tick(canvas, x, y):
    canvas.setLineWidth(1.5)
    canvas.lines([(x, y + 4, x + 4, y), (x + 4, y, x + 11, y + 10)])


def draw_cross(canvas, x, y):
    canvas.lines([(x, y, x + 9, y + 9), (x, y + 9, x + 9, y)])


def draw_icon(canvas, x, y):
    icon = Image.new("RGB", (64, 64), "white")
    ImageDraw.Draw(icon).circle((32, 32), 31, fill="green")
    ImageDraw.Draw(icon).line([(15, 33), (27, 45), (49, 19)], fill="white", width=7)
    canvas.drawImage(ImageReader(icon), x, y - 2, 14, 14)


def build_questionnaire(draw_mark, is_ruled):
    def draw_page(canvas):
        if is_ruled:
            canvas.grid([66, 294, 364, 434], [616, 592, 568, 544])
        for x, name in ((72, "Control"), (300, "Yes"), (370, "No")):
            write(canvas, [name], x=x, y=600, font="Helvetica-Bold")
        for y, control, x in ((576, "Backups are tested", 372), (552, "Exports are logged", 302)):
            write(canvas, [control], y=y)
            draw_mark(canvas, x, y)

    return draw_page


def assert_flagged(reading, reason):
    assert all(passage.layout_uncertain for passage in reading.passages)
    assert [image.page for image in reading.page_images] == [1]
    assert any(note.startswith(f"Layout is uncertain: {reason}") for note in reading.notes), reading.notes


@pytest.mark.parametrize("is_ruled", [True, False])
@pytest.mark.parametrize(("draw_mark", "mark"), [(draw_tick, "✓"), (draw_cross, "✗"), (draw_icon, "✓")])
def test_a_drawn_mark_is_named_by_its_column(draw_mark, mark, is_ruled):
    reading = read(pdf(build_questionnaire(draw_mark, is_ruled)))

    assert texts(reading)[1:] == [f"Backups are tested | | {mark} (No)", f"Exports are logged | {mark} (Yes)"]
    assert_flagged(reading, "drawn marks")


@pytest.mark.parametrize("skew", [0, 1.5])
def test_ticks_in_a_scanned_table_are_named_by_their_columns(skew):
    image = scan(build_questionnaire(draw_tick, True), 200).rotate(skew, Image.Resampling.BICUBIC, fillcolor=255)
    reading = read(pdf(showing(image)))

    assert texts(reading)[1:] == ["Backups are tested | | ✓ (No)", "Exports are logged | ✓ (Yes)"]
    assert_flagged(reading, "drawn marks")


@pytest.mark.parametrize(
    ("draw_mark", "dpi", "has_layer"), [(draw_tick, 150, False), (draw_cross, 200, False), (draw_tick, 200, True)]
)
def test_scanned_checkboxes_are_read(draw_mark, dpi, has_layer):
    labels = ["Keys are held in escrow", "Exports are logged daily"]

    def write_labels(canvas):
        for y, label in zip((600, 578), labels, strict=True):
            write(canvas, [label], x=90, y=y)

    def draw_form(canvas):
        write_labels(canvas)
        for y in (600, 578):
            canvas.rect(72, y - 1, 10, 10)
        draw_mark(canvas, 73, 578)

    def draw_page(canvas):
        showing(scan(draw_form, dpi))(canvas)
        if has_layer:
            canvas.addLiteral("3 Tr")
            write_labels(canvas)

    reading = read(pdf(draw_page))

    assert whole(reading) == f"[ ] {labels[0]} [x] {labels[1]}"
    assert_flagged(reading, "drawn marks")


@pytest.mark.parametrize("font", ["Times-Roman", "Helvetica"])
def test_strike_through_and_superscripts_in_a_scan(font):
    markup = (
        "Fees are <strike>not</strike> refundable, <strike>less any costs,</strike> up to $58<super>7</super> a claim."
    )
    typed = typeset(Paragraph(markup, ParagraphStyle("body", fontName=font, fontSize=11)))
    reading = read(pdf(showing(pypdfium2.PdfDocument(typed)[0].render(scale=200 / 72).to_pil())))

    assert whole(reading) == "Fees are refundable, up to $58^7 a claim."
    assert_flagged(reading, "strike-through")


def test_a_pen_stroke_through_scanned_words_is_flagged():
    def draw_page(canvas):
        write(canvas, "The carrier may sell or otherwise disclose the records of any customer.")
        canvas.bezier(155, 681, 180, 687, 215, 679, 245, 685)

    assert_flagged(read(pdf(showing(scan(draw_page, 200)))), "strike-through")


def test_a_circled_answer_is_flagged():
    reading = read(pdf(lambda canvas: (write(canvas, "Is data sold? Yes / No"), canvas.ellipse(160, 675, 188, 693))))

    assert_flagged(reading, "drawn marks")


def test_transparent_text_over_letter_shapes_is_flagged():
    def draw_page(canvas):
        write(canvas, PROSE)
        for x in range(72, 130, 4):
            canvas.line(x, 500, x + 3, 508)
        canvas.setFillColor("black", alpha=0)
        write(canvas, "Guaranteed", y=500)

    assert_flagged(read(pdf(draw_page)), "text that is invisible by itself")


def build_stamp(text, color, *, is_framed, angle=0):
    font = ImageFont.load_default(48)
    image = Image.new("RGBA", (int(font.getlength(text)) + 50, 90))
    ImageDraw.Draw(image).text((25, 15), text, fill=color, font=font, stroke_width=1)
    if is_framed:
        ImageDraw.Draw(image).rectangle((2, 2, image.width - 3, 87), outline=color, width=4)
    return image.rotate(angle, Image.Resampling.BICUBIC, expand=True)


def add_image(image, x, y):
    def draw_page(canvas):
        write(canvas, PROSE)
        canvas.drawImage(ImageReader(image), x, y, image.width / 2.5, image.height / 2.5, mask="auto")

    return draw_page


@pytest.mark.parametrize(
    ("text", "color", "is_framed", "angle", "position"),
    [
        ("VOID", "black", False, 0, (300, 400)),
        ("WITHDRAWN", "blue", False, 0, (400, 740)),
        ("Withdrawn", "blue", False, 0, (400, 20)),
        ("Cancelled 4 May", "red", True, 0, (60, 745)),
        ("SUPERSEDED", "red", True, 20, (200, 600)),
        ("LAPSED 2 JUNE 2025", "purple", True, 0, (300, 20)),
        ("REVOKED BY THE BOARD ON 14 MARCH", "red", True, -8, (100, 590)),
    ],
)
def test_a_stamp_image_is_read_apart_from_the_prose(text, color, is_framed, angle, position):
    reading = read(pdf(add_image(build_stamp(text, color, is_framed=is_framed, angle=angle), *position)))

    assert [(passage.text, passage.ocr) for passage in reading.passages] == [(PROSE, False), (f"Stamp: {text}", True)]
    assert_flagged(reading, "a stamp")


def test_a_logo_with_words_is_not_sent_to_ocr(monkeypatch):
    monkeypatch.setattr(engine, "recognize_page", lambda *_: pytest.fail("OCR was run"))
    logo = build_stamp("      Northwind", "navy", is_framed=False)
    ImageDraw.Draw(logo).circle((45, 45), 35, fill="orange")

    reading = read(pdf(add_image(logo, 72, 735)))

    assert (whole(reading), reading.page_images) == (PROSE, ())


def test_ordinary_pages_have_no_flag_and_no_image():
    reading = read(pdf(PROSE, showing(scan(sentences(2, seed=1))), build_questionnaire(draw_tick, True)))

    assert {passage.page for passage in reading.passages if passage.layout_uncertain} == {3}
    assert [image.page for image in reading.page_images] == [3]


def test_images_are_bounded_in_size_and_number():
    reading = read(pdf(*[build_questionnaire(draw_tick, True)] * (MAX_IMAGE_COUNT + 2)))

    assert len(reading.page_images) == MAX_IMAGE_COUNT
    assert reading.notes[-1].endswith("none of pages 9-10.")
    assert all(passage.layout_uncertain for passage in reading.passages)
    for image in reading.page_images:
        assert Image.open(io.BytesIO(base64.b64decode(image.base64_data))).size == (image.width, image.height)
        assert image.width * image.height <= MAX_PAGE_PIXELS
