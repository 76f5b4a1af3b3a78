"""Constructs that particular programs write: Chromium, spreadsheets, typewritten filings and PDF editors."""

import pytest
from pypdf.annotations import Highlight, Rectangle
from pypdf.generic import ArrayObject, FloatObject
from reportlab.pdfbase.pdfmetrics import stringWidth
from reportlab.platypus import Table

from tests.reading.pdf.building import edited, pdf, read, scan, sentences, showing, typeset, write
from tests.reading.samples import passage_with, texts, whole

SENTENCE = "The fee is $96890, payable in advance."
LEFT, RIGHT = (72 + stringWidth(text, "Helvetica", 11) for text in ("The fee is $", "The fee is $96890"))


def test_a_black_box_over_part_of_a_word_hides_that_part():
    reading = read(pdf(lambda canvas: (write(canvas, SENTENCE), canvas.rect(LEFT, 677, RIGHT - LEFT, 12, 0, 1))))
    assert whole(reading) == "The fee is $, payable in advance."


def test_a_blacked_out_word_of_several_text_objects_is_hidden():
    def draw_page(canvas):
        write(canvas, "The buyer is a company.")
        canvas.rect(70, 655, 40, 15, stroke=0, fill=1)
        write(canvas, "A", y=660)
        write(canvas, "VON", x=72 + stringWidth("A", "Helvetica", 11), y=660)

    assert whole(read(pdf(draw_page))) == "The buyer is a company."


@pytest.mark.parametrize(
    ("kind", "color", "is_hidden"),
    [("square", "000000", True), ("highlight", "000000", True), ("highlight", "ffff00", False)],
)
def test_an_opaque_annotation_hides_the_text_under_it(kind, color, is_hidden):
    box = (LEFT, 677, RIGHT, 689)
    corners = ArrayObject(map(FloatObject, (LEFT, 689, RIGHT, 689, LEFT, 677, RIGHT, 677)))
    annotation = (
        Rectangle(box, interior_color=color)
        if kind == "square"
        else Highlight(rect=box, quad_points=corners, highlight_color=color)
    )
    reading = read(edited(pdf(SENTENCE), lambda writer: writer.add_annotation(0, annotation)))
    assert whole(reading) == (SENTENCE.replace("96890", "") if is_hidden else SENTENCE)


def test_a_heading_below_two_columns_follows_both():
    left, right, below = (" ".join(sentences(4, seed)) for seed in range(3))

    def draw_page(canvas):
        y = min(write(canvas, left, width=210), write(canvas, right, x=310, width=210))
        write(canvas, "3. Refunds", y=y - 20, font="Helvetica-Bold")
        write(canvas, below, y=y - 45)

    assert whole(read(pdf(draw_page))) == f"{left} {right} 3. Refunds {below}"


def test_rows_stay_apart_when_one_cell_is_painted_last():
    rows = [
        ("Region", "Control", "Owner"),
        ("Peru", "Backups", "Finance"),
        ("Fiji", "Keys", "Legal"),
        ("Togo", "Logs", "Sales"),
    ]
    cells = [(row, column) for row in range(4) for column in range(3)]

    def draw_page(canvas):
        for row, column in sorted(cells, key=lambda cell: cell == (1, 2)):
            write(canvas, rows[row][column], x=72 + 150 * column, y=680 - 15 * row)

    assert texts(read(pdf(draw_page))) == [" | ".join(row) for row in rows]


def test_typewritten_text_that_is_justified_with_spaces_is_prose():
    lines = [sentence.split() for sentence in sentences(4)]

    def draw_page(canvas):
        for index, words in enumerate(lines):
            x = 30
            for word in words:
                write(canvas, word, x=x, y=680 - 9 * index, font="Courier", size=7)
                x += stringWidth(f"{word}  ", "Courier", 7)

    assert whole(read(pdf(draw_page))) == " ".join(sentences(4))


def test_a_slanted_stroke_through_a_short_scanned_word_is_flagged():
    def draw_page(canvas):
        write(canvas, "The carrier may not disclose the records of any customer.")
        left = 72 + stringWidth("The carrier may ", "Helvetica", 11)
        canvas.line(left, 681.5, left + stringWidth("not", "Helvetica", 11), 684.5)

    assert passage_with(read(pdf(showing(scan(draw_page, dpi=200)))), "disclose").layout_uncertain


