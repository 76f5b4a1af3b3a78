"""One subject: its findings as the stored responses give them, and the tasks that it still needs."""

from collections.abc import Callable, Mapping, Sequence, Set
from functools import partial

from pipeline.analysis.asking import Asker
from pipeline.analysis.checking import Checker, deduplicate_claims
from pipeline.analysis.concluding import Conclusion, conclude
from pipeline.analysis.conditions import GATE_STATUSES, Gates, sort_gates_first
from pipeline.analysis.config import AnalysisConfig
from pipeline.analysis.corpus import Corpus, CorpusEntry
from pipeline.analysis.grading import grade_absence, grade_answer
from pipeline.domain.attempts import Attempt, PlannedTask
from pipeline.domain.cascade import Route
from pipeline.domain.documents import Document, Passages, Subject
from pipeline.domain.findings import UNJUDGED, Finding, JudgedClaim, Reason, ReasonCode
from pipeline.domain.questions import CONFLICTING, UNCLEAR, Question
from pipeline.domain.tasks import PdfFile, Verdict, VerdictName

PassageLoader = Callable[[str], Passages]  # by reading id
Routes = Mapping[str, Route | None]  # by question id; None waits for the cascade's calibration

# Shortfalls that `model` cannot remove by answering from the same passages.
_READING_CODES = (
    ReasonCode.UNREAD_TEXT,
    ReasonCode.NEWER_READING,
    ReasonCode.UNSEEN_PAGE_IMAGE,
    ReasonCode.REQUEST_FAILED,
)


