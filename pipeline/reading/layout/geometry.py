"""Coordinates on an upright page, in points from its top left corner."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from pipeline.reading.splitting import LIST_MARKER

_BARE_MARKER = re.compile(r"\d{1,2}|\W|o")
_SENTENCE_CLOSE = re.compile(r"[.!?。！？][\"'”’)\]」]*$")


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top


class Span(NamedTuple):
    """Words on one baseline with no wide gap among them."""

    text: str
    left: float
    top: float
    right: float
    bottom: float
    order: float  # its index in the content stream, which mostly follows the author's order
    bold: bool = False
    ocr: bool = False
    italic: bool = False

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2


class Uncertainty(Enum):
    """Why a page's text may misrepresent it, most serious first."""

    STAMP = "a stamp"
    STRIKE_THROUGH = "strike-through in a scan"
    MARKS = "drawn marks"
    TABLE = "a table whose rows or columns are ambiguous"
    READING_ORDER = "text set side by side"
    MASKED_TEXT = "text that is invisible by itself but lies on ink, such as text filled with a gradient"
    FONT = "a font whose characters could not be verified"
    UNRECOGNIZED_INK = "handwriting or other ink that OCR did not read"


@dataclass(slots=True, kw_only=True)
class PageLayout:
    height: float
    spans: list[Span] = field(default_factory=list)
    rules: list[Box] = field(default_factory=list)  # horizontal and vertical lines
    margin_spans: list[Span] = field(default_factory=list)  # outside the flow: a watermark, a note up the margin
    frames: list[Box] = field(default_factory=list)  # outlined or shaded rectangles
    stamps: list[Span] = field(default_factory=list)
    comments: list[Span] = field(default_factory=list)
    excluded_text: list[str] = field(default_factory=list)  # left out of the passages for a known reason
    uncertainties: set[Uncertainty] = field(default_factory=set)
    rotation: int = 0  # degrees counterclockwise that made the page upright
    number: int | None = None
    label: str | None = None
    has_gap: bool = False


def group_lines(spans: Iterable[Span]) -> list[list[Span]]:
    """Spans grouped by baseline, top to bottom and left to right."""
    lines: list[list[Span]] = []
    level, height = -math.inf, 0.0
    for span in sorted(spans, key=lambda span: span.top + span.bottom):
        middle, own_height = (span.top + span.bottom) / 2, span.bottom - span.top
        if middle - level < 0.45 * height and middle - level < 0.45 * max(own_height, 0.7 * height):
            lines[-1].append(span)
        else:
            lines.append([span])
            level, height = middle, own_height
    for line in lines:
        if len(line) > 1:
            line.sort(key=lambda span: span.left)
    return lines


def join_spans(spans: Sequence[Span]) -> Span:
    if len(spans) == 1:
        return spans[0]
    longest = max(spans, key=lambda span: len(span.text))
    return longest._replace(
        text=" ".join(span.text for span in spans),
        left=spans[0].left,
        right=max(span.right for span in spans),
        order=min(span.order for span in spans),
        bold=all(span.bold for span in spans),
        ocr=any(span.ocr for span in spans),
        italic=all(span.italic for span in spans),
    )


def attach_list_markers(spans: Iterable[Span]) -> list[Span]:
    """Joins "1.1", "(a)" or a bullet to the text that hangs beside it, which would otherwise look like a table."""
    attached: list[Span] = []
    for line in group_lines(spans):
        attached.append(line[0])
        for span in line[1:]:
            before = attached[-1]
            gap = (span.left - before.right) / span.height
            is_bare = len(line) == 2 and gap < 3 and _BARE_MARKER.fullmatch(before.text)
            if is_bare or (gap < 6 and _is_marker(before, opens_line=before is line[0])):
                attached[-1] = join_spans([before, span])
            else:
                attached.append(span)
    return attached


def _is_marker(span: Span, *, opens_line: bool) -> bool:
    # In the middle of a line a dash or "2.5" is more likely the value of a cell.
    return bool(LIST_MARKER.fullmatch(span.text + " ")) and (opens_line or span.text[-1] in ".)]•")


def get_line_spacing(lines: Sequence[Span]) -> float:
    """The distance between two lines of one paragraph, in heights of a line."""
    steps = [
        (below.top + below.bottom - above.top - above.bottom) / (2 * (above.bottom - above.top))
        for above, below in pairwise(lines)
        if below.text[0].islower()
    ]
    return median_low([step for step in steps if 0.5 < step < 3] or [1.15])


def ends_sentence(text: str) -> bool:
    return bool(_SENTENCE_CLOSE.search(text[-6:]))
