"""Derives each subject's rows and outstanding tasks from the ledger."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import batched
from typing import NamedTuple

from pipeline import __version__
from pipeline.analysis.stages import StagePlan
from pipeline.analysis.summary import collect_summary_inputs
from pipeline.application.assessment import SubjectAssessor
from pipeline.application.engine_factory import build_engine
from pipeline.application.publishing import publish_if_changed
from pipeline.application.summarizing import derive_summary
from pipeline.config.metadata import match_metadata
from pipeline.dispatch.budget import get_day_start
from pipeline.dispatch.context import DispatchContext
from pipeline.domain import events
from pipeline.domain.attempts import PlannedTask
from pipeline.domain.clock import Clock
from pipeline.domain.documents import Subject
from pipeline.domain.engine import EncodedRequest, Engine
from pipeline.domain.ids import digest
from pipeline.domain.job import Job
from pipeline.domain.manifest import Manifest
from pipeline.domain.publication_status import PublicationStatus
from pipeline.domain.rows import SubjectRows
from pipeline.domain.tasks import Outcome, Usage
from pipeline.ledger import Ledger
from pipeline.ledger.subjects import State

_SUBJECTS_PER_COMMIT = 32
# Above this, `max_tokens` is headroom for thinking, and says nothing about the size of the follow-up requests.
_MAX_HOLDBACK_OUTPUT_TOKENS = 16_000

type SendTask = Callable[[PlannedTask, float | None], bool]  # takes the due time; returns whether the task was sent


class _SubjectUpdate(NamedTuple):
    state: State
    status_counts: Counter[str]
    rows: SubjectRows | None
    tasks: list[PlannedTask]


class TaskPlanner:
    def __init__(
        self,
        job: Job,
        ledger: Ledger,
        clock: Clock,
        *,
        sample_size: int | None = None,
        engine: Engine | None = None,
        uses_routes: bool = True,
    ) -> None:
        """Without `uses_routes`, and in a sample, the cascade's routes are ignored and `model` reads in full."""
        self.job, self.ledger, self.clock = job, ledger, clock
        self.sample_size, self.sample_only = sample_size, sample_size is not None
        self.engine = engine or build_engine(job, ledger, clock)
        self.assessor = SubjectAssessor(
            job, ledger, self.engine, clock.now(), sample_only=self.sample_only or not uses_routes
        )
        self.config = self.assessor.config
        self.dispatch_context = DispatchContext(
            job=job, ledger=ledger, engine=self.engine, clock=clock, estimate_follow_ups=self._estimate_follow_ups
        )
        self.is_summary_open = False
        self._stages = StagePlan(job)

    def synchronize_ledger(self) -> None:
        """Mark every subject stale if the job or the program has changed, and select the sample."""
        ledger, state = self.ledger, self.ledger.run_state
        fingerprint = digest(__version__, self.job.engine, self.config.fingerprint)
        if state.analysis_fingerprint != fingerprint:
            with ledger.transaction():
                if state.documents_location is None:  # format 1 stored no attributes, and no run has ingested since
                    ledger.subjects.put(list(self._load_attributes(ledger.subjects.names())))
                ledger.subjects.mark_stale()
                state.analysis_fingerprint, state.engine_name = fingerprint, self.job.engine
                state.models = self.engine.models
        if self.sample_size is not None:
            # By hash, so that a larger sample contains every smaller one and two jobs draw the same subjects.
            ledger.subjects.choose_sample(sorted(ledger.subjects.names(), key=digest)[: self.sample_size])

    def invalidate_reviewed_subjects(self) -> None:
        """A review of a gate can open or close the questions whose `when` names it."""
        ledger, state = self.ledger, self.ledger.run_state
        if state.assessed_review_revision != ledger.reviews.revision() and self.config.gate_ids:
            with ledger.transaction():
                ledger.subjects.mark_stale_by_name(list(ledger.reviews.count_by_subject()))
                state.assessed_review_revision = ledger.reviews.revision()

    def count_states(self) -> Counter[State]:
        return self.ledger.subjects.states(self.sample_only)

    def plan_tasks(self, subject: Subject) -> list[PlannedTask]:
        if self._awaits_acceptance(subject):
            return []
        if attempts := self.assessor.load_attempts(subject.key):
            return self.assessor.assess(subject, attempts).tasks
        return self.assessor.plan_first_reads(subject)

    def advance(self, send: SendTask, is_exhausted: Callable[[], bool]) -> list[str]:
        """Update the rows of stale subjects and send the outstanding tasks. Return the keys whose tasks all went."""
        states, done_count = self.count_states(), 0
        is_sent_by_key: dict[str, bool] = {}  # subjects with the same documents share their tasks
        for page in self.ledger.subjects.iterate_queue(self.sample_only, _SUBJECTS_PER_COMMIT):
            events.log_progress("Working", done_count, states[State.STALE] + states[State.READY])
            done_count += len(page)
            if not (entries := [entry for entry in page if entry.state is State.STALE or not is_exhausted()]):
                continue
            # Assessed outside the transaction, so that other processes can record reviews between pages.
            updates = [self._assess_subject(self.ledger.subjects.get(entry.name)) for entry in entries]
            with self.ledger.transaction():
                for entry, update in zip(entries, updates, strict=True):
                    self.ledger.subjects.save(entry.name, update.state, update.status_counts)
                    if update.rows:
                        self.ledger.subjects.save_rows(entry.name, update.rows)
            for entry, (*_, tasks) in zip(entries, updates, strict=True):
                if tasks and tasks[0].key not in is_sent_by_key:
                    is_sent_by_key[tasks[0].key] = all([send(task, entry.due_at) for task in tasks])  # noqa: C419
        if not self.sample_only:
            self._advance_summary(send)
        return [key for key, is_sent in is_sent_by_key.items() if is_sent]

    def update_findings(self) -> None:
        self.advance(send=lambda *_: False, is_exhausted=lambda: True)

    def build_publication_status(self, *, is_finished: bool, is_final: bool) -> PublicationStatus:
        now = self.clock.now()
        return PublicationStatus(
            engine=self.engine.get_profile(),
            now=datetime.fromtimestamp(now, UTC),
            final=is_final and not self.sample_only,
            finished=is_finished,
            sample=self.sample_size,
            cascade=self.assessor.get_cascade_report(),
            cost_usd=self.ledger.attempts.billed(),
            cost_today_usd=self.ledger.attempts.billed(get_day_start(self.job, now)),
        )

    def publish(self, status: PublicationStatus) -> Manifest:
        ledger, review_revision = self.ledger, self.ledger.reviews.revision()
        names = ledger.subjects.list_names_without_rows(self.sample_only)
        for page in batched(names, _SUBJECTS_PER_COMMIT, strict=False):
            subjects = map(ledger.subjects.get, page)
            assessments = [self.assessor.assess(one, self.assessor.load_attempts(one.key)) for one in subjects]
            with ledger.transaction():
                for name, assessment in zip(page, assessments, strict=True):
                    ledger.subjects.save_rows(name, assessment.rows)
        manifest = publish_if_changed(self.job, ledger, status)
        ledger.run_state.published_review_revision = review_revision
        return manifest

    def _estimate_follow_ups(self, request: EncodedRequest) -> Iterator[tuple[str, Usage]]:
        usage = request.max_usage
        if usage.output_tokens > _MAX_HOLDBACK_OUTPUT_TOKENS:
            usage = replace(usage, output_tokens=_MAX_HOLDBACK_OUTPUT_TOKENS)
        for _, model, follow_up in self._stages.reserve_follow_up_usage(request.task.stage, usage):
            yield model, replace(follow_up, price_multiplier=usage.price_multiplier)

    def _awaits_acceptance(self, subject: Subject) -> bool:
        """Nothing more is bought for an outdated reading, unless the cascade's sample would wait for it."""
        return any(document.has_newer_reading for document in subject.documents) and not self.assessor.is_calibrating

    def _load_attributes(self, names: Sequence[str]) -> Iterator[Subject]:
        subjects = list(map(self.ledger.subjects.get, names))
        metadata, _ = match_metadata(self.job, [document.name for one in subjects for document in one.documents])
        for subject in subjects:
            documents = [
                replace(document, attributes=dict(metadata[document.name].extra))
                if document.name in metadata
                else document
                for document in subject.documents
            ]
            yield replace(subject, documents=tuple(documents))

    def _assess_subject(self, subject: Subject) -> _SubjectUpdate:
        attempts = self.assessor.load_attempts(subject.key)
        is_new = not attempts and not self.ledger.subjects.has_rows(subject.name)
        if is_new and (tasks := self.assessor.plan_first_reads(subject)):
            # Its rows would all be pending, and are seldom published in that state: `publish` builds them if needed.
            return _SubjectUpdate(State.READY, Counter(pending=len(self.job.questions)), None, tasks)
        rows, tasks, is_finished, status_counts = self.assessor.assess(subject, attempts)
        if self._awaits_acceptance(subject):
            tasks, is_finished = [], all(attempt.outcome is not Outcome.PENDING for attempt in attempts)
        state = State.READY if tasks else State.DONE if is_finished else State.WAITING
        return _SubjectUpdate(state, status_counts, rows, tasks)

    def _advance_summary(self, send: SendTask) -> None:
        """The summary waits for every subject, and is derived again only after a change."""
        ledger, state, states = self.ledger, self.ledger.run_state, self.count_states()
        if not self.config.summary or states.total() != states[State.DONE]:
            self.is_summary_open = False
            ledger.summaries.replace_all([])
            return
        review_revision = ledger.reviews.revision()
        if state.summarized_revisions == (state.revision, review_revision):
            return
        summaries, self.is_summary_open = [], False
        inputs = collect_summary_inputs(self.assessor.iterate_final_rows(), self.job.questions)
        for question in self.job.questions:
            rows, tasks, is_finished = derive_summary(question, inputs.pop(question.id), self.assessor, ledger)
            summaries += [rows] if rows else []
            self.is_summary_open |= not is_finished
            for task in tasks:
                send(task, state.publication_due_at)
        ledger.summaries.replace_all(summaries)
        if not self.is_summary_open:
            state.summarized_revisions = (state.revision, review_revision)
