"""The cascade's calibration, a stage of the whole job: draws samples, sends their extra requests, and sets routes."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from pipeline.analysis.comparison import Agreement, Comparison, compare_with_full_read
from pipeline.analysis.config import AnalysisConfig
from pipeline.analysis.routing import has_uncalibrated_answers, list_stored_routes, resolve_routes
from pipeline.analysis.subject import Routes, SubjectAnalysis
from pipeline.application.cascade_state import (
    CascadeState,
    FallbackCause,
    build_cascade_report,
    create_cascade_state,
    get_question_indexes,
    get_routes_by_id,
    load_cascade_state,
    save_cascade_state,
    shorten_key,
    shorten_keys,
)
from pipeline.domain import events
from pipeline.domain.attempts import Attempt, PlannedTask
from pipeline.domain.cascade import Route
from pipeline.domain.documents import Subject
from pipeline.domain.ids import digest
from pipeline.domain.task_specs import CALIBRATION_FLAG
from pipeline.evaluation import cascade_policy as policy
from pipeline.ledger import Ledger

# Of the bill of a full read of every subject. The promise is 15%; requests can cost more than their estimates.
_MAX_OVERHEAD_SHARE = 0.12
_MAX_COST_SHARE = 0.95  # routes that cost more than this share of a full read are not used
_MAX_SAMPLE_MULTIPLE = 6  # both samples together, in first-sample sizes
_COST_WINDOW_SIZE = 5  # sampled arrivals, over which the cost of the routes is averaged


class _SampledSubject(NamedTuple):
    subject: Subject
    comparison: Comparison
    reference_usd: float  # the full read, spent and planned
    overhead_usd: float  # the cascade beside it, spent and planned
    shared_usd: float  # the part of `reference_usd` that the cascade would pay too


class CascadeController:
    def __init__(
        self,
        ledger: Ledger,
        config: AnalysisConfig,
        load_attempts: Callable[[str], Sequence[Attempt]],
        estimate_cost: Callable[[PlannedTask], float],
        find_closed_ids: Callable[[Subject, Sequence[Attempt]], Set[str] | None],
    ) -> None:
        """`find_closed_ids` returns the questions that do not apply to a subject that is read in full, as published."""
        self._ledger = ledger
        self._config = config
        self._load_attempts = load_attempts
        self._estimate_cost = estimate_cost
        self._find_closed_ids = find_closed_ids
        self._names: dict[str, str] = {}  # by content key
        self._finished: dict[str, _SampledSubject] = {}
        self._set_state(load_cascade_state(ledger, config))

    @property
    def is_sampling(self) -> bool:
        return bool(self.state.sample_keys)

    def get_routes(self, analysis: SubjectAnalysis) -> Routes:
        key = analysis.subject.key
        if key in self.state.sample_keys:
            return dict.fromkeys(self._routes, "full")
        return resolve_routes(analysis, self._routes if shorten_key(key) in self.state.routed_keys else None)

    def update_sample(self) -> None:
        """Draw a sample from the subjects that no calibration covers yet."""
        # In the order of `run --sample`, so that the answers of such a run count.
        names_and_keys = sorted(self._ledger.subjects.keys().items(), key=lambda entry: digest(entry[0]))
        self._names = {key: name for name, key in names_and_keys}
        state = self.state
        is_certified = state.calibration is not None and state.calibration.status == "certified"
        if not is_certified and 2 * sum(key in self._names for key in state.sample_keys) < len(state.sample_keys):
            self._save(state := create_cascade_state(self._config))  # most of the sample was edited or removed
        arrivals = [key for key in self._names if shorten_key(key) not in state.routed_keys]
        if self.is_sampling or not arrivals:
            return
        calibration, limit = state.calibration, self._config.max_disagreement
        sample_size = policy.get_sample_size(limit) if limit else len(self._names)
        has_doubled = len(self._names) - state.uncalibrated_count >= 2 * max(
            sample_size, calibration.population_size if calibration else 0
        )
        if has_doubled and (calibration is None or "full" in calibration.routes):
            self._save(self._begin_calibration(list(self._names), sample_size))
        elif calibration is None or calibration.status == "failed":
            self._save(replace(state, routed_keys=shorten_keys(self._names)))
        elif len(arrivals) >= policy.ARRIVALS_PER_SAMPLE * sample_size:
            self._save(self._begin_calibration(arrivals, sample_size))
        else:
            count, remainder = divmod(state.unsampled_arrival_count + len(arrivals), policy.ARRIVALS_PER_SAMPLE)
            state = replace(state, cohort_keys=shorten_keys(arrivals), unsampled_arrival_count=remainder)
            self._save(replace(state, sample_keys=tuple(arrivals[:count])) if count else _release_cohort(state))

    def advance(self, send: Callable[[PlannedTask], object]) -> None:
        """Send what the current sample needs; when it is finished, set the routes."""
        while self.is_sampling:
            sample = [self._compare_subject(key) for key in self.state.sample_keys if key in self._names]
            state = replace(
                self.state,
                overhead_usd=self.state.overhead_usd + sum(one.overhead_usd for one in sample),
                reference_usd=self.state.reference_usd + sum(one.reference_usd for one in sample),
                reference_count=self.state.reference_count + len(sample),
            )
            full_read_usd = len(self._names) * state.reference_usd / max(state.reference_count, 1)
            if all(one.comparison.is_finished for one in sample):
                self._save(self._evaluate_sample(state, sample))
            elif state.overhead_usd > _MAX_OVERHEAD_SHARE * full_read_usd:
                self._save(_abandon_cascade(state))
            else:
                for task in (task for one in sample for task in one.comparison.cascade_tasks):
                    send(replace(task, spec={**task.spec, CALIBRATION_FLAG: True}))
                return
            if not self.is_sampling:
                events.log_event("cascade", build_cascade_report(self.state, self._config)["explanation"])
                self.update_sample()

    def _begin_calibration(self, keys: Sequence[str], sample_size: int) -> CascadeState:
        population, uncalibrated_count, earlier_route_count, has_unasked = [], 0, 0, False
        for key in keys:
            analysis = self._analyse(self._ledger.subjects.get(self._names[key]), self._load_attempts(key))
            if has_uncalibrated_answers(analysis):
                uncalibrated_count += 1
            elif analysis.corpus.entries:
                population.append(key)
                stored_routes = list_stored_routes(analysis)
                has_unasked = has_unasked or None in stored_routes
                earlier_route_count += "cheap" in stored_routes or "passages" in stored_routes
        if len(keys) < len(self._names):
            uncalibrated_count += self.state.uncalibrated_count
            earlier_route_count += len(self._names) - len(keys) - self.state.uncalibrated_count
        state = replace(
            create_cascade_state(self._config),
            uncalibrated_count=uncalibrated_count,
            earlier_route_count=earlier_route_count,
        )
        if len(population) < 2 * sample_size or not has_unasked:
            return replace(state, routed_keys=shorten_keys(self._names))
        question_count = len(set(get_question_indexes(self._config).values()))
        first_route: Route = "cheap" if self._config.check else "passages"
        return replace(
            state,
            calibration=policy.Calibration(routes=(first_route,) * question_count, population_size=len(population)),
            cohort_keys=shorten_keys(self._names),
            sample_keys=tuple(population[:sample_size]),
            reserve_keys=tuple(population[sample_size : min(len(population) // 2, _MAX_SAMPLE_MULTIPLE * sample_size)]),
        )

    def _compare_subject(self, key: str) -> _SampledSubject:
        if key in self._finished:
            return self._finished[key]
        subject, attempts = self._ledger.subjects.get(self._names[key]), self._load_attempts(key)
        closed_ids = self._find_closed_ids(subject, attempts)
        comparison = compare_with_full_read(self._analyse(subject, attempts), self._routes, closed_ids)
        reference = [attempt for attempt in attempts if not attempt.spec.get(CALIBRATION_FLAG)]
        reference_usd = sum(attempt.cost_usd for attempt in reference)
        overhead_usd = sum(attempt.cost_usd for attempt in attempts) - reference_usd
        sampled = _SampledSubject(
            subject,
            comparison,
            reference_usd=reference_usd + sum(map(self._estimate_cost, comparison.reference_tasks)),
            overhead_usd=overhead_usd + sum(map(self._estimate_cost, comparison.cascade_tasks)),
            shared_usd=sum(attempt.cost_usd for attempt in reference if attempt.stage == "second_read"),
        )
        if comparison.is_finished:
            self._finished[key] = sampled
        return sampled

    def _evaluate_sample(self, state: CascadeState, sample: Sequence[_SampledSubject]) -> CascadeState:
        calibration, limit = state.calibration, self._config.max_disagreement
        if calibration is None or not sample:
            return (
                _release_cohort(state) if calibration and calibration.status == "certified" else _abandon_cascade(state)
            )
        indexes = get_question_indexes(self._config)
        observations = [_to_observation(one.comparison.agreements, indexes) for one in sample]
        if calibration.status == "certified":
            calibration = policy.evaluate_arrivals(calibration, observations, limit)
            shares = (*state.arrival_cost_shares, *[self._estimate_cost_share(calibration, sample)] * len(sample))
            state = replace(state, calibration=calibration, arrival_cost_shares=shares[-_COST_WINDOW_SIZE:])
            is_too_expensive = len(shares) >= _COST_WINDOW_SIZE and fmean(state.arrival_cost_shares) > _MAX_COST_SHARE
            if is_too_expensive and calibration.status == "certified":
                return _abandon_cascade(state)
            return _release_cohort(state)
        calibration = policy.evaluate_sample(calibration, observations, limit, len(state.reserve_keys))
        state = replace(state, calibration=calibration)
        if calibration.status != "failed" and self._estimate_cost_share(calibration, sample) > _MAX_COST_SHARE:
            return _abandon_cascade(state)
        if calibration.status == "second_sample":
            return replace(state, sample_keys=state.reserve_keys[: calibration.second_sample_size], reserve_keys=())
        return _release_cohort(state)

    def _estimate_cost_share(self, calibration: policy.Calibration, sample: Sequence[_SampledSubject]) -> float:
        """Return the cost of a subject under `calibration.routes`, as a share of a full read."""
        routes = get_routes_by_id(calibration, self._config)
        reference_usd = sum(one.reference_usd for one in sample)
        share = sum(one.overhead_usd + one.shared_usd for one in sample) / reference_usd if reference_usd else 0.0
        if "full" not in routes.values():
            return share

        def estimate_first_reads(subject_routes: Routes) -> float:
            tasks = [task for one in sample for task in self._analyse(one.subject, ()).plan_first_reads(subject_routes)]
            return sum(map(self._estimate_cost, tasks))

        full_only: Routes = {question_id: "full" if route == "full" else None for question_id, route in routes.items()}
        return share + estimate_first_reads(full_only) / (estimate_first_reads(dict.fromkeys(routes, "full")) or 1.0)

    def _analyse(self, subject: Subject, attempts: Sequence[Attempt]) -> SubjectAnalysis:
        return SubjectAnalysis(subject, attempts, self._config, self._ledger.readings.passages)

    def _save(self, state: CascadeState) -> None:
        released_keys = state.routed_keys - self.state.routed_keys
        with self._ledger.transaction():
            save_cascade_state(self._ledger, state)
            routed_keys = [key for key in self._names if shorten_key(key) in released_keys]
            self._ledger.subjects.mark_stale([*state.sample_keys, *routed_keys])
        self._finished.clear()
        self._set_state(state)

    def _set_state(self, state: CascadeState) -> None:
        self.state = state
        self._routes = get_routes_by_id(state.calibration, self._config)


def _release_cohort(state: CascadeState) -> CascadeState:
    routed_keys = state.routed_keys | state.cohort_keys
    return replace(state, routed_keys=routed_keys, cohort_keys=frozenset(), sample_keys=(), reserve_keys=())


def _abandon_cascade(state: CascadeState) -> CascadeState:
    calibration = state.calibration and policy.fail_calibration(state.calibration)
    return _release_cohort(replace(state, calibration=calibration, fallback_cause=FallbackCause.TOO_EXPENSIVE))


def _to_observation(agreements: Mapping[str, Agreement], indexes: Mapping[str, int]) -> policy.Observation:
    by_index = {indexes[question_id]: agreement for question_id, agreement in agreements.items()}
    return policy.Observation(
        answered=list(by_index),
        missed=[index for index, agreement in by_index.items() if agreement is Agreement.MISSED],
        different=[index for index, agreement in by_index.items() if agreement is Agreement.DIFFERENT],
    )
