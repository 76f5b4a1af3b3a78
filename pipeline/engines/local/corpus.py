"""The examples, encoded once for every question."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from pipeline.domain.examples import Example
from pipeline.domain.questions import Question
from pipeline.engines.local.documents import Encoded, compute_known_word_share, split_words
from pipeline.engines.local.embedding import Floats, embedder
from pipeline.engines.local.features import FRAGMENTS, WORDS, Features, Indexes, compute_rarity
from pipeline.engines.local.ridge import FOLDS
from pipeline.engines.local.sentences import QuoteFinder, split

_KNOWN_WORDS = 1000


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    example: Example
    document: Encoded
    rows: Indexes  # of its sentences in the corpus
    quoted: dict[str, list[int]]  # by question id: rows
    fold: int


class Corpus:
    """Rows are the examples' sentences, then the questions."""

    def __init__(self, examples: Sequence[Example], questions: Sequence[Question]) -> None:
        splits = [split(example.passages) for example in examples]
        texts = [text for sentences in splits for text in sentences.texts]
        self.question_rows = {question.id: len(texts) + index for index, question in enumerate(questions)}
        texts += [question.question for question in questions]
        words, fragments = WORDS.transform(texts), FRAGMENTS.transform(texts)
        self.word_rarity: Floats = compute_rarity(words)
        self.fragment_rarity: Floats = compute_rarity(fragments)
        self.for_reader = Features.of(texts, words, self.word_rarity, embedder().embed(texts))
        self.for_checker = Features.of(texts, fragments, self.fragment_rarity)
        self.entries: list[Entry] = []
        bounds = pairwise([0, *accumulate(len(sentences.texts) for sentences in splits)])
        for index, (example, sentences, (start, end)) in enumerate(zip(examples, splits, bounds, strict=True)):
            finder = QuoteFinder(sentences.texts)
            quoted = {
                question_id: sorted({start + found for quote in quotes for found in finder.find(quote)})
                for question_id, quotes in example.quotes.items()
            }
            document = Encoded(sentences, self.for_reader[start:end], self.for_checker[start:end])
            self.entries.append(
                Entry(example=example, document=document, rows=np.arange(start, end), quoted=quoted, fold=index % FOLDS)
            )

    def build_vocabulary(self) -> tuple[list[str], float]:
        """The commonest words, and the share of a document that they must make up for its silence to count."""
        documents = [split_words(" ".join(entry.example.passages)) for entry in self.entries]
        counts = Counter(word for words in documents for word in sorted(set(words)))
        known = {word for word, count in counts.most_common(_KNOWN_WORDS) if count >= 3}
        return sorted(known), 0.6 * float(np.median([compute_known_word_share(words, known) for words in documents]))
