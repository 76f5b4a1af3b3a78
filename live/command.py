"""`python -m live`: show the cost, ask, send, report."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

import click

from live import experiment
from live.experiment import Experiment
from live.forms import CITATION_KINDS, FormJob
from live.pairs import PairsCheck, read_pairs
from live.scoring import NO_VERDICT, score_lines
from live.smoke import PLANTED, smoke_lines
from pipeline.cli import logs
from pipeline.domain.clock import SystemClock
from pipeline.domain.engine_errors import MissingCredentialsError
from pipeline.domain.events import format_count
from pipeline.domain.ids import digest
from pipeline.domain.job import Job
from pipeline.domain.printing import replace_control_characters
from pipeline.errors import CitebatchError
from pipeline.publish.reasons import describe_attempts

FELL_SHORT = 3
_DEFAULTS = {name: field.default for name, field in Job.__dataclass_fields__.items()}
_NO_KEY = "No Anthropic API key was found, so nothing was sent. Set ANTHROPIC_API_KEY; `make demo` needs none."


@click.command(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.option(
    "--pairs",
    "sheet",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="SHEET",
    help="Measure the check on a CSV or XLSX with the columns claim, evidence and label.",
)
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Only a random N of the pairs.")
@click.option("--seed", type=click.IntRange(0, 2**63 - 1), default=0, help="The same seed draws the same pairs.")
@click.option("--model", default=_DEFAULTS["model"], help="The model that answers.")
@click.option("--check-model", default=_DEFAULTS["check_model"], help="The model that checks.")
@click.option("--poll", type=click.FloatRange(0, 3600, min_open=True), default=30.0, help="Seconds between looks.")
@click.option(
    "--folder",
    "directory",
    type=click.Path(file_okay=False, path_type=Path),
    default=".citebatch/live",
    help="Where replies are kept, so that a stopped test resumes and nothing is paid for twice.",
)
@click.option("--yes", is_flag=True, help="Spend without asking.")
@click.pass_context
def main(
    context: click.Context,
    sheet: Path | None,
    limit: int | None,
    seed: int,
    model: str,
    check_model: str,
    poll: float,
    directory: Path,
    yes: bool,
) -> None:
    """Test citebatch against the real service, with your key. Shows the cost and asks before it spends."""
    if limit and not sheet:
        raise click.UsageError("--limit draws from a sheet of pairs: give --pairs too.")
    clock = SystemClock()
    endpoint = os.environ.get("ANTHROPIC_BASE_URL") or "https://api.anthropic.com"
    host = urlsplit(endpoint).hostname or endpoint
    models = [check_model] if sheet else [model, check_model]
    # Replies from one endpoint or model must never be reported as another's.
    directory = directory.absolute() / f"{'pairs' if sheet else 'smoke'}-{digest(endpoint, *models)[:8]}"
    try:
        pairs = read_pairs(sheet, limit, seed) if sheet else PLANTED
        check = PairsCheck(pairs, directory / "check", check_model, clock, poll)
        forms = [] if sheet else [FormJob(form, directory, model, check_model, clock, poll) for form in CITATION_KINDS]
        experiments: list[Experiment] = [*forms, check]
        work = (
            f"{format_count(len(pairs), 'pair')}, checked"
            if sheet
            else f"Four small jobs, answered by {model}, checked"
        )
        click.echo(f"{work} by {check_model}, in batches at {host}.")
        _confirm_spending(experiments, check, directory, yes)
        with logs.show_logs("plain"):
            experiment.run_to_completion(experiments, clock, poll)
        lines, passed = _pairs_lines(check) if sheet else smoke_lines(forms, check)
        billed = sum(each.billed_usd() for each in experiments)
    except CitebatchError as error:
        message = _NO_KEY if isinstance(error, MissingCredentialsError) else replace_control_characters(str(error))
        click.echo(f"Error: {message}", err=True)
        context.exit(error.exit_code)
    except KeyboardInterrupt:
        click.echo("Stopped. Batches that were sent keep running: the same command resumes.", err=True)
        context.exit(130)
    click.echo(
        replace_control_characters(
            "\n".join(["", *lines, "", f"The replies cost ${billed:.4f} and are kept in {directory}"])
        )
    )
    context.exit(0 if passed else FELL_SHORT)


def _confirm_spending(experiments: Sequence[Experiment], check: PairsCheck, directory: Path, yes: bool) -> None:
    requests, expected, worst, in_flight = experiment.total(experiments)
    if not requests and not in_flight:
        click.echo(f"Nothing is sent: these are the results of an earlier run. To ask again, delete {directory}")
        return
    if in_flight:
        click.echo(
            f"Resuming {format_count(in_flight, 'request')} sent earlier; what follows from them is paid for too."
        )
    if requests:
        click.echo(f"Expected cost: ${expected:.4f}. If every reply is as long as it may be: ${worst:.2f}.")
    check.prepare()
    if not yes:
        click.confirm("Go on?", abort=True)
    click.echo("A batch may take up to 24 hours. Ctrl-C is safe: the same command resumes.")


def _pairs_lines(check: PairsCheck) -> tuple[list[str], bool]:
    judgements = check.judgements()
    verdicts = [judgement.verdict.verdict if judgement.verdict else NO_VERDICT for judgement in judgements]
    lines = score_lines(Counter(zip([pair.label for pair in check.pairs], verdicts, strict=True)))
    if unjudged := [judgement for judgement in judgements if not judgement.verdict]:
        left_out = f"Left out of the shares, for want of a verdict: {format_count(len(unjudged), 'pair')}."
        lines += ["", f"{left_out} {describe_attempts(unjudged[0].failed_attempts)}."]
    return lines, not unjudged
