"""Decisions under combinations of edits, renames and late imports."""

import os
import shutil
from dataclasses import replace

import pytest

from pipeline.domain.questions import Question, TableColumn
from tests.quality.fixtures import NOT_FOUND, OFFICE, POLICY, ModelAnswer
from tests.quality.test_decisions import FEE_ROWS, FEES, table_publication  # noqa: F401 (fixture)

# ruff: noqa: F811

ENCRYPTED, RETENTION = ("a.txt", "encrypted"), ("a.txt", "retention")


def fill_items(publication, book, name, **cells):
    for address, value in cells.items():
        book["Items"][address] = value
    book.save(path := publication.directory / name)
    return path


def test_renamed_and_edited_file_keeps_the_overruled_answer_withheld_but_not_the_acceptance(publication):
    publication.review({ENCRYPTED: "accept", RETENTION: (None, "90 days")})
    (publication.documents / "a.txt").unlink()
    publication.write("a-v2.txt", POLICY.replace("public holidays", "Sundays"))
    publication.write("unrelated.txt", "Data is encrypted.\n\nLogs are deleted after 30 days.")

    publication.run()

    assert publication.get_finding("a-v2.txt", "retention", "review", "answer") == ("stale", None)
    assert publication.get_finding("a-v2.txt", "encrypted", "review") == (None,)
    assert publication.get_finding("unrelated.txt", "retention", "review", "answer") == (None, "30 days")


def test_file_replaced_by_a_similar_one_keeps_its_correction_when_it_returns(publication):
    publication.review({RETENTION: (None, "90 days")})
    (publication.documents / "a.txt").unlink()
    publication.write("c.txt", POLICY.replace("every note", "each note"))
    publication.run()
    (copy,) = publication.select_rows("reviews", subject="c.txt")
    assert "every note" not in copy["record"]
    publication.write("a.txt")

    publication.run()

    assert publication.get_finding(*RETENTION, "review", "answer") == ("corrected", "90 days")
    assert len({row["review_id"] for row in publication.table("reviews")}) == 2


@pytest.mark.parametrize("remaining_id", ["q2", "q4"])
def test_correction_of_a_deleted_follow_up_question_does_not_move_to_its_namesake(make_publication, remaining_id):
    details = Question(id="q2", question="If yes, give details.", context="Any breach?")
    publication = make_publication([details, replace(details, id="q4", context="Any audit?")])
    publication.write("a.txt")
    publication.run()
    publication.submit("a.txt", "q2", "correct", corrected_answer="A laptop was stolen")
    publication.job = replace(publication.job, questions=(replace(details, id=remaining_id, context=""),))

    publication.run()

    assert publication.get_finding("a.txt", remaining_id, "answer") == (None,)


def test_reviews_of_a_subject_removed_in_an_earlier_run_do_not_move_to_a_similar_one(publication):
    publication.review({RETENTION: "reject"})
    (publication.documents / "a.txt").unlink()
    publication.run()
    publication.write("c.txt", f"{POLICY}Third edition.")

    publication.run()

    assert publication.get_finding("c.txt", "retention", "review", "answer") == (None, "30 days")


def test_reviews_follow_a_renamed_directory_that_also_gained_a_file(make_publication):
    publication = make_publication()
    publication.write("acme/policy.txt")
    publication.run()
    publication.review({("acme", "encrypted"): "accept", ("acme", "retention"): "reject"})
    shutil.move(publication.documents / "acme", publication.documents / "acme-inc")
    publication.write("acme-inc/audit.txt", "A new report.")

    publication.run()

    assert publication.get_finding("acme-inc", "encrypted", "review") == ("accepted",)
    assert publication.get_finding("acme-inc", "retention", "review", "answer") == ("stale", None)


def test_reviews_follow_a_question_whose_id_and_guidance_change_together(publication):
    publication.review({RETENTION: (None, "90 days")})
    publication.edit_question("retention", id="kept_for", guidance="Count backups too.")
    publication.answers["a.txt", "kept_for"] = ModelAnswer("30 days", ("deleted",))

    publication.run()

    assert publication.get_finding("a.txt", "kept_for", "review", "answer") == ("corrected", "90 days")


def test_correction_does_not_extend_to_the_same_wording_in_another_context(make_publication):
    publication = make_publication([Question(id="q2", question="If yes, give details.", context="Any breach?")])
    publication.write("a.txt")
    publication.run()
    publication.submit("a.txt", "q2", "correct", corrected_answer="A laptop was stolen")
    publication.edit_question("q2", context="Any audit?")

    publication.run()

    assert publication.get_finding("a.txt", "q2", "review", "answer") == ("stale", None)


def test_acceptance_of_a_replaced_file_does_not_displace_the_correction_of_its_replacement(publication):
    publication.review({("b.txt", "retention"): (None, "90 days")})
    publication.review({RETENTION: "accept"})
    (publication.documents / "b.txt").replace(publication.documents / "a.txt")

    publication.run()

    assert publication.get_finding(*RETENTION, "review", "answer") == ("corrected", "90 days")


