"""The morning after a run, through the command line. The service is simulated."""

import json
import shutil
import subprocess
from dataclasses import replace

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pypdf import PdfReader

from pipeline.application.example_source import JobExampleSource
from pipeline.application.job_lock import acquire_job_lock, open_ledger_unlocked
from pipeline.application.review_examples import export_examples
from pipeline.config.loading import load_job
from pipeline.errors import UsageError
from pipeline.reviews.examples import list_reviewed_examples
from tests.harness import policy
from tests.quality.fixtures import fill_sheet, read_records, save_csv
from tests.quality.project_helpers import fill_workbook, get_column, invoke_for_text, load_workbook
from tests.running.pdfs import pdf_of

FILLER = "This clause goes on for long enough to be a passage of its own, as the clauses of real policies tend to do."


def terms(retention, encrypted):
    return f"# Cases\n\nretention: {retention}. {FILLER}\n\n# Storage\n\nencrypted: {encrypted}. {FILLER}\n"


@pytest.fixture
def published_project(project):
    project.write("a.md", terms("30 days", "yes")).write("b.md", terms("90 days", "no")).cli("run")
    return project


def test_run_review_edit_run_keeps_every_sign_off_but_the_affected_ones(published_project):
    decisions = dict.fromkeys(published_project.findings(), "accept") | {("b.md", "retention"): ("correct", "91 days")}
    old = fill_workbook(published_project, decisions)
    calls = len(published_project.service.exchanges)

    assert published_project.cli("review", old)["decisions"] == {"accept": 5, "correct": 1}
    assert len(published_project.service.exchanges) == calls

    published_project.write("a.md", f"# Scope\n\n{FILLER}\n\n{terms('60 days', 'yes')}").cli("run")

    assert get_column(published_project, "review") == {
        ("a.md", "retention"): "stale",
        ("a.md", "encrypted"): "accepted",
        ("a.md", "backups"): "stale",
        ("b.md", "retention"): "corrected",
        ("b.md", "encrypted"): "accepted",
        ("b.md", "backups"): "accepted",
    }
    corrected = published_project.findings()["b.md", "retention"]
    assert (corrected["answer"], corrected["answer_number"], corrected["model_answer"]) == ("91 days", 91, "90 days")
    assert [key for key, change in get_column(published_project, "change").items() if change != "same"] == [
        ("a.md", "retention")
    ]
    assert invoke_for_text(published_project, "review", old, expect=3).count("older run") == 3


def test_a_sorted_and_filtered_csv_is_taken(published_project):
    rows = sorted(read_records(load_workbook(published_project)["Review queue"]), key=lambda row: row["finding_id"])
    kept = [row | {"decision": "Accept"} for row in rows if row["question_id"] == "retention"]

    published_project.cli(
        "review",
        save_csv(published_project.root / "queue.csv", kept, "utf-8-sig", delimiter=";"),
        "--reviewer",
        "legal",
    )

    assert {(row["subject"], row["question_id"], row["reviewer"]) for row in published_project.table("reviews")} == {
        ("a.md", "retention", "legal"),
        ("b.md", "retention", "legal"),
    }


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
@pytest.mark.parametrize("suffix", ["xlsx", "ods"])
def test_a_workbook_that_libreoffice_saved_is_taken(published_project, suffix):
    project = published_project
    path = fill_workbook(project, {("a.md", "retention"): ("correct", "45 days"), ("b.md", "retention"): "accept"})
    profile = f"-env:UserInstallation={(project.root / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", suffix, "--outdir", project.output / "reviews", path]
    subprocess.run(command, check=True, capture_output=True)

    project.cli("run")

    assert get_column(project, "review")["b.md", "retention"] == "accepted"
    assert get_column(published_project, "answer")["a.md", "retention"] == "45 days"


def test_run_takes_dropped_workbooks_for_nothing_and_withholds_what_they_disagree_on(published_project):
    cell = "a.md", "retention"
    fill_workbook(
        published_project,
        {cell: "accept", ("b.md", "encrypted"): "reject"},
        published_project.output / "reviews/legal.xlsx",
    )
    fill_workbook(
        published_project,
        {cell: ("correct", "45 days")},
        published_project.output / "reviews/security.xlsx",
        "security",
    )
    bills = len(published_project.service.billed)

    published_project.cli("run")

    assert len(published_project.service.billed) == bills
    assert get_column(published_project, "review")["b.md", "encrypted"] == "rejected"
    assert (get_column(published_project, "review")[cell], get_column(published_project, "answer")[cell]) == (
        "disputed",
        None,
    )
    assert (
        "legal accepted it; security corrected it to “45 days”"
        in read_records(load_workbook(published_project)["Review queue"])[0]["why"]
    )
    assert "Reviewers disagree: 1" in (published_project.output / "latest/report.md").read_text()

    published_project.cli("review", fill_workbook(published_project, {cell: ("correct", "45 days")}, reviewer="lead"))
    published_project.cli("run")

    assert get_column(published_project, "answer")[cell] == "45 days"


