"""Decisions through `submit_review`, waivers, sign-offs and tables."""

from dataclasses import replace
from datetime import date

import pytest

from pipeline.application.job_lock import acquire_job_lock, open_ledger_unlocked
from pipeline.application.reviewing import (
    FindingChangedError,
    InvalidReviewError,
    PassageReference,
    load_reviewed_subject,
)
from pipeline.domain.questions import Question, TableColumn
from pipeline.domain.reviews import is_failure_confirmed
from pipeline.reviews.examples import list_reviewed_examples
from tests.quality.fixtures import OFFICE, POLICY, ModelAnswer, read_records

ENCRYPTED, RETENTION, FEES = ("a.txt", "encrypted"), ("a.txt", "retention"), ("a.txt", "fees")
FEE_ROWS = ("Setup | $5,000", "Licence | $12,500", "Support | $900")


@pytest.fixture
def failing_publication(publication):
    publication.job = replace(publication.job, as_of=date(2030, 1, 1))
    publication.answers[RETENTION] = ModelAnswer("90 days", ("deleted",))
    publication.run()
    return publication


@pytest.fixture
def table_publication(make_publication):
    columns = TableColumn(name="name"), TableColumn(name="amount", type="number")
    question = Question(id="fees", question="Fees?", type="table", columns=columns, expect="amount <= $10,000")
    publication = make_publication([question])
    publication.write("a.txt")
    publication.answers[FEES] = ModelAnswer("3 rows", ("encrypted", "deleted", "office"), rows=FEE_ROWS)
    publication.run()
    return publication


def get_fingerprint(publication, subject, question_id):
    return load_reviewed_subject(publication.job, publication.ledger, subject).findings[question_id].fingerprint


def test_decision_is_committed_while_a_run_holds_the_lock(publication):
    with acquire_job_lock(publication.job):
        publication.submit(*ENCRYPTED, "accept", "legal", note="Section 4.")

    with open_ledger_unlocked(publication.job) as other_connection:
        finding = load_reviewed_subject(publication.job, other_connection, "a.txt").rows["findings"][0]
    assert (finding["review"], finding["reviewer"], finding["review_note"]) == ("accepted", "legal", "Section 4.")
    publication.publish()
    row = read_records(publication.load_workbook()["Findings"])[0]
    assert (row["reviewed_by"], row["earlier_notes"], row["reviewer"]) == ("legal", "Section 4.", None)


@pytest.mark.parametrize("change", ["answer", "document", "expect", "correction"])
def test_decision_is_refused_if_the_finding_changed_since_it_was_shown(publication, change):
    fingerprint = get_fingerprint(publication, *RETENTION)
    if change == "answer":
        publication.answers[RETENTION] = ModelAnswer("20 days", ("deleted",))
    elif change == "document":
        publication.write("a.txt", f"{POLICY}Amended.")
    elif change == "expect":
        publication.edit_question("retention", expect="<= 7 days")
    else:
        publication.submit(*RETENTION, "correct", "second", corrected_answer="20 days")
    publication.run()
    revision = publication.ledger.reviews.revision()

    with pytest.raises(FindingChangedError):
        publication.submit(*RETENTION, "accept", fingerprint=fingerprint)
    assert publication.ledger.reviews.revision() == revision


def test_undo_withdraws_only_the_reviewers_own_actions_newest_first(publication):
    publication.submit(*RETENTION, "accept")
    publication.submit(*RETENTION, "correct", corrected_answer="90 days")
    publication.submit(*RETENTION, "note", "second", note="Ask the vendor.")

    results = [publication.submit(*RETENTION, "undo") for _ in range(2)]

    assert [(row["answer"], row["review"]) for row in results] == [("30 days", "accepted"), ("30 days", None)]
    assert results[1]["review_note"] == "second: Ask the vendor."
    with pytest.raises(InvalidReviewError, match="no decision"):
        publication.submit(*RETENTION, "undo")
    publication.publish()
    assert [row["state"] for row in publication.table("reviews")] == ["undone", "undone", *["current"] * 3]


