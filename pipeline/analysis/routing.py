"""The route of each question of one subject under `screen`."""

from collections.abc import Mapping

from pipeline.analysis.conditions import Gates
from pipeline.analysis.responses import AskAttempt
from pipeline.analysis.subject import Routes, SubjectAnalysis
from pipeline.domain.cascade import Route
from pipeline.domain.task_specs import CALIBRATION_FLAG


def resolve_routes(analysis: SubjectAnalysis, calibrated_routes: Mapping[str, Route] | None) -> Routes:
    """A question keeps the route under which it was first asked, so that a change of routes bills nothing again.

    `calibrated_routes` are by question id, and None while the calibration is running.
    """
    config, responses = analysis.config, analysis.asker.responses
    if not config.screen_reader:
        return dict.fromkeys(config.full_reader.answer_keys, "full")
    if not config.is_calibrated:
        calibrated_routes = dict.fromkeys(config.full_reader.answer_keys, "passages")
    settled_ids = {
        id_ for ask in responses.asks if ask.attempt.stage == "settle" for id_ in ask.spec.question_ids.values()
    }
    routes: dict[str, Route | None] = {}
    for question_id, screen_key in config.screen_reader.answer_keys.items():
        route = calibrated_routes[question_id] if calibrated_routes else None
        screen_ask = next(map(responses.asks.__getitem__, responses.get_indexes(screen_key)), None)
        if screen_ask and not screen_ask.spec.routes:  # format version 1
            route = "passages"
        elif responses.get_indexes(config.full_reader.answer_keys[question_id]):
            route = "full"
        elif screen_ask:
            route = _resolve_stored_route(screen_ask, screen_key, config.max_disagreement, route)
        # Once `check` is turned off, no verdict escalates an answer, but one that `model` has already given stands.
        is_escalated = route == "cheap" and not config.check and question_id in settled_ids
        routes[question_id] = "passages" if is_escalated else route
    return routes


def list_stored_routes(analysis: SubjectAnalysis) -> list[Route | None]:
    """Return the routes of the questions that the subject's metadata does not close, with None for an unasked one."""
    routes, gates = resolve_routes(analysis, None), Gates(analysis.subject.attributes, analysis.config.today)
    return [routes[question.id] for question in analysis.config.questions if not gates.is_closed(question)]


def has_uncalibrated_answers(analysis: SubjectAnalysis) -> bool:
    """True if the subject has `screen` responses in format version 1, which stay valid outside the cascade's bound."""
    screen_keys = set(analysis.config.screen_reader.answer_keys.values()) if analysis.config.screen_reader else set()
    asks = analysis.asker.responses.asks
    return any(key in screen_keys for _, spec in asks if not spec.routes for key in spec.question_ids)


def _resolve_stored_route(
    ask: AskAttempt, screen_key: str, max_disagreement: float, calibrated_route: Route | None
) -> Route | None:
    """A route that was chosen under a looser `max_disagreement` gives way to a safer `calibrated_route`."""
    attempt, spec = ask
    if attempt.spec.get(CALIBRATION_FLAG) or spec.max_disagreement is None:
        return calibrated_route
    is_valid = spec.max_disagreement <= max_disagreement or calibrated_route == "cheap"
    return spec.routes[screen_key] if is_valid else calibrated_route
