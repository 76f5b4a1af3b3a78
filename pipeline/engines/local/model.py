"""All that training gives, and its form on disk and on the wire: arrays and JSON, never code."""

import io
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import orjson

from pipeline.engines.local.calibration import Curve
from pipeline.engines.local.deciding import Confidence, Gates
from pipeline.engines.local.documents import Encoded, compute_known_word_share, split_words
from pipeline.engines.local.embedding import Floats, embedder
from pipeline.engines.local.features import FRAGMENTS, WORDS, Features
from pipeline.engines.local.identity import EMBEDDING_VARIABLE
from pipeline.engines.local.question_model import QuestionModel
from pipeline.engines.local.sentences import split
from pipeline.errors import CitebatchError


@dataclass(frozen=True, slots=True, kw_only=True)
class Model:
    question_models: dict[str, QuestionModel]  # by question id
    gates: Gates
    word_rarity: Floats
    fragment_rarity: Floats
    known_words: frozenset[str]
    min_known_word_share: float
    embedding: str  # the fingerprint of the model that gave the sentences their meaning

    def encode(self, passages: Sequence[str]) -> Encoded:
        if embedder().fingerprint != self.embedding:
            raise CitebatchError(
                f"The local engine was trained with another embedding model. Give {EMBEDDING_VARIABLE} the same "
                "files on every machine, or delete the folder local-engine in the job's state to train again."
            )
        sentences = split(passages)
        texts = sentences.texts
        for_reader = Features.of(texts, WORDS.transform(texts), self.word_rarity, embedder().embed(texts))
        return Encoded(sentences, for_reader, self.for_checker(texts))

    def for_checker(self, texts: Sequence[str]) -> Features:
        return Features.of(texts, FRAGMENTS.transform(texts), self.fragment_rarity)

    def can_read(self, passages: Sequence[str]) -> bool:
        """False for another language or for garbled text, where finding nothing shows nothing."""
        return compute_known_word_share(split_words(" ".join(passages)), self.known_words) >= self.min_known_word_share


def pack(model: Model) -> bytes:
    arrays: dict[str, Any] = {"word_rarity": model.word_rarity, "fragment_rarity": model.fragment_rarity}
    for index, question_model in enumerate(model.question_models.values()):
        arrays |= {
            f"reader{index}": question_model.reader.T.astype(np.float16),
            f"checker{index}": question_model.checker.T.astype(np.float16),
            f"shares{index}": question_model.shares,
            f"unusual{index}": question_model.unusual,
        }
    header = {
        "skills": [(question, question_model.answers) for question, question_model in model.question_models.items()],
        "curves": [asdict(curve) for curve in model.gates.confidence],
        "bars": [model.gates.answer_thresholds, model.gates.silence_thresholds],
        "known_words": sorted(model.known_words),
        "least_familiarity": model.min_known_word_share,
        "embedding": model.embedding,
    }
    packed = io.BytesIO()
    np.savez_compressed(packed, header=np.frombuffer(orjson.dumps(header), np.uint8), **arrays)
    return packed.getvalue()


@lru_cache(maxsize=2)  # a worker is sent the engine with every task
def unpack(packed: bytes) -> Model:
    arrays = np.load(io.BytesIO(packed), allow_pickle=False)
    header = orjson.loads(arrays["header"].tobytes())
    question_models = {
        question: QuestionModel(
            answers=tuple(answers),
            reader=np.ascontiguousarray(arrays[f"reader{index}"].T, np.float32),
            checker=np.ascontiguousarray(arrays[f"checker{index}"].T, np.float32),
            shares=arrays[f"shares{index}"],
            unusual=arrays[f"unusual{index}"],
        )
        for index, (question, answers) in enumerate(header["skills"])
    }
    return Model(
        question_models=question_models,
        gates=Gates(Confidence(*[Curve(**curve) for curve in header["curves"]]), *header["bars"]),
        word_rarity=arrays["word_rarity"],
        fragment_rarity=arrays["fragment_rarity"],
        known_words=frozenset(header["known_words"]),
        min_known_word_share=header["least_familiarity"],
        embedding=header["embedding"],
    )
