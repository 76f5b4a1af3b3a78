"""Sentences as numbers. The reader and the checker see them in different ways, so as to err in different ways."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize

from pipeline.engines.local.cues import find_cues
from pipeline.engines.local.embedding import Floats

Indexes = NDArray[np.intp]

BUCKETS = 2**15
WORDS = HashingVectorizer(
    ngram_range=(1, 2), n_features=BUCKETS, binary=True, norm=None, alternate_sign=False, dtype=np.float32
)
FRAGMENTS = HashingVectorizer(
    analyzer="char_wb",
    ngram_range=(4, 4),
    n_features=BUCKETS,
    binary=True,
    norm=None,
    alternate_sign=False,
    dtype=np.float32,
)


@dataclass(frozen=True, slots=True)
class Features:
    """A row for each sentence."""

    terms: sparse.csr_array
    meaning: Floats  # no columns for the checker
    cues: NDArray[np.bool_]

    @classmethod
    def of(cls, texts: Sequence[str], counts: sparse.csr_array, rarity: Floats, meaning: Floats | None = None) -> Self:
        terms = normalize(sparse.csr_array(counts.multiply(rarity), dtype=np.float32))
        return cls(terms, np.zeros((len(texts), 0), np.float32) if meaning is None else meaning, find_cues(texts))

    def __getitem__(self, rows: Indexes | slice) -> Features:
        return Features(self.terms[rows], self.meaning[rows], self.cues[rows])

    def dense(self) -> Floats:
        """The meaning, the cues and a constant."""
        return np.hstack([self.meaning, self.cues, np.ones((len(self.cues), 1))], dtype=np.float32)


def compute_rarity(counts: sparse.csr_array) -> Floats:
    """The root of each term's inverse document frequency: in full, terms that occur once would drown the rest."""
    return np.asarray(np.sqrt(1 + np.log((1 + counts.shape[0]) / (1 + counts.count_nonzero(axis=0)))), dtype=np.float32)
