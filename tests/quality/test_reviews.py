from dataclasses import replace
from datetime import date

import orjson
import pytest

from pipeline.reviews.examples import list_reviewed_examples
from tests.quality.fixtures import ENCRYPTED, NOT_FOUND, POLICY, RETENTION, ModelAnswer, read_records, save_csv

A_ENCRYPTED, A_RETENTION, A_EXPIRY = ("a.txt", "encrypted"), ("a.txt", "retention"), ("a.txt", "expiry")


def is_in_handoff(publication, cell):
    findings = orjson.loads((publication.path("handoff.json")).read_bytes())["findings"]
    return any((row["subject"], row["question_id"]) == cell for row in findings)


def test_an_accepted_answer_keeps_its_status_and_evidence_and_says_who_signed(publication):
    publication.review({A_ENCRYPTED: "accept"}, "legal")

    assert publication.get_finding(*A_ENCRYPTED, "status", "answer", "review") == ("supported", "yes", "accepted")
    assert is_in_handoff(publication, A_ENCRYPTED)
    (review,) = publication.select_rows("reviews")
    assert (review["reviewer"], review["decision"], review["state"]) == ("legal", "accept", "current")
    assert review["reviewed_at"].tzinfo


def test_a_rejected_answer_is_withheld_from_every_output(publication):
    publication.review({A_ENCRYPTED: "reject"})

    columns = "status", "answer", "meets", "model_answer", "review"
    assert publication.get_finding(*A_ENCRYPTED, *columns) == ("unsupported", None, None, "yes", "rejected")
    finding_id = publication.get_finding(*A_ENCRYPTED)["finding_id"]
    assert [claim["retracted"] for claim in publication.select_rows("claims", finding_id=finding_id)] == [True]
    assert not publication.select_rows("evidence", finding_id=finding_id)
    assert "Rejected by first" in publication.select_rows("gaps", subject="a.txt", question_id="encrypted")[0]["detail"]
    assert not is_in_handoff(publication, A_ENCRYPTED)


def test_a_rejected_not_found_no_longer_says_that_the_documents_are_silent(publication):
    publication.review({A_EXPIRY: "reject"})

    assert publication.get_finding(*A_EXPIRY, "status", "review") == ("unsupported", "rejected")


def test_a_correction_is_typed_and_judged_against_expect(publication):
    publication.review({A_RETENTION: ("correct", "90 days"), A_EXPIRY: (None, "31 March 2030")})

    columns = "answer", "answer_number", "meets", "model_answer", "review"
    assert publication.get_finding(*A_RETENTION, *columns) == ("90 days", 90, False, "30 days", "corrected")
    assert publication.get_finding(*A_EXPIRY, "answer_date", "status") == (date(2030, 3, 31), "unchecked")
    assert not publication.select_rows("gaps", subject="a.txt")
    assert not is_in_handoff(publication, A_RETENTION)


@pytest.mark.parametrize(("other_file", "status"), [(b"More text.", "not_found"), (b"%PDF-1.4 cut", "unreadable")])
def test_a_correction_to_not_stated_is_a_gap_that_admits_unread_files(make_publication, other_file, status):
    publication = make_publication()
    publication.write("v/a.txt")
    publication.write("v/b.pdf" if status == "unreadable" else "v/b.txt", other_file)
    publication.answers["v", "expiry"] = ModelAnswer(status=status)
    publication.run()

    publication.review({("v", "encrypted"): ("correct", "Not stated")})

    assert publication.get_finding("v", "encrypted", "status", "answer", "complete") == (status, None, True)


def test_an_accepted_gap_is_complete_until_the_documents_change(publication):
    publication.answers[A_EXPIRY] = ModelAnswer(status="failed")
    publication.run()
    publication.review({A_EXPIRY: "accept"})
    assert publication.get_finding(*A_EXPIRY, "status", "complete") == ("failed", True)

    publication.write("a.txt", POLICY + "\nIt runs until further notice.\n")
    publication.run()

    assert publication.get_finding(*A_EXPIRY, "review", "complete") == ("stale", False)


def test_a_sign_off_survives_an_edit_that_moves_its_quote_and_a_new_spelling_of_its_answer(publication):
    publication.review({A_RETENTION: "accept"})
    publication.write("a.txt", "A new first paragraph.\n\n" + POLICY.replace("deleted after", "deleted\nafter"))
    publication.answers[A_RETENTION] = ModelAnswer("thirty days", ("office",))

    publication.run()

    assert publication.get_finding(*A_RETENTION, "review") == ("accepted",)


@pytest.mark.parametrize("change", ["quote", "answer", "question"])
def test_a_review_goes_stale_with_its_quote_its_answer_or_its_question(publication, change):
    publication.review({A_RETENTION: ("correct", "45 days")})
    if change == "quote":
        publication.write("a.txt", POLICY.replace("Closed cases", "Some cases"))
    elif change == "answer":
        publication.answers[A_RETENTION] = ModelAnswer("60 days", ("deleted after",))
    else:
        reworded = [replace(q, question=q.question.replace("cases", "logs")) for q in publication.job.questions]
        publication.job = replace(publication.job, questions=tuple(reworded))

    publication.run()

    finding = publication.get_finding(*A_RETENTION)
    assert (finding["review"], finding["answer"]) == ("stale", None if change == "quote" else finding["model_answer"])
    assert [review["state"] for review in publication.select_rows("reviews")] == ["stale"]


