"""Worked examples for the cached prefix of an ask, from the job's `examples` directory.

Examples of answers alone make a model readier to answer. Each question therefore also shows near misses: the most
similar wording in documents that reviewers labelled `not stated`.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import chain, zip_longest
from statistics import median
from textwrap import shorten
from typing import Any, NamedTuple

from pipeline.domain.examples import Example, ExampleSource
from pipeline.domain.job import Job
from pipeline.domain.questions import NOT_STATED, Question
from pipeline.domain.values import get_answer_type
from pipeline.engines.claude import prompts, tokens
from pipeline.engines.claude.prompt_markup import format_element
from pipeline.engines.example_selection import select_examples

MAX_EXAMPLE_TOKENS = 10_000
_MAX_EXAMPLES_PER_QUESTION = 6
_MAX_QUOTE_CHARACTERS = 350
_MIN_NEAR_MISS_CHARACTERS = 50  # a shorter one is a heading or a fragment
_MIN_NEAR_MISS_SCORE_RATIO = 0.2
_MAX_NEAR_MISS_CANDIDATES = 6
_BOILERPLATE_WEIGHT = 2.0
_SENTENCE_BREAK = re.compile(r"(?<=[^\W\d]{2}[.!?]) +")
_MAX_DUPLICATE_SIMILARITY = 0.6


class _WorkedExample(NamedTuple):
    answer: str
    quote: str


def load_worked_examples(job: Job, source: ExampleSource) -> str:
    """Return the examples' part of the system prompt, which is empty unless the job sets `send_examples`."""
    if not job.send_examples:
        return ""
    return format_worked_examples(select_examples(source.load_directory().examples, job.questions), job.questions)


def format_worked_examples(examples: Sequence[Example], questions: Sequence[Question]) -> str:
    if not examples:
        return ""
    index = _SimilarityIndex(examples)
    candidates = [
        [(question.id, element) for element in _format_elements(question, examples, index)] for question in questions
    ]
    elements: dict[str, list[str]] = defaultdict(list)
    remaining_tokens = MAX_EXAMPLE_TOKENS - tokens.estimate_max_tokens(prompts.WORKED_EXAMPLES)
    # Every question gets its first element before any gets a second.
    for question_id, element in filter(None, chain.from_iterable(zip_longest(*candidates))):
        if (element_tokens := tokens.estimate_max_tokens(element + "\n")) <= remaining_tokens:
            remaining_tokens -= element_tokens
            elements[question_id].append(element)
    lines = [element for question in questions for element in elements[question.id]]
    return "\n".join([prompts.WORKED_EXAMPLES, *lines]) if lines else ""


def _format_elements(question: Question, examples: Sequence[Example], index: _SimilarityIndex) -> list[str]:
    selected = _select_for_question(question, examples, index)
    elements = [format_element("example", one.quote, **{"for": question.id}, answer=one.answer) for one in selected]
    if not (elements and get_answer_type(question).allowed_answers):
        return elements
    counts = Counter(answer for example in examples if (answer := example.answers.get(question.id)))
    tally = "; ".join(f"{answer}: {count}" for answer, count in counts.most_common())
    return [format_element("tally", tally, **{"for": question.id}), *elements]


def _select_for_question(
    question: Question, examples: Sequence[Example], index: _SimilarityIndex
) -> list[_WorkedExample]:
    """Return typical examples, alternating between the answers and the near misses."""
    if get_answer_type(question).is_table:
        return []
    has_fixed_answers = bool(get_answer_type(question).allowed_answers)
    groups: dict[str, list[_WorkedExample]] = defaultdict(list)
    for example in examples:
        answer, quotes = example.answers.get(question.id), example.quotes.get(question.id)
        if answer and answer != NOT_STATED and quotes:
            groups[answer if has_fixed_answers else ""].append(_WorkedExample(answer, " … ".join(quotes)))
    if not (ordered := sorted(groups.values(), key=len, reverse=True)):
        return []
    silent_indexes = {i for i, example in enumerate(examples) if example.answers.get(question.id) == NOT_STATED}
    sentences = index.find_near_misses([worked.quote for worked in ordered[0]], silent_indexes)
    near_misses = [_WorkedExample(NOT_STATED, sentence) for sentence in sentences]
    ranked = [index.rank_by_typicality(group) for group in (*ordered[:1], near_misses, *ordered[1:]) if group]
    selected = list(filter(None, chain.from_iterable(zip_longest(*ranked))))[:_MAX_EXAMPLES_PER_QUESTION]
    return [worked._replace(quote=_shorten_quote(worked.quote)) for worked in selected]


def _shorten_quote(quote: str) -> str:
    shortened = shorten(quote, _MAX_QUOTE_CHARACTERS, placeholder=" …")
    return shortened if shortened != "…" else quote[:_MAX_QUOTE_CHARACTERS]  # a script without spaces


class _SimilarityIndex:
    """TF-IDF similarity over the sentences of the examples."""

    def __init__(self, examples: Sequence[Example]) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer

        self._sentences = [
            (example_index, sentence)
            for example_index, example in enumerate(examples)
            for passage in example.passages
            for sentence in _SENTENCE_BREAK.split(passage)
        ]
        self._vectorizer = TfidfVectorizer(token_pattern=r"\w+|^\S", binary=True)
        self._vectors = self._vectorizer.fit_transform([sentence for _, sentence in self._sentences])

    def find_near_misses(self, quotes: Sequence[str], example_indexes: Collection[int]) -> list[str]:
        """Return the sentences of those examples that are nearly as typical of `quotes` as a quote is, best first."""
        quote_vectors = self._vectorizer.transform(quotes)
        # Subtracting the mean sentence leaves the terms that distinguish the topic from boilerplate.
        direction = quote_vectors.mean(axis=0).A1 - _BOILERPLATE_WEIGHT * self._vectors.mean(axis=0).A1
        min_score = max(_MIN_NEAR_MISS_SCORE_RATIO * median(quote_vectors @ direction), 0.0)
        scored = zip((self._vectors @ direction).tolist(), self._sentences, strict=True)
        candidates = [
            (score, sentence)
            for score, (example_index, sentence) in scored
            if score > min_score and example_index in example_indexes and len(sentence) >= _MIN_NEAR_MISS_CHARACTERS
        ]
        return [sentence for _, sentence in sorted(candidates, reverse=True)[:_MAX_NEAR_MISS_CANDIDATES]]

    def rank_by_typicality(self, group: Sequence[_WorkedExample]) -> list[_WorkedExample]:
        """Rank quotes that fit whole first, then by similarity to the group, which keeps mislabelled outliers out."""
        vectors = self._vectorizer.transform([worked.quote for worked in group])
        similarity: Any = (vectors @ vectors.T).toarray()
        typicality = similarity.sum(axis=1)
        order = sorted(range(len(group)), key=lambda i: (len(group[i].quote) > _MAX_QUOTE_CHARACTERS, -typicality[i]))
        selected: list[int] = []
        for candidate in order:
            if all(similarity[candidate, other] < _MAX_DUPLICATE_SIMILARITY for other in selected):
                selected.append(candidate)
                if len(selected) == _MAX_EXAMPLES_PER_QUESTION:
                    break
        return [group[index] for index in selected]