@pytest.mark.parametrize(
    ("accepted_missing", "custom_id", "missing", "expected_review"),
    [
        ("nothing on logs", "reply-2", "backups are not encrypted", "stale"),
        ("nothing on logs", "reply-2", "nothing on logs", "accepted"),
        (None, "reply-1", "backups are not encrypted", "stale"),  # an earlier parser dropped it
    ],
)
def test_acceptance_does_not_extend_to_an_unseen_qualification(
    publication, accepted_missing, custom_id, missing, expected_review
):
    def run_with_reply(custom_id, missing):
        columns = ("custom_id", custom_id), ("missing", missing), ("reason_codes", ["missing"] if missing else [])
        status = "partial" if missing else "supported"
        publication.answers[ENCRYPTED] = ModelAnswer("yes", ("encrypted",), status, columns=columns)
        publication.run()

    run_with_reply("reply-1", accepted_missing)
    publication.submit(*ENCRYPTED, "accept")
    run_with_reply(custom_id, missing)

    expected_outcome = "pass" if expected_review == "accepted" else "undecided"
    assert publication.get_finding(*ENCRYPTED, "review", "outcome") == (expected_review, expected_outcome)


def test_undo_in_an_older_workbook_does_not_withdraw_a_newer_decision(publication):
    publication.review({RETENTION: "accept"})
    monday = publication.fill_workbook({RETENTION: "undo"})
    os.utime(monday, (1_000, 1_000))
    publication.submit(*RETENTION, "correct", corrected_answer="90 days")

    receipt = publication.import_file(monday)

    assert (receipt.taken, len(receipt.superseded)) == (0, 1)
    assert publication.get_finding(*RETENTION, "answer") == ("90 days",)
    assert publication.review({RETENTION: "undo"}).taken == 1
    assert publication.get_finding(*RETENTION, "review", "answer") == ("accepted", "30 days")


def test_workbook_cannot_waive_a_passing_finding_in_advance(publication):
    receipt = publication.review({RETENTION: {"decision": "waive", "review_note": "Agreed."}})

    assert receipt.taken == 0
    assert "no risk to waive" in receipt.refused[0]["reason"]


def test_accepting_an_overtyped_table_row_is_refused(table_publication):
    book = table_publication.load_workbook()
    column = next(cell.column_letter for cell in book["Items"][1] if cell.value == "row")
    cells = {"F2": "accept", "F3": "accept", "F4": "accept", f"{column}2": "Setup | $50,000"}

    receipt = table_publication.import_file(fill_items(table_publication, book, "rows.xlsx", **cells), "legal")

    assert receipt.taken == 0
    assert "row cell was changed" in receipt.refused[0]["reason"]


def test_row_decision_in_a_second_copy_does_not_revert_the_first(table_publication):
    publication = table_publication
    first_book, second_book = publication.load_workbook(), publication.load_workbook()
    publication.import_file(fill_items(publication, first_book, "first.xlsx", F2="reject"), "legal")

    receipt = publication.import_file(fill_items(publication, second_book, "second.xlsx", F3="reject"), "legal")
    assert "would revert them" in receipt.refused[0]["reason"]

    publication.import_file(fill_items(publication, first_book, "first.xlsx", F3="reject"), "legal")
    assert [row["value"] for row in publication.table("items")] == ["Support", "$900"]


@pytest.mark.parametrize(("kept_rows", "expected_answer"), [(FEE_ROWS[:2], None), (FEE_ROWS[::2], "3 rows")])
def test_removed_table_row_stays_withheld_while_the_model_repeats_it(table_publication, kept_rows, expected_answer):
    publication = table_publication
    publication.import_file(fill_items(publication, publication.load_workbook(), "rows.xlsx", F3="reject"), "legal")
    publication.write("a.txt", POLICY.replace(OFFICE[-20:], "others."))
    publication.answers[FEES] = replace(publication.answers[FEES], rows=(*kept_rows, "Training | $100"))

    publication.run()

    assert publication.get_finding(*FEES, "review", "answer") == ("stale", expected_answer)


@pytest.mark.parametrize(
    ("decision", "wording", "new_answer", "expected_outcome"),
    [
        ("reject", "How long are closed cases kept?", "30 days", "undecided"),
        ((None, "90 days"), "How long are closed cases kept?", "30 days", "undecided"),
        ((None, "90 days"), "How long are cases kept?", "20 days", "undecided"),
        ((None, "20 days"), "How long are cases kept?", "20 days", "pass"),
        ("reject", "How long are cases kept?", "20 days", "pass"),
    ],
)
def test_new_reply_that_contradicts_a_stale_decision_does_not_pass(
    publication, decision, wording, new_answer, expected_outcome
):
    publication.review({RETENTION: decision})
    publication.edit_question("retention", question=wording)
    publication.answers[RETENTION] = ModelAnswer(new_answer, ("deleted",))

    publication.run()

    assert publication.get_finding(*RETENTION, "review", "answer", "outcome") == ("stale", new_answer, expected_outcome)
    publication.review({RETENTION: "accept"}, "second")
    assert publication.get_finding(*RETENTION, "review", "outcome") == ("accepted", "pass")


def test_table_correction_is_stale_once_the_columns_change(table_publication):
    publication = table_publication
    publication.import_file(fill_items(publication, publication.load_workbook(), "rows.xlsx", F3="reject"), "legal")
    columns = publication.job.questions[0].columns
    publication.edit_question(FEES[1], columns=(*columns, TableColumn(name="due", type="date")))
    publication.answers[FEES] = NOT_FOUND

    publication.run()

    assert publication.get_finding(*FEES, "review", "answer") == ("stale", None)