def test_the_local_engine_learns_from_plain_corrections_which_outlive_its_new_answers(project):
    project.write("a.md", terms("30 days", "yes")).write("b.md", terms("90 days", "no"))
    project.configure(engine="local").cli("run")
    before = get_column(project, "model")["b.md", "encrypted"]

    project.cli("review", fill_workbook(project, {("a.md", "encrypted"): ("correct", "yes")}))
    project.cli("run")

    assert get_column(project, "model")["b.md", "encrypted"] != before
    assert get_column(project, "answer")["a.md", "encrypted"] == "yes"
    with open_ledger_unlocked(job := load_job(project.path)) as ledger:
        (example,) = list_reviewed_examples(job, ledger)
    assert example.answers == {"encrypted": "yes"}
    assert ["encrypted: yes" in quote for quote in example.quotes["encrypted"]] == [True]


def test_a_second_reviewer_who_disagrees_makes_review_exit_3(published_project):
    first = fill_workbook(published_project, {("a.md", "encrypted"): "accept"}, "first.xlsx")
    second = fill_workbook(published_project, {("a.md", "encrypted"): "reject"}, "second.xlsx", "security")
    published_project.cli("review", first)

    assert "Disputed: a.md, encrypted" in invoke_for_text(published_project, "review", second, expect=3)


def test_a_reviewed_audit_reaches_the_reports(published_project):
    published_project.cli("audit", "--results", expect=2)
    book = openpyxl.load_workbook(published_project.cli("audit")["path"])
    decisions = {(row["subject"], row["question_id"]): "accept" for row in read_records(book["Audit"])}
    decisions |= {("a.md", "retention"): "reject", ("b.md", "backups"): ("correct", "In Dublin")}

    published_project.cli(
        "review",
        fill_sheet(book, published_project.root / "audit.xlsx", decisions, None, "Audit"),
        "--reviewer",
        "auditor",
    )

    results = published_project.cli("audit", "--results")
    assert (results["answers"]["rate"], results["gaps"]["rate"]) == (0.25, 0.5)
    for name in ("report.md", "report.html"):
        report = (published_project.output / "latest" / name).read_text()
        assert "25.0% of the 4 answers are wrong" in report
        assert "50.0% of the 2 gaps are misses" in report


def labels(project, *rows):
    columns = ("subject", "question_id", "answer")
    return save_csv(project.root / "labels.csv", [dict(zip(columns, row, strict=True)) for row in rows])


def test_eval_exits_3_when_a_threshold_is_missed(published_project):
    published_project.configure(thresholds={"answered": "2/2", "abstained": "1/1"})
    known = [("a.md", "encrypted", "Yes"), ("a.md", "backups", "not stated")]

    assert (
        published_project.cli("eval", "--labels", labels(published_project, *known, ("a.md", "retention", "30 days")))[
            "accuracy"
        ]
        == 1
    )
    text = invoke_for_text(
        published_project,
        "eval",
        "--labels",
        labels(published_project, *known, ("a.md", "retention", "31 days")),
        expect=3,
    )
    assert "Missed: answered is 50.0%" in text
    assert "a.md, retention: 30 days; the label is 31 days" in text


def test_a_model_that_always_abstains_fails_eval_however_many_labels_are_silent(project):
    project.service.answerer = lambda request: "".join(f"## {q}\nAnswer: not stated\n" for q in request.question_ids)
    project.with_policies(4).configure(thresholds={"accuracy": 0.75}).cli("run")
    silent = [(f"vendor-{number:04}.md", "backups", "not stated") for number in range(4)]

    result = project.cli("eval", "--labels", labels(project, *silent, ("vendor-0001.md", "encrypted", "yes")), expect=3)

    assert (result["accuracy"], result["answered"], result["balanced"]) == (0.8, 0, 0)


