"""The keys under which paid responses are found again. A stored format: a changed key bills every job again.

A new setting enters a key only when a job sets it.
"""

from collections.abc import Sequence

from pipeline.domain.ids import digest
from pipeline.domain.questions import Question
from pipeline.domain.tasks import Cite, SendAs, Stage


def make_answer_key(*, stage: Stage, model: str, question: Question, instructions: str, send_as: SendAs) -> str:
    return digest(stage, model, question.meaning, instructions, send_as)


def make_settle_key(*, model: str, answer_key: str, cites: Sequence[Cite]) -> str:
    return digest("settle", model, answer_key, _serialize_cites(cites))


def make_verdict_key(*, model: str, question: Question, text: str, cites: Sequence[Cite], is_answer: bool) -> str:
    return digest(model, question.meaning, text, _serialize_cites(cites), is_answer)


def make_summary_key(*, model: str, question: Question, instructions: str, notes: str, source_keys: list[str]) -> str:
    return digest("summary", question.meaning, model, instructions, notes, source_keys)


def _serialize_cites(cites: Sequence[Cite]) -> list[tuple[str, int]]:
    return [(cite.source, cite.passage) for cite in cites]
