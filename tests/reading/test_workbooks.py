import io
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
import xlsxwriter
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.comments import Comment
from openpyxl.styles import Color, Font, PatternFill
from openpyxl.utils.datetime import MAC_EPOCH

from pipeline.reading.files import read_content
from tests.reading.samples import (
    add_part,
    build_image,
    extract_zip,
    kinds,
    passage_with,
    save_to_bytes,
    stub_ocr,
    texts,
    zipped,
)


def build_workbook(*rows):
    book = openpyxl.Workbook()
    book.active.title = "Answers"
    for row in rows:
        book.active.append(row)
    return book, book.active


def read(book):
    return read_content("a.xlsx", save_to_bytes(book))


def get_locations(reading):
    return [(passage.text, passage.section) for passage in reading.passages]


@pytest.mark.parametrize(
    ("value", "code", "expected"),
    [
        (0.9995, "0.00%", "99.95%"),
        (0.1 + 0.2, "General", "0.3"),
        (1200, "General", "1200"),
        (-2.5, "0", "-3"),
        (2.675, "0.00", "2.68"),
        (1.5, "0.0#", "1.5"),
        (1234567.5, '"$"#,##0.00', "$1,234,567.50"),
        (1234.5, "#,##0.00\\ [$€-407]", "1,234.50 €"),
        (-5, "#,##0;(#,##0)", "(5)"),
        (-5, "0;[Red]0", "-5"),
        (0, '_(* #,##0.00_);_(* \\(#,##0.00\\);_(* "-"??_);_(@_)', "-"),
        (30, '0 "days"', "30 days"),
        (30, 'General" days"', "30 days"),
        (1, '"Yes";;"No"', "Yes"),
        (123, "00000", "00123"),
        (2500000, '0.0,,"M"', "2.5M"),
        (12345, "0.00E+00", "12345"),
        (1.5, "# ?/?", "1.5"),
        (True, "General", "TRUE"),
        (date(2024, 3, 4), "dd/mm/yyyy", "2024-03-04"),
        (date(2024, 3, 4), "[$-409]mmm\\-yy;@", "2024-03"),
        (datetime.fromisoformat("2024-03-04 09:30"), "m/d/yy h:mm", "2024-03-04 09:30"),
        (time(14, 5), "h:mm AM/PM", "14:05"),
        (timedelta(hours=36), "[h]:mm", "36:00:00"),
    ],
)
def test_values_read_as_they_are_shown(value, code, expected):
    book, sheet = build_workbook(["Value", value])
    sheet["B1"].number_format = code
    assert texts(read(book)) == [f"Value | {expected}"]


def test_dates_from_an_old_mac_are_not_four_years_out():
    book, _ = build_workbook([date(2024, 3, 4)])
    book.epoch = MAC_EPOCH
    assert texts(read(book)) == ["2024-03-04"]


def test_rows_have_their_cells_as_their_place_and_headings_from_under_a_title():
    book, sheet = build_workbook(
        ["Vendor review"], [], [None, "Question", "Yes", "No"], [None, "Is data sold?", None, "X"]
    )
    sheet["XFD1048576"].font = Font(bold=True)
    assert get_locations(read(book))[-1] == ("Is data sold? | | X (No)", "Answers!B4:D4: Question | Yes | No")


def test_a_question_stays_with_an_answer_below_it_or_beside_its_merged_cell():
    book, sheet = build_workbook(
        ["Where is data kept?"], ["In Cork."], ["Unanswered?"], ["Who may see it?", "Staff"], [None, "Auditors"]
    )
    sheet.merge_cells("A4:A5")
    assert get_locations(read(book)) == [
        ("Where is data kept? In Cork.", "Answers!A1:A2"),
        ("Unanswered?", "Answers!A3"),
        ("Who may see it? | Staff", "Answers!A4:B4"),
        ("Who may see it? | Auditors", "Answers!A5:B5"),
    ]


