"""Does the two kinds of task."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from pipeline.domain.questions import NOT_STATED, UNCLEAR, Question
from pipeline.domain.tasks import Ask, CheckItem, Cite, Claim, Section, Source, Verdict
from pipeline.domain.values import get_answer_type
from pipeline.engines.local.deciding import decide_answer
from pipeline.engines.local.embedding import Floats, embedder
from pipeline.engines.local.model import Model
from pipeline.engines.local.question_model import judge_answer, predict_answer
from pipeline.engines.local.search import Index
from pipeline.engines.local.sentences import split

CANDIDATES_LEARNED, CANDIDATES_SEARCHED = 3, 5  # passages
MAX_CANDIDATES = 10
_CANDIDATES = "These passages are the likeliest to bear on the question; the local engine did not decide it."
_READING = "The local classifier reads the cited text as “{}”."
_READING_PATTERN = re.compile(_READING.format("(.+)"))


def ask(task: Ask, model: Model | None) -> dict[str, Section]:
    sources = [source for source in task.sources if source.passage_indexes]
    if not sources:
        return {question.id: Section(UNCLEAR) for question in task.questions}
    subject = _Subject(sources, model)
    return {question.id: subject.answer(question) for question in task.questions}


def check(item: CheckItem, model: Model | None) -> Verdict:
    if model is None or (question_model := model.question_models.get(item.question.id)) is None:
        return Verdict("unsupported", "The local checker has no examples of this question.")
    if not (texts := split(quote.text for quote in item.quotes).texts):
        return Verdict("unsupported", "There is no quote.")
    reading = _READING_PATTERN.fullmatch(item.text)
    if not item.is_answer and not reading:
        return Verdict("unsupported", "The local checker can judge answers, but not prose.")
    return judge_answer(
        item.question, question_model, reading[1] if reading else item.text, texts, model.for_checker(texts)
    )


class _Subject:
    def __init__(self, sources: Sequence[Source], model: Model | None) -> None:
        self._model = model
        self._documents = [model.encode(source.texts) for source in sources] if model else []
        self._readable = model is not None and all(model.can_read(source.texts) for source in sources)
        self._sentences = [d.sentences for d in self._documents] or [split(source.texts) for source in sources]
        self._cites = [  # by document and sentence
            [Cite(source.key, source.passage_indexes[passage]) for passage in sentences.passages]
            for source, sentences in zip(sources, self._sentences, strict=True)
        ]

    def answer(self, question: Question) -> Section:
        # The engine cannot fill a table, whose rows may span many passages.
        min_count = MAX_CANDIDATES if get_answer_type(question).is_table else 0
        if self._model is None or (question_model := self._model.question_models.get(question.id)) is None:
            terms = [question.context, question.question, *[column.name for column in question.columns]]
            relevance = self._index.relevance(" ".join(filter(None, terms)))
            return self._select_candidates(relevance, max(CANDIDATES_SEARCHED, min_count))
        predictions = [predict_answer(question, question_model, document) for document in self._documents]
        answer, indexes_by_answer, relevant_indexes = decide_answer(question.id, predictions, self._model.gates)
        if answer == UNCLEAR or (answer == NOT_STATED and not self._readable):
            # The best passage of each comes first, so that one document's many never crowd out another's dissent.
            leading = [self._cites[index][predictions[index].evidence[0]] for index in relevant_indexes]
            relevance = np.concatenate([prediction.relevance for prediction in predictions])
            return self._select_candidates(relevance, max(CANDIDATES_LEARNED, min_count), leading)
        claims = [
            Claim(
                _READING.format(side),
                _deduplicate(self._cites[d][row] for d in indexes for row in predictions[d].evidence),
            )
            for side, indexes in indexes_by_answer.items()
        ]
        return Section(answer, tuple(claims))

    @cached_property
    def _index(self) -> Index:
        texts = [text for sentences in self._sentences for text in sentences.texts]
        known = [document.for_reader.meaning for document in self._documents]
        return Index(texts, np.vstack(known) if known else embedder().embed(texts))

    def _select_candidates(self, relevance: Floats, count: int, leading: Sequence[Cite] = ()) -> Section:
        cites = [cite for cites in self._cites for cite in cites]
        ranked = _deduplicate(cites[row] for row in np.argsort(-relevance, kind="stable"))
        first = [cite for cite in ranked if cite in leading][:MAX_CANDIDATES]
        best = _deduplicate([*first, *ranked])[: max(count, len(first))]
        return Section(UNCLEAR, (Claim(_CANDIDATES, best, candidate=True),))


def _deduplicate(cites: Iterable[Cite]) -> tuple[Cite, ...]:
    return tuple(dict.fromkeys(cites))
