"""The one amount that an answer states, with its unit and whether it is a limit."""

from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from pipeline.domain.values.dates import find_dates, without_dates
from pipeline.domain.values.numbers import Number, find_numbers, fold, without_references
from pipeline.domain.values.patterns import lazy_pattern
from pipeline.domain.values.qualifiers import is_amount_prefix, is_amount_suffix, is_noun_phrase
from pipeline.domain.values.units import has_other_sizes, is_currency, is_known, rate_at, unit_around

_MORE = "(?:more|greater|longer|later|higher)"
_LESS = "(?:less|fewer|shorter|earlier|sooner|lower)"
_OF = "(?:(?: [a-z]+){0,2} (?:of|is))?"  # "a minimum notice period of"
# Longer phrases first: "no more than" must win over "more than".
_BOUNDS_BEFORE = {
    "<=": rf"not? {_MORE} than|not (?:to )?exceed(?:ing)?|at most|up to|within|max(?:imum|\.)?{_OF}|capped at|<=|≤",
    ">=": rf"not? {_LESS} than|at least|min(?:imum|\.)?{_OF}|>=|≥",
    "<": rf"{_LESS} than|under|below|<",
    ">": rf"{_MORE} than|over|above|beyond|in excess of|exceed(?:s|ing)|>",
    "~": r"about|around|approx(?:imately|\.)?|roughly|nearly|almost|~|≈",
}
_BOUNDS_AFTER = {
    "<=": rf"or {_LESS}|at (?:the )?(?:most|latest)|max(?:imum)?",
    ">=": rf"or {_MORE}|or above|at (?:the )?(?:least|earliest)|minimum",
}
_BOUND_BEFORE = lazy_pattern(
    rf"(?<![a-z])(?:{'|'.join(f'({phrase})' for phrase in _BOUNDS_BEFORE.values())})"
    r"(?: (?:an?|the|for|period|term|total|of))* ?$"
)
_BOUND_AFTER = lazy_pattern(rf"[),]* \(?(?:{'|'.join(f'({phrase})' for phrase in _BOUNDS_AFTER.values())})\b\)?")
_MINUS = lazy_pattern(r"(?:[-−–]|minus |negative )$")
_DAY_KIND = lazy_pattern(r" \((business|working|calendar)(?: days| hours)?\)")
# The quantity is an operand: "LIBOR + 2%", "the term and 30 days thereafter", "2% above the base rate".
_OPERATOR_BEFORE = lazy_pattern(r"(?:[+×*±]|\b(?:minus|less|times|term and(?: for)?)) ?$")
_OPERATOR_AFTER = lazy_pattern(r" ?[+×]| \* | (?:above|below|minus|less|over|(?:more|higher|lower) than)\b")
_ALTERNATIVE = lazy_pattern(r",? (?:or|and(?! in (?:the )?aggregate)|then|to(?! the))\b")
_NEGATION = lazy_pattern(r"\b(?:not|never|no|cannot|half|double|twice)\b|n['’]t\b")
_ONE_TERM_OF_SEVERAL = lazy_pattern(
    r"\b(?:whichever|plus|(?:greater|lesser|later|earlier|longer|shorter) of|or (?:until|for|as|upon|when|the)"
    r"|indefinitely|forever|perpetual(?:ly)?|unlimited|uncapped)\b"
)
_UNCOUNTED_SPAN = lazy_pattern(r"\ban? (?:hour|day|week|month|year)\b")
_UNREAD_SCALE = lazy_pattern(
    r"[ -]?(?:(?:mil|mill|mio|mln|mrd|bil|bln|thousands|lakhs?|crores?|dozen|grand"
    r"|mille|mila|tausend|tsd|duizend|tusen|tusind|tys|тыс\w*|млн|млрд|juta)\b"
    r"|(?:m|b|tr)il+[ijh]?(?:[oóõã]|[aá]r[dj])|[千万萬億亿])"
)
_REPEAT = lazy_pattern(r"[ a-z%.'’-]{0,24}[(\[] ?(?:[a-z]{3} ?|[a-z]{0,2}[$€£¥₹] ?)?")


class Quantity(NamedTuple):
    amount: Decimal
    unit: str | None
    per: str | None  # "month" in "$100 per month"
    bound: str  # "=", or "<=" for "up to", ">" for "more than", "~" for "about"
    prefix: str  # the folded text before the bound, the number and the unit
    suffix: str  # the folded text after them

    @property
    def is_qualified(self) -> bool:
        is_period = self.unit is not None and (has_other_sizes(self.unit) or not is_known(self.unit))
        is_unit_a_qualifier = self.unit is not None and not is_known(self.unit) and not is_noun_phrase(self.unit)
        return is_unit_a_qualifier or not is_amount_suffix(self.suffix, is_period=is_period)

    @property
    def scope(self) -> str | None:
        """What the amount applies to: its rate, or "aggregate" for a total."""
        return self.per or ("aggregate" if "aggregate" in self.prefix + self.suffix else None)


