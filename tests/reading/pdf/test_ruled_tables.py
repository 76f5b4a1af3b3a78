"""Merged cells, partial rules, divided rows and text boxes."""

import pytest
from reportlab.platypus import Table

from tests.reading.pdf.building import pdf, read, sentences, typeset, write
from tests.reading.samples import passage_with, texts, whole

GRID = ("GRID", (0, 0), (-1, -1), 0.5, "black")


def read_table(rows, *style, **options):
    return read(typeset(Table(rows, style=list(style), **options)))


@pytest.mark.parametrize("align", ["TOP", "MIDDLE", "BOTTOM"])
def test_a_vertically_merged_cell_is_in_each_of_its_rows(align):
    rows = [
        ["Plan", "Site", "Fee"],
        ["Basic", "Oslo", "12"],
        ["", "Lima", "15"],
        ["Pro", "Oslo", "30"],
        ["", "Bonn", ""],
    ]
    merges = [("SPAN", (0, 1), (0, 2)), ("SPAN", (0, 3), (0, 4)), ("SPAN", (2, 3), (2, 4))]

    reading = read_table(rows, GRID, *merges, ("VALIGN", (0, 0), (-1, -1), align))

    assert texts(reading)[1:] == ["Basic | Oslo | 12", "Basic | Lima | 15", "Pro | Oslo | 30", "Pro | Bonn | 30"]
    assert not reading.page_images


def test_a_mark_merged_across_columns_is_named_by_each_subheading():
    rows = [["Feature", "Plan", ""], ["", "Basic", "Pro"], ["Backups", "X", ""], ["Audit", "", "X"]]
    merges = [("SPAN", (0, 0), (0, 1)), ("SPAN", (1, 0), (2, 0)), ("SPAN", (1, 2), (2, 2))]

    assert texts(read_table(rows, GRID, *merges))[2:] == ["Backups | X (Basic) | X (Pro)", "Audit | | X (Pro)"]


@pytest.mark.parametrize("has_verticals", [True, False])
@pytest.mark.parametrize("group_size", [2, 3, 6])
@pytest.mark.parametrize("values", [["$1,200", "35"], ["Open", "North"]], ids=["numbers", "words"])
def test_rows_between_two_rules_stay_apart(values, group_size, has_verticals):
    rows = [["Site", "State", "Zone"], *([f"Depot {letter}", *values] for letter in "ABCDEF")]
    style = [("LINEBELOW", (0, row), (-1, row), 0.5, "black") for row in range(0, 7, group_size)]
    style += [("BOX", (0, 0), (-1, -1), 0.5, "black"), ("LINEAFTER", (0, 0), (-1, -1), 0.5, "black")] * has_verticals

    assert texts(read_table(rows, *style, colWidths=110)) == [" | ".join(row) for row in rows]


@pytest.mark.parametrize("padding", [0.3, 1.5])
def test_cells_that_almost_touch_are_separated_by_their_rule(padding):
    rows = [["Site", "In", "Out"], ["Oslo", "12,345", "67,890"], ["Lima", "22,222", "33,333"]]
    paddings = [(side, (0, 0), (-1, -1), padding) for side in ("LEFTPADDING", "RIGHTPADDING")]

    assert texts(read_table(rows, GRID, *paddings))[1:] == ["Oslo | 12,345 | 67,890", "Lima | 22,222 | 33,333"]


@pytest.mark.parametrize("rules", ["none", "header", "header and frame"])
def test_a_ledger_stored_column_by_column_keeps_its_records(rules):
    records = [
        (f"INV-{700 + n}", ["COURIER", "PARTS TO THE DEPOT", "AND BACK"][: 1 + n % 3], f"{n}9.50") for n in range(9)
    ]

    def draw_page(canvas):
        for x, name in ((72, "REF"), (170, "DETAIL"), (400, "AMOUNT")):
            write(canvas, [name], x=x, y=700, size=8)
        if rules != "none":
            canvas.grid([68, 166, 396, 470], [712, 695])
        if rules == "header and frame":
            canvas.rect(68, 480, 402, 215)
        for column, x in enumerate((72, 170, 400)):
            y = 685
            for record in records:
                write(canvas, record[column] if column == 1 else [record[column]], x=x, y=y, size=8)
                y -= 10 * len(record[1])

    expected = [f"{reference} | {' '.join(detail)} | {amount}" for reference, detail, amount in records]
    assert texts(read(pdf(draw_page)))[1:] == expected


