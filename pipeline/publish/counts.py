"""Counts the findings of a publication for its manifest."""

from collections import Counter
from collections.abc import Callable
from operator import itemgetter
from typing import Any, NamedTuple, get_args

from pipeline.domain.manifest import Manifest, ManifestHeader
from pipeline.domain.questions import Severity
from pipeline.domain.rows import FindingOutcome
from pipeline.publish.exporter import Partition
from pipeline.publish.states import STATUSES


class _Facets(NamedTuple):
    question_id: str
    status: str
    complete: bool
    review: str | None
    meets: bool | None
    outcome: str | None
    severity: str | None


class FindingCounter:
    def __init__(self) -> None:
        self._subject_count = 0
        self._counts: Counter[tuple[Any, ...]] = Counter()
        self._change_counts = Counter(new=0, changed=0, same=0)

    def add_partition(self, partition: Partition) -> None:
        def count_facets() -> list[tuple[tuple[Any, ...], int]]:
            findings = (finding for rows in partition.subjects for finding in rows["findings"])
            return list(Counter(map(itemgetter(*_Facets._fields), findings)).items())

        self._subject_count += len(partition.subject_names)
        self._counts.update({tuple(facets): count for facets, count in partition.get_json("counts", count_facets)})
        self._change_counts.update(partition.get_change_marks())

    def build_manifest(self, header: ManifestHeader, *, new_failure_count: int) -> Manifest:
        """`summaries` and `files` are left empty."""
        statuses = self._count_by(lambda facets: facets.status)
        by_question = self._count_by(lambda facets: (facets.question_id, facets.status))
        outcomes = self._count_by(lambda facets: facets.outcome)
        severities = self._count_by(lambda facets: facets.outcome == "fail" and facets.severity)
        reviews = self._count_by(lambda facets: facets.review)
        # A question that does not apply needs no answer, so it neither lowers nor raises the coverage.
        completeness = self._count_by(lambda facets: None if facets.status == "not_applicable" else facets.complete)
        applicable_count = completeness[True] + completeness[False]
        return {
            **header,
            "questions": [
                {**question, "counts": {status: by_question[question["id"], status] for status in STATUSES}}
                for question in header["questions"]
            ],
            "subjects": self._subject_count,
            "findings": statuses.total(),
            "counts": {status: statuses[status] for status in STATUSES},
            "coverage": completeness[True] / applicable_count if applicable_count else 1.0,
            "failing_expect": self._count_by(lambda facets: facets.meets)[False],
            "outcomes": {outcome: outcomes[outcome] for outcome in get_args(FindingOutcome)},
            "failures_by_severity": {severity: severities[severity] for severity in get_args(Severity)},
            "new_failures": new_failure_count,
            "changes": dict(self._change_counts),
            "reviews": {review: reviews[review] for review in sorted(filter(None, reviews))},
            "summaries": {},
            "files": {},
        }

    def _count_by(self, get_key: Callable[[_Facets], object]) -> Counter[Any]:
        totals: Counter[Any] = Counter()
        for facets, count in self._counts.items():
            totals[get_key(_Facets(*facets))] += count
        return totals
