"""A question of the job."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

QuestionType = Literal["yes_no", "choice", "text", "number", "date", "list", "table"]
Severity = Literal["low", "medium", "high", "critical"]

NOT_STATED = "not stated"
CONFLICTING = "conflicting"
UNCLEAR = "unclear"
NOT_APPLICABLE = "not applicable"


@dataclass(frozen=True, slots=True, kw_only=True)
class TableColumn:
    name: str
    type: QuestionType = "text"


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    id: str
    question: str
    type: QuestionType = "text"
    choices: tuple[str, ...] = ()
    guidance: str = ""
    context: str = ""  # the preceding question, for a follow-up whose wording is not unique in the job
    columns: tuple[TableColumn, ...] = ()
    when: str = ""
    expect: str = ""
    source_types: tuple[str, ...] = ()
    max_age: str = ""
    if_not_found: Literal["pass", "fail"] | None = None
    severity: Severity | None = None
    weight: float = 1.0
    extra: Mapping[str, str] = field(default_factory=dict, compare=False)  # the user's other columns

    def __hash__(self) -> int:
        return hash(self.id)  # a cache key for every answer that is parsed, so hashing all fields is too slow

    @property
    def meaning(self) -> tuple[object, ...]:
        """All that an answer depends on: renaming a question or changing `expect` asks nothing again."""
        optional_fields = {"context": self.context, "columns": [(column.name, column.type) for column in self.columns]}
        # A stored format: a field added after version 1 enters only when it is set.
        added_fields = [(name, value) for name, value in optional_fields.items() if value]
        return (self.question, self.type, self.choices, self.guidance, *added_fields)
