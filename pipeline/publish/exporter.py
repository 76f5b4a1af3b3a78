"""The interface between a publication and the exporter of each file format."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from pipeline.domain.manifest import FindingState, Manifest, ManifestHeader
from pipeline.domain.rows import SubjectRows, SubjectScoreRow, SummaryRows
from pipeline.publish.fragments import FragmentCache
from pipeline.publish.validation import validate_subject

if TYPE_CHECKING:
    import pyarrow as pa

type Row = Mapping[str, Any]
type Stratum = tuple[str, str, str | None, bool]  # question id, status, basis, and whether `meets` is false
type Confidences = Mapping[Stratum, float]
type Changes = Mapping[str, Mapping[str, FindingState | None]]  # by subject and question id; None is a new question


@dataclass(frozen=True, slots=True, kw_only=True)
class PartitionRows:
    subjects: Sequence[SubjectRows]
    scores: Sequence[SubjectScoreRow]
    reviews: Sequence[Row] = ()
    answer_digests: Sequence[str] = ()  # of each subject's findings before review


@dataclass(kw_only=True)
class Partition:
    """Consecutive subjects, whose rows are loaded only to render a fragment that is not cached under `key`.

    `change`, `confidence` and the `previous_*` columns vary under one key, so they must not enter a fragment.
    """

    key: str
    subject_names: Sequence[str]
    question_ids: Sequence[str]
    cache: FragmentCache
    load_rows: Callable[[], PartitionRows]
    new_subjects: set[str] = field(default_factory=set)
    changes: Changes = field(default_factory=dict)  # the baseline state of each finding that differs from it

    @cached_property
    def rows(self) -> PartitionRows:
        rows = self.load_rows()
        for subject in rows.subjects:
            validate_subject(subject, self.question_ids)
        return rows

    @property
    def subjects(self) -> Sequence[SubjectRows]:
        return self.rows.subjects

    @property
    def scores(self) -> Sequence[SubjectScoreRow]:
        return self.rows.scores

    @cached_property
    def states(self) -> dict[str, dict[str, list[str | None]]]:
        """The fields of each finding's `FindingState`, by subject and question id."""
        return self.get_json("states", self._render_states)

    def get_fragment(self, name: str, render: Callable[[], bytes]) -> Path:
        return self.cache.get_fragment(self.key, name, render)

    def get_json[T](self, name: str, render: Callable[[], T]) -> T:
        return self.cache.get_json(self.key, name, render)

    def get_change_marks(self) -> list[str]:
        """Return the `change` column. An outcome alone does not mark a finding as changed."""
        if not (self.new_subjects or self.changes):
            return ["same"] * (len(self.subject_names) * len(self.question_ids))
        marks: list[str] = []
        for subject in self.subject_names:
            subject_marks = dict.fromkeys(self.question_ids, "new" if subject in self.new_subjects else "same")
            for question_id, previous in self.changes.get(subject, {}).items():
                if previous is None:
                    subject_marks[question_id] = "new"
                elif [previous.status, previous.answer] != self.states[subject][question_id][:2]:
                    subject_marks[question_id] = "changed"
            marks += subject_marks.values()
        return marks

    def _render_states(self) -> dict[str, dict[str, list[str | None]]]:
        return {
            rows["subject"]: {
                row["question_id"]: [row["status"], row["answer"], row["outcome"]] for row in rows["findings"]
            }
            for rows in self.subjects
        }


@dataclass(frozen=True, slots=True, kw_only=True)
class ExportContext:
    directory: Path
    output: str  # the run will be moved from `directory` to `<output>/runs/<run_id>`
    header: ManifestHeader
    schemas: Mapping[str, pa.Schema]
    summaries: Sequence[SummaryRows]
    confidences: Confidences


class Exporter(Protocol):
    """Writes the files of one format. It is constructed with an `ExportContext`."""

    def add_partition(self, partition: Partition) -> None:
        """Called once for each partition, in order of subject."""

    def finish(self, manifest: Manifest, summaries: Sequence[SummaryRows]) -> None:
        """Write the files. The Parquet tables are complete, and `summaries` has only the claims that stand."""
