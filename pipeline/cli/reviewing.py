"""Commands for what happens after a run: review, audit, eval, highlight, trace and verify."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipeline.cli.accuracy_text import format_accuracy_lines
from pipeline.cli.options import emit, job_argument, json_option
from pipeline.cli.reviewing_text import (
    format_audit_lines,
    format_highlight_lines,
    format_trace_lines,
    format_verify_lines,
)

if TYPE_CHECKING:
    from pipeline.domain.job import Job

EXIT_CHECK_FAILED = 3

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
interim_option = click.option("--interim", is_flag=True, help="Use the sample or unfinished run, not the latest.")


@click.command()
@job_argument
@click.argument("file", type=_FILE)
@click.option("--reviewer", help="Who signs the rows that name nobody.")
@json_option
def review(job: Path, file: Path, reviewer: str | None, as_json: bool) -> None:
    """Take in a reviewed workbook or CSV, and publish again. Sends no request."""
    from dataclasses import asdict

    from pipeline.application.review_import import import_and_publish

    receipt, run_id, audited = import_and_publish(_load_job(job), file, reviewer)
    lines = [*receipt.format_lines(), *(audited["sentences"] if audited else ())]
    data = {**asdict(receipt), "run_id": run_id, "audit": audited}
    _print_result(data, lines, as_json, passed=not receipt.refused and not receipt.disputed)


@click.command()
@job_argument
@click.option(
    "--bound",
    type=click.FloatRange(0, 0.5, min_open=True),
    default=0.05,
    show_default=True,
    help="The error rate that the sample is to rule out if none of it is wrong: 0.05 is 5%.",
)
@click.option("--seed", type=click.IntRange(0, 2**63 - 1), default=0, help="The same seed draws the same sample.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="The workbook to write.")
@click.option("--results", is_flag=True, help="Draw nothing; show what the last audit has found.")
@json_option
def audit(job: Path, bound: float, seed: int, out: Path | None, results: bool, as_json: bool) -> None:
    """Draw a random sample to review, which measures how often the findings are wrong."""
    from pipeline.application.review_audit import draw_audit, load_audit_results

    if results:
        found = load_audit_results(_load_job(job))
        _print_result(found, [*found["sentences"], *(f"  {row['sentence']}" for row in found["by_status"])], as_json)
    else:
        sample = draw_audit(_load_job(job), out, bound=bound, seed=seed)
        _print_result(sample, format_audit_lines(sample), as_json)


@click.command("eval")
@job_argument
@click.option(
    "--labels", type=_FILE, required=True, help="A sheet of known answers, or another job's findings.parquet."
)
@click.option("--evidence", type=_FILE, help="Their quotes. By default, the evidence file beside the labels.")
@interim_option
@json_option
def eval_command(job: Path, labels: Path, evidence: Path | None, interim: bool, as_json: bool) -> None:
    """Measure the latest publication against known answers."""
    from pipeline.application.review_evaluation import evaluate_job

    result = evaluate_job(_load_job(job), labels, evidence, interim=interim)
    _print_result(result, format_accuracy_lines(result), as_json, passed=result["passed"])


@click.command()
@job_argument
@click.argument("output_directory", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@interim_option
@json_option
def highlight(job: Path, output_directory: Path, interim: bool, as_json: bool) -> None:
    """Write copies of the PDFs to DIR, with each quote marked."""
    from pipeline.application.review_highlights import write_highlights

    result = write_highlights(_load_job(job), output_directory, interim=interim)
    _print_result(result, format_highlight_lines(result), as_json, passed=not result["skipped"])


@click.command()
@job_argument
@click.argument("identifier", metavar="ID")
@interim_option
@json_option
def trace(job: Path, identifier: str, interim: bool, as_json: bool) -> None:
    """Follow a finding, claim or evidence id down to its quotes and its request."""
    from pipeline.application.review_trace import trace_identifier

    result = trace_identifier(_load_job(job), identifier, interim=interim)
    _print_result(result, format_trace_lines(result), as_json)


@click.command()
@job_argument
@interim_option
@json_option
def verify(job: Path, interim: bool, as_json: bool) -> None:
    """Read the files again, and look for every published quote in them."""
    from pipeline.application.review_verification import verify_quotes

    result = verify_quotes(_load_job(job), interim=interim)
    _print_result(result, format_verify_lines(result), as_json, passed=result["passed"])


def _load_job(path: Path) -> Job:
    from pipeline.config.loading import load_job

    return load_job(path)


def _print_result(data: dict[str, Any], lines: Iterable[str], as_json: bool, *, passed: bool = True) -> None:
    emit(data, "\n".join(lines), as_json)
    if not passed:
        raise click.exceptions.Exit(EXIT_CHECK_FAILED)
