from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.domain.values import Value, parse_answer, parse_date, parse_span
from pipeline.errors import UsageError
from tests.values.questions import ask


@pytest.mark.parametrize(
    "text",
    [
        "2019-03-25",
        "2019/3/25",
        "20190325",
        "2019-03-25T10:00:00+01:00",
        "2019年3月25日",
        "25.03.2019",
        "25.03.19",
        "3/25/19",
        "3/25/2019 12:00:00 AM",
        "25-Mar-19",
        "25MAR2019",
        "25t h day of March, 2019",
        "Mar. 25th, 2019",
        "Monday, March 25,2019",
        "the 25th day of March, 2019",
        "this twenty-fifth day of March 2019",
        "25 March 2019 (30 days after signing)",
        "Under section 4, effective as of March 25, 2019",
    ],
)
def test_common_spellings_of_a_date_are_read(text):
    assert parse_date(text) == "2019-03-25"


@pytest.mark.parametrize(
    "text",
    [
        "01/02/2024",
        "March 2019",
        "2019",
        "31 February 2019",
        "1-5 March 2019",
        "1 March 2019 to 5 March 2019",
        "30 days after 5 March 2019",
        "one year from 5 March 2019",
        "the first anniversary of 5 March 2019",
        "5 March 2019, or the launch date if later",
        "3.1.12",
        "perpetual",
    ],
)
def test_a_date_is_never_guessed(text):
    assert parse_answer(ask("date"), text) == Value(text)


@given(
    st.dates(date(1900, 1, 1), date(2199, 12, 31)), st.sampled_from(["%Y-%m-%d", "%d %B %Y", "%b %d, %Y", "%d-%b-%Y"])
)
def test_an_unambiguous_spelling_is_read_back(day, form):
    assert parse_date(day.strftime(form)) == day.isoformat()


@pytest.mark.parametrize("text", ["May 5, 2019", "5th May 2019", "fifth May 2019", "May the fifth, 2019", "5 May 2019"])
def test_may_is_a_month_beside_a_day(text):
    assert parse_date(f"Either party may leave on {text}") == "2019-05-05"


@given(st.dates(date(1970, 1, 1), date(2068, 1, 1)), st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m-%d-%y"]))
def test_a_numeric_date_is_read_only_if_its_order_does_not_matter(day, form):
    expected = day.isoformat() if day.day > 12 or day.day == day.month else None
    assert parse_date(day.strftime(form)) == expected


@pytest.mark.parametrize(
    ("text", "minutes"),
    [("90s", 1.5), ("1h30m", 90), ("30 hours", 1800), ("1.5H", 90), ("1 day, 2 hrs and 5 min", 1565), ("2d", 2880)],
)
def test_spans_are_read(text, minutes):
    assert parse_span(text) == timedelta(minutes=minutes)


@pytest.mark.parametrize("text", ["", "30", "-4h", "1h30", "1 month", "1,5h", "soon", "999999999d"])
def test_what_is_no_span_is_refused_with_an_example(text):
    with pytest.raises(UsageError, match="30h"):
        parse_span(text)
