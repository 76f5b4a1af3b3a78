"""Which names under `documents` belong to the collection, on any file system."""

import fnmatch
import re
from collections.abc import Callable, Collection
from typing import NamedTuple

_WILDCARD = re.compile(r"[*?\[]")


class Glob(NamedTuple):
    """A pattern, matched one name at a time on the way down. Whatever is in a matching directory matches too."""

    # The unmatched suffix of the pattern, for each way in which the path so far matches it.
    remainders: frozenset[tuple[str, ...]]

    @property
    def is_matched(self) -> bool:
        return () in self.remainders

    def descend(self, name: str) -> Glob | None:
        """None if nothing at or under this name can match. Letter case is ignored: `*.pdf` finds `A.PDF`."""
        if self.is_matched:
            return self
        remainders = frozenset().union(*(_consume_name(name.lower(), parts) for parts in self.remainders))
        return Glob(remainders) if remainders else None


MATCH_ALL = Glob(frozenset({()}))


def _consume_name(name: str, parts: tuple[str, ...]) -> set[tuple[str, ...]]:
    if not parts:
        return {()}
    if parts[0] == "**":
        return {parts} | _consume_name(name, parts[1:])
    return {parts[1:]} if fnmatch.fnmatchcase(name, parts[0]) else set()


def split_glob(path: str, exists: Callable[[str], bool]) -> tuple[str, Glob]:
    """Return the root directory, and the pattern under it. A real name such as `Deals [2025]` is no pattern."""
    parts = path.split("/")
    for index, part in enumerate(parts):
        if _WILDCARD.search(part) and not exists("/".join(parts[: index + 1])):
            return "/".join(parts[:index]) or "/", Glob(frozenset({tuple(p.lower() for p in parts[index:] if p)}))
    return path, MATCH_ALL


def is_job_directory(names: Collection[str]) -> bool:
    """Whether a directory that holds these names is the output or the state of some job."""
    return "ledger.sqlite" in names or ("runs" in names and ("latest.json" in names or "interim.json" in names))


def format_job_directory_error(documents: str) -> str:
    return (
        f"The documents at {documents} are in a job's output or state, which is never read. "
        "Give `documents`, `output` and `state` separate folders."
    )
