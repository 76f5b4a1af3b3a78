"""One publication in memory, updated with the decisions that were made since it was written."""

from collections import Counter
from functools import cached_property, lru_cache

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pipeline.analysis.scores import score_subject
from pipeline.application.browsing.search_terms import match_texts
from pipeline.application.reviewing import (
    QUEUE_EVIDENCE_COLUMNS,
    QUEUE_FINDING_COLUMNS,
    ReviewedSubject,
    compute_queue_priorities,
)
from pipeline.domain.job import Job
from pipeline.domain.manifest import Manifest
from pipeline.errors import CitebatchError
from pipeline.publish.location import read_bytes
from pipeline.publish.report.index import FindingIndex
from pipeline.publish.report.table_reader import TableReader
from pipeline.storage.locations import join_location

_TABLES = ("findings", "evidence", "subjects", "gaps", "documents", "reviews")


class LivePublication:
    """Holds the tables' bytes, so that it outlives the pruning of its run. Not thread-safe."""

    def __init__(self, output: str, manifest: Manifest) -> None:
        files = {}
        for table in (*_TABLES, "claims") if manifest["summaries"] else _TABLES:
            if (name := f"{table}.parquet") in manifest["files"]:
                location = join_location(output, "runs", manifest["run_id"], name)
                content = read_bytes(location)
                if content is None or len(content) != manifest["files"][name]["bytes"]:
                    raise CitebatchError(f"{location} is missing or damaged. Delete that run and run the job again.")
                files[name] = pa.py_buffer(content)
        self.index = FindingIndex(TableReader(manifest, files.__getitem__))
        reviewed_subjects = self.index.tables.read_columns("reviews", ["subject"])[0].to_pylist()
        self.applied_review_counts: dict[str, int] = Counter(reviewed_subjects)
        self._updated_quotes: dict[int, list[tuple[int, str]]] = {}  # (column, quote) pairs by row
        self._updated_priorities: dict[tuple[int, int], float | None] = {}
        self._match_published_quotes = lru_cache(maxsize=8)(self._search_published_quotes)

    def apply_subject(self, job: Job, subject: ReviewedSubject) -> None:
        index, rows = self.index, subject.rows
        if (row := index.row_indexes.get(rows["subject"])) is None:
            return
        index.update_subject(rows, score_subject(rows, job.questions))
        columns = index.column_indexes
        self._updated_quotes[row] = [
            (columns[quote["question_id"]], quote["quote"])
            for quote in rows["evidence"]
            if quote["question_id"] in columns
        ]
        for question_id in subject.findings.keys() & columns:
            self._updated_priorities[row, columns[question_id]] = subject.findings[question_id].priority

    def get_priorities(self) -> NDArray[np.float64]:
        """Return each cell's priority in the review queue; NaN where it has nothing to review."""
        while self._updated_priorities:
            cell, priority = self._updated_priorities.popitem()
            self._priorities[cell] = priority
        return self._priorities

    def get_confidence(self, subject: str, question_id: str) -> float | None:
        row, column = self.index.row_indexes.get(subject), self.index.column_indexes.get(question_id)
        if row is None or column is None:
            return None
        confidence: float | None = self._confidences[row * self.index.shape[1] + column].as_py()
        return confidence

    def match_quotes(self, pattern: str) -> NDArray[np.bool_]:
        """Return a mask of the cells that have a quote which matches `pattern`."""
        matches = self._match_published_quotes(pattern).copy()
        matches[list(self._updated_quotes)] = False
        updated = [(row, *pair) for row, pairs in self._updated_quotes.items() for pair in pairs]
        for position in np.flatnonzero(match_texts(pattern, [quote for _, _, quote in updated])):
            matches[updated[position][:2]] = True
        return matches

    def _search_published_quotes(self, pattern: str) -> NDArray[np.bool_]:
        quotes, cells = self._quotes
        matches = np.zeros(self.index.shape, np.bool_)
        matches.flat[cells[match_texts(pattern, quotes)]] = True
        return matches

    @cached_property
    def _quotes(self) -> tuple[pa.ChunkedArray, NDArray[np.intp]]:
        keys = ["subject", "question_id"]
        evidence = self.index.tables.read_columns("evidence", [*keys, "quote"], encoded=keys)
        return evidence["quote"], self.index.locate_cells(evidence)

    @cached_property
    def _confidences(self) -> pa.Array:
        return self.index.tables.read_columns("findings", ["confidence"])[0].combine_chunks()

    @cached_property
    def _priorities(self) -> NDArray[np.float64]:
        findings = self.index.tables.read_columns("findings", QUEUE_FINDING_COLUMNS)
        evidence = self.index.tables.read_columns("evidence", QUEUE_EVIDENCE_COLUMNS)
        priorities = compute_queue_priorities(findings, evidence).to_numpy(zero_copy_only=False)
        return np.array(priorities, np.float64).reshape(self.index.shape)
