"""The cross-validation figures, and how a report words them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple, dataclass
from typing import Any

_WHO = "The local engine answered, not Claude: small models that ran without sending the documents anywhere."
_METHOD = (
    "Ten-fold cross-validation by subject. Each fold is scored by models trained without it, at confidence bars set "
    "from the other folds' outcomes. For answers and for `not stated`, the confidence floor is the first of three at "
    "which these same figures reach 90%, so above the lowest floor they are slightly flattering."
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Tally:
    findings: int = 0
    answered: int = 0
    answered_right: int = 0
    supported: int = 0  # answered, and passed by the check
    supported_right: int = 0
    not_stated: int = 0
    not_stated_right: int = 0

    def __add__(self, other: Tally) -> Tally:
        return Tally(
            **{name: own + more for (name, own), more in zip(asdict(self).items(), astuple(other), strict=True)}
        )

    def decided(self, *, checked: bool) -> tuple[int, int]:
        """How many findings were decided, and how many of those rightly."""
        given, right = (self.supported, self.supported_right) if checked else (self.answered, self.answered_right)
        return given + self.not_stated, right + self.not_stated_right


def build_scores(
    examples: int,
    tallies: Mapping[str, Tally],
    floor: Mapping[str, float | None] | None,
    left_out: Sequence[str],
    reworded: Sequence[str],
) -> dict[str, Any]:
    return {
        "examples": examples,
        "examples_left_out": list(left_out),
        "questions_reworded": list(reworded),
        "method": _METHOD,
        "confidence_floor": floor,
        "overall": asdict(sum(tallies.values(), Tally())),
        "questions": {question_id: asdict(tally) for question_id, tally in tallies.items()},
    }


def describe(scores: Mapping[str, Any], *, checked: bool) -> str:
    return " ".join(filter(None, (_WHO, _describe_performance(scores, checked), _describe_unused_labels(scores))))


def _describe_performance(scores: Mapping[str, Any], checked: bool) -> str:
    if not scores["examples"]:
        return "With no reviewed examples to learn from, it only finds the likeliest passages and decides nothing."
    learned = f"It learned from {_format_count(scores['examples'], 'reviewed example')}"
    overall = Tally(**scores["overall"])
    decided, right = overall.decided(checked=checked)
    if not decided:
        return (
            f"{learned}, but cross-validation did not show it right nine times in ten, "
            "so it only finds the likeliest passages and decides nothing."
        )
    return (
        f"{learned}; in cross-validation on them it decided {decided:,} of {overall.findings:,} findings and was right "
        f"on {right:,} of those ({100 * right // decided}%), and it will do worse on documents that are unlike them."
    )


def _describe_unused_labels(scores: Mapping[str, Any]) -> str:
    reasons = {"examples_left_out": "no readable document", "questions_reworded": "the question has been reworded"}
    unused = [f"{_format_names(scores[key])} ({reason})" for key, reason in reasons.items() if scores[key]]
    return f"It could not use the labels of {', or of '.join(unused)}." if unused else ""


def _format_names(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


def _format_count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