def test_attached_passage_is_the_evidence_of_a_correction_and_follows_a_rename(publication):
    reference = PassageReference(document="a.txt", start=POLICY.index("HOURS"), end=len(POLICY.rstrip()))
    publication.submit(*RETENTION, "correct", corrected_answer="5 days", passages=[reference])

    (publication.documents / "a.txt").rename(publication.documents / "c.txt")
    publication.run()

    (row,) = publication.select_rows("evidence", subject="c.txt", question_id="retention")
    assert (row["quote"], row["document"]) == (OFFICE, "c.txt")
    assert list_reviewed_examples(publication.job, publication.ledger)[0].quotes == {"retention": (OFFICE,)}


def test_waiver_holds_through_its_last_day_and_then_returns_to_the_queue(failing_publication):
    publication = failing_publication
    publication.review({RETENTION: {"decision": "waive", "review_note": "Until renewal.", "expires_on": "2030-06-30"}})

    outcomes = []
    for today in (date(2030, 6, 30), date(2030, 7, 1)):
        publication.job = replace(publication.job, as_of=today)
        publication.publish()
        outcomes.append((*publication.get_finding(*RETENTION, "outcome"), publication.table("reviews")[0]["state"]))

    assert outcomes == [("waived", "current"), ("fail", "expired")]
    assert "waiver has expired" in read_records(publication.load_workbook()["Review queue"])[0]["why"]


@pytest.mark.parametrize("change", ["answer", "expect", "correction"])
def test_waiver_does_not_extend_to_another_risk(failing_publication, change):
    publication = failing_publication
    assert publication.submit(*RETENTION, "waive", note="Agreed.")["outcome"] == "waived"

    if change == "answer":
        publication.answers[RETENTION] = ModelAnswer("900 days", ("deleted",))
    elif change == "expect":
        publication.edit_question("retention", expect="<= 7 days")
    else:
        publication.submit(*RETENTION, "correct", "second", corrected_answer="900 days")
    publication.run()

    assert publication.get_finding(*RETENTION, "outcome") == ("fail",)


@pytest.mark.parametrize(
    ("key", "action", "fields", "cause"),
    [
        (RETENTION, "waive", {}, "needs a review_note"),
        (RETENTION, "waive", {"note": "x", "expires_on": date(2029, 1, 1)}, "later date"),
        (ENCRYPTED, "waive", {"note": "x"}, "passes"),
        (("a.txt", "expiry"), "waive", {"note": "x"}, "no `expect`"),
        (ENCRYPTED, "correct", {"corrected_answer": "Yes, except backups"}, "qualification"),
        (ENCRYPTED, "accept", {"reviewer": " "}, "Enter a name"),
    ],
)
def test_invalid_decision_is_refused_with_its_cause(failing_publication, key, action, fields, cause):
    with pytest.raises(InvalidReviewError, match=cause):
        failing_publication.submit(*key, action, **fields)


@pytest.mark.parametrize("is_imported_late", [False, True])
def test_tightened_expect_is_not_a_confirmed_failure(publication, is_imported_late):
    path = publication.fill_workbook({RETENTION: "accept"})
    if not is_imported_late:
        publication.import_file(path)
    publication.edit_question("retention", expect="<= 7 days")
    publication.run()
    publication.import_file(path)

    assert publication.get_finding(*RETENTION, "review", "outcome") == ("accepted", "fail")
    assert not is_failure_confirmed(publication.get_finding(*RETENTION))
    assert ["did not confirm" in row["why"] for row in read_records(publication.load_workbook()["Review queue"])][1]

    publication.review({RETENTION: "accept"})
    assert is_failure_confirmed(publication.get_finding(*RETENTION))


def test_two_sign_offs_need_two_named_reviewers(publication):
    publication.job = replace(publication.job, sign_offs=2)
    publication.review({RETENTION: (None, "20 days")}, "Legal")
    publication.review({RETENTION: "accept"}, "legal ")
    publication.review({RETENTION: "accept"}, None)
    assert publication.get_finding(*RETENTION, "answer", "review", "outcome") == (
        "20 days",
        "awaiting_sign_off",
        "undecided",
    )

    finding = publication.submit(*RETENTION, "accept", "security")

    assert (finding["answer"], finding["review"], finding["outcome"]) == ("20 days", "corrected", "pass")