class SubjectAnalysis:
    def __init__(
        self, subject: Subject, attempts: Sequence[Attempt], config: AnalysisConfig, load_passages: PassageLoader
    ) -> None:
        self.subject = subject
        self.config = config
        self.corpus = Corpus([_make_corpus_entry(document, load_passages) for document in subject.readable])
        self.asker = Asker(config, self.corpus, attempts)
        self.checker = Checker(config, self.corpus, attempts)
        self.closed_ids: set[str] = set()  # the questions that do not apply, from the last `assess_questions`
        self._reading_reasons = []
        if not self.corpus.entries or any(document.reading.gaps for document in subject.documents):
            self._reading_reasons.append(Reason(ReasonCode.UNREAD_TEXT))
        if any(document.has_newer_reading for document in subject.documents):
            self._reading_reasons.append(Reason(ReasonCode.NEWER_READING))

    def assess_questions(self, routes: Routes, closed_ids: Set[str] | None = None) -> list[Finding]:
        """Return a finding for each question, in the job's order.

        No task is planned for a closed question, whose finding shows how far it got in case a review opens it.
        `closed_ids` overrides the gates' unreviewed answers.
        """
        attributes = self.subject.attributes
        gates, provisional_gates = Gates(attributes, self.config.today), Gates(attributes, self.config.today)
        findings: dict[str, Finding] = {}
        self.closed_ids = set()
        for question in sort_gates_first(self.config.questions):
            is_closed = gates.is_closed(question) if closed_ids is None else question.id in closed_ids
            # While a gate's answer is being confirmed, the questions that it would close wait for it.
            is_deferred = is_closed or (provisional_gates.is_closed(question) and not gates.is_closed(question))
            self.asker.is_planning = self.checker.is_planning = not is_deferred
            finding = self.assess_question(question, routes[question.id])
            if is_closed:
                self.closed_ids.add(question.id)
                finding = finding._replace(is_finished=True)
            if question.id in self.config.gate_ids:
                answer = finding.answer.value.text if finding.answer and not is_closed else None
                if is_closed or finding.status in GATE_STATUSES:
                    gates.set_answer(question, answer)
                    provisional_gates.set_answer(question, answer)
                elif not finding.is_finished and finding.reader_count:
                    provisional_gates.set_answer(question, answer)
            findings[question.id] = finding
        self.asker.is_planning = self.checker.is_planning = True
        return [findings[question.id] for question in self.config.questions]

    def assess_question(self, question: Question, route: Route | None) -> Finding:
        if not self.corpus.entries:
            return self._grade(question, Conclusion())
        if route is None:
            return self._grade(question, Conclusion(is_pending=True))
        finding = self._grade(question, conclude(question, route, self.asker, self.config))
        if route == "cheap" and finding.answer and finding.is_finished:
            if not finding.answer.cites:
                return self.assess_question(question, "full")
            is_cheap_answer = finding.answer.attempt.stage == "screen"
            if is_cheap_answer and any(reason.code not in _READING_CODES for reason in finding.reasons):
                return self.assess_question(question, "passages")
        return finding

    def plan_first_reads(self, routes: Routes) -> list[PlannedTask]:
        """Return the tasks of a subject without attempts, faster than `assess_questions` and `take_tasks`."""
        if self.config.gate_ids or not self.corpus.entries:
            self.assess_questions(routes)
            return self.take_tasks()
        gates = Gates(self.subject.attributes, self.config.today)
        for question in self.config.questions:
            if (route := routes[question.id]) and not gates.is_closed(question):
                if route != "full" and self.config.screen_reader:
                    self.asker.read(self.config.screen_reader, question, route)
                else:
                    self.asker.read(self.config.full_reader, question)
        return self.take_tasks()

    def take_tasks(self) -> list[PlannedTask]:
        key = self.subject.key
        return [*self.checker.take_tasks(key), *self.asker.take_tasks(key)]

    def _grade(self, question: Question, conclusion: Conclusion) -> Finding:
        answer, judgement, is_finished = conclusion.answer, None, not conclusion.is_pending
        reading_reasons = self._reading_reasons
        if question.id in self.asker.ids_without_images:
            reading_reasons = [*reading_reasons, Reason(ReasonCode.UNSEEN_PAGE_IMAGE)]
        if answer is None:
            grade = grade_absence(conclusion, reading_reasons)
            near_misses = conclusion.near_misses if is_finished else ()
            claims = [JudgedClaim(claim, UNJUDGED) for claim in deduplicate_claims(near_misses)] if near_misses else []
        else:
            claims = self.checker.judge_claims(question, answer.section.claims)
            if answer.value.text not in (CONFLICTING, UNCLEAR) and not answer.table_rows:
                judgement = self.checker.judge_answer(question, answer.value.text, claims)
            judgements = [judgement or UNJUDGED, *(judged.judgement for judged in claims)]
            is_finished = not any(one.is_pending for one in judgements)
            grade = grade_answer(conclusion, answer, claims, judgement, reading_reasons, check=self.config.check)
        failed_model = conclusion.failures[0].attempts[-1].model if conclusion.failures else None
        return Finding(
            question=question,
            status=grade.status,
            reasons=grade.reasons,
            answer=answer,
            claims=claims,
            verdict=judgement.verdict if judgement else _combine_row_verdicts(claims),
            is_complete=grade.is_complete,
            is_finished=is_finished,
            model=answer.attempt.model if answer else conclusion.model or failed_model,
            reader_count=conclusion.reader_count,
            attempt_count=conclusion.attempt_count,
            unseen_page_count=self._count_unseen_pages(conclusion) if conclusion.is_pending or failed_model else 0,
        )

    def _count_unseen_pages(self, conclusion: Conclusion) -> int | None:
        failed_spans = [failure.span for failure in conclusion.failures if failure.span]
        if self.corpus.full_span in failed_spans or not conclusion.reader_count:
            return None if conclusion.reader_count <= 1 else 0
        return len({page for span in failed_spans for page in self.corpus.get_pages(span)})


def _combine_row_verdicts(claims: Sequence[JudgedClaim]) -> Verdict | None:
    """A table is not judged as a whole, so its verdict is that of its rows."""
    verdicts = [judged.judgement.verdict for judged in claims if judged.claim.is_row]
    if not verdicts or None in verdicts:
        return None
    supported_count = sum(verdict.verdict == "supported" for verdict in verdicts if verdict)
    name: VerdictName = "supported" if supported_count == len(verdicts) else "partial"
    return Verdict(name, f"The check supports {supported_count} of {len(verdicts)} rows.")


def _make_corpus_entry(document: Document, load_passages: PassageLoader) -> CorpusEntry:
    reading = document.reading
    is_uploadable = reading.uploadable and document.sha256 and reading.pages_total
    return CorpusEntry(
        key=document.source_key,
        title=document.name.rpartition("/")[2],
        size=reading.passage_count,
        characters=reading.characters,
        load=partial(load_passages, reading.id),
        date=document.date,
        type=document.type,
        pdf=PdfFile(document.location, document.sha256 or "", reading.pages_total or 0) if is_uploadable else None,
    )
