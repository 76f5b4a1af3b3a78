"""Tracks which heading governs each position in a document.

A heading applies until the next heading, or until a clause number or part label shows that the text has left it.
Headings can go undetected, so where the numbering contradicts a heading the section is None rather than stale.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

type ClauseNumber = tuple[int, ...]

_KEYWORDS = ("ARTICLE", "Article", "SECTION", "Section", "CLAUSE", "Clause", "§")
_KEYWORD = f"(?:{'|'.join(_KEYWORDS)})"
_DIGITS = r"\d{1,2}(?:\.\d{1,2})*+"
_ROMAN = r"X{0,3}(?:IX|IV|V?I{1,3}|V)|X{1,3}"
_ROMAN_VALUES = {"I": 1, "V": 5, "X": 10}
_HEADING_NUMBER = re.compile(rf"{_KEYWORD}\s*({_DIGITS}|{_ROMAN})\b|({_DIGITS}(?![\d,%])|(?:{_ROMAN})(?=\.))")
_LETTER_LABEL = re.compile(r"\(?([A-Za-z])[.)] ")
_CAPITAL = r"[\"“‘(\[]?[A-ZÀ-Þ\[*]"
_CLAUSE_START = re.compile(
    rf"{_KEYWORD}\s*({_DIGITS}|{_ROMAN})\b[.:]?(?:\s+[–—-])?(?:\s*$|\s+{_CAPITAL})"
    rf"|({_DIGITS}(?=\.)|\d{{1,2}}(?:\.\d{{1,2}})++|(?=\w\w)(?:{_ROMAN})(?=\.))\.?\s+(?:\| )?(?:\(\w\) )?{_CAPITAL}"
    rf"|({_DIGITS})\.?[A-Z][a-z]{{2}}"
)
_BARE_NUMBER = re.compile(rf"(\d{{1,2}})\)? (?:\| )?{_CAPITAL}")
# Each pattern starts with a literal, which the regex engine finds many times faster than a character class.
_NUMBER_TAIL = re.compile(rf"\.(?<=[\dIVX]\.)(?=[\d.]*+\s++(?:\(\w\) )?{_CAPITAL})")
_PARAGRAPH_START = re.compile(
    r"\n[^\S\n]*+\n\s*+(?=[\d§]|\(?\w[.)]|[IVX]+\.|(?i:art|sec|cla|in w|exh|sch|ann|app|att|now|it is|the parties))"
)
_CLAUSE_BOUNDARY = re.compile(r"(?:(?<!\bNo)(?<!\bSec)(?<!\bArt)[.:;][\"”’)]?|; (?:and|or))(?: \d{1,3})?$")
_INITIALS = re.compile(r"(?<!\S)[A-Z]\. [0IVX]\.\s\Z")  # "J. V. Smith", and "P. 0. Box" as it is often mistyped
_PART_START = re.compile(
    r"IN WITNESS\b|In [Ww]itness [Ww]hereof"
    r"|(?:EXHIBIT|SCHEDULE|ANNEX|APPENDIX|ATTACHMENT|Exhibit|Schedule|Annex|Appendix|Attachment)"
    r" [\"“]?[A-Z\d]{1,4}(?:[.-]\d{1,2})?(?:\([a-z]\))?[\"”]?(?:[^\S\n]*+(?:\n|$)|\s*[:–—-]\s|\s+[A-Z]{3})"
)
_OPERATIVE_START = re.compile(r"now,? therefore|it is (?:hereby )?agreed|the parties (?:hereby )?agree as", re.I)
_PREAMBLE = re.compile(r"recitals?|whereas|witnesseth|background|preamble|introduction|between|parties", re.I)
_LOOKBEHIND_CHARACTERS = 40


class _Heading(NamedTuple):
    name: str
    scope: ClauseNumber | None  # the prefix of every clause number under it; None if unknown


class Outline:
    """The stack of open headings. Call `open_heading` and `find_section_ends` in document order."""

    def __init__(self) -> None:
        self._stack: list[_Heading] = []
        self._has_body = False
        self._last_item = 0  # of a single-level list inside the innermost heading

    @property
    def section(self) -> str | None:
        return self._stack[-1].name if self._stack else None

    def open_heading(self, name: str) -> None:
        match = _HEADING_NUMBER.match(name)
        number = _parse_number(match[1] or match[2]) if match else None
        self._stack = [
            heading
            for heading in self._stack
            if heading.scope and heading.scope != number and (not number or _is_within(number, heading.scope))
        ]
        if _PART_START.match(name):
            self._stack = []
        self._stack.append(_Heading(name, number))
        self._has_body, self._last_item = False, 0

    def find_section_ends(self, text: str, start: int, end: int) -> Iterator[int]:
        """Yield each offset in `text[start:end]` at which `section` changes, after changing it."""
        if not self._stack:
            return
        for offset, is_paragraph_start in _find_clause_offsets(text, start, end):
            depth = len(self._stack)
            self._advance(text[offset : min(end, offset + 60)], is_paragraph_start)
            self._has_body = True
            if len(self._stack) != depth:
                yield offset
            if not self._stack:
                return

    def enter_row(self, text: str) -> None:
        """A row's leading number is usually a value, so it only counts if it is the next top-level clause."""
        match = _CLAUSE_START.match(text)
        scope = self._stack[-1].scope if self._stack else None
        if match and scope:
            number = _parse_number(match[1] or match[2] or match[3])
            if number > scope and number[0] <= scope[0] + 1:
                self._enter_clause(number)

    def _advance(self, text: str, is_paragraph_start: bool) -> None:
        name, scope = self._stack[-1]
        if match := _CLAUSE_START.match(text):
            self._enter_clause(_parse_number(match[1] or match[2] or match[3]))
        elif not is_paragraph_start:
            return
        elif _PART_START.match(text):
            self._stack = []
        elif scope and (match := _BARE_NUMBER.match(text)) and int(match[1]) == scope[0] + 1:
            self._enter_clause((scope[0] + 1,))
        elif _has_next_letter(name, text) or (_OPERATIVE_START.match(text) and _is_preamble(name)):
            self._stack.pop()

    def _enter_clause(self, number: ClauseNumber) -> None:
        name, scope = self._stack[-1]
        is_list_item = number in ((1,), (self._last_item + 1,))
        if scope is None and not _is_preamble(name):
            if len(number) == 1 and (is_list_item or not self._has_body):
                self._last_item = number[0]
                return
            if len(number) > 1 and (number[-1] == 1 or not self._has_body):
                self._stack[-1] = _Heading(name, number[:-1])
        elif scope and is_list_item and number != (scope[0] + 1,):
            self._last_item = number[0]
            return
        while self._stack and not _is_within(number, self._stack[-1].scope):
            self._stack.pop()
            self._last_item = 0


