"""The Python API. Each function raises `pipeline.errors.CitebatchError` where its command exits with 1 or 2."""

# Annotations stay strings, so that `help` and `inspect.signature` work without the deferred imports.
from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.application.run_options import RunOptions
from pipeline.domain import events
from pipeline.domain.clock import Clock, SystemClock
from pipeline.domain.job import Job
from pipeline.errors import CitebatchError, UsageError
from pipeline.notebook import show_progress

if TYPE_CHECKING:
    import pandas as pd

    from pipeline.application.result import RunResult
    from pipeline.domain.questions import Question
    from pipeline.publish.loading import Tables

type StrPath = str | PathLike[str]


class StillWaitingError(CitebatchError):
    """`ask` was called with `wait=False`, and its batches have not ended."""

    exit_code = 75
    reason = "waiting"


def ask(
    documents: pd.DataFrame | StrPath | Iterable[StrPath],
    questions: Sequence[str | Question | Mapping[str, Any]] | StrPath,
    *,
    text: str | None = None,
    id: str | None = None,
    state: StrPath | None = None,
    **options: Any,
) -> Tables:
    """Ask `questions` of each row or file, and return the published tables.

    `documents` is a DataFrame or a table file, whose column `text` holds the documents and whose column `id` names
    them; or a directory, a glob or a list of files. `options` are job keys and keywords of `run`. Answers are stored
    in `state`, by default `.citebatch/ask`, so the same call again sends no request.
    """
    from pipeline.config.job import Job as build_job

    run_options = {name: options.pop(name) for name in RunOptions.__annotations__ if name in options}
    clock, name = options.pop("clock", None), options.setdefault("name", "ask")
    if state is not None:  # an output belongs to one ledger
        options.setdefault("output", f"{Path(state).expanduser().resolve()}-reports")
    if isinstance(documents, Iterator):  # such as `Path.glob`
        documents = list(documents)
    frame = _convert_to_frame(documents)
    source: object = documents
    if frame is not None or text is not None or id is not None:
        if text is None:
            columns = "" if frame is None else f" The columns are: {', '.join(map(str, frame.columns))}."
            raise UsageError(f'text is missing. Name the column that holds the documents, as in text="body".{columns}')
        table = documents if frame is None else Path(state or f".citebatch/{name}", "dataframe.parquet")
        source = {"table": table, "text": text} | ({} if id is None else {"id": id})
    job = build_job(documents=source, questions=questions, state=state, **options)
    # Calls with different documents share the default state, and their answers stay in it.
    result = _run_job(job, replace(RunOptions(allow_removals=True, poll=10.0), **run_options), clock, frame)
    if result.reason == "waiting" or result.run is None:
        raise StillWaitingError(result.message)
    if result.reasons:
        events.log_warning("incomplete", result.message, reasons=result.reasons)
    return load(result.run)


def run(
    job: Job | StrPath,
    *,
    wait: bool = True,
    poll: float = 60.0,
    sample: int | None = None,
    engine: str | None = None,
    due: str | None = None,
    now: bool = False,
    retry_failed: bool = False,
    refresh: bool = False,
    refresh_question: str | Sequence[str] = (),
    accept_new_readings: bool = False,
    tag: str | None = None,
    allow_removals: bool = False,
    new_ledger: bool = False,
    clock: Clock | None = None,
) -> RunResult:
    """Run a `Job` or a job file, as `citebatch run` does. The keywords are that command's options."""
    options = RunOptions(
        wait=wait,
        poll=poll,
        sample=sample,
        now=now,
        retry_failed=retry_failed,
        refresh=refresh,
        refresh_question=refresh_question,
        accept_new_readings=accept_new_readings,
        tag=tag,
        allow_removals=allow_removals,
        new_ledger=new_ledger,
    )
    return _run_job(_resolve_job(job, engine=engine, due=due), options, clock)


def plan(
    job: Job | StrPath, *, engine: str | None = None, due: str | None = None, clock: Clock | None = None
) -> dict[str, Any]:
    """Return what `citebatch plan --json` prints: what a run would ask, cost and take. Sends no request."""
    from pipeline.application.planning import plan_job

    with show_progress():
        return plan_job(_resolve_job(job, engine=engine, due=due), clock or SystemClock())


def status(job: Job | StrPath, *, clock: Clock | None = None) -> dict[str, Any]:
    """Return what `citebatch status --json` prints. It works while the job runs."""
    from pipeline.application.status import get_job_status

    return get_job_status(_resolve_job(job), (clock or SystemClock()).now())


def review(job: Job | StrPath, file: StrPath, *, reviewer: str | None = None) -> dict[str, Any]:
    """Import a reviewed workbook or CSV, publish again, and return what `citebatch review --json` prints."""
    from pipeline.application.review_import import import_and_publish

    if not (path := Path(file).expanduser()).is_file():
        raise UsageError(f"There is no review file at {path}. Give the reviewed workbook or CSV.")
    receipt, run_id, audit = import_and_publish(_resolve_job(job), path, reviewer)
    return {**asdict(receipt), "run_id": run_id, "audit": audit}


def load(output: Job | StrPath) -> Tables:
    """Return the tables of one publication as DataFrames. `output` is a `Job`, an output directory or a run."""
    from pipeline.publish import loading

    return loading.load(output.output if isinstance(output, Job) else output)


def _run_job(job: Job, options: RunOptions, clock: Clock | None, frame: pd.DataFrame | None = None) -> RunResult:
    from pipeline.application.running import run_job

    with show_progress():
        return run_job(job, options, clock or SystemClock(), frame)


def _convert_to_frame(documents: Any) -> pd.DataFrame | None:
    """Return None for paths. Polars and Arrow tables have `to_pandas`, and a Series has `to_frame`."""
    for method_name in ("to_pandas", "to_frame"):
        if hasattr(type(documents), method_name):
            documents = getattr(documents, method_name)()
    return documents if hasattr(documents, "columns") else None


def _resolve_job(job: Job | StrPath, **overrides: str | None) -> Job:
    from pipeline.config.job import override_job
    from pipeline.config.loading import load_job

    return override_job(job, **overrides) if isinstance(job, Job) else load_job(Path(job), **overrides)
