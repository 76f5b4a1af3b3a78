from dataclasses import replace
from datetime import date

import pytest

from pipeline.domain.questions import Question, TableColumn
from pipeline.domain.values import Value, check_expect, parse_answer, parse_row_count, parse_table_row, table_meets
from pipeline.errors import UsageError

FEES = Question(
    id="fees",
    question="Which fees are due?",
    type="table",
    columns=(TableColumn(name="name"), TableColumn(name="amount", type="number"), TableColumn(name="due", type="date")),
)
SETUP, LICENCE, SUPPORT = "Setup | $5,000 | 1 March 2030", "Licence | $12,500 | 2031-01-01", "Support | - |"


@pytest.mark.parametrize("line", [SETUP, f"Row: {SETUP}", f"| {SETUP} |", "**Setup**|$5,000|1 March 2030."])
def test_cells_are_parsed_by_column_type(line):
    assert parse_table_row(FEES, line) == {
        "name": Value("Setup"),
        "amount": Value("$5,000", 5000, "$"),
        "due": Value("1 March 2030", date="2030-03-01"),
    }


def test_empty_cell_is_not_stated_and_escaped_bar_is_text():
    assert [cell.text for cell in parse_table_row(FEES, r"A \| B | – |").values()] == ["A | B", *["not stated"] * 2]


@pytest.mark.parametrize("line", ["Setup | $5,000", f"{SETUP} | once", ""])
def test_wrong_cell_count_is_no_row(line):
    assert parse_table_row(FEES, line) is None


@pytest.mark.parametrize(
    ("answer", "row_count", "is_qualified"),
    [
        ("2 rows", 2, False),
        ("**One row.**", 1, False),
        ("1,200", 1200, False),
        ("2 rows (more in the annex)", 2, True),
        ("2 of 40 rows", None, True),
        ("not stated", None, False),
    ],
)
def test_row_count_is_parsed(answer, row_count, is_qualified):
    assert (parse_row_count(answer), parse_answer(FEES, answer).qualified) == (row_count, is_qualified)


@pytest.mark.parametrize(
    ("expect", "lines", "expected"),
    [
        ("", [SETUP], None),
        ("Amount <= $20,000", [SETUP, LICENCE], True),
        ("amount <= $10,000", [SETUP, LICENCE, SUPPORT], False),
        ("amount <= $20,000", [SETUP, SUPPORT], None),
        ("amount <= $20,000", ["Setup | $5,000, unless waived | -"], None),
        ("amount <= $20,000", [], None),
        ("amount <= $10,000 or name = Licence", [SETUP, LICENCE], True),
        ("amount > $1 and due >= today", [SETUP, LICENCE], False),
        ("name includes setup|licence", [SETUP, LICENCE], True),
        ("name includes Support", [SETUP, LICENCE], False),
        ("name excludes Setup", [SETUP, LICENCE], False),
        ("name excludes Support", [SETUP, LICENCE], True),
        ("name excludes Support", [SETUP, "[***] | $1 | -"], None),
    ],
)
def test_expect_tests_a_column(expect, lines, expected):
    question = replace(FEES, expect=expect)
    check_expect(question)
    assert table_meets(question, [parse_table_row(question, line) for line in lines], date(2030, 6, 1)) is expected


@pytest.mark.parametrize(
    ("expect", "cause"),
    [("<= $5", "names no column"), ("price <= $5", "name, amount, due"), ("due <= $5", "not a date")],
)
def test_invalid_table_expect_is_rejected(expect, cause):
    with pytest.raises(UsageError, match=cause):
        check_expect(replace(FEES, expect=expect))
