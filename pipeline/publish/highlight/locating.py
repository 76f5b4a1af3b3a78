"""Finds where a quote is drawn in a PDF."""

import math
import unicodedata
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import groupby, takewhile
from operator import eq
from typing import NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

MIN_RUN = 8  # letters; a shorter match inside a long quote is chance
MIN_FOUND = 0.8

Point = tuple[float, float]
Quad = tuple[Point, Point, Point, Point]  # top left, top right, bottom left, bottom right, as the text reads


class Letter(NamedTuple):
    page: int  # from 0
    character: int  # on that page


@lru_cache(maxsize=4096)
def _normalize_character(character: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", character).casefold()))


def extract_letters(text: str) -> str:
    """Letters and digits alone, since reading changes spaces, hyphens and ligatures."""
    return "".join(map(_normalize_character, text))


class Locator:
    """Coordinates are in the page's own space, before /Rotate, which is also the space of annotations."""

    def __init__(self, document: pdfium.PdfDocument) -> None:
        self._text_page = lru_cache(maxsize=4)(lambda page: document[page].get_textpage())
        self._letters = lru_cache(maxsize=4)(self._read_letters)

    def find(self, quote: str, pages: range, before: str, after: str) -> dict[int, list[Quad]]:
        """The lines of the quote by page; empty if it is not in the text layer."""
        read = [self._letters(page) for page in pages]
        text, positions = (
            "".join(text for text, _ in read),
            [position for _, positions in read for position in positions],
        )
        quads: dict[int, list[Quad]] = {}
        for start, end in find_letter_runs(
            extract_letters(quote), text, extract_letters(before), extract_letters(after)
        ):
            for page, group in groupby(positions[start:end], lambda position: position.page):
                on_page = list(group)
                quads.setdefault(page, []).extend(
                    self._iterate_lines(page, on_page[0].character, on_page[-1].character)
                )
        return quads

    def _read_letters(self, page: int) -> tuple[str, list[Letter]]:
        text_page = self._text_page(page)
        codes = [raw.FPDFText_GetUnicode(text_page, index) for index in range(text_page.count_chars())]
        plain = [_normalize_character(chr(code)) if code < 0x110000 else "" for code in codes]
        return "".join(plain), [Letter(page, index) for index, letters in enumerate(plain) for _ in letters]

    def _iterate_lines(self, page: int, first: int, last: int) -> Iterator[Quad]:
        text_page = self._text_page(page)
        line: _Line | None = None
        for index in range(first, last + 1):
            left, bottom, right, top = text_page.get_charbox(index, loose=True)
            if left == right or top == bottom or raw.FPDFText_IsGenerated(text_page, index):
                continue
            # PDFium gives the angle clockwise.
            turns = -round(raw.FPDFText_GetCharAngle(text_page, index) / (math.pi / 2)) % 4
            box = _Line.around([_rotate_point(point, -turns) for point in ((left, bottom), (right, top))], turns)
            if line and line.is_continued_by(box):
                line = _Line.around([line[:2], line[2:4], box[:2], box[2:4]], turns)
            else:
                yield from [line.quad] if line else ()
                line = box
        yield from [line.quad] if line else ()


class _Line(NamedTuple):
    """A box, turned so that its text reads from left to right."""

    left: float
    bottom: float
    right: float
    top: float
    turns: int  # quarter turns anticlockwise that put it back

    @classmethod
    def around(cls, points: Sequence[Point], turns: int) -> _Line:
        xs, ys = zip(*points, strict=True)
        return cls(min(xs), min(ys), max(xs), max(ys), turns)

    def is_continued_by(self, box: _Line) -> bool:
        distance = max(box.left - self.right, self.left - box.right)
        level = self.bottom < (box.bottom + box.top) / 2 < self.top
        return box.turns == self.turns and level and distance < 3 * (self.top - self.bottom)

    @property
    def quad(self) -> Quad:
        a, b, c, d = (
            _rotate_point((x, y), self.turns) for y in (self.top, self.bottom) for x in (self.left, self.right)
        )
        return a, b, c, d


def _rotate_point(point: Point, turns: int) -> Point:
    x, y = point
    return ((x, y), (-y, x), (-x, -y), (y, -x))[turns % 4]


def _get_common_prefix_length(one: str, other: str) -> int:
    return sum(takewhile(bool, map(eq, one, other, strict=False)))


def find_letter_runs(quote: str, text: str, before: str, after: str) -> list[tuple[int, int]]:
    starts: list[int] = []
    while quote and (start := text.find(quote, starts[-1] + 1 if starts else 0)) >= 0:
        starts.append(start)
    if starts:
        # The same words may be on a page twice: their neighbours tell which were cited.
        def score_context(start: int) -> int:
            return _get_common_prefix_length(text[:start][::-1], before[::-1]) + _get_common_prefix_length(
                text[start + len(quote) :], after
            )

        start = max(starts, key=score_context)
        return [(start, start + len(quote))]
    # A footer, a second column or a table's headings may break the quote up or reorder it.
    matcher = SequenceMatcher(None, quote, text, autojunk=False)
    runs, parts = [], [(0, len(quote))]
    while parts:
        low, high = parts.pop()
        match = matcher.find_longest_match(low, high)
        if match.size >= MIN_RUN:
            runs.append((match.b, match.b + match.size))
            parts += [(low, match.a), (match.a + match.size, high)]
    return sorted(runs) if sum(end - start for start, end in runs) >= MIN_FOUND * len(quote) else []
