"""The `export` command."""

from pathlib import Path
from typing import Any

import click

from pipeline.cli.options import emit, job_argument, json_option
from pipeline.domain.events import format_count
from pipeline.errors import UsageError

_DIRECTORY = click.Path(file_okay=False, path_type=Path)


@click.command()
@job_argument
@click.option("--memo", type=click.Path(dir_okay=False, path_type=Path), help="Write a Word memo of the failures.")
@click.option("--follow-ups", type=_DIRECTORY, metavar="DIR", help="Write one file of questions for each subject.")
@click.option("--examples", type=_DIRECTORY, metavar="DIR", help="Write the reviewed findings as examples.")
@click.option("--interim", is_flag=True, help="Use the sample or unfinished run, not the latest.")
@json_option
def export(
    job: Path, memo: Path | None, follow_ups: Path | None, examples: Path | None, interim: bool, as_json: bool
) -> None:
    """Write a memo, follow-up questions or examples from the latest publication. Sends no request."""
    from pipeline.application import exporting
    from pipeline.config.loading import load_job

    if not (memo or follow_ups or examples):
        raise UsageError("Say what to export: --memo memo.docx, --follow-ups DIR or --examples DIR.")
    if memo and memo.suffix.lower() != ".docx":
        raise UsageError(f"--memo writes a Word document, so its name must end in .docx; got {memo.name}.")
    settings = load_job(job)
    with exporting.open_publication(settings, interim=interim) as reader:
        result: dict[str, Any] = {"run_id": reader.manifest["run_id"], "finished": reader.manifest["finished"]}
        lines = [] if result["finished"] else ["The run is not finished, so its findings may still change."]
        if memo:
            result["memo"] = counts = exporting.export_memo(settings, reader, memo)
            lines.append(f"Wrote {memo}: {counts['failures']:,} failed, {counts['undecided']:,} undecided.")
        if follow_ups:
            result["follow_ups"] = exporting.export_follow_ups(settings, reader, follow_ups)
            lines.append(f"Wrote {format_count(len(result['follow_ups']['files']), 'file')} to {follow_ups}.")
    if examples:
        result["examples"] = counts = exporting.export_examples(settings, examples)
        lines.append(f"Wrote {counts['labels']:,} reviewed findings of {counts['subjects']:,} subjects to {examples}.")
    emit(result, "\n".join(lines), as_json)
