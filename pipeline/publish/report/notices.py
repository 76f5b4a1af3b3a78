"""The sentences that a reader needs before relying on a run."""

from pipeline.domain.cascade import CascadeReport
from pipeline.domain.manifest import Manifest
from pipeline.publish.report.text import format_count, format_dollars, format_names, format_share, format_timestamp


def list_warnings(run: Manifest) -> list[str]:
    warnings = []
    pending = format_count(run["counts"]["pending"], "finding")
    if run["sample"] is not None:
        warnings.append(f"This is a sample of {format_count(run['subjects'], 'subject')}, not the whole collection.")
    if run["held_by_budget"]:
        warnings.append(
            f"The daily budget of {format_dollars(run['daily_budget_usd'])} stopped this run, with {pending} pending. "
            "It goes on tomorrow, or when the budget is raised."
        )
    elif not run["finished"]:
        warnings.append(f"This run is not finished: {pending} pending, and others may still change.")
    if run["late"]:
        warnings.append("The due time" + (f", {format_timestamp(run['due'])}," if run["due"] else "") + " was missed.")
    if run["finished"] and run["coverage"] < run["min_coverage"]:
        warnings.append(
            f"Coverage is {format_share(run['coverage'])}, and the job asks for {format_share(run['min_coverage'])}: "
            "some findings rest on unread pages or failed requests, or were not checked."
        )
    return warnings


def describe_changes(run: Manifest) -> str:
    changes, removed_count = run["changes"], run["subjects_removed"]
    if not (changes["changed"] or changes["same"] or removed_count):
        return "First run: all are new"
    line = f"{changes['changed']:,} changed, {changes['new']:,} new, {changes['same']:,} the same"
    if baseline_tag := run["compare_to"]:
        line += f", against the run tagged {baseline_tag}"
    if removed_count:
        line += f"; {format_count(removed_count, 'subject')} removed"
    if removed_names := run["removed_subjects"]:
        line += f": {format_names(removed_names, removed_count)}"
    return line


def describe_engine(run: Manifest) -> str:
    engine = run["engine"]
    return engine["description"] or f"Answered by the {engine['name']} engine, with {engine['model']}."


def list_facts(run: Manifest) -> list[tuple[str, str]]:
    documents = format_count(run["files"]["documents.parquet"]["rows"] or 0, "document")
    coverage = f"{documents}; {format_share(run['coverage'])} of findings have nothing unread, failed or waiting"
    total, today, budget = map(format_dollars, (run["cost_usd"], run["cost_today_usd"], run["daily_budget_usd"]))
    facts = [("Coverage", coverage), ("Cost", f"{total} in all; {today} today, of {budget}")]
    if run["due"]:
        facts.append(("Due", format_timestamp(run["due"]) + (", missed" if run["late"] else "")))
    return facts


def describe_cascade(cascade: CascadeReport, model: str) -> list[str]:
    sentences = [cascade["explanation"]]
    if cascade["disagreement"] is not None and cascade["upper_bound"] is not None:
        sentences.append(
            f"On a sample of {format_count(cascade['sampled_subjects'], 'subject')}, the cascade missed or answered "
            f"differently {format_share(cascade['disagreement'])} of the findings that a full read answered; at 95% "
            f"confidence, at most {format_share(cascade['upper_bound'])}. "
            f"The job allows {format_share(cascade['max_disagreement'])}."
        )
    return [*sentences, f"The bound is against a full read by {model}, not against the truth."]
