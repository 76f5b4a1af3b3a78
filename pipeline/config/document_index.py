"""Finds the documents that a cell of the metadata sheet names, by path, file name or glob."""

import glob
import posixpath
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property

from pipeline.config.columns import normalize_line
from pipeline.storage.paths import normalize_slashes


class DocumentIndex:
    """Ignores letter case, Unicode normal form and the kind of slash. Indexes are built on first use."""

    def __init__(self, names: Collection[str], root: str) -> None:
        self._names = frozenset(names)
        self._root_name = next((part for part in reversed(_normalize_path(root).split("/")) if "*" not in part), "")

    def find_by_name(self, cell: str) -> list[str]:
        for name in (cell, normalize_slashes(cell)):
            if name in self._names:
                return [name]
        path = _normalize_path(cell)
        for candidate in self._get_candidates(path):
            if candidate in self._by_path:
                return self._by_path[candidate]
        by_file_name, by_stem = self._by_short_name
        # Windows hides extensions, so people copy names without them.
        return by_file_name.get(path) or by_stem.get(path, [])

    def find_by_glob(self, cell: str) -> list[str]:
        """`*` and `?` match within a name, and `**` across directories. Without a slash, any directory matches."""
        if not re.search(r"[*?]", cell):
            return []
        path = _normalize_path(cell)
        for pattern in self._get_candidates(path) if "/" in path else [f"**/{path}"]:
            # Brackets are common in file names, so they are literal.
            regex = re.compile(
                glob.translate(pattern.replace("[", "[[]"), recursive=True, include_hidden=True, seps="/")
            )
            prefix = re.split(r"[*?]", pattern)[0]
            start, end = (bisect_left(self._sorted_paths, key) for key in (prefix, prefix + "\U0010ffff"))
            if paths := list(filter(regex.match, self._sorted_paths[start:end])):
                return [name for path in paths for name in self._by_path[path]]
        return []

    def _get_candidates(self, path: str) -> list[str]:
        """A cell may start above the documents directory, as a path copied from a file manager does."""
        parts = path.split("/")
        return [path, *("/".join(parts[index + 1 :]) for index, part in enumerate(parts) if part == self._root_name)]

    @cached_property
    def _by_path(self) -> dict[str, list[str]]:
        by_path = defaultdict(list)
        for name in self._names:
            by_path[_normalize_path(name)].append(name)
        return dict(by_path)

    @cached_property
    def _sorted_paths(self) -> list[str]:
        return sorted(self._by_path)

    @cached_property
    def _by_short_name(self) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
        by_file_name: dict[str, list[str]] = defaultdict(list)
        by_stem: dict[str, list[str]] = defaultdict(list)
        for path, names in self._by_path.items():
            by_file_name[posixpath.basename(path)] += names
            stem = posixpath.splitext(path)[0]
            for key in {stem, posixpath.basename(stem)}:
                by_stem[key] += names
        return by_file_name, by_stem


def _normalize_path(name: str) -> str:
    return posixpath.normpath(normalize_slashes(normalize_line(name).casefold().strip('"'))).lstrip("/")
