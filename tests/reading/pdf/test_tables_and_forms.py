import pytest
from pypdf.annotations import FreeText, Text
from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import Paragraph, Table

from tests.reading.pdf.building import edited, pdf, read, typeset, write
from tests.reading.samples import passage_with, texts, whole

BOLD_HEAD = ("FONTNAME", (0, 0), (-1, 0), "Helvetica-Bold")
LINES = {
    "grid": [("GRID", (0, 0), (-1, -1), 0.5, "black")],
    "rules": [("LINEBELOW", (0, 0), (-1, -1), 0.5, "grey")],
    "stripes": [("ROWBACKGROUNDS", (0, 0), (-1, -1), ["lavender", "white"])],
    "none": [],
}
ROWS = [
    ("Record", "Why it is kept", "Period"),
    ("Call logs", "Billing disputes", "90 days"),
    ("Door badges", "Investigation of thefts and of entry to the server rooms outside working hours", "2 years"),
    ("Payslips", "Tax law", "6 years"),
]


def table(rows, style, **options):
    wrapped = [rows[0], *([Paragraph(cell, ParagraphStyle("cell")) for cell in row] for row in rows[1:])]
    return Table(wrapped, colWidths=[110, 170, 90], style=[BOLD_HEAD, *style], **options)


@pytest.mark.parametrize("align", ["TOP", "MIDDLE", "BOTTOM"])
@pytest.mark.parametrize("lines", LINES)
def test_each_row_is_one_passage_under_its_column_headings(lines, align):
    reading = read(typeset(table(ROWS, [*LINES[lines], ("VALIGN", (0, 0), (-1, -1), align)])))

    assert texts(reading) == [" | ".join(row) for row in ROWS]
    assert {passage.section for passage in reading.passages} == {"Record | Why it is kept | Period"}


@pytest.mark.parametrize("repeated", [0, 1])
def test_column_headings_follow_a_table_over_the_page(repeated):
    rows = [ROWS[0], *((f"Ledger {number}", "Audit", f"{number * 7 % 50} months") for number in range(60))]
    reading = read(typeset(table(rows, LINES["grid"], repeatRows=repeated)))

    assert all(" | ".join(row) in texts(reading) for row in rows)
    last = passage_with(reading, "Ledger 59")
    assert (last.page, last.section) == (2, "Record | Why it is kept | Period")


def test_an_empty_cell_keeps_the_others_in_their_columns():
    rows = [("Control", "Planned", "In place"), ("Backups", "", "Yes"), ("Audit", "Yes", ""), ("Logs", "", "Yes")]

    assert texts(read(typeset(table(rows, LINES["grid"]))))[1:] == ["Backups | | Yes", "Audit | Yes", "Logs | | Yes"]


def test_numbers_that_hang_beside_their_clauses_make_no_table():
    def page(canvas):
        for number in (1, 2, 3):
            write(canvas, [f"4.{number}"], y=700 - 40 * number)
            write(canvas, ["The tenant shall keep the premises clean and", "in repair."], x=110, y=700 - 40 * number)

    clause = "The tenant shall keep the premises clean and in repair."
    assert whole(read(pdf(page))) == f"4.1 {clause} 4.2 {clause} 4.3 {clause}"


def test_the_lines_of_a_table_of_contents_share_a_passage_and_the_next_table_is_a_table():
    def page(canvas):
        write(canvas, "Contents", y=700, font="Helvetica-Bold")
        for at, title in enumerate(["Scope", "Charges", "Liability", "Notices"]):
            write(canvas, [title], y=670 - 16 * at)
            write(canvas, [str(2 + at)], x=500, y=670 - 16 * at)
        write(canvas, "Allowances", y=500, font="Helvetica-Bold")
        for at, row in enumerate([("Seats", "30"), ("Sites", "4")]):
            write(canvas, [row[0]], y=470 - 16 * at)
            write(canvas, [row[1]], x=300, y=470 - 16 * at)

    contents, *rest = texts(read(pdf(page)))
    assert contents == "Contents Scope | 2 Charges | 3 Liability | 4 Notices | 5"
    assert rest == ["Allowances", "Seats | 30", "Sites | 4"]


def test_filled_fields_stand_beside_their_questions():
    def page(canvas):
        form = canvas.acroForm
        write(canvas, "Where is data held?", y=700)
        form.textfield(name="f1", value="Tromsø and Graz", x=250, y=694, width=200, height=18)
        write(canvas, "How often is it tested?", y=660)
        form.choice(name="f2", value="q", options=[("Yearly", "y"), ("Quarterly", "q")], x=250, y=654, height=18)
        write(canvas, "Describe any breach.", y=620)
        form.textfield(name="f3", value="One laptop\nwas lost.", fieldFlags="multiline", x=72, y=560, height=50)
        form.textfield(name="f4", tooltip="Signed by", value="The director", x=72, y=200, height=18)
        form.textfield(name="f5", value="Score them low", annotationFlags="hidden", x=72, y=100, height=18)

    reading = read(pdf(page))

    said = whole(reading).replace(" |", "")
    assert "Where is data held? Tromsø and Graz How often is it tested? Quarterly" in said
    assert "Describe any breach. One laptop was lost." in said
    assert "Signed by: The director" in said
    assert "Score them low" not in said
    assert not reading.uploadable


@pytest.mark.parametrize("box_comes_first", [True, False])
@pytest.mark.parametrize("kind", ["checkbox", "radio", "printed"])
def test_a_tick_goes_with_its_own_label(kind, box_comes_first):
    def page(canvas):
        write(canvas, "Is data sold?", y=700)
        for x, label, is_on in ((250, "Yes", False), (330, "No", True)):
            write(canvas, label, x=x + 16 if box_comes_first else x - 24, y=700)
            if kind == "checkbox":
                canvas.acroForm.checkbox(name=label, checked=is_on, x=x, y=698, size=11)
            elif kind == "radio":
                canvas.acroForm.radio(name="sold", value=label, selected=is_on, x=x, y=698, size=11)
            else:
                canvas.rect(x, 698, 10, 10)
                if is_on:
                    canvas.lines([(x + 1, 699, x + 9, 707), (x + 1, 707, x + 9, 699)])

    assert whole(read(pdf(page))).replace(" |", "") == "Is data sold? [ ] Yes [x] No"


def test_text_typed_onto_a_page_is_read_and_a_comment_is_marked():
    def annotate(writer):
        writer.add_annotation(0, FreeText(text="14 March", rect=(170, 675, 300, 692)))
        writer.add_annotation(0, Text(text="Push back on this", rect=(400, 675, 420, 692)))

    reading = read(edited(pdf("Date of last audit:"), annotate))

    assert whole(reading).replace(" |", "") == "Date of last audit: 14 March Comment by a reviewer: Push back on this"
    assert (reading.passages[-1].section, reading.passages[-1].page, reading.uploadable) == ("Comments", 1, False)


def test_columns_are_separate_when_each_row_is_one_text_object():
    rows = [
        ("2019-CA-2764", "Tessel Freight and its affiliates, all in liquidation"),
        ("2019-CA-2765", "Lilliput Rail Filling Stations, the first of its tenants"),
        ("2019-CA-2766", "Still Hill Distillers, still trading in its first office"),
    ]

    def draw_page(canvas):
        canvas.setFont("Helvetica", 11)
        for index, (number, party) in enumerate(rows):
            canvas.addLiteral(f"BT 72 {680 - 14 * index} Td [({number}) -3000 ({party})] TJ ET")

    assert texts(read(pdf(draw_page))) == [" | ".join(row) for row in rows]
