"""Removes Markdown and punctuation that do not change the meaning of an answer."""

import re
import unicodedata

from pipeline.domain.values.patterns import lazy_pattern

# Emphasis is removed in pairs around words, so that a redaction such as [***] is preserved.
_EMPHASIS = lazy_pattern(r"(?<![\w*])(\*{1,3}|_{1,2}|`)(?=[^\s*_\]])([^\n]{1,500}?)(?<=[^\s*_\[])\1(?![\w*])")
_STRAY_BOLD = lazy_pattern(r"^\*\* ?(?=\w)|(?<=[\w.])\*\*$")
_QUOTED = lazy_pattern(r"[\"“'‘]([^\"“”'‘’]+)[\"”'’]\.?")
_ABBREVIATION = lazy_pattern(r"(?:\b(?:inc|ltd|co|corp|etc|jr|sr|bros|pty)|\.[^\W\d]|\.)\.$", re.IGNORECASE)
_BULLET = lazy_pattern(r"^\s*(?:[-*•+–]|\d{1,3}[.)])\s+")
_WORD = lazy_pattern(r"(?<![\w)])-(?=\d)|\d+(?:\.\d+)+|[^\W_]+|[+#<>=≤≥%$€£¥₹]")


def strip_markup(text: str) -> str:
    """Returns one line without emphasis, enclosing quotation marks or a final period."""
    text = _STRAY_BOLD.sub("", _EMPHASIS.sub(r"\2", " ".join(text.split())))
    if quoted := _QUOTED.fullmatch(text):
        text = quoted[1].strip()
    return text[:-1].rstrip() if text.endswith(".") and not _ABBREVIATION.search(text[-6:]) else text


def split_lines(text: str) -> list[str]:
    """Returns the non-empty lines without emphasis and, if there are several, without their bullets."""
    lines = [line for line in _EMPHASIS.sub(r"\2", text).splitlines() if line.strip()]
    return [_BULLET.sub("", line).strip() for line in lines] if len(lines) > 1 else lines


def normalize_words(text: str) -> str:
    """Removes case and punctuation, but keeps the symbols that change a meaning (C++, <5, -5)."""
    folded = unicodedata.normalize("NFKC", text).casefold().replace("&", " and ")
    return " ".join(_WORD.findall(re.sub(r"['’]|(?<=\b[^\W\d])\.(?=[^\W\d]\b)", "", folded)))
