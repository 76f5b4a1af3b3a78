"""Reviewed findings as examples, from which an engine learns."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pipeline.domain.examples import Example
from pipeline.domain.finding_snapshot import FindingSnapshot
from pipeline.domain.job import Job
from pipeline.domain.questions import NOT_STATED
from pipeline.domain.reviews import ANSWER_DECISIONS, Review
from pipeline.domain.values import get_answer_type
from pipeline.domain.values.equality import plain_form
from pipeline.ledger import Ledger
from pipeline.reviews.attached_evidence import extract_pasted_text
from pipeline.reviews.matching import QuoteFinder
from pipeline.reviews.resolution import Resolution, resolve_log, select_active_reviews
from pipeline.reviews.subject_reviews import SubjectReviews

type _Label = tuple[str, tuple[str, ...]]  # an answer and its quotes


def list_reviewed_examples(job: Job, ledger: Ledger) -> list[Example]:
    return list(iterate_reviewed_examples(job, ledger))


def iterate_reviewed_examples(job: Job, ledger: Ledger) -> Iterator[Example]:
    """They depend on the reviews and the documents, never on current answers, so learning from them changes none."""
    questions = {question.id: question for question in job.questions}
    for subject in ledger.reviews.count_by_subject():
        if not (rows := ledger.subjects.load_rows(subject)):
            continue
        reviews = SubjectReviews(job, ledger, rows)
        any_snapshot = next(iter(reviews.snapshots.values()))
        labels = {
            question_id: label
            for question_id, log in sorted(reviews.logs.items())
            if question_id in questions
            and (label := _build_label(log, replace(any_snapshot, question=questions[question_id]), reviews, job))
        }
        if labels and reviews.passage_texts:
            answers = {question_id: answer for question_id, (answer, _) in labels.items()}
            quotes = {question_id: quotes for question_id, (_, quotes) in labels.items() if quotes}
            yield Example(subject=subject, passages=tuple(reviews.passage_texts), answers=answers, quotes=quotes)


def _build_label(log: Sequence[Review], current: FindingSnapshot, reviews: SubjectReviews, job: Job) -> _Label | None:
    """Only the question and the document keys of `current` are used."""
    decisions = [review for review in select_active_reviews(log) if review.decision in ANSWER_DECISIONS]
    if not decisions or (reviewed := decisions[-1].snapshot).question.meaning != current.question.meaning:
        return None
    resolution = resolve_log(log, reviewed, reviews.has_quote, job.sign_offs)
    answer, is_unchanged = reviewed.answer_text, reviewed.has_same_documents(current)
    if resolution.state == "accepted" and answer is not None:
        return (answer, reviewed.quotes) if is_unchanged or all(map(reviews.has_quote, reviewed.quotes)) else None
    # Without a quote, a label is valid only for exactly the text that the reviewer saw.
    if not (is_unchanged and reviewed.is_fully_read):
        return None
    if resolution.state == "accepted" and reviewed.finding["status"] == "not_found":
        return NOT_STATED, ()
    if resolution.state != "corrected" or not (correction := resolution.correction):
        return None
    return correction, () if correction == NOT_STATED else _select_quotes(resolution, reviewed, reviews.has_quote)


def _select_quotes(resolution: Resolution, reviewed: FindingSnapshot, has_quote: QuoteFinder) -> tuple[str, ...]:
    """Return the passages that a reviewer attached or pasted as a note or, failing that, the best cited ones."""
    corrections = [review for review in resolution.reviews if review.decision == "correct"]
    # An imported review's passages were found from its note, which is the more precise quote.
    selections = [review for review in corrections if review.file_sha256 is None]
    attached = [row["quote"] for review in selections for row in review.snapshot.attached_evidence]
    notes = [extract_pasted_text(review.note) for review in (*corrections, *resolution.notes) if review.note]
    if quotes := (*attached, *(note for note in notes if note and has_quote(note))):
        return tuple(dict.fromkeys(quotes))
    if reviewed.question.columns:
        return reviewed.quotes
    if get_answer_type(reviewed.question).allowed_answers:
        # Few reviewers paste. The first passage is often right, and cross-validation shows where it misleads.
        return reviewed.quotes[:1] if reviewed.finding["status"] == "unclear" else ()
    correction = plain_form(resolution.correction or "")
    return tuple(quote for quote in reviewed.quotes if f" {correction} " in f" {plain_form(quote)} ")
