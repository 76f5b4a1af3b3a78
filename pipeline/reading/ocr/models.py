"""Runs the PP-OCRv6 models of the rapidocr wheel on ONNX Runtime, offline and on one thread."""

import os
import re
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from pipeline.reading.ocr.ink import Pixels

DRAFT_HEIGHT, FULL_HEIGHT = 24, 48  # pixels
_NEAR_MISS_MARGIN = 0.8  # logits
_MAX_LOGIT_GAP = 12.0  # a class this far below the best adds nothing to the softmax
_RARE_CHARACTER = re.compile("[\u3040-\ud7ff\uf900-\ufaff\U00010000-\U0003ffff]")  # CJK and emoji
_PROBE_STEP_COUNT = 8
# Decoding steps for each column of features. A draft is narrower, so it needs more steps to keep narrow letters.
_DRAFT_STEP_SCALE, _FULL_STEP_SCALE = 0.62, 0.5

cv2.setNumThreads(1)  # there is already a worker for each core


class Transcription(NamedTuple):
    text: str
    positions: list[float]  # of each character, as a fraction of the line's width
    scores: list[float]  # of each character against the other characters
    mean_score: float
    near_misses: Sequence[float] = ()  # the positions at which a letter, digit or space and the blank were nearly tied


class _Recognizer(NamedTuple):
    encoder: Any
    classifier: Any
    alphabet: list[str]  # the character of each class
    common_alphabet: list[str]  # without `_RARE_CHARACTER`


def detect_text(pixels: Pixels) -> NDArray[np.float32]:
    """The probability that each pixel is in the core of a text line. Both sides must be multiples of 32."""
    probabilities: NDArray[np.float32] = load_detector().run(None, {"x": _to_tensor(pixels).repeat(3, axis=1)})[0][0, 0]
    return probabilities


def transcribe_line(pixels: Pixels) -> Transcription:
    """Greedy CTC decoding of one line that is 24 to 48 pixels high."""
    logits, alphabet = _compute_logits(pixels)
    blank_logits = logits[:, 0].copy()
    logits[:, 0] = -np.inf
    candidates = logits.argmax(axis=1)
    margins = logits[np.arange(len(logits)), candidates] - blank_logits
    classes = np.where(margins > 0, candidates, 0)
    padded = np.pad(classes, 1)
    is_isolated = (candidates != padded[:-2]) & (candidates != padded[2:])
    near_misses = [
        (step + 0.5) / len(classes)
        for step in np.flatnonzero(is_isolated & (np.abs(margins) < _NEAR_MISS_MARGIN)).tolist()
        if (character := alphabet[candidates[step]]).isalnum() or character == " "
    ]
    steps = np.flatnonzero((classes != 0) & (np.diff(classes, prepend=0) != 0)).tolist()
    while steps and alphabet[classes[steps[-1]]].isspace():
        steps.pop()
    while steps and alphabet[classes[steps[0]]].isspace():
        steps.pop(0)
    if not steps:
        return Transcription("", [], [], 0.0)
    # A character's probability is shared with the blank of an adjacent step, so only other characters compete.
    emitted = logits[steps]
    best = logits[steps, classes[steps]]
    rows, columns = np.divmod(np.flatnonzero(emitted > best[:, None] - _MAX_LOGIT_GAP), emitted.shape[1])
    totals = np.bincount(rows, np.exp(emitted[rows, columns] - best[rows]))
    scores, contested_scores = 1 / (totals + np.exp(blank_logits[steps] - best)), 1 / totals
    text = "".join(alphabet[index] for index in classes[steps])
    positions = [(step + 0.5) / len(classes) for step in steps]
    return Transcription(text, positions, contested_scores.tolist(), float(scores.mean()), near_misses)


@cache
def load_detector() -> Any:
    return _create_session(_get_model_path("det").read_bytes())


@cache
def load_recognizer() -> _Recognizer:
    import onnx

    from pipeline.reading.ocr.quantization import quantize_recognizer

    model = onnx.load(_get_model_path("rec"))
    characters = next(entry.value for entry in model.metadata_props if entry.key == "character")
    alphabet = ["", *characters.splitlines(), " "]
    common_classes = [index for index, character in enumerate(alphabet) if not _RARE_CHARACTER.match(character)]
    encoder, classifier = (
        _create_session(graph.SerializeToString()) for graph in quantize_recognizer(model, common_classes)
    )
    return _Recognizer(encoder, classifier, alphabet, [alphabet[index] for index in common_classes])


def _compute_logits(pixels: Pixels) -> tuple[NDArray[np.float32], list[str]]:
    """Return the logits of each step, and the character of each class.

    No common class scores high on a rare character, so the steps with the lowest scores show whether the line has one.
    """
    recognizer = load_recognizer()
    step_scale = _FULL_STEP_SCALE if len(pixels) == FULL_HEIGHT else _DRAFT_STEP_SCALE
    inputs = {"x": _to_tensor(pixels), "step_scales": np.array([1, 1, step_scale, 1], np.float32)}
    features, (logits,) = recognizer.encoder.run(None, inputs)
    weakest_steps = logits.max(axis=1).argsort()[:_PROBE_STEP_COUNT]
    probed_classes = recognizer.classifier.run(None, {"features": features[:, weakest_steps]})[0][0].argmax(axis=1)
    if any(_RARE_CHARACTER.match(recognizer.alphabet[index]) for index in probed_classes):
        return recognizer.classifier.run(None, {"features": features})[0][0], recognizer.alphabet
    return logits, recognizer.common_alphabet


def _get_model_path(task: str) -> Path:
    spec = find_spec("rapidocr")  # importing it is slow, and only its data files are used
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("OCR needs the rapidocr package", name="rapidocr")
    return Path(spec.origin).parent / "models" / f"PP-OCRv6_{task}_small.onnx"


def _create_session(model: bytes) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # every input has another shape
    options.log_severity_level = 3
    options.add_session_config_entry("optimization.enable_gelu_approximation", "1")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _to_tensor(pixels: Pixels) -> NDArray[np.float32]:
    return (pixels.astype(np.float32) / 127.5 - 1)[None, None]
