"""Assembles `findings.xlsx`. A partition that has not changed contributes cached, compressed chunks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from pipeline.domain.events import format_count
from pipeline.domain.ids import digest
from pipeline.domain.manifest import Manifest, PublishedFindingRow
from pipeline.domain.rows import SummaryRows
from pipeline.publish.exporter import ExportContext, Partition
from pipeline.publish.workbook import layout
from pipeline.publish.workbook.archive import CHUNK_HEADER, MAX_MEMBER_BYTES
from pipeline.publish.workbook.queue import QueueSelector
from pipeline.publish.workbook.queue_rows import add_queue_sheet
from pipeline.publish.workbook.sheets import SheetRows, list_grid_columns
from pipeline.publish.workbook.xlsx import Block, Column, XlsxWriter, compress_cells, encode_cells
from pipeline.storage.sheets.rows import column_key

FILE_NAME = "findings.xlsx"
# Far below Excel's 1,048,576 rows: past this a workbook is too slow to work in, and the tables are the better tool.
MAX_SHEET_ROWS = 100_000
MAX_QUEUE_ROWS = 5_000

_GRID_NOTE = (
    "The subjects of the Findings sheet. The colour is the outcome: green passes, red fails, amber is undecided and "
    "blue is waived. Brackets mark all but a supported answer that passes or has no expectation."
)
_ITEMS_NOTE = (
    "One row for each row of a table answer. reject removes it. corrected_answer replaces it: separate the cells with "
    "|, and write several lines to add rows."
)


@dataclass(slots=True)
class _Sheet:
    columns: Sequence[Column]
    chunk_paths: list[Path] = field(default_factory=list)
    row_count: int = 0
    size: int = 0  # uncompressed bytes
    is_full: bool = False

    def add_chunk(self, get_chunk: Callable[[int | None], Path], row_multiple: int = 1) -> int:
        """Return how many rows were added. `get_chunk` takes a row limit."""
        if self.is_full:
            return 0
        row_count, size = _read_chunk_size(path := get_chunk(None))
        if self.row_count + row_count > MAX_SHEET_ROWS or self.size + size > MAX_MEMBER_BYTES:
            self.is_full = True
            # A partial chunk cannot be reused when the rows before it change, so a large sheet ends before it.
            if self.row_count > MAX_SHEET_ROWS // 2 or self.size + size > MAX_MEMBER_BYTES:
                return 0
            limit = max((MAX_SHEET_ROWS - self.row_count) // row_multiple, 1) * row_multiple
            row_count, size = _read_chunk_size(path := get_chunk(limit))
        self.chunk_paths.append(path)
        self.row_count, self.size = self.row_count + row_count, self.size + size
        return row_count


class WorkbookExporter:
    def __init__(self, context: ExportContext) -> None:
        self._directory = context.directory
        self._queue = QueueSelector(context, MAX_QUEUE_ROWS)
        self._questions = context.header["questions"]
        # A carried column that is named like a review column would be read back as a review.
        reserved_keys = {column_key(column.name) for column in (*layout.FINDINGS, *layout.ITEMS[-3:])}
        self._carried_columns = {
            f"job_{name}" if column_key(name) in reserved_keys else name: name
            for name in context.schemas["findings"].names
            if name not in PublishedFindingRow.__annotations__
        }
        self._sheets = {
            "Grid": _Sheet(list_grid_columns(self._questions)),
            "Findings": _Sheet([*layout.FINDINGS, *map(Column, self._carried_columns)]),
            **({"Items": _Sheet(layout.ITEMS)} if any(question["columns"] for question in self._questions) else {}),
            "Evidence": _Sheet(layout.EVIDENCE),
            "Gaps": _Sheet(layout.GAPS),
        }

    def add_partition(self, partition: Partition) -> None:
        load_rows = cache(lambda: SheetRows(partition.subjects, partition.rows.reviews, self._questions))

        def get_chunk(sheet_name: str, build_block: Callable[[SheetRows], Block], limit: int | None) -> Path:
            def render() -> bytes:
                return _compress_first(encode_cells(self._sheets[sheet_name].columns, build_block(load_rows())), limit)

            return partition.get_fragment(f"workbook-{sheet_name}-{limit}", render)

        self._queue.add_partition(partition, load_rows)
        question_count = len(self._questions)
        get_findings_chunk = partial(self._get_findings_chunk, partition, load_rows)
        if finding_count := self._sheets["Findings"].add_chunk(get_findings_chunk, question_count):
            grid_path = get_chunk("Grid", SheetRows.build_grid, finding_count // question_count)
            self._sheets["Grid"].chunk_paths.append(grid_path)
        builders = {"Items": SheetRows.build_items, "Evidence": SheetRows.build_evidence, "Gaps": SheetRows.build_gaps}
        for name, build_block in builders.items():
            if name in self._sheets:
                self._sheets[name].add_chunk(partial(get_chunk, name, build_block))

    def finish(self, manifest: Manifest, summaries: Sequence[SummaryRows]) -> None:
        queue_rows = self._queue.build_rows()
        notes = {"Job": manifest["title"], "Run": manifest["run_id"], **layout.HOW_TO_REVIEW}
        notes["Review queue"] = _describe_extent(len(queue_rows), self._queue.queue_length, "findings")
        with XlsxWriter(self._directory / FILE_NAME) as book:
            add_queue_sheet(book, "Review queue", queue_rows)
            for name, sheet in self._sheets.items():
                chunks = [path.read_bytes() for path in sheet.chunk_paths]
                summary_evidence = [row for summary in summaries for row in summary["evidence"]]
                if (
                    name == "Evidence"
                    and sheet.row_count + len(summary_evidence) <= MAX_SHEET_ROWS
                    and not sheet.is_full
                ):
                    block = layout.collect_columns(sheet.columns, summary_evidence)
                    chunks.append(compress_cells(encode_cells(sheet.columns, block)))
                row_count = book.add_compressed_sheet(name, sheet.columns, chunks)
                if name == "Grid":
                    notes[name] = _GRID_NOTE
                elif name == "Items":
                    notes[name] = _ITEMS_NOTE + (" More rows are in items.parquet." if sheet.is_full else "")
                else:
                    total = manifest["files"][f"{name.lower()}.parquet"]["rows"] or 0
                    notes[name] = _describe_extent(row_count, total, name.lower())
            layout.add_about_sheet(book, notes)

    def _get_findings_chunk(self, partition: Partition, load_rows: Callable[[], SheetRows], limit: int | None) -> Path:
        """The `change` column varies under one partition key, so its values are part of the fragment's name."""
        columns = self._sheets["Findings"].columns
        load_cells = cache(lambda: encode_cells(columns, load_rows().build_findings(self._carried_columns)))

        def get_variant(marks: Sequence[str]) -> Path:
            def render() -> bytes:
                change_cells = encode_cells([Column("change")], {"change": marks})["change"]
                return _compress_first({**load_cells(), "change": change_cells}, limit)

            return partition.get_fragment(f"workbook-Findings-{limit}-{digest(marks)}", render)

        marks = partition.get_change_marks()
        get_variant(["same"] * len(marks))  # which the next run needs, so that it does not load the partition again
        return get_variant(marks)


def _compress_first(cells: Mapping[str, Sequence[str]], limit: int | None) -> bytes:
    return compress_cells({name: column[:limit] for name, column in cells.items()})


def _read_chunk_size(path: Path) -> tuple[int, int]:
    with path.open("rb") as file:
        row_count, _, size = CHUNK_HEADER.unpack(file.read(CHUNK_HEADER.size))
    return row_count, size


def _describe_extent(row_count: int, total: int, table: str) -> str:
    if row_count < total:
        return f"The first {row_count:,} of {total:,} rows. The rest are in {table}.parquet."
    return f"All {total:,} rows." if total > 1 else f"{format_count(total, 'row')}."
