"""Formats the results of commands as text."""

import os
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from pipeline.domain.events import format_count, format_names
from pipeline.domain.rows import Status

if TYPE_CHECKING:
    from pipeline.application.result import RunResult

_MAX_LISTED = 10


def quote_path(path: Path) -> str:
    """Quote `path` for the platform's shell. A Windows path cannot contain a double quote."""
    return f'"{path}"' if os.name == "nt" else shlex.quote(str(path))


def _format_usd(amount: float, prefix: str = "") -> str:
    return "under $0.01" if 0 < amount < 0.005 else f"{prefix}${amount:,.2f}"


def _format_status_counts(counts: Mapping[str, int]) -> list[str]:
    return [f"  {counts[status]:>7,}  {status}" for status in get_args(Status) if counts.get(status)]


def _format_tally(title: str, counts: Mapping[str, int]) -> list[str]:
    tally = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    return [f"{title}: {tally}."] if tally else []


def format_run_result(result: RunResult, job_path: Path) -> str:
    findings = format_count(sum(result.counts.values()), "finding")
    lines = [
        f"{findings} on {format_count(result.subjects, 'subject')}, by the {result.engine} engine:",
        *_format_status_counts(result.counts),
    ]
    lines += [*_format_tally("Outcomes", result.outcomes), *_format_tally("Reviews", result.reviews)]
    if result.new_failures and "new_failures" not in result.reasons:
        lines.append(f"{format_count(result.new_failures, 'new failure')}.")
    if result.removed_subjects:
        lines.append(f"Removed since the previous run: {format_names(result.removed_subjects)}.")
    if result.cost_usd:
        lines.append(f"Cost: {_format_usd(result.cost_today_usd)} today, {_format_usd(result.cost_usd)} in all.")
    lines.append(result.message)
    if result.current_report:
        note = " (a snapshot, which will not show later reviews)" if result.current_report == result.report else ""
        lines += [f"Report: {result.current_report}{note}", f"Review it: citebatch serve {quote_path(job_path)}"]
    return "\n".join(lines)


def format_status(status: Mapping[str, Any]) -> str:
    running = ", and a run is going on" if status["running"] else ""
    lines = [f"{status['job']}: {status['state'].replace('_', ' ')}{running}."]
    if status["subjects"]:
        lines += [
            f"{status['subjects_done']:,} of {format_count(status['subjects'], 'subject')} done.",
            *_format_status_counts(status["counts"]),
        ]
    lines += _format_tally("Outcomes", status["outcomes"])
    if outdated_count := status["subjects_with_new_readings"]:
        lines.append(f"Awaiting run --accept-new-readings: {format_count(outdated_count, 'subject')}.")
    if cascade := status["cascade"]:
        lines.append(cascade["explanation"])
        lines += [
            f"  {q['question_id']}: route {q['route']}, sample of {q['sample_size']:,}" for q in cascade["questions"]
        ]
    for batch in status["batches"]:
        name = batch["id"] or "A batch whose creation is not confirmed"
        canceled = ", being canceled" if batch["canceled"] else ""
        lines.append(f"{name}: {format_count(batch['requests'], 'request')}, sent {batch['sent_at']}{canceled}.")
    if status["cost_usd"] or status["reserved_today_usd"]:
        lines.append(
            f"Today: {_format_usd(status['cost_today_usd'])} spent and "
            f"{_format_usd(status['reserved_today_usd'])} reserved, "
            f"of {_format_usd(status['daily_budget_usd'])}. In all: {_format_usd(status['cost_usd'])}."
        )
    if status["due"]:
        lines.append(f"Due {status['due']}; real time from {status['switch_at']}.")
    lines += [f"{which.capitalize()}: {status[which]}" for which in ("latest", "interim") if status[which]]
    return "\n".join(lines)


def format_plan(plan: Mapping[str, Any]) -> str:
    lines = [
        f"{format_count(plan['subjects'], 'subject')} ({format_count(plan['documents'], 'document')}) × "
        f"{format_count(plan['questions'], 'question')} = {format_count(plan['findings'], 'finding')}."
    ]
    lines += _describe_inputs(plan)
    if plan["unreadable_count"]:
        lines.append(f"{format_count(plan['unreadable_count'], 'document')} cannot be read in full:")
        lines += [f"  {entry['document']}: {entry['detail']}" for entry in plan["unreadable"][:_MAX_LISTED]]
        lines += (
            [f"  and {plan['unreadable_count'] - _MAX_LISTED:,} more"] if plan["unreadable_count"] > _MAX_LISTED else []
        )
    if plan["requests_in_flight"]:
        lines.append(f"In flight already: {format_count(plan['requests_in_flight'], 'request')}.")
    if not plan["requests"]:
        return "\n".join([*lines, "Nothing to ask."])
    asked = plan["to_ask_by_question"]
    only = (
        f" ({', '.join(list(asked)[:_MAX_LISTED])})" if 0 < len(asked) < min(plan["questions"], _MAX_LISTED + 1) else ""
    )
    lines.append(
        f"To ask: {format_count(plan['findings_to_ask'], 'finding')}{only} on "
        f"{format_count(plan['subjects_to_ask'], 'subject')}, "
        f"starting with {format_count(plan['requests'], 'request')}."
    )
    if plan["engine"] == "local":
        return "\n".join([*lines, "The local engine costs nothing."])
    return "\n".join([*lines, *_describe_cost(plan), *(_describe_due_time(plan) if plan["sla"] else [])])


