"""Finds the dates in a text. A date that can be read in two ways keeps both readings."""

import re
from collections.abc import Iterator
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from pipeline.domain.values.cldr import get_month_number
from pipeline.domain.values.numbers import ORDINALS, find_numbers, fold, without_references
from pipeline.domain.values.patterns import lazy_pattern
from pipeline.domain.values.qualifiers import is_date_prefix, strip_citation

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?![a-z])\.?"
)
_DAY_WORD = rf"(?:(?:twenty|thirty)[ -])?(?:{'|'.join(ORDINALS)})\b"
# Text taken from a PDF often splits a raised suffix: "26t h".
_DAY = (
    rf"(?:(?P<day>\d\d?)(?!\d)(?: ?(?:s ?t|n ?d|r ?d|t ?h|d)\b)?|(?P<day_word>{_DAY_WORD})(?: \(\d\d?[a-z]{{0,2}}\))?)"
)
_YEAR = r"(?P<year>[12]\d{3})(?!\d)"
_BEFORE_YEAR = r"(?: ?, ?|[ /-]| of |,? in the year )"
_START = r"(?<![\w.])"
_TIME = r"(?:(?:t|,? |,? at )\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m\b)?(?:z\b|[+-]\d\d:?\d\d)?)?"

# In the order of trial: a later form never takes text that an earlier one has taken.
_NUMERIC_FORMS = (
    lazy_pattern(rf"{_START}{_YEAR}(?:[-/.年]|년 ?)(?P<month>\d\d?)(?:[-/.月]|월 ?)(?P<day>\d\d?)(?!\d)[日일]?{_TIME}"),
    lazy_pattern(
        rf"{_START}(?P<day>\d\d?)(?P<mark>[-/.]) ?(?P<either>\d\d?)(?P=mark) ?"
        rf"(?P<year>[12]\d{{3}}|(?<![.])\d\d|(?<=\d\d\.\d\d\.)\d\d)(?!\.?\d){_TIME}"
    ),
)
_WORDED_FORMS = (
    lazy_pattern(rf"{_START}{_DAY}(?:,? day of | of |\. |[ /-])?{_MONTH}{_BEFORE_YEAR}?{_YEAR}{_TIME}"),
    lazy_pattern(rf"\b{_MONTH}(?: the |[ /-])?{_DAY}{_BEFORE_YEAR}{_YEAR}{_TIME}"),
    lazy_pattern(rf"{_START}{_YEAR}[ /-]{_MONTH}[ /-]{_DAY}"),
    lazy_pattern(rf"{_START}(?P<day>\d\d?)[/-]{_MONTH}[/-](?P<year>\d\d)(?!\d)"),
    lazy_pattern(rf"\b{_MONTH}{_BEFORE_YEAR}{_YEAR}"),
    lazy_pattern(rf"\b{_MONTH} {_DAY}(?![,.]\d)"),
    lazy_pattern(rf"{_START}{_DAY}(?: day of | of | (?!may)){_MONTH}"),
)
# Any word between a day and a year is looked up among the month names of other languages.
_OTHER_LANGUAGE_FORM = lazy_pattern(
    rf"{_START}(?P<day>\d\d?)(?:\.|er|\.?[º°])? (?:de |d['’])?(?!(?:and|the|for|from|through|until) )"
    r"(?P<foreign_month>[^\W\d_]{3,12})\.?,? (?:del? )?(?P<year>(?:19|20)\d\d)(?!\d)(?: (?:[rг]\.?|года|року)(?!\w))?"
)
_ANY_YEAR = lazy_pattern(r" (?:19|20)\d\d")
_LONGEST_DATE = 80
# Contracts are full of "may", which is a month only beside a day or a year.
_ANY_MONTH = lazy_pattern(
    rf"(?=[adfjmnos])(?<![a-z])(?!(?<![\d.f] )(?<![\d/-])may (?![\dt]|{_DAY_WORD}|of |in ))" + _MONTH
)
_ANY_NUMERIC = lazy_pattern(r"\d[-/.年년] ?\d\d?[-/.月월] ?\d")
_COMPACT = lazy_pattern(r"((?:19|20)\d\d)(\d\d)(\d\d)")
_RELATIVE_BEFORE = lazy_pattern(
    r"\b(?:after|before|prior|following|anniversary|later|earlier|between|around|about|not|never|(?:day|week|month|year)s?"
    r" from)\b"
)
_RELATIVE_AFTER = lazy_pattern(r",? ?(?:\+|(?:or|plus|minus|to|through|until|extended|renewed)\b)")
# The same date again, a weekday, a time zone, or the calculation behind the date: "(30 days after signing)".
_DATE_SUFFIX = lazy_pattern(
    r"(?: \((?:¤+|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|[\w-]+ (?:\(\d+\) )?(?:day|week|month|year)s? (?:after|from) (?:the )?\w+(?: date)?)\)"
    r"| utc| gmt)?"
)
_DATE_CONDITION = lazy_pattern(r"[,;]? \(?(?:unless|if|subject to|provided|except|renewable|renewing|with)\b")


