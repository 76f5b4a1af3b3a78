"""The syntax that `when` and a table's `expect` share: named comparisons joined by `and` and `or`."""

import re
from functools import lru_cache
from typing import NamedTuple

from pipeline.domain.values.expectations import SYMBOL_OPERATOR, WORD_OPERATOR
from pipeline.domain.values.patterns import lazy_pattern
from pipeline.errors import UsageError

_QUOTED_NAME = r"[`\"“](?P<name>[^`\"“”]+)[`\"”] ?"
# In order of precedence, because an unquoted name can contain a word operator: "days after closure <= 30".
_CLAUSE_FORMS = (
    lazy_pattern(rf"{_QUOTED_NAME}(?P<expression>(?:{SYMBOL_OPERATOR}|{WORD_OPERATOR}).*)", re.IGNORECASE),
    lazy_pattern(rf"(?P<name>[^<>=!≤≥≠]+?) ?(?P<expression>(?:{SYMBOL_OPERATOR}).*)"),
    lazy_pattern(rf"(?P<name>.+?) (?P<expression>{WORD_OPERATOR}.*)", re.IGNORECASE),
)
_STARTS_WITH_OPERATOR = lazy_pattern(f"{SYMBOL_OPERATOR}|{WORD_OPERATOR}", re.IGNORECASE)
_CONNECTIVE = lazy_pattern(
    r"""(,? and | (?!(?<=\bon )or (?:before|after) )or )(?=[^`"“”]*(?:[`"“][^`"“”]*[`"”][^`"“”]*)*$)""", re.IGNORECASE
)


class Clause(NamedTuple):
    name: str
    expression: str  # in the syntax of `expect`


@lru_cache(maxsize=2048)
def parse_clauses(text: str) -> tuple[tuple[Clause, ...], ...]:
    """Returns the alternatives (`or`), each a conjunction (`and`) of clauses. Raises UsageError if there is none."""
    segment, *rest = _CONNECTIVE.split(" ".join(text.split()))
    alternatives = [[segment]]
    for connective, segment in zip(rest[::2], rest[1::2], strict=True):
        # A connective that no comparison follows or precedes is part of a value or of a name.
        if not match_clause(alternatives[-1][-1]) or not match_clause(segment):
            alternatives[-1][-1] += connective + segment
        elif connective.strip().lower() == "or":
            alternatives.append([segment])
        else:
            alternatives[-1].append(segment)
    return tuple(tuple(map(_parse_clause, segments)) for segments in alternatives)


def format_clauses(alternatives: list[list[Clause]]) -> str:
    """The inverse of `parse_clauses`."""
    return " or ".join(" and ".join(map(_format_clause, clauses)) for clauses in alternatives)


def _format_clause(clause: Clause) -> str:
    name = clause.name if re.fullmatch(r"[\w./()-]+", clause.name) else f"`{clause.name}`"
    return f"{name} {clause.expression}"


def match_clause(segment: str) -> re.Match[str] | None:
    if _STARTS_WITH_OPERATOR.match(segment):
        return None
    return next(filter(None, (form.fullmatch(segment) for form in _CLAUSE_FORMS)), None)


def _parse_clause(segment: str) -> Clause:
    if match := match_clause(segment):
        return Clause(match["name"], match["expression"])
    raise UsageError(f'"{segment}" is not a comparison. Write a name, an operator and a value, as in: tier = 1.')
