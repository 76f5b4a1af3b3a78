"""Normal forms in which two spellings of one answer are equal."""

from functools import lru_cache

from pipeline.domain.values.dates import find_dates, without_dates
from pipeline.domain.values.markup import normalize_words
from pipeline.domain.values.numbers import Number, find_numbers, fold
from pipeline.domain.values.patterns import lazy_pattern
from pipeline.domain.values.quantities import is_repeat, parse_stated_quantity
from pipeline.domain.values.units import in_common_unit, is_known, unit_around

_PLAIN_DECIMAL = lazy_pattern(r"\d+\.\d+")
_PLURAL_UNIT = lazy_pattern(r"\b(hour|day|week|month|year)s\b")


@lru_cache(maxsize=4096)
def plain_form(text: str) -> str:
    """The words of a text, with each number and date in one spelling."""
    folded = fold(text)
    dates = find_dates(folded)
    blotted = without_dates(folded, dates)
    spellings = [(start, end, readings[0]) for start, end, readings in dates if len(readings) == 1]
    previous = None
    for number in find_numbers(blotted):
        if previous and is_repeat(blotted, previous, number):
            spellings.append((number.start, number.end, ""))
        elif len(number.readings) == 1 and not _may_be_a_version(blotted, number):
            spellings.append((number.start, number.end, f"{abs(number.readings[0]).normalize():f}"))
        previous = number
    pieces, position = [], 0
    for start, end, spelling in sorted(spellings):
        keeps_its_sign = folded[start - 1 : start] == "-"
        pieces += [folded[position:start], spelling if keeps_its_sign else f" {spelling}", " "]
        position = end
    folded = "".join(pieces) + folded[position:]
    return _PLURAL_UNIT.sub(r"\1", normalize_words(folded)).removeprefix("the ")


def _may_be_a_version(folded: str, number: Number) -> bool:
    """$1.10 is $1.1, but version 1.10 is not version 1.1."""
    has_point = _PLAIN_DECIMAL.fullmatch(folded, number.start, number.end)
    return bool(has_point) and not is_known(unit_around(folded, number.start, number.end)[0])


def is_bare_amount(text: str) -> bool:
    form = plain_form(text)
    numbers = list(find_numbers(form))
    if len(numbers) != 1:
        return False
    unit, _, end = unit_around(form, numbers[0].start, numbers[0].end)
    return (
        is_known(unit)
        and end == len(form)
        and form[: numbers[0].start].strip() in ("", "$", "€", "£", str(unit).lower())
    )


def is_same_quantity(first_text: str, second_text: str) -> bool:
    first, second = parse_stated_quantity(first_text), parse_stated_quantity(second_text)
    if first is None or second is None or (first.scope and second.scope and first.scope != second.scope):
        return False
    bounds = {first.bound, second.bound}
    if len(bounds) == 2 and bounds not in ({"=", "<="}, {"=", ">="}, {"=", "~"}):
        return False
    if first.unit is None or second.unit is None:
        return first.amount == second.amount
    pairs = in_common_unit(first.amount, first.unit, second.amount, second.unit)
    return pairs is not None and all(one == other for one, other in pairs)
