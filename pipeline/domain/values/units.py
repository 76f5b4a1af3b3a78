"""The unit beside a number, and what an amount is in another unit."""

import re
from decimal import Decimal

from pipeline.domain.values.cldr import CURRENCY_SYMBOL, get_currency_code
from pipeline.domain.values.patterns import lazy_pattern

_SECONDS: dict[str, Decimal | int] = {
    "milliseconds": Decimal("0.001"),
    "seconds": 1,
    "minutes": 60,
    "hours": 3600,
    "days": 86400,
    "weeks": 604800,
}
_MONTHS = {"months": 1, "quarters": 3, "years": 12}
_SIZES = ("KB", "MB", "GB", "TB", "PB")
_MONTH_LENGTHS = (31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31) * 2

_NAMES = {unit[:-1]: unit for unit in (*_SECONDS, *_MONTHS)} | {size.lower(): size for size in _SIZES}
_NAMES |= {"ms": "milliseconds", "sec": "seconds", "min": "minutes", "h": "hours", "hr": "hours", "d": "days"}
_NAMES |= {"wk": "weeks", "mo": "months", "yr": "years", "annum": "years", "%": "%", "percent": "%", "per cent": "%"}
_NAMES |= {f"{kind} {unit}": f"business {unit}s" for kind in ("business", "working") for unit in ("day", "hour")}
_KNOWN = "|".join(map(re.escape, sorted(_NAMES, key=len, reverse=True)))

_NOT_UNITS = (
    "a an the of in on at to for from by per each every after before prior following within and or but if unless "
    "is are was were as with without than then when which that plus may will shall only total max maximum minimum"
)
_NOT_UNIT_WORDS = frozenset(_NOT_UNITS.split())
_CURRENCY_BEFORE = lazy_pattern(
    rf"(?:(?<![a-z])(?P<code>[a-z]{{3}}) ?)?(?P<symbol>(?:(?<![a-z])(?:u\.?s\.? ?|[a-z]{{1,2}}))?{CURRENCY_SYMBOL})?"
    r" ?[-−–]?$"
)
_CURRENCY_AFTER = lazy_pattern(
    rf"\)?(?:,? in)? ?(?P<parenthesis>\()?"
    rf"(?P<name>[a-z]{{0,2}}{CURRENCY_SYMBOL}|[^\W\d_][\w.-]*(?: [^\W\d_]+){{0,3}})"
)
_AFTER = lazy_pattern(
    r"\)?\+?[ -]?(?:(?:calendar|consecutive|full|additional|successive|further)[ -])*"
    rf"(?:(?P<known>{_KNOWN})(?:s|\(s\))?(?![^\W\d_])|(?!(?:{_NOT_UNITS.replace(' ', '|')})\b)"
    r"(?P<other>[^\W\d_]+)\b(?!\.\w))?"
)
_RATE = lazy_pattern(
    r"\)?(?: (?:per|an?|each|every) | ?/ ?)(?!the\b)(?:calendar )?([a-z]+)"
    r"|\)? (hourly|daily|weekly|monthly|quarterly|yearly|annually)"
)
_ADVERBS = {"daily": "day", "annually": "year", "annum": "year", "mo": "month", "yr": "year", "hr": "hour"}


def unit_around(folded: str, start: int, end: int) -> tuple[str | None, int, int]:
    """Returns the unit of the number at `start:end`, and the span of the number with its unit."""
    after = _AFTER.match(folded, end)
    assert after  # every part of the pattern is optional
    currency, currency_start = _find_currency_before(folded, start, accepts_code=not after["known"])
    if not currency and after["known"]:
        return _NAMES[after["known"]], start, after.end()
    if currency in (None, "$", "¥"):
        # "$2,000,000 MXN": the code says whose dollars they are.
        trailing_currency, currency_end = _find_currency_after(folded, end)
        if trailing_currency:
            return trailing_currency, currency_start, currency_end
    if currency:
        return currency, currency_start, end
    return after["other"], start, after.end() if after["other"] else end


