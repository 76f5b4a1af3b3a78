"""Three-valued comparisons of an answer with one target: as words, as a date or as a quantity."""

import operator
import re
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from typing import Any

from pipeline.domain.values.dates import parse_date, parse_stated_date
from pipeline.domain.values.logic import get_unanimous_result
from pipeline.domain.values.names import contains_stem, may_be_alias, normalize_name
from pipeline.domain.values.numbers import fold
from pipeline.domain.values.patterns import lazy_pattern
from pipeline.domain.values.periods import is_relative_date, resolve_relative_date
from pipeline.domain.values.quantities import Quantity, parse_quantity, parse_stated_quantity
from pipeline.domain.values.specials import is_placeholder
from pipeline.domain.values.units import has_other_sizes, in_common_unit, is_currency

OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
}
ORDERING_OPERATORS = frozenset({"<", "<=", ">", ">="})
LIST_OPERATORS = frozenset({"includes", "excludes"})
NEGATIVE_OPERATORS = frozenset({"!=", "excludes"})

_EPSILON = Decimal("1e-9")
_SCALE_LETTERS = frozenset({"m", "mm", "mn", "b"})  # "3 M" may be 3 million
_UNBOUNDED = lazy_pattern(
    r"(?:(?:it|liability) is |(?:kept|retained|stored) )?"
    r"(?:unlimited|uncapped|not (?:limited|capped)|(?:no|without) (?:upper |time )?(?:limit|cap|maximum)"
    r"|indefinite(?:ly)?|forever|perpetual(?:ly)?|in perpetuity|permanent(?:ly)?)"
    r"(?: (?:liability|retention|term|duration))?(?P<remark>[,;:.] .*| ?[(—–].*| (?:for|except|unless) .*)?"
)


def compare_words(answer: str, target: str) -> bool | None:
    """None if `answer` is a placeholder, may be an alias, or has the target and more: "Delaware, except patents"."""
    actual, expected = normalize_name(answer), normalize_name(target)
    if actual == expected:
        return True
    is_unknown = f" {expected} " in f" {actual} " or contains_stem(actual, expected) or is_placeholder(fold(answer))
    return None if is_unknown or may_be_alias(answer, target) else False


def is_date_target(target: str) -> bool:
    return is_relative_date(target) or parse_date(target) is not None


def compare_date(answer: str, operator_name: str, target: str, today: date | None) -> bool | None:
    """None if the answer is ambiguous, if it passes but is qualified, or if a relative `target` has no `today`."""
    if not is_relative_date(target):
        limit = parse_date(target)
    elif today:
        limit = resolve_relative_date(target, today).isoformat()
    else:
        return None
    if operator_name in ("<", "<=", "=") and _UNBOUNDED.fullmatch(fold(answer)):
        return False
    readings, is_qualified = parse_stated_date(answer)
    result = get_unanimous_result(OPERATORS[operator_name](reading, limit) for reading in readings)
    return None if result and is_qualified else result


def compare_quantity(answer: str, operator_name: str, target: str, question_text: str) -> bool | None:
    """None if the units cannot be converted, or if the answer passes but is qualified."""
    expected = parse_quantity(target)
    if expected is None:
        return None
    if unbounded := _UNBOUNDED.fullmatch(fold(answer)):
        passes = OPERATORS[operator_name](Decimal("Infinity"), expected.amount)
        return None if passes and unbounded["remark"] else passes
    actual = parse_stated_quantity(answer)
    if actual is None or actual.bound == "~" or expected.scope not in (None, actual.scope):
        return None
    pairs = _convert_amounts(actual, expected, question_text.casefold())
    if operator_name in ("=", "!=") and len({amount < limit for amount, limit in pairs}) > 1:
        return None  # a month length between the shortest and the longest may make them equal
    offset = {"<": -_EPSILON, ">": _EPSILON}.get(actual.bound, 0)
    result = get_unanimous_result(OPERATORS[operator_name](amount + offset, limit) for amount, limit in pairs)
    # "At least 30 days" does not guarantee "<= 90 days", although its number passes.
    is_open = actual.bound[0] not in ("=", operator_name[0])
    return None if result and (is_open or actual.is_qualified) else result


def _convert_amounts(actual: Quantity, expected: Quantity, question_text: str) -> list[tuple[Decimal, Decimal]]:
    if actual.unit and expected.unit:
        return in_common_unit(actual.amount, actual.unit, expected.amount, expected.unit) or []
    # "2 years" is not within "<= 30", nor "2,000,000" within ">= $1 million", unless the question names the unit.
    unit = actual.unit or expected.unit
    if unit in _SCALE_LETTERS:
        return []
    if unit and (has_other_sizes(unit) or (unit == expected.unit and is_currency(unit))):
        unit_pattern = r"\$|\busd\b|\bdollars\b" if unit in ("$", "USD") else rf"\b{re.escape(unit.lower())}\b"
        if not re.search(unit_pattern, question_text):
            return []
    return [(actual.amount, expected.amount)]
