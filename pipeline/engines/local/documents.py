"""A document as the local models see it."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from pipeline.engines.local.features import Features
from pipeline.engines.local.sentences import Sentences

_WORD = re.compile(r"[^\W\d_]+")


@dataclass(frozen=True, slots=True)
class Encoded:
    sentences: Sentences
    for_reader: Features
    for_checker: Features


def split_words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def compute_known_word_share(words: list[str], known: Collection[str]) -> float:
    return sum(word in known for word in words) / max(len(words), 1)
