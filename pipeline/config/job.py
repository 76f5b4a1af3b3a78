"""Builds a validated job from its keys, or raises one error that lists every fault."""

import os
import posixpath
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pipeline.config.conditions import resolve_conditions
from pipeline.config.faults import ErrorCollector
from pipeline.config.key_errors import validate_keys
from pipeline.config.metadata import get_metadata_columns, read_metadata
from pipeline.config.questions import parse_question_list, read_question_sheet
from pipeline.config.times import attach_timezone, get_system_timezone
from pipeline.domain import job as domain
from pipeline.errors import UsageError
from pipeline.storage.paths import contains_location, is_url, resolve_local_path, resolve_location

_REQUIRED_KEYS = {
    "documents": 'Add the folder to read, such as documents = "documents", above the first [table] heading.',
    "questions": 'Add a sheet, such as questions = "questions.csv", or a [[questions]] table for each question.',
}


class _JobType(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, domain.Job)


class Job(domain.Job, metaclass=_JobType):
    """A job built in code. It takes the keys of a job file, and raises UsageError if any is invalid.

    `documents` is a directory, a glob, a URL, a list of files, or `{"table": path, "text": column, "id": column}`.
    `questions` is the path of a sheet, or a list of strings, `Question` objects or dicts. Relative paths start at the
    working directory. `name` sets the default `output` and `state`.
    """

    # It returns the same record as `load_job`, so that no later code depends on how a job was built.
    def __new__(cls, *, name: str = "job", **keys: object) -> domain.Job:  # type: ignore[misc]
        if not isinstance(name, str) or not re.fullmatch(r"\w[\w .-]*", name):
            raise UsageError(f"Job: name = {name!r} is not valid. Give letters, digits, spaces and _ - . only.")
        return build_job(keys, name=name)


def build_job(
    keys: Mapping[str, object], *, name: str, path: Path | None = None, options: Mapping[str, object] | None = None
) -> domain.Job:
    """`path` is the job file that holds `keys`. `options` are command-line options, which override them."""
    origin, base_directory = str(path or "Job"), path.parent if path else Path.cwd()
    keys, options = _drop_unset(keys), _drop_unset(options or {})
    faults = ErrorCollector()
    fields = validate_keys(keys | options, dict.fromkeys(keys, origin) | {key: f"--{key}" for key in options}, faults)
    for key in sorted(_REQUIRED_KEYS.keys() - keys.keys()):
        faults.add(f"{origin}: {key} is missing. {_REQUIRED_KEYS[key]}")

    with faults.collect_errors(origin):
        fields |= _resolve_documents(fields.get("documents"), base_directory)
        fields["timezone"] = fields.get("timezone") or get_system_timezone()
        fields["due"] = attach_timezone(fields.get("due"), fields["timezone"])
    fields["output"] = resolve_location(fields.get("output", f"reports/{name}"), base_directory)
    fields["state"] = resolve_local_path(fields.get("state", f".citebatch/{name}"), base_directory)
    fields["examples"] = resolve_local_path(fields["examples"], base_directory) if "examples" in fields else None
    for message in _find_overlaps(fields):
        faults.add(f"{origin}: {message}")
    if "document_table" in fields and ("metadata" in fields or fields.get("subject") == "folder"):
        key = "metadata" if "metadata" in fields else 'subject = "folder"'
        faults.add(
            f"{origin}: {key} has no effect on a table of documents, where each row is a subject and its other "
            "columns are its metadata. Remove the key."
        )
    sheet_paths = _read_sheets(fields, origin, base_directory, faults)
    faults.raise_any()

    job = domain.Job(name=name, path=path, own_files=tuple(filter(None, (path, *sheet_paths))), **fields)
    # The columns of a document table are known only once it is read.
    columns = None if job.document_table else get_metadata_columns(job.metadata)
    return replace(job, questions=resolve_conditions(job.questions, columns, origin))


def override_job(job: domain.Job, **options: object) -> domain.Job:
    """Returns `job` with options that name no file, such as `engine` and `due`, validated. None leaves a key as is."""
    faults = ErrorCollector()
    fields = validate_keys(_drop_unset(options), dict.fromkeys(options, "Job"), faults)
    faults.raise_any()
    fields["due"] = attach_timezone(fields.get("due", job.due), job.timezone)
    return replace(job, **fields)


def _drop_unset(keys: Mapping[str, object]) -> dict[str, object]:
    return {key: value for key, value in keys.items() if value is not None}


def _resolve_documents(documents: str | list[str] | dict[str, str] | None, base_directory: Path) -> dict[str, Any]:
    match documents:
        case str():
            return {"documents": resolve_location(documents, base_directory)}
        case dict():
            table = domain.DocumentTable(
                text_column=documents["text"], id_column=documents.get("id"), sheet=documents.get("sheet")
            )
            return {"documents": resolve_location(documents["table"], base_directory), "document_table": table}
        case list():
            paths = tuple(dict.fromkeys(resolve_location(path, base_directory) for path in documents))
            return {"documents": _get_common_parent(paths), "document_paths": paths}
    return {}


def _get_common_parent(paths: tuple[str, ...]) -> str:
    roots = {"/".join(path.split("/")[:3]) if is_url(path) else Path(path).anchor for path in paths}
    if len(roots) > 1:
        raise UsageError(f"documents lists files under {' and '.join(sorted(roots))}. Keep to one drive or bucket.")
    if is_url(paths[0]):
        return posixpath.dirname(os.path.commonprefix(paths))  # noqa: RUF071
    return os.path.commonpath([Path(path).parent for path in paths])


def _find_overlaps(fields: Mapping[str, Any]) -> list[str]:
    output, state, documents = fields["output"], str(fields["state"]), fields.get("documents")
    messages = []
    if contains_location(output, state) or contains_location(state, output):
        messages.append(
            f'output ("{output}") and state ("{state}") overlap, so clearing the reports would lose answers '
            "that are paid for. Give each a folder of its own."
        )
    return messages + [
        f'{key} ("{directory}") holds the documents ("{documents}"), and nothing in it is ever read. '
        f"Give {key} a folder of its own."
        for key, directory in (("output", output), ("state", state))
        if isinstance(documents, str) and "document_table" not in fields and contains_location(directory, documents)
    ]


def _read_sheets(fields: dict[str, Any], origin: str, base_directory: Path, faults: ErrorCollector) -> list[Path]:
    """Replaces the `questions` and `metadata` keys in `fields` with their records. Returns the sheets' paths."""
    paths = []
    with faults.collect_errors("questions"):
        if isinstance(fields.get("questions"), str):
            paths.append(resolve_local_path(fields["questions"], base_directory))
            fields["questions"] = read_question_sheet(paths[-1], faults)
        elif "questions" in fields:
            fields["questions"] = parse_question_list(fields["questions"], origin, faults)
    with faults.collect_errors("metadata"):
        if "metadata" in fields:
            paths.append(resolve_local_path(fields["metadata"], base_directory))
            fields["metadata"] = read_metadata(paths[-1], faults)
    return paths
