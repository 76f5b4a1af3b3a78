"""Finds the new subject that replaces a reviewed one which was renamed and edited in one step."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple
from zlib import crc32

from pipeline.ledger import Ledger

_SHINGLE_WORD_COUNT = 3
_SAMPLE_SIZE = 256  # shingles of each removed subject, which bounds the index
_MIN_RETAINED_SHARE = 0.8


class Successor(NamedTuple):
    name: str
    has_same_files: bool  # most files are identical. Otherwise it may be another document from the same template


def find_successors(ledger: Ledger, removed_names: Sequence[str], new_names: Sequence[str]) -> dict[str, Successor]:
    """Return at most one distinct successor for each of `removed_names`, which the ledger still has readings of."""
    histories = {name: ledger.subjects.get_history(name, "reading") for name in removed_names}
    reading_index = _ExclusiveIndex((name, history) for name, history in histories.items())
    shingle_index = _ExclusiveIndex(
        (name, heapq.nsmallest(_SAMPLE_SIZE, _hash_shingles(ledger, history))) for name, history in histories.items()
    )
    matches = []
    for new_name in new_names:
        reading_ids = {document.reading.id for document in ledger.subjects.get(new_name).readable}
        for name, share in reading_index.compute_shares(reading_ids):
            matches += [(True, share, name, new_name)] * (share > 0.5)
        for name, share in shingle_index.compute_shares(_hash_shingles(ledger, reading_ids)):
            matches += [(False, share, name, new_name)] * (share >= _MIN_RETAINED_SHARE)
    successors: dict[str, Successor] = {}
    unmatched_names = set(new_names)
    for has_same_files, _, name, new_name in sorted(matches, reverse=True):
        if name not in successors and new_name in unmatched_names:
            successors[name] = Successor(new_name, has_same_files)
            unmatched_names.remove(new_name)
    return successors


class _ExclusiveIndex[Feature]:
    """Maps each feature to its subject. A feature of several subjects, such as boilerplate, identifies none."""

    def __init__(self, features_by_name: Iterable[tuple[str, Iterable[Feature]]]) -> None:
        owners: dict[Feature, str | None] = {}
        for name, features in features_by_name:
            owners |= {feature: None if feature in owners else name for feature in features}
        self._owners = {feature: name for feature, name in owners.items() if name is not None}
        self._feature_counts = Counter(self._owners.values())

    def compute_shares(self, features: set[Feature]) -> Iterator[tuple[str, float]]:
        """Yield each subject with the share of its exclusive features that are in `features`."""
        for name, count in Counter(self._owners[feature] for feature in features if feature in self._owners).items():
            yield name, count / self._feature_counts[name]


def _hash_shingles(ledger: Ledger, reading_ids: Iterable[str]) -> set[int]:
    hashes: set[int] = set()
    for reading_id in reading_ids:
        words = " ".join(ledger.readings.passages(reading_id).texts).encode().split()
        shingles = zip(*(words[offset:] for offset in range(_SHINGLE_WORD_COUNT)), strict=False)
        hashes.update(map(crc32, map(b" ".join, shingles)))
    return hashes
