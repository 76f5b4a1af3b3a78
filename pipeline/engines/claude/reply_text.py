"""The text of a reply with its citations, whatever blocks it arrived in."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from pipeline.domain.tasks import Cite, SourceSelection

# A code fence, or a quotation that opens a word and runs over a line break.
_QUOTATION = re.compile(
    r"""^```.*?^```|(?<![^\s:(])["“](?=[^\s"”])[^"“”\n]*(?:\n[^"“”\n]+){0,6}\n[^"“”\n]*(?<![ \t(])["”](?!\w)""",
    re.DOTALL | re.MULTILINE,
)
_SENTENCE_END = re.compile(
    r"""[\n。！？.!?](?:(?<![.!?])|["”’)*]*(?=[ \t]+["“(*]*[A-ZÀ-ÖØ-ÞА-Я]|(?<=[a-z]{2}\.)[A-Z][a-z]*[ ]))"""
)
ABBREVIATION = re.compile(r"(?:\b(?:[A-Za-z]|Inc|Ltd|Co|Corp|No|Nos|Sec|Art|Mr|Mrs|Ms|Dr|St|vs)|^\W*\d{1,2})\.$")
_BOLD = re.compile(r"(\[\*+\])|\*\*")  # a redaction such as [***] is not emphasis


class CitedSpan(NamedTuple):
    start: int
    end: int
    cites: tuple[Cite, ...]
    quoted_text: str


class ReplyText:
    def __init__(self, text: str, spans: Sequence[CitedSpan], sources: Sequence[SourceSelection]) -> None:
        self.text = text
        self._spans = spans
        self._span_ends = [span.end for span in spans]
        self._sources = sources

    def split_sentences(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        for match in _SENTENCE_END.finditer(self.text, start, end):
            boundary = match.end()
            if match[0] == "." and ABBREVIATION.search(self.text[max(start, boundary - 8) : boundary]):
                continue
            if boundary - start > 1:
                yield start, boundary
            start = boundary
        if end > start:
            yield start, end

    def get_cites(self, start: int, end: int) -> tuple[Cite, ...]:
        """Return the citations of the blocks that overlap the range."""
        cites: list[Cite] = []
        for index in range(bisect_right(self._span_ends, start), len(self._spans)):
            span = self._spans[index]
            if span.start >= end:
                break
            cites += span.cites
        return tuple(dict.fromkeys(cites) if len(cites) > 1 else cites)

    def is_quoted(self, start: int, line: str) -> bool:
        """Return whether the line at `start` is inside a quotation, or repeats the text that it cites."""
        for quotation_start, quotation_end in self._quotations:
            if quotation_start < start < quotation_end:
                return True
        index = bisect_right(self._span_ends, start)
        if index == len(self._spans) or self._spans[index].start > start + len(line) - len(line.lstrip()):
            return False
        return normalize_text(line) in normalize_text(self._spans[index].quoted_text)

    def is_in_sources(self, line: str) -> bool:
        """Normalizing all of the sources is slow, so a line with a label is first looked up by its label."""
        normalized_line = normalize_text(line)
        label, colon, _ = normalized_line.partition(":")
        if colon and f"{label[-5:].strip()}:" not in self._normalized_source_labels:
            return False
        return normalized_line in self._normalized_source_text

    def is_repeated(self, line: str) -> bool:
        return self._normalized_text.count(normalize_text(line) + " ") > 1

    @cached_property
    def _quotations(self) -> list[tuple[int, int]]:
        if not any(mark in self.text for mark in ('"', "“", "```")):
            return []
        reply_length = len(self.text.strip())  # a reply that is fenced from end to end quotes nothing
        return [match.span() for match in _QUOTATION.finditer(self.text) if len(match[0]) < reply_length]

    @cached_property
    def _normalized_text(self) -> str:
        return normalize_text(self.text)

    @cached_property
    def _source_text(self) -> str:
        return " ".join([" ".join(source.passages.texts) for source in self._sources])

    @cached_property
    def _normalized_source_labels(self) -> str:
        return "".join([f"{normalize_text(text[-80:])}:" for text in self._source_text.split(":")[:-1]])

    @cached_property
    def _normalized_source_text(self) -> str:
        return normalize_text(self._source_text)


def remove_bold(text: str) -> str:
    return _BOLD.sub(r"\1", text) if "**" in text else text


def normalize_text(text: str) -> str:
    return " ".join(text.replace("*", "").casefold().split())
