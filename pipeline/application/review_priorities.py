"""Computes the queue priority of every finding of a publication."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.domain.review_queue import QUEUE_FINDING_COLUMNS, QueueFeatures, compute_priority


def compute_queue_priorities(findings: pa.Table, evidence: pa.Table) -> pa.Array:
    """Return one value for each row of `findings`, null if it is not in the queue.

    The tables need `QUEUE_FINDING_COLUMNS` and `QUEUE_EVIDENCE_COLUMNS`. Each distinct set of features is scored once.
    """
    columns = {name: findings[name] for name in QUEUE_FINDING_COLUMNS[1:]}
    columns["reason_codes"] = pc.binary_join(columns["reason_codes"], " ")
    cited_ids = {
        "has_quotes": evidence["finding_id"],
        "has_ocr": evidence["finding_id"].filter(evidence["ocr"]),
        "has_uncertain_layout": evidence["finding_id"].filter(evidence["layout_uncertain"]),
    }
    for name, finding_ids in cited_ids.items():
        is_cited = pc.is_in(findings["finding_id"], value_set=pc.unique(finding_ids)) if len(finding_ids) else None
        columns[name] = pa.repeat(False, len(findings)) if is_cited is None else is_cited
    table = pa.table({**columns, "index": np.arange(len(findings))})
    groups = table.group_by(list(columns), use_threads=False).aggregate([("index", "list")])
    priorities = np.full(len(findings), np.nan)
    for row, indexes in zip(groups.select(list(columns)).to_pylist(), groups["index_list"], strict=True):
        priority = compute_priority(QueueFeatures(**row | {"reason_codes": (row["reason_codes"] or "").split()}))
        if priority is not None:
            priorities[indexes.values.to_numpy()] = priority
    return pa.array(priorities, mask=np.isnan(priorities))