def test_eval_names_the_labels_that_match_no_finding_or_do_not_parse(published_project):
    odd = labels(
        published_project, ("a.md", "retention", "thirtty days"), ("c.md", "retention", "1 day"), ("a.md", "typo", "no")
    )

    text = invoke_for_text(published_project, "eval", "--labels", odd)

    assert "not scored: 2 (such as a.md, typo)" in text
    assert "compared as text: 1 (such as a.md, retention, thirtty days)" in text
    assert "'maybe'" in invoke_for_text(
        published_project, "eval", "--labels", labels(published_project, ("a.md", "encrypted", "maybe")), expect=2
    )


def test_eval_compares_with_an_earlier_publication(published_project):
    earlier = shutil.copytree(published_project.output / "latest", published_project.root / "earlier")
    published_project.write("a.md", terms("60 days", "yes")).cli("run")

    result = published_project.cli("eval", "--labels", earlier / "findings.parquet")

    assert (result["against"], result["answered"], result["abstained"]) == ("job", 0.75, 1)


def test_trace_reaches_the_raw_reply_and_verify_exits_3_for_a_quote_that_is_gone(published_project):
    (finding,) = published_project.cli("trace", get_column(published_project, "finding_id")["a.md", "retention"])[
        "findings"
    ]
    assert "Answer: 30 days" in json.dumps(finding["request"]["reply"])
    assert published_project.cli("verify")["verified"] == 4

    published_project.write("a.md", terms("60 days", "yes"))

    assert published_project.cli("verify", expect=3)["missing"] == 1


def test_highlight_marks_the_cited_page_and_verify_catches_a_wrong_one(project):
    project.write("terms.pdf", pdf_of(FILLER[:60] + ".", "The period of retention: 30 days."))
    project.write("policy.md", policy(1)).cli("run")

    assert project.cli("highlight", project.root / "marked")["written"] == 1
    (mark,) = PdfReader(project.root / "marked/terms.pdf").pages[1].annotations
    assert (mark["/Subtype"], mark["/Contents"]) == (
        "/Highlight",
        "How long is data kept? [retention]\nAnswer: 30 days",
    )

    rows = [row | {"page": 3, "page_end": 3} if row["page"] else row for row in project.table("evidence")]
    pq.write_table(pa.Table.from_pylist(rows), project.output / "latest/evidence.parquet")
    assert "does not read these words on page 3" in invoke_for_text(project, "verify", expect=3)


def test_review_is_recorded_while_a_run_holds_the_lock_and_published_by_that_run(published_project):
    path = fill_workbook(published_project, {("a.md", "encrypted"): "reject"})
    with acquire_job_lock(load_job(published_project.path)):
        receipt = published_project.cli("review", path)
    assert (receipt["taken"], receipt["run_id"]) == (1, None)

    published_project.cli("run")

    assert get_column(published_project, "review")["a.md", "encrypted"] == "rejected"


def test_exported_examples_are_read_back_with_their_answers_and_quotes(published_project):
    project, directory = published_project, published_project.root / "examples"
    decisions = {
        ("a.md", "retention"): "accept",
        ("a.md", "backups"): "accept",
        ("b.md", "retention"): (None, "-5 days"),
    }
    project.cli("review", fill_workbook(project, decisions | {("b.md", "encrypted"): "reject"}))
    project.write("b.md", "Edited since the run.")
    job = load_job(project.path)

    with open_ledger_unlocked(job) as ledger:
        counts = export_examples(job, ledger, directory)
        with pytest.raises(UsageError, match="not empty"):
            export_examples(job, ledger, directory)

    first, second = JobExampleSource(replace(job, examples=directory), None).load_directory().examples
    assert (counts["subjects"], counts["labels"], counts["quotes"]) == (2, 3, 1)
    assert (first.subject, first.answers) == ("a.md", {"backups": "not stated", "retention": "30 days"})
    assert first.quotes["retention"][0] in first.passages
    assert (second.answers, "90 days" in second.passages[0]) == ({"retention": "-5 days"}, True)


def test_verify_reads_the_rows_of_a_document_table(project):
    table = save_csv(project.root / "rows.csv", [{"id": "one", "text": terms("30 days", "yes")}])
    project.configure(documents={"table": "rows.csv", "text": "text", "id": "id"}).cli("run")
    assert project.cli("verify")["verified"] == 2

    save_csv(table, [{"id": "one", "text": terms("60 days", "yes")}])

    assert project.cli("verify", expect=3)["missing"] == 2  # both findings cite the row's one passage