def test_one_of_two_sign_offs_neither_passes_silence_nor_waives(failing_publication):
    publication = failing_publication
    publication.job = replace(publication.job, sign_offs=2)
    publication.edit_question("encrypted", if_not_found="pass")

    for reviewer, outcomes in (("first", ("undecided", "fail")), ("second", ("pass", "waived"))):
        silence = publication.submit(*ENCRYPTED, "correct", reviewer, corrected_answer="not stated")
        waiver = publication.submit(*RETENTION, "waive", reviewer, note="Agreed.")
        assert (silence["outcome"], waiver["outcome"]) == outcomes


@pytest.mark.parametrize(
    ("reviewer", "answer", "expected_review"),
    [
        ("first", "yes", "disputed"),
        (None, "yes", "disputed"),
        ("first", "no", "corrected"),
        ("lead", "yes", "accepted"),
    ],
)
def test_dispute_is_not_settled_by_one_party_alone(publication, reviewer, answer, expected_review):
    publication.submit(*ENCRYPTED, "accept", "first")
    publication.submit(*ENCRYPTED, "correct", "second", corrected_answer="no")
    publication.publish()

    publication.review({ENCRYPTED: (None, answer)}, reviewer)

    assert publication.get_finding(*ENCRYPTED, "review") == (expected_review,)


def list_fees(publication):
    items = publication.table("items")
    return [
        (name["value"], amount["value_number"], bool(name["claim_id"]))
        for name, amount in zip(items[::2], items[1::2], strict=True)
    ]


def test_table_rows_are_corrected_removed_and_added_in_the_workbook(table_publication):
    publication, book = table_publication, table_publication.load_workbook()
    assert [row["row"] for row in read_records(book["Items"])] == list(FEE_ROWS)
    book["Items"]["G3"], book["Items"]["F4"] = "Licence | $9,500\nTraining | $100", "reject"
    book.save(path := publication.directory / "rows.xlsx")

    assert publication.import_file(path, "legal").decisions == {"correct": 1}

    assert list_fees(publication) == [("Setup", 5000, True), ("Licence", 9500, False), ("Training", 100, False)]
    assert publication.get_finding(*FEES, "answer", "review", "outcome") == ("3 rows", "corrected", "pass")
    assert ["encrypted" in row["quote"] for row in publication.table("evidence")] == [True]
    assert publication.import_file(path, "legal").unchanged == 1


def test_table_is_corrected_in_the_browser_and_an_invalid_row_is_refused(table_publication):
    publication = table_publication
    with pytest.raises(InvalidReviewError, match=r"name \| amount"):
        publication.submit(*FEES, "correct", corrected_answer="2 rows")

    publication.submit(*FEES, "correct", corrected_rows=[{"name": "Setup | onboarding", "amount": "$20,000"}])
    publication.publish()

    assert list_fees(publication) == [("Setup | onboarding", 20000, False)]
    assert publication.get_finding(*FEES, "answer", "outcome") == ("1 row", "fail")


def test_acceptance_of_a_table_does_not_extend_to_other_rows_with_the_same_count(table_publication):
    publication = table_publication
    publication.review({FEES: "accept"})
    assert publication.get_finding(*FEES, "review") == ("accepted",)

    publication.answers[FEES] = replace(publication.answers[FEES], rows=("Setup | $6,000", *FEE_ROWS[1:]))
    publication.run()

    assert publication.get_finding(*FEES, "review") == ("stale",)


@pytest.mark.parametrize(("amount", "review"), [("-$5,000", "corrected"), ("$5000.00", "accepted")])
def test_table_correction_is_an_acceptance_only_if_every_cell_has_the_same_value(table_publication, amount, review):
    corrected_answer = "\n".join([*FEE_ROWS[1:], f"setup|{amount}"])

    assert table_publication.submit(*FEES, "correct", corrected_answer=corrected_answer)["review"] == review


def test_waiver_of_a_signed_off_failure_is_queued_for_its_second_sign_off(failing_publication):
    publication = failing_publication
    publication.job = replace(publication.job, sign_offs=2)
    for reviewer in ("first", "second"):
        publication.submit(*RETENTION, "accept", reviewer)

    publication.submit(*RETENTION, "waive", note="Agreed.")

    state = load_reviewed_subject(publication.job, publication.ledger, "a.txt").findings["retention"]
    assert (state.needs_attention, state.reasons) == (True, ("A waiver needs another reviewer's sign-off.",))
