"""Plain text, hard-wrapped or one paragraph a line."""

import re
from collections.abc import Iterator
from itertools import chain

from pipeline.domain.documents import Passage, Reading, ReadingGap
from pipeline.reading.accounting import check_spans
from pipeline.reading.sections import Outline
from pipeline.reading.splitting import HEADING, LINE_END, cut, one_line, passage_size, single_spaced, with_plain_spaces
from pipeline.storage.sheets import decoding

_UNDERLINED = rf"\w[^\n]{{2,80}}+(?=\n(?:===+|---+){LINE_END})"
# A few words with no stop, after a blank line and before a full line of text: "Certification", "B. Our people".
_BARE_TITLE = (
    r"(?:(?<=\n\n)|(?<=\n\r\n))(?:(?:[A-Z]\.|\d{1,2}[.)][\d.]*+) ++)?+"
    r"[A-Z][a-z][\w’'/-]*+(?:,? [^\W\d][\w’'/-]*+){0,5}+(?<! the| and| for)(?<! [a-z][a-z])"
    r"(?=[^\S\n]*+\n\s*+[A-Z\d•*-](?:[^\n]{50}|[^\n]{12,50}+(?:(?<=[.?])|(?<=[.?]\r))))"
)
_HEADING_LINE = re.compile(
    r"\n(?:(?<=[\n.:]\n)|(?<=[\n.:]\r\n)|(?<=[. ] \n))"
    r"(?<!\?\n\n)(?<!\?\r\n\r\n)"  # what follows a question is its answer
    rf"[^\S\n]*+({HEADING.pattern}|{_UNDERLINED}|{_BARE_TITLE})"
)
_EMPTY = ReadingGap(kind="empty", detail="The file holds no text.", action="Ask for the document again.")
_BINARY = ReadingGap(
    kind="unsupported",
    detail="The file holds binary data, not text.",
    action="Give it the extension of its real format, or save it again as text.",
)


def decode(data: bytes) -> str:
    return decoding.decode(data, errors="replace")


def read_text(data: bytes) -> Reading:
    return split_text(decode(data))


def split_text(text: str) -> Reading:
    if gap := check_text(text):
        return Reading(gaps=(gap,))
    if "\n" not in text:
        text = text.replace("\r", "\n")
    splitter = TextSplitter(text)
    passages = [passage for section in _find_sections(text) for passage in splitter.split_span(*section)]
    return Reading(passages=passages, gaps=check_spans(text, ((passage.start, passage.end) for passage in passages)))


def check_text(text: str) -> ReadingGap | None:
    if not text or text.isspace():
        return _EMPTY
    return _BINARY if "\0" in text.rstrip("\0") else None


class TextSplitter:
    """Produces passages whose offsets index the source text."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._normalized = with_plain_spaces(text)
        self._size = passage_size(len(text), paged=False)

    def split_span(self, start: int, end: int, section: str | None) -> list[Passage]:
        spans = cut(self._text, start, end, self._size)
        return [Passage(single_spaced(self._normalized[a:b]), a, b, None, None, section) for a, b in spans]


def _find_sections(text: str) -> Iterator[tuple[int, int, str | None]]:
    """Spans of `text` with their section. A span ends at a heading, or at a clause that is not under its heading."""
    outline = Outline()
    start = heading_end = 0
    # The padding lets a heading open the file.
    for match in chain(_HEADING_LINE.finditer("\n\n" + text), [None]):
        heading_start = match.start(1) - 2 if match else len(text)
        if not match or text[heading_end:heading_start].strip():  # consecutive headings stay with what follows
            section = outline.section
            for end in outline.find_section_ends(text, heading_end, heading_start):
                yield start, end, section
                start, section = end, outline.section
            yield start, heading_start, section
            start = heading_start
        if match:
            outline.open_heading(one_line(match[1]))
            heading_end = match.end(1) - 2
