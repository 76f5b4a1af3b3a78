"""Decides whether two readings of one file differ in a way that could change an answer."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

from pipeline.domain.documents import ROW_BREAK, Passage, Passages

_ROW_SEPARATOR = ROW_BREAK.strip()
# "indem- nify" and "third-party", but not the grade "AA-", a range or a minus sign.
_WORD_HYPHEN = re.compile(r"(?:(?<=[^\W\d_A-Z]{2})|(?<=[A-Z]{4}))[-‐\xad](?=\s*(?:[^\W\d_]|$))")
_PAGE_LABEL = re.compile(r"\bpage (\d{1,4}) of \d{1,4}\b", re.IGNORECASE)
_PAGE_NUMBER = re.compile(r"[-–— ]*(?:page )?(\d{1,4})[-–— ]*", re.IGNORECASE)
# "12 34" is not "1234", nor "5 -2" "5-2", nor "1. 5" "1.5".
_NUMERIC_SPACE = re.compile(r"(?<=\d) (?=[-.,]?\d)|(?<=\d[.,]) (?=\d)|(?<=-) (?=\d)")
_MIN_REPEAT_PAGES = 3
_MARGIN_ROW_COUNT = 2  # at the top and at the bottom of a page
_MAX_HEADER_LENGTH = 300


def align_passages(old: Passages, new: Passages) -> list[Passage] | None:
    """Return the `old` passages with the sections and layout flags of `new`, or None if their content differs.

    Passage boundaries, spacing, hyphens in words, page numbers and repeats of a running header are not content.
    """
    if [image[:2] for image in old.page_images] != [image[:2] for image in new.page_images]:
        return None
    if old.texts == new.texts:
        return [_merge_labels(passage, [counterpart]) for passage, counterpart in zip(old, new, strict=True)]
    old_rows, new_rows = ([text.split(_ROW_SEPARATOR) for text in passages.texts] for passages in (old, new))
    if (offsets := _align_rows(old_rows, new_rows)) is None:
        headers = _find_running_headers(old, new)
        offsets = _align_rows(_list_content_rows(old, headers), _list_content_rows(new, headers))
    if offsets is None:
        return None
    old_offsets, new_offsets = offsets
    return [
        _merge_labels(
            passage,
            [
                new[index]
                for index in range(bisect_right(new_offsets, start) - 1, bisect_left(new_offsets, end))
                if new_offsets[index] < new_offsets[index + 1]
            ],
        )
        for passage, start, end in zip(old, old_offsets, old_offsets[1:], strict=False)
    ]


def normalize_text(text: str) -> str:
    """Remove the row separators, the white space and the hyphens in words."""
    return "".join(_WORD_HYPHEN.sub("", text.replace(_ROW_SEPARATOR, " ")).split())


def list_margin_rows(passages: Passages) -> set[str]:
    """Return the rows that could be a running header or footer, of which a reader keeps one copy."""
    return {
        row
        for rows in _group_rows_by_page(passages).values()
        for row in (*rows[:_MARGIN_ROW_COUNT], *rows[-_MARGIN_ROW_COUNT:])
        if len(row) <= _MAX_HEADER_LENGTH and any(map(str.isalpha, row))
    }


def remove_margin_text(passage: Passage, headers: Sequence[str]) -> str:
    """Return the passage's text without `headers` and without a "Page 3 of 9" that names its own page."""
    pages = range(passage.page, (passage.page_end or passage.page) + 1) if passage.page else ()
    text = _PAGE_LABEL.sub(lambda label: "" if int(label[1]) in pages else label[0], passage.text)
    for header in headers:
        text = text.replace(header, "")
    return text


def _align_rows(*readings: Sequence[Sequence[str]]) -> list[list[int]] | None:
    """Return each reading's passage offsets in the normalized text, or None if the two texts differ."""
    texts, offsets = set(), []
    numeric_spaces: set[int] = set()  # the offsets of those that only one reading has
    row_ends: set[int] = set()
    for passages in readings:
        rows = [[list(map(normalize_text, _NUMERIC_SPACE.split(row))) for row in rows] for rows in passages]
        row_parts = [parts for passage_rows in rows for parts in passage_rows]
        texts.add("".join(part for parts in row_parts for part in parts))
        numeric_spaces ^= set(accumulate(len(part) for parts in row_parts for part in parts))
        row_ends.update(accumulate((sum(map(len, parts)) for parts in row_parts), initial=0))
        offsets.append(list(accumulate((sum(len("".join(parts)) for parts in one) for one in rows), initial=0)))
    return offsets if len(texts) == 1 and numeric_spaces <= row_ends else None


def _list_content_rows(passages: Passages, headers: Sequence[str]) -> list[list[str]]:
    """A bare number may be an answer, so it is a page number only if it counts several pages at their margins."""
    page_numbers = {
        (page_key, row)
        for page_key, rows in _group_rows_by_page(passages).items()
        for row in (rows[0], rows[-1])
        if (number := _PAGE_NUMBER.fullmatch(row)) and int(number[1]) == page_key[1] and rows.count(row) == 1
    }
    if len(page_numbers) < _MIN_REPEAT_PAGES:
        page_numbers = set()
    return [
        [
            " ".join(row.split())
            for row in remove_margin_text(passage, headers).split(ROW_BREAK)
            if ((passage.attachment, passage.page), row) not in page_numbers
        ]
        for passage in passages
    ]


def _find_running_headers(old: Passages, new: Passages) -> list[str]:
    """Return the margin rows that `old` has on most pages and `new` has once.

    Text that only `new` has, or repeats, is content: "DRAFT", or the "Yes" that ends each page of a form.
    """
    old_pages = [" ".join(rows) for rows in _group_rows_by_page(old).values()]
    min_page_count, new_text = max(_MIN_REPEAT_PAGES, len(old_pages) / 2), " ".join(new.texts)
    headers = [
        row
        for row in list_margin_rows(new)
        if new_text.count(row) == 1 and sum(row in page for page in old_pages) >= min_page_count
    ]
    return sorted(headers)


def _group_rows_by_page(passages: Passages) -> dict[tuple[str | None, int], list[str]]:
    rows: dict[tuple[str | None, int], list[str]] = defaultdict(list)
    for passage in passages:
        if passage.page:
            rows[passage.attachment, passage.page] += passage.text.split(ROW_BREAK)
    return rows


def _merge_labels(passage: Passage, counterparts: Sequence[Passage]) -> Passage:
    """A passage that spans several sections gets none, because either would be wrong for part of its text."""
    section_count = len({counterpart.section for counterpart in counterparts} - {None})
    return passage._replace(
        section=counterparts[0].section if counterparts and section_count <= 1 else None,
        layout_uncertain=any(counterpart.layout_uncertain for counterpart in counterparts),
    )
