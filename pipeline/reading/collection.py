"""The files of a collection."""
# Plain strings: pathlib would triple the cost of listing a file.
# ruff: noqa: PTH100, PTH110, PTH112, PTH116, PTH118, PTH119, PTH208

import os
import stat
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from pipeline.domain.documents import SourceFile
from pipeline.errors import CitebatchError, UsageError
from pipeline.reading.ignored_files import is_ignored
from pipeline.reading.selection import Glob, format_job_directory_error, is_job_directory, split_glob
from pipeline.storage.locations import local_path, storable_location, storable_name

_UNREACHABLE = "unreachable"


def list_files(documents: str, exclude: Sequence[str], paths: Sequence[str] = ()) -> Iterator[SourceFile]:
    """List the files in a directory, file, glob or fsspec URL, in a fixed order.

    With `paths`, only those are listed, with names relative to `documents`. Inaccessible entries are listed too, so
    that reading them gives a gap: a broken link under its own name, and an unlistable directory as `directory/*`.
    """
    if paths:
        return _list_paths(documents, exclude, paths)
    path = local_path(documents)
    if path is None:
        from pipeline.reading.remote import list_remote_files

        return list_remote_files(documents, exclude)
    root, glob = _split_local_glob(path)
    if not os.path.exists(root):
        raise UsageError(f"There is no folder or file at {storable_name(root)}. Correct `documents` in the job file.")
    if not os.path.isdir(root):
        name = os.path.basename(root)
        return iter([] if is_ignored(name) else [_create_source_file(name, root)])
    try:
        names = os.listdir(root)
    except OSError as error:
        raise CitebatchError(f"Cannot list {storable_name(root)}: {error.strerror}. Check its permissions.") from error
    excluded = {os.path.realpath(local) for local in map(local_path, exclude) if local}
    real_path = os.path.realpath(root)
    if real_path in excluded or is_job_directory(names):
        raise UsageError(format_job_directory_error(storable_name(root)))
    return _walk_directory(root, "", glob, (real_path,), excluded)


def list_directories(documents: str, exclude: Sequence[str]) -> list[str]:
    """List the top-level directories of `documents` in which `list_files` searches, including empty ones."""
    path = local_path(documents)
    if path is None:
        from pipeline.reading.remote import list_remote_directories

        return list_remote_directories(documents, exclude)
    root, glob = _split_local_glob(path)
    excluded = {os.path.realpath(local) for local in map(local_path, exclude) if local}
    names = []
    for name in sorted(os.listdir(root)) if os.path.isdir(root) else ():
        child = os.path.join(root, name)
        if is_ignored(name) or not glob.descend(name) or os.path.realpath(child) in excluded:
            continue
        with suppress(OSError):  # a file, or a directory that `list_files` reports as inaccessible
            if not is_job_directory(os.listdir(child)):
                names.append(storable_name(name))
    return names


def _split_local_glob(path: str) -> tuple[str, Glob]:
    root, glob = split_glob(os.path.abspath(path).replace(os.sep, "/"), os.path.lexists)
    return os.path.abspath(root + "/"), glob  # on Windows, `C:` alone is that drive's working directory


def _list_paths(root: str, exclude: Sequence[str], paths: Sequence[str]) -> Iterator[SourceFile]:
    files = {}
    for path in paths:
        relative_path = storable_name(path.removeprefix(root).replace(os.sep, "/").strip("/"))
        for file in list_files(path, exclude):
            is_listed_directly = file.location in (path, storable_location(path))
            name = (relative_path or file.name) if is_listed_directly else f"{relative_path}/{file.name}".lstrip("/")
            files[name] = file._replace(name=name)
    return (files[name] for name in sorted(files))


def _walk_directory(
    directory: str, prefix: str, glob: Glob, ancestors: tuple[str, ...], excluded: set[str]
) -> Iterator[SourceFile]:
    """`ancestors` has the real paths from the root down to `directory`."""
    try:
        names = os.listdir(directory)
    except OSError:
        yield SourceFile(storable_name(prefix + "*"), storable_location(directory), _UNREACHABLE)
        return
    if is_job_directory(names):
        return
    directory, real_directory = os.path.join(directory, ""), os.path.join(ancestors[-1], "")
    for name in sorted(names):
        if is_ignored(name) or not (child_glob := glob.descend(name)):
            continue
        path, real_path = directory + name, real_directory + name
        try:
            file_status = os.lstat(path)
            if stat.S_ISLNK(file_status.st_mode):
                real_path = os.path.realpath(path)
                if any(_is_within(real_path, excluded_path) for excluded_path in excluded):
                    continue
                file_status = os.stat(path)
        except OSError:
            # It may be a directory of documents, so it is listed even if its own name does not match.
            yield SourceFile(storable_name(prefix + name), storable_location(path), _UNREACHABLE)
            continue
        if real_path in excluded:
            continue
        if not stat.S_ISDIR(file_status.st_mode):
            if child_glob.is_matched:
                yield _create_source_file(prefix + name, path, file_status)
        elif not any(_is_within(visited, real_path) for visited in ancestors):  # a link to an ancestor is a cycle
            yield from _walk_directory(path, f"{prefix}{name}/", child_glob, (*ancestors, real_path), excluded)


def _create_source_file(name: str, path: str, file_status: os.stat_result | None = None) -> SourceFile:
    file_status = file_status or os.stat(path)
    stamp = f"{file_status.st_size}-{file_status.st_mtime_ns}-{_get_change_marker(file_status)}"
    return SourceFile(storable_name(name), storable_location(path), stamp)


def _get_change_marker(file_status: os.stat_result) -> int:
    """Return a value that changes when a copying tool replaces a file but preserves its size and modification time.

    Windows reports no change time, so a file overwritten in place is undetectable there by metadata. Its marker is
    unique instead, which makes the caller compare content hashes.
    """
    return time.time_ns() if sys.platform == "win32" else file_status.st_ctime_ns


def _is_within(path: str, directory: str) -> bool:
    return path == directory or path.startswith(os.path.join(directory, ""))
