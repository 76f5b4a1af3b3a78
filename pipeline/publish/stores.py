"""The storage operations on an output, for a local disk and for object storage."""

import errno
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

from pipeline.errors import CitebatchError
from pipeline.publish.location import MANIFEST, POINTERS, RUN_ID, Pointer
from pipeline.publish.pointers import remove_pointer_directory, update_pointer_directory
from pipeline.storage.locations import as_os_error, is_url, open_filesystem

_STAGING = ".staging"
_RETRY_DELAYS_SECONDS = (0.05, 0.2, 1.0, 3.0)


class Store(Protocol):
    staging: Path  # where a run is written: a local directory that no reader uses

    def try_writing(self) -> None:
        """Raises what a publication would, and leaves nothing behind."""

    def list_runs(self) -> dict[str, bool]:
        """The id of each run directory, and whether it has a manifest."""

    def add(self, run_id: str) -> None:
        """Makes a run of the staging directory."""

    def fetch(self, run_id: str, scratch: Path) -> Path:
        """A local directory that holds the run's tables and manifest."""

    def remove(self, run_id: str) -> None:
        """The manifest goes first, so that what a crash leaves is not taken for a run."""

    def point(self, pointer: Pointer, run_id: str, manifest: bytes) -> None: ...

    def unpoint(self, pointer: Pointer) -> None: ...

    def get_linked_run(self, pointer: Pointer) -> str | None:
        """The run that the link names. After a crash it can be one ahead of the pointer's JSON."""

    def get_local_directory(self, run_id: str) -> Path | None: ...

    def list_copies(self) -> list[Path]:
        """Return the directories outside `runs` that hold a copy of a run."""


def create_store(output: str, state: Path) -> Store:
    return ObjectStore(output, state) if is_url(output) else LocalStore(Path(output))


@contextmanager
def open_store(output: str, state: Path) -> Iterator[Store]:
    """For writing, so the caller holds the job lock."""
    store = create_store(output, state)
    shutil.rmtree(store.staging, ignore_errors=True)
    try:
        yield store
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        fix = "Free some space" if is_full else "Check that it can be written and that no program has its files open"
        raise CitebatchError(
            f"Could not write to {output}: {error}. {fix}, then run the command again; no answer is lost."
        ) from error
    finally:
        shutil.rmtree(store.staging, ignore_errors=True)


class LocalStore:
    def __init__(self, output: Path) -> None:
        self._output = output
        self._runs = output / "runs"
        self.staging = output / _STAGING

    def try_writing(self) -> None:
        nearest = next(path for path in (self._output, *self._output.absolute().parents) if path.exists())
        tempfile.TemporaryFile(dir=nearest).close()

    def list_runs(self) -> dict[str, bool]:
        return {
            directory.name: (directory / MANIFEST).exists()
            for directory in self._runs.glob("*")
            if RUN_ID.fullmatch(directory.name) and directory.is_dir() and not directory.is_symlink()
        }

    def add(self, run_id: str) -> None:
        for path in (*self.staging.iterdir(), self.staging):
            sync_path(path)
        self._runs.mkdir(exist_ok=True)
        _replace(self.staging, self._runs / run_id)
        sync_path(self._runs)

    def fetch(self, run_id: str, scratch: Path) -> Path:
        return self._runs / run_id

    def remove(self, run_id: str) -> None:
        (self._runs / run_id / MANIFEST).unlink(missing_ok=True)
        shutil.rmtree(self._runs / run_id)

    def point(self, pointer: Pointer, run_id: str, manifest: bytes) -> None:
        # Everything that needs disk space precedes the first swap.
        self.staging.mkdir(exist_ok=True)
        next_json = self.staging / "json"
        next_json.write_bytes(manifest)
        sync_path(next_json)
        update_pointer_directory(self._output / pointer, Path("runs", run_id), self.staging / "pointer")
        _replace(next_json, self._output / f"{pointer}.json")
        sync_path(self._output)
        shutil.rmtree(self.staging)

    def unpoint(self, pointer: Pointer) -> None:
        remove_pointer_directory(self._output / pointer)
        with suppress(PermissionError):  # open on Windows; `read_manifest` ignores an outdated interim.json
            (self._output / f"{pointer}.json").unlink(missing_ok=True)

    def get_local_directory(self, run_id: str) -> Path | None:
        return self._runs / run_id

    def list_copies(self) -> list[Path]:
        paths = (
            path
            for pointer in POINTERS
            for name in (pointer, f"{pointer}-before-*")
            for path in self._output.glob(name)
        )
        return [path for path in paths if path.is_dir() and not path.is_symlink()]

    def get_linked_run(self, pointer: Pointer) -> str | None:
        link = self._output / pointer
        return link.readlink().name if link.is_symlink() else None


