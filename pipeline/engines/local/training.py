"""Trains on the examples, and finds out by cross-validation what the result may be trusted with."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from pipeline.domain.examples import Example
from pipeline.domain.questions import NOT_STATED, UNCLEAR, Question
from pipeline.domain.values import same_answer
from pipeline.engines.local.calibration import (
    MIN_TOTAL_DECISIONS,
    TARGET_ACCURACY,
    Trial,
    find_min_threshold,
    fit_curve,
)
from pipeline.engines.local.corpus import Corpus, Entry
from pipeline.engines.local.deciding import Confidence, Gates, decide_answer
from pipeline.engines.local.embedding import embedder
from pipeline.engines.local.learning import fit_question_models
from pipeline.engines.local.model import Model
from pipeline.engines.local.question_model import Prediction, QuestionModel, judge_answer, predict_answer
from pipeline.engines.local.ridge import FOLDS
from pipeline.engines.local.scores import Tally


class Floor(NamedTuple):
    """The least confidence for any decision of each kind. None: no such decision is made."""

    answer: float | None = None
    silence: float | None = None


# A higher one is tried only if the one before did not hold up.
ANSWER_FLOORS = (0.87, 0.9, 0.95)
SILENCE_FLOORS = (0.7, 0.8, 0.9)


class Trained(NamedTuple):
    model: Model
    tallies: dict[str, Tally]  # by question id
    floor: Floor


class _HeldOut(NamedTuple):
    question: str
    fold: int
    prediction: Prediction
    silent: bool  # the label is `not stated`
    right: bool  # the answer that was read is the label
    supported: bool  # by the checker


def train(examples: Sequence[Example], questions: Sequence[Question]) -> Trained:
    corpus = Corpus(examples, questions)
    question_models: dict[str, QuestionModel] = {}
    held_out: list[_HeldOut] = []
    labelled = {q.id: [entry for entry in corpus.entries if q.id in entry.example.answers] for q in questions}
    for question in questions:
        if by_fold := fit_question_models(question, corpus):
            question_models[question.id] = by_fold[-1]
            held_out += [_evaluate_example(question, by_fold[entry.fold], entry) for entry in labelled[question.id]]

    floor, outcomes = _select_floors(held_out)
    tallies = {question_id: Tally(findings=len(entries)) for question_id, entries in labelled.items()}
    for case, outcome in zip(held_out, outcomes, strict=True):
        tallies[case.question] += outcome
    known_words, min_known_word_share = corpus.build_vocabulary()
    model = Model(
        question_models=question_models,
        gates=_build_gates(_fit_confidence(held_out), held_out, floor),
        word_rarity=corpus.word_rarity,
        fragment_rarity=corpus.fragment_rarity,
        known_words=frozenset(known_words),
        min_known_word_share=min_known_word_share,
        embedding=embedder().fingerprint,
    )
    return Trained(model, tallies, floor)


def _evaluate_example(question: Question, question_model: QuestionModel, entry: Entry) -> _HeldOut:
    label, document = entry.example.answers[question.id], entry.document
    prediction = predict_answer(question, question_model, document)
    right = supported = False
    if prediction.answer:
        passages = np.array(document.sentences.passages)
        cited = np.flatnonzero(np.isin(passages, passages[prediction.evidence]))
        texts = [document.sentences.texts[row] for row in cited]
        supported = (
            judge_answer(question, question_model, prediction.answer, texts, document.for_checker[cited]).verdict
            == "supported"
        )
        right = same_answer(question, prediction.answer, label)
    return _HeldOut(question.id, entry.fold, prediction, label == NOT_STATED, right, supported)


def _select_floors(held_out: Sequence[_HeldOut]) -> tuple[Floor, list[Tally]]:
    """Return the lowest floors that reach `TARGET_ACCURACY`, for answers and for silences, and each case's outcome."""
    # A fold is scored with curves and thresholds that were set without its outcomes.
    others = [[case for case in held_out if case.fold != fold] for fold in range(FOLDS)]
    confidences = [_fit_confidence(cases) for cases in others]

    @cache
    def outcomes(floor: Floor) -> list[Tally]:
        gates = [_build_gates(confidence, cases, floor) for confidence, cases in zip(confidences, others, strict=True)]
        return [
            _tally_outcome(case, decide_answer(case.question, [case.prediction], gates[case.fold]).answer)
            for case in held_out
        ]

    def first(floors: Sequence[Floor]) -> Floor:
        for floor in floors:
            decided, right = sum(outcomes(floor), Tally()).decided(checked=False)
            if decided >= MIN_TOTAL_DECISIONS and right / decided >= TARGET_ACCURACY:
                return floor
        return Floor()

    selected_floor = Floor(
        answer=first([Floor(answer=floor) for floor in ANSWER_FLOORS]).answer,
        silence=first([Floor(silence=floor) for floor in SILENCE_FLOORS]).silence,
    )
    return selected_floor, outcomes(selected_floor)


def _fit_confidence(cases: Sequence[_HeldOut]) -> Confidence:
    read = [case for case in cases if case.prediction.answer and not case.silent]
    return Confidence(
        silence=fit_curve([Trial(case.question, case.prediction.silence_signals, case.silent) for case in cases]),
        reading=fit_curve([Trial(case.question, case.prediction.answer_signals, case.right) for case in read]),
    )


def _build_gates(confidence: Confidence, cases: Sequence[_HeldOut], floor: Floor) -> Gates:
    answers = ((c.question, confidence.estimate_answer(c.question, c.prediction), c.right) for c in cases)
    silences = ((c.question, confidence.estimate_silence(c.question, c.prediction), c.silent) for c in cases)
    return Gates(confidence, _find_thresholds(answers, floor.answer), _find_thresholds(silences, floor.silence))


def _find_thresholds(outcomes: Iterable[tuple[str, float, bool]], floor: float | None) -> dict[str, float]:
    if floor is None:
        return {}
    by_question = defaultdict(list)
    for question, confidence, right in outcomes:
        by_question[question].append((confidence, right))
    return {
        question: threshold for question, own in by_question.items() if (threshold := find_min_threshold(own, floor))
    }


def _tally_outcome(case: _HeldOut, answer: str) -> Tally:
    if answer == UNCLEAR:
        return Tally()
    if answer == NOT_STATED:
        return Tally(not_stated=1, not_stated_right=case.silent)
    return Tally(
        answered=1, answered_right=case.right, supported=case.supported, supported_right=case.supported and case.right
    )
