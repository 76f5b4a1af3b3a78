"""Tables whose cells contain paragraphs, other tables and merged ranges."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pipeline.reading.splitting import Block
from pipeline.reading.tables import MAX_ROW_LENGTH, build_table_blocks, has_mark, is_two_column_header


class Cell(NamedTuple):
    blocks: Sequence[Block] = ()
    column_span: int = 1  # each further column that it covers holds an empty `Cell`
    is_continuation: bool = False  # it repeats a cell that is merged downwards
    is_bold: bool = False


def build_grid_blocks(grid: Sequence[Sequence[Cell]], header_row_count: int | None = None) -> Iterator[Block]:
    """Yield one block for each row, followed by the rows of any table nested in it."""
    rows = [[" ".join(block.text for block in cell.blocks if block.kind != "row") for cell in row] for row in grid]
    spans = [{index: cell.column_span for index, cell in enumerate(row) if cell.column_span > 1} for row in grid]
    if header_row_count is None and _is_key_value_table(grid, rows):
        header_row_count = 0
    for cells, texts, row in zip(grid, rows, build_table_blocks(rows, header_row_count, spans), strict=True):
        blocks = [block for cell in cells if not cell.is_continuation for block in cell.blocks]
        nested_rows = [block for block in blocks if block.kind == "row"]
        is_layout = nested_rows and not (row.columns or has_mark(texts))
        if is_layout or len(row.text) > MAX_ROW_LENGTH:
            yield from blocks
        else:
            yield row._replace(layout_uncertain=any(block.layout_uncertain for block in blocks))
            yield from nested_rows


def _is_key_value_table(grid: Sequence[Sequence[Cell]], rows: Sequence[Sequence[str]]) -> bool:
    """Whether it has two columns, and neither the formatting nor the text of its first row is that of a header."""
    if not grid or any(len(row) != 2 for row in grid):
        return False
    if all(row[0].is_bold and not row[1].is_bold for row in grid):
        return True
    return not grid[0][1].is_bold and not is_two_column_header(rows[0], rows[1:])
