from dataclasses import replace
from datetime import timedelta

import pytest

import pipeline
from pipeline.application.publishing import erase_subject
from pipeline.application.publishing_history import validate_baseline
from pipeline.errors import UsageError
from pipeline.ledger.baseline import Baseline
from tests.publish.builders import QUESTIONS, STANDING, PublicationFixture, vendor


def list_changes(publication, *columns):
    return [tuple(row[column] for column in columns) for row in publication.table("changes")]


def test_changes_accumulate_oldest_first_and_outlive_pruning(tmp_path):
    publication = PublicationFixture(tmp_path, keep_runs=1)
    publication.publish(vendor("acme"), vendor("bolt"))
    assert publication.table("changes") == []

    second = publication.publish(vendor("acme"), vendor("bolt", "no"))
    publication.publish(vendor("acme", days=99), vendor("bolt", "no"), final=False, finished=False)
    third = publication.publish(vendor("acme", days=60), vendor("bolt", "no"), vendor("cirrus"))

    assert list_changes(
        publication, "run_id", "subject", "previous_answer", "answer", "previous_outcome", "outcome"
    ) == [
        (second["run_id"], "bolt", "yes", "no", "pass", "fail"),
        (third["run_id"], "acme", "30 days", "60 days", "pass", "fail"),
    ]
    assert (second["new_failures"], third["new_failures"], third["outcomes"]["fail"]) == (1, 1, 2)


def test_an_edited_expect_changes_only_the_outcome(publication):
    publication.publish(vendor("acme"))
    publication.publish(vendor("acme"), vendor("bolt", days=7))
    questions = (QUESTIONS[0], replace(QUESTIONS[1], expect="<= 14 days", severity="high"), QUESTIONS[2])
    publication.job = replace(publication.job, questions=questions)

    manifest = publication.publish(force=False)

    assert list_changes(publication, "subject", "previous_outcome", "outcome") == [("acme", "pass", "fail")]
    assert [publication.column(name)["acme", "retention"] for name in ("change", "previous_outcome")] == [
        "same",
        "pass",
    ]
    assert (manifest["new_failures"], manifest["failures_by_severity"]["high"]) == (1, 1)
    assert [(row["score"], row["max_severity"]) for row in publication.table("subjects")] == [(0.5, "high"), (1, None)]


def test_a_tagged_run_is_never_pruned_and_serves_as_the_baseline(tmp_path):
    publication = PublicationFixture(tmp_path, keep_runs=1)
    publication.publish(vendor("acme"), vendor("gone"))
    tagged = publication.publish(force=False, tag="Q1")
    assert publication.publish(force=False) == publication.publish(force=False, tag="Q1") == tagged
    publication.publish(vendor("acme", "no"))
    publication.job = replace(publication.job, compare_to="Q1")

    manifest = publication.publish(vendor("acme", "no", days=7))

    assert publication.runs() == [tagged["run_id"], manifest["run_id"]]
    assert (manifest["changes"]["changed"], manifest["new_failures"], manifest["removed_subjects"]) == (2, 1, ["gone"])
    assert publication.column("previous_answer")["acme", "encrypted"] == "yes"
    assert list_changes(publication, "question_id") == [("encrypted",), ("retention",)]


def test_an_unknown_or_malformed_tag_is_refused(publication):
    publication.publish(vendor("acme"), tag="Q1")
    job = replace(publication.job, compare_to="Q2")

    validate_baseline(job, publication.ledger, "Q2")
    with pytest.raises(UsageError, match=r"'Q2'.*The tags are: Q1"):
        validate_baseline(job, publication.ledger, None)
    with pytest.raises(UsageError, match="not valid"):
        validate_baseline(publication.job, publication.ledger, "")


def test_review_only_publications_replace_each_other_and_displace_no_run(tmp_path):
    publication = PublicationFixture(tmp_path, keep_runs=2)
    run_ids = [publication.publish(vendor("acme", days=days))["run_id"] for days in (1, 2)]

    review_ids = [publication.publish(is_review_only=True)["run_id"] for _ in range(3)]
    assert publication.runs() == [*run_ids, review_ids[-1]]

    later_ids = [publication.publish(vendor("acme", days=days))["run_id"] for days in (3, 4)]
    assert publication.runs() == later_ids


def test_a_review_only_publication_with_an_edited_workbook_is_not_replaced(publication):
    publication.publish(vendor("acme"))
    edited_id = publication.publish(is_review_only=True)["run_id"]
    publication.path("findings.xlsx").write_text("decisions that were not imported yet")

    publication.publish(is_review_only=True)

    assert edited_id in publication.runs()


def test_a_failure_is_new_until_a_run_has_reported_it(publication):
    publication.publish(vendor("acme"))
    publication.publish(vendor("acme", "no"), is_review_only=True)

    assert [publication.publish()["new_failures"] for _ in range(2)] == [1, 0]


def test_a_new_day_publishes_only_if_it_changes_a_finding(tmp_path):
    publication = PublicationFixture(tmp_path, [replace(QUESTIONS[0], max_age="12 months"), *QUESTIONS[1:]])
    first = publication.publish(vendor("acme"))  # its document is dated 2026-03-01
    assert publication.publish(force=False, now=STANDING.now + timedelta(days=30)) == first

    publication.publish(force=False, now=STANDING.now + timedelta(days=60))

    assert list_changes(publication, "status", "previous_outcome", "outcome") == [("partial", "pass", "undecided")]
    assert list(publication.column("change").values()) == ["changed", "same", "same"]


def test_a_crash_before_the_history_is_committed_loses_no_change_and_no_tag(publication, monkeypatch):
    publication.publish(vendor("acme"))
    with monkeypatch.context() as patch:
        patch.setattr(Baseline, "commit_draft", lambda *_: None)
        publication.publish(vendor("acme", "no"), tag="Q1")

    manifest = publication.publish(force=False, tag="Q1")

    assert list_changes(publication, "run_id", "answer") == [(manifest["run_id"], "no")]
    assert (manifest["new_failures"], list(publication.ledger.baseline.get_tags())) == (1, ["Q1"])


def test_forget_erases_a_removed_subject_from_the_history_of_every_run(publication):
    publication.publish(vendor("acme"), vendor("zephyr"))
    publication.publish(vendor("acme", "no"), vendor("zephyr", "no"), tag="Q1")
    publication.publish(vendor("acme", "no"))

    assert erase_subject(publication.job, publication.ledger, "zephyr") == 3

    assert list_changes(publication, "subject") == [("acme",)]
    runs = [pipeline.load(publication.output / "runs" / run_id).manifest for run_id in publication.runs()]
    assert [(run["tag"], run["removed_subjects"]) for run in runs] == [(None, []), ("Q1", []), (None, [])]
    publication.publish()
    assert list_changes(publication, "subject") == [("acme",)]
