from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.domain.questions import CONFLICTING, NOT_APPLICABLE, NOT_STATED, UNCLEAR, QuestionType
from pipeline.domain.values import Value, is_calculated, meets, parse_answer, same_answer
from tests.values.questions import ask

KINDS = get_args(QuestionType)
SPECIALS = {
    NOT_STATED: [
        "Not stated.",
        "**not stated**",
        "**Not stated**.",
        "** Not stated",
        '"not stated"',
        "`not_stated`",
        "NotMentioned",
        "Not stated in the documents",
        "not mentioned",
        "Not explicitly specified in the provided contract.",
        "Not provided in the sources",
        "Not stated (the contract is silent)",
        "Not stated – nothing covers backups.",
        "No information is given",
        "No information about backups",
        "No mention",
        "No mention of insurance in the agreement.",
        "The document does not say.",
        "The agreement is silent on this",
        "None specified",
    ],
    CONFLICTING: ["Conflicting", "conflicting: 30 days vs 90 days", "Conflicting information.", "The sources disagree"],
    UNCLEAR: [
        "Unclear, likely yes",
        "Unknown",
        "[***]",
        "Redacted.",
        "UNCLEAR",
        "Unclear (redacted)",
        "Unclear whether backups count",
        "_unclear_",
        "Cannot be determined",
    ],
    NOT_APPLICABLE: ["N/A", "n/a.", "N.A.", "Not applicable", "Not applicable: no data is stored"],
}


@pytest.mark.parametrize(("special", "text"), [(key, text) for key, texts in SPECIALS.items() for text in texts])
def test_special_answers_are_recognised_for_every_type(special, text):
    assert {parse_answer(ask(kind), text) for kind in KINDS} == {Value(special)}


@pytest.mark.parametrize(
    "text",
    [
        "Not specified fees are waived",
        "Conflicting terms are void",
        "Unclear terms are read against the drafter",
        "Not applicable to affiliates",
        "Not stated for backups; 30 days for cases",
        "Not specified, but cases are kept for a month",
        "Not specified for backups",
        "Not stated; cases are kept for 30 days",
        "No information may be shared",
        "No information about customers leaves the EU",
        "No mention of the Agreement may be made in public",
        "The agreement does not specify a cap, so liability is unlimited",
        "Not available",
        "None",
        "NASA",
    ],
)
def test_an_answer_that_only_begins_like_a_special_one_is_kept(text):
    assert parse_answer(ask(), text).text == text
    assert parse_answer(ask("yes_no"), text).text in (text, UNCLEAR)


@pytest.mark.parametrize(
    ("kind", "text", "qualified"),
    [
        ("yes_no", "Yes, if notice is given", True),
        ("yes_no", "Yes (partially)", True),
        ("yes_no", "Yes (conflicting)", True),
        ("yes_no", "No, unless the customer consents", True),
        ("yes_no", "No, only planned", True),
        ("yes_no", "Yes, with AES-256", True),
        ("choice", "EU, except backups", True),
        ("choice", "Only on request", False),
        ("choice", "other: only in Brazil", False),
        ("number", "30 days; the policy doesn't mention backups", True),
        ("text", "30 days if not specified in the order", False),
        ("text", "Only with consent", False),
    ],
)
def test_a_dropped_condition_or_an_admitted_gap_is_noted(kind, text, qualified):
    question = ask(kind, choices="EU|Only on request" if kind == "choice" else "")
    assert parse_answer(question, text).qualified is qualified


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("Yes", "yes"),
        ("**YES.**", "yes"),
        ("Yes, after closure", "yes"),
        ("Yes if notice is given", "yes"),
        ("Yes, no later than 30 days", "yes"),
        ("TRUE", "yes"),
        ("No.", "no"),
        ("No – only with consent", "no"),
        ("No (clause 4)", "no"),
        ("No. It is forbidden.", "no"),
        ("No, not mentioned", NOT_STATED),
        ("No (the contract does not say)", NOT_STATED),
    ],
)
def test_yes_and_no_become_canonical(text, answer):
    assert parse_answer(ask("yes_no"), text).text == answer


@pytest.mark.parametrize(
    "text",
    [
        "yes and no",
        "Yes/No",
        "Yes for cases, no for backups",
        "No for staff; yes for agents",
        "No later than May",
        "No-one knows",
        "No. 5 applies",
        "Yesterday",
        "Partly",
    ],
)
def test_what_is_neither_yes_nor_no_stays_as_written(text):
    assert parse_answer(ask("yes_no"), text).text == text


