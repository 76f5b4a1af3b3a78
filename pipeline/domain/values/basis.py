"""Whether a statement's figures stand in its quotes, or were worked out from them."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import lru_cache

from pipeline.domain.values.dates import find_dates, is_whole, without_dates
from pipeline.domain.values.numbers import find_numbers, fold, may_hold_a_number, without_references
from pipeline.domain.values.patterns import lazy_pattern
from pipeline.domain.values.quantities import stated_numbers

# A number, a date, or the digits of something like "3.1.2" that is neither.
_Figure = Decimal | str

_UNNUMBERED = {
    Decimal(1): lazy_pattern(
        r"\b(?:(?:an?|each|every|per) (?:calendar )?(?:hour|day|week|month|year)"
        r"|annual(?:ly)?|yearly|monthly|once|single)\b"
    ),
    Decimal(2): lazy_pattern(r"\b(?:twice|double|both)\b"),
    Decimal("0.5"): lazy_pattern(r"\bhalf\b"),
}


def is_calculated(text: str, quotes: Sequence[str]) -> bool:
    """True if the text holds a number or a date that none of the quotes holds, in any spelling."""
    figures = _stated_figures(text)
    return any(all(readings.isdisjoint(_quoted_figures(quote)) for quote in quotes) for readings in figures)


@lru_cache(maxsize=4096)
def _stated_figures(text: str) -> tuple[frozenset[_Figure], ...]:
    """The possible readings of each figure in the text."""
    folded = without_references(fold(text))
    if not may_hold_a_number(folded):
        return ()
    dates = find_dates(folded)
    readings = [(mention.readings or (folded[mention.start : mention.end],)) for mention in dates]
    folded = without_dates(folded, dates)
    amounts = [(tuple(map(abs, n.readings)) or (folded[n.start : n.end],)) for n in stated_numbers(folded)]
    return tuple(frozenset(figure) for figure in (*readings, *amounts))


@lru_cache(maxsize=1024)
def _quoted_figures(quote: str) -> frozenset[_Figure]:
    return frozenset(_figures_in(fold(quote)))


def _figures_in(folded: str) -> Iterator[_Figure]:
    dates = find_dates(folded)
    for start, end, readings in dates:
        yield folded[start:end]
        for reading in readings:
            yield reading
            if not reading.startswith("-"):
                yield Decimal(reading[:4])
            if is_whole(reading):
                yield from (reading[:7], "-" + reading[4:])
    folded = without_dates(folded, dates)
    for start, end, amounts, _, _ in find_numbers(folded):
        yield from map(abs, amounts)
        yield folded[start:end]
        # Table cells and lists run together: "10 200" and "30,60,90" may each be several numbers.
        if " " in folded[start:end] or not amounts:
            yield from (Decimal(piece) for piece in re.split("[ ,]", folded[start:end]) if piece.isdecimal())
    yield from (amount for amount, pattern in _UNNUMBERED.items() if pattern.search(folded))
