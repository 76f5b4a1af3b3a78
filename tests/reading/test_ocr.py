"""Image files, through the real OCR."""

import io
import socket

import pytest
from PIL import Image, ImageFilter, ImageOps

from pipeline.reading import limits
from pipeline.reading.files import read_content
from pipeline.reading.ocr import locate_text_lines, models
from tests.reading.pdf.building import scan, sentences, write
from tests.reading.samples import kinds, texts, whole

LINE = "Keys are changed every 90 days."


def line(text=LINE):
    return scan(text).crop((120, 180, 620, 270))


def read(picture, form="PNG", **options):
    buffer = io.BytesIO()
    picture.save(buffer, form, **options)
    return read_content(f"picture.{form.lower()}", buffer.getvalue())


def on_nothing(picture):
    clear = Image.new("RGBA", picture.size)
    clear.putalpha(ImageOps.invert(picture))
    return clear


def held_sideways():
    exif = Image.Exif()
    exif[0x0112] = 6
    return read(line().rotate(90, expand=True), "JPEG", exif=exif)


WAYS = {
    "jpeg": lambda: read(line().convert("CMYK"), "JPEG", quality=40),
    "webp": lambda: read(line(), "WEBP"),
    "gif": lambda: read(line(), "GIF"),
    "transparent": lambda: read(on_nothing(line())),
    "sixteen bits": lambda: read(line().convert("I").point(lambda value: value * 257).convert("I;16")),
    "dark screenshot": lambda: read(ImageOps.invert(line())),
    "faint": lambda: read(line().point(lambda value: 170 + value // 4)),
    "phone held sideways": held_sideways,
}


@pytest.mark.parametrize("way", WAYS)
def test_a_picture_of_words_is_read_and_marked(way):
    reading = WAYS[way]()

    assert [(passage.text, passage.ocr) for passage in reading.passages] == [(LINE, True)]
    assert reading.status == "read"


def test_each_page_of_a_tiff_has_its_number_and_a_blank_one_is_no_gap():
    reading = read(line(), "TIFF", save_all=True, append_images=[line(""), line("Logs are kept for a year.")])

    assert [(passage.page, passage.text) for passage in reading.passages] == [
        (1, LINE),
        (3, "Logs are kept for a year."),
    ]
    assert (reading.status, reading.pages_read) == ("read", 3)


def test_a_scanned_table_keeps_its_rows():
    rows = [("Site", "Country", "Audited"), ("North hall", "Finland", "March"), ("South hall", "Portugal", "Never")]

    def page(canvas):
        for down, row in enumerate(rows):
            for across, cell in enumerate(row):
                write(canvas, cell, x=72 + 120 * across, y=680 - 22 * down)

    assert texts(read(scan(page))) == [" | ".join(row) for row in rows]


def test_a_page_that_is_half_legible_gives_that_half_and_a_gap():
    picture = scan([LINE, "", "", "", *sentences(4)])
    lower = (0, 290, picture.width, 600)
    picture.paste(picture.crop(lower).filter(ImageFilter.GaussianBlur(3.5)), lower)

    reading = read(picture)

    assert LINE in whole(reading)
    assert (reading.status, kinds(reading), reading.pages_read) == ("partial", ["poor_ocr"], 0)


def test_one_illegible_line_among_many_is_a_gap():
    picture = scan([f"Clause {number} is in force." for number in range(24)])
    smudge = scan(sentences(1)).crop((0, 190, picture.width, 260)).filter(ImageFilter.GaussianBlur(3.2))
    picture.paste(smudge.crop((0, 0, 760, 70)), (0, 960))

    assert kinds(read(picture)) == ["poor_ocr"]


def test_rules_and_shaded_bands_are_not_taken_for_lost_lines():
    def page(canvas):
        write(canvas, LINE)
        canvas.grid([72, 200, 540], [600, 620, 640])
        canvas.setFillGray(0.8)
        canvas.rect(72, 560, 468, 12, stroke=0, fill=1)

    reading = read(scan(page))

    assert (texts(reading), reading.status) == ([LINE], "read")


def test_a_picture_that_is_cut_off_is_a_gap():
    buffer = io.BytesIO()
    line().save(buffer, "PNG")

    assert kinds(read_content("picture.png", buffer.getvalue()[:400])) == ["damaged"]


def test_a_tiff_of_too_many_pages_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "PAGES", 1)

    assert kinds(read(line(), "TIFF", save_all=True, append_images=[line()])) == ["too_large"]


def test_ocr_starts_and_reads_with_no_network(monkeypatch):
    for name in ("socket", "getaddrinfo"):
        monkeypatch.setattr(socket, name, lambda *_, **__: pytest.fail("OCR reached for the network"))
    models.load_detector.cache_clear()
    models.load_recognizer.cache_clear()

    assert whole(read(line())) == LINE


@pytest.mark.parametrize("angle", [0, 3, 90, 180, 268])
def test_located_lines_are_in_the_coordinates_of_the_input(angle):
    image = line().rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor=255)

    [(text, corners)] = locate_text_lines(image)

    left, top, right, bottom = image.point(lambda level: 255 * (level < 128)).getbbox()
    assert text == LINE
    assert corners.mean(axis=0) == pytest.approx(((left + right) / 2, (top + bottom) / 2), abs=8)


def test_blurred_letters_that_touch_are_not_erased_as_strike_through():
    text = "Information concerning the territory commencing on the expiration of the regulatory period is amended."
    image = scan(lambda canvas: write(canvas, text, font="Times-Roman", size=10)).filter(ImageFilter.GaussianBlur(0.8))

    assert whole(read(image)) == text


def test_tightly_set_lines_are_not_merged():
    lines = [sentence.upper() if index == 3 else sentence for index, sentence in enumerate(sentences(4))]

    def draw_page(canvas):
        for index, text in enumerate(lines):
            write(canvas, [text], y=680 - 7.2 * index, font="Times-Roman", size=7)
        write(canvas, ["SIGNED FOR THE DISTRIBUTOR"] * 8, y=600, font="Times-Bold", size=8)

    assert " ".join(lines) in whole(read(scan(draw_page, dpi=200)))


def test_plain_page_is_read_without_the_detection_network(monkeypatch):
    monkeypatch.setattr(models, "load_detector", lambda: pytest.fail("the detection network was loaded"))
    image = scan(sentences(6)).rotate(1, Image.Resampling.BICUBIC, fillcolor=255)

    assert whole(read(image)) == " ".join(sentences(6))


@pytest.mark.parametrize(("gray_level", "size"), [(0.75, 11), (0, 6)])
def test_pale_or_small_print_on_a_plain_page_is_read(gray_level, size):
    def draw_page(canvas):
        write(canvas, sentences(6))
        canvas.setFillGray(gray_level)
        write(canvas, "no warranty is given", y=560, size=size)

    assert "no warranty is given" in whole(read(scan(draw_page, dpi=200)))


def test_negation_at_the_start_of_a_line_is_read():
    lines = ["no warranty is given", "not more than nine", "none of the units", "never on demand"]

    assert whole(read(scan(lambda canvas: write(canvas, lines), dpi=200))) == " ".join(lines)
