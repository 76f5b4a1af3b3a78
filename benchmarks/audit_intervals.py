"""How often the audit's 95% intervals hold the true error rate, in simulated jobs whose errors are known.

Run: python -m benchmarks.audit_intervals [AUDITS]
"""

import random
import sys
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache
from statistics import fmean
from typing import NamedTuple

from pipeline.evaluation.intervals import Stratum, stratified_interval
from pipeline.evaluation.sampling import Segment, choose_positions, compute_sample_sizes

BOUND = 0.05
QUESTIONS, TYPES = 20, ("pdf", "docx")


class Scenario(NamedTuple):
    findings: Mapping[str, int]  # by status
    error_rate: Callable[[str, int], float]  # by status and question


class Result(NamedTuple):
    sampled: int
    true_rate: float
    mean_estimate: float
    mean_width: float
    coverage: dict[str, float]  # of the whole, as "all", and of each status


SCENARIOS = {
    "one status": Scenario({"supported": 30_000}, lambda status, question: 0.06),
    "few errors": Scenario({"supported": 30_000, "partial": 2_000}, lambda status, question: 0.01),
    "a rare status is bad": Scenario(
        {"supported": 30_000, "partial": 1_200, "unchecked": 200},
        lambda status, question: 0.02 if status == "supported" else 0.5,
    ),
    "one question is always wrong": Scenario(
        {"supported": 30_000, "partial": 4_000}, lambda status, question: question == 7
    ),
    "five kinds of gap": Scenario(
        {"not_found": 50_000, "unclear": 3_000, "contested": 400, "unsupported": 1_500, "unreadable": 800},
        lambda status, question: 0.04 if status == "not_found" else 0.4,
    ),
    "a small job": Scenario({"supported": 240, "partial": 40}, lambda status, question: 0.1),
}


def simulate(scenario: Scenario, audits: int, seed: int) -> Result:
    chance = random.Random(seed)
    per_segment = {status: count // (QUESTIONS * len(TYPES)) for status, count in scenario.findings.items()}
    wrong = {
        Segment(status, str(question), kind): [
            chance.random() < scenario.error_rate(status, question) for _ in range(n)
        ]
        for status, n in per_segment.items()
        for question in range(QUESTIONS)
        for kind in TYPES
    }
    sizes = {segment: len(findings) for segment, findings in wrong.items()}
    populations = {status: n * QUESTIONS * len(TYPES) for status, n in per_segment.items()}
    errors = {status: sum(sum(wrong[s]) for s in wrong if s.status == status) for status in populations}
    total = sum(populations.values())
    truth = {"all": sum(errors.values()) / total} | {status: errors[status] / n for status, n in populations.items()}
    counts = compute_sample_sizes(populations, BOUND)

    interval = cache(stratified_interval)
    held: Counter[str] = Counter()
    estimates, widths = [], []
    for _ in range(audits):
        hits: Counter[str] = Counter()
        for segment, positions in choose_positions(sizes, counts, chance).items():
            hits[segment.status] += sum(wrong[segment][position] for position in positions)
        strata = {status: Stratum(populations[status], counts[status], hits[status]) for status in populations}
        limits = {"all": interval(tuple(strata.values()))} | {status: interval((s,)) for status, s in strata.items()}
        held.update(name for name, (low, high) in limits.items() if low - 1e-9 <= truth[name] <= high + 1e-9)
        estimates.append(sum(s.population * s.hits / s.sampled for s in strata.values()) / total)
        widths.append(limits["all"][1] - limits["all"][0])
    coverage = {name: held[name] / audits for name in truth}
    return Result(sum(counts.values()), truth["all"], fmean(estimates), fmean(widths), coverage)


if __name__ == "__main__":
    print("| scenario | sample | true rate | mean estimate | mean width | held, overall | held, worst status |")
    for name, scenario in SCENARIOS.items():
        result = simulate(scenario, int(sys.argv[1]) if len(sys.argv) > 1 else 2_000, seed=0)
        worst = min(result.coverage[status] for status in scenario.findings)
        shares = (result.true_rate, result.mean_estimate, result.mean_width, result.coverage["all"], worst)
        print(f"| {name} | {result.sampled} |", " | ".join(f"{share:.1%}" for share in shares), "|")
