"""Finds a sheet's header, and gives its rows by column name."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pipeline.errors import UsageError

if TYPE_CHECKING:
    from pipeline.storage.sheets.grids import Grid

MAX_TITLE_ROWS = 50


@dataclass(frozen=True, slots=True)
class SheetRow:
    line: int  # where the row starts in a CSV; its row number in a workbook
    values: dict[str, str]  # every required and optional column, "" when empty or absent
    extra: dict[str, str]  # the other columns, as the user spelled them


class _Header(NamedTuple):
    grid: Grid
    line: int
    cells: list[str]
    columns: dict[str, int]  # the known columns that it has


def column_key(name: str) -> str:
    """What is left of a header without case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def read_sheet(path: str | Path, **columns: Any) -> list[SheetRow]:
    """All of `each_sheet_row` at once, so that a fault in any row is raised here."""
    return list(iterate_sheet_rows(path, **columns))


def iterate_sheet_rows(
    path: str | Path,
    *,
    required: Sequence[str],
    optional: Sequence[str] = (),
    sheet: str | None = None,
    aliases: Mapping[str, Sequence[str]] | None = None,
) -> Iterator[SheetRow]:
    """The rows under the header that has the required columns, without empty ones.

    A workbook is read at the worksheet `sheet` or, for None, at the one visible worksheet with such a
    header. `aliases` gives other headers for a column, which count when it is not there under its own name.
    """
    path = Path(path)
    spellings = {
        name: [column_key(s) for s in (name, *(aliases or {}).get(name, ()))] for name in (*required, *optional)
    }
    header = _find_header(path, sheet, required, spellings)
    keys = [column_key(cell) for cell in header.cells]
    for name, index in header.columns.items():
        if keys.count(keys[index]) > 1:
            raise UsageError(f'{path}, line {header.line}: there are two "{name}" columns. Rename or remove one.')
    return _iterate_rows(path, header, list(spellings))


def _find_header(path: Path, sheet: str | None, required: Sequence[str], spellings: dict[str, list[str]]) -> _Header:
    from pipeline.storage.sheets.grids import read_grids

    def rank(header: _Header) -> tuple[bool, int, int]:
        # Among rows with no known column, the widest is the likeliest header to show in the error.
        width = 0 if header.columns else sum(map(bool, header.cells))
        return all(name in header.columns for name in required), len(header.columns), width

    candidates = []
    for grid in read_grids(path, sheet):
        top = islice((row for row in grid.lines(False) if any(row[1])), MAX_TITLE_ROWS + 1)
        candidates += [_Header(grid, line, cells, _find_known_columns(cells, spellings)) for line, cells in top]
    best = max(candidates, key=rank, default=None)
    needed = ", ".join(required)
    if best is None:
        raise UsageError(f"{path} is empty. It needs a header row with the columns {needed}, and rows below it.")
    if missing := [name for name in required if name not in best.columns]:
        found = ", ".join(repr(cell[:30]) for cell in best.cells[:12] if cell)
        raise UsageError(
            f'{path}, line {best.line}: no column is named "{missing[0]}"; found {found}. '
            f"Give the sheet a header row with the columns {needed}."
        )
    # Reading one of several would silently drop the questions or answers on the others.
    worksheets = list(dict.fromkeys(header.grid.worksheet for header in candidates if rank(header)[0]))
    if len(worksheets) > 1:
        raise UsageError(
            f'{path}: the worksheets "{worksheets[0]}" and "{worksheets[1]}" both have the columns {needed}. '
            "Put the rows on one worksheet, and hide or remove the other."
        )
    return best


def _find_known_columns(cells: list[str], spellings: dict[str, list[str]]) -> dict[str, int]:
    keys = [column_key(cell) if len(cell) < 100 else "" for cell in cells]
    found = {name: next((key for key in known if key in keys), None) for name, known in spellings.items()}
    return {name: keys.index(key) for name, key in found.items() if key}


def _iterate_rows(path: Path, header: _Header, names: list[str]) -> Iterator[SheetRow]:
    width = len(header.cells)
    # An absent column reads the padding after the last one.
    known = [(name, header.columns.get(name, width)) for name in names]
    others = _find_other_columns(header)
    links = header.grid.links() if "url" in header.columns else {}
    for line, cells in header.grid.lines(True):
        if line <= header.line or not any(cells) or cells == header.cells:
            continue
        if any(cells[width:]):
            raise UsageError(
                f"{path}, line {line}: the row has {len(cells)} cells and the header has {width}. "
                f"Put quotation marks around a cell that holds {header.grid.separator!r}."
            )
        cells += [""] * (width + 1 - len(cells))
        values = {name: cells[index] for name, index in known}
        if links and "://" not in values["url"]:
            values["url"] = links.get((line, header.columns["url"]), values["url"])
        yield SheetRow(line, values, {name: cells[index] for name, index in others.items()})


def _find_other_columns(header: _Header) -> dict[str, int]:
    others: dict[str, int] = {}
    for index, name in enumerate(header.cells):
        if name and index not in header.columns.values():
            others[f"{name} (column {index + 1})" if name in others else name] = index
    return others