@pytest.mark.parametrize("repeats_header", [False, True])
@pytest.mark.parametrize("is_ruled", [True, False])
@pytest.mark.parametrize("remainder", ["in the archive.", "in the archive. Nor will we."])
def test_a_row_divided_by_a_page_break_is_one_passage(remainder, is_ruled, repeats_header):
    header = ("Question", "Answer", "Owner")

    def draw_rows(top, rows):
        def draw_page(canvas):
            for index, row in enumerate(rows):
                for x, cell in zip((72, 220, 420), row, strict=True):
                    font = "Helvetica-Bold" if row is header else "Helvetica"
                    write(canvas, [cell], x=x, y=top - 15 - 22 * index, font=font)
            if is_ruled:
                canvas.grid([66, 214, 414, 500], [top - 22 * index for index in range(len(rows) + 1)])

        return draw_page

    first = draw_rows(
        200, [header, ("Keys rotated?", "Yearly", "Ops"), ("Encrypted?", "We do not encrypt files", "IT")]
    )
    second = draw_rows(
        660, [header] * repeats_header + [("", remainder, ""), ("Logged?", "Always", "Ops"), ("Tested?", "Never", "IT")]
    )
    reading = read(pdf(first, second))

    row = passage_with(reading, "Encrypted?")
    assert (row.text, row.page, row.page_end) == (f"Encrypted? | We do not encrypt files {remainder} | IT", 1, 2)
    assert passage_with(reading, "Logged? | Always | Ops").section == " | ".join(header)


@pytest.mark.parametrize("frame", ["outlined", "shaded", "rounded", "none"])
@pytest.mark.parametrize("box_x", [72, 400])
def test_a_text_box_does_not_interrupt_the_sentence_around_it(frame, box_x):
    beside = [
        "account closes and shall then erase them from every",
        "system that it operates, including those that others",
        "operate for it in any country of the world.",
    ]
    opening = "Unless the parties agree otherwise in writing, the carrier keeps all of its records until the"

    def draw_page(canvas):
        write(canvas, [opening], y=600)
        write(canvas, beside, x=230 if box_x == 72 else 72, y=586)
        canvas.setFillGray(0.9)
        if frame != "none":
            canvas.roundRect(box_x, 555, 130, 40, 6) if frame == "rounded" else canvas.rect(
                box_x, 555, 130, 40, stroke=frame == "outlined", fill=frame == "shaded"
            )
        canvas.setFillGray(0)
        write(canvas, ["Trial accounts are", "erased after a week."], x=box_x + 6, y=580, font="Helvetica-Bold", size=9)

    reading = read(pdf(draw_page))

    if frame == "none":
        assert all(passage.layout_uncertain for passage in reading.passages)
    else:
        assert texts(reading) == [" ".join([opening, *beside]), "Trial accounts are erased after a week."]


def test_a_mark_with_no_column_heading_is_flagged():
    reading = read(pdf(lambda canvas: (write(canvas, "Exports are logged"), write(canvas, "X", x=400))))

    assert [image.page for image in reading.page_images] == [1]


def test_columns_under_a_ruled_masthead_are_read_in_order():
    left, right = " ".join(sentences(9, seed=1)), " ".join(sentences(12, seed=2))

    def draw_page(canvas):
        write(canvas, "Bulletin", y=720, size=20)
        write(canvas, "Issue 4", x=320, y=720)
        canvas.line(70, 705, 540, 705)
        write(canvas, left, y=685, width=220)
        write(canvas, right, x=320, y=685, width=220)

    assert f"{left} {right}" in whole(read(pdf(draw_page)))
