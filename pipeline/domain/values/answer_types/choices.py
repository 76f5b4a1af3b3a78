"""The closed answer types. Their canonical text drops any remark, so an unrecognised remark qualifies the value."""

import re
from datetime import date
from typing import override

from pipeline.domain.questions import NOT_STATED
from pipeline.domain.values.answer_types.base import AnswerType
from pipeline.domain.values.cldr import get_region_names, get_territory_code
from pipeline.domain.values.comparisons import ORDERING_OPERATORS, compare_words
from pipeline.domain.values.equality import plain_form
from pipeline.domain.values.markup import normalize_words
from pipeline.domain.values.numbers import fold
from pipeline.domain.values.patterns import lazy_pattern
from pipeline.domain.values.qualifiers import is_noun_phrase, strip_citation
from pipeline.domain.values.specials import special_answer
from pipeline.domain.values.value import OTHER, Value

_BOOLEANS = {"yes": "yes", "y": "yes", "true": "yes", "no": "no", "n": "no", "false": "no"}
_LEADING_BOOLEAN = lazy_pattern(
    r"(yes(?= )|(?:yes|no)(?=[,;:!]|\.(?! ?\d)| ?[(\[—–]| --? | (?:unless|except|but|because)\b))(.*)"
)
_OPPOSITE = {
    "yes": lazy_pattern(r"\bno(?:$|[,;:)]|\.(?! ?\d)| \(| (?:for|in|if|when|on|under|otherwise)\b)"),
    "no": lazy_pattern(r"\byes\b"),
}
_OTHER = lazy_pattern(r"other\s*(?:[:—–]|- |\((?=.*\)$))\s*(.+)", re.IGNORECASE)
_REMARK_START = lazy_pattern(r"[,;:.] | ?[(—–]| - ")
_FOOTNOTE_MARKS = ("?", "*", "†")
_SEVERAL_VALUES = lazy_pattern(r"[&/]|\b(?:global|world|international|multi|hybrid|mixed|(?:any|every)where)")


def find_choice(choices: tuple[str, ...], text: str) -> str | None:
    """Returns the one choice that `text` spells, ignoring case and then punctuation."""
    for normalize in (fold, normalize_words):
        expected = normalize(text)
        matches = [choice for choice in choices if normalize(choice) == expected]
        if len(matches) == 1:
            return matches[0]
    return None


class ChoiceType(AnswerType):
    expect_example = "one of its choices, or several separated by |"
    accepts_choices = True

    @property
    @override
    def description(self) -> str:
        return f"one of: {' | '.join(self.allowed_answers)}; or other: ..."

    @property
    @override
    def allowed_answers(self) -> tuple[str, ...]:
        return self.question.choices

    @override
    def parse_value(self, text: str, raw_text: str) -> Value:
        choices = self.allowed_answers
        if choice := find_choice(choices, text):
            return Value(choice, qualified=any(text.count(mark) > choice.count(mark) for mark in _FOOTNOTE_MARKS))
        if other := _OTHER.fullmatch(text):
            is_balanced = other[1].count("(") >= other[1].count(")")
            return Value(OTHER + (other[1] if is_balanced else other[1].removesuffix(")")))
        for separator in reversed(list(_REMARK_START.finditer(text, 0, 300))):
            if choice := find_choice(choices, text[: separator.start()]):
                remark = text[separator.start() :]
                remark_words = f" {normalize_words(remark)} "
                if any(other != choice and f" {normalize_words(other)} " in remark_words for other in choices):
                    break
                return _attach_remark(choice, fold(remark))
        return Value(text, qualified=True)

    @override
    def is_parsed(self, value: Value) -> bool:
        return value.text in self.allowed_answers or value.text.startswith(OTHER)

    @override
    def is_same_value(self, first: Value, second: Value) -> bool:
        if first.text in self.allowed_answers and second.text in self.allowed_answers:
            return False
        return super().is_same_value(Value(first.text.removeprefix(OTHER)), Value(second.text.removeprefix(OTHER)))

    @override
    def find_target_error(self, operator: str, target: str) -> str | None:
        if operator in ORDERING_OPERATORS:
            return "its answers have no order"
        return None if target in self.allowed_answers else f'"{target}" is not one of {", ".join(self.allowed_answers)}'

    @override
    def compare_target(self, answer: str, operator: str, target: str, today: date | None) -> bool | None:
        if not self.is_parsed(Value(answer)):
            return None
        if operator == "=":
            return answer == target
        if answer.startswith(OTHER) and _may_include(answer.removeprefix(OTHER), target):
            return None
        return answer != target


class YesNoType(ChoiceType):
    expect_example = "yes or no"
    accepts_choices = False

    @property
    @override
    def description(self) -> str:
        return "yes or no"

    @property
    @override
    def allowed_answers(self) -> tuple[str, ...]:
        return ("yes", "no")

    @override
    def parse_value(self, text: str, raw_text: str) -> Value:
        folded = fold(text)
        if answer := _BOOLEANS.get(folded.rstrip("!")):
            return Value(answer)
        match = _LEADING_BOOLEAN.fullmatch(folded)
        if match and not _OPPOSITE[match[1]].search(match[2]):
            return _attach_remark(match[1], match[2])
        return Value(text, qualified=True)

    @override
    def is_parsed(self, value: Value) -> bool:
        return value.text in self.allowed_answers


def _attach_remark(answer: str, folded_remark: str) -> Value:
    if fold(answer) in ("no", "none") and special_answer(folded_remark.strip(" ,;:.()[]—–-")) == NOT_STATED:
        return Value(NOT_STATED)  # "No, not mentioned" reports silence, which is never a no
    return Value(answer, qualified=bool(strip_citation(folded_remark)))


def _may_include(other_answer: str, choice: str) -> bool:
    """False only if `other_answer` is a single name that neither contains, abbreviates to nor may cover `choice`."""
    folded = fold(other_answer)
    words, choice_words = plain_form(other_answer).split(), plain_form(choice).split()
    if (choice_code := get_territory_code(fold(choice))) and get_territory_code(folded) in (None, choice_code):
        return True  # "Virginia" or "AWS" may be in the US
    if choice_code and len(folded) == 2 and folded not in ("uk", "us", "eu"):
        return True  # "CA" is Canada or California
    return (
        len(words) > 3
        or compare_words(other_answer, choice) is not False
        or not is_noun_phrase(folded)
        or bool(_SEVERAL_VALUES.search(folded))
        or any(word.startswith(choice_word) for word in words for choice_word in choice_words)
        or "".join(choice_words) in "".join(word[0] for word in words)
        or any("".join(word[0] for word in choice_words) in (word, word[:-1]) for word in words)
        or folded.removeprefix("the ") in get_region_names()
    )
