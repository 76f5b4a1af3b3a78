"""Finds unframed text boxes: narrow blocks that stand beside a paragraph of wider prose."""

from collections.abc import Iterator
from itertools import pairwise

from pipeline.reading.layout.geometry import Span, group_lines, join_spans

_MIN_LINE_COUNT = 3
_MIN_PROSE_WIDTH = 15  # line heights
_MAX_WIDTH_RATIO = 0.65  # of a sidebar to the prose beside it
_MAX_LINE_GAP = 0.8  # line heights


def find_sidebars(spans: list[Span]) -> Iterator[list[Span]]:
    """The lines of each sidebar. `spans` are in stored order, in which a text box is contiguous."""
    max_width = _MAX_WIDTH_RATIO * max([span.right - span.left for span in spans], default=0)
    narrow = [(index, span) for index, span in enumerate(spans) if span.right - span.left < max_width]
    start = 0
    for end in range(1, len(narrow) + 1):
        if (
            end < len(narrow)
            and narrow[end][0] == narrow[end - 1][0] + 1
            and _is_next_line(narrow[end - 1][1], narrow[end][1])
        ):
            continue
        if end - start >= _MIN_LINE_COUNT and _is_sidebar(block := [span for _, span in narrow[start:end]], spans):
            yield block
        start = end


def _is_next_line(above: Span, below: Span) -> bool:
    is_stacked = above.left < below.right and below.left < above.right
    return is_stacked and -0.5 < (below.top - above.bottom) / above.height < 1.5 * _MAX_LINE_GAP


def _is_sidebar(block: list[Span], spans: list[Span]) -> bool:
    if block[0].text[0].islower() or not any(line.text[0].islower() for line in block):
        return False
    left, right = min(line.left for line in block), max(line.right for line in block)
    top, bottom = block[0].top, block[-1].bottom
    beside = [span for span in spans if top < span.middle < bottom and (span.right < left or span.left > right)]
    wide = [
        line for line in beside if line.width > max(_MIN_PROSE_WIDTH * line.height, (right - left) / _MAX_WIDTH_RATIO)
    ]
    if len(wide) < max(2, len(beside) / 2):
        return False
    column = (span for span in spans if span.left < wide[0].right and span.right > wide[0].left and span not in block)
    paragraphs = _group_paragraphs(list(map(join_spans, group_lines(column))))
    overlapping = [lines for lines in paragraphs if lines[0].top < bottom and lines[-1].bottom > top]
    if not overlapping:
        return False
    center = (left + right) / 2
    if any(
        line.text[0].islower() and (above.left < center < above.right) != (line.left < center < line.right)
        for lines in overlapping
        for above, line in pairwise(lines)
    ):
        return True  # a sentence wraps around it
    # A table cell has others in its column, or is aligned with the top, the middle or the bottom of its neighbor.
    prose_top, prose_bottom = overlapping[0][0].top, overlapping[-1][-1].bottom
    if sum(span.left < right and span.right > left and prose_top < span.middle < prose_bottom for span in spans) > len(
        block
    ):
        return False
    above, below = top - prose_top, prose_bottom - bottom
    return min(above, abs(below), abs(above - below) / 2) > wide[0].height


def _group_paragraphs(lines: list[Span]) -> list[list[Span]]:
    paragraphs = [lines[:1]]
    for above, line in pairwise(lines):
        is_wrapped = line.text[0].islower() or above.width > 0.6 * line.width
        if not is_wrapped or line.top - above.bottom > _MAX_LINE_GAP * above.height:
            paragraphs.append([])
        paragraphs[-1].append(line)
    return paragraphs
