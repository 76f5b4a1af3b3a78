"""The `row_code` column of a workbook, which identifies what a reviewer saw. It detects accidents, not forgery."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self
from zlib import crc32

from pipeline.domain.ids import digest
from pipeline.domain.rows import ANSWERED, DocumentRow

CONTENT_PREFIX_LENGTH = 10
# The leading letter keeps a spreadsheet from converting the code to a number. Version 1 is "r" and the checksum.
_PATTERN = re.compile(r"s([0-9a-f]{10})([0-9a-f]{8})([0-9a-f]{4})-(\d{1,9})|r([0-9a-f]{8})")


class RowCode(NamedTuple):
    content_prefix: str | None  # of the subject's content key; None in version 1
    checksum: str  # of the finding as shown
    expect_checksum: str | None
    review_count: int | None  # the length of the finding's review log when the row was published

    @classmethod
    def parse(cls, text: str) -> Self | None:
        if not (match := _PATTERN.fullmatch(text)):
            return None
        return cls(None, match[5], None, None) if match[5] else cls(match[1], match[2], match[3], int(match[4]))


def format_row_code(
    finding: Mapping[str, Any], *, content_key: str, expect: str, table_text: str = "", review_count: int = 0
) -> str:
    checksum = compute_finding_checksum(finding, content_key + table_text)
    return f"s{content_key[:CONTENT_PREFIX_LENGTH]}{checksum}{compute_expect_checksum(expect)}-{review_count}"


def compute_finding_checksum(finding: Mapping[str, Any], prefix: str) -> str:
    """The hashed text is a stored format. In version 1, `prefix` is the subject's reading key."""
    # A check or an evidence rule that regrades an answer does not change what the reviewer judged.
    gap_status = "" if finding["status"] in ANSWERED else finding["status"]
    text = (
        f"{prefix}\0{finding['finding_id']}\0{finding['question']}\0{gap_status}\0{finding['answer']}\0"
        f"{finding['model_answer']}\0{finding['review'] == 'disputed'}"
    )
    return f"{crc32(text.encode()):08x}"


def compute_expect_checksum(expect: str) -> str:
    return f"{crc32(expect.encode()) & 0xFFFF:04x}"


def compute_content_key(file_hashes: Iterable[str | None]) -> str:
    """Identify a subject by the bytes of its files. Names, metadata and readings do not affect the key."""
    return digest(sorted({sha256 or "" for sha256 in file_hashes}))


def compute_reading_key(documents: Iterable[DocumentRow]) -> str:
    """Return the key that version 1 used instead of the content key. It also covers how much of each file was read."""
    return digest(sorted({f"{row['sha256']} {row['status']} {row['pages_read']}" for row in documents}))
