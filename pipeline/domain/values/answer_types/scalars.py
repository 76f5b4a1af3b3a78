"""The open answer types. Their text is kept as given, and a typed field is set only if it is the answer's value."""

from datetime import date
from typing import override

from pipeline.domain.questions import UNCLEAR
from pipeline.domain.values.answer_types.base import AnswerType
from pipeline.domain.values.comparisons import (
    OPERATORS,
    ORDERING_OPERATORS,
    compare_date,
    compare_quantity,
    compare_words,
    is_date_target,
)
from pipeline.domain.values.dates import date_readings, parse_stated_date
from pipeline.domain.values.equality import is_bare_amount, is_same_quantity, plain_form
from pipeline.domain.values.names import may_include_name, strip_country
from pipeline.domain.values.numbers import fold
from pipeline.domain.values.periods import is_relative_date
from pipeline.domain.values.qualifiers import is_plain_name, strip_citation
from pipeline.domain.values.quantities import parse_stated_quantity
from pipeline.domain.values.specials import is_redacted
from pipeline.domain.values.value import Value


class NumberType(AnswerType):
    expect_example = "a comparison such as <= 30 days"

    @property
    @override
    def description(self) -> str:
        return "one number, with its unit and any condition"

    @override
    def parse_value(self, text: str, raw_text: str) -> Value:
        if quantity := parse_stated_quantity(text):
            unit = " ".join(filter(None, (quantity.unit, quantity.per and f"per {quantity.per}")))
            return Value(text, number=float(quantity.amount), unit=unit or None, qualified=quantity.is_qualified)
        return Value(UNCLEAR if is_redacted(fold(text)) else text)

    @override
    def is_parsed(self, value: Value) -> bool:
        return value.number is not None

    @override
    def is_same_value(self, first: Value, second: Value) -> bool:
        return super().is_same_value(first, second) or is_same_quantity(first.text, second.text)

    @override
    def get_default_operator(self, target: str) -> str:
        quantity = parse_stated_quantity(target)  # "at most 30 days" is a comparison in words
        return quantity.bound if quantity and quantity.bound in OPERATORS else "="

    @override
    def find_target_error(self, operator: str, target: str) -> str | None:
        return None if parse_stated_quantity(target) else f'"{target}" is not one unambiguous number'

    @override
    def compare_target(self, answer: str, operator: str, target: str, today: date | None) -> bool | None:
        return compare_quantity(answer, operator, target, f"{self.question.question} {self.question.guidance}")


class DateType(AnswerType):
    expect_example = "a comparison such as >= 2025-01-31 or >= today - 12 months"

    @property
    @override
    def description(self) -> str:
        return "YYYY-MM-DD; as written if incomplete or ambiguous"

    @override
    def parse_value(self, text: str, raw_text: str) -> Value:
        readings, is_qualified = parse_stated_date(text)
        if len(readings) == 1:
            return Value(text, date=readings[0], qualified=is_qualified)
        return Value(UNCLEAR if is_redacted(fold(text)) else text)

    @override
    def is_parsed(self, value: Value) -> bool:
        return value.date is not None

    @override
    def is_same_value(self, first: Value, second: Value) -> bool:
        return first.date == second.date if first.date and second.date else super().is_same_value(first, second)

    @override
    def find_target_error(self, operator: str, target: str) -> str | None:
        if len(date_readings(target)) > 1:
            return f'"{target}" can be read day first or month first'
        return None if is_date_target(target) else f'"{target}" is not a date'

    @override
    def compare_target(self, answer: str, operator: str, target: str, today: date | None) -> bool | None:
        return compare_date(answer, operator, target, today)


class TextType(AnswerType):
    """Compared as a date or a number if the target is one, and otherwise as words."""

    expect_example = "the answer that passes, or a comparison such as <= 30 days or >= 2025-01-31"
    is_free_text = True

    @property
    @override
    def description(self) -> str:
        return ""

    @override
    def parse_value(self, text: str, raw_text: str) -> Value:
        return Value(text)

    @override
    def is_same_value(self, first: Value, second: Value) -> bool:
        # The words around an amount matter: "30 days after closure" is not "30 days after creation".
        return super().is_same_value(first, second) or (
            is_bare_amount(first.text) and is_bare_amount(second.text) and is_same_quantity(first.text, second.text)
        )

    @override
    def get_default_operator(self, target: str) -> str:
        return NumberType(self.question).get_default_operator(target)

    @override
    def find_target_error(self, operator: str, target: str) -> str | None:
        target_type = self._get_target_type(operator, target)
        return target_type.find_target_error(operator, target) if target_type else None

    @override
    def compare_target(self, answer: str, operator: str, target: str, today: date | None) -> bool | None:
        if operator not in ORDERING_OPERATORS and self.is_same_value(Value(answer), Value(target)):
            return operator == "="
        if target_type := self._get_target_type(operator, target):
            return target_type.compare_target(answer, operator, target, today)
        answer = strip_country(answer, target)
        is_equal = compare_words(answer, target)
        if operator == "=" or is_equal is None:
            return is_equal
        if is_equal:
            return False
        # "Texas, except for patents" and "Texas (disputes)" may not exclude Delaware.
        name = strip_citation(fold(answer))
        return True if is_plain_name(name) and "(" not in name and not may_include_name(answer, target) else None

    def _get_target_type(self, operator: str, target: str) -> AnswerType | None:
        if is_relative_date(target) or date_readings(target):
            return DateType(self.question)
        # "30 days" is an amount, and "SOC 2" is a name.
        is_amount = plain_form(target).lstrip("$€£ ")[:1].isdecimal() and parse_stated_quantity(target)
        return NumberType(self.question) if is_amount or operator in ORDERING_OPERATORS else None
