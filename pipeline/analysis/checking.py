"""The checks of one subject: the verdicts received, and the statements still to be judged."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pipeline.analysis.config import AnalysisConfig
from pipeline.analysis.corpus import Corpus
from pipeline.analysis.retries import DECODABLE_OUTCOMES, AttemptKind, NoRetry, RetryPlan, has_kind, plan_retry
from pipeline.domain.attempts import Attempt, PlannedTask
from pipeline.domain.cache_keys import make_verdict_key
from pipeline.domain.findings import UNJUDGED, JudgedClaim, Judgement
from pipeline.domain.questions import Question
from pipeline.domain.task_specs import CheckTaskSpec
from pipeline.domain.tasks import Check, CheckItem, Cite, Claim, Verdict
from pipeline.domain.values import is_calculated

_MAX_ITEMS = 100
_MAX_ITEMS_AFTER_TOO_LONG = 10
_MAX_QUOTES = 120  # with their neighbours, this keeps a request well under any long-prompt price
_UNCITED = Judgement(Verdict("unsupported", "It cites nothing, or its citation does not match the text that was sent."))


class _Statement(NamedTuple):
    question: Question
    text: str
    cites: Sequence[Cite]
    is_answer: bool = False
    is_row: bool = False
    finding_claims: Sequence[Claim] = ()


class Checker:
    def __init__(self, config: AnalysisConfig, corpus: Corpus, attempts: Sequence[Attempt]) -> None:
        self._config = config
        self._corpus = corpus
        self.is_planning = True  # while False, needed verdicts are reported as pending but not planned
        self._verdicts: dict[str, Verdict] = {}
        self._attempts: dict[str, list[Attempt]] = defaultdict(list)  # those that gave no verdict
        self._needed: dict[tuple[RetryPlan, str], dict[str, _Statement]] = defaultdict(dict)
        self._planned_keys: set[str] = set()
        for attempt in attempts:
            if attempt.stage == "check":
                verdicts = config.codec.decode_verdicts(attempt.raw) if attempt.outcome in DECODABLE_OUTCOMES else {}
                for index, key in enumerate(CheckTaskSpec.from_json(attempt.spec).item_keys):
                    if index in verdicts:
                        self._verdicts.setdefault(key, verdicts[index])
                    else:
                        self._attempts[key].append(attempt)

    def judge_claims(self, question: Question, claims: Sequence[Claim]) -> list[JudgedClaim]:
        distinct = deduplicate_claims(claims)
        return [JudgedClaim(claim, self._judge_claim(question, claim, distinct)) for claim in distinct]

    def judge_answer(self, question: Question, answer: str, claims: Sequence[JudgedClaim]) -> Judgement:
        """Judge the answer on the quotes of all claims, and again without those that only rejected claims cite."""
        if not self._config.check:
            return UNJUDGED
        all_cites = _collect_cites(claims)
        standing_cites = _collect_cites([judged for judged in claims if not judged.judgement.is_rejected])
        if not standing_cites:
            return UNJUDGED
        judgement = self._judge(_Statement(question, answer, all_cites, is_answer=True))
        if judgement.verdict is None or judgement.is_rejected or len(standing_cites) == len(all_cites):
            return judgement
        if any(judged.judgement.is_pending for judged in claims):
            return Judgement(is_pending=True)
        return self._judge(_Statement(question, answer, standing_cites, is_answer=True))

    def judge_equivalence(self, question: Question, first: str, second: str, cites: Sequence[Cite]) -> Judgement:
        text = f"As answers to the question, “{first}” and “{second}” give the same information."
        return self._judge(_Statement(question, text, cites))

    def take_tasks(self, key: str) -> list[PlannedTask]:
        """Return the tasks that were needed since the last call. No verdict is planned by two calls."""
        tasks = [
            PlannedTask(
                key=key,
                task=Check(
                    model=retry_plan.fallback_model or self._config.check_model,
                    items=tuple(self._build_item(statements[item_key]) for item_key in item_keys),
                    instructions=self._config.instructions,
                    output_token_multiplier=retry_plan.output_token_multiplier,
                ),
                spec=CheckTaskSpec(item_keys=item_keys).to_json(),
                number=retry_plan.attempt_number,
                repairs=retry_plan.repairs,
            )
            for (retry_plan, exclusive_id), statements in self._needed.items()
            for item_keys in _split_into_requests(statements, _MAX_ITEMS_AFTER_TOO_LONG if exclusive_id else _MAX_ITEMS)
        ]
        self._planned_keys.update(*self._needed.values())
        self._needed.clear()
        return tasks

    def _judge_claim(self, question: Question, claim: Claim, finding_claims: Sequence[Claim]) -> Judgement:
        if not claim.cites:
            return _UNCITED
        if claim.candidate or not self._config.check:
            return UNJUDGED
        return self._judge(_Statement(question, claim.text, claim.cites, False, claim.is_row, finding_claims))

    def _judge(self, statement: _Statement) -> Judgement:
        key = make_verdict_key(
            model=self._config.check_model,
            question=statement.question,
            text=statement.text,
            cites=statement.cites,
            is_answer=statement.is_answer,
        )
        if verdict := self._verdicts.get(key):
            return Judgement(verdict)
        attempts = self._attempts.get(key, ())
        retry_plan = plan_retry(attempts, self._config.get_fallback_model("check"))
        if retry_plan is NoRetry.GIVE_UP:
            return Judgement(failed_attempts=attempts)
        if isinstance(retry_plan, RetryPlan) and self.is_planning and key not in self._planned_keys:
            exclusive_id = statement.question.id if has_kind(attempts, AttemptKind.TOO_LONG) else ""
            self._needed[retry_plan, exclusive_id][key] = statement
        return Judgement(is_pending=True)

    def _build_item(self, statement: _Statement) -> CheckItem:
        quotes = tuple(map(self._corpus.get_quote, statement.cites))
        given_texts = [quote.text for quote in quotes]
        if not statement.is_answer:
            # The model is told to name a source's date, which the check sees beside the quote.
            given_texts += [label for quote in quotes for label in (quote.date, quote.title) if label]
        other_claims = () if statement.is_row else statement.finding_claims
        return CheckItem(
            question=statement.question,
            text=statement.text,
            quotes=quotes,
            is_answer=statement.is_answer,
            calculated=is_calculated(statement.text, given_texts),
            is_row=statement.is_row,
            other_claims=tuple(c.text for c in other_claims if c.cites and not c.is_row and c.text != statement.text),
        )


def deduplicate_claims(claims: Sequence[Claim]) -> list[Claim]:
    """Merge the citations of claims with the same text."""
    by_text: dict[str, Claim] = {}
    for claim in claims:
        first = by_text.setdefault(claim.text, claim)
        if first is not claim:
            by_text[claim.text] = first._replace(cites=tuple(dict.fromkeys(first.cites + claim.cites)))
    return list(by_text.values())


def _collect_cites(claims: Sequence[JudgedClaim]) -> list[Cite]:
    return list(dict.fromkeys(cite for judged in claims for cite in judged.claim.cites))


def _split_into_requests(statements: dict[str, _Statement], max_items: int) -> Iterator[list[str]]:
    """Yield the keys for requests of bounded size. Except for table rows, a question's statements stay together."""
    keys: list[str] = []
    quotes: set[Cite] = set()
    for key, statement in statements.items():
        is_full = len(keys) >= max_items or len(quotes) >= _MAX_QUOTES
        if is_full and (statement.is_row or statement.question is not statements[keys[-1]].question):
            yield keys
            keys, quotes = [], set()
        keys.append(key)
        quotes.update(statement.cites)
    yield keys
