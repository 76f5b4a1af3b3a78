"""Passages are cited, but sentences are judged: one passage may speak to several questions."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from pipeline.domain.documents import ROW_BREAK

# Not after a question mark: a questionnaire's "No." means nothing without its question.
_BOUNDARY = re.compile(
    r"(?<=[^\W\d]{2}[.!])\s+(?=[A-Z“\"])"
    r"|(?<=[\d)”\"][.!])\s+(?=[A-Z][a-z]* [a-z])"
    r"|(?<=[^\d\s][.!])\s+(?=(?:[-•*]|\d+(?:\.\d+)*\.?|\(\w{1,4}\))\s+[A-Z“\"])"  # before a bullet or a clause number
)
_SHORTEST = 30  # characters; anything shorter is a heading or an abbreviation, and stays with its neighbour
_LIST_ITEM = re.compile(r"(?<=;)\s+|\s+(?=\((?:[a-z]|[ivx]+)\)\s)")
_LONG, _SHORTEST_ITEM = 300, 50  # a long sentence is a list of clauses, and one of them would be lost among the rest
_NOT_A_LETTER = re.compile(r"[\W_]+")


class Sentences(NamedTuple):
    texts: list[str]
    passages: list[int]  # where each came from


def split(passages: Iterable[str]) -> Sentences:
    sentences = Sentences([], [])
    for index, passage in enumerate(passages):
        for sentence in (one for row in passage.split(ROW_BREAK) for one in _cut(row, _BOUNDARY, _SHORTEST)):
            items = _cut(sentence, _LIST_ITEM, _SHORTEST_ITEM) if len(sentence) > _LONG else [sentence]
            sentences.texts.extend(items)
            sentences.passages.extend([index] * len(items))
    return sentences


def _cut(text: str, boundaries: re.Pattern[str], shortest: int) -> list[str]:
    pieces, start = [], 0
    for boundary in boundaries.finditer(text):
        if boundary.start() - start >= shortest and len(text) - boundary.end() >= shortest:
            pieces.append(text[start : boundary.start()])
            start = boundary.end()
    return [*pieces, text[start:]]


class QuoteFinder:
    """Finds quotes in a run of texts, whatever their spacing, case and punctuation."""

    def __init__(self, texts: Sequence[str]) -> None:
        letters = [_letters(text) for text in texts]
        self._whole = "".join(letters)
        self._starts = [0, *accumulate(map(len, letters))]

    def find(self, quote: str) -> list[int]:
        """The texts that hold a fair part of the quote, or that it mostly covers."""
        quote_letters = _letters(quote)
        if not quote_letters or (start := self._whole.find(quote_letters)) < 0:
            return []
        end, starts = start + len(quote_letters), self._starts
        return [
            index
            for index in range(bisect_right(starts, start) - 1, bisect_right(starts, end - 1))
            if 3 * (min(end, starts[index + 1]) - max(start, starts[index]))
            > min(len(quote_letters), starts[index + 1] - starts[index])
        ]


def _letters(text: str) -> str:
    return _NOT_A_LETTER.sub("", text.casefold())
