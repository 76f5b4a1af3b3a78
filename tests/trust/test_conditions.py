"""The question column `when`, through whole runs."""

import pytest

from tests.trust.reviewing import review_with_sheet

QUESTIONS = [
    {"id": "rent", "question": "What is the [rent]?", "type": "number", "when": "kind = lease", "expect": "<= $500"},
    {"id": "kind", "question": "What [kind] is it?", "type": "choice", "choices": ["lease", "nda"]},
    {"id": "deposit", "question": "What is the [deposit]?", "type": "number", "when": "rent > $100"},
]


def list_asked(service, question_id):
    return [bill.model for bill in service.billed if question_id in bill.question_ids]


def test_a_closed_question_has_no_gap_no_second_read_and_no_outcome(project, service):
    project.configure(QUESTIONS).write("a.txt", "Its kind: nda.")

    project.cli("run")

    findings = project.findings()
    assert [findings["a.txt", name]["status"] for name in ("rent", "deposit")] == ["not_applicable"] * 2
    assert findings["a.txt", "rent"]["outcome"] is None
    assert project.table("gaps") == []
    assert list_asked(service, "rent") == list_asked(service, "deposit") == ["claude-sonnet-5-6"]


def test_an_open_question_is_asked_in_the_request_of_its_gate(project, service):
    project.configure(QUESTIONS).write("a.txt", "Its kind: lease. Its rent: $400. Its deposit: $900.")

    project.cli("run")

    assert set(project.statuses().values()) == {"supported"}
    assert project.findings()["a.txt", "rent"]["outcome"] == "pass"
    assert len([bill for bill in service.billed if bill.question_ids]) == 1


def test_the_answer_to_a_closed_question_is_not_published(project):
    project.configure(QUESTIONS).write("a.txt", "Its kind: nda. Its rent: $900.").cli("run")

    assert project.findings()["a.txt", "rent"]["answer"] is None
    assert {row["question_id"] for row in project.table("evidence")} == {"kind"}


def test_a_gate_that_is_not_found_equals_no_value(project):
    project.configure(QUESTIONS).write("a.txt", "Its rent: $900.").cli("run")

    assert project.statuses()["a.txt", "rent"] == "not_applicable"


@pytest.mark.parametrize("gate_text", ["Its kind: nda (inferred).", "Its kind: nda.\n\n# More\n\nIts kind: lease."])
def test_a_gate_with_weak_evidence_closes_nothing(project, gate_text):
    project.configure(QUESTIONS).write("a.md", f"{gate_text} Its rent: $900.").cli("run")

    finding = project.findings()["a.md", "rent"]
    assert (finding["status"], finding["outcome"]) == ("supported", "fail")
    assert project.statuses()["a.md", "deposit"] == "not_found"


def test_a_corrected_gate_opens_its_questions_without_a_second_payment_for_the_first_read(project, service):
    project.configure(QUESTIONS).write("a.txt", "Its kind: nda. Its rent: $400.").cli("run")

    review_with_sheet(project, "a.txt", "kind", "correct", "lease")
    assert project.statuses()["a.txt", "rent"] == "unchecked"
    project.cli("run")

    assert (project.statuses()["a.txt", "rent"], project.statuses()["a.txt", "deposit"]) == ("supported", "not_found")
    assert list_asked(service, "rent") == ["claude-sonnet-5-6"]


def test_a_metadata_condition_filters_before_sending(project, service):
    (project.root / "metadata.csv").write_text("document,tier\na.txt,1\nb.txt,2\nc.txt,\n")
    question = {"id": "rent", "question": "What is the [rent]?", "when": "tier = 1"}
    project.configure([question], metadata="metadata.csv")
    for name in "abc":
        project.write(f"{name}.txt", f"Document {name}. Its rent: $400.")

    project.cli("run")

    assert list(project.statuses().values()) == ["supported", "not_applicable", "supported"]
    assert len(list_asked(service, "rent")) == 2


def test_removing_a_condition_asks_only_what_it_held_back(project, service):
    project.configure(QUESTIONS).write("a.txt", "Its kind: nda. Its rent: $400.").cli("run")

    project.configure([{key: value for key, value in q.items() if key != "when"} for q in QUESTIONS]).cli("run")

    assert list(project.statuses().values()) == ["supported", "supported", "not_found"]
    assert list_asked(service, "rent") == ["claude-sonnet-5-6"]
