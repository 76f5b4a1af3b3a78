"""The rows of the review queue and of an audit, each with all that a reviewer needs to decide it."""

from collections.abc import Mapping, Sequence
from typing import Any

from pipeline.domain.citations import format_location
from pipeline.domain.rows import EvidenceRow
from pipeline.publish.workbook import layout
from pipeline.publish.workbook.xlsx import XlsxWriter

MAX_QUOTES = 12
MAX_DOCUMENT_NAMES = 10

_FINDING_COLUMNS = (
    *("finding_id", "subject", "question_id", "question", "status", "answer", "model_answer", "missing"),
    *("outcome", "severity", "review"),
)


def build_queue_row(
    finding: Mapping[str, Any], evidence: Sequence[EvidenceRow], document_names: Sequence[str]
) -> dict[str, Any]:
    """The caller adds `why`, `what_to_do` and `row_code`."""
    return {
        **{name: finding[name] for name in _FINDING_COLUMNS},
        "quotes": format_quotes(evidence),
        "documents": "; ".join(_truncate(document_names, MAX_DOCUMENT_NAMES, "files")),
        "reviewed_by": finding["reviewer"],
        "earlier_notes": finding["review_note"],
    }


def format_quotes(evidence: Sequence[EvidenceRow]) -> str:
    quotes = list(dict.fromkeys(f"“{row['quote']}” ({format_location(row)})" for row in evidence))
    return "\n".join(_truncate(quotes, MAX_QUOTES, "in the evidence table"))


def add_queue_sheet(book: XlsxWriter, name: str, rows: Sequence[Mapping[str, Any]]) -> None:
    outcomes = [layout.colour_by_outcome(row["outcome"], row["outcome"]) for row in rows]
    book.add_sheet(name, layout.QUEUE, [{**layout.collect_columns(layout.QUEUE, rows), "outcome": outcomes}])


def _truncate(items: Sequence[str], count: int, noun: str) -> Sequence[str]:
    return items if len(items) <= count else [*items[:count], f"and {len(items) - count:,} more {noun}"]
