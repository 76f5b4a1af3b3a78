from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.domain.values import check_expect, is_calculated, meets, parse_answer, same_answer
from pipeline.errors import UsageError
from tests.values.questions import ask


@pytest.mark.parametrize(
    ("kind", "a", "b", "same"),
    [
        ("yes_no", "Yes, after closure", "YES", True),
        ("yes_no", "no", "not stated", False),
        ("text", "Not mentioned.", "not stated", True),
        ("text", "RESELLER AGREEMENT", "The Reseller Agreement.", True),
        ("text", "Acme, L.L.C.", "Acme LLC", True),
        ("text", "December 31, 2020", "2020-12-31", True),
        ("text", "thirty (30) days after closure", "30 days after closure", True),
        ("text", "30 days after closure", "30 days after creation", False),
        ("text", "one (1) year", "12 months", True),
        ("text", "successive 1 year", "successive one (1) years", True),
        ("text", "1.5 days", "15 days", False),
        ("text", "TLS 1.1", "TLS 1.10", False),
        ("text", "<30 days", ">30 days", False),
        ("text", "-5", "5", False),
        ("text", "New York", "York", False),
        ("number", "$1.5 million", "USD 1,500,000", True),
        ("number", "30", "30 days after closure", True),
        ("number", "30 days", "30 months", False),
        ("number", "30 days", "1 month", False),
        ("number", "30 days", "30 business days", False),
        ("number", "at least 30 days", "at most 30 days", False),
        ("number", "$5", "€5", False),
        ("number", "$5 per month", "$5 a year", False),
        ("date", "5th of March 2019", "2019-03-05", True),
        ("date", "01/02/2024", "2024-02-01", False),
        ("list", "Beta Ltd|Acme, Inc.", "ACME Inc | Beta Ltd.", True),
        ("list", "Acme|Beta", "Acme", False),
    ],
)
def test_answers_are_compared_by_what_they_say(kind, a, b, same):
    assert same_answer(ask(kind), a, b) is same


def test_choices_that_differ_only_in_a_sign_are_different():
    assert not same_answer(ask("choice", choices="A|A-"), "a", "a-")


@pytest.mark.parametrize(
    ("kind", "expect", "answer", "outcome"),
    [
        ("yes_no", "", "yes", None),
        ("yes_no", "Yes", "Yes, after closure", True),
        ("yes_no", "yes", "no", False),
        ("yes_no", "!= yes", "no", True),
        ("yes_no", "no", "not stated", None),
        ("yes_no", "!= yes", "unclear", None),
        ("yes_no", "yes", "yes and no", None),
        ("yes_no", "yes", "N/A", None),
        ("yes_no", "yes | n/a", "not applicable", True),
        ("yes_no", "!= n/a", "no", True),
        ("choice", "eu|UK", "UK", True),
        ("choice", "EU|UK", "other: Brazil", False),
        ("choice", "!= US", "EU", True),
        ("choice", "!= US", "EU and US", None),
        ("number", "<= 30 days", "30 days after closure", True),
        ("number", "≤30 days", "31 days", False),
        ("number", "at most 30 days", "4 weeks", True),
        ("number", "<= 3 days", "within 72 hours", True),
        ("number", "<= 2 days", "within 72 hours", False),
        ("number", "<= 30 days", "1 month", None),
        ("number", "<= 31 days", "1 month", True),
        ("number", "<= 30 days", "2 months", False),
        ("number", ">= 180 days", "six months", True),
        ("number", ">= 365 days", "1 year", True),
        ("number", "<= 365 days", "1 year", None),
        ("number", "= 30 days", "1 month", None),
        ("number", "<= 1 year", "13 months", False),
        ("number", "<= 30 days", "25 business days", None),
        ("number", "<= 30 days", "more than 30 days", False),
        ("number", "< 30 days", "less than 30 days", True),
        ("number", "<= 90 days", "at least 30 days", None),
        ("number", "<= 90 days", "30 days or more", None),
        ("number", "<= 90 days", "a minimum retention of 30 days", None),
        ("number", "<= 30 days", "beyond 30 days", False),
        ("number", "<= $10 per user per year", "$5 per user per month", None),
        ("date", "<= 2025-01-01", "2024-03-05, extended by two years", None),
        ("number", "<= 90 days", "30 days or until the dispute ends", None),
        ("number", "<= 30 days", "about 30 days", None),
        ("number", "<= 30 days", "20-40 days", None),
        ("number", "<= 30 days", "20", None),
        ("number", "<= 30", "2 years", None),
        ("number", ">= 99.9", "99.95%", True),
        ("number", ">= $1M", "no less than USD 2,000,000 per claim", True),
        ("number", ">= $1M", "€2 million", None),
        ("number", "<= $500 per year", "$100 per month", None),
        ("number", ">= 30 days and <= 90 days", "120 days", False),
        ("number", "!= 0", "3", True),
        ("date", ">= 2024-01-01", "March 5, 2024", True),
        ("date", "before 1 Jan 2024", "2024-01-01", False),
        ("date", ">= 2024-01-15", "01/02/2024", None),
        ("text", "<= 30 days", "Deleted thirty (30) days after closure", True),
        ("text", "<= 30 days", "30 days for cases, 90 days for backups", None),
        ("text", "<= 30 days", "They are not deleted after 30 days", None),
        ("text", ">= 2025-01-01", "2019-11-30", False),
        ("text", ">= 2025-01-01", "perpetual", None),
        ("text", "Delaware|New York", "new york", True),
        ("text", "Delaware", "Texas", False),
        ("text", "!= Delaware", "Delaware, except for patents", None),
        ("text", "SOC 2", "Tier 2", False),
        ("list", "includes SOC 2|ISO 27001", "iso 27001|SOC2|PCI", True),
        ("list", "includes SOC 2|ISO 27001", "SOC 2", False),
        ("list", "excludes China", "EU|US", True),
    ],
)
def test_an_answer_is_held_against_what_is_expected(kind, expect, answer, outcome):
    question = ask(kind, expect=expect, choices="EU|UK|US" if kind == "choice" else "")
    assert meets(question, parse_answer(question, answer)) is outcome


