"""Cut text into clause-sized passages.

Every passage sent costs as much as 50 characters of text, and every passage cited is read by a person. So short
sentences are packed together, and long paragraphs are cut between sentences.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Literal, NamedTuple

from pipeline.domain.documents import ROW_BREAK, Passage
from pipeline.reading.sections import Outline

MIN_SIZE = 100  # a cut leaves no less than this behind
TARGET_SIZE = 330  # a passage may end once it is this long
PAGED_TARGET_SIZE = 450  # page breaks leave many short ones of their own
SIZE_TOLERANCE = 290  # and it should end within this many characters more
MAX_SIZE = 1100  # only a sentence longer than this is cut inside
MAX_SECTION_LENGTH = 160
LONG_DOCUMENT = 40_000
LONG_DOCUMENT_FACTOR = 1.65
ROW_PACKING_THRESHOLD = 10_000  # characters in the document

_ABBREVIATIONS = (
    "No|Mr|Ms|Dr|St|Co|Jr|Sr|vs|cf|pp|al",
    "Inc|Ltd|Mrs|Sec|Art|Fig|Nos|Ave|Ste|Vol|Reg|Pty|Jan|Feb|Aug|Oct|Nov|Dec|INC|LTD|seq|viz",
    "Corp|Prof|Dept|Sept|para|incl|excl|CORP",
)
_MARKER = r"(?:[•·●○▪◦■‣➢►*–-]|\(?(?:\d{1,2}|[a-zA-Z]|[ivx]{2,5})[.)]|\d{1,2}(?:\.\d{1,2})+\.?|\[[ xX]\])\s"
LIST_MARKER = re.compile(_MARKER)
_CLOSES = r"[\"'”’)\]]{0,2}(?=\s++[^a-zà-ÿ])"
# Not after an abbreviation or an initial, nor after the number that opens a clause.
_STOP = (
    "".join(rf"(?<!\b(?:{words})\.)" for words in _ABBREVIATIONS)
    + r"(?<![\s.][A-Za-z]\.)(?<!\n\d\.)(?<!\n\d\d\.)(?<!\s\s\d\.)(?<!\.\s\d\.)(?<!\.\d\.)"
    + _CLOSES
)
# The regex engine finds a pattern that opens with one literal far faster, so the common case has its own.
_FULL_STOP = re.compile(rf"\.{_STOP}")
# A question mark ends none: a question stays with its answer.
_OTHER_STOPS = "!。！।"
_SENTENCE_END = re.compile(rf"[.{_OTHER_STOPS}](?:(?<=[。！।])[」』）”]?|{_STOP})")
# A blank line or a new list item, unless it follows a lead-in or a question, or interrupts a sentence.
_BLOCK_END = re.compile(
    r"\n(?<![:,?\n]\n)(?<![:,?\n][ \r]\n)(?<![:,?\n] \r\n)"
    rf"(?=[^\S\n]*+(?:\n\s*+[^a-z]|\n?[^\S\n]*+{_MARKER}))"
)
_INSIDE_A_SENTENCE = tuple(
    re.compile(pattern)
    for pattern in (r"[;?](?!\S)|[；？؟]", r":\s|,(?= (?:and |or )?\(\w{1,4}\) )", r",\s|[，、]", r"\n", r"\s")
)
_NUMBER = r"(?:(?:ARTICLE|Article|SECTION|Section|CLAUSE|Clause|§) ?[\dIVXL]+[\d.]*+|\d{1,2}\.[\d.]*+|[IVX]{1,5}\.)"
_TITLE = r"[A-Z][\w’'/-]*+(?:[,;]? {1,2}(?:[A-Z][\w’'/-]*+|of|and|or|to|the|for|in|on|by|with|an?|&)\b){0,8}+"
LINE_END = r"(?=[^\S\n]*+(?:\n|\Z))"
# "8. Governing Law", alone or run in before its text; or a line in capitals.
HEADING = re.compile(
    rf"{_NUMBER}[^\S\n]++(?:[–—:-] )?{_TITLE}(?:(?=[.:]\s)|{LINE_END})"
    rf"|[A-Z]{{3}}[A-Z\d &,’'/-]{{1,60}}+(?=\r?\n[^\S\n]*+\n)"
)
PLAIN_HEADING = re.compile(r"(?:[\dA-Z][\d.]*[.)]? )?[^\W\d_][\w’'/&,() -]*[\w)]")
MAX_PLAIN_HEADING_WORD_COUNT = 8
_NUMBERED_HEADING = re.compile(_NUMBER)
_QUESTION_OR_CHECKBOX = re.compile(r"[?？]|\[[ xX]\]")
_OTHER_SPACES = [space for space in map(chr, range(0x3001)) if space.isspace() and space != " "]
_NON_SPACE = re.compile(r"\S")
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")


class Block(NamedTuple):
    """A structural unit of a document, as its format marks it."""

    text: str
    kind: Literal["paragraph", "heading", "item", "row"] = "paragraph"
    page: int | None = None
    section: str | None = None  # overrides the heading that governs it
    ocr: bool = False
    page_label: str | None = None
    columns: str | None = None  # a row's column headings, which are added to its section
    continues: bool = False  # continues the unfinished sentence of the previous block
    page_end: int | None = None  # the last page of a row that a page break divides
    layout_uncertain: bool = False


class _Piece(NamedTuple):
    text: str
    first: Block
    last: Block
    section: str | None


def one_line(text: str) -> str:
    """The same as joining `text.split()`, without making a string of every word."""
    flat = text.replace("\n", " ")
    return single_spaced(flat) if flat.isprintable() else " ".join(flat.split())


def with_plain_spaces(text: str) -> str:
    """Every kind of white space as a space, so that offsets hold. For a long text this is quicker than `translate`."""
    for space in _OTHER_SPACES:
        text = text.replace(space, " ")
    return text


def single_spaced(flat: str) -> str:
    """`flat` has plain spaces only."""
    parts = flat.split("  ")
    return flat.strip() if len(parts) == 1 else " ".join(filter(None, map(str.strip, parts)))


def has_words(text: str) -> bool:
    """A rule, or a row of dots or stars, is nothing to cite."""
    return _LETTER_OR_DIGIT.search(text) is not None


def passage_size(document_characters: int, *, paged: bool) -> int:
    """A long document pays for many passages for each one that a person reads, so its passages are longer."""
    size = PAGED_TARGET_SIZE if paged else TARGET_SIZE
    return round(size * LONG_DOCUMENT_FACTOR) if document_characters > LONG_DOCUMENT else size


def cut(text: str, start: int, end: int, size: int = TARGET_SIZE) -> Iterator[tuple[int, int]]:
    """Spans that cover every letter and digit of `text[start:end]`. A blank line separates paragraphs."""
    while first := _NON_SPACE.search(text, start, end):
        start = first.start()
        stop = last = end if end - start <= size + SIZE_TOLERANCE else _find_next_cut(text, start, start + size, end)
        while text[last - 1].isspace():
            last -= 1
        if text[start].isalnum() or _LETTER_OR_DIGIT.search(text, start, last):
            yield start, last
        start = stop


def _find_next_cut(text: str, start: int, target: int, end: int) -> int:
    last = start + MAX_SIZE if start + MAX_SIZE < end else end
    latest = target + SIZE_TOLERANCE if target + SIZE_TOLERANCE < end - MIN_SIZE else end - MIN_SIZE
    block = _BLOCK_END.search(text, target - MIN_SIZE, last)
    if block and block.start() <= latest:
        return block.start()
    sentence = _FULL_STOP.search(text, target, last)
    if sentence and sentence.end() <= latest:
        return sentence.end()
    return _find_fallback_cut(text, start, target, end, block.start() if block else end)


def _find_fallback_cut(text: str, start: int, target: int, end: int, block_end: int) -> int:
    last = min(start + MAX_SIZE, end)
    stops = _SENTENCE_END if any(map(text[start:last].__contains__, _OTHER_STOPS)) else _FULL_STOP
    sentence = stops.search(text, target, last)
    if sentence and sentence.end() <= min(target + SIZE_TOLERANCE, end - MIN_SIZE):
        return sentence.end()
    # A long sentence lies across the target offset: close the passage before it, or else after it.
    before = [found.end() for found in stops.finditer(text, start + MIN_SIZE, target + 8)]
    before += [found.start() for found in _BLOCK_END.finditer(text, start + MIN_SIZE, target)]
    if before:
        return max(before)
    after = min(block_end, sentence.end() if sentence else end)
    if after <= last:
        return after
    for pattern in _INSIDE_A_SENTENCE:
        if pause := pattern.search(text, target, min(last, end - MIN_SIZE)):
            return pause.end()
    return target + SIZE_TOLERANCE


def section_name(heading: str, columns: str | None = None) -> str:
    name = ": ".join(one_line(part) for part in (heading, columns) if part)
    limit = MAX_SECTION_LENGTH * (3 if columns else 1)
    return name if len(name) <= limit else name[: limit - 1] + "…"


def to_passages(blocks: Iterable[Block]) -> list[Passage]:
    """Passages of one file, with offsets into their texts joined by line breaks."""
    passages = []
    offset = 0
    runs = list(_group_blocks(blocks))
    characters = sum(len(block.text) for run, _ in runs for block in run)
    pieces: Iterable[_Piece] = (
        _Piece(text, first, last, section)
        for run, section in runs
        for text, first, last in _split_group(run, passage_size(characters, paged=run[0].page is not None))
    )
    if characters > ROW_PACKING_THRESHOLD:
        pieces = _pack_short_rows(pieces, passage_size(characters, paged=True))
    for text, first, last, section in pieces:
        end = offset + len(text)
        pages = first.page, last.page_end or last.page
        is_uncertain = first.layout_uncertain or last.layout_uncertain
        passages.append(Passage(text, offset, end, *pages, section, first.ocr, first.page_label, None, is_uncertain))
        offset = end + 1
    return passages


def _pack_short_rows(pieces: Iterable[_Piece], size: int) -> list[_Piece]:
    """A line of a price list or a signature block costs more as a passage than as text."""
    packed: list[_Piece] = []
    for piece in pieces:
        if packed and _may_share(packed[-1], piece, size):
            packed[-1] = packed[-1]._replace(text=packed[-1].text + ROW_BREAK + piece.text, last=piece.last)
        else:
            packed.append(piece)
    return packed


def _may_share(before: _Piece, piece: _Piece, size: int) -> bool:
    """Only rows whose location is just a page number. A questionnaire's answer is never quoted with the next."""
    return (
        "row" in (before.last.kind, piece.first.kind)
        and len(before.text) + len(piece.text) <= size
        and piece.first.page is not None
        and before.first.page == piece.last.page
        and (before.section, before.last.ocr) == (piece.section, piece.first.ocr)
        and not _QUESTION_OR_CHECKBOX.search(before.text + piece.text)
    )


