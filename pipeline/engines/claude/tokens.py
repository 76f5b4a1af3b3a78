"""Token counts without a request: the expected count, and an upper bound to reserve."""

import string
from math import ceil

CHARACTERS_PER_TOKEN = 2.5
CITATION_SETUP_TOKENS = 550
TOKENS_PER_BLOCK = 20
TOKENS_PER_PDF_PAGE = 1_600

_IMAGE_PATCH_PIXELS = 28
_PROSE_BYTES = (string.ascii_letters + " ").encode()
_MIN_PROSE_CHARACTERS_PER_TOKEN = 2.2
_OVERHEAD_MARGIN = 1.25


def estimate_tokens(character_count: int, overhead_tokens: int = 0) -> int:
    return round(character_count / CHARACTERS_PER_TOKEN) + overhead_tokens


def estimate_max_tokens(text: str, overhead_tokens: int = 0) -> int:
    """Digits, punctuation and other scripts tokenize far worse than English, so each such byte counts as a token."""
    data = text.encode()
    other_byte_count = len(data.translate(None, _PROSE_BYTES))
    prose_tokens = (len(data) - other_byte_count) / _MIN_PROSE_CHARACTERS_PER_TOKEN
    return round(prose_tokens + other_byte_count + overhead_tokens * _OVERHEAD_MARGIN)


def count_image_tokens(width: int, height: int) -> int:
    return ceil(width / _IMAGE_PATCH_PIXELS) * ceil(height / _IMAGE_PATCH_PIXELS)
