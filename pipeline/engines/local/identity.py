"""The names under which answers and trained models are kept. Nothing here loads a model."""

import os
from collections.abc import Sequence
from importlib.metadata import version

from pipeline.domain.examples import Example
from pipeline.domain.ids import digest
from pipeline.domain.job import Job

EMBEDDING_VARIABLE = "CITEBATCH_EMBEDDING_MODEL"
METHOD = 3  # raise it when the same examples would give other answers
_LIBRARIES = ("numpy", "onnxruntime", "scikit-learn", "scipy", "tokenizers")


def get_model_name(job: Job, directory_digest: str | None, reviewed: Sequence[Example]) -> str:
    if job.examples is None and not reviewed:
        return f"local-{digest(METHOD)}"
    signed_off = sorted(digest(e.passages, sorted(e.answers.items()), sorted(e.quotes.items())) for e in reviewed)
    # Examples attach to questions by id, and confidence is estimated over all the questions together.
    questions = sorted(digest(question.id, question.meaning) for question in job.questions)
    return f"local-{digest(METHOD, directory_digest, signed_off, questions)}"


def get_cache_key(name: str) -> str:
    embedding = os.fsencode(os.environ.get(EMBEDDING_VARIABLE, "")).hex()
    return digest(name, embedding, [version(library) for library in _LIBRARIES])
