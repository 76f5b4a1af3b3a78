"""Reviews and workbooks of the released version keep their meaning."""

import os
import sqlite3
from collections import Counter
from contextlib import closing
from operator import itemgetter

import openpyxl
import pytest

from pipeline.domain.row_codes import compute_finding_checksum, compute_reading_key
from pipeline.ledger import FILE_NAME
from tests.quality.fixtures import ModelAnswer, fill_sheet, read_records, save_csv
from tests.released.conftest import released_project, service  # noqa: F401 (fixtures)

# ruff: noqa: F811


def test_reviews_follow_renames_made_together_with_the_upgrade(released_project):
    project = released_project
    (project.documents / "borealis").rename(project.documents / "boreal")
    project.path.write_text(project.path.read_text().replace('id = "encrypted"', 'id = "at_rest"'))

    project.run()

    findings = project.findings()
    assert (findings["boreal", "retention"]["review"], findings["boreal", "retention"]["answer"]) == (
        "corrected",
        "90 days",
    )
    assert (findings["cedar", "at_rest"]["review"], findings["cedar", "at_rest"]["answer"]) == ("rejected", None)


def test_workbook_and_audit_are_imported_after_the_upgrade(released_project):
    project = released_project
    book = openpyxl.load_workbook(project.output / "latest/findings.xlsx")
    decisions = {("acme", "encrypted"): "reject", ("borealis", "retention"): "accept"}
    path = fill_sheet(book, project.root / "old.xlsx", decisions, "security")
    audit = openpyxl.load_workbook(project.root / "audit.xlsx")
    audited = {(row["subject"], row["question_id"]): "accept" for row in read_records(audit["Audit"])}
    project.run()

    assert project.cli("review", path)["decisions"] == {"reject": 1, "correct": 1}
    assert project.findings()["borealis", "retention"]["reviewer"] == "legal, security"
    receipt = project.cli(
        "review", fill_sheet(audit, project.root / "done.xlsx", audited, "auditor", "Audit"), expect=3
    )
    assert (receipt["taken"], receipt["refused"], len(receipt["disputed"])) == (len(audited), [], 3)


@pytest.mark.parametrize(
    ("decision", "correction", "review"),
    [("correct", "90 days", "corrected"), ("reject", "", "rejected"), ("accept", "", None)],
)
def test_workbook_row_that_a_stricter_parser_reads_differently_can_overrule_but_not_accept(
    publication, decision, correction, review
):
    key = "a.txt", "retention"
    finding = publication.get_finding(*key)
    checksum = compute_finding_checksum(
        finding, compute_reading_key(publication.select_rows("documents", subject="a.txt"))
    )
    row = {name: finding[name] for name in ("finding_id", "answer", "model_answer")}
    row |= {"row_code": f"r{checksum}", "decision": decision, "corrected_answer": correction}
    publication.answers[key] = ModelAnswer("30 days, and 400 days in backups", ("deleted",), "partial")
    publication.run()

    publication.import_file(save_csv(publication.directory / "old.csv", [row]))

    assert publication.get_finding(*key, "review") == (review,)


def test_ledger_restored_behind_a_version_1_publication_recovers_its_reviews(released_project):
    project = released_project
    columns = ("subject", "question_id", "decision", "corrected_answer", "note", "reviewer", "reviewed_at", "state")
    published_reviews, published_findings = project.table("reviews"), project.findings()
    with closing(sqlite3.connect(project.state / FILE_NAME)) as database, database:
        database.execute("DELETE FROM reviews WHERE question_id != 'backups'")

    project.run()

    assert Counter(map(itemgetter(*columns), project.table("reviews"))) == Counter(
        map(itemgetter(*columns), published_reviews)
    )
    get_result = itemgetter("review", "answer")
    assert all(get_result(project.findings()[key]) == get_result(row) for key, row in published_findings.items())


def test_correction_that_version_1_stored_as_an_acceptance_is_recovered_from_its_workbook(released_project):
    project, key = released_project, ("acme", "retention")
    book = openpyxl.load_workbook(project.output / "latest/findings.xlsx")
    path = fill_sheet(book, project.root / "old.xlsx", {key: ("correct", "31 days after closure")}, "legal", "Findings")
    os.utime(path, (1_000, 1_000))
    project.run()

    assert project.cli("review", path)["decisions"] == {"correct": 1}
    assert project.findings()[key]["answer"] == "31 days after closure"
