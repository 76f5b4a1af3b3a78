"""The answers with which `eval` compares a publication."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

type Key = tuple[str, str]  # subject and question id


@dataclass(frozen=True, slots=True, kw_only=True)
class Reference:
    path: Path
    answers: Mapping[str, Mapping[str, str]]  # by subject and question id, as they were typed
    quotes: Mapping[Key, list[str]]
    is_another_job: bool = False
