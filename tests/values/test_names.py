"""`!=` and `excludes` pass only on names that are known to differ from the target."""

import pytest

from pipeline.domain.values import meets, parse_answer
from tests.values.questions import ask


def evaluate_answer(expect, answer):
    question = ask("list" if expect.startswith(("includes", "excludes")) else "text", expect=expect)
    value = parse_answer(question, answer)
    result = meets(question, value)
    return None if result and value.qualified else result


@pytest.mark.parametrize(
    ("target", "answer"),
    [
        ("Amazon Web Services", "AWS"),
        ("Amazon Web Services", "Amazon.com, Inc."),
        ("AWS", "Amazon Web Services, Inc."),
        ("Alibaba Cloud", "Alibaba (hosting)"),
        ("Alibaba", "Alibába"),
        ("Alibaba", "阿里云"),
        ("US", "United States"),
        ("China", "CN"),
        ("China", "Asia"),
        ("China", "worldwide"),
        ("New York", "State of NY"),
        ("Delaware", "Del."),
        ("Delaware", "Wilmington, DE"),
        *[("Delaware", gap) for gap in ("Silent", "Withheld", "Left blank", "Nicht angegeben", "Customer's state")],
    ],
)
def test_alias_broader_name_or_gap_does_not_show_that_target_is_absent(target, answer):
    assert evaluate_answer(f"!= {target}", answer) is None
    assert evaluate_answer(f"excludes {target}", f"Germany | {answer}") is None


@pytest.mark.parametrize(
    "item",
    ["a cloud provider", "12 further vendors", "Stripe (excerpt)", "Stripe et al", "und weitere", "various", "other"],
)
def test_list_with_unnamed_items_excludes_nothing(item):
    assert evaluate_answer("excludes Alibaba", f"AWS | {item}") is None


@pytest.mark.parametrize(
    "answer", ["SOC 2 | expired", "SOC 2 | in progress", "Pursuing ISO 27001 | SOC 2", "Revoked:\n- SOC 2"]
)
def test_list_with_a_status_includes_nothing(answer):
    assert evaluate_answer("includes SOC 2", answer) is None


@pytest.mark.parametrize("answer", ["Delaware?", "Delaware*", "~~Delaware~~", "Delaware...", "Delaware ❌"])
def test_uncertainty_mark_qualifies_a_matching_answer(answer):
    assert evaluate_answer("Delaware", answer) is None


@pytest.mark.parametrize(
    ("expect", "answer", "expected"),
    [
        ("Delaware", "the laws of the State of Delaware", True),
        ("Delaware", "Delaware, USA", True),
        ("!= Delaware", "Delaware law", False),
        ("!= Delaware", "Ontario, Canada", True),
        ("!= Delaware", "Texas (clause 9)", True),
        ("!= Delaware", "Texas (disputes)", None),
        ("!= United States", "United Kingdom", True),
        ("excludes China", "Chile | European Union", True),
        ("excludes Alibaba", "Atlassian | Acme Partners | Société Générale", True),
    ],
)
def test_plain_name_is_compared(expect, answer, expected):
    assert evaluate_answer(expect, answer) is expected