def _find_clause_offsets(text: str, start: int, end: int) -> list[tuple[int, bool]]:
    """Offsets of paragraph starts, and of numbers that follow a sentence, with whether each starts a paragraph."""
    offsets = {}
    for match in _NUMBER_TAIL.finditer(text, start, end):
        floor = max(start, match.start() - _LOOKBEHIND_CHARACTERS)
        before_number = text[floor : match.start()].rstrip("0123456789IVX")
        if not before_number[-1:].isspace() or _INITIALS.search(text[floor : match.end() + 1]):
            continue
        before = before_number.rstrip()
        keyword = before.rpartition(" ")[2].rpartition("\n")[2]
        offset = len(before) - len(keyword) if keyword in _KEYWORDS else len(before_number)
        if _CLAUSE_BOUNDARY.search(" ".join(before_number[:offset].split())[-10:]):
            offsets[floor + offset] = False
    offsets |= dict.fromkeys((match.end() for match in _PARAGRAPH_START.finditer(text, start, end)), True)
    while start < end and text[start].isspace():
        start += 1
    return sorted((offsets | {start: True}).items())


def _parse_number(label: str) -> ClauseNumber:
    if label[0] in _ROMAN_VALUES:
        values = [_ROMAN_VALUES[letter] for letter in label]
        return (sum(-value if value < after else value for value, after in zip(values, [*values[1:], 0], strict=True)),)
    first, *rest = map(int, label.split("."))
    return (first, *filter(None, rest))  # 4.0 is the parent of 4.1


def _is_within(number: ClauseNumber, scope: ClauseNumber | None) -> bool:
    return scope is not None and number[: len(scope)] == scope


def _is_preamble(name: str) -> bool:
    return bool(_PREAMBLE.fullmatch(name.replace(" ", "").rstrip(":.")))


def _has_next_letter(heading: str, text: str) -> bool:
    own, following = _LETTER_LABEL.match(heading), _LETTER_LABEL.match(text)
    return bool(own and following and ord(following[1]) == ord(own[1]) + 1)
