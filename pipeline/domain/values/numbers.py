"""Finds the numbers in a text, in digits or in words."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from pipeline.domain.values.cldr import CURRENCY_SYMBOL, get_currency_code
from pipeline.domain.values.patterns import lazy_pattern

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_SMALL_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth "
    "fifteenth sixteenth seventeenth eighteenth nineteenth"
)
_TENS = dict(
    zip(("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"), range(20, 91, 10), strict=True)
)
_CARDINALS = {word: value for value, word in enumerate(_SMALL.split())} | _TENS
ORDINALS = {word: value for value, word in enumerate(_SMALL_ORDINALS.split(), 1)} | {
    f"{word[:-1]}ieth": value for word, value in _TENS.items()
}
_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_MONEY_SCALES = {"k": 10**3, "m": 10**6, "mm": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9}
_FRACTIONS = {"half": 2, "quarter": 4} | {word: value for word, value in ORDINALS.items() if 3 <= value <= 12}
_GLYPHS = {"½": "0.5", "¼": "0.25", "¾": "0.75"}


def _any_of(*words: str) -> str:
    return "(?:" + "|".join(sorted(words, key=len, reverse=True)) + r")\b"


_SCALE = _any_of(*_SCALES)
_DIGIT_WORD = _any_of(*_SMALL.split()[1:10], *_SMALL_ORDINALS.split()[:9])
_BELOW_100 = rf"(?:{_any_of(*_TENS)}(?:[ -]{_DIGIT_WORD})?|{_any_of(*_CARDINALS, *ORDINALS)})"
_NUMBER = lazy_pattern(
    rf"""
    (?:
        (?<!\d)(?P<digits>
            \d{{1,3}}(?:[ '’]\d{{3}}(?!\d))+(?:[.,]\d+)?
          | \d+(?:[.,]\d+)*
          | (?<![\w.])\.\d+
        )
        (?: (?P<ordinal>st|nd|rd|th)\b
          | [ ]?(?P<glyph>[½¼¾])
          | [ -](?P<numerator>[1-3])/(?P<denominator>[248])\b
        )?
        (?:[ -]?(?P<scale>{_SCALE}(?:[ ]{_SCALE})?) | [ ]?(?P<short_scale>{_any_of(*_MONEY_SCALES)}))?
      | \b(?=[aefnostz])(?P<words>(?:{_BELOW_100}|a(?=[ ]{_SCALE}))(?:[ -]{_SCALE}(?:(?:[ ]and)?[ -]{_BELOW_100})?)*)
        (?:(?:-|[ ](?=half|\w+s\b))(?P<fraction>{"|".join(_FRACTIONS)})s?\b(?![ -]part))?
    )
    (?P<half>[ -]and[ -](?:a|one)[ -]half\b(?:[ ](?P<half_scale>{_SCALE}))?)?
    """,
    re.VERBOSE,
)
_NUMBER_WORDS = frozenset((*_CARDINALS, *ORDINALS, *_SCALES))
_DIGIT = lazy_pattern(r"\d")
_LETTERS = lazy_pattern("[a-z]+")
_MONEY_BEFORE = lazy_pattern(rf"(?:{CURRENCY_SYMBOL}|\b(?P<name>[a-z]{{3}})) ?[-−–]?$")
_MONEY_AFTER = lazy_pattern(rf" ?(?:{CURRENCY_SYMBOL}|(?P<name>[a-z]+))")
_PERCENT = lazy_pattern(r" ?(?:%|per ?cent)")
_THREE_DECIMALS = lazy_pattern(r"\d\d?,\d\d[1-9]")  # an uptime of 99,999 %, or growth of 1,234%
_MINUS_BEFORE = lazy_pattern(
    rf"(?:(?:^|[ (:=<>])(?:[-−–]|minus |negative )(?:[a-z]{{0,3}}{CURRENCY_SYMBOL} ?)?"
    rf"|^(?:[-−–]|minus |negative )[a-z]{{3}} ?|(?:^| )[a-z]{{0,3}}{CURRENCY_SYMBOL}[-−–])$"
)
_GROUPED = lazy_pattern(r"[1-9]\d{0,2}(?:([,.'’ ])\d{3}(?:\1\d{3})*|(?:,\d\d)+,\d{3})")
_REFERENCE = lazy_pattern(
    r"(?:\b(?:sections?|clauses?|articles?|paragraphs?|pages?|schedule|exhibit|annex|appendix|sec\.|art\.|pp?\.)|§+)"
    r" ?\d+(?:\.\d+)*(?:\(\w{1,4}\))*"
)


class Number(NamedTuple):
    start: int
    end: int
    readings: tuple[Decimal, ...]  # two for "1.234", none for "3.1.2"
    in_words: bool
    ordinal: bool


def fold(text: str) -> str:
    """The form that every finder reads: lower case, with single plain spaces and plain hyphens."""
    return " ".join(text.casefold().split()).replace("‑", "-").replace("‐", "-").replace("－", "-")


def without_references(folded: str) -> str:
    """Drops "section 4.2" and its like, which point to a place and state no value."""
    return _REFERENCE.sub("§", folded) if _DIGIT.search(folded) else folded


def may_hold_a_number(folded: str) -> bool:
    """Many times faster than finding them, for the many texts that have none."""
    return bool(_DIGIT.search(folded)) or not _NUMBER_WORDS.isdisjoint(_LETTERS.findall(folded))


def find_numbers(folded: str) -> Iterator[Number]:
    for match in _NUMBER.finditer(folded):
        start, end = match.span()
        if words := match["words"]:
            parts = words.replace("-", " ").split()
            readings: tuple[Decimal, ...] = (Decimal(_add_up(parts)) / _FRACTIONS.get(match["fraction"], 1),)
            ordinal = parts[-1] in ORDINALS
        else:
            readings, end = _read_digit_match(match, folded)
            ordinal = bool(match["ordinal"])
        if match["half"]:
            readings = tuple((value + Decimal("0.5")) * _SCALES.get(match["half_scale"], 1) for value in readings)
        if _MINUS_BEFORE.search(folded, max(0, start - 15), start):
            readings = tuple(-value for value in readings)
        yield Number(start, end, readings, bool(words), ordinal)


def _read_digit_match(match: re.Match[str], folded: str) -> tuple[tuple[Decimal, ...], int]:
    start, end = match.span()
    scale = _add_up(["one", *match["scale"].split()]) if match["scale"] else 1
    if short := match["short_scale"]:
        # "30m" is as likely minutes or metres; only money is counted in millions that way.
        neighbours = (_MONEY_BEFORE.search(folded, max(0, start - 5), start), _MONEY_AFTER.match(folded, end))
        if short in ("k", "bn") or any(n and (not n["name"] or get_currency_code(n["name"])) for n in neighbours):
            scale = _MONEY_SCALES[short]
        else:
            end = match.end("digits")
    part = Decimal(_GLYPHS.get(match["glyph"], 0))
    if match["numerator"]:
        part = Decimal(match["numerator"]) / Decimal(match["denominator"])
    is_percentage = bool(_PERCENT.match(folded, end))
    if is_percentage and _THREE_DECIMALS.fullmatch(match["digits"]):
        return (Decimal(match["digits"].replace(",", ".")), Decimal(match["digits"].replace(",", ""))), end
    point_is_decimal = scale > 1 or is_percentage
    return tuple((value + part) * scale for value in _read_digits(match["digits"], point_is_decimal)), end


def _read_digits(digits: str, point_is_decimal: bool) -> tuple[Decimal, ...]:
    if len(digits) > 40:
        return ()
    if digits.isdecimal():
        return (Decimal(digits),)
    readings = []
    is_grouped = _GROUPED.fullmatch(digits)
    if is_grouped and not (point_is_decimal and digits.count(".") == 1):
        readings.append(Decimal(re.sub(r"\D", "", digits)))
    mark = max(digits.rfind("."), digits.rfind(","))
    whole = digits[:mark] or "0"
    # "1,234" is a whole number in English, but "1.234" is one in half of Europe: that one keeps both readings.
    could_be_decimal = mark >= 0 and digits[mark] not in whole and not (is_grouped and digits[mark] == ",")
    if could_be_decimal and (whole.isdecimal() or _GROUPED.fullmatch(whole)):
        readings.append(Decimal(re.sub(r"\D", "", whole) + "." + digits[mark + 1 :]))
    return tuple(readings)


def _add_up(words: list[str]) -> int:
    total = group = 0
    for word in words:
        if word == "hundred":
            group = (group or 1) * 100
        elif word in _SCALES:
            total, group = (total + group * _SCALES[word] if group else (total or 1) * _SCALES[word]), 0
        else:
            group += _CARDINALS.get(word) or ORDINALS.get(word, 0)
    return total + group
