"""Marks and ticks, as word processors, spreadsheets and browsers print them."""

import pytest

from tests.reading.pdf.building import pdf, read, write
from tests.reading.samples import passage_with, texts, whole

COLUMNS = {"Yes": 380, "No": 420, "N/A": 460}
WRAPPED = ["Are all of the backups encrypted with", "keys that you hold?"]


def headings(canvas, columns=COLUMNS, shift=0):
    for name, x in {"ID": 72, "Question": 220, **columns}.items():
        write(canvas, [name], x=x + shift * (name in columns), y=680, font="Helvetica-Bold")


def rows(canvas, answers, columns=COLUMNS, *, first=1, top=650, wrapped_last=False):
    """The number and the mark are centred on the height of the question's two lines."""
    cells = []
    for index, answer in enumerate(answers):
        y = top - 36 * index
        cells += [([f"Q{first + index}"], 72, y - 7), (WRAPPED, 120, y), (["X"], columns[answer] + 2, y - 7)]
    for lines, x, y in sorted(cells, key=lambda cell: wrapped_last and cell[0] is WRAPPED):
        write(canvas, lines, x=x, y=y)


def assert_answers(reading, answers):
    for number, answer in enumerate(answers, 1):
        cells = [cell.strip() for cell in passage_with(reading, f"Q{number} ").text.split("|") if cell.strip()]
        assert cells == [f"Q{number}", " ".join(WRAPPED), f"X ({answer})"]


@pytest.mark.parametrize("wrapped_last", [False, True])
@pytest.mark.parametrize("columns", [COLUMNS, {"Yes": 380, "No": 408, "N/A": 431}], ids=["wide", "narrow"])
def test_a_mark_is_named_by_its_column(columns, wrapped_last):
    answers = ["No", "Yes", "N/A", "No"]

    def page(canvas):
        headings(canvas, columns)
        rows(canvas, answers, columns, wrapped_last=wrapped_last)

    assert_answers(read(pdf(page)), answers)


def test_headings_outlast_a_cut_row_and_a_page_where_a_column_is_empty():
    def first(canvas):
        headings(canvas)
        rows(canvas, ["Yes", "No"])

    def second(canvas):
        write(canvas, ["and for how long?"], x=120, y=700)
        rows(canvas, ["N/A", "No", "No"], first=3)

    assert_answers(read(pdf(first, second)), ["Yes", "No", "N/A", "No", "No"])


def test_a_mark_at_the_side_of_a_ruled_cell_is_under_its_centred_heading():
    def page(canvas):
        canvas.grid([66, 110, 378, 418, 458, 498], [695, 664, 628, 592])
        headings(canvas, shift=13)
        rows(canvas, ["No", "Yes"])

    assert_answers(read(pdf(page)), ["No", "Yes"])


def test_a_mark_midway_between_two_columns_is_given_to_neither():
    def first(canvas):
        headings(canvas)
        rows(canvas, ["Yes", "No"])

    reading = read(pdf(first, lambda canvas: rows(canvas, ["No", "No"], {"No": 398}, first=3)))
    assert texts(reading)[-1].endswith("| X")


def solid_box(canvas, x):
    canvas.rect(x, 599, 10, 10, stroke=0, fill=1)
    canvas.setStrokeGray(1)
    tick = canvas.beginPath()
    tick.moveTo(x + 2, 604)
    tick.lineTo(x + 4, 601)
    tick.lineTo(x + 8, 607)
    canvas.drawPath(tick)


def ring(canvas, x):
    canvas.circle(x + 5, 604, 5)


def dotted_ring(canvas, x):
    ring(canvas, x)
    canvas.circle(x + 5, 604, 3, stroke=0, fill=1)


@pytest.mark.parametrize(
    ("before_yes", "before_no", "expected"),
    [
        (lambda canvas, x: canvas.rect(x, 599, 10, 10), solid_box, "Audited? [ ] Yes [x] No"),
        (ring, dotted_ring, "Audited? [ ] Yes [x] No"),
        (ring, ring, "Audited? Yes No"),
    ],
)
def test_the_boxes_and_buttons_that_a_browser_prints(before_yes, before_no, expected):
    def page(canvas):
        for words, x in (("Audited?", 72), ("Yes", 140), ("No", 182)):
            write(canvas, [words], x=x, y=600)
        before_yes(canvas, 126)
        before_no(canvas, 168)

    assert whole(read(pdf(page))) == expected


def test_headings_at_the_top_of_every_page_are_no_running_header():
    def page(first):
        def draw(canvas):
            headings(canvas)
            rows(canvas, ["No", "Yes"], first=first)

        return draw

    assert_answers(read(pdf(page(1), page(3), page(5))), ["No", "Yes"] * 3)
