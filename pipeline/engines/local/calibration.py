"""How likely a reading is to be right, and how likely it must be before it is given as an answer."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import expit

TARGET_ACCURACY = 0.9  # the share of held-out decisions that must be right, over all the questions
MIN_TOTAL_DECISIONS = 10
# One question has few examples, so at the floor it is shut out only by a result that is plainly worse than the rest.
MIN_DECISIONS_AT_FLOOR, MIN_ACCURACY_AT_FLOOR = 4, 0.8
MIN_DECISIONS_ABOVE_FLOOR = 8  # above the floor, where a threshold is picked for its good result and so proves less
_OFFSET_SCALE = 0.2  # holds a question's own offset down, so that it takes many examples to move
_L2_PENALTY = 1 / 30


class Trial(NamedTuple):
    """One reading of an example by a model that had not seen it."""

    question: str
    signals: list[float]
    outcome: bool


@dataclass(frozen=True, slots=True)
class Curve:
    """One for all the questions, since none has enough examples for its own."""

    weights: list[float] = field(default_factory=list)
    offsets: dict[str, float] = field(default_factory=dict)

    def predict_probability(self, question: str, signals: list[float]) -> float:
        if question not in self.offsets:
            return 0.0
        return float(expit(np.dot(self.weights, signals) + self.offsets[question]))


def fit_curve(trials: Sequence[Trial]) -> Curve:
    from sklearn.linear_model import LogisticRegression

    if len(trials) < MIN_TOTAL_DECISIONS:
        return Curve()
    questions = sorted({trial.question for trial in trials})
    rows = np.array([[*t.signals, *(_OFFSET_SCALE * (t.question == q) for q in questions)] for t in trials])
    # The average reading is added as both right and wrong, so that examples
    # which were all read rightly, or all wrongly, still give a curve.
    rows = np.vstack([rows, rows.mean(axis=0), rows.mean(axis=0)])
    curve = LogisticRegression(alpha=_L2_PENALTY, max_iter=1000).fit(rows, [*(t.outcome for t in trials), True, False])
    weights, offsets = np.split(curve.coef_[0], [len(trials[0].signals)])
    return Curve(
        weights.tolist(), dict(zip(questions, (curve.intercept_[0] + _OFFSET_SCALE * offsets).tolist(), strict=True))
    )


def find_min_threshold(outcomes: Sequence[tuple[float, bool]], floor: float) -> float | None:
    """The least confidence, from `floor` up, at which one question's decisions were many and right enough."""
    for threshold in (floor, *sorted(confidence for confidence, _ in outcomes if confidence > floor)):
        passed = [right for confidence, right in outcomes if confidence >= threshold]
        min_count, share = (
            (MIN_DECISIONS_AT_FLOOR, MIN_ACCURACY_AT_FLOOR)
            if threshold == floor
            else (MIN_DECISIONS_ABOVE_FLOOR, TARGET_ACCURACY)
        )
        if len(passed) >= min_count and sum(passed) / len(passed) >= share:
            return threshold
    return None
