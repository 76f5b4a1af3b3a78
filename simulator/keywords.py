"""An answerer for generated documents, whose right answers a test knows by construction."""

import re

from simulator.documents import Unit
from simulator.replies import NOT_STATED, Answer, build_table_answer
from simulator.request import Question, Request

_INFERRED_SUFFIX, _NEAR_MISS_SUFFIX = " (inferred)", " (near miss)"


class KeywordAnswerer:
    """A question that holds `[topic]` is answered from the units that hold `topic: value.`

    For a table question, each such statement is a row. A value that ends with ` (inferred)` gives an inferred answer,
    and one that ends with ` (near miss)` is cited under `not stated`.
    """

    def __call__(self, request: Request) -> dict[str, Answer]:
        return {question.id: self.answer(question, request) for question in request.questions}

    def answer(self, question: Question, request: Request) -> Answer:
        if not (marker := re.search(r"\[([^\[\]]+)\]", question.text)):
            return NOT_STATED
        topic = marker[1]
        statement = re.compile(rf"(?<![\w-]){re.escape(topic)}:\s+(.+?)\.(?!\S)", re.IGNORECASE | re.DOTALL)
        statements = [
            (" ".join(value.split()), unit) for unit in request.units for value in statement.findall(unit.text)
        ]
        if not statements:
            return NOT_STATED
        if question.is_table:
            return build_table_answer([(value, [unit]) for value, unit in statements])
        answered = [(value, unit) for value, unit in statements if not value.endswith(_NEAR_MISS_SUFFIX)]
        if not answered:
            return Answer("not stated", [(f"The {topic} is mentioned but not given.", [u for _, u in statements])])
        units_by_value: dict[str, list[Unit]] = {}
        for value, unit in answered:
            units_by_value.setdefault(value.removesuffix(_INFERRED_SUFFIX), []).append(unit)
        return Answer(
            "conflicting" if len(units_by_value) > 1 else next(iter(units_by_value)),
            [(f"The {topic} is {value}.", units) for value, units in units_by_value.items()],
            inferred=all(value.endswith(_INFERRED_SUFFIX) for value, _ in answered),
        )