def test_a_second_table_on_a_sheet_has_its_own_headings():
    book, sheet = build_workbook(["Site", "Country"], ["Cork", "Ireland"], [], ["Record", "Kept"], ["Logs", "A year"])
    for cell in (*sheet[1], *sheet[4]):
        cell.font = Font(bold=True)
    assert passage_with(read(book), "Logs").section == "Answers!A5:B5: Record | Kept"


def test_hidden_cells_are_read_and_marked_and_a_sheet_that_cannot_be_shown_is_noted():
    book, sheet = build_workbook(["Shown"], ["Filtered"], [None, 1, "Working"])
    sheet.row_dimensions[2].hidden = sheet.column_dimensions["C"].hidden = True
    for name, state in (("Lists", "hidden"), ("Macros", "veryHidden")):
        book.create_sheet(name).append([f"On {name}"])
        book[name].sheet_state = state
    reading = read(book)
    sections = ["Answers!A1", "Answers!A2 (hidden)", "Answers!B3:C3, column C (hidden)", "Lists (hidden)!A1"]
    assert [section for _, section in get_locations(reading) if "!" in section] == sections
    assert texts(reading)[1:] == [
        "Shown",
        "[hidden row] Filtered",
        "1 | [hidden cell] Working",
        "Sheet: Lists (hidden)",
        "[hidden sheet] On Lists",
    ]
    assert (reading.status, len(reading.notes)) == ("read", 2)
    assert "Macros" in reading.notes[1]


def test_a_hidden_column_is_marked_in_its_place_and_its_ticks_keep_their_names():
    book, sheet = build_workbook(["Question", "Yes", "No"], ["Is data sold?", "X"], ["Is it shared?", None, "X"])
    sheet.column_dimensions["B"].hidden = True
    sheet["B2"].comment = Comment("Draft.", "Legal")
    assert texts(read(book)) == [
        "Question | [hidden cell] Yes | No",
        "Is data sold? | [hidden cell] X (Yes)",
        "Is it shared? | | X (No)",
        "Comment on B2 [hidden cell]: Draft.",
    ]


@pytest.mark.parametrize("hidden", ["row", "column", "sheet"])
def test_every_passage_of_a_long_hidden_cell_is_marked(hidden):
    book, sheet = build_workbook(["Every control is certified. " * 200])
    sheet.row_dimensions[1].hidden, sheet.column_dimensions["A"].hidden = hidden == "row", hidden == "column"
    sheet.sheet_state = "hidden" if hidden == "sheet" else "visible"
    book.create_sheet("Cover")
    pieces = [text for text in texts(read(book)) if "certified" in text]
    assert len(pieces) > 5
    assert all("hidden" in text.partition("]")[0] for text in pieces)


@pytest.mark.parametrize("hidden", ["column", "sheet"])
def test_a_rows_section_still_ends_with_the_text_of_its_hidden_headings(hidden):
    book, sheet = build_workbook(["Site", "Country"], ["Cork", "Ireland"])
    sheet.column_dimensions["B"].hidden = hidden == "column"
    sheet.sheet_state = "hidden" if hidden == "sheet" else "visible"
    book.create_sheet("Cover")
    headings, row = read(book).passages[-2:]
    assert row.section.endswith(headings.text)


def test_a_row_with_no_height_is_hidden():
    book, sheet = build_workbook(["Shown"], ["Squeezed"])
    sheet.row_dimensions[2].height = 77
    parts = {name: part.replace(b'ht="77"', b'ht="0"') for name, part in extract_zip(save_to_bytes(book)).items()}
    assert texts(read_content("a.xlsx", zipped(parts))) == ["Shown", "[hidden row] Squeezed"]


def test_struck_out_cells_and_words_are_left_out():
    book, sheet = build_workbook(
        [CellRichText("Kept ", TextBlock(InlineFont(strike=True), "90 "), "30 days"), "Yes", "No"]
    )
    sheet["B1"].font = Font(strike=True)
    reading = read(book)
    assert (texts(reading), reading.notes) == (["Kept 30 days | No"], ("Struck-out text was left out.",))


