"""The settings of a job that decide what is asked and how responses are graded."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple, Self

from pipeline.analysis.conditions import list_gate_pairs
from pipeline.domain.cache_keys import make_answer_key
from pipeline.domain.engine import Engine, ModelCodec
from pipeline.domain.ids import digest
from pipeline.domain.job import Job
from pipeline.domain.questions import Question
from pipeline.domain.tasks import SendAs, Stage


class Reader(NamedTuple):
    """One model's reading of a whole subject."""

    stage: Stage
    model: str
    answer_keys: Mapping[str, str]  # by question id


@dataclass(frozen=True, slots=True, kw_only=True)
class AnalysisConfig:
    codec: ModelCodec
    questions: tuple[Question, ...]
    gate_ids: frozenset[str]
    model: str
    check_model: str
    fallback_model: str | None
    full_reader: Reader
    screen_reader: Reader | None
    second_reader: Reader | None
    max_disagreement: float
    check: bool
    summary: bool
    instructions: str
    send_as: SendAs
    today: date

    @classmethod
    def from_job(cls, job: Job, engine: Engine, today: date) -> Self:
        model, check_model = engine.models
        is_generative = engine.capabilities.is_generative

        def make_reader(stage: Stage, reader_model: str) -> Reader:
            answer_keys = {
                question.id: make_answer_key(
                    stage=stage,
                    model=reader_model,
                    question=question,
                    instructions=job.instructions,
                    send_as=job.send_as,
                )
                for question in job.questions
            }
            return Reader(stage, reader_model, answer_keys)

        return cls(
            codec=engine.codec,
            questions=tuple(job.questions),
            gate_ids=frozenset(gate_id for _, gate_id in list_gate_pairs(job.questions)),
            model=model,
            check_model=check_model,
            fallback_model=job.fallback_model if is_generative else None,
            full_reader=make_reader("ask", model),
            screen_reader=make_reader("screen", check_model) if is_generative and job.screen else None,
            second_reader=make_reader("second_read", check_model) if is_generative and job.second_read else None,
            max_disagreement=job.max_disagreement,
            check=job.check,
            summary=is_generative and job.summary and job.check,
            instructions=job.instructions,
            send_as=job.send_as,
            today=today,
        )

    @property
    def is_calibrated(self) -> bool:
        """True if routes come from a sample. With `max_disagreement` at 100%, every question takes `passages`."""
        return self.screen_reader is not None and self.max_disagreement < 1

    @property
    def first_reader(self) -> Reader:
        """The reader of the job's first requests."""
        return self.full_reader if self.is_calibrated else self.screen_reader or self.full_reader

    @property
    def fingerprint(self) -> str:
        """Changes whenever the same responses could give other rows or other tasks."""
        readers = [reader and tuple(reader) for reader in (self.full_reader, self.screen_reader, self.second_reader)]
        gates = [question for question in self.questions if question.id in self.gate_ids]
        conditions = [question.when for question in self.questions]
        depends_on_date = any(gate.max_age for gate in gates) or any("today" in when.lower() for when in conditions)
        return digest(
            readers,
            (self.check_model, self.fallback_model, self.check, self.screen_reader and self.max_disagreement),
            conditions,
            [(gate.source_types, gate.max_age) for gate in gates],
            self.today if depends_on_date else None,
        )

    def get_fallback_model(self, stage: Stage) -> str | None:
        """Return the model that gets a request of `stage` once after a refusal."""
        return self.model if stage in ("check", "screen", "second_read") else self.fallback_model
