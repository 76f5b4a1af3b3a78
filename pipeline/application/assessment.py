"""Connects analysis to the ledger: a subject's rows and tasks, from its stored responses."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import orjson

from pipeline.analysis.config import AnalysisConfig
from pipeline.analysis.routing import resolve_routes
from pipeline.analysis.subject import Routes, SubjectAnalysis
from pipeline.application.cascade import CascadeController
from pipeline.application.cascade_state import build_cascade_report, load_cascade_state
from pipeline.application.final_rows import finalize_rows, get_today
from pipeline.dispatch.budget import compute_cost
from pipeline.domain.attempts import Attempt, PlannedTask
from pipeline.domain.cascade import CascadeReport
from pipeline.domain.documents import Subject
from pipeline.domain.engine import Engine
from pipeline.domain.job import Job
from pipeline.domain.rows import SubjectRows
from pipeline.ledger import Ledger
from pipeline.publish.finding_rows import build_subject_rows
from pipeline.reviews.overlay import apply_subject_reviews


class Assessment(NamedTuple):
    rows: SubjectRows  # before reviews and `finalize_rows`
    tasks: list[PlannedTask]
    is_finished: bool
    status_counts: Counter[str]


class SubjectAssessor:
    def __init__(self, job: Job, ledger: Ledger, engine: Engine, now: float, *, sample_only: bool = False) -> None:
        """With `sample_only`, as in `run --sample`, the cascade is not calibrated and `model` reads in full."""
        self._job = job
        self._ledger = ledger
        self._engine = engine
        self.config = AnalysisConfig.from_job(job, engine, get_today(job, now))
        self._cascade = None
        if self.config.is_calibrated and not sample_only:
            self._cascade = CascadeController(
                ledger, self.config, self.load_attempts, self._estimate_cost, self._find_full_read_closed_ids
            )

    @property
    def is_calibrating(self) -> bool:
        """While True, `advance_calibration` may have tasks although no subject has any."""
        return self._cascade is not None and self._cascade.is_sampling

    def update_calibration_sample(self) -> None:
        """Call it after the subjects are ingested, and before any is assessed."""
        if self._cascade:
            self._cascade.update_sample()

    def advance_calibration(self, send: Callable[[PlannedTask], object]) -> None:
        """Call it at the start of each wave, before the queue is read: new routes mark the waiting subjects stale."""
        if self._cascade:
            self._cascade.advance(send)

    def get_cascade_report(self) -> CascadeReport | None:
        if self.config.screen_reader is None:
            return None
        return build_cascade_report(load_cascade_state(self._ledger, self.config), self.config)

    def load_attempts(self, key: str) -> list[Attempt]:
        return self._ledger.attempts.history(key, self._job.engine)

    def analyse(self, subject: Subject, attempts: Sequence[Attempt]) -> SubjectAnalysis:
        return SubjectAnalysis(subject, attempts, self.config, self._ledger.readings.passages)

    def assess(self, subject: Subject, attempts: Sequence[Attempt]) -> Assessment:
        analysis = self.analyse(subject, attempts)
        routes = self._get_routes(analysis)
        findings = analysis.assess_questions(routes)
        rows = build_subject_rows(subject, findings, analysis.corpus.get_passages)
        if self.config.gate_ids and (closed_ids := self._find_closed_ids(rows)) != analysis.closed_ids:
            analysis = self.analyse(subject, attempts)
            findings = analysis.assess_questions(routes, closed_ids)
        statuses = ("not_applicable" if one.question.id in analysis.closed_ids else one.status for one in findings)
        return Assessment(rows, analysis.take_tasks(), all(one.is_finished for one in findings), Counter(statuses))

    def plan_first_reads(self, subject: Subject) -> list[PlannedTask]:
        """Return the tasks that `assess` gives for a subject without attempts, without building its rows."""
        analysis = self.analyse(subject, ())
        return analysis.plan_first_reads(self._get_routes(analysis))

    def iterate_final_rows(self) -> Iterator[SubjectRows]:
        for rows in self._ledger.subjects.rows():
            apply_subject_reviews(self._job, self._ledger, rows, self.config.today)
            finalize_rows(rows, self._job, self.config.today)
            yield rows

    def _get_routes(self, analysis: SubjectAnalysis) -> Routes:
        if self._cascade:
            return self._cascade.get_routes(analysis)
        return resolve_routes(analysis, dict.fromkeys(self.config.full_reader.answer_keys, "full"))

    def _find_closed_ids(self, rows: SubjectRows) -> set[str]:
        """Return the questions that do not apply as published, where reviews and evidence rules bear on the gates."""
        rows = orjson.loads(orjson.dumps(rows))
        apply_subject_reviews(self._job, self._ledger, rows, self.config.today)
        finalize_rows(rows, self._job, self.config.today)
        return {finding["question_id"] for finding in rows["findings"] if finding["status"] == "not_applicable"}

    def _find_full_read_closed_ids(self, subject: Subject, attempts: Sequence[Attempt]) -> set[str] | None:
        if not self.config.gate_ids:
            return None
        analysis = self.analyse(subject, attempts)
        findings = analysis.assess_questions(dict.fromkeys(self.config.full_reader.answer_keys, "full"))
        return self._find_closed_ids(build_subject_rows(subject, findings, analysis.corpus.get_passages))

    def _estimate_cost(self, task: PlannedTask) -> float:
        usage = self._engine.codec.encode_request(task.task).expected_usage
        return compute_cost(usage, self._engine.get_pricing(task.task.model, batch=True))
