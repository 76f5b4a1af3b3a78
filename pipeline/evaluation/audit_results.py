"""Summarizes an audit, as far as it has been reviewed."""

import math
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from pipeline.evaluation.intervals import Stratum, stratified_interval

# Failed and pending findings say nothing about the documents, so they cannot be wrong.
STATUS_GROUPS = {
    "answers": ("supported", "partial", "unchecked"),
    "gaps": ("not_found", "unclear", "contested", "unsupported", "unreadable"),
}


def summarize_audit(strata: Mapping[str, Stratum], *, drawn_at: float, seed: int, bound: float) -> dict[str, Any]:
    """`strata` is by status. A report shows `sentences` as they are, and `by_status` as a table.

    `answers` (the share that is wrong), `gaps` (the share that the documents do answer) and each entry of `by_status`
    hold `population`, `sampled`, `reviewed`, `wrong`, `rate` (weighted; null until each status has a review), and the
    exact 95% limits `low` and `high`. A group with no findings is null. An entry of `by_status` also has `status`,
    `group` and a `sentence`. Until `complete`, the limits allow for any verdict on the rows that are left.
    """
    results: dict[str, Any] = {"by_status": []}
    sentences = []
    for group, statuses in STATUS_GROUPS.items():
        members = {status: strata[status] for status in statuses if status in strata}
        results[group] = estimate = _estimate_rate(members) if members else None
        if estimate and estimate["reviewed"]:
            sentences.append(_format_estimate(estimate, group, group))
        for status, stratum in members.items():
            status_estimate = _estimate_rate({status: stratum})
            sentence = _format_estimate(status_estimate, group, f"{status} findings")
            results["by_status"].append({"status": status, "group": group, **status_estimate, "sentence": sentence})
    sampled, reviewed = (sum(row[count] for row in results["by_status"]) for count in ("sampled", "reviewed"))
    drawn_time = datetime.fromtimestamp(drawn_at, UTC)
    opening = f"The audit of {drawn_time.date()} drew {sampled:,} findings at random, with {reviewed:,} reviewed."
    if 0 < reviewed < sampled:
        opening += " The intervals allow for any verdict on the rest, and narrow as they are reviewed."
    return {
        "drawn_at": drawn_time.isoformat(timespec="seconds"),
        "seed": seed,
        "bound": bound,
        "sampled": sampled,
        "reviewed": reviewed,
        "complete": reviewed == sampled,
        **results,
        "sentences": [opening, *sentences],
    }


def _estimate_rate(by_status: Mapping[str, Stratum]) -> dict[str, Any]:
    strata = list(by_status.values())
    population, sampled, wrong, unknown = map(sum, zip(*strata, strict=True))
    rate = None
    if all(stratum.sampled > stratum.unknown for stratum in strata):
        rate = sum(s.population * s.hits / (s.sampled - s.unknown) for s in strata) / population
    low, high = stratified_interval(strata)
    counts = {"population": population, "sampled": sampled, "reviewed": sampled - unknown, "wrong": wrong}
    return {**counts, "rate": rate, "low": low, "high": high}


def _format_estimate(estimate: Mapping[str, Any], group: str, noun: str) -> str:
    fault = "are wrong" if group == "answers" else "are misses, which the documents do answer"
    of_all = f"of the {estimate['population']:,} {noun} {fault}"
    counted = f"{estimate['wrong']:,} of {estimate['reviewed']:,} reviewed"
    if estimate["reviewed"] == estimate["population"]:
        return f"{estimate['rate']:.1%} {of_all} ({counted}, which is all of them)."
    # Rounded outwards, so that the printed interval holds the exact one.
    limits = f"{math.floor(estimate['low'] * 1000) / 1000:.1%} to {math.ceil(estimate['high'] * 1000) / 1000:.1%}"
    if estimate["rate"] is None:
        return f"From {limits} {of_all} (95% interval; {counted})."
    return f"An estimated {estimate['rate']:.1%} {of_all} (95% interval {limits}; {counted})."
