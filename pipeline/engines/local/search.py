"""Finds passages for a question that has no examples: BM25, fused with nearness in meaning."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from pipeline.engines.local.documents import split_words
from pipeline.engines.local.embedding import Floats, embedder

_STEM = 5  # letters; a stemmer that needs no language
_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75


class Index:
    def __init__(self, sentences: Sequence[str], meaning: Floats) -> None:
        self._meaning = meaning
        self._counts = [Counter(_split_stems(sentence)) for sentence in sentences]
        lengths = np.array([counts.total() + 1 for counts in self._counts])
        self._damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * lengths / lengths.mean())

    def relevance(self, question: str) -> Floats:
        """By sentence."""
        matches = np.zeros(len(self._counts))
        for stem in sorted(set(_split_stems(question))):
            counts = np.array([counts[stem] for counts in self._counts])
            document_frequency = np.count_nonzero(counts)
            matches += (
                np.log1p((len(counts) - document_frequency + 0.5) / (document_frequency + 0.5))
                * counts
                / (counts + self._damping)
            )
        return _standardize(matches) + _standardize(self._meaning @ _embed_question(question))


@lru_cache(maxsize=1024)
def _embed_question(question: str) -> Floats:
    return np.asarray(embedder().embed([question])[0])


def _split_stems(text: str) -> list[str]:
    return [word[:_STEM] for word in split_words(text)]


def _standardize(scores: Floats) -> Floats:
    return np.asarray((scores - scores.mean()) / (scores.std() or 1))
