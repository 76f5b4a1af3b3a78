"""A question's `expect` in words."""

from datetime import date

from pipeline.domain.manifest import QuestionEntry
from pipeline.domain.values.clauses import parse_clauses
from pipeline.domain.values.expectations import split_comparisons
from pipeline.domain.values.periods import is_relative_date, resolve_relative_date
from pipeline.publish.memo.content import format_date

_OPERATOR_WORDS = {
    **{"<=": "at most", ">=": "at least", "<": "under", ">": "over", "!=": "not", "=": "", "": ""},
    **{"includes": "includes", "excludes": "excludes"},
}
_DATE_OPERATOR_WORDS = {"<=": "no later than", ">=": "no earlier than", "<": "before", ">": "after"}


def format_requirement(question: QuestionEntry, today: date) -> str:
    if not question["columns"]:
        return _format_expression(question["expect"], question["type"], today)
    types = {column["name"].casefold(): column["type"] for column in question["columns"]}
    return " or ".join(
        " and ".join(f"{name}: {_format_expression(text, types[name.casefold()], today)}" for name, text in clauses)
        for clauses in parse_clauses(question["expect"])
    )


def _format_expression(expression: str, answer_type: str, today: date) -> str:
    phrases = []
    for operator, targets in split_comparisons(expression):
        is_date = answer_type == "date" or any(map(is_relative_date, targets))
        words = (_OPERATOR_WORDS | (_DATE_OPERATOR_WORDS if is_date else {}))[operator]
        values = [format_date(resolve_relative_date(t, today)) if is_relative_date(t) else t for t in targets]
        conjunction = " and " if operator in ("includes", "excludes") else " or "
        phrases.append(f"{words} {conjunction.join(values)}".strip())
    return " and ".join(phrases)
