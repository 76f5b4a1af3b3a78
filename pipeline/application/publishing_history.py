"""Compares a publication with earlier ones, and records it in the job's history."""

import re
from collections.abc import Iterable, Iterator
from datetime import date
from itertools import starmap

from pipeline.application.publishing_rows import FinishedRows
from pipeline.domain.ids import digest
from pipeline.domain.job import Job
from pipeline.domain.manifest import ChangeRow, FindingState
from pipeline.domain.publication_status import PublicationStatus
from pipeline.errors import UsageError
from pipeline.ledger import Ledger
from pipeline.ledger.baseline import PublishedRun, SubjectDigests
from pipeline.publish.exporter import Changes, Partition

_TAG = re.compile(r"\S(.{0,98}\S)?")


def validate_baseline(job: Job, ledger: Ledger, tag: str | None) -> None:
    """Raise `UsageError` if `tag` is malformed, or `job.compare_to` is neither `tag` nor an existing tag."""
    if tag is not None and not (_TAG.fullmatch(tag) and tag.isprintable()):
        raise UsageError(f"The tag {tag!r} is not valid. Give 1 to 100 printable characters, such as 2027-Q1.")
    tags = ledger.baseline.get_tags()
    if job.compare_to not in (None, tag, *tags):
        known = f"The tags are: {', '.join(tags)}." if tags else "There is no tagged run yet."
        raise UsageError(
            f"compare_to is {job.compare_to!r}, but no finished run has that tag. {known} "
            "Correct compare_to, or create the tag with `citebatch run --tag`."
        )


def is_recorded(status: PublicationStatus) -> bool:
    return status.final and status.finished and status.sample is None


class RunComparison:
    """A publication with no new answers restates the last run and keeps its baseline, so its change marks stay."""

    def __init__(
        self, job: Job, ledger: Ledger, rows: FinishedRows, status: PublicationStatus, run_id: str, today: date
    ) -> None:
        self.new_failure_count = 0
        self._history = history = ledger.baseline
        self._is_recorded = is_recorded(status)
        self._last_number = (last := history.get_last_run()).number
        review_revision = ledger.reviews.revision()
        is_date_change = (
            (rows.has_date_rules or review_revision > 0)
            and last.as_of not in (None, today.isoformat())
            and last.review_revision == review_revision
        )
        is_restatement = not (is_date_change or self._has_new_answers(rows.iter_partitions()))
        self._run = PublishedRun(
            number=last.number + 1,
            run_id=run_id,
            baseline_number=last.baseline_number if is_restatement else last.number,
            as_of=today.isoformat(),
            review_revision=review_revision,
            is_review_only=status.is_review_only,
            tag=status.tag,
        )
        tagged_number = history.get_tags().get(job.compare_to or "")
        self.compare_to = job.compare_to if tagged_number else None
        self._baseline_number = tagged_number or self._run.baseline_number
        # A failure is new until a `run` has reported it, whatever was published for reviewers in between.
        self._failure_baseline_number = tagged_number or history.get_last_run(include_review_only=False).number
        numbers = {self._baseline_number, self._failure_baseline_number, self._last_number}
        self._previous_names = {number: history.find_previous_names(number) for number in numbers}
        removed_names = history.list_removed_subjects(self._baseline_number) if status.sample is None else []
        self.removed_subjects = sorted({*removed_names} - {*self._previous_names[self._baseline_number].values()})
        history.discard_draft()

    def compare(self, partition: Partition) -> Partition:
        digests = _get_digests(partition)
        stored_digests = {number: self._load_digests(partition, number) for number in self._previous_names}
        differences = {n: self._find_differences(partition, digests, stored, n) for n, stored in stored_digests.items()}
        partition.new_subjects, partition.changes = differences[self._baseline_number]
        self.new_failure_count += _count_new_failures(partition, *differences[self._failure_baseline_number])
        if self._is_recorded:
            stored = stored_digests[self._last_number]
            versions = [(name, own, partition.states[name]) for name, own in digests.items() if stored.get(name) != own]
            if versions:
                changes = self._build_change_rows(partition, differences[self._last_number][1])
                self._history.add_to_draft(self._run.number, versions, changes)
        return partition

    def iter_change_rows(self) -> Iterator[ChangeRow]:
        yield from self._history.iter_changes(self._run.number)

    def commit(self) -> None:
        if self._is_recorded:
            self._history.commit_draft(self._run)

    def _has_new_answers(self, partitions: Iterable[Partition]) -> bool:
        for partition in partitions:
            stored = self._load_digests(partition, self._last_number)
            if stored.keys() != {*partition.subject_names} or any(
                stored[name].answers != own.answers for name, own in _get_digests(partition).items()
            ):
                return True
        return bool(self._history.list_removed_subjects(self._last_number))

    def _load_digests(self, partition: Partition, run_number: int) -> dict[str, SubjectDigests]:
        return self._history.get_digests(run_number, partition.subject_names[0], partition.subject_names[-1])

    def _find_differences(
        self,
        partition: Partition,
        digests: dict[str, SubjectDigests],
        stored: dict[str, SubjectDigests],
        run_number: int,
    ) -> tuple[set[str], Changes]:
        changes: dict[str, dict[str, FindingState | None]] = {}
        previous_names = self._previous_names[run_number]
        for name in partition.subject_names:
            if name in previous_names or (name in stored and stored[name].states != digests[name].states):
                previous_states = self._history.get_states(run_number, previous_names.get(name, name))
                for question_id, state in partition.states[name].items():
                    previous = previous_states.get(question_id)
                    # Format 1 stored no outcome. It counts as unchanged if the status and the answer are.
                    if previous is None or previous != state[: len(previous)]:
                        previous_state = FindingState._make([*previous, None][:3]) if previous else None
                        changes.setdefault(name, {})[question_id] = previous_state
        return {name for name in digests if name not in stored and name not in previous_names}, changes

    def _build_change_rows(self, partition: Partition, changes: Changes) -> Iterator[ChangeRow]:
        for subject, previous_states in changes.items():
            for question_id, previous in previous_states.items():
                if previous:
                    state = FindingState._make(partition.states[subject][question_id])
                    yield ChangeRow(
                        run_id=self._run.run_id or "",
                        subject=subject,
                        question_id=question_id,
                        status=state.status,
                        previous_status=previous.status,
                        answer=state.answer,
                        previous_answer=previous.answer,
                        outcome=state.outcome,
                        previous_outcome=previous.outcome,
                    )


def _get_digests(partition: Partition) -> dict[str, SubjectDigests]:
    def compute_digests() -> list[tuple[str, str]]:
        return list(zip(partition.rows.answer_digests, map(digest, partition.states.values()), strict=True))

    digests = starmap(SubjectDigests, partition.get_json("digests", compute_digests))
    return dict(zip(partition.subject_names, digests, strict=True))


def _count_new_failures(partition: Partition, new_subjects: set[str], changes: Changes) -> int:
    states = [state for subject in new_subjects for state in partition.states[subject].values()]
    states += [
        partition.states[subject][question_id]
        for subject, previous_states in changes.items()
        for question_id, previous in previous_states.items()
        if previous is None or previous.outcome != "fail"
    ]
    return sum(outcome == "fail" for _, _, outcome in states)
