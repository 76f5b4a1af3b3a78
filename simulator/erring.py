"""An answerer whose cheap model makes seeded errors."""

import random
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from simulator.replies import NOT_STATED, Answer, Answerer, Reply
from simulator.request import Request

_OPPOSITE_ANSWERS = {"yes": "no", "no": "yes"}


@dataclass(frozen=True, slots=True)
class ErringAnswerer:
    """Gives the answers of `answerer`, with errors for requests to `models`. Rates are shares of cited answers.

    An error depends on the seed, the document's title and the question. Every read of a document therefore repeats it,
    and a second read by the same model recovers nothing.
    """

    answerer: Answerer
    models: Collection[str] = ("claude-haiku-5-5",)
    miss_rate: float = 0.0  # the answer becomes `not stated`
    miss_rates: Mapping[str, float] = field(default_factory=dict)  # by question id, instead of `miss_rate`
    wrong_rate: float = 0.0  # of the answers that are not missed: another answer, with the same citations
    inferred_rate: float = 0.0  # of the answers that are not missed: marked `Basis: inferred`
    seed: int = 0

    def __call__(self, request: Request) -> Reply:
        reply = self.answerer(request)
        if request.model not in self.models or not isinstance(reply, Mapping):
            return reply
        return {question_id: self._apply_errors(request, question_id, answer) for question_id, answer in reply.items()}

    def _apply_errors(self, request: Request, question_id: str, answer: Answer) -> Answer:
        units = [unit for _, cited_units in (*answer.sentences, *answer.rows) for unit in cited_units]
        if not units or answer.answer in (None, NOT_STATED.answer):
            return answer
        document = request.documents[units[0].document]
        generator = random.Random(f"{self.seed}:{document.title or units[0].text}:{question_id}")
        if generator.random() < self.miss_rates.get(question_id, self.miss_rate):
            return NOT_STATED
        if generator.random() < self.wrong_rate:
            answer = replace(answer, answer=_OPPOSITE_ANSWERS.get(answer.answer or "", "999"))
        return replace(answer, inferred=True) if generator.random() < self.inferred_rate else answer