class ObjectStore:
    """There is no rename and no link: a run is whole once its manifest is up, and one PUT swaps a pointer."""

    def __init__(self, output: str, state: Path) -> None:
        self._files, root = open_filesystem(output)
        self._root = root.rstrip("/")
        self.staging = state / _STAGING

    @as_os_error()
    def try_writing(self) -> None:
        # `makedirs` would create a bucket whose name was mistyped.
        if (bucket := self._root.partition("/")[0]) and not self._files.exists(bucket):
            raise FileNotFoundError(f"there is no bucket named {bucket}")
        self._files.makedirs(self._root, exist_ok=True)
        self._files.pipe_file(f"{self._root}/{_STAGING}", b"")
        self._files.rm_file(f"{self._root}/{_STAGING}")

    @as_os_error()
    def list_runs(self) -> dict[str, bool]:
        self._files.invalidate_cache()
        runs: dict[str, bool] = {}
        for path in self._files.find(f"{self._root}/runs"):
            run_id, _, name = path.removeprefix(f"{self._root}/runs/").partition("/")
            if name and RUN_ID.fullmatch(run_id):
                runs[run_id] = runs.get(run_id, False) or name == MANIFEST
        return runs

    @as_os_error()
    def add(self, run_id: str) -> None:
        self._files.makedirs(self._path(run_id), exist_ok=True)
        for file in sorted(self.staging.iterdir(), key=lambda file: file.name == MANIFEST):
            self._files.put_file(str(file), self._path(run_id, file.name))
        shutil.rmtree(self.staging)

    @as_os_error()
    def fetch(self, run_id: str, scratch: Path) -> Path:
        for path in self._files.find(self._path(run_id), maxdepth=1):
            if path.endswith((".parquet", MANIFEST)):
                self._files.get_file(path, str(scratch / Path(path).name))
        return scratch

    @as_os_error()
    def remove(self, run_id: str) -> None:
        with suppress(FileNotFoundError):
            self._files.rm_file(self._path(run_id, MANIFEST))
        with suppress(FileNotFoundError):
            self._files.rm(self._path(run_id), recursive=True)

    @as_os_error()
    def point(self, pointer: Pointer, run_id: str, manifest: bytes) -> None:
        self._files.pipe_file(f"{self._root}/{pointer}.json", manifest)

    @as_os_error()
    def unpoint(self, pointer: Pointer) -> None:
        with suppress(FileNotFoundError):
            self._files.rm_file(f"{self._root}/{pointer}.json")

    def get_linked_run(self, pointer: Pointer) -> str | None:
        return None

    def get_local_directory(self, run_id: str) -> Path | None:
        return None

    def list_copies(self) -> list[Path]:
        return []

    def _path(self, *names: str) -> str:
        return "/".join([self._root, "runs", *names])


def _replace(source: Path, target: Path) -> None:
    """Windows refuses while a reader or a virus scanner has either path open, which is usually brief."""
    for delay_seconds in _RETRY_DELAYS_SECONDS:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(delay_seconds)
    source.replace(target)


def sync_path(path: Path) -> None:
    """Windows opens no directories, and syncs only files that are open for writing."""
    if path.is_dir() and os.name == "nt":
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # network shares may not sync directories
            raise
    finally:
        os.close(descriptor)
