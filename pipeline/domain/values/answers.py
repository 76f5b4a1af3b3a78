"""Parses an answer, as a model or a reviewer wrote it, into a canonical typed value."""

from dataclasses import replace
from functools import lru_cache

from pipeline.domain.questions import NOT_APPLICABLE, UNCLEAR, Question
from pipeline.domain.values.answer_types import AnswerType, get_answer_type
from pipeline.domain.values.markup import normalize_words, strip_markup
from pipeline.domain.values.numbers import fold
from pipeline.domain.values.qualifiers import has_uncertainty_mark, strip_citation
from pipeline.domain.values.specials import admits_a_gap, gives_no_answer, is_bare_not_applicable, special_answer
from pipeline.domain.values.value import SPECIALS, Value


def parse_answer(question: Question, text: str) -> Value:
    """An answer that does not fit the question's type stays in `Value.text`, with no typed field."""
    return _parse_cached(get_answer_type(question), text)


def same_answer(question: Question, a: str, b: str) -> bool:
    """True across case, punctuation, the order of a list, and the spellings of a number or a date."""
    first, second = parse_answer(question, a), parse_answer(question, b)
    if first.text == second.text:
        return True
    if first.text in SPECIALS or second.text in SPECIALS:
        return False
    return get_answer_type(question).is_same_value(first, second)


@lru_cache(maxsize=8192)
def _parse_cached(answer_type: AnswerType, raw_text: str) -> Value:
    text = strip_markup(raw_text)
    folded, choices = fold(text), answer_type.question.choices
    if special := special_answer(folded):
        equivalent_choices = (choice for choice in choices if special_answer(fold(choice)) == special == NOT_APPLICABLE)
        # "Not applicable" can pass an `expect`, so a remark on it counts as it does on "yes".
        is_qualified = special == NOT_APPLICABLE and not is_bare_not_applicable(strip_citation(folded))
        return Value(next(equivalent_choices, special), qualified=is_qualified)
    value = answer_type.parse_value(text, raw_text)
    if text not in choices and has_uncertainty_mark(folded):
        value = replace(value, qualified=True)
    if value.text in choices and normalize_words(value.text) == normalize_words(text):
        return value
    if value.text not in choices and gives_no_answer(folded, typed=not answer_type.is_free_text):
        return Value(UNCLEAR)
    return replace(value, qualified=True) if value.text not in SPECIALS and admits_a_gap(folded) else value
