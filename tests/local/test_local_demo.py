from pathlib import Path

import pytest

from simulator.labels import read_rows

DATA = Path(__file__).resolve().parents[2] / "data"
REVIEW = DATA / "vendor-review"


@pytest.fixture(scope="module")
def demo(new_job):
    project = new_job()
    questions = [
        {key: row[key] for key in ("id", "question", "type")}
        | ({"choices": row["choices"].split("|")} if row["choices"] else {})
        for row in read_rows(REVIEW / "questions.csv")
        if not row["when"] and not row["columns"]  # the labelled questions
    ]
    examples = str(DATA / "vendor-review-last-year")
    project.configure(questions, documents=str(REVIEW / "documents"), subject="folder", examples=examples).cli("run")
    return project


def test_the_demo_shows_supported_findings_beside_gaps_and_decides_nothing_wrongly(demo):
    labels = {(row["subject"], row["question_id"]): row["answer"] for row in read_rows(REVIEW / "labels.csv")}
    unanswered = {"not_found": "not stated", "contested": "conflicting"}
    decided = {
        cell: answer
        for cell, row in demo.findings().items()
        if (answer := row["answer"] or unanswered.get(row["status"]))
    }

    assert decided == {cell: labels[cell] for cell in decided}
    assert {"supported", "not_found", "unclear"} <= set(demo.statuses().values())


@pytest.mark.parametrize(
    ("subject", "question", "words"),
    [
        ("alderquay-helpdesk", "case_retention", ["30 days after the case is closed"]),
        ("brightmoss-surveys", "penetration_test", ["scheduled"]),
        ("corvane-billing", "data_location", ["exclusively in the EU", "in the United States"]),
        ("dunmarrow-people", "breach_notice", ["(72) hours", "(24) hours"]),
    ],
)
def test_the_hard_cases_put_the_words_that_matter_before_the_reviewer(demo, subject, question, words):
    quotes = [
        row["quote"] for row in demo.table("evidence") if (row["subject"], row["question_id"]) == (subject, question)
    ]

    assert [word for word in words if word not in " ".join(quotes)] == []
