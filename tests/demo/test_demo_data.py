import csv
import re
import runpy
from collections import Counter
from datetime import date
from functools import cache
from pathlib import Path
from typing import get_args

import pytest
from pypdf import PdfReader

from pipeline.config.loading import load_job
from pipeline.domain.questions import CONFLICTING, NOT_STATED, QuestionType

ROOT = Path(__file__).resolve().parents[2]
THIS_YEAR = ROOT / "data" / "vendor-review"
LAST_YEAR = ROOT / "data" / "vendor-review-last-year"

each_review = pytest.mark.parametrize("review", [THIS_YEAR, LAST_YEAR], ids=["this year", "last year"])


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


ALL_QUESTIONS = rows(THIS_YEAR / "questions.csv")
QUESTIONS = {row["id"]: row for row in ALL_QUESTIONS if not row["when"] and row["type"] != "table"}  # the labelled ones


@cache
def text_of(path):
    if path.suffix == ".pdf":
        return "\n".join(page.extract_text() for page in PdfReader(path).pages)
    return path.read_text(encoding="utf-8")


def files_by_subject(review):
    return {path.name: sorted(path.iterdir()) if path.is_dir() else [path] for path in review.glob("documents/*")}


def texts(review):
    return [text_of(path) for files in files_by_subject(review).values() for path in files]


def letters_and_digits(text):
    return "".join(filter(str.isalnum, text.casefold()))


def files_holding(review, row):
    quote = letters_and_digits(row["quote"])
    files = files_by_subject(review)[row["subject"]]
    return {path for path in files if quote and quote in letters_and_digits(text_of(path))}


def cell(row):
    return row["subject"], row["question_id"]


def choices_of(question):
    return {"yes_no": ["yes", "no"], "choice": question["choices"].split("|")}.get(question["type"])


def fits(answer, question):
    match question["type"]:
        case "yes_no" | "choice":
            return answer in choices_of(question)
        case "number":
            return re.fullmatch(r"\d+ hours", answer)
        case "date":
            return date.fromisoformat(answer).isoformat() == answer
        case "list":
            return all(item.strip() for item in answer.split("|"))
        case _:
            return answer.strip()


def sentences(review):
    """Those of five words or more: headings and a bare "Yes." may well recur."""
    pieces = (piece for text in texts(review) for piece in re.split(r"(?<=[.?!])\s|\n\n", text))
    return {letters_and_digits(piece) for piece in pieces if len(piece.split()) >= 5}


@pytest.mark.parametrize("name", ["vendor-review", "contract-review"])
def test_example_job_has_outcomes_a_table_and_a_condition(name):
    job = load_job(ROOT / "jobs" / f"{name}.toml")
    assert Path(job.documents).is_dir()
    assert job.examples is None or job.examples.is_dir()
    assert job.as_of
    for column in ("expect", "severity", "if_not_found", "columns", "when"):
        assert any(getattr(question, column) for question in job.questions), column


def test_demo_evidence_rule_names_types_that_documents_have():
    job = load_job(ROOT / "jobs" / "vendor-review.toml")
    (question,) = (question for question in job.questions if question.source_types and question.max_age)
    assert set(question.source_types) < {entry.type for entry in job.metadata.values()}


def test_the_questions_cover_every_type():
    assert {question["type"] for question in ALL_QUESTIONS} == set(get_args(QuestionType))


def test_the_metadata_dates_every_document():
    directory = THIS_YEAR / "documents"
    dates = {directory / row["document"]: date.fromisoformat(row["date"]) for row in rows(THIS_YEAR / "metadata.csv")}
    assert set(dates) == set(directory.glob("*/*"))


@each_review
def test_every_vendor_has_one_label_for_each_question(review):
    expected = [(subject, question_id) for subject in files_by_subject(review) for question_id in QUESTIONS]
    assert sorted(map(cell, rows(review / "labels.csv"))) == sorted(expected)


@each_review
def test_every_label_fits_the_type_of_its_question(review):
    answered = [row for row in rows(review / "labels.csv") if row["answer"] not in (NOT_STATED, CONFLICTING)]
    assert [row for row in answered if not fits(row["answer"], QUESTIONS[row["question_id"]])] == []


@each_review
def test_every_stated_label_and_no_other_has_a_quote(review):
    stated = {cell(row) for row in rows(review / "labels.csv") if row["answer"] != NOT_STATED}
    assert set(map(cell, rows(review / "evidence.csv"))) == stated


@each_review
def test_every_quote_is_in_a_document_of_its_vendor(review):
    assert [row for row in rows(review / "evidence.csv") if not files_holding(review, row)] == []


def test_the_conflict_is_quoted_from_two_documents():
    [conflict] = [cell(row) for row in rows(THIS_YEAR / "labels.csv") if row["answer"] == CONFLICTING]
    quotes = [row for row in rows(THIS_YEAR / "evidence.csv") if cell(row) == conflict]
    assert len({path for row in quotes for path in files_holding(THIS_YEAR, row)}) == 2


def test_one_vendor_never_mentions_backups():
    for path in files_by_subject(THIS_YEAR)["alderquay-helpdesk"]:
        assert not re.search(r"back(ed)?[ -]?up|restor|snapshot|recover", text_of(path), re.IGNORECASE)


def test_last_year_has_five_examples_of_every_answer_that_can_be_learned():
    counts = Counter((row["question_id"], row["answer"]) for row in rows(LAST_YEAR / "labels.csv"))
    for question_id, question in QUESTIONS.items():
        if choices := choices_of(question):
            assert min(counts[question_id, answer] for answer in [*choices, NOT_STATED]) >= 5, question_id


@pytest.mark.parametrize(("review", "other"), [(THIS_YEAR, LAST_YEAR), (LAST_YEAR, THIS_YEAR)])
def test_no_vendor_is_named_in_the_other_review(review, other):
    names = [subject.split("-")[0] for subject in files_by_subject(review)]
    other_text = " ".join(texts(other)).casefold()
    assert [name for name in names if name in other_text] == []


def test_the_reviews_share_no_sentence():
    assert sentences(THIS_YEAR) & sentences(LAST_YEAR) == set()


def test_every_pdf_says_what_its_source_says(tmp_path):
    build = runpy.run_path(str(THIS_YEAR / "pdf-sources" / "build.py"))["build"]
    pdfs = sorted(THIS_YEAR.glob("documents/*/*.pdf"))
    assert len(pdfs) == len(list(THIS_YEAR.glob("pdf-sources/*/*.md")))
    for pdf in pdfs:
        rebuilt = tmp_path / pdf.parent.name / pdf.name
        build(THIS_YEAR / "pdf-sources" / pdf.parent.name / f"{pdf.stem}.md", rebuilt)
        assert text_of(rebuilt).split() == text_of(pdf).split(), pdf
