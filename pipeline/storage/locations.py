"""Access to a location, which is a local path or an fsspec URL. A failure to read raises OSError."""

import errno
import hashlib
import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote_from_bytes, unquote_to_bytes

from pipeline.errors import UsageError
from pipeline.storage.paths import is_url

__all__ = [
    "MAX_FILE_BYTES",
    "as_os_error",
    "compute_sha256",
    "is_url",
    "join_location",
    "local_path",
    "open_filesystem",
    "open_remote",
    "read_bytes",
    "storable_location",
    "storable_name",
]

MAX_FILE_BYTES = 1000 * 10**6
_FILE_URL = "file://"


def local_path(location: str) -> str | None:
    if location.startswith(_FILE_URL):
        return os.fsdecode(unquote_to_bytes(location.removeprefix(_FILE_URL)))
    return None if is_url(location) else location


def join_location(location: str, *names: str) -> str:
    return str(_parse_url(location).joinpath(*names) if is_url(location) else Path(location, *names))


def open_filesystem(url: str) -> tuple[Any, str]:
    """Returns the fsspec file system of `url`, and the path in it. Raises UsageError if no package provides it."""
    path = _parse_url(url)
    with _report_missing_package(url):
        filesystem = path.fs
    filesystem.invalidate_cache()  # instances are shared, and cache their listings
    return filesystem, path.path.rstrip("/") or "/"


@contextmanager
def open_remote(url: str) -> Iterator[tuple[io.BufferedIOBase, int]]:
    """Yields the open file and its size in bytes."""
    with as_os_error():
        filesystem, path = open_filesystem(url)
        with filesystem.open(path, "rb") as file:
            yield file, getattr(file, "size", None) or 0


@contextmanager
def as_os_error() -> Iterator[None]:
    """Converts the exceptions of an fsspec file system's client library to OSError."""
    try:
        yield
    except OSError, MemoryError:
        raise
    except Exception as error:
        raise OSError(errno.EIO, str(error)) from error


def _parse_url(url: str) -> Any:
    from upath import UPath

    with _report_missing_package(url):
        return UPath(url)


@contextmanager
def _report_missing_package(url: str) -> Iterator[None]:
    try:
        yield
    except (ImportError, ValueError) as error:
        fix = "In citebatch's checkout, run: pip install '.[s3]'" if url.startswith("s3") else f"{error}."
        raise UsageError(f"Nothing that is installed can reach {url}. {fix}") from error


def storable_location(path: str) -> str:
    """SQLite and JSON cannot hold a path that is not valid UTF-8, but they can hold its URL."""
    return path if storable_name(path) == path else _FILE_URL + quote_from_bytes(os.fsencode(path))


def storable_name(name: str) -> str:
    return name if name.isascii() else os.fsencode(name).decode("utf-8", "backslashreplace")


def compute_sha256(location: str) -> str:
    with _open(location) as file:
        digest = hashlib.sha256()
        while chunk := file.read(2**20):
            digest.update(chunk)
        return digest.hexdigest()


def read_bytes(location: str) -> bytes:
    with _open(location) as file:
        return file.read()


@contextmanager
def _open(location: str) -> Iterator[io.BufferedIOBase]:
    path = local_path(location)
    with open_remote(location) if path is None else _open_local(Path(path)) as (file, size):
        if size > MAX_FILE_BYTES:
            raise OSError(errno.EFBIG, f"{size / 10**6:,.0f} MB")
        yield file


@contextmanager
def _open_local(path: Path) -> Iterator[tuple[io.BufferedIOBase, int]]:
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        list(path.iterdir())  # a folder is an entry only when it cannot be listed, and this raises the cause
    # Opening a pipe would wait for a writer, and a device has no end.
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "it is not a regular file")
    with path.open("rb") as file:
        yield file, status.st_size
