"""Run ids, pointers and manifest files. It imports no heavy library, because `status` uses it."""

import re
import secrets
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, cast

import orjson

from pipeline.domain.manifest import FORMAT_VERSION, Manifest
from pipeline.errors import CitebatchError
from pipeline.storage.locations import as_os_error, is_url, join_location, open_filesystem

Pointer = Literal["latest", "interim"]

POINTERS: tuple[Pointer, ...] = ("latest", "interim")
MANIFEST = "manifest.json"
# The number orders runs, since a clock can be set back and two runs can share a second.
RUN_ID = re.compile(r"\d{6,}-\d{8}T\d{6}Z-[0-9a-f]{6}(-interim)?")


def new_run_id(number: int, now: datetime, *, final: bool) -> str:
    return f"{number:06}-{now.astimezone(UTC):%Y%m%dT%H%M%SZ}-{secrets.token_hex(3)}{'' if final else '-interim'}"


def run_number(run_id: str) -> int:
    return int(run_id.partition("-")[0])


def is_interim(run_id: str) -> bool:
    return run_id.endswith("-interim")


def read_bytes(location: str) -> bytes | None:
    """None if there is no such file."""
    try:
        if not is_url(location):
            return Path(location).read_bytes()
        filesystem, path = open_filesystem(location)
        with as_os_error():
            return bytes(filesystem.cat_file(path))
    except FileNotFoundError, NotADirectoryError:
        return None
    except OSError as error:
        raise CitebatchError(f"Cannot read {location}: {error}. Check the address and your access to it.") from error


def read_manifest_file(location: str) -> Manifest | None:
    content = read_bytes(location)
    if content is None:
        return None
    try:
        manifest = orjson.loads(content)
        version, has_run_id = int(manifest["format_version"]), RUN_ID.fullmatch(manifest["run_id"])
    except ValueError, KeyError, TypeError:
        has_run_id = None
    if not has_run_id:
        raise CitebatchError(
            f"{location} is damaged, or is not citebatch's. Move it away and run the job again; that costs nothing."
        )
    if version > FORMAT_VERSION:
        raise CitebatchError(
            f"{location} has format {version}, and this citebatch reads up to {FORMAT_VERSION}. Upgrade citebatch."
        )
    return manifest if "outcomes" in manifest else _upgrade_manifest(manifest)


def _upgrade_manifest(manifest: dict[str, Any]) -> Manifest:
    """Add the fields that version 0.2.0 did not write."""
    question_defaults: dict[str, Any] = {"choices": [], "columns": [], "when": "", "severity": None, "weight": 1.0}
    defaults = {
        "title": manifest["job"],
        "as_of": manifest["published_at"][:10],
        **dict.fromkeys(("cascade", "tag", "compare_to", "text_column", "id_column")),
        "is_review_only": False,
        "sign_offs": 1,
        "attribute_columns": {},
        "removed_subjects": [],
        "outcomes": {},
        "failures_by_severity": {},
        "new_failures": 0,
    }
    questions = [question_defaults | question for question in manifest["questions"]]
    return cast(Manifest, defaults | manifest | {"questions": questions})


def encode_manifest(manifest: Manifest) -> bytes:
    return orjson.dumps(manifest, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def read_manifest(output: str, pointer: Pointer = "latest") -> Manifest | None:
    """The manifest of the run that the pointer names. None if there is no such run, or it has been deleted."""
    manifest = read_manifest_file(join_location(output, f"{pointer}.json"))
    if manifest is None or read_bytes(join_location(output, "runs", manifest["run_id"], MANIFEST)) is None:
        return None
    # A crash can fall between swapping `latest` and removing `interim`.
    latest = read_manifest(output) if pointer == "interim" else None
    return None if latest and run_number(latest["run_id"]) > run_number(manifest["run_id"]) else manifest


def run_path(output: str, pointer: Pointer = "latest") -> str | None:
    """Return the run's own directory, whose content never changes."""
    manifest = read_manifest(output, pointer)
    return join_location(output, "runs", manifest["run_id"]) if manifest else None


def get_current_path(output: str, manifest: Manifest) -> str:
    """Return the pointer directory, which will show later reviews, if it has this run; else the run's directory."""
    directory = join_location(output, "latest" if manifest["final"] else "interim")
    current = None if is_url(output) else read_manifest_file(join_location(directory, MANIFEST))
    is_current = current and current["run_id"] == manifest["run_id"]
    return directory if is_current else join_location(output, "runs", manifest["run_id"])
