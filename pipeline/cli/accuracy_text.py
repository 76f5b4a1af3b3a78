"""The result of `eval`, for a terminal."""

from collections.abc import Iterator, Mapping
from typing import Any

MAX_SEGMENTS = 10
MAX_WRONG = 5

_MEANINGS = {
    "accuracy": "right, of all that are labelled",
    "answered": "right answer given, where there is one",
    "supported": "right and supported, where there is an answer",
    "abstained": "right gap, where there is no answer",
    "precision": "right, of the answers given",
    "evidence_recall": "labelled quotes that were cited",
}


def format_accuracy_lines(result: Mapping[str, Any]) -> Iterator[str]:
    against = "another job's findings: agreement, not accuracy" if result["against"] == "job" else "labels"
    yield f"{result['scored']:,} findings of run {result['run_id']} against {against}. Intervals are exact, at 95%."
    yield ""
    for name, meaning in _MEANINGS.items():
        if (measure := result["measures"][name])["total"]:
            yield f"{name:<16}{_format_rate(measure)}  {_format_count(measure):>14}  {meaning}"
    if result["balanced"] is not None:
        yield f"{'balanced':<16}{result['balanced']:6.1%}{'':>33}harmonic mean of answered and abstained"
    yield f"Always abstaining would have an accuracy of {result['always_abstaining']:.1%}, and a balanced score of 0."
    for table, key in (("question", "question_id"), ("document_type", "document_type"), ("status", "status")):
        segments = result[f"by_{table}"]
        title = f"{table.replace('_', ' ')}, weakest first"
        width = max(len(title), *(len(segment[key]) for segment in segments[:MAX_SEGMENTS]))
        yield ""
        yield f"{title:<{width}}  {'accuracy':>21}  {'answered':>14}  {'abstained':>14}"
        for segment in segments[:MAX_SEGMENTS]:
            counts = f"{_format_count(segment['answered']):>14}  {_format_count(segment['abstained']):>14}"
            yield f"{segment[key]:<{width}}  {_format_rate(segment['accuracy'])}  {counts}"
        if len(segments) > MAX_SEGMENTS:
            yield f"and {len(segments) - MAX_SEGMENTS:,} more, with --json"
    if result["wrong"]:
        yield from ("", "wrong answers first, then misses (--json lists more)")
    for row in result["wrong"][:MAX_WRONG]:
        yield f"{row['subject']}, {row['question_id']}: {row['answer'] or row['status']}; the label is {row['label']}"
    notes = [f"Missed: {miss}" for miss in result["missed"]]
    if result["overruled"]:
        notes.append(f"Reviewers overruled {result['overruled']:,} of these findings, which are scored as published.")
    if result["unmatched"]:
        first = ", ".join(result["unmatched_labels"][0].values())
        notes.append(f"Labels with no published finding, and so not scored: {result['unmatched']:,} (such as {first}).")
    if result["unparsed"]:
        first = ", ".join(result["unparsed_labels"][0].values())
        notes.append(
            f"Labels that are no number or date, and so compared as text: {result['unparsed']:,} (such as {first})."
        )
    yield from ["", *notes] if notes else ()


def _format_rate(measure: Mapping[str, Any]) -> str:
    interval = f"({measure['low'] * 100:.1f}-{measure['high'] * 100:.1f})"
    return f"{measure['rate']:6.1%} {interval:>14}"


def _format_count(measure: Mapping[str, Any]) -> str:
    return f"{measure['count']:,} of {measure['total']:,}" if measure["total"] else "-"
