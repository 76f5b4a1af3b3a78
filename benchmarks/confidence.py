"""Compares `findings.confidence` with the true share of right findings, in simulated jobs with biased reviews.

Run: python -m benchmarks.confidence [JOBS]
"""

import random
import sys
from collections import defaultdict
from statistics import fmean
from typing import NamedTuple

from pipeline.domain.reviews import ConfidenceKey
from pipeline.evaluation.error_rates import Observation, estimate_error_rates

QUESTION_IDS = [f"question_{index}" for index in range(20)]
# By status, basis and failure: the findings for each question, and the typical error rate.
CLASSES = {
    ("supported", "stated", False): (400, 0.05),
    ("supported", "stated", True): (40, 0.3),
    ("partial", "inferred", False): (60, 0.6),
}


class Scenario(NamedTuple):
    review_rates: tuple[float, float, float]  # the share of each class that the queue's reviewers reach
    recorded_share: float  # of the right findings that they reach; they record every wrong one
    audit_size: int  # for each class


class Result(NamedTuple):
    """Means over all findings with an estimate."""

    true_rate: float
    estimate: float
    absolute_error: float
    naive_absolute_error: float  # of the share of overruled reviews for each question, status and basis


SCENARIOS = {
    "random reviews": Scenario((0.1, 0.1, 0.1), 1.0, 0),
    "failures first": Scenario((0.01, 1.0, 0.5), 1.0, 0),
    "mostly errors recorded, with an audit": Scenario((0.2, 1.0, 0.5), 0.2, 72),
    "mostly errors recorded, no audit": Scenario((0.2, 1.0, 0.5), 0.2, 0),
}


def simulate_job(scenario: Scenario, generator: random.Random) -> Result:
    true_rates: dict[ConfidenceKey, float] = {}
    observations = []
    for question_id in QUESTION_IDS:
        odds_ratio = generator.lognormvariate(0, 0.8)
        for (finding_class, (count, rate)), review_rate in zip(CLASSES.items(), scenario.review_rates, strict=True):
            key, odds = (question_id, *finding_class), odds_ratio * rate / (1 - rate)
            true_rates[key] = odds / (1 + odds)
            for _ in range(count):
                is_error = generator.random() < true_rates[key]
                is_random = generator.random() < scenario.audit_size / (count * len(QUESTION_IDS))
                if is_random or generator.random() < review_rate * (1 if is_error else scenario.recorded_share):
                    observations.append(Observation(key, is_random, is_error))
    estimates = estimate_error_rates(observations, QUESTION_IDS)
    outcomes = defaultdict(list)
    for observation in observations:
        outcomes[observation.key[:3]].append(observation.is_error)
    overall = [observation.is_error for observation in observations]
    rows = [
        (true_rates[key], rate, abs(rate - true_rates[key]), abs(fmean(outcomes[key[:3]] or overall) - true_rates[key]))
        for key, rate in estimates.items()
    ]
    weights = [CLASSES[key[1:]][0] for key in estimates]  # type: ignore[index]
    return Result(*(fmean(column, weights) for column in zip(*rows, strict=True)))


def simulate(scenario: Scenario, job_count: int, seed: int) -> Result:
    generator = random.Random(seed)
    return Result(*map(fmean, zip(*(simulate_job(scenario, generator) for _ in range(job_count)), strict=True)))


if __name__ == "__main__":
    print("| reviews | true rate | mean estimate | absolute error | of the plain share |")
    for name, scenario in SCENARIOS.items():
        result = simulate(scenario, int(sys.argv[1]) if len(sys.argv) > 1 else 100, seed=0)
        print(f"| {name} | {' | '.join(f'{value:.1%}' for value in result)} |")
