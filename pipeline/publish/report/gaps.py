"""The gaps table, grouped by cause."""

from typing import Any

import numpy as np

from pipeline.domain.reviews import NO_ACTION
from pipeline.publish.report.table_reader import TableReader, encode_column
from pipeline.publish.states import STATES

MAX_EXAMPLES = 20

_ENCODED_COLUMNS = ("subject", "question_id", "document", "kind", "detail", "action")


def summarize_gaps(tables: TableReader) -> list[dict[str, Any]]:
    """Return the causes of documents' gaps and then those of findings' gaps, each most frequent first."""
    gaps = tables.read_columns("gaps", _ENCODED_COLUMNS, encoded=_ENCODED_COLUMNS)
    kind_codes, kinds = encode_column(gaps["kind"])
    action_codes, actions = encode_column(gaps["action"])
    is_signed_off = np.array([action.startswith(NO_ACTION) for action in actions], np.bool_)
    is_document_gap = gaps["question_id"].is_null().to_numpy()
    gaps = gaps.combine_chunks()
    causes = []
    for of_document in (True, False):
        rows_by_kind = [
            np.flatnonzero((kind_codes == code) & (is_document_gap == of_document)) for code in range(len(kinds))
        ]
        for kind, rows in sorted(zip(kinds, rows_by_kind, strict=True), key=lambda pair: (-len(pair[1]), pair[0])):
            if not len(rows):
                break
            action_counts = np.bincount(action_codes[rows], minlength=len(actions))
            open_counts = action_counts * ~is_signed_off
            label = STATES[kind].label if kind in STATES and not of_document else kind.replace("_", " ")
            causes.append(
                {
                    "label": f"Document: {label}" if of_document else label,
                    "count": len(rows),
                    "signed_off_count": int(action_counts[is_signed_off].sum()),
                    "action": actions[open_counts.argmax()] if open_counts.any() else None,
                    "is_listed": of_document or kind == "failed",
                    "examples": [_describe_gap(gap) for gap in gaps.take(rows[:MAX_EXAMPLES]).to_pylist()],
                }
            )
    return causes


def _describe_gap(gap: dict[str, Any]) -> dict[str, str]:
    names = dict.fromkeys(filter(None, (gap["subject"], gap["question_id"] or gap["document"])))
    return {"title": ", ".join(names), "detail": gap["detail"]}
