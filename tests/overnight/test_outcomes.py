"""Outcomes, tags, conditions and reviews, as a run and its scheduler see them."""

import csv
import math
import threading

import openpyxl

from pipeline.application.job_lock import acquire_job_lock
from pipeline.config.loading import load_job
from tests.harness import QUESTIONS, policy
from tests.overnight import audit

DAY = 86400
RETENTION, ENCRYPTED, BACKUPS = QUESTIONS


def correct_answer(project, subject, question_id, answer, pointer="latest"):
    header, *rows = openpyxl.load_workbook(project.output / pointer / "findings.xlsx")["Findings"].values
    row = next(
        row
        for row in (dict(zip(header, values, strict=True)) for values in rows)
        if (row["subject"], row["question_id"]) == (subject, question_id)
    )
    with (path := project.root / "review.csv").open("w", newline="") as file:
        columns = ["finding_id", "row_code", "decision", "corrected_answer"]
        csv.writer(file).writerows([columns, [row["finding_id"], row["row_code"], "correct", answer]])
    return project.cli("review", path, "--reviewer", "legal")


def test_a_new_failure_exits_3_once(project):
    project.with_policies(2).configure([RETENTION | {"expect": "<= 31 days"}], fail_on="new_failures")
    assert project.cli("run")["outcomes"]["pass"] == 2

    result = project.with_policies(3).cli("run", expect=3)

    assert (result["reason"], result["new_failures"], result["outcomes"]["fail"]) == ("new_failures", 1, 1)
    assert project.cli("run")["new_failures"] == 0


def test_a_renamed_subject_keeps_its_history_and_a_copy_is_new(project):
    project.with_policies(3).configure([RETENTION | {"expect": "<= 31 days"}], fail_on="new_failures")
    assert project.run(tag="Q1").new_failures == 1
    project.documents.joinpath("vendor-0002.md").rename(project.documents / "renamed.md")

    result = project.run()

    assert (result.exit_code, result.new_failures, result.removed_subjects) == (0, 0, ())
    assert project.findings()["renamed.md", "retention"]["change"] == "same"

    project.write("second.md", project.documents.joinpath("renamed.md").read_text())
    assert project.configure(compare_to="Q1").run().new_failures == 1
    assert [project.findings()[name, "retention"]["change"] for name in ("renamed.md", "second.md")] == ["same", "new"]


def test_a_new_failure_is_not_hidden_by_exit_code_75(project, service):
    service.batch_seconds = math.inf
    project.with_policies(1).configure([RETENTION | {"expect": "<= 31 days"}], fail_on="new_failures", check=True)
    project.run(wait=False)
    service.batch_seconds = 0
    project.write("vendor-0000.md", policy(9))
    assert [project.run(wait=False).exit_code for _ in range(3)] == [75] * 3
    assert audit.load_manifest(project)["finished"]
    service.clock.advance(DAY)

    assert project.run(wait=False).reasons == ("new_failures",)


def test_a_tagged_run_is_the_baseline_and_is_not_pruned(project):
    project.with_policies(1).configure([RETENTION | {"expect": "<= 30 days"}], keep_runs=1)
    tagged_run = project.cli("run", "--tag", "2027-Q1")["run"]
    project.with_policies(2).run()

    result = project.with_policies(3).configure(compare_to="2027-Q1").run()

    assert result.new_failures == 2
    assert any(tagged_run.endswith(path.name) for path in (project.output / "runs").iterdir())
    assert project.configure(compare_to="2026-Q4").cli("run", expect=2)["reason"] == "usage"


def test_evidence_expires_without_a_request(project, service):
    (project.root / "metadata.csv").write_text("document,date\nvendor-0001.md,2026-01-10\nvendor-0000.md,2027-01-01\n")
    project.with_policies(2).configure([RETENTION | {"expect": "<= 60 days", "max_age": "12 months"}])
    assert project.configure(metadata="metadata.csv").run().outcomes["pass"] == 2
    call_count = len(service.exchanges)
    service.clock.advance(30 * DAY)

    result = project.run()

    assert (result.counts, result.outcomes["undecided"]) == ({"supported": 1, "partial": 1}, 1)
    assert len(service.exchanges) == call_count


def test_a_correction_that_opens_a_question_is_published_and_the_next_run_completes_it(project):
    project.with_policies(1).configure([ENCRYPTED, RETENTION | {"when": "encrypted = yes"}]).run()
    assert project.statuses()["vendor-0000.md", "retention"] == "not_applicable"

    correct_answer(project, "vendor-0000.md", "encrypted", "yes")

    assert project.findings()["vendor-0000.md", "encrypted"]["answer"] == "yes"
    assert project.run().exit_code == 0
    assert project.statuses()["vendor-0000.md", "retention"] == "supported"


def test_a_review_during_a_run_is_recorded_and_published_at_the_next_poll(project, service):
    def review_then_read(side, exchange):
        if (side, exchange.route) == ("before", "retrieve") and len(observations) < 2:
            observations.append(
                project.findings("interim")["vendor-0000.md", "retention"]["answer"]
                if observations
                else correct_answer(project, "vendor-0000.md", "retention", "45 days")
            )

    project.with_policies(1).run()
    observations, service.batch_seconds, service.hook = [], 300, review_then_read

    assert project.with_policies(2).run().reviews == {"corrected": 1}
    assert observations[1] == "45 days"


def test_a_run_waits_for_a_review_publication_that_holds_the_lock(project, monkeypatch):
    monkeypatch.setattr("pipeline.application.job_lock.LOCK_TIMEOUT_SECONDS", 0)
    results = []
    thread = threading.Thread(target=lambda: results.append(project.run()))
    with acquire_job_lock(load_job(project.with_policies(1).path), is_brief=True):
        thread.start()
        thread.join(0.3)
    thread.join()

    assert results[0].exit_code == 0


def test_refresh_question_asks_only_that_question_and_pays_once_when_resumed(project, service):
    project.with_policies(2).run()
    expected_results, request_count = project.results(), len(service.received)

    exit_codes = [project.run(refresh_question="retention", wait=False).exit_code for _ in range(2)]

    assert exit_codes == [75, 0]
    assert [item.request.question_ids for item in service.received[request_count:]] == [("retention",)] * 2
    assert project.results() == expected_results
    project.cli("run", "--refresh-question", "retention", "--refresh-question", "backups")
    assert service.received[request_count + 2].request.question_ids == ("retention", "backups")
    assert "encrypted" in project.cli("run", "--refresh-question", "encrypt", expect=2)["message"]
