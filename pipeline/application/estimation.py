"""Estimates the cost of a job's outstanding tasks and of the stages that follow them."""

from collections import Counter
from collections.abc import Sequence

from pipeline.analysis.stages import FIRST_READS, StagePlan, StageUsage, WorkloadSize
from pipeline.application.task_planner import TaskPlanner
from pipeline.domain.attempts import PlannedTask
from pipeline.domain.cascade import Route
from pipeline.domain.documents import Subject
from pipeline.domain.questions import Question
from pipeline.domain.tasks import Ask, Usage

_DEFAULT_ANSWERED_SHARE = 0.4  # from public sets of contracts
_MIN_FINDINGS_FOR_SHARE = 100
_CHARACTERS_PER_TOKEN = 2.5


class CostEstimate:
    def __init__(self, planner: TaskPlanner, route: Route | None = None) -> None:
        self._planner = planner
        self._context = planner.dispatch_context
        self._stages = StagePlan(planner.job, route)
        self._answered_share = _get_answered_share(planner.ledger.subjects.counts())
        self.subject_count = self.character_count = self.request_count = self.page_image_count = 0
        self.input_tokens = self.output_tokens = self.thinking_tokens = 0
        self.cost_usd = self.real_time_usd = self.worst_case_usd = self._first_read_reserve_usd = 0.0
        self.question_counts: Counter[str] = Counter()

    def add_subject(self, subject: Subject, tasks: Sequence[PlannedTask]) -> None:
        self.subject_count += 1
        self.character_count += sum(document.reading.characters for document in subject.readable)
        self.request_count += len(tasks)
        question_ids: set[str] = set()
        for planned in tasks:
            task = planned.task
            questions = task.questions if isinstance(task, Ask) and task.stage in FIRST_READS else ()
            question_ids.update(question.id for question in questions)
            if not self._planner.engine.capabilities.is_billed:
                continue
            request = self._planner.engine.codec.encode_request(task)
            reservation = self._context.build_reservation("", planned, request, batch=True)
            self._add_usage(task.model, request.expected_usage)
            self.worst_case_usd += reservation.reserved_usd + reservation.holdback_usd
            if isinstance(task, Ask) and questions:
                self.page_image_count += sum(len(source.page_images) for source in task.sources)
                self._first_read_reserve_usd += reservation.reserved_usd + reservation.holdback_usd
                self._add_follow_ups(request.expected_usage, questions)
        self.question_counts.update(question_ids)

    def add_summary(self, subject_count: int) -> None:
        if self.subject_count and self._planner.config.summary:
            self._add_assumed_usages(self._stages.estimate_summary_usage(subject_count, self._answered_share))
            for _, model, usage in self._stages.estimate_max_summary_usage(subject_count):
                self.worst_case_usd += self._context.price_usage(model, usage)

    def count_waves(self, remaining_today_usd: float) -> tuple[int | None, int | None]:
        """Return the numbers of waves and days. A wave reserves its worst case, and frees what it does not cost."""
        if not self._first_read_reserve_usd:
            return (1, 1) if self.request_count else (0, 0)
        daily_usd = self._planner.job.daily_budget_usd
        reserve_usd, cost_usd = self._first_read_reserve_usd / self.subject_count, self.cost_usd / self.subject_count
        if reserve_usd > daily_usd:
            return None, None
        wave_count, day_count, remaining_usd, unsent_count = 0, 1, remaining_today_usd, self.subject_count
        while unsent_count:
            if (wave_size := min(int(remaining_usd / reserve_usd), unsent_count)) <= 0:
                day_count, remaining_usd = day_count + 1, daily_usd
                continue
            wave_count, unsent_count = wave_count + 1, unsent_count - wave_size
            remaining_usd -= wave_size * cost_usd
        return wave_count, day_count

    def _add_follow_ups(self, first_read: Usage, questions: Sequence[Question]) -> None:
        max_characters = self._planner.engine.codec.get_max_source_characters(self._planner.job.check_model)
        size = WorkloadSize(
            input_tokens=first_read.input_tokens,
            output_tokens=first_read.output_tokens - first_read.thinking_tokens,
            question_count=len(questions),
            question_tokens=sum(len(question.question) for question in questions) / _CHARACTERS_PER_TOKEN,
            answered_share=self._answered_share,
            max_part_tokens=max_characters / _CHARACTERS_PER_TOKEN,
        )
        self._add_assumed_usages(self._stages.estimate_follow_up_usage(size))

    def _add_assumed_usages(self, usages: Sequence[StageUsage]) -> None:
        for stage, model, usage in usages:
            self._add_usage(model, self._planner.engine.estimate_billed_usage(model, stage, usage))

    def _add_usage(self, model: str, usage: Usage) -> None:
        self.input_tokens += usage.input_tokens
        self.output_tokens += usage.output_tokens
        self.thinking_tokens += usage.thinking_tokens
        self.cost_usd += self._context.price_usage(model, usage)
        self.real_time_usd += self._context.price_usage(model, usage, batch=False)


def _get_answered_share(counts: Counter[str]) -> float:
    """Return the job's own share, once a sample or an earlier run has shown it."""
    known_count = counts.total() - counts["pending"] - counts["failed"] - counts["unreadable"]
    return 1 - counts["not_found"] / known_count if known_count >= _MIN_FINDINGS_FOR_SHARE else _DEFAULT_ANSWERED_SHARE
