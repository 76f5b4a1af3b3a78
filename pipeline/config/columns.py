"""The sheets of a job, in which a mistyped header must not pass for a column of the user's own."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

from pipeline.config.faults import find_nearest_name
from pipeline.errors import UsageError
from pipeline.storage.sheets import SheetRow, column_key, read_sheet

# What people and exports put in a cell that has nothing to say.
_PLACEHOLDER = re.compile(r"[-–—]+|#?n/a|null", re.IGNORECASE)
_FORMULA_ERROR = re.compile(r"#(?:REF!|NAME\?|VALUE!|DIV/0!|NUM!|SPILL!)")


def normalize_text(text: str) -> str:
    """Removes differences that nobody can see, which would split a group or buy an answer again."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ")


def normalize_line(text: str) -> str:
    return " ".join(normalize_text(text).split())


def read_job_sheet(
    path: Path, *, required: Sequence[str], optional: Sequence[str], aliases: Mapping[str, Sequence[str]]
) -> list[SheetRow]:
    rows = read_sheet(path, required=required, optional=optional, aliases=aliases)
    for row in rows:
        row.extra.update({name: normalize_text(text) for name, text in row.extra.items()})
        for name, text in row.values.items():
            if _FORMULA_ERROR.fullmatch(text):
                raise UsageError(f"{path}, line {row.line}: {name} is {text}, a formula's error. Type its value.")
            if name in optional and _PLACEHOLDER.fullmatch(text):
                row.values[name] = ""
    unused = [name for name in optional if not any(row.values[name] for row in rows)]
    for header in rows[0].extra if rows else ():
        key = column_key(header)
        intended_name = find_nearest_name(key, unused, cutoff=0.85) or next(
            (n for n in unused if sorted(n) == sorted(key)), None
        )
        if intended_name:
            raise UsageError(
                f'{path}: the column "{header}" looks like a slip for "{intended_name}". '
                "Correct it, or give it a name that is further from that."
            )
    return rows
