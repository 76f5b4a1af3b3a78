"""Labelled pairs of claim and evidence, put to the product's own check and sent by its own dispatcher."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from live.experiment import Estimate
from pipeline.analysis.checking import Checker
from pipeline.analysis.config import AnalysisConfig
from pipeline.analysis.corpus import Corpus, CorpusEntry
from pipeline.application.engine_factory import build_engine
from pipeline.application.final_rows import get_today
from pipeline.application.job_lock import acquire_job_lock, open_ledger_unlocked
from pipeline.config.faults import ErrorCollector
from pipeline.dispatch.context import DispatchContext
from pipeline.dispatch.dispatcher import Dispatcher
from pipeline.domain import events
from pipeline.domain.attempts import PlannedTask
from pipeline.domain.clock import Clock
from pipeline.domain.documents import Passage, Passages, Reading, pack
from pipeline.domain.engine_errors import ServiceUnavailableError
from pipeline.domain.findings import Judgement
from pipeline.domain.ids import digest
from pipeline.domain.job import Job
from pipeline.domain.questions import Question
from pipeline.domain.tasks import Cite, Claim
from pipeline.engines.claude import prompts
from pipeline.errors import CitebatchError, UsageError
from pipeline.ledger import Ledger
from pipeline.storage.sheets import read_sheet

_NO_QUESTION = Question(id="pair", question="")
_MAX_CONSECUTIVE_FAILURES = 5


class Pair(NamedTuple):
    claim: str
    evidence: str
    label: str


def read_pairs(path: Path, limit: int | None, seed: int) -> list[Pair]:
    """With one seed, a larger sample holds every smaller one, so raising the limit pays only for the rest."""
    faults, pairs = ErrorCollector(), []
    for row in read_sheet(path, required=Pair._fields):
        pair = Pair(row.values["claim"], row.values["evidence"], row.values["label"].casefold())
        if not pair.claim or not pair.evidence:
            faults.add(f"{path}, line {row.line}: the claim or the evidence is empty. Fill in both.")
        elif pair.label not in prompts.VERDICTS:
            faults.add(
                f"{path}, line {row.line}: the label is {row.values['label']!r}. "
                f"Use one of {', '.join(prompts.VERDICTS)}."
            )
        pairs.append(pair)
    faults.raise_any()
    if not pairs:
        raise UsageError(f"{path} has no pairs. Put one on each row under the header.")
    # A repeated row is no new observation, and would narrow the intervals.
    return sorted(set(pairs), key=lambda pair: digest(seed, *pair))[:limit]


class PairsCheck:
    """One request a pair, so that no pair's evidence can sway the verdict on another."""

    def __init__(self, pairs: Sequence[Pair], directory: Path, check_model: str, clock: Clock, poll: float) -> None:
        self.pairs = pairs
        self._job = Job(
            name="pairs",
            path=directory,
            documents="",
            questions=(),
            output="",
            state=directory,
            check_model=check_model,
        )
        self._engine = build_engine(self._job, None, clock)
        self._clock = clock
        self._poll = poll
        self._consecutive_failure_count = 0

    def prepare(self) -> None:
        self._engine.get_client()

    def estimate(self) -> Estimate:
        with open_ledger_unlocked(self._job) as ledger:
            context = self._build_context(ledger)
            tickets = [
                context.build_reservation("", order, self._engine.codec.encode_request(order.task), batch=True)
                for order in self._orders(ledger)
            ]
            expected, worst = sum(t.expected_usd for t in tickets), sum(t.reserved_usd for t in tickets)
            return Estimate(len(tickets), expected, worst, ledger.attempts.count_in_flight())

    def step(self) -> bool:
        with acquire_job_lock(self._job) as ledger:
            dispatcher = Dispatcher(self._build_context(ledger), self._poll)
            failure, sent = dispatcher.collect_results(), []
            try:
                with dispatcher.open_submission() as submission:
                    sent = [submission.send(order, real_time=False) for order in self._orders(ledger)]
            except ServiceUnavailableError as error:
                failure = error
            self._record_failure(failure)
            waiting = bool(failure or dispatcher.list_active_batches())
            if sent and not any(sent) and not waiting:
                raise CitebatchError(
                    f"The daily budget of ${self._job.daily_budget_usd:,.2f} is used up. "
                    "Run again tomorrow, or lower --limit: the verdicts so far are kept."
                )
            return waiting or bool(sent)

    def billed_usd(self) -> float:
        with open_ledger_unlocked(self._job) as ledger:
            return ledger.attempts.billed()

    def judgements(self) -> list[Judgement]:
        with open_ledger_unlocked(self._job) as ledger:
            return [self._judge(pair, ledger)[0] for pair in self.pairs]

    @cached_property
    def _method(self) -> AnalysisConfig:
        return AnalysisConfig.from_job(self._job, self._engine, get_today(self._job, self._clock.now()))

    def _build_context(self, ledger: Ledger) -> DispatchContext:
        return DispatchContext(job=self._job, ledger=ledger, engine=self._engine, clock=self._clock)

    def _orders(self, ledger: Ledger) -> Iterator[PlannedTask]:
        """Rows that differ only in their label share a verdict."""
        for pair in dict.fromkeys(pair._replace(label="") for pair in self.pairs):
            yield from self._judge(pair, ledger)[1]

    def _judge(self, pair: Pair, ledger: Ledger) -> tuple[Judgement, list[PlannedTask]]:
        # A job keeps its verdicts when the prompt changes. A measurement of the prompt must not.
        key = digest(pair.claim, pair.evidence, prompts.CHECK)
        text = " ".join(pair.evidence.split())
        passages = Passages(pack(Reading(passages=[Passage(text, 0, len(text))])).passages)
        corpus = Corpus([CorpusEntry(key, "", 1, len(text), lambda: passages)])
        checker = Checker(self._method, corpus, ledger.attempts.history(key, self._job.engine))
        (judged,) = checker.judge_claims(_NO_QUESTION, [Claim(pair.claim, (Cite(key, 0),))])
        return judged.judgement, checker.take_tasks(key)

    def _record_failure(self, failure: ServiceUnavailableError | None) -> None:
        self._consecutive_failure_count = self._consecutive_failure_count + 1 if failure else 0
        if self._consecutive_failure_count >= _MAX_CONSECUTIVE_FAILURES:
            raise ServiceUnavailableError(f"{failure} Nothing is lost: run again later.")
        if failure:
            events.log_warning("service_trouble", str(failure))