def _group_blocks(blocks: Iterable[Block]) -> Iterator[tuple[list[Block], str | None]]:
    """Consecutive blocks that may share a passage, with their section."""
    group: list[Block] = []
    group_section = None
    for block, section in _assign_sections(blocks):
        if group and not (_may_join(group[-1], block) and (section == group_section or block.kind == "heading")):
            yield group, group_section
            group = []
        group.append(block)
        group_section = section
    if group:
        yield group, group_section


def _assign_sections(blocks: Iterable[Block]) -> Iterator[tuple[Block, str | None]]:
    """Each non-empty block with its section. A block is split where a clause number ends the section."""
    outline = Outline()
    for block in blocks:
        if not (text := one_line(block.text)):
            continue
        start = 0
        if block.kind == "heading":
            if has_words(text):
                outline.open_heading(section_name(text))
        elif block.kind == "row" and not block.section:
            outline.enter_row(text)
        elif not block.section:
            section = outline.section
            for end in outline.find_section_ends(text, 0, len(text)):
                if end > start:
                    yield block._replace(text=text[start:end].rstrip()), section
                    block = block._replace(continues=False)
                start, section = end, outline.section
        section = block.section or outline.section
        yield (
            block._replace(text=text[start:]),
            section_name(section or "", block.columns) if block.columns else section,
        )