def test_digits_that_are_painted_one_by_one_stay_one_number():
    rows = [("Depot", "Units", "Price"), *((f"Depot {name}", f"{n}05", f"{n}70") for n, name in enumerate("ABCDE", 1))]

    def draw_page(canvas):  # PDFium takes so sparse a page for vertical text, and ends a line after each glyph
        for index, row in enumerate(rows):
            for x, text in zip((40, 330, 540), row, strict=True):
                for offset, character in enumerate(text):
                    write(canvas, [character], x=x + stringWidth(text[:offset], "Helvetica", 11), y=700 - 18 * index)

    assert texts(read(pdf(draw_page))) == [" | ".join(row) for row in rows]


def test_a_cell_merged_downwards_repeats_in_a_table_with_only_horizontal_rules():
    values = [("Logs", "Legal"), ("Tests", "Sales"), ("Tickets", "Finance"), ("Notes", "Support"), ("Mail", "Audit")]

    def draw_page(canvas):
        for index, row in enumerate([("Data", "Owner"), *values]):
            y = 700 - 20 * index
            if key := {0: ("Region", y), 1: ("Canada", y - 10), 3: ("Kenya", y - 20)}.get(index):
                write(canvas, key[0], y=key[1])
            for x, text in zip((200, 400), row, strict=True):
                write(canvas, text, x=x, y=y)
            canvas.line(66 if index in (0, 2, 5) else 194, y - 6, 540, y - 6)

    regions = ["Canada"] * 2 + ["Kenya"] * 3
    assert texts(read(pdf(draw_page)))[1:] == [
        " | ".join((key, *row)) for key, row in zip(regions, values, strict=True)
    ]


def test_a_mark_centered_beside_two_lines_stays_in_their_row():
    cells = [
        ("Control", 72, 700),
        ("Yes", 400, 700),
        ("No", 470, 700),
        ("Exports are logged", 72, 680),
        ("X", 402, 680),
    ]
    cells += [("Keys are held by a third party that", 72, 660), ("the customer approves", 72, 647), ("X", 472, 653.5)]

    def draw_page(canvas):
        for text, x, y in [*cells, ("Disks are wiped", 72, 627), ("X", 402, 627)]:
            write(canvas, text, x=x, y=y)

    assert texts(read(pdf(draw_page)))[2] == "Keys are held by a third party that the customer approves | | X (No)"


@pytest.mark.parametrize(("dash_length", "thickness"), [(RIGHT - LEFT, 3), (0.75, 1)], ids=["thick", "dotted"])
def test_a_line_of_filled_rectangles_strikes_out_a_word(dash_length, thickness):
    def draw_page(canvas):
        write(canvas, SENTENCE)
        for index in range(max(1, round((RIGHT - LEFT) / dash_length) // 2)):
            canvas.rect(LEFT + 2 * dash_length * index, 682, dash_length, thickness, stroke=0, fill=1)

    assert whole(read(pdf(draw_page))) == "The fee is $, payable in advance."


def test_text_rows_in_tight_ruled_columns_stay_apart():
    rows = [("Site", "Owner", "Tier"), ("Site A", "Ann", "Gold"), ("Site B", "Bob", "Gold"), ("Site C", "Cy", "Basic")]
    style = [("BOX", (0, 0), (-1, -1), 1, "black"), ("LINEAFTER", (0, 0), (-1, -1), 1, "black")]
    table = Table(rows, style=[*style, ("LINEBELOW", (0, 0), (-1, 0), 1, "black")])
    assert texts(read(typeset(table))) == [" | ".join(row) for row in rows]


def test_a_wrapped_cell_that_is_aligned_at_the_bottom_stays_in_its_scanned_row():
    lines = [("Ref", "Description", "Amount"), ("A100", "Stationery", "5.00"), ("", "Travel account for the", "")]

    def draw_page(canvas):
        for index, line in enumerate([*lines, ("A101", "regional office", "316.00")]):
            for x, text in zip((72, 160, 360), line, strict=True):
                write(canvas, text, x=x, y=680 - 15 * index)

    expected = ["A100 | Stationery | 5.00", "A101 | Travel account for the regional office | 316.00"]
    assert texts(read(pdf(showing(scan(draw_page, dpi=200)))))[1:] == expected


def test_a_typed_status_word_across_the_page_is_flagged():
    def draw_page(canvas):
        write(canvas, " ".join(sentences(4)))
        canvas.rotate(30)
        write(canvas, "CANCELLED", x=450, y=400, size=40)

    assert passage_with(read(pdf(draw_page)), "CANCELLED").layout_uncertain
