import csv
import re
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.domain.values import Value, meets, parse_answer, same_answer
from tests.services import REPOSITORY
from tests.values.questions import ask

PASSING_ANSWERS = [
    (ask("yes_no", expect="yes"), "Yes"),
    (ask("yes_no", expect="no"), "No"),
    (ask("yes_no", expect="yes|not applicable"), "Not applicable"),
    (ask("choice", choices="EU|UK|US", expect="EU"), "EU"),
    (ask("choice", choices="EU|UK|US", expect="!= US"), "UK"),
    (ask("choice", choices="EU|UK|US", expect="!= US"), "other: Brazil"),
    (ask("number", expect="<= 30 days"), "30 days"),
    (ask("number", expect="<= 30 days"), "thirty (30) days after closure"),
    (ask("number", expect=">= $1 million"), "$2,000,000 per claim"),
    (ask("number", expect=">= $1 million"), "unlimited"),
    (ask("number", expect="<= 5"), "3"),
    (ask("number", expect="!= 0"), "3 incidents"),
    (ask("date", expect=">= 2025-01-01"), "2025-03-04"),
    (ask("text", expect="Delaware"), "Delaware"),
    (ask("text", expect="!= Delaware"), "Texas"),
    (ask("text", expect="<= 30 days"), "Deleted within 30 days"),
    (ask("list", expect="includes SOC 2"), "SOC 2 | ISO 27001"),
    (ask("list", expect="excludes Alibaba"), "AWS | Stripe"),
]
CONNECTIVES = (
    "unless|except for|if|only for|but not|excluding|apart from|subject to|other than|depending on|where there are"
    "|for some|save for|not counting|with exceptions for|until there are|without|when there are"
)
CONDITIONS = st.tuples(
    st.sampled_from(CONNECTIVES.split("|")),
    st.from_regex(r"[a-z]{4,9}( [a-z]{4,9})?", fullmatch=True),
).map(" ".join)
REMARKS = st.sampled_from(
    [
        "backups are not encrypted",
        "with exceptions",
        "in most cases",
        "usually",
        "planned",
        "replicated to the United States by default",
        "see clause 4 for exceptions",
        "this may change",
    ]
)
TEMPLATES = ["{0}, {1}", "{0} ({1})", "{0}; {1}", "{0}. {1}.", "{0} – {1}", "{0} [{1}]", "{0} {1}", "({1}) {0}"]


def is_plain_pass(question, text):
    value = parse_answer(question, text)
    return not value.qualified and meets(question, value) is True


@pytest.mark.parametrize(("question", "answer"), PASSING_ANSWERS)
@settings(max_examples=60, derandomize=True)
@given(qualifier=CONDITIONS | REMARKS, template=st.sampled_from(TEMPLATES))
def test_added_qualifier_never_leaves_a_plain_pass(question, answer, qualifier, template):
    assert is_plain_pass(question, answer)
    assert not is_plain_pass(question, template.format(answer, qualifier))


@pytest.mark.parametrize("answer", ["Yes", "EU"])
@given(remark=st.text(st.characters(categories=["L", "Nd"]), min_size=1), separator=st.sampled_from([", ", " (", "; "]))
def test_closed_answer_drops_no_text_unnoticed(answer, remark, separator):
    question = ask("choice", choices="EU|US", expect="EU") if answer == "EU" else ask("yes_no", expect="yes")
    assert not is_plain_pass(question, answer + separator + remark)


@pytest.mark.parametrize(
    ("answer_type", "answer"),
    [
        ("yes_no", "Yes (section 4.2)."),
        ("yes_no", "No, see Schedule B"),
        ("number", "30 days after closure"),
        ("number", "30 days after termination or expiry (clause 9)"),
        ("number", "within 30 days of the customer's written request"),
        ("number", "30 days' prior written notice to the other party"),
        ("number", "Without undue delay, and in any event within 72 hours"),
        ("number", "48 hours after becoming aware of a personal data breach"),
        ("number", "5 years from creation, backups included"),
        ("number", "US $2,000,000 per occurrence and in the aggregate"),
        ("number", "The cap is $2 million"),
        ("number", "99.9% uptime"),
        ("date", "Valid until Tuesday, 4 March 2025"),
        ("date", "2021-03-05 (two years from the effective date)"),
    ],
)
def test_clean_answer_is_parsed_and_unqualified(answer_type, answer):
    value = parse_answer(ask(answer_type), answer)
    assert not value.qualified
    assert value.text in ("yes", "no") or value.number or value.date


