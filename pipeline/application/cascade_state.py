"""The stored state of the `screen` cascade, and its report."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum

from pydantic import TypeAdapter

from pipeline.analysis.conditions import list_gate_pairs
from pipeline.analysis.config import AnalysisConfig
from pipeline.domain.cascade import CascadeReport, Route
from pipeline.domain.events import format_count
from pipeline.domain.ids import digest
from pipeline.evaluation.cascade_policy import Calibration, count_by_question, get_sample_size, restrict_calibration
from pipeline.ledger import Ledger

_FORMAT_VERSION = 2
_KEY_PREFIX_LENGTH = 10


class FallbackCause(StrEnum):
    NOT_CERTIFIED = "not_certified"
    TOO_EXPENSIVE = "too_expensive"


@dataclass(frozen=True, slots=True, kw_only=True)
class CascadeState:
    """Subjects are identified by content key; the two sets hold key prefixes, from `shorten_keys`."""

    fingerprint: str
    answer_keys: tuple[str, ...]  # in the order of `Calibration.routes`
    gate_pairs: frozenset[tuple[str, str]]  # the answer keys of each conditional question and its gate
    max_disagreement: float
    calibration: Calibration | None = None  # None until the job is large enough to sample
    fallback_cause: FallbackCause = FallbackCause.NOT_CERTIFIED
    routed_keys: frozenset[str] = frozenset()  # the subjects that `calibration.routes` may be applied to
    cohort_keys: frozenset[str] = frozenset()  # the subjects that wait for the current sample
    sample_keys: tuple[str, ...] = ()
    reserve_keys: tuple[str, ...] = ()  # for a second sample
    uncalibrated_count: int = 0  # subjects with `screen` answers in format version 1
    earlier_route_count: int = 0  # subjects with answers from the routes of an earlier calibration
    unsampled_arrival_count: int = 0
    arrival_cost_shares: tuple[float, ...] = ()  # of a full read, for the latest sampled arrivals
    overhead_usd: float = 0.0  # what finished samples cost beyond their full reads
    reference_usd: float = 0.0  # what those full reads cost
    reference_count: int = 0


_ADAPTER = TypeAdapter(CascadeState)


def shorten_key(key: str) -> str:
    return key[:_KEY_PREFIX_LENGTH]


def shorten_keys(keys: Iterable[str]) -> frozenset[str]:
    return frozenset(map(shorten_key, keys))


def get_question_indexes(config: AnalysisConfig) -> dict[str, int]:
    """Return each question's index in `Calibration.routes`, which survives renaming and reordering."""
    answer_keys = config.full_reader.answer_keys
    indexes = {key: index for index, key in enumerate(sorted(set(answer_keys.values())))}
    return {question_id: indexes[key] for question_id, key in answer_keys.items()}


def create_cascade_state(config: AnalysisConfig) -> CascadeState:
    keys = config.full_reader.answer_keys
    return CascadeState(
        fingerprint=digest(_FORMAT_VERSION, config.check_model, config.check, config.second_reader is not None),
        answer_keys=tuple(sorted(set(keys.values()))),
        gate_pairs=frozenset((keys[first], keys[second]) for first, second in list_gate_pairs(config.questions)),
        max_disagreement=config.max_disagreement,
    )


def load_cascade_state(ledger: Ledger, config: AnalysisConfig) -> CascadeState:
    """Return an empty state if the job has changed since it was stored.

    A certified state survives a looser bound and the removal of conditions and, if its bound still holds, of questions.
    """
    empty, stored = create_cascade_state(config), ledger.run_state.cascade
    if not stored or stored["fingerprint"] != empty.fingerprint:
        return empty
    state, limit = _ADAPTER.validate_python(stored), config.max_disagreement
    if not (set(empty.answer_keys) <= set(state.answer_keys) and empty.gate_pairs <= state.gate_pairs):
        return empty
    if (state.answer_keys, state.max_disagreement) == (empty.answer_keys, limit):
        return state
    calibration = state.calibration
    if not (calibration and calibration.status == "certified" and state.max_disagreement <= limit < 1):
        return empty
    if state.answer_keys != empty.answer_keys:
        calibration = restrict_calibration(calibration, list(map(state.answer_keys.index, empty.answer_keys)), limit)
    state = replace(state, calibration=calibration, answer_keys=empty.answer_keys, max_disagreement=limit)
    return state if calibration.status == "certified" else empty


