"""Bytes to text, in the encodings that editors and spreadsheets save."""

from functools import partial
from typing import BinaryIO

_SAMPLE_BYTES = 4 * 2**20


def decode(data: bytes, errors: str = "strict") -> str:
    return data.decode(_detect_encoding(data), errors)


def detect_file_encoding(file: BinaryIO) -> str:
    """Detects from one block, in constant memory: the first that is not ASCII, or else the last."""
    block = b""
    for block in iter(partial(file.read, _SAMPLE_BYTES), b""):
        if not block.isascii():
            block += file.read(4)  # completes a character that is split across blocks
            break
    return _detect_encoding(block)


def _detect_encoding(data: bytes) -> str:
    import chardet

    result = chardet.detect(
        data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(data) or 1, prefer_superset=True
    )
    return result["encoding"] or "utf-8"