def test_reviewers_who_disagree_withhold_the_answer_until_someone_settles_it(publication):
    first, second = (
        publication.fill_workbook({A_ENCRYPTED: "accept"}, "first"),
        publication.fill_workbook({A_ENCRYPTED: (None, "no")}, "second"),
    )
    publication.import_file(first)
    receipt = publication.import_file(second)

    assert "first accepted it; second corrected it to “no”" in receipt.disputed[0]["detail"]
    assert publication.get_finding(*A_ENCRYPTED, "status", "answer", "review") == ("unclear", None, "disputed")
    assert "no answer to accept" in publication.review({A_ENCRYPTED: "accept"}, "lead").refused[0]["reason"]

    publication.review({A_ENCRYPTED: ("correct", "yes")}, "lead")
    publication.import_file(second)

    assert publication.get_finding(*A_ENCRYPTED, "status", "answer", "review") == ("supported", "yes", "accepted")
    assert [review["state"] for review in publication.select_rows("reviews")] == ["superseded", "superseded", "current"]


def test_a_reviewer_may_change_their_mind(publication):
    publication.review({A_ENCRYPTED: "reject"}, "Legal")
    publication.review({A_ENCRYPTED: ("correct", "yes")}, "legal")

    assert publication.get_finding(*A_ENCRYPTED, "status", "answer", "review") == ("supported", "yes", "accepted")


@pytest.mark.parametrize(
    ("first", "second", "outcome"),
    [
        (("correct", "90 days"), "accept", ("90 days", "corrected")),
        (("correct", "90 days"), ("correct", "ninety days"), ("ninety days", "corrected")),
        (("correct", "90 days"), "reject", (None, "disputed")),
        (("correct", "90 days"), ("correct", "60 days"), (None, "disputed")),
        ("reject", "accept", (None, "rejected")),
        ("reject", ("correct", "90 days"), ("90 days", "corrected")),
        ("reject", ("correct", "30 days"), (None, "disputed")),
        ("accept", "reject", (None, "disputed")),
    ],
)
def test_a_second_reviewer_judges_the_row_as_the_first_left_it(publication, first, second, outcome):
    publication.review({A_RETENTION: first}, "first")
    publication.review({A_RETENTION: second}, "second")

    assert publication.get_finding(*A_RETENTION, "answer", "review") == outcome


def test_forgetting_a_subject_erases_the_quotes_kept_with_its_reviews(publication):
    publication.review({A_ENCRYPTED: "accept", ("b.txt", "encrypted"): "accept"})
    revision = publication.ledger.reviews.revision()

    publication.ledger.reviews.forget("a.txt")

    assert publication.ledger.reviews.count_by_subject() == {"b.txt": 1}
    assert publication.ledger.reviews.revision() != revision


def test_signed_off_findings_become_examples(publication):
    assert list_reviewed_examples(publication.job, publication.ledger) == []

    publication.review(
        {A_ENCRYPTED: "accept", A_RETENTION: (None, "90 days"), A_EXPIRY: "accept", ("b.txt", "expiry"): "reject"}
    )

    (example,) = list_reviewed_examples(publication.job, publication.ledger)
    assert example.answers == {"encrypted": "yes", "retention": "90 days", "expiry": "not stated"}
    assert example.quotes == {"encrypted": (ENCRYPTED,)}
    assert RETENTION in example.passages


def test_a_correction_teaches_from_the_words_pasted_beside_it_or_the_cited_ones_that_hold_its_value(publication):
    publication.answers[A_RETENTION] = ModelAnswer("unclear", ("office", "deleted"), "unclear")
    publication.run()
    cell_values = {
        "encrypted": {"corrected_answer": "no", "review_note": "“The office is closed on public holidays”"},
        "retention": {"corrected_answer": "thirty days"},
        "expiry": {"corrected_answer": "2030-01-01", "review_note": "The vendor told me so on the phone."},
    }
    rows = [row | cell_values[row["question_id"]] for row in read_records(publication.load_workbook()["Findings"])[:3]]

    publication.import_file(save_csv(publication.directory / "review.csv", rows))

    (example,) = list_reviewed_examples(publication.job, publication.ledger)
    assert example.quotes == {"encrypted": ("The office is closed on public holidays",), "retention": (RETENTION,)}


def test_after_an_edit_only_examples_whose_quotes_remain_are_kept(publication):
    publication.review({A_ENCRYPTED: "accept", A_RETENTION: "accept", A_EXPIRY: "accept"})
    publication.write("a.txt", POLICY.replace("30", "60"))
    publication.run()

    assert list_reviewed_examples(publication.job, publication.ledger)[0].answers == {"encrypted": "yes"}


def test_what_the_local_engine_learns_from_a_sign_off_never_undoes_it(publication):
    publication.job, publication.model = replace(publication.job, engine="local"), "local-1"
    publication.run()
    publication.review({A_ENCRYPTED: "accept", A_RETENTION: (None, "90 days")})
    examples = list_reviewed_examples(publication.job, publication.ledger)

    publication.model = "local-2"
    publication.answers |= {A_ENCRYPTED: NOT_FOUND, A_RETENTION: ModelAnswer("90 days", ("office",))}
    publication.run()

    assert publication.get_finding(*A_ENCRYPTED, "status", "answer", "review") == ("supported", "yes", "accepted")
    assert publication.select_rows("evidence", subject="a.txt")[0]["quote"] == ENCRYPTED
    assert publication.get_finding(*A_RETENTION, "answer", "model_answer", "review") == (
        "90 days",
        "30 days",
        "corrected",
    )
    assert list_reviewed_examples(publication.job, publication.ledger) == examples