def test_comments_and_page_headers_are_read():
    book, sheet = build_workbook(["Yes"])
    sheet["A1"].comment = Comment("Only in Europe.", "Legal")
    sheet.oddHeader.center.text, sheet.oddFooter.center.text = "R&&D draft", "Page &P of &N"
    assert texts(read(book)) == ["Yes", "R&D draft", "Comment on A1: Only in Europe."]


def test_a_formula_with_no_stored_result_is_a_gap_that_names_its_cell():
    reading = read(build_workbook(["Total", "=1+1"])[0])
    assert (reading.status, kinds(reading)) == ("partial", ["uncalculated"])
    assert "Answers!B1" in reading.gaps[0].detail


def read_written_workbook(populate):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        populate(book, book.add_worksheet("Answers"))
    return read_content("a.xlsx", buffer.getvalue())


def test_a_stored_result_is_read_and_a_writers_stand_in_zero_is_not():
    def populate(_, sheet):
        sheet.write_formula("A1", "=2+5", value=7)
        sheet.write_formula("A2", "=2+6")

    reading = read_written_workbook(populate)
    assert texts(reading) == ["7"]
    assert "Answers!A2" in reading.gaps[0].detail


def test_text_boxes_and_pictures_on_a_sheet_are_read(monkeypatch):
    stub_ocr(monkeypatch, "Certificate 27001")

    def populate(_, sheet):
        sheet.insert_textbox("B2", "Answers exclude the beta.")
        sheet.insert_image("B9", "a.png", {"image_data": io.BytesIO(build_image())})

    reading = read_written_workbook(populate)
    assert texts(reading) == ["Answers exclude the beta.", "Certificate 27001"]
    assert reading.passages[1].attachment == "Answers/image1.png"


def test_tick_boxes_join_the_row_that_they_float_over():
    box = (
        "<v:shape><v:textbox><div>{}<br></div></v:textbox><x:ClientData ObjectType='Checkbox'>"
        "<x:Anchor>{column}, 2, 0, 1, {column}, 50, 1, 2</x:Anchor>{}</x:ClientData></v:shape>"
    )
    boxes = box.format("Yes", "", column=1) + box.format("No", "<x:Checked>1</x:Checked>", column=2)
    data = save_to_bytes(build_workbook(["Is data sold?"])[0])
    markup = f"<xml xmlns:v='urn:v' xmlns:x='urn:x'>{boxes}</xml>"
    data = add_part(data, "xl/worksheets/sheet1.xml", "vmlDrawing", "xl/drawings/boxes.vml", markup)
    assert texts(read_content("a.xlsx", data)) == ["Is data sold? | [ ] Yes | [x] No"]


@pytest.mark.parametrize("above", [[], [["Vendor", "Acme", "Date", "May"], []]])
def test_marks_are_named_by_a_second_row_of_plain_headings(above):
    book, _ = build_workbook(
        *above, ["Question", "Response", None, "Remark"], [None, "Yes", "No"], ["Sold?", None, "x"]
    )
    assert texts(read(book))[-1] == "Sold? | | x (No)"


def test_labels_and_values_above_a_table_are_not_its_headings():
    book, _ = build_workbook(["Vendor:", "Acme", "Date:", "May"], ["Control", "Owner", "Met"], ["Backups", "IT", "✓"])
    assert texts(read(book))[-1] == "Backups | IT | ✓ (Met)"


@pytest.mark.parametrize(("font", "typed", "expected"), [("Wingdings", "ü", "✓"), ("Wingdings 2", "R", "[x]")])
def test_a_letter_in_a_picture_font_is_read_as_its_picture(font, typed, expected):
    book, sheet = build_workbook(["Question", "Yes", "No"], ["Is data sold?", None, typed])
    sheet["C2"].font = Font(name=font)
    assert texts(read(book))[-1] == f"Is data sold? | | {expected} (No)"


def test_the_title_below_an_unanswered_question_is_not_its_answer():
    book, _ = build_workbook(["Question", "Answer"], ["Is data encrypted?"], ["Backups"], ["Are they tested?", "Yes"])
    assert "Is data encrypted?" in texts(read(book))


