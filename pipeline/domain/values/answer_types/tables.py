"""The table answer type. Its answer is the row count; the rows are parsed by `pipeline.domain.values.tables`."""

from datetime import date
from typing import override

from pipeline.domain.values.answer_types.base import AnswerType
from pipeline.domain.values.markup import strip_markup
from pipeline.domain.values.numbers import find_numbers, fold
from pipeline.domain.values.qualifiers import strip_citation
from pipeline.domain.values.value import Value

_CELL_FORMATS = {"number": " (number with its unit)", "date": " (YYYY-MM-DD)", "yes_no": " (yes or no)"}
COLUMN_TYPES = ("text", *_CELL_FORMATS)


def parse_row_count(answer: str) -> int | None:
    """Returns the count in "2 rows", "two rows" or "2", or None if the answer does not start with one."""
    return _split_row_count(strip_markup(answer))[0]


def _split_row_count(text: str) -> tuple[int | None, str]:
    folded = fold(text)
    if folded == "no rows":
        return 0, ""
    number = next(find_numbers(folded), None)
    if number is None or number.start or number.ordinal or len(number.readings) != 1:
        return None, ""
    count, suffix = number.readings[0], folded[number.end :]
    if count != count.to_integral_value() or (suffix and not suffix.startswith(" row")):
        return None, ""
    return int(count), suffix.removeprefix(" row").removeprefix("s")


class TableType(AnswerType):
    expect_example = "a column and a comparison, as in: amount <= $5,000 and name excludes Setup"
    is_table = True

    @property
    @override
    def description(self) -> str:
        cells = " | ".join(column.name + _CELL_FORMATS.get(column.type, "") for column in self.question.columns)
        return f"table with the columns: {cells}"

    @override
    def parse_value(self, text: str, raw_text: str) -> Value:
        row_count, remark = _split_row_count(text)
        if row_count is None or strip_citation(remark):
            return Value(text, qualified=True)
        return Value("1 row" if row_count == 1 else f"{row_count} rows")

    @override
    def is_parsed(self, value: Value) -> bool:
        return parse_row_count(value.text) is not None

    @override
    def find_target_error(self, operator: str, target: str) -> str | None:
        return "a table has no single value to compare"

    @override
    def compare_target(self, answer: str, operator: str, target: str, today: date | None) -> bool | None:
        return None
