"""Citations of all four kinds, resolved to the passages that were sent.

A citation counts only if it points inside the request and its `cited_text` is our text at that location.
"""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from pipeline.domain.tasks import Cite, SourceSelection
from pipeline.engines.claude.source_blocks import PASSAGE_SEPARATOR

_NOT_LETTERS = re.compile(r"[\W_]+")
_FRAGMENT_LENGTH = 20
_MIN_MATCHED_SHARE = 0.6


def _extract_letters(text: str) -> str:
    return _NOT_LETTERS.sub("", unicodedata.normalize("NFKC", text).casefold())


def resolve_citation(citation: Any, sources: Sequence[SourceSelection]) -> list[Cite]:
    try:
        kind = citation["type"]
        position = citation["search_result_index" if kind == "search_result_location" else "document_index"]
        if not 0 <= position < len(sources):
            return []
        source, cited = sources[position], citation["cited_text"]
        match kind:
            case "content_block_location" | "search_result_location":
                found = _resolve_blocks(source, citation["start_block_index"], citation["end_block_index"], cited)
            case "char_location":
                found = _resolve_characters(source, citation["start_char_index"], citation["end_char_index"], cited)
            case "page_location":
                found = _resolve_pages(source, citation["start_page_number"], citation["end_page_number"], cited)
            case _:
                return []
    except KeyError, TypeError:
        return []
    return [Cite(source.key, index) for index in found]


def _resolve_blocks(source: SourceSelection, start: int, end: int, cited: str) -> Sequence[int]:
    if not 0 <= start < end <= len(source.passage_indexes):
        return ()
    indexes = source.passage_indexes[start:end]
    texts = source.passages.texts
    if cited == "".join([texts[index] for index in indexes]):
        return indexes
    return _find_containing_passages(source, indexes, cited, exactly=True)


def _resolve_characters(source: SourceSelection, start: int, end: int, cited: str) -> Sequence[int]:
    texts = source.passages.texts
    ends = list(accumulate(len(texts[index]) + len(PASSAGE_SEPARATOR) for index in source.passage_indexes))
    if not 0 <= start < end or start >= ends[-1]:
        return ()
    indexes = source.passage_indexes[bisect_right(ends, start) : bisect_right(ends, end - 1) + 1]
    return _find_containing_passages(source, indexes, cited, exactly=True)


def _resolve_pages(source: SourceSelection, start: int, end: int, cited: str) -> Sequence[int]:
    indexes = [
        index
        for index, passage in enumerate(source.passages)
        if passage.page is not None
        and passage.page < max(end, start + 1)
        and (passage.page_end or passage.page) >= start
    ]
    return _find_containing_passages(source, indexes, cited, exactly=False)


def _find_containing_passages(
    source: SourceSelection, indexes: Sequence[int], cited: str, *, exactly: bool
) -> list[int]:
    """Return those of `indexes` whose passages contain the cited words."""
    cited_letters = _extract_letters(cited)
    parts = [_extract_letters(source.passages.texts[index]) for index in indexes]
    text, ends = "".join(parts), list(accumulate(map(len, parts)))
    if not cited_letters:
        return []
    if (at := text.find(cited_letters)) >= 0:
        spans = [(at, at + len(cited_letters))]
    elif exactly:
        return []
    else:
        spans = _match_fragments(cited_letters, text)
    held = {part for start, end in spans for part in range(bisect_right(ends, start), bisect_right(ends, end - 1) + 1)}
    return [indexes[part] for part in sorted(held)]


def _match_fragments(cited_letters: str, text: str) -> list[tuple[int, int]]:
    """The service's text of a PDF keeps page headers and table order that ours does not."""
    fragments = [
        cited_letters[at : at + _FRAGMENT_LENGTH]
        for at in range(0, len(cited_letters) - _FRAGMENT_LENGTH + 1, _FRAGMENT_LENGTH)
    ]
    found = [at for fragment in fragments if (at := text.find(fragment)) >= 0]
    if not found or len(found) < len(fragments) * _MIN_MATCHED_SHARE:
        return []
    # A common phrase may be found first in some other clause: keep what lies near the rest.
    middle = sorted(found)[len(found) // 2]
    return [(at, at + _FRAGMENT_LENGTH) for at in found if abs(at - middle) <= len(cited_letters)]
