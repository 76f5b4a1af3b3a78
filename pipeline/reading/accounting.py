"""Checks that a reader lost no text, by comparing its output with an independent extraction of the source.

Only letters and digits are compared, so spacing, hyphenation and markup do not matter.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from pipeline.domain.documents import ReadingGap

_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_EXCERPT_LENGTH = 60
_LOOKBEHIND_LENGTH = 2000
_MAX_FULL_SEARCH_COUNT = 200  # keeps the check linear when the output is in another order than the source


def find_unaccounted_text(
    source_runs: Iterable[str],
    output_texts: Iterable[str],
    *,
    tolerance: int = 0,
    pages: tuple[int, ...] = (),
    require_contiguous: bool = False,
) -> ReadingGap | None:
    """Return a gap if more than `tolerance` letters and digits of `source_runs` are missing from `output_texts`.

    `output_texts` holds the passages and all text that was excluded for a named reason. Text that a reader adds, such
    as list numbers, can offset a loss in the count; `require_contiguous` therefore also searches for each run.
    """
    runs = list(source_runs)
    outputs = list(map(_normalize, output_texts))
    source, output = _normalize(" ".join(runs)), "".join(outputs)
    if source == output:
        return None
    is_short = (Counter(source) - Counter(output)).total() > tolerance
    missing_run = _find_missing_run(runs, output, set(outputs)) if is_short or require_contiguous else None
    if not is_short and missing_run is None:
        return None
    return create_unread_text_gap(missing_run, pages)


def create_unread_text_gap(example: str | None, pages: tuple[int, ...] = ()) -> ReadingGap:
    excerpt = f', such as "{" ".join(example.split())[:_EXCERPT_LENGTH]}"' if example else ""
    return ReadingGap(
        kind="unread_text",
        detail=f"Text is stored in a construct that is not read{excerpt}.",
        action="Print the file to PDF, and use that instead.",
        pages=pages,
    )


def check_runs(
    source_runs: Iterable[str], output_texts: Iterable[str], pages: tuple[int, ...] = ()
) -> tuple[ReadingGap, ...]:
    """Return the gaps of a format in which every source run is contiguous in the output."""
    gap = find_unaccounted_text(source_runs, output_texts, pages=pages, require_contiguous=True)
    return (gap,) if gap else ()


def check_spans(text: str, spans: Iterable[tuple[int, int]]) -> tuple[ReadingGap, ...]:
    """Return a gap if `text` has a letter or digit outside all `spans`."""
    offset = 0
    for start, end in (*sorted(spans), (len(text), len(text))):
        if any(map(str.isalnum, text[offset:start])):
            return (create_unread_text_gap(text[offset:start]),)
        offset = max(offset, end)
    return ()


def _find_missing_run(runs: list[str], output: str, whole_outputs: set[str]) -> str | None:
    offset = full_search_count = 0
    for run in runs:
        normalized = _normalize(run)
        if not normalized or normalized in whole_outputs:
            continue
        start = max(0, offset - _LOOKBEHIND_LENGTH)
        index = output.find(normalized, start, offset + len(normalized) + 10 * _LOOKBEHIND_LENGTH)
        if index < 0:
            if (full_search_count := full_search_count + 1) > _MAX_FULL_SEARCH_COUNT:
                return None
            if (index := output.find(normalized)) < 0:
                return run
        offset = index + len(normalized)
    return None


def _normalize(text: str) -> str:
    return _NOT_ALPHANUMERIC.sub("", unicodedata.normalize("NFKD", text).casefold())
