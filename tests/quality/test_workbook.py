import textwrap
from dataclasses import replace
from datetime import date, datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from pipeline.domain.questions import Question
from pipeline.publish.workbook import exporter
from pipeline.publish.workbook.xlsx import MAX_CELL_LENGTH, Column, XlsxWriter
from tests.quality.fixtures import POLICY, QUESTIONS, RETENTION, ModelAnswer, read_records


def write_column(path, values):
    with XlsxWriter(path) as book:
        book.add_sheet("Sheet", [Column("value")], [{"value": values}])
    return path


def test_every_table_sheet_has_a_frozen_header_and_a_filter_and_decisions_have_a_drop_down(publication):
    book = publication.load_workbook()

    assert book.sheetnames == ["Review queue", "Grid", "Findings", "Evidence", "Gaps", "About"]
    for sheet in book.worksheets[:-1]:
        assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("B2", sheet.dimensions)
    for sheet in (book["Review queue"], book["Findings"]):
        (drop_down,) = sheet.data_validations.dataValidation
        assert drop_down.formula1 == '"accept,reject,correct,waive"'
        assert sheet[str(drop_down.sqref).partition("2:")[0] + "1"].value == "decision"


def test_numbers_dates_and_flags_are_real(publication):
    publication.answers["a.txt", "expiry"] = ModelAnswer("2030-03-31", ("office",))
    publication.run()

    _, retention, expiry, *_ = read_records(publication.load_workbook()["Findings"])

    assert (retention["answer_number"], retention["meets"]) == (30, True)
    assert expiry["answer_date"] == datetime(2030, 3, 31)  # noqa: DTZ001


def test_the_queue_leads_with_failures_then_contested_withheld_and_scanned_findings(make_publication):
    publication = make_publication(QUESTIONS[1:2])
    model_answer = {
        "a.txt": ModelAnswer("30 days", ("deleted",)),
        "b.txt": ModelAnswer("30 days", ("deleted",), ocr=True),
        "c.txt": ModelAnswer("7 days", status="unsupported"),
        "d.txt": ModelAnswer("conflicting", ("deleted", "office"), "contested"),
        "e.txt": ModelAnswer("90 days", ("deleted",)),
        "f.txt": ModelAnswer(status="pending"),
    }
    for name in model_answer:
        publication.write(name)
        publication.answers[name, "retention"] = model_answer[name]
    publication.run()

    queue = read_records(publication.load_workbook()["Review queue"])

    assert [row["subject"] for row in queue] == ["e.txt", "d.txt", "c.txt", "b.txt", "a.txt"]
    assert (queue[0]["question"], queue[0]["answer"]) == ("How long are cases kept?", "90 days")
    assert queue[0]["quotes"] == f"“{RETENTION}” (e.txt, CASES)"
    assert "Expected: <= 30 days" in queue[0]["why"]
    assert "It said: 7 days" in queue[2]["why"]
    assert "page" in queue[3]["what_to_do"]


def test_a_row_of_the_queue_is_tall_enough_for_its_quotes(publication):
    sheet = publication.load_workbook()["Review queue"]
    width = sheet.column_dimensions["D"].width

    assert sheet["D1"].value == "quotes"
    for cell in sheet["D"][1:]:
        assert sheet.row_dimensions[cell.row].height >= 15 * len(textwrap.wrap(cell.value or "-", int(width)))


def test_the_grid_marks_gaps_failures_and_reviews_in_words(publication):
    publication.review({("a.txt", "retention"): (None, "90 days"), ("a.txt", "encrypted"): "accept"})

    assert list(publication.load_workbook()["Grid"].values) == [
        ("subject", "encrypted", "retention", "expiry"),
        ("a.txt", "yes [reviewed]", "90 days [fails]", "[not_found]"),
        ("b.txt", "yes", "30 days", "[not_found]"),
    ]


