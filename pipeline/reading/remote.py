"""Documents on object storage, or anywhere else that fsspec reaches."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from pipeline.domain.documents import SourceFile
from pipeline.domain.ids import digest
from pipeline.errors import CitebatchError, UsageError
from pipeline.reading.ignored_files import is_ignored
from pipeline.reading.selection import Glob, format_job_directory_error, is_job_directory, split_glob
from pipeline.storage.locations import open_filesystem

# Each file system has its own name for what changes with the content.
_VERSION_FIELDS = ("ETag", "etag", "md5Hash", "generation", "LastModified", "last_modified", "mtime", "created")


def list_remote_files(url: str, exclude: Sequence[str]) -> Iterator[SourceFile]:
    filesystem, path = open_filesystem(url)
    try:
        root, glob = split_glob(path, filesystem.exists)
        root = root.rstrip("/")
        # File systems that list each directory skip a failing one by default; object stores take no such option.
        is_hierarchical = not filesystem.async_impl
        entries = filesystem.find(root, detail=True, **({"on_error": "raise"} if is_hierarchical else {}))
    except FileNotFoundError:
        entries = {}
    except Exception as error:  # each file system raises its own client's errors
        raise CitebatchError(f"Cannot list {url}: {error}. Check the address and the credentials.") from error
    if not entries:
        raise UsageError(f"There is nothing at {url}. Correct `documents` in the job file.")
    if list(entries) == [root]:
        root = posixpath.dirname(root)
    excluded = _find_job_directories(entries) | _resolve_excluded_paths(url, exclude)
    if root in excluded:
        raise UsageError(format_job_directory_error(url))
    excluded_prefixes = tuple(excluded_path + "/" for excluded_path in excluded if excluded_path.startswith(root + "/"))
    # The rest of the URL may hold a host and a user, which the file system's own paths leave out.
    origin = url[: url.rindex(path)] if path in url else filesystem.unstrip_protocol(path).removesuffix(path)
    return (
        SourceFile(name, origin + key, digest(info["size"], [str(info.get(field)) for field in _VERSION_FIELDS]))
        for key, info in sorted(entries.items())
        if not key.endswith("/")  # consoles make an empty object of that name to represent a directory
        and not (key + "/").startswith(excluded_prefixes)
        and _is_selected(name := key.removeprefix(root + "/"), glob)
    )


def list_remote_directories(url: str, exclude: Sequence[str]) -> list[str]:
    filesystem, path = open_filesystem(url)
    root, glob = split_glob(path, filesystem.exists)
    excluded = _resolve_excluded_paths(url, exclude)
    names = []
    for entry in filesystem.ls(root, detail=True):
        key = entry["name"].rstrip("/")
        name = posixpath.basename(key)
        if entry["type"] != "directory" or key in (root.rstrip("/"), *excluded) or is_ignored(name):
            continue
        children = [posixpath.basename(child.rstrip("/")) for child in filesystem.ls(key, detail=False)]
        if glob.descend(name) and not is_job_directory(children):
            names.append(name)
    return sorted(names)


def _resolve_excluded_paths(url: str, exclude: Sequence[str]) -> set[str]:
    scheme = url.partition("://")[0]
    return {open_filesystem(location)[1].rstrip("/") for location in exclude if location.partition("://")[0] == scheme}


def _find_job_directories(keys: Iterable[str]) -> set[str]:
    marker_names = defaultdict(set)
    for key in keys:
        directory, name = posixpath.split(key)
        if name in ("ledger.sqlite", "latest.json", "interim.json"):
            marker_names[directory].add(name)
        if "/runs/" in key:
            marker_names[key.rpartition("/runs/")[0]].add("runs")
    return {directory for directory, names in marker_names.items() if is_job_directory(names)}


def _is_selected(name: str, glob: Glob) -> bool:
    for part in name.split("/"):
        if not (child_glob := glob.descend(part)):
            return False
        glob = child_glob
    return glob.is_matched and not is_ignored(name)