def _describe_inputs(plan: Mapping[str, Any]) -> Iterator[str]:
    if plan["orphaned_state"]:
        yield plan["orphaned_state"]
    for source, columns in plan["carried_columns"].items():
        if columns:
            yield f"Columns of the {source} that are carried to the tables, and not sent: {format_names(columns, 30)}."
    if count := plan["removed_subjects"]:
        names = format_names(plan["removed_subject_names"])
        yield f"{format_count(count, 'subject')} of the last run would leave the tables: {names}."
    if plan["empty_subjects"]:
        yield f"No documents for: {format_names(plan['empty_subjects'])}."
    if count := plan["subjects_with_new_readings"]:
        condition = " That takes run --accept-new-readings." if plan["needs_accept_new_readings"] else ""
        yield f"This version reads different text for {format_count(count, 'subject')}, to be asked again.{condition}"
    if count := plan["subjects_with_new_metadata"]:
        yield (
            f"The metadata sheet changes a date or type for {format_count(count, 'subject')}. The model is shown "
            "both, so they are asked and billed again."
        )


def _describe_cost(plan: Mapping[str, Any]) -> list[str]:
    mode = "each a batch of up to 24 h"
    if not plan["uses_batches"]:
        mode = f"all in real time and at that price, because the provider {plan['provider']} has no batches"
    budget = _format_usd(plan["daily_budget_usd"])
    lines = [
        f"Cost: {_format_usd(plan['cost_usd'], 'about ')} for {plan['input_tokens']:,} tokens in and "
        f"{plan['output_tokens']:,} out ({plan['thinking_tokens']:,} of them thinking), over all stages; "
        f"{_format_usd(plan['worst_case_usd'])} if every reply ran to its limit.",
        f"Rounds: up to {plan['rounds']} ({', then '.join(plan['stages'])}), {mode}.",
        f"Budget: {budget} a day takes {format_count(plan['waves'], 'wave')} over {format_count(plan['days'], 'day')}."
        if plan["waves"]
        else f"Budget: {budget} a day does not cover one subject's worst case. Raise daily_budget_usd.",
    ]
    if screen_usd := plan["screen_cost_usd"]:
        price = _format_usd(screen_usd, "about ")
        lines.insert(1, f"That is for a full read. If the sample certifies the cheap routes, screen costs {price}.")
    if count := plan["page_images"]:
        lines.insert(1, f"That includes images of {format_count(count, 'page')} whose layout is uncertain.")
    return [*lines, "Three subjects go first in real time, as a trial."] if plan["trial"] else lines


def _describe_due_time(plan: Mapping[str, Any]) -> list[str]:
    sla = plan["sla"]
    if not plan["uses_batches"]:
        verdict = "fits" if sla["fits"] else "does not fit; raise concurrency, or move due"
        return [f"Due {sla['due']}: real time may take {sla['needed_hours']:.3g} h, which {verdict}."]
    lines = [
        f"Due {sla['due']}: {sla['wait_hours']:.3g} h to the next start + {sla['batch_hours']:.3g} h batch + "
        f"{sla['repair_hours']:.2g} h to check and repair = {sla['needed_hours']:.3g} h, which "
        f"{'fits' if sla['fits'] else 'does not fit'} in {sla['available_hours']:.3g} h.",
        f"What is not back by {sla['switch_at']} goes in real time, "
        f"for up to {_format_usd(plan['real_time_cost_usd'])}.",
    ]
    if sla["fallback_fits"] and not sla["fits"]:
        lines.append("So a slow batch may be cut short. To avoid that, move due, shorten every or raise concurrency.")
    if not sla["fallback_fits"]:
        lines.append(
            f"Real time may take {sla['fallback_hours']:.3g} h, which is too long. Raise concurrency, or move due."
        )
    if plan["days"] and (plan["days"] - 1) * 24 > sla["available_hours"]:
        lines.append("The budget does not allow it by the due time. Raise daily_budget_usd.")
    elif plan["real_time_cost_usd"] > plan["daily_budget_usd"]:
        lines.append("One day's budget would not cover all of it in real time.")
    return lines
