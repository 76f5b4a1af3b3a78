"""Compares the finding that a reviewer saw with the model's current finding."""

import re
from collections import Counter
from collections.abc import Callable, Hashable

from pipeline.domain.finding_snapshot import FindingSnapshot
from pipeline.domain.findings import ReasonCode
from pipeline.domain.questions import NOT_STATED, Question
from pipeline.domain.values import Value, parse_answer, parse_table_row, same_answer
from pipeline.domain.values.equality import plain_form

type QuoteFinder = Callable[[str], bool]

_NEGATIVE_AMOUNT = re.compile(r"(?<!\w)[-−–][$€£¥₹]")  # `plain_form` drops this sign
# The reasons for `partial` that come from the model's reply, not from the check or from unread pages.
_QUALIFICATION_CODES = frozenset(
    (
        *(ReasonCode.MISSING, ReasonCode.QUALIFIED, ReasonCode.UNPARSED_TEXT, ReasonCode.INFERRED),
        *(ReasonCode.ROW_COUNT_MISMATCH, ReasonCode.ROW_MALFORMED, ReasonCode.ROW_QUALIFIED),
    )
)


def is_same_statement(question: Question, first: str, second: str) -> bool:
    """Whether two answers differ in spelling only.

    This is stricter than `same_answer`, which lets one side omit a unit or a condition ("30" and "30 months").
    """
    if first == second:
        return True
    if question.columns:
        return count_rows(question, first) == count_rows(question, second)
    first_form, second_form = (_normalize_value(parse_answer(question, text)) for text in (first, second))
    return first_form == second_form and same_answer(question, first, second)


def count_rows(question: Question, table_text: str) -> Counter[Hashable]:
    return Counter(normalize_row(question, line) for line in table_text.splitlines())


def normalize_row(question: Question, line: str) -> Hashable:
    """Return a key that two spellings of one table row share."""
    cells = parse_table_row(question, line)
    return tuple(map(_normalize_value, cells.values())) if cells else line


def _normalize_value(value: Value) -> Hashable:
    items = frozenset(map(plain_form, value.text.split("|")))
    return items, value.number, value.date, len(_NEGATIVE_AMOUNT.findall(value.text))


def has_same_answer(reviewed: FindingSnapshot, current: FindingSnapshot) -> bool:
    """Whether the same answer is shown or, without an answer, the same kind of gap."""
    if reviewed.answer_text is None or current.answer_text is None:
        return reviewed.answer_text == current.answer_text and reviewed.finding["status"] == current.finding["status"]
    return is_same_statement(current.question, reviewed.answer_text, current.answer_text)


def has_same_model_output(reviewed: FindingSnapshot, current: FindingSnapshot) -> bool:
    """Whether the model still says what was reviewed, even if a newer parser or grader presents it differently."""
    before, after = reviewed.finding, current.finding
    if has_same_answer(reviewed, current):
        return True
    if before["model_answer"] and before["model_answer"] == after["model_answer"] and not current.items:
        return True
    return bool(before["custom_id"]) and before["custom_id"] == after["custom_id"]


def has_same_question(reviewed: FindingSnapshot, current: FindingSnapshot) -> bool:
    """A repeated wording ("If yes, give details.") is identified by its context, which version 1 did not store."""
    old_names, new_names = ([column.name for column in snapshot.question.columns] for snapshot in (reviewed, current))
    return (
        reviewed.finding["question"] == current.finding["question"]
        and reviewed.question.context in ("", current.question.context)
        and old_names == new_names
    )


def repeats_overruled_answer(reviewed: FindingSnapshot, correction: str | None, current: FindingSnapshot) -> bool:
    """Whether `current` is `reviewed` in other words or, for a table, still has a fault that `correction` removed."""
    if current.items:
        texts = reviewed.table_text, correction if correction != NOT_STATED else None, current.table_text
        reviewed_rows, corrected_rows, current_rows = (count_rows(current.question, text or "") for text in texts)
        removed_rows, added_rows = reviewed_rows - corrected_rows, corrected_rows - reviewed_rows
        return bool(removed_rows & (current_rows - corrected_rows) or added_rows - current_rows)
    before, after = reviewed.finding["answer"], current.finding["answer"]
    return bool(before and after and same_answer(current.question, before, after))


def is_acceptance_valid(reviewed: FindingSnapshot, current: FindingSnapshot, has_quote: QuoteFinder | None) -> bool:
    """An accepted answer depends on its quotes. An accepted gap has none, so it depends on all the documents."""
    if not has_same_answer(reviewed, current) or _has_unseen_qualification(reviewed, current):
        return False
    if reviewed.has_same_documents(current):
        return True
    quotes = reviewed.quotes if current.finding["answer"] is not None else ()
    return bool(quotes) and has_quote is not None and all(map(has_quote, quotes))


def _has_unseen_qualification(reviewed: FindingSnapshot, current: FindingSnapshot) -> bool:
    before, after = reviewed.finding, current.finding
    if after["status"] != "partial":
        return False
    codes = _QUALIFICATION_CODES.intersection(after["reason_codes"] or ())
    if after["custom_id"] != before["custom_id"]:
        is_newly_partial = before["status"] != "partial" and current.is_fully_read
        return is_newly_partial or (bool(codes) and after["missing"] != before["missing"])
    # The same reply, of which an earlier parser dropped a part. A qualifier within `answer` was visible.
    if after["model_answer"] == before["answer"]:
        codes -= {ReasonCode.QUALIFIED}
    return bool(codes) and not before["missing"]