def _find_currency_before(folded: str, start: int, *, accepts_code: bool) -> tuple[str | None, int]:
    match = _CURRENCY_BEFORE.search(folded, max(0, start - 9), start)
    assert match  # every part of the pattern is optional
    code, symbol = match["code"], match["symbol"]
    if code and accepts_code and code not in _NOT_UNIT_WORDS and (currency := get_currency_code(code)):
        return currency, match.start()
    if symbol:
        return get_currency_code(re.sub("[. ]", "", symbol)) or symbol.upper(), match.start("symbol")
    return None, start


def _find_currency_after(folded: str, end: int) -> tuple[str | None, int]:
    match = _CURRENCY_AFTER.match(folded, end)
    words = match["name"].split() if match else []
    while match and words and words[0] not in _NOT_UNIT_WORDS:
        name = " ".join(words)
        if currency := get_currency_code(name.rstrip(".")):
            name_end = match.start("name") + len(name)
            return currency, name_end + bool(match["parenthesis"] and folded.startswith(")", name_end))
        words.pop()
    return None, end


def rate_at(folded: str, position: int) -> tuple[str | None, int]:
    """Returns "month" for "per month", "/mo" or "monthly", or "user per month" for two rates, and the end offset."""
    match = _RATE.match(folded, position)
    if not match:
        return None, position
    second = _RATE.match(folded, match.end())
    return (f"{_rate(match)} per {_rate(second)}", second.end()) if second else (_rate(match), match.end())


def _rate(match: re.Match[str]) -> str:
    return _ADVERBS.get(match[1] or match[2]) or match[1] or match[2].removesuffix("ly")


def is_known(unit: str | None) -> bool:
    return unit is not None and (unit in _NAMES.values() or is_currency(unit))


def is_currency(unit: str) -> bool:
    """Any other unit that is not in `_NAMES` is a lower-case word."""
    return not unit.islower() and unit not in _NAMES.values()


def has_other_sizes(unit: str) -> bool:
    """Whether the same thing is commonly given in a larger or smaller unit, so that a bare number says little."""
    return unit.removeprefix("business ") in (*_SECONDS, *_MONTHS, *_SIZES)


def in_common_unit(amount: Decimal, unit: str, other: Decimal, other_unit: str) -> list[tuple[Decimal, Decimal]] | None:
    """Both amounts in one unit: one pair where that is exact, a pair each for the shortest and longest months."""
    if unit.removesuffix("s") == other_unit.removesuffix("s") or {unit, other_unit} == {"$", "USD"}:
        return [(amount, other)]
    for scale in (_SECONDS, _MONTHS):
        if unit in scale and other_unit in scale:
            return [(amount * Decimal(scale[unit]), other * Decimal(scale[other_unit]))]
    if unit in _SIZES and other_unit in _SIZES:
        return [
            (amount * base ** _SIZES.index(unit), other * base ** _SIZES.index(other_unit)) for base in (1000, 1024)
        ]
    if unit in _MONTHS and other_unit in _SECONDS:
        return [(days * 86400, other * _SECONDS[other_unit]) for days in _days_in(amount * _MONTHS[unit])]
    if unit in _SECONDS and other_unit in _MONTHS:
        return [(amount * _SECONDS[unit], days * 86400) for days in _days_in(other * _MONTHS[other_unit])]
    return None


def _days_in(months: Decimal) -> tuple[Decimal, Decimal]:
    """The fewest and the most days that so many months in a row can have."""
    years, rest = divmod(int(months), 12)
    runs = [sum(_MONTH_LENGTHS[first : first + rest]) for first in range(12)]
    part = months - int(months)
    leap_days = -(-int(months) // 48) if months >= 12 else 0
    return 365 * years + min(runs) + 28 * part, 365 * years + max(runs) + leap_days + 31 * part
