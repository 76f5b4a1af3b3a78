"""The categorical attributes of a finding, by which the report colours, counts and filters it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pipeline.publish.states import GROUPS, SIGNED_OFF, STATES, Group, get_state

type FacetFilter = Mapping[str, Sequence[str]]  # a profile matches if it has one of the values of every facet

FACET_VALUES: Mapping[str, Mapping[str, str]] = {
    "outcome": {"fail": "Fail", "undecided": "Undecided", "pass": "Pass", "waived": "Waived", "none": "Not graded"},
    "severity": {"critical": "Critical", "high": "High", "medium": "Medium", "low": "Low", "none": "No severity"},
    "status": {name: state.label for name, state in STATES.items()},
    "review": {
        "none": "Not reviewed",
        "awaiting_sign_off": "Awaits another sign-off",
        "disputed": "Disputed",
        "stale": "Changed since its review",
        "expect_changed": "Expectation changed since its review",
        "accepted": "Accepted as read",
        "corrected": "Corrected",
        "rejected": "Rejected",
        "waived": "Risk waived",
    },
    "flag": {
        "weak": "Weak evidence",
        "inferred": "Inferred",
        "calculated": "Calculated",
        "scan": "Read from a scan",
        "uncertain_layout": "Uncertain layout",
        "changed": "Changed",
        "new": "New",
    },
}
SIGNED_OFF_REVIEWS = (*sorted(SIGNED_OFF), "waived")
OPEN_REVIEWS = tuple(review for review in FACET_VALUES["review"] if review not in SIGNED_OFF_REVIEWS)
GROUP_FILTERS: Mapping[Group, FacetFilter] = {
    group: {"status": [name for name, state in STATES.items() if state.group == group and name != "not_applicable"]}
    for group in GROUPS
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Profile:
    outcome: str
    severity: str
    status: str  # the finding's, unless a reviewer overruled it
    review: str
    flag: tuple[str, ...]
    is_signed_off: bool

    def get_values(self, facet: str) -> tuple[str, ...]:
        return self.flag if facet == "flag" else (getattr(self, facet),)

    def matches(self, facet_filter: FacetFilter) -> bool:
        return all(any(value in values for value in self.get_values(facet)) for facet, values in facet_filter.items())


def get_display_state(finding: Mapping[str, Any]) -> tuple[str, str]:
    """Return the `status` and the `outcome` of the finding's profile."""
    status = get_state(finding["status"], finding["review"], answered=finding["answer"] is not None)
    # A format 1 table has `meets` and no `outcome`.
    return status, finding["outcome"] or (
        "fail" if finding["meets"] is False and status != "not_applicable" else "none"
    )


def build_profile(finding: Mapping[str, Any], *, ocr: bool, layout_uncertain: bool, expect_changed: bool) -> Profile:
    """`ocr` and `layout_uncertain` are true if they are for any of the finding's evidence rows."""
    has_answer = finding["answer"] is not None
    status, outcome = get_display_state(finding)
    review = finding["review"] or ("waived" if outcome == "waived" else "none")
    is_verified = review in SIGNED_OFF
    if is_verified and expect_changed and outcome == "fail":
        review = "expect_changed"
    weaknesses = {
        "inferred": finding["basis"] == "inferred",
        "calculated": finding["basis"] == "calculated",
        "scan": ocr,
        "uncertain_layout": layout_uncertain,
    }
    flags = {
        "weak": has_answer and not is_verified and (status != "supported" or any(weaknesses.values())),
        **weaknesses,
        "changed": finding["change"] == "changed",
        "new": finding["change"] == "new",
    }
    return Profile(
        outcome=outcome,
        severity=finding["severity"] or "none",
        status=status,
        review=review,
        flag=tuple(flag for flag, is_set in flags.items() if is_set),
        is_signed_off=review in SIGNED_OFF_REVIEWS,
    )


class AttentionItem(NamedTuple):
    label: str
    advice: str
    view: FacetFilter


def _build_open_item(label: str, advice: str, **facets: str) -> AttentionItem:
    return AttentionItem(label, advice, {"review": OPEN_REVIEWS} | {name: (value,) for name, value in facets.items()})


ATTENTION_ITEMS = (
    _build_open_item("Fails its expectation", "Confirm it, then raise it or waive it.", outcome="fail"),
    _build_open_item("Sources disagree", "Decide which is in force.", status="contested"),
    _build_open_item("Reviewers disagree", "Another reviewer settles it.", review="disputed"),
    _build_open_item("Inferred, not stated", "Check that the quotes justify the answer.", flag="inferred"),
    _build_open_item("Answer withheld", "Read the documents yourself.", status="unsupported"),
    _build_open_item("Quoted from a scan", "Compare the quote with the page.", flag="scan"),
    _build_open_item("Uncertain layout", "Compare the quote with the page.", flag="uncertain_layout"),
    _build_open_item("Changed since its review", "Review it again.", review="stale"),
    _build_open_item("Awaits another sign-off", "A second reviewer decides.", review="awaiting_sign_off"),
    _build_open_item("Passages found, no answer", "Read the quotes and decide.", status="unclear"),
    _build_open_item("Pages could not be read", "Get a readable copy.", status="unreadable"),
    _build_open_item("Request failed", "Run with --retry-failed.", status="failed"),
    AttentionItem("Fails, confirmed in review", "Raise it.", {"outcome": ("fail",), "review": SIGNED_OFF_REVIEWS}),
)


def rank_profile(profile: Profile) -> int:
    """Return a sort key for a reader of the report: failures by severity, then `ATTENTION_ITEMS`, then the rest."""
    item_indexes = (index for index, item in enumerate(ATTENTION_ITEMS) if profile.matches(item.view))
    item_index = 0 if profile.outcome == "fail" else next(item_indexes, len(ATTENTION_ITEMS))
    severities = list(FACET_VALUES["severity"])
    return item_index * len(severities) + severities.index(profile.severity)