def save_cascade_state(ledger: Ledger, state: CascadeState) -> None:
    ledger.run_state.cascade = _ADAPTER.dump_python(state, mode="json")


def build_cascade_report(state: CascadeState, config: AnalysisConfig) -> CascadeReport:
    calibration = state.calibration
    observations = calibration.observations if calibration else ()
    counts = count_by_question(observations)
    routes = get_routes_by_id(calibration, config)
    if not config.is_calibrated:
        routes = dict.fromkeys(routes, "passages")
    return {
        "max_disagreement": config.max_disagreement,
        "disagreement": calibration.disagreement if calibration else None,
        "upper_bound": calibration.upper_bound if calibration else None,
        "is_certified": calibration is not None and calibration.status == "certified",
        "sampled_subjects": len(observations),
        "explanation": _explain(state, config),
        "questions": [
            {
                "question_id": question_id,
                "route": routes[question_id],
                "sample_size": counts.answered[index],
                "disagreement_count": counts.disagreed[index],
            }
            for question_id, index in get_question_indexes(config).items()
        ],
    }


def get_routes_by_id(calibration: Calibration | None, config: AnalysisConfig) -> Mapping[str, Route]:
    """The gates of a `full` question are `full` too, because a wrong gate would close it."""
    routes: dict[str, Route] = {
        question_id: calibration.routes[index] if calibration else "full"
        for question_id, index in get_question_indexes(config).items()
    }
    for question_id, gate_id in list_gate_pairs(config.questions):
        if routes[question_id] == "full":
            routes[gate_id] = "full"
    return routes


def _explain(state: CascadeState, config: AnalysisConfig) -> str:
    if not config.is_calibrated:
        return (
            f"With max_disagreement at 100% there is no sample and no bound: {config.model} answers from the passages "
            f"that {config.check_model} cites, and what that misses is not measured."
        )
    sentences = [_explain_calibration(state, config)]
    if state.uncalibrated_count:
        subjects = format_count(state.uncalibrated_count, "subject")
        sentences.append(f"No bound covers {subjects} screened without a sample; --refresh asks again.")
    if state.earlier_route_count:
        subjects = format_count(state.earlier_route_count, "subject")
        sentences.append(f"Answers already given for {subjects} keep the routes of an earlier calibration.")
    return " ".join(sentences)


def _explain_calibration(state: CascadeState, config: AnalysisConfig) -> str:
    calibration, limit = state.calibration, f"{config.max_disagreement * 100:g}%"
    fallback = f"so {config.model} reads in full"
    if calibration is None:
        if not config.max_disagreement:
            return f"No sample can certify a bound of 0%, {fallback}."
        needed_count = 2 * get_sample_size(config.max_disagreement)
        return f"Certifying a bound of {limit} takes {needed_count:,} subjects, some of them not yet asked, {fallback}."
    if calibration.status in ("first_sample", "second_sample"):
        return (
            f"The sample of {format_count(len(state.sample_keys), 'subject')} is not finished; the rest waits for it."
        )
    if calibration.status == "failed" and state.fallback_cause is FallbackCause.TOO_EXPENSIVE:
        return f"On these documents the cascade would save too little to pay for its sample, {fallback}."
    measured = (
        f"On a random sample of {format_count(len(calibration.observations), 'subject')}, the cascade missed or "
        f"changed {calibration.disagreement:.1%} of the answers of a full read, and at most "
        f"{calibration.upper_bound:.1%} at 95% confidence. "
        f"The bound is against {config.model}, not against the truth."
    )
    return measured if calibration.status == "certified" else f"{measured} {limit} is not certified, {fallback}."