def test_a_bare_number_takes_the_unit_that_the_question_asks_for():
    question = ask("number", expect="<= 30 days", wording="For how many days are cases kept?")
    assert meets(question, parse_answer(question, "20")) is True


@given(st.integers(1, 60), st.integers(-4, 4), st.integers(2090, 2104), st.integers(1, 12))
def test_months_against_days_is_decided_only_if_true_from_any_start(months, offset, year, month):
    limit = round(months * 30.44) + offset
    years_on, last_month = divmod(month - 1 + months, 12)
    days = (date(year + years_on, last_month + 1, 1) - date(year, month, 1)).days
    question = ask("number", expect=f"<= {limit} days")
    assert meets(question, parse_answer(question, f"{months} months")) in (None, days <= limit)


@pytest.mark.parametrize(
    ("kind", "expect", "cause"),
    [
        ("yes_no", "<= 30 days", "no order"),
        ("yes_no", "maybe", "not one of yes, no"),
        ("yes_no", "not stated", "a gap"),
        ("choice", "Asia", "not one of EU, US"),
        ("number", "yes", "not one unambiguous number"),
        ("number", "<= 1.234", "not one unambiguous number"),
        ("number", "<=", "missing"),
        ("date", "<= 30 days", "not a date"),
        ("date", "> 01/02/2024", "day first or month first"),
        ("text", ">= good", "not one unambiguous number"),
        ("list", "SOC 2", "includes"),
    ],
)
def test_an_expectation_that_makes_no_sense_is_refused(kind, expect, cause):
    with pytest.raises(UsageError, match=cause):
        check_expect(ask(kind, expect=expect, choices="EU|US" if kind == "choice" else ""))


@pytest.mark.parametrize(
    ("text", "quote"),
    [
        ("yes", "anything"),
        ("One party may name a third party first", "Either side may do so."),
        ("30 days", "thirty days"),
        ("thirty days", "a 30-day period"),
        ("Section 4.2 gives 45 days", "forty-five (45) days"),
        ("120 days", "one hundred\ntwenty days"),
        ("the 3rd anniversary", "its third anniversary"),
        ("1 year", "renews for a year"),
        ("$1.5 million", "$1,500,000.00"),
        ("1234", "EUR 1.234"),
        ("200 seats", "Tier 10 200 Yes"),
        ("60 days", "after 30,60,90 days"),
        ("1.5%", "one and one-half percent"),
        ("2019-03-05", "the 5th day of March, 2019"),
        ("2019-03-05", "Dated:3/5/19"),
        ("2019-03-05", "Dated March  5 , 2019"),
        ("March 2019", "March 5, 2019"),
        ("in 2019", "3/5/19"),
        ("each 31 December", "December 31st of each year"),
    ],
)
def test_a_figure_that_a_quote_holds_in_any_spelling_is_stated(text, quote):
    assert not is_calculated(text, ["Unrelated words.", quote])


@pytest.mark.parametrize(
    ("text", "quote"),
    [
        ("2021-03-05", "two (2) years from March 5, 2019"),
        ("2019-05-03", "March 5, 2019"),
        ("5 days", "March 5, 2019"),
        ("$300", "$100 for set-up and $200 for support"),
        ("30 days", "130 days"),
        ("5%", "1.5%"),
        ("24 months", "two years"),
        ("one year", "twelve months"),
    ],
)
def test_a_figure_that_no_quote_holds_is_calculated(text, quote):
    assert is_calculated(text, [quote])
