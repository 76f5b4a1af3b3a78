"""Learns one question from the examples: once without each fold, and once from them all."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pipeline.domain.questions import CONFLICTING, NOT_APPLICABLE, NOT_STATED, UNCLEAR, Question
from pipeline.domain.values import get_answer_type
from pipeline.engines.local import cues
from pipeline.engines.local.corpus import Corpus, Entry
from pipeline.engines.local.embedding import Floats
from pipeline.engines.local.features import Features, Indexes
from pipeline.engines.local.question_model import QuestionModel
from pipeline.engines.local.ridge import FOLDS, NO_FOLD, Recipe, fit

MIN_QUOTED_EXAMPLES = 3  # examples
MAX_UNQUOTED_SENTENCES = 1000  # sentences; the cost of fitting grows with their cube
MAX_QUOTED_SENTENCES = 6  # sentences of one example
RELEVANCE = Recipe(meaning=0.6, cues=0.0, penalty=1.5)
CLASS_SCORES = Recipe(meaning=0.7, cues=0.1, penalty=0.3)
QUOTED_IMPORTANCE = 3.0
_RARE = 0.15


def fit_question_models(question: Question, corpus: Corpus) -> list[QuestionModel]:
    """Return a model for each fold, then the final one; or none, if too few examples have quotes."""
    labelled = [entry for entry in corpus.entries if question.id in entry.example.answers]
    stated = [entry for entry in labelled if entry.example.answers[question.id] != NOT_STATED]
    quoted_entries = [entry for entry in stated if entry.quoted.get(question.id)]
    if len({entry.fold for entry in quoted_entries}) < MIN_QUOTED_EXAMPLES:
        return []
    rows, folds, given = map(np.array, zip(*_list_quoted_rows(question, quoted_entries), strict=True))
    answers = tuple(answer for answer in _list_fixed_answers(question) if answer in given)
    class_targets = given[:, None] == np.array(answers, dtype=str)
    # An example that has an answer and no quote cannot show which of its sentences are beside the point.
    silent = [entry for entry in labelled if entry.example.answers[question.id] == NOT_STATED]
    other_rows, other_folds = _select_unquoted_rows(question, corpus, quoted_entries + silent)
    every_row = np.concatenate([[corpus.question_rows[question.id]], rows, other_rows])
    every_fold = np.concatenate([[NO_FOLD], folds, other_folds])
    relevant = np.arange(len(every_row)) <= len(rows)

    def weights(features: Features) -> Floats:
        importance = np.where(relevant, QUOTED_IMPORTANCE, 1.0)
        relevance = fit(features[every_row], relevant[:, None] * 1.0, importance, every_fold, RELEVANCE)
        return np.concatenate(
            [relevance, fit(features[rows], class_targets * 1.0, np.ones(len(rows)), folds, CLASS_SCORES)], axis=2
        )

    reader, checker, quoted = weights(corpus.for_reader), weights(corpus.for_checker), corpus.for_reader[rows]
    question_models = []
    for fold in range(FOLDS + 1):
        seen = [entry.example.answers[question.id] for entry in labelled if entry.fold != fold]
        answered = len(seen) - seen.count(NOT_STATED)
        kept = folds != fold
        question_models.append(
            QuestionModel(
                answers=answers,
                reader=reader[fold],
                checker=checker[fold],
                shares=np.array([(seen.count(answer) + 1) / (answered + 2) for answer in answers]),
                unusual=_find_unusual_cues(answers, class_targets[kept], quoted.cues[kept]),
            )
        )
    return question_models


def _list_fixed_answers(question: Question) -> tuple[str, ...]:
    choices = get_answer_type(question).allowed_answers
    fixed = dict.fromkeys([*choices, NOT_APPLICABLE]) if choices else {}
    return tuple(answer for answer in fixed if answer not in (NOT_STATED, UNCLEAR, CONFLICTING))


def _list_quoted_rows(question: Question, entries: Sequence[Entry]) -> list[tuple[int, int, str]]:
    return [
        (row, entry.fold, entry.example.answers[question.id])
        for entry in entries
        for row in entry.quoted[question.id][:MAX_QUOTED_SENTENCES]
    ]


def _select_unquoted_rows(question: Question, corpus: Corpus, entries: Sequence[Entry]) -> tuple[Indexes, Indexes]:
    """Half are those most like the question, which are the ones to be mistaken, and half are spread over the rest."""
    parts = [np.setdiff1d(entry.rows, entry.quoted.get(question.id, [])).astype(np.intp) for entry in entries]
    rows = np.concatenate(parts)
    folds = np.repeat([entry.fold for entry in entries], [len(part) for part in parts])
    if len(rows) <= MAX_UNQUOTED_SENTENCES:
        return rows, folds
    meaning = corpus.for_reader.meaning
    order = np.argsort(-(meaning @ meaning[corpus.question_rows[question.id]])[rows], kind="stable")
    half = MAX_UNQUOTED_SENTENCES // 2
    kept = order[np.concatenate([np.arange(half), np.linspace(half, len(order) - 1, half).astype(np.intp)])]
    return rows[kept], folds[kept]


def _find_unusual_cues(
    answers: Sequence[str], class_targets: NDArray[np.bool_], found: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """A cue that is rare with an answer warns against it if it is common with another, or is a denial or a plan."""
    if not answers:
        class_targets = np.ones((len(found), 1), dtype=bool)  # every figure counts as one answer
    rates = (class_targets.T * 1.0) @ found / np.maximum(class_targets.sum(axis=0), 1)[:, None]
    warns = (rates.max(axis=0, initial=0) >= 2 * _RARE) | cues.ALWAYS_WARNS
    unusual = (rates < _RARE) & warns & cues.TURNING
    if "no" in answers:
        unusual[answers.index("no")] &= cues.TURNING_BACK
    return np.asarray(unusual)
