"""The asks of one subject: what they have answered, and which are still needed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from math import ceil
from typing import NamedTuple

from pipeline.analysis.config import AnalysisConfig, Reader
from pipeline.analysis.corpus import Corpus, serialize_sources
from pipeline.analysis.responses import AskAttempt, AskResponses
from pipeline.analysis.retries import (
    FIRST_ATTEMPT,
    AttemptKind,
    NoRetry,
    RetryPlan,
    classify_attempt,
    has_kind,
    plan_retry,
)
from pipeline.domain.attempts import Attempt, PlannedTask, Remedy
from pipeline.domain.cascade import Route
from pipeline.domain.findings import Answer
from pipeline.domain.questions import NOT_STATED, Question
from pipeline.domain.task_specs import AskTaskSpec, Span
from pipeline.domain.tasks import Ask, Cite, SendAs, Stage

MAX_QUESTIONS_PER_REQUEST = 120  # so that the response fits any model's output limit
_MIN_PART_CHARACTERS = 2_000  # if a part of this size is too long, the cause is not the document
_SPLIT_RATIO = 0.62


class PartFailure(NamedTuple):
    span: Span | None
    attempts: Sequence[Attempt]


@dataclass(slots=True)
class ReadProgress:
    """The state of one question under one reader."""

    attempt_count: int
    is_pending: bool = False
    answers: list[Answer] = field(default_factory=list)
    failures: list[PartFailure] = field(default_factory=list)


class _QuestionRequest(NamedTuple):
    stage: Stage
    model: str
    answer_key: str
    question: Question
    cites: Sequence[Cite] = ()  # for excerpts
    route: Route | None = None


class _RequestGroup(NamedTuple):
    """Questions with equal groups share a request."""

    stage: Stage
    model: str
    span: Span | None  # None for excerpts
    retry_plan: RetryPlan
    exclusive_key: str = ""  # the answer key that needs a request to itself, if any


class _Coverage(NamedTuple):
    """How a set of attempts covers the subject. Questions that were sent together share one."""

    attempted: list[tuple[Span, list[AskAttempt]]]
    unattempted: list[_RequestGroup]


class Asker:
    def __init__(self, config: AnalysisConfig, corpus: Corpus, attempts: Sequence[Attempt]) -> None:
        self._config = config
        self._corpus = corpus
        self.responses = AskResponses(config, corpus, attempts)
        self.is_planning = True  # while False, needed requests are reported as pending but not planned
        self.ids_without_images: set[str] = set()  # questions answered without an uncertain page's image
        self._coverages: dict[tuple[Stage, tuple[int, ...]], _Coverage] = {}
        self._needed: dict[_RequestGroup, dict[str, _QuestionRequest]] = defaultdict(dict)
        self._planned_keys: set[str] = set()

    def read(self, reader: Reader, question: Question, route: Route | None = None) -> ReadProgress:
        """Every passage must be in some part that is answered, in flight or given up."""
        request = _QuestionRequest(reader.stage, reader.model, reader.answer_keys[question.id], question, (), route)
        indexes = self.responses.get_indexes(request.answer_key)
        if (coverage := self._coverages.get((reader.stage, indexes))) is None:
            coverage = self._coverages[reader.stage, indexes] = self._compute_coverage(reader, indexes)
        progress = ReadProgress(len(indexes), bool(coverage.unattempted))
        for span, asks in coverage.attempted:
            self._update_progress(progress, request, span, asks)
        for group in coverage.unattempted:
            self._add_request(group, request)
        return progress

    def settle(self, question: Question, answer_key: str, cites: Sequence[Cite]) -> ReadProgress:
        """Have `model` answer from the excerpts around `cites`."""
        asks = [self.responses.asks[index] for index in self.responses.get_indexes(answer_key)]
        progress = ReadProgress(len(asks))
        request = _QuestionRequest("settle", self._config.model, answer_key, question, cites)
        self._update_progress(progress, request, None, asks)
        return progress

    def take_tasks(self, key: str, *, send_as: SendAs | None = None, notes: str = "") -> list[PlannedTask]:
        """Return the tasks that were needed since the last call. No answer is planned by two calls."""
        tasks = []
        for group, by_key in self._needed.items():
            requests = list(by_key.values())
            size = ceil(len(requests) / ceil(len(requests) / MAX_QUESTIONS_PER_REQUEST))
            for start in range(0, len(requests), size):
                chunk = requests[start : start + size]
                tasks.append(self._build_task(key, group, chunk, send_as or self._config.send_as, notes))
            self._planned_keys.update(by_key)
        self._needed.clear()
        return tasks

    def _add_request(self, group: _RequestGroup, request: _QuestionRequest) -> None:
        if self.is_planning and request.answer_key not in self._planned_keys:
            self._needed[group][request.answer_key] = request

    def _build_task(
        self, key: str, group: _RequestGroup, requests: Sequence[_QuestionRequest], send_as: SendAs, notes: str
    ) -> PlannedTask:
        attempts = [ask.attempt for ask in self.responses.asks]
        if group.span:
            as_pdf = send_as == "pdf" and not has_kind(attempts, AttemptKind.PDF_REJECTED)
            sources = self._corpus.get_sources(group.span, as_pdf=as_pdf)
        else:
            sources = self._corpus.get_excerpts(cite for request in requests for cite in request.cites)
        needs_images = any(source.page_images for source in sources)
        omits_images = needs_images and has_kind([a for a in attempts if not a.excused], AttemptKind.IMAGE_REJECTED)
        if omits_images:
            sources = tuple(replace(source, omits_images=True) for source in sources)
        retry_plan = group.retry_plan
        task = Ask(
            stage=group.stage,
            model=retry_plan.fallback_model or group.model,
            questions=tuple(request.question for request in requests),
            sources=sources,
            send_as=send_as,
            instructions=self._config.instructions,
            output_token_multiplier=retry_plan.output_token_multiplier,
            notes=notes,
        )
        spec = AskTaskSpec(
            question_ids={request.answer_key: request.question.id for request in requests},
            span=group.span,
            sources=serialize_sources(sources),
            has_pdf=any(source.pdf for source in sources),
            split_depth=retry_plan.attempt_number - 1,
            routes={request.answer_key: request.route for request in requests if request.route},
            max_disagreement=self._config.max_disagreement,
            has_images=needs_images and not omits_images,
            omits_images=omits_images,
        )
        return PlannedTask(
            key=key, task=task, spec=spec.to_json(), number=retry_plan.attempt_number, repairs=retry_plan.repairs
        )

    def _compute_coverage(self, reader: Reader, indexes: Sequence[int]) -> _Coverage:
        by_span: dict[Span, list[AskAttempt]] = {}
        for ask in map(self.responses.asks.__getitem__, indexes):
            by_span.setdefault(ask.spec.span or self._corpus.full_span, []).append(ask)
        covered, retry_plan = {}, FIRST_ATTEMPT
        for span, asks in by_span.items():
            if self._can_split(reader.stage, span, [ask.attempt for ask in asks]):
                retry_plan = RetryPlan(asks[-1].spec.split_depth + 2, 1, (asks[-1].attempt.custom_id, Remedy.SPLIT))
            else:
                covered[span] = asks
        groups = [
            _RequestGroup(reader.stage, reader.model, part, retry_plan)
            for uncovered in _find_uncovered_spans(list(covered), self._corpus.full_span)
            for part in self._corpus.split_span(uncovered, self._get_part_limit(reader))
        ]
        return _Coverage(list(covered.items()), groups)

    def _update_progress(
        self, progress: ReadProgress, request: _QuestionRequest, span: Span | None, asks: Sequence[AskAttempt]
    ) -> None:
        uncited: list[Answer] = []
        for ask in asks:
            if answer := self.responses.get_answer(ask, request.answer_key, request.question):
                if ask.spec.omits_images:
                    self.ids_without_images.add(request.question.id)
                if answer.value.text == NOT_STATED or any(claim.cites for claim in answer.section.claims):
                    progress.answers.append(answer)
                    return
                uncited.append(answer)
        attempts = [ask.attempt for ask in asks]
        fallback_model = self._config.get_fallback_model(request.stage)
        retry_plan = NoRetry.GIVE_UP if len(uncited) > 1 else plan_retry(attempts, fallback_model)
        if retry_plan is NoRetry.GIVE_UP:
            if uncited:
                progress.answers.append(uncited[-1])
            else:
                progress.failures.append(PartFailure(span, attempts))
            return
        progress.is_pending = True
        if isinstance(retry_plan, RetryPlan):
            if uncited and uncited[-1].attempt is attempts[-1]:
                repairs = (attempts[-1].custom_id, Remedy.ASK_SINGLY)
                retry_plan = retry_plan._replace(output_token_multiplier=1, repairs=repairs)
            is_exclusive = uncited or (span is None and has_kind(attempts, AttemptKind.TOO_LONG))
            exclusive_key = request.answer_key if is_exclusive else ""
            self._add_request(_RequestGroup(request.stage, request.model, span, retry_plan, exclusive_key), request)

    def _can_split(self, stage: Stage, span: Span, attempts: Sequence[Attempt]) -> bool:
        return (
            classify_attempt(attempts[-1]) is AttemptKind.TOO_LONG
            and plan_retry(attempts, self._config.get_fallback_model(stage)) is not NoRetry.GIVE_UP
            and span[1] - span[0] > 1
            and self._corpus.get_weight(span) > _MIN_PART_CHARACTERS
        )

    def _get_part_limit(self, reader: Reader) -> int:
        """Return the model's limit, or less if the service rejected a part as too long."""
        rejected_sizes = [
            int(self._corpus.get_weight(spec.span) * _SPLIT_RATIO)
            for attempt, spec in self.responses.asks
            if (attempt.model == reader.model or attempt.stage == reader.stage)
            and spec.span
            and classify_attempt(attempt) is AttemptKind.TOO_LONG
        ]
        return min([self._config.codec.get_max_source_characters(reader.model), *rejected_sizes])


def _find_uncovered_spans(covered: Sequence[Span], full_span: Span) -> Iterator[Span]:
    position = 0
    for start, end in [*sorted(covered), (full_span[1], full_span[1])]:
        if start > position:
            yield position, start
        position = max(position, end)
