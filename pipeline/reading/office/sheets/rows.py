"""Converts a worksheet's grid to blocks: one for each row, with its cell range as the section."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator

from openpyxl.utils.cell import get_column_letter

from pipeline.reading.marking import mark_blocks
from pipeline.reading.office.sheets.grid import Grid
from pipeline.reading.splitting import Block
from pipeline.reading.tables import (
    create_row_block,
    find_header_index,
    is_header_like,
    is_subheader,
    is_two_column_header,
    is_yes_no_header,
    label_merged_cells,
    merge_header_rows,
    with_marks_named,
)

HIDDEN_SUFFIX = " (hidden)"
_HIDDEN_ROW, _HIDDEN_CELL = "[hidden row]", "[hidden cell]"
_MARGIN_CODE = re.compile(r'&(?:"[^"]*"|K\w{6}|\d+|.)')


def build_row_blocks(grid: Grid, sheet_name: str) -> Iterator[Block]:
    used_columns = sorted({column for row in grid.rows.values() if len(row.cells) > 1 for column in row.cells})
    table = _build_table(grid, used_columns)
    answer_row_number = None
    for (number, texts), headers in zip(table.items(), _assign_headers(grid, table), strict=True):
        if number == answer_row_number:
            continue
        last_number, columns = number, set(grid.rows[number].cells)
        is_question = len(columns) == 1 and texts[-1].endswith(("?", ":"))
        # Where a later column is for answers, a question alone in its row is unanswered.
        if is_question and not any(headers[len(texts) :]) and _has_answer_below(grid, number):
            last_number = answer_row_number = number + 1
            texts, headers = [f"{texts[-1]} {table[last_number][-1]}"], []
            columns |= grid.rows[last_number].cells.keys()
        elif len(columns) == 1 and not headers:
            texts = texts[-1:]
        elif grid.merged_until:
            spans = {
                (index := bisect_left(used_columns, column)): bisect_right(used_columns, last_column) - index
                for column in columns
                if (last_column := grid.merged_until.get((number, column)))
            }
            texts = label_merged_cells(texts, headers, spans)
        location = f"{sheet_name}!{_format_range(number, last_number, columns)}"
        is_uncertain = not grid.uncertain_rows.isdisjoint((number, last_number))
        if number in grid.hidden_rows:
            block = create_row_block(texts, headers)._replace(
                section=location + HIDDEN_SUFFIX, layout_uncertain=is_uncertain
            )
            yield from mark_blocks([block], _HIDDEN_ROW)
            continue
        if grid.hidden_columns:
            text_columns = [*used_columns[: len(texts) - 1], max(grid.rows[number].cells)]
            texts = _mark_hidden_cells(with_marks_named(texts, headers), text_columns, grid.hidden_columns)
            headers = _mark_hidden_cells(headers, used_columns, grid.hidden_columns)
        if hidden_columns := grid.hidden_columns & columns:
            location += f", column {' '.join(map(get_column_letter, sorted(hidden_columns)))}{HIDDEN_SUFFIX}"
        block = create_row_block(texts, headers)._replace(section=location, layout_uncertain=is_uncertain)
        # A row that will be split, or an answer that has joined its question, has no cell to carry the mark.
        needs_mark = hidden_columns and (block.kind != "row" or _HIDDEN_CELL not in block.text)
        yield from mark_blocks([block], "[partly hidden]") if needs_mark else [block]


def create_margin_blocks(format_strings: Iterable[str], sheet_name: str) -> Iterator[Block]:
    for format_string in dict.fromkeys(format_strings):
        text = _MARGIN_CODE.sub(lambda code: "&" if code[0] == "&&" else " ", format_string)
        if text.split() not in ([], ["Page"], ["Page", "of"]):
            yield Block(text, section=f"{sheet_name}: page header or footer")


def create_comment_block(grid: Grid, sheet_name: str, row_number: int, column: int, text: str) -> Block:
    address = f"{get_column_letter(column)}{row_number}"
    mark = f" {_HIDDEN_CELL}" if row_number in grid.hidden_rows or column in grid.hidden_columns else ""
    return Block(f"Comment on {address}{mark}: {text}", "row", section=f"{sheet_name}!{address}")


def _mark_hidden_cells(texts: list[str], columns: list[int], hidden_columns: set[int]) -> list[str]:
    indexes = {index for index, column in enumerate(columns) if column in hidden_columns}
    return [f"{_HIDDEN_CELL} {text}" if text and index in indexes else text for index, text in enumerate(texts)]


def _build_table(grid: Grid, used_columns: list[int]) -> dict[int, list[str]]:
    """Return the rows in order. `used_columns` omits columns that are a margin or hold only a title."""
    table = {}
    for number, row in sorted(grid.rows.items()):
        last_column = max(row.cells)
        earlier_columns = used_columns[: bisect_left(used_columns, last_column)]
        table[number] = [*(row.cells.get(column, "") for column in earlier_columns), row.cells[last_column]]
    return table


def _find_first_header(grid: Grid, table: dict[int, list[str]]) -> int | None:
    """Return the index of the first header row. The unformatted first row of a key-value table is not one."""
    rows = list(table.values())
    index = find_header_index(rows)
    if index is None or grid.rows[list(table)[index]].is_bold or max(map(len, rows[index:])) > 2:
        return index
    return index if is_two_column_header(rows[index], rows[index + 1 :]) else None


def _assign_headers(grid: Grid, table: dict[int, list[str]]) -> Iterator[list[str]]:
    """Yield the column headers that apply to each row."""
    rows = list(table.values())
    first_header_index = _find_first_header(grid, table)
    headers: list[str] = []
    last_header_number = 0
    for index, (number, texts) in enumerate(table.items()):
        is_styled_header = grid.rows[number].is_bold and is_header_like(texts)
        above = grid.rows.get(number - 1)
        if (
            above
            and last_header_number == number - 1
            and ((is_styled_header and above.is_bold) or is_subheader(texts, headers))
        ):
            headers = merge_header_rows([headers, texts])
        # A bold row inside a table is only emphasized; after a blank row or a title it starts another table.
        elif (
            index == first_header_index
            or is_yes_no_header(rows, index)
            or (is_styled_header and (above is None or len(above.cells) == 1))
        ):
            headers = texts
        else:
            yield headers
            continue
        last_header_number = number
        yield []


def _has_answer_below(grid: Grid, number: int) -> bool:
    below = grid.rows.get(number + 1)
    if below is None or len(below.cells) != 1 or (number in grid.hidden_rows) != (number + 1 in grid.hidden_rows):
        return False
    return not next(iter(below.cells.values())).endswith(("?", ":"))


def _format_range(top: int, bottom: int, columns: set[int]) -> str:
    first, last = f"{get_column_letter(min(columns))}{top}", f"{get_column_letter(max(columns))}{bottom}"
    return first if first == last else f"{first}:{last}"
