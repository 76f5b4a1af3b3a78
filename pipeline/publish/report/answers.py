"""The distinct answers to one question, with the typed values by which they are sorted and filtered."""

from dataclasses import dataclass, field
from datetime import date

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pipeline.publish.report.table_reader import encode_column, find_first_rows

ANSWER_COLUMNS = ("answer", "answer_number", "answer_unit", "answer_date")
# The base unit and factor of each duration, so that "2 months" sorts between "45 days" and "1 year".
UNIT_SCALES: dict[str, tuple[str, float]] = {
    "minutes": ("days", 1 / 1440),
    "hours": ("days", 1 / 24),
    "weeks": ("days", 7),
    "months": ("days", 365 / 12),
    "quarters": ("days", 365 / 4),
    "years": ("days", 365),
}
_EPOCH_ORDINAL = date(1970, 1, 1).toordinal()


def to_magnitude(day: date) -> int:
    return day.toordinal() - _EPOCH_ORDINAL


@dataclass(slots=True, kw_only=True)
class AnswerDictionary:
    """Parallel lists, indexed by answer code. A magnitude is a number in its base unit, or a date in days."""

    texts: list[str] = field(default_factory=list)
    numbers: list[float | None] = field(default_factory=list)
    units: list[str | None] = field(default_factory=list)
    dates: list[date | None] = field(default_factory=list)
    magnitudes: list[float | None] = field(default_factory=list)
    base_units: list[str] = field(default_factory=list)

    def add_answer(self, text: str, number: float | None, unit: str | None, day: date | None) -> int:
        """Return the code of the new entry."""
        base_unit, factor = UNIT_SCALES.get(unit or "", (unit or "", 1))
        self.texts.append(text)
        self.numbers.append(number)
        self.units.append(unit)
        self.dates.append(day)
        self.magnitudes.append(to_magnitude(day) if day else None if number is None else number * factor)
        self.base_units.append(base_unit)
        return len(self.texts) - 1


def encode_answers(findings: pa.Table) -> tuple[NDArray[np.int32], AnswerDictionary]:
    """Encode the `ANSWER_COLUMNS` of one question's findings. Codes follow the order of first occurrence."""
    codes, texts = encode_column(findings["answer"])
    if findings["answer_number"].null_count == findings["answer_date"].null_count == findings.num_rows:
        nulls = {name: [None] * len(texts) for name in ("numbers", "units", "dates", "magnitudes")}
        return codes, AnswerDictionary(texts=texts, base_units=[""] * len(texts), **nulls)  # type: ignore[arg-type]
    dictionary = AnswerDictionary()
    first_rows = findings.take(find_first_rows(codes, len(texts)))
    for values in zip(*(first_rows[name].to_pylist() for name in ANSWER_COLUMNS), strict=True):
        dictionary.add_answer(*values)
    return codes, dictionary
