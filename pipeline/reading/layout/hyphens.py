"""Join lines, telling "indem-nify" from "third-party" by how the document spells them elsewhere."""

import re
from collections.abc import Iterable
from functools import cached_property

_BROKEN = re.compile(r"([^\W\d_]+)[-‐\xad]$")
_WORD = re.compile(r"[^\W\d_]+")
_UNSPACED = re.compile(r"[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef\u0e00-\u0e7f]{2}")
_PUNCTUATION = ".,;:!?()[]\"'“”‘’*"
_OPENS_COMPOUND = re.compile(
    r"non|self|third|well|cross|multi|quasi|half|full|long|short|high|low|royalty|then|e"
    r"|one|two|three|four|five|twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
)
_CLOSES_COMPOUND = re.compile(r"based|free|related|party|year|month|day|term|time|up|of|to|specific|owned|level")
_ENDING = re.compile(
    r"(?:ing|ed|er|or|ee|ly|ment|ness|able|ible|[ae]nc[ey]|[ae]nt|a?tion|ion|it(?:y|ie)|al|ive|less)s?"
)


class LineJoiner:
    def __init__(self, texts: Iterable[str]) -> None:
        self._texts = texts

    @cached_property
    def _words(self) -> set[str]:
        """The document's words, but for those at the ends of lines, which may be halves."""
        words: set[str] = set()
        for text in self._texts:
            words.update(text.lower().split()[1 : -1 if text[-1] in "-‐\xad" else None])
        return {word.strip(_PUNCTUATION) for word in words}

    def join(self, lines: Iterable[str]) -> str:
        parts: list[str] = []
        for line in lines:
            if parts:
                parts[-1] = self.add_separator(parts[-1], line)
            parts.append(line)
        return "".join(parts).replace("\xad", "")

    def add_separator(self, line: str, following: str) -> str:
        """The line, ending as it must for the next to be added to it."""
        if line[-1] not in "-‐\xad":
            return line if line[-1] > "\u0e00" and _UNSPACED.match(line[-1] + following[0]) else line + " "
        head, tail = _BROKEN.search(line[-40:]), _WORD.match(following)
        if not head or not tail:
            return line if line[-2:-1].isalnum() else line + " "
        if tail[0] in ("and", "or") and (head[1] + tail[0]).lower() not in self._words:
            return line + " "  # "pre- and post-sale"
        return line[:-1] + ("-" if self._is_compound(head[1], tail[0]) else "")

    def _is_compound(self, head: str, tail: str) -> bool:
        changes_case = tail[0].isupper() != head[-1].isupper()
        head, tail = head.lower(), tail.lower()
        if f"{head}-{tail}" in self._words:
            return True
        if head + tail in self._words:
            return False
        if changes_case:
            return True
        if _ENDING.fullmatch(tail):
            return False
        if _OPENS_COMPOUND.fullmatch(head) or _CLOSES_COMPOUND.fullmatch(tail):
            return True
        return min(len(head), len(tail)) > 3 and head in self._words and tail in self._words
