"""Estimates what a run costs if the cascade's routes are certified."""

from collections.abc import Sequence

from pipeline.application.cascade_state import get_routes_by_id, load_cascade_state
from pipeline.application.estimation import CostEstimate
from pipeline.application.task_planner import TaskPlanner
from pipeline.domain.attempts import PlannedTask
from pipeline.domain.cascade import Route
from pipeline.domain.documents import Subject
from pipeline.domain.tasks import Ask
from pipeline.evaluation.cascade_policy import ARRIVALS_PER_SAMPLE, get_sample_size


class CascadeEstimate:
    def __init__(self, planner: TaskPlanner) -> None:
        self._planner = planner
        self._calibration = load_cascade_state(planner.ledger, planner.config).calibration
        first_route: Route = "cheap" if planner.config.check else "passages"
        self._routes = get_routes_by_id(self._calibration, planner.config)
        if self._calibration is None:
            self._routes = dict.fromkeys(self._routes, first_route)
        self._estimate = CostEstimate(planner, first_route)

    def add_subject(self, subject: Subject, full_read_tasks: Sequence[PlannedTask]) -> None:
        asks = [planned.task for planned in full_read_tasks if isinstance(planned.task, Ask)]
        asked_ids = {question.id for ask in asks if ask.stage == "ask" for question in ask.questions}
        routes = {
            question_id: route if question_id in asked_ids else None for question_id, route in self._routes.items()
        }
        screen_tasks = self._planner.assessor.analyse(subject, ()).plan_first_reads(routes)
        self._estimate.add_subject(
            subject, [*screen_tasks, *(one for one in full_read_tasks if one.task.stage != "ask")]
        )

    def estimate_cost(self, full_read: CostEstimate, subject_count: int) -> float | None:
        """Return None if the job is too small to sample, or its calibration failed."""
        calibration, limit = self._calibration, self._planner.config.max_disagreement
        if not limit or (calibration.status == "failed" if calibration else subject_count < 2 * get_sample_size(limit)):
            return None
        sample_share = min(get_sample_size(limit) / max(full_read.subject_count, 1), 1.0)
        if calibration and calibration.status == "certified":
            sample_share = min(sample_share, 1 / ARRIVALS_PER_SAMPLE)
        self._estimate.add_summary(subject_count)
        return self._estimate.cost_usd + sample_share * full_read.cost_usd