def test_model_written_answers_are_unqualified(shared):
    questions = {}
    for path in (REPOSITORY / "data/vendor-review/questions.csv", shared / "data/cuad/dev/questions.csv"):
        rows = csv.DictReader(path.read_text(encoding="utf-8").splitlines())
        questions |= {row["id"]: ask(row["type"], choices=row.get("choices", "")) for row in rows}
    replies = "\n".join(path.read_text(encoding="utf-8") for path in (shared / "replies").glob("*.txt"))
    answers = re.findall(r"(?ms)^## (\S+)$.*?^Answer: (.*?)$", replies)
    assert len(answers) > 100
    assert [answer for name, answer in answers if parse_answer(questions[name], answer).qualified] == []


@pytest.mark.parametrize(
    ("answer_type", "answer"),
    [
        ("number", "LIBOR + 2%"),
        ("number", "2% above the base rate"),
        ("number", "CPI or 3%"),
        ("number", "For the term and 30 days thereafter"),
        ("number", "The life of the product and then 2 years"),
        ("number", "As long as required by ISO 27001"),
        ("number", "No cap (insurance of $5 million is required)"),
        ("number", "($2 million)"),
        ("number", "Rs. 2,000,000"),
        ("date", "No expiry (issued 2025-03-04)"),
        ("date", "2025-03-04 (issue date; no expiry)"),
        ("date", "Perpetual from 4 March 2025"),
        ("date", "4 listopad 2025"),  # October in Croatian, and November in Czech
    ],
)
def test_mentioned_figure_is_not_the_value(answer_type, answer):
    assert parse_answer(ask(answer_type), answer) == Value(answer)


@pytest.mark.parametrize(
    ("answer", "number", "unit", "expected"),
    [
        ("–$2 million", -2e6, "$", False),
        ("-USD 2 million", -2e6, "USD", False),
        ("$−2 million", -2e6, "$", False),
        ("U.S.$2m", 2e6, "USD", True),
        ("KRW 2,000,000", 2e6, "KRW", None),
        ("₩2,000,000", 2e6, "KRW", None),
        ("$2,000,000 MXN", 2e6, "MXN", None),
        ("$2 million (HKD)", 2e6, "HKD", None),
        ("NT$2m", 2e6, "TWD", None),
        ("2 million Jamaican dollars", 2e6, "JMD", None),
        ("2,000,000", 2e6, None, None),
    ],
)
def test_sign_and_currency_are_read(answer, number, unit, expected):
    question = ask("number", expect=">= $1 million")
    value = parse_answer(question, answer)
    assert (value.number, value.unit, meets(question, value)) == (number, unit, expected)


@pytest.mark.parametrize("answer", ["4. März 2025", "4 de marzo de 2025", "le 4 mars 2025", "4 marca 2025 r."])
def test_month_names_of_other_languages_are_read(answer):
    assert parse_answer(ask("date"), answer).date == date(2025, 3, 4).isoformat()


@pytest.mark.parametrize(
    ("answer_type", "expect", "answer", "expected"),
    [
        ("choice", "!= US", "other: EU and US", None),
        ("choice", "!= US", "other: United States", None),
        ("choice", "!= US", "other: North America", None),
        ("number", "<= $2 million", "unlimited", False),
        ("number", "<= $2 million", "No cap (see clause 9)", False),
        ("text", "<= 30 days", "Kept indefinitely", False),
        ("number", ">= $2 million in aggregate", "$2 million per claim", None),
        ("date", "<= 2030-01-01", "perpetual", False),
        ("list", "excludes Alibaba", "- AWS\n\n- Alibaba", False),
        ("list", "excludes Alibaba", "AWS | Stripe | among others", None),
        ("list", "excludes Alibaba", "They include:\n- AWS\n- Stripe", None),
        ("list", "excludes Alibaba", "Fastly (CDN) | Solutions Media, Inc. (dba Spin.example)", True),
        ("list", "excludes Alibaba", "none", True),
    ],
)
def test_open_ended_answer_passes_only_if_certain(answer_type, expect, answer, expected):
    question = ask(answer_type, expect=expect, choices="EU|US" if answer_type == "choice" else "")
    assert meets(question, parse_answer(question, answer)) is expected