class DateMention(NamedTuple):
    start: int
    end: int
    # ISO, day-first before month-first. "2019-03" has no day and "--03-05" no year. None for 31 February.
    readings: tuple[str, ...]


def find_dates(folded: str) -> list[DateMention]:
    searches = [(form, 0, len(folded)) for form in _NUMERIC_FORMS] if _ANY_NUMERIC.search(folded) else []
    if months := [match.start() for match in _ANY_MONTH.finditer(folded)]:
        searches += [(form, months[0] - _LONGEST_DATE, months[-1] + _LONGEST_DATE) for form in _WORDED_FORMS]
    found: list[DateMention] = []
    for form, start, end in searches:
        matches = form.finditer(folded, start, end)
        if new := [DateMention(*match.span(), tuple(dict.fromkeys(_readings(match)))) for match in matches]:
            folded = without_dates(folded, new)
            found += new
    if _ANY_YEAR.search(folded):
        matches = _OTHER_LANGUAGE_FORM.finditer(folded)
        found += [DateMention(*m.span(), tuple(_readings(m))) for m in matches if get_month_number(m["foreign_month"])]
    return sorted(found)


def without_dates(folded: str, dates: list[DateMention]) -> str:
    """Blots the dates out, keeping every position."""
    pieces, position = [], 0
    for start, end, _ in dates:
        pieces += [folded[position:start], "¤" * (end - start)]
        position = end
    return "".join(pieces) + folded[position:]


def is_whole(reading: str) -> bool:
    return len(reading) == len("2019-03-05")


def date_readings(text: str) -> tuple[str, ...]:
    """Each whole date that the text may mean, day-first before month-first; none unless it names just one."""
    return _split_at_date(text)[1]


def parse_stated_date(text: str) -> tuple[tuple[str, ...], bool]:
    """Returns the readings of the date that is the value of `text`, and whether a remark qualifies it."""
    prefix, readings, suffix = _split_at_date(text)
    is_qualified = not _DATE_SUFFIX.fullmatch(strip_citation(suffix))
    # After any remark but a condition, the date may be that of another event: "2025-03-04 (issued; no expiry)".
    if not is_date_prefix(prefix) or (is_qualified and not _DATE_CONDITION.match(suffix)):
        return (), False
    return readings, is_qualified


@lru_cache(maxsize=4096)
def _split_at_date(text: str) -> tuple[str, tuple[str, ...], str]:
    folded = without_references(fold(text))
    if compact := _COMPACT.fullmatch(folded):
        folded = "-".join(compact.groups())
    dates = find_dates(folded)
    if len({mention.readings for mention in dates}) != 1:
        return "", (), ""
    prefix, suffix = folded[: dates[0].start], without_dates(folded, dates)[dates[0].end :]
    # "30 days after 5 March 2019" holds a date and is not that date.
    if _RELATIVE_BEFORE.search(prefix) or _RELATIVE_AFTER.match(suffix) or any(find_numbers(prefix)):
        return "", (), ""
    return prefix, tuple(filter(is_whole, dates[0].readings)), suffix


def parse_date(text: str) -> str | None:
    """The one date that the text names, as ISO. None for 01/02/2024, a month alone, a range or two dates."""
    readings = date_readings(text)
    return readings[0] if len(readings) == 1 else None


def _readings(match: re.Match[str]) -> Iterator[str]:
    parts = match.groupdict()
    day = int(parts["day"]) if parts.get("day") else None
    if day_word := parts.get("day_word"):
        day = int(next(find_numbers(day_word)).readings[0])
    year = int(parts["year"]) if "year" in parts else None
    if year is not None and year < 100:
        year += 2000 if year < 69 else 1900  # as POSIX reads two digits

    if either := parts.get("either"):
        orders = [(int(either), day), (day or 0, int(either))]
    elif foreign_month := parts.get("foreign_month"):
        orders = [(get_month_number(foreign_month) or 0, day)]
    else:
        name = parts["month"]
        orders = [(int(name) if name.isdecimal() else _MONTHS.index(name[:3]) + 1, day)]
    for month, day in orders:
        try:
            iso = date(year or 2000, month, 1 if day is None else day).isoformat()
        except ValueError:
            continue
        yield iso[:7] if day is None else iso if year else "-" + iso[4:]
