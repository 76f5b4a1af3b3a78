"""Sentences as vectors, from a small model that runs on this machine."""

import hashlib
import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pipeline.engines.local.identity import EMBEDDING_VARIABLE
from pipeline.errors import CitebatchError

Floats = NDArray[np.floating]

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
FILES = ("onnx/model_quantized.onnx", "tokenizer.json")
_LONGEST_TOKENS = 128  # of one sentence; the words beyond still count as terms
_FIX = f"set {EMBEDDING_VARIABLE} to a folder that holds {' and '.join(FILES)} from {REPOSITORY}"


class Embedder:
    def __init__(self, network: Path, tokenizer: Path) -> None:
        # Read when the library loads: its official builds otherwise report usage to their maker.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        try:
            weights = network.read_bytes()
            self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
            editable_tokenizer = Tokenizer.from_file(str(tokenizer))
            editable_tokenizer.padding = None
            editable_tokenizer.truncation = Truncation(_LONGEST_TOKENS)
            self._tokenizer = editable_tokenizer.compile()
        except Exception as error:  # both libraries raise plain Exception
            raise CitebatchError(
                f"The embedding model in {tokenizer.parent} could not be loaded ({error}). "
                f"Delete it if it is a damaged download, or {_FIX}."
            ) from error
        self.fingerprint = hashlib.sha256(weights).hexdigest()

    def embed(self, texts: Sequence[str]) -> Floats:
        """A unit vector for each text."""
        # One at a time: the model quantizes a batch as a whole, so a vector would depend on its neighbours.
        vectors = np.array([self._mean_state(text) for text in texts], dtype=np.float32)
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))

    def _mean_state(self, text: str) -> Floats:
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return np.asarray(self._session.run(None, inputs)[0][0].mean(axis=0))


def embedder() -> Embedder:
    return _load(os.environ.get(EMBEDDING_VARIABLE, ""))


@cache
def _load(directory: str) -> Embedder:
    return Embedder(*[Path(directory).expanduser() / name if directory else _download(name) for name in FILES])


def _download(name: str) -> Path:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import hf_hub_download

    try:
        # With a fixed revision, a file that is in the cache is used without any request.
        return Path(hf_hub_download(REPOSITORY, name, revision=REVISION))
    except Exception as error:  # the hub's, the HTTP client's and the disk's have no common base
        raise CitebatchError(
            f"The local engine's embedding model (23 MB) could not be downloaded ({type(error).__name__}). "
            f"Run once with access to huggingface.co, or {_FIX}."
        ) from error
