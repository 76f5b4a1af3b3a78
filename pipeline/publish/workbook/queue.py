"""Selects the most urgent findings of a publication, without loading a partition that has not changed."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from pipeline.domain.ids import digest
from pipeline.domain.review_queue import QueueFeatures, compute_priority, describe_queue_entry
from pipeline.publish.exporter import ExportContext, Partition
from pipeline.publish.states import OVERRULED
from pipeline.publish.workbook.sheets import SheetRows

# Every review changes the confidences slightly. Rounding them keeps the selection, and so its fragments, the same.
_CONFIDENCE_STEP = 0.05


class _Selection(NamedTuple):
    path: Path  # of the fragment with the rows
    priorities: list[float]  # one for each row


class QueueSelector:
    def __init__(self, context: ExportContext, limit: int) -> None:
        self.queue_length = 0
        self._limit = limit
        self._confidences = context.confidences
        self._expectations = {question["id"]: question["expect"] for question in context.header["questions"]}
        self._priority_counts: Counter[float] = Counter()
        self._selections: list[_Selection] = []
        self._compute_priority = cache(self._compute_selection_priority)

    def add_partition(self, partition: Partition, load_rows: Callable[[], SheetRows]) -> None:
        """Keep the findings that are more urgent than the last of the `limit` best in earlier partitions."""
        threshold = self._find_threshold()
        priorities: dict[int, float] = {}
        for key, indexes in partition.get_json("workbook-queue", lambda: load_rows().group_queue_features()).items():
            if (priority := self._compute_priority(key)) is not None:
                self.queue_length += len(indexes)
                self._priority_counts[priority] += len(indexes)
                priorities |= dict.fromkeys(indexes, priority) if priority > threshold else {}
        if selected := sorted(priorities):
            path = partition.get_fragment(
                f"workbook-queue-{digest(selected)}", lambda: orjson.dumps(load_rows().build_queue_rows(selected))
            )
            self._selections.append(_Selection(path, [priorities[index] for index in selected]))

    def build_rows(self) -> list[dict[str, Any]]:
        """Most urgent first, and otherwise in subject order."""
        candidates = sorted(
            (-priority, selection_index, row_index)
            for selection_index, selection in enumerate(self._selections)
            for row_index, priority in enumerate(selection.priorities)
        )
        row_indexes = defaultdict(list)
        for _, selection_index, row_index in sorted(candidates[: self._limit], key=lambda candidate: candidate[1:]):
            row_indexes[selection_index].append(row_index)
        rows = []
        for selection_index, indexes in row_indexes.items():
            stored_rows = orjson.loads(self._selections[selection_index].path.read_bytes())
            rows += [self._describe_row(stored_rows[index]) for index in indexes]
        return sorted(rows, key=lambda row: -row["priority"])

    def _find_threshold(self) -> float:
        total = 0
        for priority, count in sorted(self._priority_counts.items(), reverse=True):
            if (total := total + count) >= self._limit:
                return priority
        return -1.0

    def _compute_selection_priority(self, key: str) -> float | None:
        question_id, values = orjson.loads(key)
        features = QueueFeatures._make(values)
        if (confidence := self._get_confidence(question_id, features)) is not None:
            features = features._replace(confidence=round(confidence / _CONFIDENCE_STEP) * _CONFIDENCE_STEP)
        return compute_priority(features)

    def _get_confidence(self, question_id: str, features: QueueFeatures) -> float | None:
        key = question_id, features.status, features.basis, features.meets is False
        return None if features.review in OVERRULED else self._confidences.get(key)

    def _describe_row(self, row: dict[str, Any]) -> dict[str, Any]:
        features = QueueFeatures._make(row["features"])
        features = features._replace(confidence=self._get_confidence(row["question_id"], features))
        expect = self._expectations[row["question_id"]]
        reasons, advice, priority = describe_queue_entry(row, features, expect=expect, gap_detail=row["gap_detail"])
        what_to_do = f"{advice} The sheet Items has its rows." if row["is_table"] else advice
        return row | {
            "confidence": features.confidence,
            "why": " ".join(reasons),
            "what_to_do": what_to_do,
            "priority": priority,
        }
