"""The number or date that a sentence states."""

import re

from pipeline.domain.questions import Question
from pipeline.domain.values import parse_date
from pipeline.domain.values.quantities import parse_quantity

_DEADLINE = re.compile(r"\b(?:within|not? later than)\b", re.IGNORECASE)


def extract_figure(question: Question, sentence: str) -> str | None:
    """None unless the sentence holds exactly one, so that nothing is ever picked or made up."""
    if question.type == "date":
        return parse_date(sentence)
    if question.type != "number" or not (quantity := parse_quantity(sentence)) or not quantity.unit:
        return None
    # "Within 30 days" sets a period of 30 days, but "at least 30 days" given as 30 days would meet `<= 30 days`.
    if quantity.bound != "=" and not (quantity.bound == "<=" and _DEADLINE.search(sentence)):
        return None
    return f"{quantity.amount:f} {quantity.unit}" + (f" per {quantity.per}" if quantity.per else "")
