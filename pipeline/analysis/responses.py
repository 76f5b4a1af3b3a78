"""The stored responses to one subject's asks, decoded on demand."""

from collections.abc import Sequence
from typing import NamedTuple

from pipeline.analysis.config import AnalysisConfig
from pipeline.analysis.corpus import Corpus
from pipeline.analysis.retries import DECODABLE_OUTCOMES
from pipeline.analysis.table_answers import parse_table
from pipeline.domain.attempts import Attempt
from pipeline.domain.findings import Answer
from pipeline.domain.questions import NOT_STATED, UNCLEAR, Question
from pipeline.domain.task_specs import AskTaskSpec
from pipeline.domain.tasks import Section, Sections
from pipeline.domain.values import Value, may_report_a_fact, parse_answer


class AskAttempt(NamedTuple):
    attempt: Attempt
    spec: AskTaskSpec


class AskResponses:
    def __init__(self, config: AnalysisConfig, corpus: Corpus, attempts: Sequence[Attempt]) -> None:
        self._config = config
        self._corpus = corpus
        self.asks = [AskAttempt(a, AskTaskSpec.from_json(a.spec)) for a in attempts if a.stage != "check"]
        self._indexes: dict[str, tuple[int, ...]] = {}
        for index, ask in enumerate(self.asks):
            for answer_key in ask.spec.question_ids:
                self._indexes[answer_key] = (*self._indexes.get(answer_key, ()), index)
        self._sections_by_id: dict[str, Sections] = {}
        self._sections_by_wording: dict[str, Sections] = {}

    def get_indexes(self, answer_key: str) -> tuple[int, ...]:
        """Return the indexes in `asks` of the attempts for `answer_key`, oldest first."""
        return self._indexes.get(answer_key, ())

    def get_sections(self, ask: AskAttempt) -> Sections:
        custom_id = ask.attempt.custom_id
        if custom_id not in self._sections_by_id:
            self._sections_by_id[custom_id] = self._decode(ask, list(ask.spec.question_ids.values()))
        return self._sections_by_id[custom_id]

    def get_answer(self, ask: AskAttempt, answer_key: str, question: Question) -> Answer | None:
        sections = self.get_sections(ask)
        section = sections.get(ask.spec.question_ids[answer_key]) if sections else self._find_by_wording(ask, question)
        if section is None:
            return None
        section = section.resolve_for(question)
        value = parse_answer(question, section.answer)
        if value.text == NOT_STATED and (cited_claims := [claim for claim in section.claims if claim.cites]):
            # "None found", with a citation, may be what the document reports. Rows contradict "not stated".
            is_contradicted = may_report_a_fact(section.answer) or any(claim.is_row for claim in cited_claims)
            value = Value(UNCLEAR) if is_contradicted else value
        answer = Answer(section, value, ask.attempt)
        return parse_table(question, answer) if question.columns else answer

    def _find_by_wording(self, ask: AskAttempt, question: Question) -> Section | None:
        """A response that names no id may have the questions themselves as its headings."""
        if ask.attempt.outcome not in DECODABLE_OUTCOMES:
            return None
        custom_id = ask.attempt.custom_id
        if custom_id not in self._sections_by_wording:
            wordings = [" ".join(other.question.split()) for other in self._config.questions]
            unique_wordings = [wording for wording in wordings if wordings.count(wording) == 1]
            self._sections_by_wording[custom_id] = self._decode(
                ask, [*ask.spec.question_ids.values(), *unique_wordings]
            )
        return self._sections_by_wording[custom_id].get(" ".join(question.question.split()))

    def _decode(self, ask: AskAttempt, headings: Sequence[str]) -> Sections:
        if ask.attempt.outcome not in DECODABLE_OUTCOMES:
            return {}
        sources = self._corpus.deserialize_sources(ask.spec.sources)
        return self._config.codec.decode_sections(ask.attempt.raw, headings, sources)
