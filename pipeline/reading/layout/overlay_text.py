"""Removes watermarks and line numbers, which would otherwise be inserted into sentences."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low

from pipeline.reading.layout.geometry import PageLayout, Span

_MIN_NUMBER_COUNT = 3
_MIN_LINE_COUNT = 8
_MIN_WATERMARK_HEIGHT = 3  # times the height of the lines that it crosses


def remove_overlay_text(layouts: Sequence[PageLayout]) -> None:
    numbers: list[Span] = []
    for layout in layouts:
        watermarks = _find_watermarks(layout.spans)
        numbers = _find_line_numbers(layout.spans) or _find_aligned_numbers(numbers, layout.spans)
        if excluded := {*watermarks, *numbers}:
            layout.spans = [span for span in layout.spans if span not in excluded]
            layout.margin_spans += watermarks
            layout.excluded_text += [number.text for number in numbers]


def _find_aligned_numbers(earlier: list[Span], spans: list[Span]) -> list[Span]:
    """A short page has too few numbers to judge by, but they stand where those of the page before did."""
    return [
        span for last in earlier[-1:] for span in spans if span.text.isdecimal() and abs(span.right - last.right) < 1
    ]


def _find_watermarks(spans: list[Span]) -> list[Span]:
    heights = [span.bottom - span.top for span in spans]
    minimum = _MIN_WATERMARK_HEIGHT * median_low(heights or [0])
    return [
        span
        for span, height in zip(spans, heights, strict=True)
        if height > minimum
        and len(span.text) > 2
        and not span.ocr
        and sum(_crosses(span, other) for other in spans) > 2
    ]


def _crosses(large: Span, line: Span) -> bool:
    return large.top < line.middle < large.bottom and line.left < large.right and line.right > large.left


def _is_long(line: Span) -> bool:
    return line.width > 15 * line.height


def _find_line_numbers(spans: list[Span]) -> list[Span]:
    """Numbers that count evenly down the margin. Unlike those of clauses or rows, they come in mid-sentence."""
    numbers = [span for span in spans if span.text.isdecimal() and len(span.text) < 5]
    if len(numbers) < _MIN_NUMBER_COUNT:
        return []
    lines = [span for span in spans if not span.text.isdecimal()]
    margin = median_low([line.left for line in lines] or [0])
    numbers = sorted((number for number in numbers if number.right < margin), key=lambda number: number.top)
    steps = {int(below.text) - int(above.text) for above, below in pairwise(numbers)}
    if steps not in ({1}, {5}, {10}) or len(numbers) < max(_MIN_NUMBER_COUNT, _MIN_LINE_COUNT / min(steps)):
        return []
    beside = [[line for line in lines if abs(line.middle - number.middle) < 0.5 * line.height] for number in numbers]
    wrapped = sum(len(level) == 1 and level[0].text[0].islower() and _is_long(level[0]) for level in beside)
    # In a list whose items are in lower case, each one ends with a semicolon or a comma.
    is_list = sum(line.text.endswith((";", "; and", "; or", ",")) for line in lines) >= len(numbers) - 1
    return numbers if wrapped >= max(2, 0.2 * len(numbers)) and not (is_list and steps == {1}) else []
