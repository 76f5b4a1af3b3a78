"""One class for each answer type. To add a type, subclass `AnswerType` and register it here."""

from functools import lru_cache

from pipeline.domain.questions import Question, QuestionType
from pipeline.domain.values.answer_types.base import AnswerType
from pipeline.domain.values.answer_types.choices import ChoiceType, YesNoType
from pipeline.domain.values.answer_types.lists import ListType
from pipeline.domain.values.answer_types.scalars import DateType, NumberType, TextType
from pipeline.domain.values.answer_types.tables import TableType

__all__ = ["ANSWER_TYPES", "AnswerType", "get_answer_type"]

ANSWER_TYPES: dict[QuestionType, type[AnswerType]] = {
    "yes_no": YesNoType,
    "choice": ChoiceType,
    "text": TextType,
    "number": NumberType,
    "date": DateType,
    "list": ListType,
    "table": TableType,
}


@lru_cache(maxsize=4096)
def get_answer_type(question: Question) -> AnswerType:
    return ANSWER_TYPES[question.type](question)