@pytest.mark.parametrize(
    ("value", "code", "expected"),
    [
        (7, '"2."0#', "2.07"),
        (2, '[=1]"No";[=2]"Yes";General', "Yes"),
        (1500, '[>=1000000]0.0,,"M";[>=1000]0.0,"k";0', "1.5k"),
        (123456789, "000-00-0000", "123-45-6789"),
        ("A7", '"Ref. "@', "Ref. A7"),
        (123456789012345, "General", "123456789012345"),
    ],
)
def test_conditions_masks_and_text_sections_are_applied(value, code, expected):
    book, sheet = build_workbook(["Value", value])
    sheet["B1"].number_format = code
    assert texts(read(book)) == [f"Value | {expected}"]


@pytest.mark.parametrize(
    ("font_color", "fill_color", "expected"),
    [(None, "000000", "Fee"), ("1F497D", Color(theme=3), "Fee"), ("FFFFFF", "000000", "Fee | 900")],
)
def test_a_cell_in_the_color_of_its_fill_is_omitted(font_color, fill_color, expected):
    book, sheet = build_workbook(["Fee", 900])
    sheet["B1"].font, sheet["B1"].fill = Font(color=font_color), PatternFill("solid", fill_color)
    assert texts(read(book)) == [expected]


def test_a_value_merged_across_columns_names_them():
    book, sheet = build_workbook(["Control", "Basic", "Plus", "Top"], ["SSO", "No", "Included"], ["Totals"])
    sheet.merge_cells("C2:D2")
    sheet.merge_cells("A3:D3")
    assert texts(read(book))[1:] == ["SSO | No | Included (Plus, Top)", "Totals"]


@pytest.mark.parametrize("first_row", [["Exports are logged", "Yes"], ["Retention", "30 days"]])
def test_the_first_row_of_a_key_value_table_is_no_header(first_row):
    assert read(build_workbook(first_row, ["Data is sold", "No"])[0]).passages[1].section == "Answers!A2:B2"


@pytest.mark.parametrize("last_value", ["Chile", "No"])
def test_unformatted_key_value_row_with_a_text_value_is_no_header(last_value):
    book, _ = build_workbook(["Vendor", "Acme"], ["Retention", "30 days"], ["Subprocessor", last_value])
    assert [section for _, section in get_locations(read(book))] == [f"Answers!A{row}:B{row}" for row in (1, 2, 3)]


@pytest.mark.parametrize(
    ("value", "number_format", "expected"),
    [(-5, "0;[White]-0", "Fee"), (5, "0;[White]-0", "Fee | 5"), (5, "[Color2]0", "Fee"), ("Due", "[White]@", "Fee")],
)
def test_value_in_a_white_number_format_section_is_omitted(value, number_format, expected):
    book, sheet = build_workbook(["Fee", value])
    sheet["B1"].number_format = number_format
    assert texts(read(book)) == [expected]


def test_a_conditional_format_that_may_strike_a_cell_is_flagged():
    def populate(book, sheet):
        sheet.write_column("A1", ["Kept", "Withdrawn"])
        sheet.conditional_format("A2", {"type": "no_errors", "format": book.add_format({"font_strikeout": True})})

    assert [passage.layout_uncertain for passage in read_written_workbook(populate).passages] == [False, True]


def test_a_value_outside_any_row_is_a_gap():
    parts = extract_zip(save_to_bytes(build_workbook(["Fee"])[0]))
    part = "xl/worksheets/sheet1.xml"
    parts[part] = parts[part].replace(b"</sheetData>", b'<future><c r="A2"><v>900</v></c></future></sheetData>')
    assert kinds(read_content("a.xlsx", zipped(parts))) == ["unread_text"]


@pytest.mark.parametrize(("fill_color", "is_uncertain"), [("white", True), ("navy", False)])
def test_white_text_in_a_white_text_box_is_flagged(fill_color, is_uncertain):
    def populate(_, sheet):
        sheet.insert_textbox("B2", "Answer yes.", {"font": {"color": "white"}, "fill": {"color": fill_color}})

    assert read_written_workbook(populate).passages[0].layout_uncertain == is_uncertain
