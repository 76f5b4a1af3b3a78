from dataclasses import replace
from pathlib import Path

import pytest

from pipeline.application.review_sync import import_inbox
from pipeline.errors import UsageError
from tests.quality.fixtures import POLICY, ModelAnswer, fill_sheet, read_records, save_csv

A_ENCRYPTED, A_RETENTION, B_ENCRYPTED = ("a.txt", "encrypted"), ("a.txt", "retention"), ("b.txt", "encrypted")


def edit_queue_row(publication, cell, **cell_values):
    rows = read_records(publication.load_workbook()["Review queue"])
    return [{**row, **cell_values} if (row["subject"], row["question_id"]) == cell else row for row in rows]


@pytest.mark.parametrize(
    "saved_as", [{}, {"delimiter": ";", "encoding": "cp1252"}, {"delimiter": "\t", "encoding": "utf-16"}]
)
def test_a_sorted_csv_is_taken_even_if_the_spreadsheet_rewrote_the_other_columns(publication, saved_as):
    rows = edit_queue_row(
        publication, A_RETENTION, decision="Correct ", corrected_answer="90 days", subject="7", answer="30"
    )

    receipt = publication.import_file(save_csv(publication.directory / "review.csv", rows[::-1], **saved_as), "legal")

    assert (receipt.taken, receipt.refused) == (1, [])
    assert publication.get_finding(*A_RETENTION, "answer") == ("90 days",)
    assert publication.select_rows("reviews")[0]["reviewer"] == "legal"


def test_decisions_are_taken_from_every_sheet_whatever_it_is_called(publication):
    book = publication.load_workbook()
    publication.fill_workbook({A_ENCRYPTED: "accept"}, book=book)
    book["Findings"].title = "Mine"
    book.create_sheet("Notes")["A1"] = "Call the vendor"

    receipt = publication.review({A_ENCRYPTED: "accept", B_ENCRYPTED: "reject"}, book=book, sheet="Mine")

    assert receipt.decisions == {"accept": 1, "reject": 1}
    assert "'Notes' was left out" in receipt.notes[0]


def test_one_reviewer_who_decides_a_finding_in_two_ways_is_refused(publication):
    book = publication.load_workbook()
    publication.fill_workbook({A_ENCRYPTED: "accept"}, book=book)

    receipt = publication.review({A_ENCRYPTED: "reject"}, book=book, sheet="Findings")

    assert (receipt.taken, len(receipt.refused)) == (0, 2)


@pytest.mark.parametrize("change", ["answer", "document"])
def test_of_an_older_workbook_only_the_rows_that_have_changed_are_refused(publication, change):
    old = publication.fill_workbook({A_ENCRYPTED: "accept", B_ENCRYPTED: "accept"})
    if change == "answer":
        publication.answers[A_ENCRYPTED] = ModelAnswer("no", ("encrypted",))
    else:
        publication.write("a.txt", POLICY.replace("All", "Some"))
    publication.run()

    receipt = publication.import_file(old)

    assert ["older run" in row["reason"] for row in receipt.refused] == [True]
    assert publication.get_finding(*A_ENCRYPTED, "review") == (None,)
    assert publication.get_finding(*B_ENCRYPTED, "review") == ("accepted",)


def test_accepting_an_answer_that_the_check_has_since_withheld_does_not_accept_the_gap(publication):
    old = publication.fill_workbook({A_ENCRYPTED: "accept"})
    publication.answers[A_ENCRYPTED] = ModelAnswer("yes", status="unsupported")
    publication.run()

    assert publication.import_file(old).taken == 0


def test_a_file_taken_twice_changes_nothing(publication):
    path = publication.fill_workbook({A_ENCRYPTED: "reject"})
    publication.import_file(path)
    revision = publication.ledger.reviews.revision()

    receipt = publication.import_file(path)

    assert (receipt.taken, receipt.unchanged, publication.ledger.reviews.revision()) == (0, 1, revision)


def test_two_files_that_name_nobody_do_not_overrule_each_other(publication):
    files = [publication.fill_workbook({A_ENCRYPTED: decision}, None) for decision in ("accept", "reject")]

    assert [len(publication.import_file(path).disputed) for path in files] == [0, 1]


@pytest.mark.parametrize(
    ("question_id", "cell_values", "cause"),
    [
        ("encrypted", {"decision": "maybe"}, "not a decision"),
        ("encrypted", {"decision": "correct"}, "needs a corrected_answer"),
        ("encrypted", {"decision": "accept", "corrected_answer": "no"}, "Clear one"),
        ("encrypted", {"corrected_answer": "mostly"}, "not yes, no"),
        ("encrypted", {"corrected_answer": "unclear"}, "is no answer"),
        ("expiry", {"corrected_answer": "01/02/2030"}, "YYYY-MM-DD"),
        ("encrypted", {"decision": "accept", "row_code": ""}, "row_code is empty"),
        ("encrypted", {"decision": "accept", "finding_id": "f_0"}, "no such finding"),
    ],
)
def test_a_row_that_cannot_be_taken_is_refused_with_its_line_and_cause(publication, question_id, cell_values, cause):
    rows = edit_queue_row(publication, ("a.txt", question_id), **cell_values)

    receipt = publication.import_file(save_csv(publication.directory / "review.csv", rows))

    (refused,) = receipt.refused
    assert cause in refused["reason"]
    assert refused["place"].startswith("line ")
    assert not publication.select_rows("reviews")