def test_formulas_and_markup_in_a_name_a_question_a_quote_or_an_answer_stay_text(make_publication):
    hostile = '=HYPERLINK("x","y") </t></is></c><c><f>1+1</f></c> &amp;'
    question = Question(id="q", question=f"+{hostile}\x07", extra={"=owner": hostile, "Decision": "accept"})
    publication = make_publication([question])
    publication.write("=1+1 <b>.txt", f"@{hostile}")
    publication.answers["=1+1 <b>.txt", "q"] = ModelAnswer(hostile, ("HYPERLINK",))
    publication.run()

    book = publication.load_workbook()

    assert not [cell for sheet in book for row in sheet for cell in row if cell.data_type == "f" or cell.hyperlink]
    (finding,) = read_records(book["Findings"])
    assert (finding["subject"], finding["answer"], finding["=owner"]) == ("=1+1 <b>.txt", hostile, hostile)
    assert finding["question"] == f"+{hostile}\ufffd"
    assert read_records(book["Evidence"])[0]["quote"] == f"@{hostile}"
    assert publication.import_file(publication.path("findings.xlsx")).format_lines()[0] == "findings.xlsx: 0 taken."


@given(st.lists(st.text(min_size=1) | st.sampled_from(["_x0041_", " a ", "]]>", "#N/A"]), min_size=1))
def test_any_text_is_read_back_as_written_but_for_what_xml_cannot_hold(tmp_path_factory, texts):
    path = write_column(tmp_path_factory.getbasetemp() / "texts.xlsx", texts)

    _, *rows = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()

    def holdable(character):
        return character in "\t\n\r" or (character >= " " and character not in "\ufffe\uffff")

    assert [text for (text,) in rows] == ["".join(c if holdable(c) else "\ufffd" for c in text) for text in texts]


@pytest.mark.parametrize("character", ["a", "&", "𝒜"])
def test_a_text_too_long_for_excel_is_cut_and_says_so(tmp_path, character):
    cell = openpyxl.load_workbook(write_column(tmp_path / "long.xlsx", [character * 40_000])).active["A2"].value

    assert MAX_CELL_LENGTH - 2 <= len(cell.encode("utf-16-le")) / 2 <= MAX_CELL_LENGTH
    assert cell.endswith("has the rest]")


@pytest.mark.parametrize(("odd", "shown"), [(date(1850, 1, 2), "1850-01-02"), (float("inf"), "inf")])
def test_dates_and_numbers_that_excel_cannot_hold_are_text(tmp_path, odd, shown):
    sheet = openpyxl.load_workbook(write_column(tmp_path / "odd.xlsx", [odd])).active

    assert [value for (value,) in sheet.values] == ["value", shown]


def test_past_its_limits_the_workbook_holds_the_top_of_the_queue_and_says_what_is_left(make_publication, monkeypatch):
    monkeypatch.setattr(exporter, "MAX_SHEET_ROWS", 13)
    monkeypatch.setattr(exporter, "MAX_QUEUE_ROWS", 2)
    publication = make_publication()
    for number in range(6):
        publication.write(f"{number}.txt", f"{POLICY}\nVersion {number}.")
    publication.answers["5.txt", "encrypted"] = ModelAnswer("no", ("encrypted",))
    publication.run()

    book = publication.load_workbook()

    assert [row["subject"] for row in read_records(book["Review queue"])] == ["5.txt", "0.txt"]
    assert [row["subject"] for row in read_records(book["Grid"])] == ["0.txt", "1.txt", "2.txt", "3.txt"]
    assert dict(book["About"].values)["Findings"] == "The first 12 of 18 rows. The rest are in findings.parquet."
    everything = {(row["subject"], row["question_id"]): "accept" for row in read_records(book["Findings"])}
    assert publication.review(everything, sheet="Findings").taken == 12


def test_a_question_may_be_called_subject(make_publication):
    publication = make_publication([replace(QUESTIONS[2], id="subject")])
    publication.write("a.txt")
    publication.run()

    assert list(publication.load_workbook()["Grid"].values) == [("subject", "subject"), ("a.txt", "[not_found]")]