@pytest.mark.parametrize(
    ("choices", "text", "answer"),
    [
        ("Mutual|One-way", "one way.", "One-way"),
        ("Mutual|One-way", "**MUTUAL** (see clause 2)", "Mutual"),
        ("Mutual|One-way", "Mutual, or one-way for pricing", "Mutual, or one-way for pricing"),
        ("Mutual|One-way", "Other: Three-way", "other: Three-way"),
        ("Mutual|One-way", "Other (three-way)", "other: three-way"),
        ("Mutual|One-way", "not mutual", "not mutual"),
        ("Yes|Yes, with consent|No", "yes, with consent (clause 2)", "Yes, with consent"),
        ("C|C++|C#", "c++", "C++"),
        ("A|A-", "a-", "A-"),
        ("Yes|No|N/A", "not applicable", "N/A"),
        ("Yes|No|Not mentioned", "Not mentioned", NOT_STATED),
        ("Yes|No", "No (not mentioned)", NOT_STATED),
        ("Yes|No|Unknown", "unknown", "Unknown"),
        ("Provided|Not provided", "Not provided (clause 2)", "Not provided"),
        ("Yes|No", "Not provided", UNCLEAR),
    ],
)
def test_a_choice_is_spelled_as_the_job_spells_it(choices, text, answer):
    assert parse_answer(ask("choice", choices=choices), text).text == answer


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("Acme, Inc. | **Beta Ltd** | acme, inc.", "Acme, Inc.|Beta Ltd"),
        ("- Acme\n- Beta\n", "Acme|Beta"),
        ("| EU | US |", "EU|US"),
    ],
)
def test_list_items_are_joined_by_bars(text, answer):
    assert parse_answer(ask("list"), text).text == answer


def test_tidying_keeps_redactions_and_abbreviations():
    assert parse_answer(ask(), " [***] days, or  [***] for Acme Inc.").text == "[***] days, or [***] for Acme Inc."


@pytest.mark.parametrize(
    ("text", "number", "unit"),
    [
        ("30 days after closure", 30, "days"),
        ("thirty (30) days", 30, "days"),
        ("30 (thirty) calendar days", 30, "days"),
        ("a 30-day period (Section 4.2)", 30, "days"),
        ("30 days from 1 March 2024", 30, "days"),
        ("one hundred and eighty days", 180, "days"),
        ("one (1) year", 1, "years"),
        ("two and a half years", 2.5, "years"),
        ("5 business days for a third party", 5, "business days"),
        ("thirty seconds", 30, "seconds"),
        ("a thirty-second timeout", None, None),
        ("$1.5 million", 1_500_000, "$"),
        ("US$2M", 2_000_000, "USD"),
        ("One Million Dollars ($1,000,000)", 1_000_000, "$"),
        ("two million five hundred thousand euros", 2_500_000, "EUR"),
        ("1.234,56 €", 1234.56, "EUR"),
        ("CHF 1'000", 1000, "CHF"),
        ("£10k", 10_000, "GBP"),
        ("₹1,00,000", 100_000, "INR"),
        ("$100/month", 100, "$ per month"),
        ("$5 per user per month", 5, "$ per user per month"),
        ("8 hours a day", 8, "hours per day"),
        ("30 days (business days)", 30, "business days"),
        ("500 milliseconds", 500, "milliseconds"),
        ("3 billing cycles", 3, "billing"),
        ("1,000%", 1000, "%"),
        ("99.9%", 99.9, "%"),
        ("99.999 per cent", 99.999, "%"),
        ("1 1/2%", 1.5, "%"),
        ("five percent (5%)", 5, "%"),
        ("0.125", 0.125, None),
        ("1,234", 1234, None),
        ("1 000 000", 1_000_000, None),
        ("-5", -5, None),
        ("12 seats", 12, "seats"),
        ("30m", 30, "m"),
        ("10 U.S. states", 10, None),
        ("one", 1, None),
        ("zero", 0, None),
    ],
)
def test_a_number_is_read_with_its_unit(text, number, unit):
    assert parse_answer(ask("number"), text) == Value(text, number, unit)


@pytest.mark.parametrize(
    "text",
    [
        "1.234",
        "30-60 days",
        "30 to 60 days",
        "between one and three years",
        "30 days or 90 days",
        "thirty (60) days",
        "3.1.2",
        "24/7",
        "Q4",
        "5 March 2019",
        "the 5th business day",
        "half a million",
        "€1,5 Mio",
        "€2 Millionen",
        "$5 millones",
        "¥500万",
        "99,999 %",
        "30 days to a year",
        "a week or 10 days",
        "30 days for logs, forever for backups",
        "not 30 days",
        "indefinitely",
    ],
)
def test_a_number_is_never_guessed(text):
    assert parse_answer(ask("number"), text) == Value(text)


@given(st.integers(0, 10**12), st.integers(0, 99))
def test_any_formatted_amount_is_read_back(whole, cents):
    for text in (f"${whole:,}.{cents:02}", f"{whole}.{cents:02} USD"):
        assert parse_answer(ask("number"), text).number == float(f"{whole}.{cents:02}")


PIECES = "yes no not stated one thirty hundred million half and a 0 5 30 2019 1.234 , . - / ( ) | ** $ % ½ ٣ ² "
PIECES += "march may first days months per up to other:"
TEXTS = st.text() | st.lists(
    st.sampled_from([*PIECES.split(), " ", " ", "\n"]).flatmap(lambda p: st.sampled_from([p, p + " "]))
).map("".join)


@given(TEXTS, TEXTS)
def test_any_text_has_a_value_equals_itself_and_is_held_by_itself(text, other):
    for kind in KINDS:
        question = ask(kind, choices="a|b" if kind == "choice" else "")
        assert "\n" not in parse_answer(question, text).text
        assert same_answer(question, text, text)
        assert same_answer(question, text, other) == same_answer(question, other, text)
    assert meets(ask(expect="<= 30 days"), parse_answer(ask(), text)) in (True, False, None)
    assert not is_calculated(text, [other, text])
