"""Interprets the review columns of workbook rows. No I/O."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from pipeline.domain.finding_snapshot import FindingSnapshot, format_table_rows
from pipeline.domain.questions import NOT_STATED
from pipeline.domain.reviews import Decision
from pipeline.domain.values import parse_date
from pipeline.reviews.decisions import InvalidReviewError
from pipeline.reviews.matching import count_rows, is_same_statement
from pipeline.reviews.row_matching import SheetEntry, matches_cell_text

_ACTIONS: dict[str, Decision] = {
    "accept": "accept",
    "accepted": "accept",
    "reject": "reject",
    "rejected": "reject",
    "correct": "correct",
    "corrected": "correct",
    "waive": "waive",
    "waived": "waive",
    "note": "note",
    "undo": "undo",
}


def parse_action(entry: SheetEntry) -> Decision:
    """A corrected answer or a note needs no decision beside it."""
    if not entry.decision:
        return "correct" if entry.corrected_answer else "note"
    if action := _ACTIONS.get(entry.decision.casefold().rstrip(".")):
        return action
    raise InvalidReviewError(f"{entry.decision!r} is not a decision. Write accept, reject, correct or waive.")


def parse_expiry(entry: SheetEntry) -> date | None:
    if not entry.expires_on:
        return None
    if day := parse_date(entry.expires_on):
        return date.fromisoformat(day)
    raise InvalidReviewError(f"expires_on is {entry.expires_on!r}, which is not an unambiguous date. Write YYYY-MM-DD.")


def merge_table_entries(entries: Sequence[SheetEntry], shown: FindingSnapshot) -> SheetEntry:
    """Convert one reviewer's decisions on the rows of a table into one decision on the finding.

    `reject` removes a row, and `corrected_answer` replaces it with one or more lines.
    """
    lines = format_table_rows(shown.items, [column.name for column in shown.question.columns])
    replacements: dict[str, str] = {}
    for entry in entries:
        action = parse_action(entry)
        if entry.item_id not in lines:
            raise InvalidReviewError(f"The table has no row {entry.item_id}. Review it in the newest workbook.")
        if action in ("waive", "undo") or (action == "correct" and not entry.corrected_answer):
            raise InvalidReviewError("A table row takes accept, reject or a corrected_answer.")
        line, cell = lines[entry.item_id], entry.answer
        is_unedited = cell is None or matches_cell_text(cell, line) or is_same_statement(shown.question, cell, line)
        if action in ("accept", "note") and not is_unedited:
            raise InvalidReviewError(
                f"The row cell was changed from {line!r} to {cell!r}. "
                "Restore it, and enter the new row under corrected_answer."
            )
        if action != "note":
            replacement = entry.corrected_answer or (line if action == "accept" else "")
            if replacements.setdefault(entry.item_id, replacement) != replacement:
                raise InvalidReviewError(f"The row {entry.item_id} has two different decisions. Clear one.")
    notes = "\n".join(dict.fromkeys(entry.review_note for entry in entries if entry.review_note))
    merged = replace(entries[0], decision="", corrected_answer="", review_note=notes, answer=None, item_id="")
    if not replacements:
        return merged
    if len(replacements) < len(lines) and replacements.items() <= lines.items():
        raise InvalidReviewError("Only some rows of the table are accepted. Accept all of them, or the finding.")
    return replace(merged, corrected_answer="\n".join(filter(None, (lines | replacements).values())) or NOT_STATED)


def check_row_edits_kept(entries: Sequence[SheetEntry], shown: FindingSnapshot, earlier_correction: str) -> None:
    """Refuse `entries` if they would revert a row edit of `earlier_correction`, which `shown` does not reflect."""
    question = shown.question
    lines = format_table_rows(shown.items, [column.name for column in question.columns])
    decided_ids = {entry.item_id for entry in entries if parse_action(entry) != "note"}
    shown_rows, earlier_rows = count_rows(question, shown.table_text), count_rows(question, earlier_correction)
    undecided_rows = count_rows(question, "\n".join(line for key, line in lines.items() if key not in decided_ids))
    new_rows = count_rows(question, merge_table_entries(entries, shown).corrected_answer)
    # An added row may be dropped only where it replaced a row that is now decided again.
    if undecided_rows - earlier_rows or (earlier_rows - shown_rows - new_rows and not shown_rows - earlier_rows):
        raise InvalidReviewError(
            "The same reviewer has changed other rows of this table since this workbook was published, and this "
            "would revert them. Review it in the newest workbook."
        )
