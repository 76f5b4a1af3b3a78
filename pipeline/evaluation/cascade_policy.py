"""Chooses and certifies the cascade's routes from samples. Pure.

Three hypotheses are tested, each fixed before the subjects that test it are seen, and their error rates add up to 5%:
the cheapest routes on a first sample; if that fails, the same routes on both samples; or routes that were chosen from
the first sample, on the second sample alone. Moving a question to `full` needs no test: it only removes disagreements.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import Literal, NamedTuple

from pipeline.domain.cascade import Route
from pipeline.evaluation.cascade_bounds import Cluster, estimate_disagreement, is_shown_to_exceed

ARRIVALS_PER_SAMPLE = 10  # of the subjects that arrive after certification, one in this many is sampled
_FIRST_ALPHA = 0.03
_SECOND_ALPHA = 0.01
_MONITORING_ALPHA = 0.05
_WEAK_QUESTION_ALPHA = 0.02  # low, because a job has many questions and one `full` route costs most of the saving
_MIN_QUESTION_SAMPLE = 10
_MAX_OBSERVATIONS = 2_000


class Observation(NamedTuple):
    """One sampled subject. Questions are identified by their index in `Calibration.routes`."""

    answered: Sequence[int]  # by the full read, or by the cascade alone
    missed: Sequence[int]
    different: Sequence[int]


@dataclass(frozen=True, slots=True, kw_only=True)
class Calibration:
    routes: tuple[Route, ...]
    population_size: int
    status: Literal["first_sample", "second_sample", "certified", "failed"] = "first_sample"
    observations: tuple[Observation, ...] = ()
    monitored_count: int = 0  # the last observations, made after certification
    disagreement: float | None = None
    upper_bound: float | None = None
    second_sample_size: int = 0


class QuestionCounts(NamedTuple):
    answered: Counter[int]
    missed: Counter[int]
    disagreed: Counter[int]


def get_sample_size(max_disagreement: float) -> int:
    """Return twice the subjects that rule out, at 95%, that `max_disagreement` of all subjects are entirely wrong."""
    return max(ceil(6 / max_disagreement), 20)


def count_by_question(observations: Sequence[Observation]) -> QuestionCounts:
    counts = QuestionCounts(Counter(), Counter(), Counter())
    for observation in observations:
        counts.answered.update(observation.answered)
        counts.missed.update(observation.missed)
        counts.disagreed.update([*observation.missed, *observation.different])
    return counts


def evaluate_sample(
    calibration: Calibration, sample: Sequence[Observation], max_disagreement: float, available_count: int
) -> Calibration:
    """Return the next state after a first or second sample. `available_count` subjects are left for a second one."""
    is_first = calibration.status == "first_sample"
    observations = (*calibration.observations, *sample)
    alpha = _FIRST_ALPHA if is_first else _SECOND_ALPHA
    estimate = estimate_disagreement(_to_clusters(observations), alpha)
    calibration = replace(
        calibration, observations=observations, disagreement=estimate.share, upper_bound=estimate.upper_bound
    )
    is_certified = estimate.upper_bound <= max_disagreement
    if is_first and available_count >= len(sample) // 2:
        routes = _select_routes(calibration, max_disagreement, is_certified=is_certified)
        needs_test = any(new == "passages" != old for new, old in zip(routes, calibration.routes, strict=True))
        if (needs_test or not is_certified) and set(routes) != {"full"}:
            needed_count = ceil(len(sample) * (25 / max_disagreement / max(estimate.effective_size, 1) - 1))
            return replace(
                calibration,
                status="second_sample",
                routes=routes,
                observations=observations if routes == calibration.routes else (),
                second_sample_size=min(max(needed_count, len(sample)), available_count),
            )
    if not is_certified:
        return fail_calibration(calibration)
    weak_indexes = _find_weak_questions(observations, max_disagreement)
    routes = _route_to_full(calibration.routes, weak_indexes, observations, max_disagreement)
    return replace(calibration, status="certified", routes=routes)


def evaluate_arrivals(calibration: Calibration, sample: Sequence[Observation], max_disagreement: float) -> Calibration:
    """Return the state after a sample of subjects that arrived since certification. Routes only become safer."""
    observations = (*calibration.observations, *sample)[-_MAX_OBSERVATIONS:]
    monitored_count = calibration.monitored_count + len(sample)
    recent = observations[-min(monitored_count, get_sample_size(max_disagreement)) :]
    weak_indexes = _find_weak_questions(sample, max_disagreement) | _find_weak_questions(recent, max_disagreement)
    routes = _route_to_full(calibration.routes, weak_indexes, recent, max_disagreement)
    # Earlier subjects keep their routes, and so their disagreements; the new ones take `routes`.
    published = (*observations[: -len(sample)], *(_apply_routes(observation, routes) for observation in sample))
    calibration = replace(calibration, routes=routes, observations=published, monitored_count=monitored_count)
    calibration = _update_bound(calibration, max_disagreement)
    remaining = count_by_question([_apply_routes(observation, routes) for observation in recent])
    has_drifted = is_shown_to_exceed(
        remaining.disagreed.total(), remaining.answered.total(), max_disagreement, _WEAK_QUESTION_ALPHA
    )
    return fail_calibration(calibration) if has_drifted else calibration


def restrict_calibration(calibration: Calibration, indexes: Sequence[int], max_disagreement: float) -> Calibration:
    """Return a certified `calibration` for the questions at `indexes` alone, renumbered in that order."""
    new_indexes = {old_index: new_index for new_index, old_index in enumerate(indexes)}
    observations = tuple(
        Observation(*([new_indexes[index] for index in field if index in new_indexes] for field in observation))
        for observation in calibration.observations
    )
    routes = tuple(calibration.routes[index] for index in indexes)
    return _update_bound(replace(calibration, routes=routes, observations=observations), max_disagreement)


def fail_calibration(calibration: Calibration) -> Calibration:
    routes: tuple[Route, ...] = ("full",)
    return replace(calibration, status="failed", routes=routes * len(calibration.routes))


def _update_bound(calibration: Calibration, max_disagreement: float) -> Calibration:
    """Weight each observation by the subjects that it stands for, and fail if the bound exceeds `max_disagreement`."""
    observations = calibration.observations
    initial_count = max(len(observations) - calibration.monitored_count, 0)
    initial_clusters = _to_clusters(observations[:initial_count], calibration.population_size / max(initial_count, 1))
    clusters = [*initial_clusters, *_to_clusters(observations[initial_count:], ARRIVALS_PER_SAMPLE)]
    estimate = estimate_disagreement(clusters, _MONITORING_ALPHA)
    calibration = replace(calibration, disagreement=estimate.share, upper_bound=estimate.upper_bound)
    return fail_calibration(calibration) if estimate.upper_bound > max_disagreement else calibration


def _select_routes(calibration: Calibration, max_disagreement: float, *, is_certified: bool) -> tuple[Route, ...]:
    """Make the weak questions safer, and then the worst of the rest until the remainder is likely to be certified."""
    counts = count_by_question(calibration.observations)
    demoted = _find_weak_questions(calibration.observations, max_disagreement)
    # Just above the limit, chance is as likely a cause as the routes, and a larger sample is the cheaper remedy.
    remaining_count = sum(count for index, count in counts.disagreed.items() if index not in demoted)
    if not is_certified and remaining_count > 0.7 * max_disagreement * counts.answered.total():
        for index, count in counts.disagreed.most_common():
            if index not in demoted and remaining_count > 0.4 * max_disagreement * counts.answered.total():
                demoted.add(index)
                remaining_count -= count
    # `model` corrects a wrong answer from the cited passages, but cannot find a passage that was not cited.
    routes: Mapping[int, Route] = {
        index: "passages"
        for index in demoted
        if calibration.routes[index] == "cheap" and 2 * counts.missed[index] < counts.disagreed[index]
    }
    candidates = tuple(routes.get(index, route) for index, route in enumerate(calibration.routes))
    return _route_to_full(candidates, demoted - routes.keys(), calibration.observations, max_disagreement)


def _find_weak_questions(observations: Sequence[Observation], max_disagreement: float) -> set[int]:
    counts = count_by_question(observations)
    return {
        index
        for index, count in counts.disagreed.items()
        if is_shown_to_exceed(count, counts.answered[index], max_disagreement, _WEAK_QUESTION_ALPHA)
    }


def _route_to_full(
    routes: tuple[Route, ...], indexes: set[int], observations: Sequence[Observation], max_disagreement: float
) -> tuple[Route, ...]:
    """Once `model` reads every subject for one question, a doubtful question joins it at the cost of its output."""
    if not indexes:
        return routes
    counts = count_by_question(observations)
    return tuple(
        "full"
        if index in indexes
        or counts.answered[index] < _MIN_QUESTION_SAMPLE
        or counts.disagreed[index] > max_disagreement * counts.answered[index]
        else route
        for index, route in enumerate(routes)
    )


def _apply_routes(observation: Observation, routes: Sequence[Route]) -> Observation:
    return observation._replace(
        missed=[index for index in observation.missed if routes[index] != "full"],
        different=[index for index in observation.different if routes[index] != "full"],
    )


def _to_clusters(observations: Sequence[Observation], weight: float = 1.0) -> list[Cluster]:
    return [Cluster(len(one.missed) + len(one.different), len(one.answered), weight) for one in observations]
