"""Running headers, footers and page numbers."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from pipeline.reading.layout.geometry import PageLayout, Span, ends_sentence, group_lines, join_spans
from pipeline.reading.splitting import Block

_MARGIN = 0.085  # of the page's height: a line that repeats here is a header or footer
_NEAR_MARGIN = 0.16  # and here, if it repeats on many pages
_MAX_DEPTH = 6  # lines
_NUMBER = re.compile(r"(?<!\d)\d{1,6}(?!\d)")
_PAGE_NUMBER = re.compile(r"[-–—\[( ]*(?:page |p\. ?)?(\d{1,4}|[ivx]{1,6})(?: ?(?:of|/) ?\d{1,4})?[-–—\]). ]*", re.I)
_ENDS_IN_PAGE = re.compile(r"\b(?:Page|PAGE) \d{1,4}(?: (?:of|OF) \d{1,4})?$")
_NUMBERED_PART = re.compile(r"(?:article|section|clause|schedule|exhibit|annex|appendix|question|part)\W+$", re.I)
_UNIT_SUFFIX = re.compile(r" ?%| (?!(?:of|de|von|van|di|sur|av|af|z|OF) \d)[a-z]")  # "2 years", "2%"
_QUESTION_OR_ANSWER = re.compile(r".*\?|(?:yes|no|n/a)\.?", re.I)
_MAX_HEADER_HEIGHT = 0.03  # of the page's height: no running header is set so large
_REDACTION_LEGEND = re.compile(r"[\[{( ]*\*\W*confidential\b.{0,200}\b(?:omitted|redacted)\b.{0,250}", re.I)
_LEGEND_SHARE, _LEGEND_PAGES = 0.7, 5

_MAX_LINE_STEP = 2.2  # line heights, which admits double spacing
_MIN_WRAPPED_WIDTH = 12  # line heights
_UNFINISHED_PHRASE = re.compile(r"(?:,| (?:the|an?|of|to|and|or|by|in|on|at|for|from|with|than|within|is|are|be|not))$")

_Key = tuple[bool, str, int | None]


class _EdgeLine(NamedTuple):
    spans: list[Span]
    line: Span  # `spans` joined
    depth: float  # its distance from the edge, as a share of the page's height
    keys: list[_Key]
    continues_inward: bool  # one sentence runs between it and the next line towards the middle of the page


def remove_headers_and_footers(layouts: Sequence[PageLayout]) -> None:
    """Removes them from `spans`. One copy of each is kept in `margin_spans`, since "Draft" may matter."""
    edges = [list(_find_edge_lines(layout, page)) for page, layout in enumerate(layouts)]
    positions: dict[_Key, list[tuple[int, float]]] = defaultdict(list)
    for page, sides in enumerate(edges):
        for edge_line in chain(*sides):
            for key in edge_line.keys:
                positions[key].append((page, edge_line.depth))
    running = [
        [list(_select_running_lines(side, positions, page, len(layouts))) for side in sides]
        for page, sides in enumerate(edges)
    ]
    # A repeated line is body text if it is part of a sentence of the body on every page that has it.
    detached = {key for side in chain(*running) for line in side[: _count_detached_lines(side)] for key in line.keys}
    seen: set[_Key | str] = set()
    for layout, sides in zip(layouts, running, strict=True):
        layout.excluded_text += [span.text for span in layout.margin_spans if span.text in seen]
        layout.margin_spans = [span for span in layout.margin_spans if span.text not in seen]
        seen.update(span.text for span in layout.margin_spans)
        removed: set[int] = set()
        for spans, line, _, keys, _ in chain(*sides):
            if keys and detached.isdisjoint(keys):
                continue
            removed.update(map(id, spans))
            # A number beyond the page's own may be an invoice's, so each of those is kept.
            is_new = seen.isdisjoint(keys) or all((offset or 0) > 1 for _, _, offset in keys)
            if is_new and not _PAGE_NUMBER.fullmatch(line.text):
                layout.margin_spans.append(line)
            else:
                layout.excluded_text.append(line.text)
            seen.update(keys)
        if removed:
            layout.spans = [span for span in layout.spans if id(span) not in removed]


def _select_running_lines(
    side: list[_EdgeLine], positions: dict[_Key, list[tuple[int, float]]], page: int, page_count: int
) -> Iterator[_EdgeLine]:
    """The outermost lines that repeat or number the page, each with only the keys that repeat."""
    for edge_line in side:
        text, depth = edge_line.line.text, edge_line.depth
        number = _PAGE_NUMBER.fullmatch(text)
        keys = [
            key
            for key in edge_line.keys
            if _is_repeated(positions[key], depth, page_count)
            or (key[2] is not None and len(positions[key]) > 2 and _is_page_number(text))
        ]
        is_footer = depth < _MARGIN and _ENDS_IN_PAGE.search(text)
        if not (keys or is_footer or (number and _matches_page_number(number, page, depth))):
            return
        yield edge_line._replace(keys=keys)


def _count_detached_lines(side: list[_EdgeLine]) -> int:
    """How many of the outermost lines no sentence connects to the body."""
    count = len(side)
    while count and side[count - 1].continues_inward:
        count -= 1
    return count


def remove_repeated_legends(blocks: list[Block], layouts: Sequence[PageLayout]) -> list[Block]:
    """A filing's footer that explains its stars lands anywhere on the page once the filing is printed from a browser.

    The same words can stand for a redacted clause, so they go only if most pages have them, and never under a heading.
    """
    positions = {(block.text, block.page) for block in blocks if _REDACTION_LEGEND.fullmatch(block.text)}
    minimum = max(_LEGEND_SHARE * len(layouts), _LEGEND_PAGES)
    legends = {text for text, pages in Counter(text for text, _ in positions).items() if pages >= minimum}
    kept: list[Block] = []
    seen = set()
    for block in blocks:
        if block.text not in seen or kept[-1].kind == "heading" or kept[-1].text.endswith(":"):
            kept.append(block)
        else:
            layouts[(block.page or 1) - 1].excluded_text.append(block.text)
        if block.text in legends:
            seen.add(block.text)
    return kept


def _find_edge_lines(layout: PageLayout, page: int) -> Iterator[list[_EdgeLine]]:
    """The lines near the top, and then the bottom, that stand clear of the body, outermost first."""
    lines = group_lines(layout.spans)
    for at_top, inward in ((True, lines), (False, lines[::-1])):
        count = 0
        for index, line in enumerate(inward[:_MAX_DEPTH]):
            span = line[0]
            # A web page printed to PDF has its page numbers wherever the text ends.
            if _get_edge_distance(span, layout, at_top) > _NEAR_MARGIN and (
                at_top or not _is_page_number(join_spans(line).text)
            ):
                break
            if index + 1 == len(inward) or abs(inward[index + 1][0].middle - span.middle) > 1.6 * span.height:
                count = index + 1
        side = []
        for spans, inner in zip_longest(inward[:count], inward[1 : count + 1]):
            joined = join_spans(spans)
            keys = list(_get_repetition_keys(spans, layout, page, at_top))
            continues = bool(inner) and (_is_wrapped(spans, inner) if at_top else _is_wrapped(inner, spans))
            side.append(_EdgeLine(spans, joined, _get_edge_distance(joined, layout, at_top), keys, continues))
        yield side


def _is_wrapped(upper: list[Span], lower: list[Span]) -> bool:
    """Whether two lines have the style, spacing and wording of one sentence."""
    if len(upper) > 1 or len(lower) > 1:
        return False
    [above], [below] = upper, lower
    height = above.height
    if below.middle - above.middle > _MAX_LINE_STEP * height or abs(below.height - height) > 0.1 * height:
        return False
    if above.width < max(_MIN_WRAPPED_WIDTH * height, 0.75 * below.width) or abs(above.left - below.left) > 4 * height:
        return False
    if ends_sentence(above.text) or _is_page_number(above.text) or _is_page_number(below.text):
        return False
    return below.text[0].islower() or bool(_UNFINISHED_PHRASE.search(above.text[-12:]))


def _is_page_number(text: str) -> bool:
    return bool(_PAGE_NUMBER.fullmatch(text) or _ENDS_IN_PAGE.search(text))


def _get_edge_distance(line: Span, layout: PageLayout, at_top: bool) -> float:
    return (line.middle if at_top else layout.height - line.middle) / layout.height


def _get_repetition_keys(spans: list[Span], layout: PageLayout, page: int, at_top: bool) -> Iterator[_Key]:
    """A line repeats if it is the same but for a number that counts the pages. "Total: 30" and "Total: 45" differ."""
    text = " ".join(span.text for span in spans)
    is_question = any(_QUESTION_OR_ANSWER.fullmatch(span.text) for span in spans)
    if (
        is_question and _get_edge_distance(spans[0], layout, at_top) > _MARGIN
    ):  # a form filled in many times, or its headings
        return
    yield at_top, text, None
    if spans[0].height > _MAX_HEADER_HEIGHT * layout.height and not _is_page_number(text):
        return
    is_separate = "\t".join(span.text for span in spans)
    for number in _NUMBER.finditer(text[:300]):
        start, end = number.span()
        if not (_NUMBERED_PART.search(text, max(0, start - 16), start) or _UNIT_SUFFIX.match(is_separate, end)):
            yield at_top, f"{text[:start]}#{text[end:]}", int(number[0]) - page


def _is_repeated(positions: list[tuple[int, float]], depth: float, page_count: int) -> bool:
    level = [page for page, other in positions[:: 1 + len(positions) // 50] if abs(other - depth) < 0.02]
    if len(positions) >= 50:
        return len(level) >= 2
    minimum = 2 if depth < _MARGIN else max(2, min(3, page_count))
    return depth <= _NEAR_MARGIN and len(level) >= minimum and len(level) > 0.3 * (level[-1] - level[0])


def _matches_page_number(number: re.Match[str], page: int, depth: float) -> bool:
    value = number[1]
    if "page" in number[0].lower() or (value == str(page + 1) and depth <= _NEAR_MARGIN):
        return True
    return depth < _MARGIN and value.islower() and number[0].strip("-–— ") == value
