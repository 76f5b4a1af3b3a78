"""Checks that every letter and digit of the text layer is in a passage, or was excluded for a known reason."""

from collections.abc import Sequence

import numpy as np

from pipeline.domain.documents import Passage, ReadingGap
from pipeline.reading.accounting import find_unaccounted_text
from pipeline.reading.layout.geometry import PageLayout


def find_lost_text(
    source_pages: Sequence[str], layouts: Sequence[PageLayout], passages: Sequence[Passage]
) -> ReadingGap | None:
    """`source_pages` is PDFium's text of each page, before any layout analysis."""
    output = [passage.text for passage in passages] + [text for layout in layouts for text in layout.excluded_text]
    # Comparing raw counts first leaves only the surplus characters to normalize, which keeps this check cheap.
    surplus = _count_code_points("".join(source_pages)) - _count_code_points("".join(output))
    lost, added = (
        "".join(chr(code) * abs(surplus[code]) for code in np.flatnonzero(side).tolist() if code > 32)
        for side in (surplus > 0, surplus < 0)
    )
    if not find_unaccounted_text([lost], [added]):
        return None
    page_outputs = [list(layout.excluded_text) for layout in layouts]
    for passage in passages:
        for texts in page_outputs[(passage.page or 1) - 1 : passage.page_end]:
            texts.append(passage.text)
    pages = tuple(
        number
        for number, (source, texts) in enumerate(zip(source_pages, page_outputs, strict=True), 1)
        if find_unaccounted_text([source], texts)
    )
    return ReadingGap(
        kind="unread_text",
        detail="Some of the PDF's text was lost in layout analysis.",
        action="Read the page by eye, or print the document to a new PDF.",
        pages=pages,
    )


def _count_code_points(text: str) -> np.ndarray:
    """Counts for the Basic Multilingual Plane, by code point."""
    codes = np.frombuffer(text.encode("utf-16-le", "surrogatepass"), dtype=np.uint16)
    counts = np.bincount(codes, minlength=0x10000)
    counts[0xD800:0xE000] = 0
    return counts
