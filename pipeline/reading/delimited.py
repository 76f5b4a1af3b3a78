"""CSV and TSV, with whichever separator the file uses."""

import csv
import io
import re
from collections import Counter
from itertools import islice

from pipeline.domain.documents import Reading
from pipeline.reading import limits
from pipeline.reading.accounting import find_unaccounted_text
from pipeline.reading.splitting import to_passages
from pipeline.reading.tables import build_table_blocks
from pipeline.reading.text import check_text, decode

_SEPARATORS = "\t;|,"  # a tie goes to the one that is rarer in prose
_CONTROL = re.compile(r"[\x01-\x08]")
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\r?\n')


def read_delimited(data: bytes) -> Reading:
    text = decode(data)
    if not _CONTROL.search(text):
        text = text.replace("\0", " ")  # here it pads a fixed-width export, and is no sign of binary data
    if gap := check_text(text):
        return Reading(gaps=(gap,))
    csv.field_size_limit(limits.MAX_TEXT_BYTES)
    if hint := _EXCEL_HINT.match(text):
        separator, text = hint[1], text[hint.end() :]
    else:
        separator = max(_SEPARATORS, key=lambda candidate: _score_separator(text[:100_000], candidate))
    rows = _parse_rows(text, separator)
    # Spreadsheets save their empty margins too.
    used_columns = sorted({column for row in rows for column, cell in enumerate(row) if cell.strip()})
    if used_columns and used_columns[-1] >= len(used_columns):
        rows = [[row[column] for column in used_columns if column < len(row)] for row in rows]
    passages = to_passages(build_table_blocks(rows))
    gap = find_unaccounted_text([text], (passage.text for passage in passages))
    return Reading(passages=passages, gaps=(gap,) if gap else ())


def _parse_rows(text: str, separator: str, count: int | None = None) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    return list(islice(filter(any, reader), count))


def _score_separator(text: str, separator: str) -> int:
    """How many rows the separator cuts into the same number of cells. `csv.Sniffer` gives up at a title row."""
    widths = Counter(len(row) for row in _parse_rows(text, separator, 200) if len(row) > 1)
    return max(widths.values(), default=0)
