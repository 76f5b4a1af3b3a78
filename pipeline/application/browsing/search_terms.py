"""Whole-word search patterns, in RE2 syntax. `frontend/embedded_query.js` compiles the same patterns."""

import re
import unicodedata
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_SLICE_LENGTH = 20_000
_TERM = re.compile(r'["“”]([^"“”]+)["“”]|([^\s"“”]+)')
_WORD = re.compile(r"[^\W_]+")
_SEPARATOR = r"[^\p{L}\p{N}]"
_WORD_START = f"(?:^|{_SEPARATOR})"
# RE2 scans four times as fast for a pattern that starts with a literal. K and S are none: each has a third case form.
_SLOW_PREFIX = re.compile(f"^{re.escape(_WORD_START)}[KSks]*")
# Thai, Lao, Japanese, Chinese and Korean do not delimit every word with spaces.
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")


def compile_search_terms(text: str) -> list[str]:
    """Return a pattern for each word or "quoted phrase" of `text`. A trailing `*` matches any ending."""
    patterns = []
    for phrase, token in _TERM.findall(unicodedata.normalize("NFC", text)):
        term = phrase or token
        if words := _WORD.findall(term):
            start = "" if _UNSPACED_SCRIPT.match(words[0]) else _WORD_START
            end = "" if term.endswith("*") or _UNSPACED_SCRIPT.match(words[-1][-1]) else f"(?:$|{_SEPARATOR})"
            patterns.append(start + f"{_SEPARATOR}+".join(words) + end)
        elif term.strip():
            patterns.append("".join(f"\\x{{{ord(character):x}}}" for character in term))
    return patterns


def match_texts(pattern: str, texts: Sequence[str] | pa.ChunkedArray) -> NDArray[np.bool_]:
    """Slices are searched in parallel, since Arrow releases the GIL."""
    array = texts if isinstance(texts, pa.ChunkedArray) else pa.array(texts, pa.string())
    prefilter = _SLOW_PREFIX.sub("", pattern)

    def match_slice(start: int) -> NDArray[np.bool_]:
        sliced = array.slice(start, _SLICE_LENGTH)
        matches = _match_regex(sliced, prefilter)
        matches[np.flatnonzero(matches)] = _match_regex(sliced.filter(matches), pattern)
        return matches

    with ThreadPoolExecutor() as executor:
        return np.concatenate(list(executor.map(match_slice, range(0, len(array) + 1, _SLICE_LENGTH))))


def _match_regex(texts: pa.Array | pa.ChunkedArray, pattern: str) -> NDArray[np.bool_]:
    matches = pc.match_substring_regex(texts, pattern, ignore_case=True)
    return np.array(matches.to_numpy(zero_copy_only=False), np.bool_)
