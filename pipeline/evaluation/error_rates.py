"""Estimates how often the model is wrong, by question, status and basis, from reviews that are not a random sample.

The queue selects findings by status, basis and failure, so each such class has its own rate and is never inferred from
another. Reviewers also choose for themselves, for example by recording only what is wrong. That bias is measured
against audits, which are random, and removed. The model is a logistic regression with Gaussian priors, which shrink a
question with few reviews towards its class.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from pipeline.domain.reviews import ConfidenceKey

MIN_CLASS_REVIEW_COUNT = 20
# The prior standard deviation of each kind of effect, in log odds.
_PRIOR_DEVIATIONS = {"class": 3.0, "question": 0.7, "cell": 0.7, "selection": 2.0, "class_selection": 0.5}
_MAX_SWEEP_COUNT = 200
_TOLERANCE = 1e-3


class Observation(NamedTuple):
    key: ConfidenceKey
    is_random: bool  # drawn by an audit
    is_error: bool


type _Effect = tuple[str, Hashable]


def estimate_error_rates(
    observations: Iterable[Observation], question_ids: Iterable[str]
) -> dict[ConfidenceKey, float]:
    """Return a rate for each question in each class with at least `MIN_CLASS_REVIEW_COUNT` observations."""
    counts = Counter(observations)
    class_counts = Counter(observation.key[1:] for observation in counts.elements())
    effects = _fit_effects(counts)
    keys = [
        (question_id, *finding_class)
        for question_id in question_ids
        for finding_class, count in class_counts.items()
        if count >= MIN_CLASS_REVIEW_COUNT
    ]
    return {key: _logistic(sum(effects.get(effect, 0) for effect in _list_effects(key, False))) for key in keys}


def _list_effects(key: ConfidenceKey, is_selected: bool) -> list[_Effect]:
    selection: list[_Effect] = [("selection", None), ("class_selection", key[1:])] if is_selected else []
    return [("class", key[1:]), ("question", key[0]), ("cell", key), *selection]


def _fit_effects(counts: Counter[Observation]) -> dict[_Effect, float]:
    """Find the posterior mode by coordinate descent, with one bounded Newton step for each effect in a sweep."""
    observations = list(counts)
    audited_classes = {observation.key[1:] for observation in observations if observation.is_random}
    members: dict[_Effect, list[int]] = defaultdict(list)
    for index, (key, is_random, _) in enumerate(observations):
        # Without an audit of its class, the bias cannot be told from the rate, and the reviews are taken as they are.
        for effect in _list_effects(key, not is_random and key[1:] in audited_classes):
            members[effect].append(index)
    effects, log_odds = dict.fromkeys(members, 0.0), [0.0] * len(observations)
    for _ in range(_MAX_SWEEP_COUNT):
        largest_step = 0.0
        for effect, indexes in members.items():
            curvature = _PRIOR_DEVIATIONS[effect[0]] ** -2
            gradient = -effects[effect] * curvature
            for index in indexes:
                rate, count = _logistic(log_odds[index]), counts[observations[index]]
                gradient += count * (observations[index].is_error - rate)
                curvature += count * rate * (1 - rate)
            step = max(-1.0, min(1.0, gradient / curvature))
            effects[effect] += step
            for index in indexes:
                log_odds[index] += step
            largest_step = max(largest_step, abs(step))
        if largest_step < _TOLERANCE:
            break
    return effects


def _logistic(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))
