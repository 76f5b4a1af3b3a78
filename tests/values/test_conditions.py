from datetime import date

import pytest

from pipeline.domain.values import evaluate_condition, get_condition_names, meets, parse_answer, subtract_period
from pipeline.errors import UsageError
from tests.values.questions import ask

TODAY = date(2030, 3, 31)
DOC_TYPE = ask("choice", choices="lease|nda")


@pytest.mark.parametrize(
    ("when", "names"),
    [
        ("", set()),
        ("change_of_control = yes and tier=1", {"change_of_control", "tier"}),
        ("team = research and development and Data owner != none", {"team", "Data owner"}),
        ("notice >= 30 days and <= 90 days or tier = 1|2", {"notice", "tier"}),
        ("signed on or after 2025-01-01 and regions includes EU", {"signed", "regions"}),
        ("days after closure <= 30", {"days after closure"}),
        ('tier = 1 and "Terms and conditions" = yes', {"tier", "Terms and conditions"}),
        ("Terms and conditions = yes", {"Terms and conditions"}),
    ],
)
def test_condition_names_are_extracted(when, names):
    assert get_condition_names(when) == names


@pytest.mark.parametrize(
    ("gate", "answer", "when", "expected"),
    [
        (DOC_TYPE, "lease", "q = Lease", True),
        (DOC_TYPE, "nda", "q = lease", False),
        (DOC_TYPE, "other: loan", "q = lease", False),
        (DOC_TYPE, "other: lease and guarantee", "q = lease", None),
        (DOC_TYPE, "conflicting", "q = lease", None),
        (DOC_TYPE, None, "q = lease", False),
        (DOC_TYPE, None, "q != lease", True),
        (DOC_TYPE, "not applicable", "q = lease", False),
        (DOC_TYPE, "not applicable", "q = lease|n/a", True),
        (DOC_TYPE, "nda", "q = lease and undecided = yes", False),
        (DOC_TYPE, "lease", "q = lease and undecided = yes", None),
        (DOC_TYPE, "lease", "q = lease or undecided = yes", True),
        (DOC_TYPE, "nda", "q = lease or undecided = yes", None),
        (ask("number"), "€5", "q > $1", None),
        (ask("number"), None, "q > $1", False),
        (ask("number"), "10 days, except for backups", "q > 30 days", None),
        (ask("list"), "EU|US", "q includes us", True),
        (ask("list"), None, "q excludes US", True),
        (ask("date"), "2029-03-30", "q >= today - 12 months", False),
    ],
)
def test_answer_condition_is_three_valued(gate, answer, when, expected):
    assert evaluate_condition(when, {"q": (gate, answer)}, {}, TODAY) is expected


@pytest.mark.parametrize(
    ("values", "when", "expected"),
    [
        (["1"], "tier = 1", True),
        (["1.0"], "Tier = 1", True),
        (["1E+00"], "tier = 1", True),
        (["10"], "tier = 1", False),
        (["2", "1"], "tier = 1", True),
        (["2|1"], "tier != 1", False),
        (["3"], "tier = 1|2", False),
        (["2"], "tier <= 2", True),
        (["high"], "tier <= 2", None),
        (["EU, US"], "tier = EU", None),
        (["1;2"], "tier includes 1|2", None),
        (["EU, US"], "tier = UK", False),
        (["1,000"], "tier = 1", False),
        (["non-EU"], "tier = EU", False),
        (["NA"], "tier = na", True),
        (["A-"], "tier = A", False),
        (["TRUE"], "tier = yes", True),
        (["a", "b"], "tier includes a|c", False),
        (["2030-01-01"], "tier >= today - 1 year", True),
        ([], "tier = 1", None),
        ([""], "tier != 1", None),
    ],
)
def test_metadata_condition_is_three_valued(values, when, expected):
    assert evaluate_condition(when, {}, {"tier": values}, TODAY) is expected


@pytest.mark.parametrize(
    ("period", "expected"),
    [("1 month", "2030-02-28"), ("12 Months", "2029-03-31"), ("2 weeks", "2030-03-17"), ("9999 years", "0001-01-01")],
)
def test_period_is_subtracted_by_the_calendar(period, expected):
    assert subtract_period(TODAY, period).isoformat() == expected


@pytest.mark.parametrize("period", ["12", "1.5 years", "-3 days", "a while"])
def test_invalid_period_is_rejected(period):
    with pytest.raises(UsageError, match="12 months"):
        subtract_period(TODAY, period)


@pytest.mark.parametrize("answer_type", ["date", "text"])
@pytest.mark.parametrize(
    ("expect", "answer", "expected"),
    [
        (">= today - 12 months", "2029-03-31", True),
        (">= today - 12 months", "2029-03-30", False),
        ("after Today+90 days", "2030-06-29", False),
        (">= today and <= today + 1 year", "1 May 2030", True),
    ],
)
def test_relative_date_is_compared_with_today(answer_type, expect, answer, expected):
    question = ask(answer_type, expect=expect)
    assert meets(question, parse_answer(question, answer), TODAY) is expected
    assert meets(question, parse_answer(question, answer)) is None
