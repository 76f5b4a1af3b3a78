"""The list answer type."""

import re
from collections.abc import Sequence
from datetime import date
from typing import override

from pipeline.domain.values.answer_types.base import AnswerType
from pipeline.domain.values.answer_types.choices import find_choice
from pipeline.domain.values.comparisons import compare_words
from pipeline.domain.values.equality import plain_form
from pipeline.domain.values.logic import evaluate_all, evaluate_any, negate_result
from pipeline.domain.values.markup import split_lines, strip_markup
from pipeline.domain.values.names import may_include_name
from pipeline.domain.values.numbers import fold
from pipeline.domain.values.patterns import lazy_pattern
from pipeline.domain.values.qualifiers import is_noun_phrase, is_open_list, is_plain_name
from pipeline.domain.values.value import Value

_INCOMPLETE_HEADING = lazy_pattern(r"\b(?:includ\w+|main|key|principal|selected)\b", re.IGNORECASE)
_DESCRIPTION = lazy_pattern(
    r"^(?:an?|one|two|three) "
    r"|\b(?:provider|vendor|supplier|sub-?processor|partner|affiliate|compan(?:y|ie)|countrie)s?$"
)


class ListType(AnswerType):
    expect_example = "includes or excludes and the items, as in: includes SOC 2|ISO 27001"
    is_free_text = True
    accepts_choices = True

    @property
    @override
    def description(self) -> str:
        return "items separated by |"

    @override
    def parse_value(self, text: str, raw_text: str) -> Value:
        lines = split_lines(raw_text)
        is_qualified = False
        if len(lines) > 1 and lines[0].endswith(":"):
            heading = lines.pop(0)
            # "The subprocessors are:" is dropped. "All except:" and "Examples:" change what the items mean.
            if _INCOMPLETE_HEADING.search(heading) or not is_noun_phrase(
                fold(heading[:-1]).removesuffix(" as follows")
            ):
                lines[0], is_qualified = f"{heading} {lines[0]}", True
        items: dict[str, str] = {}
        for item in filter(None, map(strip_markup, "|".join(lines).split("|"))):
            item = find_choice(self.question.choices, item) or item
            items.setdefault(fold(item), item)
        return Value("|".join(items.values()), qualified=is_qualified or is_open_list("|".join(items)))

    @override
    def is_same_value(self, first: Value, second: Value) -> bool:
        return set(map(plain_form, first.text.split("|"))) == set(map(plain_form, second.text.split("|")))

    @override
    def find_target_error(self, operator: str, target: str) -> str | None:
        return None

    @override
    def evaluate_comparison(
        self, answer: str, operator: str, targets: Sequence[str], today: date | None
    ) -> bool | None:
        result = evaluate_all(self.compare_target(answer, operator, target, today) for target in targets)
        # A remark on any item may apply to the whole list: "SOC 2|ISO 27001 (both expired)".
        items = [item for item in answer.split("|") if item not in self.question.choices]
        if result and (is_open_list(fold(answer)) or not all(is_plain_name(fold(item)) for item in items)):
            return True if operator == "includes" and set(items) <= set(targets) else None
        return result

    @override
    def compare_target(self, answer: str, operator: str, target: str, today: date | None) -> bool | None:
        items = answer.split("|")
        is_present = evaluate_any(compare_words(item, target) for item in items)
        if operator == "includes":
            return is_present
        open_items = [item for item in items if item not in self.question.choices]
        if is_present is False and any(_may_stand_for(item, target) for item in open_items):
            return None
        return negate_result(is_present)


def _may_stand_for(item: str, target: str) -> bool:
    """A description such as "a cloud provider" does not show that a proper name is absent."""
    is_description = target[:1].isupper() and bool(_DESCRIPTION.search(item))
    return is_description or may_include_name(item, target)