def stated_numbers(folded: str) -> list[Number]:
    """The numbers that state a value: not those of "one party", "third party" or "first refusal"."""
    return [
        number
        for number in find_numbers(folded)
        if not (number.in_words and (number.ordinal or folded[number.start : number.end] == "one"))
        or _counts_something(folded, number)
    ]


def _counts_something(folded: str, number: Number) -> bool:
    if number.end - number.start == len(folded) or folded[number.end : number.end + 3].lstrip(" (")[:1].isdecimal():
        return True
    return not number.ordinal and is_known(unit_around(folded, number.start, number.end)[0])


def is_repeat(folded: str, first: Number, second: Number) -> bool:
    """Whether the second number only spells the first again, as in "thirty (30) days"."""
    return first.readings == second.readings and bool(_REPEAT.fullmatch(folded, first.end, second.start))


@lru_cache(maxsize=4096)
def parse_stated_quantity(text: str) -> Quantity | None:
    """Returns the quantity only if it is the value of `text`, and not a figure that `text` mentions."""
    quantity = parse_quantity(text)
    if quantity is None or not is_amount_prefix(quantity.prefix) or _ALTERNATIVE.match(quantity.suffix):
        return None
    return quantity


@lru_cache(maxsize=4096)
def parse_quantity(text: str) -> Quantity | None:
    """Finds the one quantity in a sentence. None for a range, a formula, two numbers or an ambiguous number."""
    folded = without_references(fold(text))
    folded = without_dates(folded, find_dates(folded))
    numbers = stated_numbers(folded)
    if not numbers or len(numbers) > 2 or (len(numbers) == 2 and not is_repeat(folded, *numbers)):
        return None
    first, last = numbers[0], numbers[-1]
    if len(first.readings) != 1 or first.ordinal or _ONE_TERM_OF_SEVERAL.search(folded):
        return None
    if _is_part_of_a_name(folded, first) or _is_open_range(folded, first) or _UNREAD_SCALE.match(folded, last.end):
        return None

    first_unit, start, _ = unit_around(folded, first.start, first.end)
    unit, _, end = unit_around(folded, last.start, last.end)
    if last is not first:
        end += folded.startswith((")", "]"), end)
        if first_unit and (not is_known(unit) or (unit == "$" and is_currency(first_unit))):
            unit = first_unit
    if unit and has_other_sizes(unit) and any(span.start() != end + 1 for span in _UNCOUNTED_SPAN.finditer(folded)):
        return None  # "30 days to a year" is a range, where "8 hours a day" is a rate
    if unit in ("days", "hours") and (day_kind := _DAY_KIND.match(folded, end)):
        unit, end = unit if day_kind[1] == "calendar" else f"business {unit}", day_kind.end()
    per, end = rate_at(folded, end)

    prefix, suffix = folded[:start], folded[end:]
    prefix = _MINUS.sub("", prefix) if first.readings[0] < 0 else prefix
    bound = "="
    if before := _BOUND_BEFORE.search(prefix, max(0, len(prefix) - 50)):
        bound, prefix = list(_BOUNDS_BEFORE)[(before.lastindex or 1) - 1], prefix[: before.start()]
    elif after := _BOUND_AFTER.match(suffix):
        bound, suffix = list(_BOUNDS_AFTER)[(after.lastindex or 1) - 1], suffix[after.end() :]
    elif folded.startswith("+", last.end) or suffix.strip() == "+":
        bound, suffix = ">=", "" if suffix.strip() == "+" else suffix
    if _NEGATION.search(prefix) or _OPERATOR_BEFORE.search(prefix) or _OPERATOR_AFTER.match(suffix):
        return None
    if unit and not is_known(unit) and is_noun_phrase(compound := suffix.strip()) and " " not in compound:
        suffix = ""  # the second word of a unit, as in "3 billing cycles"
    return Quantity(first.readings[0], unit, per, bound, prefix, suffix)


def _is_part_of_a_name(folded: str, number: Number) -> bool:
    """ "Q4" and "ISO27001" count nothing; "USD100" does."""
    glued = number.start > 0 and folded[number.start - 1].isalpha()
    return glued and not is_known(unit_around(folded, number.start, number.end)[0])


def _is_open_range(folded: str, number: Number) -> bool:
    """In "one to three years" only the three is a stated number, yet it is not the answer."""
    return folded.endswith(("one to ", "one or ", "one and ", "one-", "a year and ", "a year to "), 0, number.start)
