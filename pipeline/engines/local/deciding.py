"""From what each document seems to say to what may be said of the subject."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from pipeline.domain.questions import CONFLICTING, NOT_STATED, UNCLEAR
from pipeline.engines.local.calibration import Curve
from pipeline.engines.local.question_model import Prediction


class Confidence(NamedTuple):
    silence: Curve  # that the document does not speak to the question
    reading: Curve  # that it is read rightly, if it does

    def estimate_silence(self, question: str, prediction: Prediction) -> float:
        return self.silence.predict_probability(question, prediction.silence_signals)

    def estimate_answer(self, question: str, prediction: Prediction) -> float:
        if prediction.answer is None or prediction.is_vetoed:
            return 0.0
        return (1 - self.estimate_silence(question, prediction)) * self.reading.predict_probability(
            question, prediction.answer_signals
        )


class Gates(NamedTuple):
    """The minimum confidence for a decision, by question id. Without a threshold, none is made."""

    confidence: Confidence
    answer_thresholds: dict[str, float]
    silence_thresholds: dict[str, float]


class Decision(NamedTuple):
    answer: str
    indexes_by_answer: dict[str, list[int]]  # each answer that is given, with the documents that give it
    relevant_indexes: Sequence[int] = ()  # where it is unclear: the documents that seem to speak to the question


def decide_answer(question: str, predictions: Sequence[Prediction], gates: Gates) -> Decision:
    silences = [gates.confidence.estimate_silence(question, prediction) for prediction in predictions]
    relevant_indexes = [index for index, silence in enumerate(silences) if silence < 0.5]
    indexes_by_answer: dict[str, list[int]] = {}
    for index, prediction in enumerate(predictions):
        if prediction.answer and gates.confidence.estimate_answer(question, prediction) >= gates.answer_thresholds.get(
            question, inf
        ):
            indexes_by_answer.setdefault(prediction.answer, []).append(index)
    if len(indexes_by_answer) > 1:
        return Decision(CONFLICTING, indexes_by_answer)
    if indexes_by_answer:
        (answer,) = indexes_by_answer
        if all(predictions[index].answer == answer and not predictions[index].is_vetoed for index in relevant_indexes):
            return Decision(answer, indexes_by_answer)
    elif min(silences) >= gates.silence_thresholds.get(question, inf):
        return Decision(NOT_STATED, {})
    return Decision(UNCLEAR, {}, relevant_indexes)