def test_a_sheet_without_the_row_codes_is_an_error_that_names_the_column(publication):
    path = save_csv(publication.directory / "review.csv", [{"finding_id": "f_1", "decision": "accept"}])

    with pytest.raises(UsageError, match="row_code"):
        publication.import_file(path)


def test_dropped_files_are_taken_once_and_a_bad_one_stops_nothing(publication):
    assert import_inbox(publication.job, publication.ledger) == []
    inbox = Path(publication.job.output, "reviews")
    inbox.mkdir(exist_ok=True)
    fill_sheet(publication.load_workbook(), inbox / "good.xlsx", {A_ENCRYPTED: "accept"}, "legal")
    (inbox / "cut.xlsx").write_bytes((inbox / "good.xlsx").read_bytes()[:500])
    (inbox / "~$good.xlsx").write_bytes(b"open in Excel")

    first, second = (import_inbox(publication.job, publication.ledger) for _ in range(2))

    assert first[0].startswith("The review file cut.xlsx was not taken: cut.xlsx cannot be read")
    assert first[1:] == ["good.xlsx: 1 taken (1 accept)."]
    assert second == first[:1]


def test_files_dropped_in_a_remote_output_are_taken(publication, tmp_path):
    import fsspec

    remote = f"memory://{tmp_path.name}"
    job = replace(publication.job, output=remote)
    assert import_inbox(job, publication.ledger) == []
    with fsspec.open(f"{remote}/reviews/one.xlsx", "wb") as file:
        file.write(publication.fill_workbook({A_ENCRYPTED: "accept"}).read_bytes())

    assert import_inbox(job, publication.ledger) == ["one.xlsx: 1 taken (1 accept)."]


@pytest.mark.parametrize(
    ("question_id", "answer", "cell", "is_taken"),
    [
        ("retention", "30 days", "90 days", False),
        ("retention", "30 days", "30", False),
        ("retention", "30 days", "", False),
        ("expiry", None, "2030-01-01", False),
        ("expiry", "2030-03-31", "2031-03-31", False),
        ("expiry", "2030-03-31", "3/31/2030", True),
        ("retention", "$5,000", "5000", True),
        ("retention", "99.9%", "0.999", True),
        ("retention", "≤ 30 days", "? 30 days", True),
    ],
)
def test_accepting_an_overtyped_answer_is_refused_but_a_reformatted_one_is_taken(
    publication, question_id, answer, cell, is_taken
):
    if answer:
        publication.answers["a.txt", question_id] = ModelAnswer(answer, ("deleted",))
        publication.run()
    rows = edit_queue_row(publication, ("a.txt", question_id), decision="accept", answer=cell)

    receipt = publication.import_file(save_csv(publication.directory / "review.csv", rows))

    assert receipt.taken == is_taken
    assert ["answer cell was changed" in row["reason"] for row in receipt.refused] == [True] * (not is_taken)


def test_note_without_a_decision_is_kept(publication):
    publication.review({A_ENCRYPTED: {"review_note": "Ask about backups."}}, "legal")

    assert publication.get_finding(*A_ENCRYPTED, "review", "review_note") == (None, "legal: Ask about backups.")


def test_inbox_names_a_file_of_an_unsupported_type(publication):
    (inbox := publication.output / "reviews").mkdir(exist_ok=True)
    (inbox / "legal.numbers").write_bytes(b"PK")

    (line,) = import_inbox(publication.job, publication.ledger)

    assert "legal.numbers was not taken: Save it as XLSX" in line


def test_workbook_that_cannot_be_read_while_it_is_open_is_imported_by_a_later_run(publication, monkeypatch):
    (inbox := publication.output / "reviews").mkdir(exist_ok=True)
    fill_sheet(publication.load_workbook(), inbox / "open.xlsx", {A_ENCRYPTED: "reject"}, "legal")
    read_bytes = Path.read_bytes

    def read_unless_open(path):
        if path.name == "open.xlsx":
            raise PermissionError(13, "The file is being used by another process")
        return read_bytes(path)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "read_bytes", read_unless_open)
        publication.run()
    assert publication.get_finding(*A_ENCRYPTED, "review") == (None,)

    publication.run()
    assert publication.get_finding(*A_ENCRYPTED, "review") == ("rejected",)
