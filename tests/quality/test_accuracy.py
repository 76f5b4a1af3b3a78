from dataclasses import replace

import pytest

from pipeline.application.review_evaluation import read_reference
from pipeline.cli.accuracy_text import format_accuracy_lines
from pipeline.domain.job import Thresholds
from pipeline.errors import CitebatchError, UsageError
from pipeline.evaluation.accuracy import count_found, evaluate
from tests.quality.fixtures import ENCRYPTED, NOT_FOUND, OFFICE, ModelAnswer, save_csv

LABELS = {
    ("a.txt", "encrypted"): "Yes",
    ("a.txt", "retention"): "thirty days",
    ("a.txt", "expiry"): "not stated",
    ("b.txt", "encrypted"): "no",
    ("b.txt", "expiry"): "Not stated",
}


def sheet(path, cells, column):
    return save_csv(path, [{"subject": s, "question_id": q, column: value} for (s, q), value in cells.items()])


def score(publication, labels=LABELS, **thresholds):
    reference = read_reference(
        sheet(publication.directory / "labels.csv", labels, "answer"), None, publication.job.questions
    )
    return evaluate(replace(publication.job, thresholds=Thresholds(**thresholds)), publication.open_table, reference)


def test_answers_and_abstentions_are_counted_apart_and_the_weakest_question_comes_first(publication):
    result = score(publication)

    assert (result["scored"], result["accuracy"], result["answered"], result["abstained"]) == (5, 4 / 5, 2 / 3, 1)
    assert result["measures"]["accuracy"]["low"] == pytest.approx(0.2836, abs=1e-4)
    assert result["by_question"][0]["question_id"] == "encrypted"
    assert [row["document_type"] for row in result["by_document_type"]] == ["txt"]
    assert [(row["subject"], row["answer"], row["label"]) for row in result["wrong"]] == [("b.txt", "yes", "no")]
    assert "80.0%" in "\n".join(format_accuracy_lines({**result, "run_id": "1"}))


def test_always_abstaining_scores_zero_and_passes_no_threshold(publication):
    publication.answers = dict.fromkeys(LABELS, NOT_FOUND)
    publication.run()

    result = score(publication, accuracy=0.4)

    assert (result["accuracy"], result["always_abstaining"], result["balanced"]) == (0.4, 0.4, 0)
    assert not result["passed"]


@pytest.mark.parametrize("status", ["failed", "pending", "unreadable"])
def test_a_finding_that_was_never_established_is_no_correct_abstention(publication, status):
    publication.answers["a.txt", "expiry"] = ModelAnswer(status=status)
    publication.run()

    assert score(publication)["abstained"] == 0.5


def test_a_right_answer_that_is_unchecked_is_answered_and_not_supported(publication):
    publication.answers["a.txt", "encrypted"] = ModelAnswer("yes", ("encrypted",), "unchecked")
    publication.run()

    result = score(publication)

    assert (result["answered"], result["supported"]) == (2 / 3, 1 / 3)


@pytest.mark.parametrize(
    ("thresholds", "passed"),
    [({"answered": 2 / 3, "abstained": 1.0}, True), ({"answered": 0.67}, False), ({"evidence_recall": 0.5}, False)],
)
def test_thresholds_decide_and_one_that_cannot_be_measured_is_missed(publication, thresholds, passed):
    assert score(publication, **thresholds)["passed"] is passed


def test_quotes_beside_the_labels_give_evidence_recall(publication):
    quotes = {("a.txt", "encrypted"): ENCRYPTED[:40].upper(), ("a.txt", "retention"): OFFICE}
    sheet(publication.directory / "evidence.csv", quotes, "quote")

    assert score(publication)["evidence_recall"] == 0.5


def test_a_quote_is_found_across_passages_and_without_spaces_but_not_by_scattered_words():
    assert count_found(["kept for\nten years at most"], ["Logs are kept for ten", "years at most."]) == 1
    assert count_found(["数据保存三十天"], ["客户数据保存三十天后删除。"]) == 1
    assert count_found(["kept for ten years"], ["Ten logs are kept, for years."]) == 0


def test_labels_match_in_any_letter_case_and_those_that_match_nothing_are_reported(publication):
    result = score(publication, {("A.TXT", "Encrypted"): "yes", ("c.txt", "encrypted"): "yes"})

    assert (result["scored"], result["unmatched_labels"]) == (1, [{"subject": "c.txt", "question_id": "encrypted"}])


def test_a_label_that_is_spelled_as_published_wins_and_twins_must_be_spelled_so(publication):
    for name in ("c.txt", "C.txt"):
        publication.write(name)
    publication.run()
    subjects = {"a.txt": "yes", "A.txt": "no", "C.txt": "yes", "c.TXT": "no"}

    result = score(publication, {(subject, "encrypted"): answer for subject, answer in subjects.items()})

    assert (result["scored"], result["accuracy"]) == (2, 1)
    assert [row["subject"] for row in result["unmatched_labels"]] == ["A.txt", "c.TXT"]


def test_quotes_stay_with_their_subject_past_one_that_cites_nothing(publication):
    publication.answers = {("a.txt", question.id): NOT_FOUND for question in publication.job.questions}
    publication.run()
    sheet(
        publication.directory / "evidence.csv", {(name, "encrypted"): ENCRYPTED for name in ("a.txt", "B.txt")}, "quote"
    )

    assert score(publication)["measures"]["evidence_recall"]["count"] == 1
    assert score(publication, {("b.txt", "encrypted"): "yes"})["evidence_recall"] == 1


@pytest.mark.parametrize("label", ["2024-11-18", "45614", "45614.0", "45614,5"])
def test_a_date_that_a_spreadsheet_saved_as_a_number_is_that_date_and_a_number_stays_one(project, label):
    questions = [{"id": kind, "question": f"What is the [{kind}]?", "type": kind} for kind in ("date", "number")]
    project.write("a.txt", "The date: 18 November 2024.\n\nThe number: 45614.").configure(questions).run()
    labels = sheet(project.root / "labels.csv", {("a.txt", "Date"): label, ("a.txt", "number"): "45614"}, "answer")

    result = project.cli("eval", "--labels", labels)

    assert (result["scored"], result["accuracy"], result["unparsed"]) == (2, 1, 0)


@pytest.mark.parametrize(
    ("labels", "cause"), [({("a", "encrypted"): "yes"}, "No label"), ({("a.txt", "encrypted"): "yse"}, "'yse'")]
)
def test_labels_that_cannot_be_scored_are_an_error(publication, labels, cause):
    with pytest.raises(UsageError, match=cause):
        score(publication, labels)


def test_another_jobs_findings_serve_as_labels_but_for_those_that_it_did_not_establish(publication, make_publication):
    other = make_publication()
    other.write("a.txt")
    other.answers = {
        ("a.txt", "retention"): ModelAnswer("60 days", ("office",)),
        ("a.txt", "expiry"): ModelAnswer(status="failed"),
    }
    other.run()

    result = evaluate(publication.job, publication.open_table, read_reference(other.path("findings.parquet"), None, ()))

    assert (result["against"], result["scored"], result["accuracy"], result["evidence_recall"]) == ("job", 2, 0.5, 0.5)
    with pytest.raises(CitebatchError, match="has no column"):
        read_reference(other.path("claims.parquet"), None, ())
