"""What was learned about one question, and what it makes of a document."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.domain.questions import Question
from pipeline.domain.tasks import Verdict
from pipeline.domain.values import same_answer
from pipeline.engines.local import cues
from pipeline.engines.local.documents import Encoded
from pipeline.engines.local.embedding import Floats
from pipeline.engines.local.features import Features
from pipeline.engines.local.figures import extract_figure
from pipeline.engines.local.ridge import predict

# Relevance is fitted to 1 for a sentence that was quoted and to 0 for any other.
MIN_RELEVANCE_RATIO = 0.7
MAX_CITED_SENTENCES = 3
MIN_RELEVANCE = 0.3
CHECK_RELEVANCE = 0.35


@dataclass(frozen=True, slots=True, kw_only=True)
class QuestionModel:
    """The columns of `reader` and of `checker` give a sentence's relevance, then its score for each of `answers`."""

    answers: tuple[str, ...]  # none for a question whose answers are not from a fixed set
    reader: Floats
    checker: Floats
    shares: Floats  # of each answer, among the examples that have one
    unusual: NDArray[np.bool_]  # by answer and cue: wording that the examples of this answer hardly ever have


class Prediction(NamedTuple):
    """What one document seems to say. The signals are what confidence is estimated from."""

    relevance: Floats  # by sentence
    evidence: list[int]  # sentences, best first
    answer: str | None
    is_vetoed: bool  # the wording forbids the answer, however confident
    answer_signals: list[float]
    silence_signals: list[float]


def predict_answer(question: Question, question_model: QuestionModel, document: Encoded) -> Prediction:
    scores = predict(document.for_reader, question_model.reader)
    relevance = scores[:, 0]
    order = np.argsort(-relevance, kind="stable")
    best = float(relevance[order[0]])
    evidence = [
        int(order[0]),
        *(int(i) for i in order[1:MAX_CITED_SENTENCES] if relevance[i] >= MIN_RELEVANCE_RATIO * best),
    ]
    # Silence has no quote to check afterwards, so the checker's relevance is taken over the document as well.
    checker_relevance = max(float(predict(document.for_checker, question_model.checker[:, :1]).max()), 0) ** 0.5
    runner_up = float(relevance[order[1]]) if len(order) > 1 else 0.0
    silence_signals = [max(best, 0) ** 0.5, runner_up, checker_relevance]
    found = document.for_reader.cues[evidence[0]]
    if question_model.answers:
        class_scores = scores[evidence, 1:]
        mean = np.average(class_scores, axis=0, weights=np.maximum(relevance[evidence], 1e-3) ** 2)
        chosen = int(mean.argmax())
        answer: str | None = question_model.answers[chosen]
        margin = _compute_margin(mean)
        share = float(question_model.shares[chosen])
        is_vetoed = bool(
            (class_scores.argmax(axis=1) != chosen).any() or _find_unusual_cues(question_model, chosen, found)
        )
    else:
        answer, *others = [extract_figure(question, document.sentences.texts[row]) for row in evidence]
        has_conflict = answer and any(other and not same_answer(question, answer, other) for other in others)
        evidence = evidence[:1]
        margin, share, is_vetoed = (
            0.0,
            0.5,
            bool(has_conflict or found[cues.PLAN] or _find_unusual_cues(question_model, 0, found)),
        )
    # Examples that all speak to the question cannot teach confidence what a silent document looks like.
    is_vetoed |= best < MIN_RELEVANCE
    answer_signals = [
        float(np.log(np.clip(best, 0.02, 0.8))),
        checker_relevance,
        min(margin, 1.0),
        _compute_log_odds(share),
    ]
    return Prediction(relevance, evidence, answer, is_vetoed, answer_signals, silence_signals)


def judge_answer(
    question: Question, question_model: QuestionModel, answer: str, texts: Sequence[str], features: Features
) -> Verdict:
    """The checker's view of an answer, from the sentences of its quotes alone."""
    scores = predict(features, question_model.checker)
    best = int(scores[:, 0].argmax())
    if scores[best, 0] < CHECK_RELEVANCE:
        return Verdict("unsupported", "The local checker finds nothing in the quotes that speaks to the question.")
    if not question_model.answers:
        if (figure := extract_figure(question, texts[best])) and same_answer(question, figure, answer):
            return Verdict(
                "supported", f"The local checker finds {figure} in the sentence that speaks to the question."
            )
        return Verdict(
            "unsupported", "The local checker does not find this value where the quotes speak to the question."
        )
    chosen = int(scores[best, 1:].argmax())
    if not same_answer(question, question_model.answers[chosen], answer):
        return Verdict("contradicted", f"The local checker reads the quotes as “{question_model.answers[chosen]}”.")
    if cue := _find_unusual_cues(question_model, chosen, features.cues[best]):
        return Verdict("unsupported", f"The quotes speak of {cue}, unlike the reviewed examples of “{answer}”.")
    return Verdict("supported", f"The local checker, given only the quotes, also reads them as “{answer}”.")


def _compute_margin(class_scores: Floats) -> float:
    return float(class_scores.max() - np.delete(class_scores, class_scores.argmax()).max(initial=0))


def _find_unusual_cues(question_model: QuestionModel, answer: int, found: NDArray[np.bool_]) -> str | None:
    return next((cues.NAMES[cue] for cue in np.flatnonzero(found & question_model.unusual[answer])), None)


def _compute_log_odds(share: float) -> float:
    return float(np.log(share / (1 - share)))