def _may_join(before: Block, block: Block) -> bool:
    if "row" in (before.kind, block.kind) or (before.section, before.ocr) != (block.section, block.ocr):
        return False
    if before.layout_uncertain != block.layout_uncertain and before.page == block.page:
        return False  # a passage takes the flag from its first and last block
    if block.kind == "heading" and before.kind != "heading":
        return False
    return before.page == block.page or block.continues


def _split_group(run: list[Block], size: int) -> Iterator[tuple[str, Block, Block]]:
    """Each passage's text, with the blocks in which it starts and ends."""
    if len(run) == 1 and (run[0].kind == "row" or len(run[0].text) <= size + SIZE_TOLERANCE):
        if has_words(run[0].text):
            yield run[0].text, run[0], run[0]
        return
    parts = [_get_separator(before, block) + block.text for before, block in zip([None, *run], run, strict=False)]
    text = "".join(parts)
    ends = list(accumulate(map(len, parts)))
    # A passage goes over a page break only as far as the end of the sentence that does.
    stops = []
    for index in range(1, len(run)):
        if run[index].page != run[index - 1].page:
            sentence = _SENTENCE_END.search(text, ends[index - 1], ends[index])
            stops.append(sentence.end() if sentence else ends[index])
    for left, right in zip([0, *stops], [*stops, len(text)], strict=True):
        for start, end in cut(text, left, right, size):
            yield one_line(text[start:end]), run[bisect_right(ends, start)], run[bisect_right(ends, end - 1)]


def _get_separator(before: Block | None, block: Block) -> str:
    if before is None:
        return ""
    if before.kind == "heading" and block.kind != "heading" and _could_start_sentence(before.text, block.text):
        return ROW_BREAK
    return " " if block.continues or before.kind == "heading" else "\n\n"


def _could_start_sentence(heading: str, body: str) -> bool:
    """Whether a space alone would make one sentence of the two, as in "Encrypted" and "Reports are sent by post"."""
    if LIST_MARKER.match(heading) or LIST_MARKER.match(body):
        return False
    is_sentence = body[0].isalnum() and (body[-1] == "." or ". " in body)
    return is_sentence and heading[-1].isalnum() and not _NUMBERED_HEADING.match(heading)
