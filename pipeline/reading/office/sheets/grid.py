"""The displayed cells of a worksheet, whatever format they come from."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

LAST_COLUMN, LAST_ROW = 16_384, 1_048_576


class Area(NamedTuple):
    """Inclusive 1-based bounds."""

    left: int = 1
    top: int = 1
    right: int = LAST_COLUMN
    bottom: int = LAST_ROW

    def intersects(self, row_number: int, left: int, right: int) -> bool:
        return self.top <= row_number <= self.bottom and self.left <= right and left <= self.right


@dataclass(slots=True)
class Row:
    cells: dict[int, str] = field(default_factory=dict)  # by 1-based column; none is empty
    is_bold: bool = True


@dataclass(slots=True)
class Grid:
    rows: dict[int, Row] = field(default_factory=dict)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    uncertain_rows: set[int] = field(default_factory=set)  # a cell may be displayed differently
    merged_until: dict[tuple[int, int], int] = field(default_factory=dict)  # by row and column: the last column
    uncalculated: list[str] = field(default_factory=list)
    notes: set[str] = field(default_factory=set)

    def apply_merges(self, areas: Iterable[Area]) -> None:
        """A cell merged downwards belongs to each of its rows, like a question beside the rows of its answer."""
        row_numbers = sorted(self.rows)
        for left, top, right, bottom in areas:
            if top in self.rows and (text := self.rows[top].cells.get(left)):
                for number in row_numbers[bisect_left(row_numbers, top) : bisect_right(row_numbers, bottom)]:
                    self.rows[number].cells[left] = text
                    self.merged_until[number, left] = right
