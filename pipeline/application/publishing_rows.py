"""The finished rows of a job, in partitions that a publication loads only if they changed."""

import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import partial
from operator import itemgetter

from pipeline import __version__
from pipeline.analysis.scores import score_subject
from pipeline.application.final_rows import finalize_rows
from pipeline.domain.ids import digest
from pipeline.domain.job import Job
from pipeline.domain.reviews import ReviewRow
from pipeline.domain.rows import SummaryRows
from pipeline.ledger import Ledger, inventory
from pipeline.publish.carried import CarriedColumns
from pipeline.publish.exporter import Partition, PartitionRows
from pipeline.publish.fragments import FragmentCache
from pipeline.publish.validation import InvalidRowsError
from pipeline.reviews.overlay import ReviewOverlay

MIN_FINDINGS_PER_PARTITION = 1280
_ANSWER_FIELDS = itemgetter("question_id", "status", "answer", "custom_id")


class FinishedRows:
    """The ledger's rows with reviews, outcomes and carried columns."""

    def __init__(self, job: Job, ledger: Ledger, today: date, *, sample_only: bool) -> None:
        self._job = job
        self._ledger = ledger
        self._today = today
        self._overlay = ReviewOverlay(job, ledger, today)
        self._duplicates = inventory.find_duplicates(ledger.database)
        # The whole metadata sheet counts, so that the columns do not depend on which documents exist today.
        sheet_columns = (name for metadata in job.metadata.values() for name in metadata.extra)
        self.carried = CarriedColumns(job.questions, [*sheet_columns, *inventory.list_attribute_names(ledger.database)])
        self.has_date_rules = any(
            question.max_age or re.search(r"\btoday\b", f"{question.expect} {question.when}", re.IGNORECASE)
            for question in job.questions
        )
        self._cache = FragmentCache(job.state)
        self._sample_only = sample_only
        self._live_keys: set[str] = set()
        self._subject_names: dict[str, list[str]] = {}  # by partition key
        settings = digest(
            __version__, repr(job.questions), self.carried.names_by_table, job.output, job.link_base, job.sign_offs
        )
        revisions = inventory.iter_subject_revisions(ledger.database, sample_only=sample_only)
        for group in _split_subjects(revisions, max(1, MIN_FINDINGS_PER_PARTITION // len(job.questions))):
            self._subject_names[self._compute_key(settings, group)] = [name for name, _ in group]

    @property
    def partition_keys(self) -> list[str]:
        return list(self._subject_names)

    def iter_partitions(self) -> Iterator[Partition]:
        question_ids = [question.id for question in self._job.questions]
        for key, names in self._subject_names.items():
            load_rows = partial(self._load_rows, names)
            yield Partition(
                key=key, subject_names=names, question_ids=question_ids, cache=self._cache, load_rows=load_rows
            )

    def load_summaries(self) -> list[SummaryRows]:
        summaries = [] if self._sample_only else list(self._ledger.summaries.rows())
        for row in (row for summary in summaries for row in summary["evidence"]):
            self.carried.add_to_document_rows([row], self._load_attributes(row["subject"]))
        return summaries

    def iter_orphaned_reviews(self) -> Iterator[ReviewRow]:
        """Yield the reviews of the subjects that are not in this publication."""
        orphans = set(self._overlay.reviewed_subjects).difference(*self._subject_names.values())
        for subject in sorted(orphans):
            yield from self._overlay.get_review_rows(subject)

    def commit_cache(self) -> None:
        self._cache.commit(None if self._sample_only else self._live_keys)

    def _compute_key(self, settings: str, revisions: Sequence[tuple[str, str | None]]) -> str:
        inputs = []
        for name, revision in revisions:
            if revision is None:
                raise InvalidRowsError(f"subject {name!r}", "it has no findings")
            inputs.append((name, revision, self._overlay.get_subject_revision(name), self._duplicates.get(name)))
        key = digest(settings, inputs)
        if self.has_date_rules:
            # The key depends on what the date does to the rows, so a day that changes nothing publishes nothing.
            self._live_keys.add(daily_key := digest(key, self._today))
            names = [name for name, _ in revisions]
            key = digest(key, self._cache.get_json(daily_key, "digest", lambda: self._digest_findings(names)))
        self._live_keys.add(key)
        return key

    def _digest_findings(self, names: Sequence[str]) -> str:
        return digest([(rows["findings"], rows["gaps"]) for rows in self._load_rows(names).subjects])

    def _load_rows(self, names: Sequence[str]) -> PartitionRows:
        subjects, scores, answer_digests = [], [], []
        for name in names:
            rows = self._ledger.subjects.load_rows(name)
            assert rows is not None
            # A stored format: the history compares it with the digests of earlier versions.
            document_ids = [document["document_id"] for document in rows["documents"]]
            answer_digests.append(digest(list(map(_ANSWER_FIELDS, rows["findings"])), document_ids))
            self._overlay.apply(rows)
            finalize_rows(rows, self._job, self._today)
            for document in rows["documents"]:
                document["duplicate_of"] = self._duplicates.get(name, {}).get(document["document"])
            scores.append(score := score_subject(rows, self._job.questions))
            self.carried.add_to_subject(rows, score, self._load_attributes(name))
            subjects.append(rows)
        return PartitionRows(
            subjects=subjects,
            scores=scores,
            reviews=[row for name in names for row in self._overlay.get_review_rows(name)],
            answer_digests=answer_digests,
        )

    def _load_attributes(self, subject: str) -> dict[str, dict[str, str]]:
        documents = self._ledger.subjects.get(subject).documents if self.carried.subject_columns else []
        return {document.name: dict(document.attributes) for document in documents}


def _split_subjects[T](subjects: Iterable[tuple[str, T]], min_size: int) -> Iterator[list[tuple[str, T]]]:
    """A partition ends at a name with a certain hash, so adding a subject seldom moves another boundary."""
    group: list[tuple[str, T]] = []
    for subject in subjects:
        group.append(subject)
        is_boundary = zlib.crc32(subject[0].encode()) % min_size == 0
        if len(group) >= (min_size if is_boundary else 4 * min_size):
            yield group
            group = []
    if group:
        yield group
