"""Tables of measurements, in which one run that fails does not lose the others."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from benchmarks.measuring import RunFailed

Row = dict[str, Any]


@dataclass
class Table:
    title: str
    rows: dict[str, Row] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    @contextmanager
    def row(self, name: str) -> Iterator[Row]:
        print(f"{self.title}: {name}", file=sys.stderr, flush=True)
        row: Row = {}
        try:
            yield row
        except (RunFailed, FileNotFoundError) as failure:
            self.failures[name] = str(failure)
        else:
            self.rows[name] = row

    def add_ratio(self, heading: str, column: str, base: str, *, inverse: bool = False) -> None:
        if base in self.rows:
            for row in self.rows.values():
                ratio = row[column] / self.rows[base][column]
                row[heading] = 1 / ratio if inverse else ratio

    def markdown(self) -> str:
        columns = list(dict.fromkeys(column for row in self.rows.values() for column in row))
        lines = [["", *columns], ["---", *["---:"] * len(columns)]]
        lines += [[name, *(_cell(row.get(column)) for column in columns)] for name, row in self.rows.items()]
        failures = [f"\nFAILED {name}: {cause}" for name, cause in self.failures.items()]
        return "\n".join([f"### {self.title}\n", *(f"| {' | '.join(line)} |" for line in lines), *failures, ""])


def _cell(value: float | None) -> str:
    return "" if value is None else f"{value:,.2f}" if isinstance(value, float) else f"{value:,}"
