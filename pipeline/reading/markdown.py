"""Markdown. Passages keep their markup, so that each is the file's own text between its offsets."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt

from pipeline.domain.documents import Passage, Reading
from pipeline.reading.accounting import check_spans
from pipeline.reading.splitting import has_words, one_line, section_name
from pipeline.reading.text import TextSplitter, check_text, decode

_PARSER = MarkdownIt("commonmark", {"inline_definitions": True}).enable("table").disable("inline")
_LINE_BREAK = re.compile(r"\r\n?|\n")
_FRONT_MATTER = re.compile(r"---\r?\n\w[\w-]*:.*?\n(?=---\s)", re.DOTALL)
# A code span comes first, because a comment inside one is shown.
_COMMENT = re.compile(r"`[^`\n]*+`|(<!--(?:(?!<!--).)*?-->)", re.DOTALL)


class _Span(NamedTuple):
    """A part of the source that is not ordinary prose."""

    kind: Literal["heading", "header_row", "row", "delimiter_row", "comment"]
    start: int
    end: int
    title: str = ""


def read_markdown(data: bytes) -> Reading:
    text = decode(data)
    if gap := check_text(text):
        return Reading(gaps=(gap,))
    splitter = TextSplitter(text)
    passages: list[Passage] = []
    section = columns = None
    start = heading_end = comment_count = 0
    source_spans = list(_find_spans(text))
    for span in source_spans:
        if span.kind == "heading":
            if text[max(start, heading_end) : span.start].strip():
                passages += splitter.split_span(start, span.start, section)
                start = span.start
            section, heading_end = section_name(span.title) or None, span.end
            continue
        passages += splitter.split_span(start, span.start, section)
        start = span.end
        if span.kind == "comment":
            comment_count += 1
        elif span.kind != "delimiter_row":
            source = text[span.start : span.end]
            row = source.strip().strip("|").strip()
            visible_text = one_line(_strip_comments(row))
            comment_count += visible_text != one_line(row)
            if span.kind == "header_row":
                columns = visible_text
            if has_words(visible_text):
                offset = span.start + source.index(row)
                passages.append(
                    Passage(visible_text, offset, offset + len(row), section=section_name(section or "", columns))
                )
    passages += splitter.split_span(start, len(text), section)
    notes = (f"Comments, which readers do not see, were left out ({comment_count}).",) if comment_count else ()
    # A row that consists of a comment has no passage.
    spans = [(span.start, span.end) for span in passages] + [
        span[1:3] for span in source_spans if span.kind != "heading"
    ]
    return Reading(passages=passages, notes=notes, gaps=check_spans(text, spans))


def _strip_comments(source: str) -> str:
    return _COMMENT.sub(lambda match: "" if match[1] else match[0], source)


def _find_spans(text: str) -> Iterator[_Span]:
    line_starts = [0, *(match.end() for match in _LINE_BREAK.finditer(text)), len(text)]
    front_matter = _FRONT_MATTER.match(text)
    tokens = _PARSER.parse(text)
    for index, token in enumerate(tokens):
        if token.map is None:
            continue
        start, end = line_starts[token.map[0]], line_starts[token.map[1]]
        if front_matter and start < front_matter.end():
            continue  # its closing rule would make a heading of it
        if token.type == "heading_open":
            yield _Span("heading", start, end, _strip_comments(tokens[index + 1].content))
        elif token.type == "tr_open" and tokens[index - 1].type == "thead_open":
            yield _Span("header_row", start, end)
            yield _Span("delimiter_row", end, line_starts[token.map[1] + 1])
        elif token.type == "tr_open":
            yield _Span("row", start, end)
        elif token.type == "definition" and token.meta["url"] in ("", "#"):  # [//]: # (a remark)
            yield _Span("comment", start, end)
        if token.type in ("html_block", "paragraph_open", "heading_open"):
            yield from (_Span("comment", *match.span()) for match in _COMMENT.finditer(text, start, end) if match[1])
