"""Commands that make, plan, run and stop a job."""

from pathlib import Path
from typing import Any

import click

from pipeline.cli.options import due_option, emit, engine_option, job_argument, json_option
from pipeline.config.template import TEMPLATE_NAMES, write_starter

_SECONDS = click.FloatRange(0, 86_400, min_open=True)
_log_option = click.option(
    "--log-format",
    type=click.Choice(["auto", "plain", "json"]),
    default="auto",
    help="For stderr. auto: a progress display on a terminal, plain lines elsewhere.",
)


@click.command()
@click.argument("directory", type=click.Path(path_type=Path))
@click.option("--template", type=click.Choice(TEMPLATE_NAMES), default="starter", help="The example to start from.")
@json_option
def init(directory: Path, template: str, as_json: bool) -> None:
    """Write a commented job and question sheet."""
    from pipeline.cli.wording import quote_path

    written = write_starter(directory, template)
    job = quote_path(directory / "job.toml")
    steps = [
        f"Put your documents in {directory / 'documents'}, edit the questions, then:",
        f"  citebatch plan {job}",
        f"  citebatch run {job}                  # needs ANTHROPIC_API_KEY",
        f"  citebatch run {job} --engine local   # needs no key",
    ]
    emit({"written": written}, "\n".join([*[f"Wrote {path}" for path in written], *steps]), as_json)


@click.command()
@job_argument
@engine_option
@due_option
@json_option
def plan(job: Path, engine: str | None, due: str | None, as_json: bool) -> None:
    """Show what a run would ask, cost and take. Spends nothing."""
    import pipeline
    from pipeline.cli import logs, wording

    with logs.show_logs():
        result = pipeline.plan(job, engine=engine, due=due)
    emit(result, wording.format_plan(result), as_json)


@click.command()
@job_argument
@click.option("--no-wait", is_flag=True, help="Take one step and exit, for a scheduler; 75 means still waiting.")
@click.option("--poll", type=_SECONDS, default=60.0, metavar="SECONDS", help="Between looks at a batch (60).")
@click.option("--sample", type=click.IntRange(1), metavar="N", help="Only N subjects, published to interim and kept.")
@engine_option
@due_option
@click.option("--now", is_flag=True, help="Use real time, without the batch discount.")
@click.option("--retry-failed", is_flag=True, help="Try failed requests and unreadable files again.")
@click.option("--refresh", is_flag=True, help="Read and ask everything again, and pay for it again.")
@click.option("--refresh-question", multiple=True, metavar="ID", help="Ask this question again, and pay for it again.")
@click.option("--accept-new-readings", is_flag=True, help="Ask again the subjects that an upgrade reads differently.")
@click.option("--tag", metavar="NAME", help="Name the finished run, so that it is never pruned.")
@click.option("--allow-removals", is_flag=True, help="Confirm that over half of the subjects are gone.")
@click.option("--new-ledger", is_flag=True, help="Start afresh, although an earlier ledger has paid for answers.")
@_log_option
@json_option
@click.pass_context
def run(context: click.Context, /, job: Path, no_wait: bool, log_format: str, as_json: bool, **options: Any) -> None:
    """Read, ask, check and publish; resumes where it stopped."""
    import pipeline
    from pipeline.cli import logs, wording

    with logs.show_logs(log_format):
        result = pipeline.run(job, wait=not no_wait, **options)
    emit(result, wording.format_run_result(result, job), as_json)
    context.exit(result.exit_code)


@click.command()
@job_argument
@json_option
def status(job: Path, as_json: bool) -> None:
    """Show where a job stands, also while it runs."""
    import pipeline
    from pipeline.cli import wording

    result = pipeline.status(job)
    emit(result, wording.format_status(result), as_json)


@click.command()
@job_argument
@click.option("--no-wait", is_flag=True, help="Do not wait for the batches to end; the next run collects them.")
@click.option("--poll", type=_SECONDS, default=2.0, metavar="SECONDS", help="Between looks at a batch (2).")
@json_option
@click.pass_context
def cancel(context: click.Context, job: Path, no_wait: bool, poll: float, as_json: bool) -> None:
    """Stop a job's batches and keep what finished."""
    from pipeline.application import canceling
    from pipeline.cli import logs, wording
    from pipeline.config.loading import load_job
    from pipeline.domain.clock import SystemClock

    with logs.show_logs():
        done = canceling.cancel_job(load_job(job), SystemClock(), wait=not no_wait, poll_seconds=poll)
    if done.result:
        text = wording.format_run_result(done.result, job)
    elif done.by_running_process:
        text = "Canceled. The run that is going on will keep what finished, and stop."
    else:
        text = "The job has no batch in flight."
    emit(done._asdict(), text, as_json)
    context.exit(75 if done.result and done.result.exit_code == 75 else 0)


@click.command()
@job_argument
@click.argument("subject")
@json_option
def forget(job: Path, subject: str, as_json: bool) -> None:
    """Erase a subject's text from the ledger and from kept runs."""
    from pipeline.application import forgetting
    from pipeline.config.loading import load_job

    done = forgetting.forget_subject(load_job(job), subject)
    lines = [f"Erased {subject} from the ledger and from the kept runs."]
    if done.shared_with:
        lines.append(f"The text of files that it shares with {', '.join(done.shared_with[:5])} stays under that name.")
    if done.still_present:
        lines.append(
            "Its files are still among the documents: remove them, or the next run will pay to ask them again."
        )
    emit(done._asdict(), "\n".join(lines), as_json)
