"""Find columns of prose, whatever order the file stores them in."""

from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

from pipeline.reading.layout.geometry import Box, Span, ends_sentence, get_line_spacing, group_lines, join_spans

_MAX_DEPTH = 8
_MIN_ARTICLE_LINES = 12
_MIN_COLUMN_WIDTH = 6  # a column of prose is at least this many line heights wide


def split_columns(spans: list[Span], rules: Sequence[Box], depth: int = 0) -> Iterator[list[Span]]:
    """Parts of the page in reading order, each a single column."""
    parts = _split_at_gutter(spans, rules) if depth < _MAX_DEPTH else None
    if parts is None:
        yield spans
        return
    for part in filter(None, parts):
        yield from split_columns(part, rules, depth + 1)


def _split_at_gutter(spans: list[Span], rules: Sequence[Box]) -> tuple[list[Span], ...] | None:
    """What is above the columns, the first of them, the others, and what is below."""
    gutters = _find_gutter_candidates(spans)
    middles = [(span.top + span.bottom) / 2 for span in spans] if gutters else []
    for gutter in gutters:
        crossings: list[float] = []
        clear = []
        for span, middle in zip(spans, middles, strict=True):
            if span.left < gutter < span.right:
                crossings.append(middle)
            else:
                clear.append((span, middle))
        crossings = sorted(crossings + _find_dividers(spans, rules, gutter))
        bands: dict[int, list[Span]] = {}
        for span, middle in clear:
            bands.setdefault(bisect(crossings, middle), []).append(span)
        for band in (band for band in bands.values() if len(band) > 3):
            left = [span for span in band if span.right <= gutter]
            right = [span for span in band if span.right > gutter]
            if len(left) >= 3 and right and _are_prose(left, right, gutter, rules):
                left = _remove_next_heading(_remove_title(left, right), right, crossings)
                inside = {*left, *right}
                top = min(span.middle for span in inside)
                outside = [span for span in spans if span not in inside]
                return [s for s in outside if s.middle < top], left, right, [s for s in outside if s.middle >= top]
    return None


def _find_dividers(spans: list[Span], rules: Sequence[Box], gutter: float) -> list[float]:
    """The heights of rules across the gutter that bound a long text, as under a masthead. A table's rows are short."""
    levels = sorted(rule.top for rule in rules if rule.left < gutter < rule.right)
    if not levels:
        return []
    line_counts = Counter(bisect(levels, line[0].middle) for line in group_lines(spans))
    return [
        level
        for index, level in enumerate(levels)
        if max(line_counts[index], line_counts[index + 1]) >= _MIN_ARTICLE_LINES
    ]


def _find_gutter_candidates(spans: list[Span]) -> list[float]:
    """X coordinates just left of where long lines start, away from the margin."""
    measures = [(span.left, span.right, span.bottom - span.top) for span in spans]
    long = [(left, right, height) for left, right, height in measures if right - left > _MIN_COLUMN_WIDTH * height]
    margin = min(long)[0] if long else 0.0
    starts = Counter(
        round(left - 0.4 * height) for left, _, height in long if left - margin > _MIN_COLUMN_WIDTH * height
    )
    if not starts:
        return []
    ends = sorted(right for _, right, _ in long)
    return sorted(start for start, _ in starts.most_common(8) if bisect(ends, start) >= 2)


def _remove_title(left: list[Span], right: list[Span]) -> list[Span]:
    """Leaves out a title that stands above both columns."""
    top = min(span.top for span in right)
    return [span for span in left if span.bottom > top - 2 * span.height] or left


def _remove_next_heading(left: list[Span], right: list[Span], crossings: list[float]) -> list[Span]:
    """Leaves out short lines below both columns that introduce the full-width text after them."""
    bottom, last_order = max(span.bottom for span in right), max(span.order for span in right)
    below = [span for span in left if span.top > bottom]
    beside = [span for span in left if span.top <= bottom]
    if not below or not beside:
        return left
    if max(span.order for span in beside) < min(span.order for span in right):  # stored column by column
        return [span for span in left if span.top <= bottom or span.order < last_order]
    last = max(below, key=lambda span: span.top)
    above = max(span.bottom for span in left if span is not last)
    precedes_text = any(0 < middle - last.middle < 3 * last.height for middle in crossings)
    is_heading = precedes_text and last.top - above > 0.5 * last.height and not ends_sentence(last.text)
    return [span for span in left if span is not last] if is_heading else left


def _are_prose(left: list[Span], right: list[Span], gutter: float, rules: Sequence[Box]) -> bool:
    lines = group_lines(left)
    if len(lines) < 3 or len(left) > 1.5 * len(lines) or not _is_wrapped_prose(first := list(map(join_spans, lines))):
        return False
    second = [line[0] for line in group_lines(right)]
    if len(second) >= 3:
        if not _is_wrapped_prose(second):
            return False
    elif len(first) < 8 or abs(first[0].top - second[0].top) > 4 * first[0].height:
        return False  # the end of an article is short, and starts level with the column before it
    top, bottom = max(first[0].top, second[0].top), min(first[-1].bottom, second[-1].bottom)
    reach = 2 * first[0].height  # a table's rule extends into both columns; one that divides a single column does not
    if any(rule.left < gutter - reach and rule.right > gutter + reach and top < rule.top < bottom for rule in rules):
        return False
    return not _have_aligned_paragraphs(first, second)


def _is_wrapped_prose(lines: list[Span]) -> bool:
    """Whether lines are wide, and often run on into the next one."""
    if median(line.width / line.height for line in lines) < _MIN_COLUMN_WIDTH:
        return False
    left, right = min(line.left for line in lines), max(line.right for line in lines)
    wrapped_count = sum(
        above.right - left > 0.6 * (right - left)
        and not ends_sentence(above.text)
        and not (below.text[0].isupper() or below.text[0].isdigit())
        and below.top - above.bottom < 1.5 * above.height
        for above, below in pairwise(lines)
    )
    return wrapped_count >= 0.25 * (len(lines) - 1)


def _have_aligned_paragraphs(first: list[Span], second: list[Span]) -> bool:
    """Whether paragraphs start level on both sides, as in a table with no lines."""
    starts = [_find_paragraph_starts(first), _find_paragraph_starts(second)]
    fewer, more = sorted(starts, key=len)
    level = sum(any(abs(start.middle - other.middle) < 0.3 * start.height for other in more) for start in fewer)
    # In a table the shorter cell of a row leaves a hole, which a column of prose does not have.
    steps = [{round((b.middle - a.middle) / a.height) for a, b in pairwise(lines)} for lines in (first, second)]
    return bool(fewer) and level == len(more) and (level >= 2 or steps[0] != steps[1])


def _find_paragraph_starts(lines: list[Span]) -> list[Span]:
    step = get_line_spacing(lines)
    return [below for above, below in pairwise(lines) if below.middle - above.middle > 1.2 * step * above.height]
