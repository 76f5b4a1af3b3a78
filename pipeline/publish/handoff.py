"""handoff.json: the standing claims and corrections with their evidence, and the gaps, for another program."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import orjson

from pipeline.domain.manifest import FORMAT_VERSION, Manifest
from pipeline.domain.rows import ClaimRow, EvidenceRow, FindingRow, SubjectRows, SummaryRows
from pipeline.publish.exporter import ExportContext, Partition
from pipeline.publish.states import get_correction_evidence, select_standing_claims

SCHEMA_PATH = Path(__file__).with_name("handoff.schema.json")


class HandoffExporter:
    """A fragment is a JSON array without its brackets."""

    def __init__(self, context: ExportContext) -> None:
        self._path = context.directory / "handoff.json"
        self._fragments: dict[str, list[Path]] = {key: [] for key in _BUILDERS}
        self._document_ids: list[list[str]] = []  # of each partition

    def add_partition(self, partition: Partition) -> None:
        for key, paths in self._fragments.items():
            paths.append(partition.get_fragment(f"handoff-{key}", partial(_encode_array, key, partition)))
        self._document_ids.append(partition.get_json("document-ids", lambda: _list_document_ids(partition)))

    def finish(self, manifest: Manifest, summaries: Sequence[SummaryRows]) -> None:
        header = {
            "format_version": FORMAT_VERSION,
            "job": manifest["job"],
            "run_id": manifest["run_id"],
            "finished": manifest["finished"],
            "questions": [{"id": entry["id"], "question": entry["question"]} for entry in manifest["questions"]],
        }
        arrays: dict[str, Iterable[bytes]] = {
            key: map(Path.read_bytes, paths) for key, paths in self._fragments.items()
        }
        arrays["evidence"] = self._deduplicate_passages(arrays["evidence"])
        # A summary cites only passages that a standing claim cites too, so they are listed already.
        sentences = [claim for rows in summaries for claim in _build_claims(rows["claims"], rows["evidence"], {})]
        arrays["findings"] = chain(arrays["findings"], [orjson.dumps(sentences)[1:-1]])
        with self._path.open("wb") as file:
            file.write(orjson.dumps(header)[:-1])
            for key, fragments in arrays.items():
                file.write(f',\n"{key}":['.encode())
                for index, fragment in enumerate(filter(None, fragments)):
                    file.writelines([b",\n" if index else b"\n", fragment])
                file.write(b"\n]")
            file.write(b"}\n")

    def _deduplicate_passages(self, fragments: Iterable[bytes]) -> Iterator[bytes]:
        """Only a partition that shares a document with another partition has to be parsed."""
        partition_counts = Counter(chain.from_iterable(self._document_ids))
        listed_ids: set[str] = set()
        for fragment, document_ids in zip(fragments, self._document_ids, strict=True):
            if all(partition_counts[document_id] == 1 for document_id in document_ids):
                yield fragment
            else:
                passages = [passage for passage in orjson.loads(b"[%b]" % fragment) if passage["id"] not in listed_ids]
                listed_ids.update(passage["id"] for passage in passages)
                yield orjson.dumps(passages)[1:-1]


def _encode_array(key: str, partition: Partition) -> bytes:
    items = [item for rows in partition.subjects for item in _BUILDERS[key](rows)]
    if key == "evidence":
        items = list({item["id"]: item for item in items}.values())
    return orjson.dumps(items)[1:-1]


def _list_document_ids(partition: Partition) -> list[str]:
    return list({row["document_id"] for rows in partition.subjects for row in rows["documents"]})


def _build_passages(rows: SubjectRows) -> Iterator[Mapping[str, object]]:
    for row in (*select_standing_claims(rows)[1], *get_correction_evidence(rows)):
        attribution = {
            "url": row["url"],
            "document": row["document"],
            "attachment": row["attachment"],
            "date": row["document_date"],
            "page": row["page"],
            "section": row["section"],
            "ocr": row["ocr"],
        }
        yield {"id": row["evidence_id"], "content": {"quote": row["quote"]}, "attribution": attribution}


def _build_subject_claims(rows: SubjectRows) -> Iterator[Mapping[str, object]]:
    return _build_claims(
        *select_standing_claims(rows), {finding["finding_id"]: finding for finding in rows["findings"]}
    )


def _build_claims(
    claims: Sequence[ClaimRow], evidence: Sequence[EvidenceRow], findings: Mapping[str | None, FindingRow]
) -> Iterator[Mapping[str, object]]:
    """A claim whose finding is not in `findings` is a sentence of a summary."""
    evidence_ids: dict[str, dict[str, None]] = defaultdict(dict)
    for row in evidence:
        evidence_ids[row["claim_id"]][row["evidence_id"]] = None
    for claim in claims:
        finding = findings.get(claim["finding_id"])
        yield {
            "claim_id": claim["claim_id"],
            "claim": claim["text"],
            "evidence_ids": list(evidence_ids[claim["claim_id"]]),
            "subject": finding["subject"] if finding else None,
            "question_id": claim["question_id"],
            "status": finding["status"] if finding else claim["verdict"] or "unchecked",
            "answer": finding["answer"] if finding else None,
            "verdict": claim["verdict"],
        }


def _build_corrections(rows: SubjectRows) -> Iterator[Mapping[str, object]]:
    for finding in rows["findings"]:
        if finding["review"] == "corrected" and finding["status"] != "not_applicable":
            evidence = [row for row in get_correction_evidence(rows) if row["finding_id"] == finding["finding_id"]]
            yield {
                "finding_id": finding["finding_id"],
                "subject": finding["subject"],
                "question_id": finding["question_id"],
                "status": finding["status"],
                "answer": finding["answer"],
                "outcome": finding["outcome"],
                "model_answer": finding["model_answer"],
                "reviewer": finding["reviewer"],
                "note": finding["review_note"],
                "evidence_ids": list(dict.fromkeys(row["evidence_id"] for row in evidence)),
            }


def _build_gaps(rows: SubjectRows) -> Iterator[Mapping[str, object]]:
    return iter(rows["gaps"])


_BUILDERS = {
    "evidence": _build_passages,
    "findings": _build_subject_claims,
    "corrections": _build_corrections,
    "gaps": _build_gaps,
}
