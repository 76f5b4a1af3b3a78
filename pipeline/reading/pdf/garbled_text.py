"""Detects a text layer that differs from what the page shows, because a font's character map is missing or wrong."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import Enum, auto

from pipeline.reading.pdf.words import Run

NO_CHARACTER = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd]")
_STRAY = "\x00-\x08\x0e-\x1f\x7f-\x9f¨¯¸\u019f\u01a9\u01ab\u02c6-\u02df\ue000-\uefff\uf001\uf002\ufffd"
_UNUSUAL_CHARACTER = re.compile(f"[{_STRAY}]")
# What a ligature becomes when its font maps it wrongly: a stray accent, a control code or a private character.
MISMAPPED_GLYPH = re.compile(f"[{_STRAY}](?:(?=[a-z])|(?<=[a-z].))")
_CONTROL_IN_WORD = re.compile(r"\w[\x00-\x08\x0e-\x1f\uef00-\uef1f]+\w")
_UNMAPPED_IN_WORD = re.compile(rf"\S{NO_CHARACTER.pattern}\S")
_LETTER_PAIR = re.compile(r"(?=([a-z]{2}))")
_SYMBOL_IN_WORD = re.compile(r"[A-Za-z0-9][\\^`{}~\[\]<>=#$@|!?\"*+;][A-Za-z]|[\\^`{}~<>#$@!?\"%&]{3}")
# Pairs of letters that are frequent in the languages of western Europe. Shuffled letters seldom make them.
_FOLLOWERS = (
    "a:cdglnrst b:e c:aehiot d:aeio e:acdeilmnrst f:o g:e h:aeio i:acelnost k:aeo l:aeilo m:aeio n:acdegiost "
    "o:dflmnrstuw p:aeor q:u r:aeiost s:aehiostu t:aehior u:nrst v:aei w:aei"
)
_USUAL_PAIRS = frozenset(group[0] + second for group in _FOLLOWERS.split() for second in group[2:])
_SAMPLE_LENGTH = 500  # characters of each font


class Suspicion(Enum):
    GLYPHS = auto()  # single characters in words that are otherwise right
    FONT = auto()  # any character


def find_suspect_runs(runs: Sequence[Run]) -> dict[int, Suspicion]:
    """By index. A false positive costs only time, since a run is kept if OCR agrees with it."""
    by_font: dict[bytes, list[int]] = defaultdict(list)
    for index, run in enumerate(runs):
        by_font[run.font].append(index)
    texts = {font: " ".join([runs[index].span.text for index in indexes]) for font, indexes in by_font.items()}
    unmapped_counts = {font: _count_unmapped(text) for font, text in texts.items()}
    if 0 < sum(map(len, texts.values())) < 3 * sum(unmapped_counts.values()):
        return dict.fromkeys(range(len(runs)), Suspicion.FONT)
    suspects: dict[int, Suspicion] = {}
    for font, indexes in by_font.items():
        if _is_garbled(texts[font], unmapped_counts[font]):
            suspects |= dict.fromkeys(indexes, Suspicion.FONT)
        elif (unmapped_counts[font] or not texts[font].isascii()) and _UNUSUAL_CHARACTER.search(texts[font]):
            for index in indexes:
                text = runs[index].span.text
                if _CONTROL_IN_WORD.search(text) and _has_unusual_pairs(text, 4):
                    suspects[index] = Suspicion.FONT
                elif MISMAPPED_GLYPH.search(text):
                    suspects[index] = Suspicion.GLYPHS
    return suspects


def _count_unmapped(text: str) -> int:
    return len(NO_CHARACTER.findall(text)) if not text.isprintable() or "\ufffd" in text else 0


def _is_garbled(text: str, unmapped_count: int) -> bool:
    # Bullets from a symbol font are unmapped too, but are not inside a word.
    if unmapped_count > max(12, 0.1 * len(text)) and _UNMAPPED_IN_WORD.search(text):
        return True
    sample = text[:_SAMPLE_LENGTH]
    if sample.count(" the ") + sample.count(" and ") + sample.count(" of ") >= 2:
        return False
    if len(_SYMBOL_IN_WORD.findall(sample)) > max(4, len(sample) / 25):
        return True
    return _has_unusual_pairs(sample, 12)


def _has_unusual_pairs(text: str, min_pair_count: int) -> bool:
    pairs = _LETTER_PAIR.findall(text.lower())
    is_varied = len(set(pairs)) >= 2 * min_pair_count / 3
    return len(pairs) >= min_pair_count and is_varied and sum(map(_USUAL_PAIRS.__contains__, pairs)) < 0.38 * len(pairs)


def agrees_with_ocr(layer: Iterable[str], is_ocr: Iterable[str]) -> bool:
    """Whether nearly every line of the text layer has words that OCR saw too."""
    seen = {word for line in is_ocr for word in re.findall(r"\w+", line.lower())}
    lines = [re.findall(r"\w+", line.lower()) for line in layer]
    mismatch_count = sum(len(words) for words in lines if 2 * sum(word in seen for word in words) < len(words))
    return mismatch_count < min(6, sum(map(len, lines)) / 2)
