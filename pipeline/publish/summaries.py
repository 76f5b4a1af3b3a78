"""Retracts each summary sentence whose sources do not stand in this publication."""

from collections.abc import Sequence

from pipeline.domain.rows import SummaryRows
from pipeline.publish.exporter import Partition
from pipeline.publish.states import select_standing_claims
from pipeline.publish.validation import validate_summary

_RETRACTION_REASON = "It rests on a claim that a reviewer overruled, or that no longer stands."


class SummaryFilter:
    def __init__(self, summaries: Sequence[SummaryRows]) -> None:
        self._summaries = summaries
        claims = [claim for summary in summaries for claim in summary["claims"]]
        # Ids are removed as the partitions stream by, so memory is proportional to the summaries.
        self._missing_ids = {source for claim in claims for source in claim["derived_from"]}
        self._missing_ids -= {claim["claim_id"] for claim in claims if not claim["retracted"]}
        self._missing_ids |= {row["evidence_id"] for summary in summaries for row in summary["evidence"]}

    def add_partition(self, partition: Partition) -> None:
        if self._missing_ids:
            self._missing_ids.difference_update(partition.get_json("standing-ids", lambda: _list_ids(partition)))

    def finish(self) -> Sequence[SummaryRows]:
        for summary in self._summaries:
            retracted = {row["claim_id"] for row in summary["evidence"] if row["evidence_id"] in self._missing_ids}
            retracted |= {row["claim_id"] for row in summary["claims"] if self._missing_ids & {*row["derived_from"]}}
            for claim in summary["claims"]:
                if claim["claim_id"] in retracted and not claim["retracted"]:
                    claim["retracted"], claim["reason"] = True, _RETRACTION_REASON
            summary["evidence"] = [row for row in summary["evidence"] if row["claim_id"] not in retracted]
            validate_summary(summary)
        return self._summaries


def _list_ids(partition: Partition) -> list[str]:
    ids: list[str] = []
    for claims, evidence in map(select_standing_claims, partition.subjects):
        ids += [claim["claim_id"] for claim in claims] + [row["evidence_id"] for row in evidence]
    return ids