def test_limit_per_claim_differs_from_limit_in_aggregate():
    assert not same_answer(ask("number"), "$1 million per claim", "$1 million in aggregate")


@pytest.mark.parametrize(
    "answer",
    [
        "see Annex 3",
        "Schedule B",
        "listed at example.com/subprocessors",
        "available on request",
        "to be agreed",
        "TBD",
        "______",
        "its affiliates",
        "third parties",
        "AlibabaCloud",
        "Alibaba's cloud",
    ],
)
def test_a_placeholder_or_a_compound_does_not_show_that_a_name_is_absent(answer):
    assert not is_plain_pass(ask("list", expect="excludes Alibaba"), f"AWS | {answer}")
    assert not is_plain_pass(ask("text", expect="!= Alibaba"), answer)


@pytest.mark.parametrize("answer", ["Virginia", "America", "Vereinigte Staaten", "AWS", "customer's choice"])
def test_only_another_country_is_known_to_differ_from_a_country(answer):
    assert not is_plain_pass(ask("choice", choices="EU|US", expect="!= US"), f"other: {answer}")


@pytest.mark.parametrize(
    ("expect", "answer", "expected"),
    [
        ("<= 30 days", "The goal is 30 days", False),
        ("<= 30 days", "The previous period is 30 days", False),
        ("<= 30 days", "The minimum retention is 30 days", False),
        (">= $1 million", "The deductible is $2 million", False),
        (">= $1 million", "$2 million upon request", False),
        (">= $1 million", "$2 million to the extent available", False),
        ("<= 30 days", "30 days after notice by exception", False),
        ("<= 30 days", "The maximum retention is 30 days", True),
        (">= 30 days", "The minimum notice is 30 days", True),
        ("<= 30 days", "30 days after written request by Customer", True),
        ("<= 30 days", "30 days prior to the end of the then current term", True),
        (">= 99.9%", "99.9% measured monthly", True),
        ("<= $5,000", "$4,000 (one-time)", True),
    ],
)
def test_a_figure_passes_only_if_it_is_the_unconditional_value(expect, answer, expected):
    assert is_plain_pass(ask("number", expect=expect), answer) is expected


@pytest.mark.parametrize(
    ("expect", "answer"),
    [
        ("<= 30 days", "30 days from live systems"),
        ("<= 30 days", "30 days after the retention period ends"),
        ("<= 30 days", "30 days after closure ignoring backups"),
        ("<= 30 days", "30 days after closure is the goal"),
        ("<= 30 days", "30 days after end. Backups longer"),
        ("<= 30 days", "30 days (including exceptions)"),
        ("<= 30 days", "30 days upon written request"),
        ("<= 30 days", "12 hónap"),  # months, although "h" is an hour
        (">= 99.9%", "99.95% after exclusions"),
        (">= $1 million", "$2 million from next renewal"),
        ("<= 5", "3 Tausend"),
        ("<= 5", "3 M"),
    ],
)
def test_condition_or_scale_without_a_function_word_does_not_pass(expect, answer):
    assert not is_plain_pass(ask("number", expect=expect), answer)


@pytest.mark.parametrize(
    "answer",
    [
        "30 days post-termination",
        "30 days' notice by either party",
        "30 days after receipt of notice from Customer",
        "30 days before adding a new subprocessor",
        "30 days after the end of the billing period",
        "30 days after the data is no longer needed",
        "30 days (DPA section 4)",
        "$5 million (per claim)",
        "$5 million any one claim",
        "$5,000 upon signing",
        "3% p.a.",
        "99.95% per calendar month",
    ],
)
def test_common_suffix_does_not_qualify_an_amount(answer):
    value = parse_answer(ask("number"), answer)
    assert value.number
    assert not value.qualified


@pytest.mark.parametrize(
    "answer",
    [
        "Not stated in the policy; the DPA gives ninety days",
        "Not specified (defaults to Delaware law)",
        "Not stated (page 3 is illegible)",
        "Not stated because the schedule was not attached",
        "Not stated (the DPA says 90 days and does not mention backups)",
        "The agreement does not specify a term and continues indefinitely",
        "No mention of a cap; liability is unlimited",
    ],
)
def test_not_stated_with_an_explanation_other_than_silence_is_not_silence(answer):
    assert all(parse_answer(ask(kind), answer).text != "not stated" for kind in ("text", "number", "yes_no"))
