"""The results of `audit`, `highlight`, `trace` and `verify`, for a terminal."""

from collections.abc import Iterator
from typing import Any

from pipeline.domain.citations import format_location

MAX_PRINTED = 20


def format_audit_lines(sample: dict[str, Any]) -> Iterator[str]:
    yield f"{sample['sampled']:,} findings to review are in {sample['path']}:"
    for status, size in sample["strata"].items():
        yield f"  {status:<12} {size['sampled']:>6,} of {size['population']:,}"
    yield (
        f"If none is wrong, at most {sample['bound'] * 100:g}% of the answers are wrong and as few of the gaps are "
        "misses, with 95% confidence. Hand the workbook back with `citebatch review`."
    )


def format_highlight_lines(result: dict[str, Any]) -> Iterator[str]:
    yield f"{result['written']:,} PDFs with {result['highlights']:,} highlights are in {result['folder']}."
    if result["notes"]:
        yield f"Quotes in no text layer (scans, forms, attachments), pinned as notes: {result['notes']:,}."
    skipped = [copy for copy in result["files"] if copy["skipped"]]
    yield from (f"Skipped {copy['document']}: {copy['skipped']}" for copy in skipped[:MAX_PRINTED])
    if len(skipped) > MAX_PRINTED:
        yield f"And {len(skipped) - MAX_PRINTED:,} more; --json lists them all."


def format_trace_lines(traced: dict[str, Any]) -> Iterator[str]:
    for claim in traced["summary"]:
        yield f"Summary of {claim['question_id']}"
        yield from _format_claim_lines(claim)
        yield f"    from {', '.join(claim['derived_from'])}"
    for finding in traced["findings"]:
        yield f"{finding['finding_id']}  {finding['subject']}, {finding['question_id']}"
        for name in ("question", "status", "answer", "model_answer", "missing", "verdict", "reason", "review"):
            if finding[name] is not None:
                yield f"  {name}: {finding[name]}"
        for claim in finding["claims"]:
            yield from _format_claim_lines(claim)
        for gap in finding["gaps"]:
            yield f"  gap ({', '.join(filter(None, (gap['kind'], gap['document'])))}): {gap['detail']} {gap['action']}"
        for review in finding["reviews"]:
            decision = " ".join(filter(None, (review["decision"], review["corrected_answer"])))
            signature = f"{review['reviewer']} on {review['reviewed_at']:%Y-%m-%d}"
            yield f"  review ({review['state']}): {decision}, by {signature}"
        if request := finding["request"]:
            batch = f", in {request['batch_id']}" if request["batch_id"] else ""
            yield (
                f"  request {request['custom_id']}: {request['stage']} by {request['model']}, attempt "
                f"{request['attempt']}, {request['outcome']}{batch}"
                " (--json adds what was asked and the raw reply)"
            )


def _format_claim_lines(claim: dict[str, Any]) -> Iterator[str]:
    verdict = "retracted" if claim["retracted"] else claim["verdict"] or "not checked"
    yield f"  {claim['claim_id']} ({verdict}): {claim['text']}"
    if claim["reason"]:
        yield f"    reason: {claim['reason']}"
    for row in claim["evidence"]:
        yield f"    {row['evidence_id']}  {format_location(row)}, characters {row['start']}-{row['end']}"
        yield f"      “{row['quote']}”"


def format_verify_lines(result: dict[str, Any]) -> Iterator[str]:
    others = "".join(f", {result[name]:,} {name}" for name in ("moved", "missing", "unreadable") if result[name])
    yield f"{result['verified']:,} of {result['quotes']:,} quotes are in the files as published{others}."
    if count := result["other_offsets"]:
        yield f"{count:,} of them are in unchanged files in which this version counts character offsets differently."
    passages = list({row["evidence_id"]: row for row in result["problems"]}.values())
    for row in passages[:MAX_PRINTED]:
        yield f"{row['outcome']}: {row['evidence_id']} in {row['document']}. {row['detail']} “{row['quote'][:100]}”"
    if len(passages) > MAX_PRINTED:
        yield "--json lists more."
    if result["problems"]:
        yield "If the files have changed, run the job again to bring the tables up to date."
        yield "If citebatch now reads them differently, `run --accept-new-readings` asks those subjects again."
