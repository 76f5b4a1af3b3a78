"""Paths as people write them in a job, made absolute."""

import os
import re
from pathlib import Path, PurePosixPath

_URL = re.compile(r"[a-z][a-z0-9+.-]+(?:://|::)", re.IGNORECASE)


def is_url(location: str) -> bool:
    return bool(_URL.match(location))


def normalize_slashes(name: str) -> str:
    return name.replace("\\", "/").removeprefix("./")


def resolve_local_path(path_text: str, base_directory: Path) -> Path:
    return Path(os.path.normpath(base_directory / os.path.expanduser(normalize_slashes(path_text))))  # noqa: PTH111


def resolve_location(path_text: str, base_directory: Path) -> str:
    return path_text if is_url(path_text) else str(resolve_local_path(path_text, base_directory))


def contains_location(outer: str, inner: str) -> bool:
    """Whether `inner` equals `outer` or is below it."""
    return _normalize_location(inner).is_relative_to(_normalize_location(outer))


def _normalize_location(path: str) -> PurePosixPath:
    path = path.removeprefix("file://")
    return PurePosixPath(path if is_url(path) else Path(os.path.normcase(os.path.realpath(path))).as_posix())
