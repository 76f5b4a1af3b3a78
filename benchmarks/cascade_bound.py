"""How often the cascade certifies routes whose true disagreement exceeds the bound. Statistical; no request is sent.

Run with `python -m benchmarks.cascade_bound`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from pipeline.domain.cascade import Route
from pipeline.evaluation.cascade_policy import Calibration, Observation, evaluate_sample, get_sample_size

MAX_DISAGREEMENT = 0.05
POPULATION_SIZE = 2_000


@dataclass(frozen=True, slots=True, kw_only=True)
class Scenario:
    name: str
    presence: Sequence[float]  # for each question, the share of subjects that answer it
    miss_rates: Sequence[float]  # no route but `full` recovers a miss
    error_rates: Sequence[float] = ()  # wrong answers, which `passages` corrects
    bad_subject_share: float = 0.0  # subjects in which every answer is missed

    def get_rate(self, index: int, route: Route) -> float:
        """Return the probability of a disagreement in an ordinary subject."""
        error_rate = self.error_rates[index] if self.error_rates and route == "cheap" else 0.0
        return self.miss_rates[index] + error_rate

    def compute_disagreement(self, routes: Sequence[Route]) -> float:
        bad = self.bad_subject_share
        rates = [0 if route == "full" else bad + (1 - bad) * self.get_rate(i, route) for i, route in enumerate(routes)]
        return sum(share * rate for share, rate in zip(self.presence, rates, strict=True)) / sum(self.presence)

    def draw_subject(self, routes: Sequence[Route], random: Random) -> Observation:
        is_bad = random.random() < self.bad_subject_share
        answered = [index for index, share in enumerate(self.presence) if random.random() < share]
        draws = [(index, random.random()) for index in answered if routes[index] != "full"]
        missed = [index for index, draw in draws if is_bad or draw < self.miss_rates[index]]
        different = [
            index for index, draw in draws if index not in missed and draw < self.get_rate(index, routes[index])
        ]
        return Observation(answered, missed, different)


_VARIED = [0.05 + 0.7 * (index / 40) ** 2 for index in range(41)]
NEAR_THRESHOLD = [
    Scenario(name="independent misses, 5.1%", presence=[0.5] * 12, miss_rates=[0.051] * 12),
    Scenario(name="one question, 5.1%", presence=[0.9], miss_rates=[0.051]),
    Scenario(name="whole subjects, 5.1%", presence=[0.5] * 12, miss_rates=[0.0] * 12, bad_subject_share=0.051),
    Scenario(name="2% and whole subjects", presence=_VARIED, miss_rates=[0.02] * 41, bad_subject_share=0.032),
    Scenario(name="41 questions, 5.5%", presence=_VARIED, miss_rates=[0.055] * 41),
    Scenario(name="uneven questions", presence=[0.5] * 12, miss_rates=[0.02, 0.06, 0.09] * 4),
    Scenario(name="misses and errors", presence=[0.5] * 12, miss_rates=[0.035] * 12, error_rates=[0.0, 0.04] * 6),
]
WELL_BELOW_THRESHOLD = [
    Scenario(name="41 questions, 1.5%", presence=_VARIED, miss_rates=[0.015] * 41),
    Scenario(name="12 questions, 1.5%", presence=[0.5] * 12, miss_rates=[0.015] * 12),
    Scenario(name="4 questions, 1.5%", presence=[0.6] * 4, miss_rates=[0.015] * 4),
    Scenario(name="3 of 12 at 45%", presence=[0.5] * 12, miss_rates=[0.45] * 3 + [0.015] * 9),
    Scenario(name="3 rare of 41 at 45%", presence=_VARIED, miss_rates=[0.015] * 8 + [0.45] * 3 + [0.015] * 30),
]


def simulate_calibration(scenario: Scenario, seed: int) -> tuple[Calibration, int]:
    """Return the final calibration and the number of subjects sampled."""
    random, first_size = Random(seed), get_sample_size(MAX_DISAGREEMENT)
    routes: tuple[Route, ...] = ("cheap",)
    calibration = Calibration(routes=routes * len(scenario.presence), population_size=POPULATION_SIZE)
    sampled_count = 0
    while calibration.status in ("first_sample", "second_sample"):
        size = calibration.second_sample_size or first_size
        sample = [scenario.draw_subject(calibration.routes, random) for _ in range(size)]
        calibration = evaluate_sample(calibration, sample, MAX_DISAGREEMENT, available_count=5 * first_size)
        sampled_count += size
    return calibration, sampled_count


def main(simulation_count: int = 1_000) -> None:
    print("| scenario | bound broken | no `full` route | mean sample |\n|---|---|---|---|")
    for scenario in [*NEAR_THRESHOLD, *WELL_BELOW_THRESHOLD]:
        results = [simulate_calibration(scenario, seed) for seed in range(simulation_count)]
        broken = sum(scenario.compute_disagreement(result.routes) > MAX_DISAGREEMENT for result, _ in results)
        cheap = sum("full" not in result.routes for result, _ in results)
        mean_size = sum(size for _, size in results) / simulation_count
        print(
            f"| {scenario.name} | {broken / simulation_count:.1%} | {cheap / simulation_count:.1%} | {mean_size:.0f} |"
        )


if __name__ == "__main__":
    main()
