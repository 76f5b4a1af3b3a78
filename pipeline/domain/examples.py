"""Reviewed subjects, from which an engine learns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True, slots=True, kw_only=True)
class Example:
    subject: str
    passages: tuple[str, ...]
    answers: Mapping[str, str]  # by question id, `not stated` included; a question may be absent
    quotes: Mapping[str, tuple[str, ...]]  # by question id: the words that the answer rests on


@dataclass(frozen=True, slots=True, kw_only=True)
class ExampleSet:
    examples: Sequence[Example] = ()
    unreadable_subjects: Sequence[str] = ()  # they have labels and no readable document
    reworded_question_ids: Sequence[str] = ()  # their examples answered another wording, and are excluded


class ExampleSource(Protocol):
    """The examples of a job. Nothing is read before a method is called."""

    def get_directory_digest(self) -> str | None:
        """Return the content hash of the `examples` directory, or None if the job has none."""

    def load_directory(self) -> ExampleSet: ...

    def load_reviewed(self) -> Sequence[Example]:
        """Return the findings that reviewers signed off."""
