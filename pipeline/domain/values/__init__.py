"""Answers as typed values, and the checks on them that need no model. Pure: no I/O, no clock."""

from pipeline.domain.values.answer_types import AnswerType, get_answer_type
from pipeline.domain.values.answer_types.tables import parse_row_count
from pipeline.domain.values.answers import parse_answer, same_answer
from pipeline.domain.values.basis import is_calculated
from pipeline.domain.values.conditions import evaluate_condition, get_condition_names
from pipeline.domain.values.dates import parse_date
from pipeline.domain.values.expectations import meets
from pipeline.domain.values.periods import subtract_period
from pipeline.domain.values.remarks import is_label, reports_only_silence, reports_unread_text
from pipeline.domain.values.spans import parse_span
from pipeline.domain.values.specials import may_report_a_fact
from pipeline.domain.values.tables import check_expect, parse_table_row, table_meets
from pipeline.domain.values.value import OTHER, SPECIALS, Value

__all__ = [
    "OTHER",
    "SPECIALS",
    "AnswerType",
    "Value",
    "check_expect",
    "evaluate_condition",
    "get_answer_type",
    "get_condition_names",
    "is_calculated",
    "is_label",
    "may_report_a_fact",
    "meets",
    "parse_answer",
    "parse_date",
    "parse_row_count",
    "parse_span",
    "parse_table_row",
    "reports_only_silence",
    "reports_unread_text",
    "same_answer",
    "subtract_period",
    "table_meets",
]
