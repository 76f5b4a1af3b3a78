"""Selects the examples that an engine learns from."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from pipeline.domain.examples import Example
from pipeline.domain.ids import digest
from pipeline.domain.questions import Question
from pipeline.domain.values import parse_answer

MAX_EXAMPLES_PER_QUESTION = 200


def select_examples(examples: Iterable[Example], questions: Sequence[Question]) -> list[Example]:
    """Return one example for each distinct text, with normalized answers, in an order that no name affects.

    Where two examples of one text disagree, the later one wins.
    """
    # A duplicate in another cross-validation fold would leak its answers.
    merged: dict[str, Example] = {}
    for example in filter(lambda example: example.passages, examples):
        earlier = merged.get(key := digest(sorted(example.passages)), example)
        quotes = {id_: quotes for id_, quotes in earlier.quotes.items() if id_ not in example.answers}
        merged[key] = replace(
            example, answers={**earlier.answers, **example.answers}, quotes={**quotes, **example.quotes}
        )
    # Examples with the most labels come first: they give the most training data for each document that is encoded.
    ordered = [merged[key] for key in sorted(merged, key=lambda key: (-len(merged[key].answers), key))]
    return list(_limit_per_question(ordered, questions))


def _limit_per_question(examples: Sequence[Example], questions: Sequence[Question]) -> Iterator[Example]:
    remaining = {question.id: MAX_EXAMPLES_PER_QUESTION for question in questions}
    for example in examples:
        selected = [question for question in questions if remaining[question.id] and question.id in example.answers]
        for question in selected:
            remaining[question.id] -= 1
        if selected:
            yield replace(example, answers={q.id: parse_answer(q, example.answers[q.id]).text for q in selected})
