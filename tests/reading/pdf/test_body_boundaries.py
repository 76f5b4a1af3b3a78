"""Separates body text from sidebars, and from lines that repeat at the edges of pages."""

import pytest
from reportlab.lib.utils import simpleSplit

from tests.reading.pdf.building import pdf, read, sentences, write
from tests.reading.samples import passage_with, whole

SIDEBAR = "Tip: customers on the legacy plan can ask for a refund at any time, and the desk will answer within a day."
REPEATED = "The carrier confirms that each of the consignments that are listed on this page was delivered to"


@pytest.mark.parametrize("wraps", [False, True])
@pytest.mark.parametrize("is_left", [False, True])
@pytest.mark.parametrize(("font", "size"), [("Helvetica", 11), ("Helvetica-Oblique", 9), ("Helvetica-Bold", 14)])
def test_an_unframed_sidebar_is_labelled_and_interrupts_no_sentence(wraps, is_left, font, size):
    prose = " ".join(sentences(30))

    def draw_page(canvas):
        sidebar_x, prose_x = (72, 220) if is_left else (420, 72)
        words, y = prose.split(), 680
        while words:
            is_narrow = not wraps or 490 < y < 645
            line = simpleSplit(" ".join(words), "Helvetica", 11, 320 if is_narrow else 468)[0]
            words, y = words[len(line.split()) :], write(canvas, [line], x=prose_x if is_narrow else 72, y=y)
        write(canvas, SIDEBAR, x=sidebar_x, y=625, width=120, font=font, size=size)

    reading = read(pdf(draw_page))

    assert whole(reading) == f"{prose} {SIDEBAR}"
    assert passage_with(reading, SIDEBAR).section == "Text box"


@pytest.mark.parametrize("alignment", [0, 0.5, 1], ids=["top", "middle", "bottom"])
def test_a_narrow_table_cell_is_not_a_sidebar(alignment):
    question = simpleSplit("How long does the carrier keep the records of each delivery?", "Helvetica", 11, 120)
    answer = simpleSplit(" ".join(sentences(7)), "Helvetica", 11, 320)

    def draw_page(canvas):
        write(canvas, question, y=680 - 13.75 * alignment * (len(answer) - len(question)))
        write(canvas, answer, x=220)

    assert "Text box" not in {passage.section for passage in read(pdf(draw_page)).passages}


@pytest.mark.parametrize("line_step", [14, 26])
@pytest.mark.parametrize("ending", ["the depot in {}.", "{} Freight before noon."])
def test_the_repeated_first_line_of_a_sentence_is_not_a_header(line_step, ending):
    endings = [ending.format(town) for town in ("Leeds", "York", "Hull")]

    def create_page(last_line):
        def draw_page(canvas):
            write(canvas, ["Delivery certificate"], y=775, size=8)
            write(canvas, [REPEATED], y=745)
            write(canvas, [last_line], y=745 - line_step)

        return draw_page

    reading = read(pdf(*map(create_page, endings)))

    assert [passage_with(reading, f"{REPEATED} {last_line}").page for last_line in endings] == [1, 2, 3]
    assert passage_with(reading, "Delivery certificate").section == "Page margin"


def test_the_repeated_last_line_of_a_sentence_is_not_a_footer():
    first_lines = [f"The carrier delivered each of the consignments that are listed here to {town}" for town in "ABC"]
    ending = "without loss or damage."

    def create_page(first_line):
        return lambda canvas: write(canvas, [first_line, ending], y=60)

    reading = read(pdf(*map(create_page, first_lines)))

    assert all(passage_with(reading, f"{line} {ending}") for line in first_lines)


def test_a_header_in_the_body_font_does_not_join_a_sentence_that_crosses_pages():
    header = "Conditions of carriage and storage for the depots of Tessel Freight"
    opening = "If any consignment is lost or damaged on the way, the carrier shall give"
    bodies = [[*sentences(1), opening], ["written notice within two days."], sentences(1, 2)]

    def create_page(lines):
        return lambda canvas: (write(canvas, [header], y=750), write(canvas, lines, y=726))

    reading = read(pdf(*map(create_page, bodies)))

    assert passage_with(reading, f"{opening} written notice within two days.").page_end == 2
