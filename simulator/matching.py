"""Finding one text in another by letters and digits alone, since no two readers of a PDF agree on the rest."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping

_ASCII_MARKS = bytes(code for code in range(128) if not chr(code).isalnum())
_OTHER_MARKS = re.compile(r"[^\w\x00-\x7f]+")

_PIECE = 16  # bytes compared at a time when a quote is not found whole
_LEAST_SHARE_FOUND = 0.6
_INTERRUPTION = 300  # room for a footer and a header inside a quote
_MOST_ANCHORS = 6


def letters(text: str) -> bytes:
    if not text.isascii():
        text = _OTHER_MARKS.sub("", unicodedata.normalize("NFKC", text))
    return text.lower().encode().translate(None, _ASCII_MARKS)


def locate(quote: bytes, text: bytes) -> tuple[int, int] | None:
    """The span of the quote: exact if it can be, or else where most of its pieces lie close together."""
    if quote and (start := text.find(quote)) >= 0:
        return start, start + len(quote)
    offsets = range(0, len(quote) - _PIECE + 1, _PIECE)
    if len(offsets) < 3:
        return None
    best: list[int] = []
    for offset in offsets[:: max(len(offsets) // _MOST_ANCHORS, 1)]:
        for anchor in re.finditer(re.escape(quote[offset : offset + _PIECE]), text):
            start = anchor.start() - offset
            found, position = [], max(start - _INTERRUPTION, 0)
            for each in offsets:
                if (at := text.find(quote[each : each + _PIECE], position, start + each + _INTERRUPTION)) >= 0:
                    found.append(at)
                    position = at + _PIECE
            best = max(best, found, key=len)
        if len(best) >= _LEAST_SHARE_FOUND * len(offsets):
            return best[0], best[-1] + _PIECE
    return None


class Recogniser:
    """Tells which known text some passages come from."""

    # Every STRIDE-th gram is indexed, so a probe of STRIDE grams in a row meets one in each text that holds it.
    GRAM, STRIDE, PROBES = 24, 16, 48

    def __init__(self, texts: Mapping[str, bytes]) -> None:
        self._texts = texts
        self._owners: dict[bytes, tuple[str, ...]] = {}
        for name, text in texts.items():
            alone = (name,)
            for gram in {text[i : i + self.GRAM] for i in range(0, len(text) - self.GRAM + 1, self.STRIDE)}:
                self._owners[gram] = self._owners.get(gram, ()) + alone

    def best(self, passages: list[bytes]) -> list[str]:
        """The names that fit best: none if nothing is known, several if the passages cannot tell them apart."""
        votes = self._votes(b"".join(passages))
        most = max(votes.values(), default=0)
        # Near copies of one template are many, and a few probes cannot rank them.
        close = [name for name in self._texts if votes[name] >= 0.8 * most - 2]
        if len(close) == 1 and most:
            return close
        held = {name: (self._held(passages, name), votes[name]) for name in close}
        top = max(held.values(), default=(0, 0))
        return [name for name in close if held[name] == top and any(top)]

    def _votes(self, text: bytes) -> Counter[str]:
        votes: Counter[str] = Counter()
        for probe in range(0, len(text), max(len(text) // self.PROBES, self.STRIDE)):
            grams = (text[i : i + self.GRAM] for i in range(probe, probe + self.STRIDE))
            votes.update({name for gram in grams for name in self._owners.get(gram, ())})
        return votes

    def _held(self, passages: Iterable[bytes], name: str) -> int:
        return sum(len(passage) for passage in passages if passage in self._texts[name])
