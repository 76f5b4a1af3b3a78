"""A parsed answer."""

from dataclasses import dataclass, field

from pipeline.domain.questions import CONFLICTING, NOT_APPLICABLE, NOT_STATED, UNCLEAR

SPECIALS = frozenset({NOT_STATED, CONFLICTING, UNCLEAR, NOT_APPLICABLE})
OTHER = "other: "


@dataclass(frozen=True, slots=True)
class Value:
    text: str
    number: float | None = None
    unit: str | None = None
    date: str | None = None  # ISO
    # The answer has text beyond its value that the parser does not recognise, or it reports a gap of its own.
    qualified: bool = field(default=False, compare=False)
