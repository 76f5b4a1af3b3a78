"""Outcomes, scores and evidence rules, through whole runs."""

import pytest

from tests.quality.fixtures import read_records
from tests.quality.project_helpers import load_workbook
from tests.trust.reviewing import review_with_sheet

AUDIT = {"id": "audit", "question": "Is there an [audit]?", "type": "yes_no", "expect": "yes"}
RULES = {"source_types": ["audit report"], "max_age": "12 months"}


def get_finding(project):
    (finding,) = project.table("findings")
    return finding


def write_dated_document(project, document_type, date, **question_keys):
    (project.root / "metadata.csv").write_text(f"document,type,date\na.txt,{document_type},{date}\n")
    project.configure([AUDIT | question_keys], metadata="metadata.csv", as_of="2027-01-04")
    return project.write("a.txt", "Its audit: yes.")


@pytest.mark.parametrize(
    ("text", "question_keys", "expected"),
    [
        ("Its audit: yes.", {}, ("supported", "pass")),
        ("Its audit: no.", {}, ("supported", "fail")),
        ("Its audit: yes, with exceptions.", {}, ("partial", "undecided")),
        ("Its audit: yes (inferred).", {}, ("partial", "undecided")),
        ("Its audit: no (inferred).", {}, ("partial", "undecided")),
        ("Nothing relevant.", {}, ("not_found", "undecided")),
        ("Nothing relevant.", {"if_not_found": "fail"}, ("not_found", "fail")),
        ("Nothing relevant.", {"if_not_found": "pass"}, ("not_found", "pass")),
    ],
)
def test_only_a_stated_and_supported_answer_passes(project, text, question_keys, expected):
    project.configure([AUDIT | question_keys]).write("a.txt", text).cli("run")

    assert (get_finding(project)["status"], get_finding(project)["outcome"]) == expected


def test_an_accepted_inference_decides_the_outcome(project):
    project.configure([AUDIT]).write("a.txt", "Its audit: yes (inferred).").cli("run")
    assert get_finding(project)["basis"] == "inferred"

    review_with_sheet(project, "a.txt", "audit", "accept")

    assert get_finding(project)["outcome"] == "pass"


def test_a_near_miss_is_shown_and_stays_not_found(project):
    project.configure([AUDIT]).write("a.txt", "Its audit: a matter for later (near miss).").cli("run")

    assert (get_finding(project)["status"], get_finding(project)["answer"]) == ("not_found", None)
    assert [row["quote"] for row in project.table("evidence")] == ["Its audit: a matter for later (near miss)."]


@pytest.mark.parametrize(
    ("document_type", "date", "expected_codes"),
    [
        ("Audit Report", "2026-01-04", []),
        ("marketing page", "2026-12-01", ["wrong_source_type"]),
        ("audit report", "2026-01-03", ["evidence_expired"]),
        ("audit report", "", ["evidence_undated"]),
    ],
)
def test_an_answer_needs_a_quote_from_a_qualifying_document(project, document_type, date, expected_codes):
    write_dated_document(project, document_type, date, **RULES).cli("run")

    finding = get_finding(project)
    assert finding["reason_codes"] == expected_codes
    assert (finding["status"], finding["outcome"]) == (
        ("partial", "undecided") if expected_codes else ("supported", "pass")
    )
    assert bool(finding["missing"]) == bool(project.table("gaps")) == bool(expected_codes)


def test_one_document_must_satisfy_both_rules(project):
    sheet = "document,type,date\nv/old.txt,audit report,2022-01-01\nv/new.txt,marketing page,2026-12-01\n"
    (project.root / "metadata.csv").write_text(sheet)
    project.configure([AUDIT | RULES], metadata="metadata.csv", as_of="2027-01-04", subject="folder")

    project.write("v/old.txt", "Old. Its audit: yes.").write("v/new.txt", "New. Its audit: yes.").cli("run")

    assert get_finding(project)["reason_codes"] == ["evidence_expired"]


def test_accepted_evidence_expires_with_no_request(project, service):
    write_dated_document(project, "audit report", "2026-01-10", **RULES).configure(as_of=None).cli("run")
    review_with_sheet(project, "a.txt", "audit", "accept")
    request_count = len(service.billed)
    assert get_finding(project)["outcome"] == "pass"

    service.clock.sleep(30 * 86_400)
    project.cli("run")

    assert (get_finding(project)["status"], get_finding(project)["outcome"]) == ("partial", "undecided")
    assert len(service.billed) == request_count


def test_the_score_weighs_outcomes_and_editing_it_costs_nothing(project, service):
    questions = [{**AUDIT, "id": name, "question": f"Is there a [{name}]?"} for name in ("a", "b", "c", "d")]
    project.configure(questions).write("a.txt", "Its a: yes. Its b: no. Its c: no.").cli("run")
    request_count = len(service.billed)
    edits = [{"weight": 3}, {"severity": "critical"}, {"severity": "low"}, {}]

    project.configure([question | edit for question, edit in zip(questions, edits, strict=True)]).cli("run")

    (row,) = project.table("subjects")
    assert (row["passed"], row["failed"], row["undecided"], row["score"]) == (1, 2, 1, 0.5)
    assert row["max_severity"] == "critical"
    assert len(service.billed) == request_count


@pytest.mark.parametrize(
    ("document_type", "date", "expected_outcome"),
    [
        ("audit report", "2026-08-31", "pass"),
        ("marketing", "2026-08-31", "undecided"),
        ("audit report", "2022-08-31", "undecided"),
    ],
)
def test_silence_passes_only_in_a_document_that_qualifies(project, document_type, date, expected_outcome):
    write_dated_document(project, document_type, date, if_not_found="pass", **RULES).write("a.txt", "Nothing here.")

    project.cli("run")

    finding = get_finding(project)
    assert (finding["status"], finding["outcome"]) == ("not_found", expected_outcome)
    assert bool(finding["missing"]) == (expected_outcome == "undecided")


@pytest.mark.parametrize(
    ("document_type", "date", "expected_outcome"),
    [("audit report", "2026-06-01", "pass"), ("audit report", "2022-06-01", "undecided"), ("web", "", "undecided")],
)
def test_a_correction_passes_only_if_the_subject_has_a_qualifying_document(
    project, document_type, date, expected_outcome
):
    write_dated_document(project, document_type, date, **RULES).write("a.txt", "Its audit: no.").cli("run")

    review_with_sheet(project, "a.txt", "audit", "correct", "yes")

    finding = get_finding(project)
    assert (finding["review"], finding["answer"], finding["outcome"]) == ("corrected", "yes", expected_outcome)
    project.cli("export", "--follow-ups", project.root / "sent")
    request = "at most 12 months old, of this type: audit report"
    assert (request in (project.root / "sent/a.txt.txt").read_text()) == (expected_outcome != "pass")


def test_an_acceptance_does_not_pass_an_answer_beside_a_new_unread_document(project):
    project.configure([AUDIT], subject="folder", min_coverage=0).write("v/a.txt", "Its audit: yes.").cli("run")
    review_with_sheet(project, "v", "audit", "accept")

    project.write("v/qualified-opinion.pdf", b"%PDF-1.4 truncated").cli("run")

    assert (get_finding(project)["review"], get_finding(project)["outcome"]) == ("accepted", "undecided")
    (queue_row,) = read_records(load_workbook(project)["Review queue"])
    assert "has changed since" in queue_row["why"]
    review_with_sheet(project, "v", "audit", "accept")
    assert get_finding(project)["outcome"] == "pass"
