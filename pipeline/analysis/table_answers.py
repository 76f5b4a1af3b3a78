"""The rows of a `table` answer, and the merging of the tables from a subject's parts."""

from collections import Counter
from collections.abc import Sequence

from pipeline.domain.findings import Answer, Reason, ReasonCode, TableRow
from pipeline.domain.questions import CONFLICTING, NOT_APPLICABLE, NOT_STATED, UNCLEAR, Question
from pipeline.domain.tasks import Claim
from pipeline.domain.values import parse_row_count, parse_table_row


def parse_table(question: Question, answer: Answer) -> Answer:
    """Return `answer` with its rows, and with a reason for each way in which they may be incomplete."""
    if answer.value.text in (NOT_STATED, CONFLICTING, UNCLEAR):
        return answer
    row_claims = [claim for claim in answer.section.claims if claim.is_row]
    rows, reasons = [], []
    for claim in row_claims:
        if (cells := parse_table_row(question, claim.text)) is None:
            reasons.append(Reason(ReasonCode.ROW_MALFORMED, claim.text))
            continue
        rows.append(TableRow(claim.text, cells))
        if any(value.qualified or value.text in (CONFLICTING, UNCLEAR) for value in cells.values()):
            reasons.append(Reason(ReasonCode.ROW_QUALIFIED, claim.text))
    stated_count = parse_row_count(answer.section.answer)
    if stated_count != len(row_claims) and (row_claims or stated_count):
        reasons.append(Reason(ReasonCode.ROW_COUNT_MISMATCH, answer.section.answer))
    return answer._replace(table_rows=tuple(rows), table_reasons=tuple(reasons))


def is_empty_table(answer: Answer) -> bool:
    section, value = answer.section, answer.value
    has_caveat = answer.table_reasons or section.missing or section.unparsed_text or value.qualified
    return not (answer.table_rows or has_caveat) and (value.text == NOT_APPLICABLE or parse_row_count(value.text) == 0)


def flag_dropped_rows(settled: Answer, merged: Answer) -> Answer:
    """`merged` has the rows that the same model found in the subject's parts, before it settled their disagreement."""
    if len(settled.table_rows) >= len(merged.table_rows):
        return settled
    reason = Reason(ReasonCode.ROW_COUNT_MISMATCH, f"{len(merged.table_rows)} rows")
    return settled._replace(table_reasons=(*settled.table_reasons, reason))


def merge_table_rows(answers: Sequence[Answer]) -> tuple[tuple[TableRow, ...], tuple[Claim, ...]]:
    """Return the rows of all parts, and their claims.

    Parts overlap, so a row that an earlier part has is the same row. Equal rows within one part are separate rows.
    """
    rows: list[TableRow] = []
    claims: list[Claim] = []
    merged_counts: Counter[tuple[object, ...]] = Counter()
    first_texts: dict[tuple[object, ...], str] = {}
    for answer in answers:
        part_counts: Counter[tuple[object, ...]] = Counter()
        merged_texts = {}
        for row in answer.table_rows:
            key = make_row_key(row)
            merged_texts[row.claim_text] = text = first_texts.setdefault(key, row.claim_text)
            part_counts[key] += 1
            if part_counts[key] > merged_counts[key]:
                rows.append(row._replace(claim_text=text))
        merged_counts |= part_counts
        claims += [claim._replace(text=merged_texts.get(claim.text, claim.text)) for claim in answer.section.claims]
    return tuple(rows), tuple(claims)


def make_row_key(row: TableRow) -> tuple[object, ...]:
    return tuple(cell.date or " ".join(cell.text.casefold().split()) for cell in row.cells.values())
