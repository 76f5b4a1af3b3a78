"""The words of a page's text layer, with their positions."""

import math
import re
import unicodedata
from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray

from pipeline.reading.layout.geometry import Box, Span
from pipeline.reading.pdf import bulk
from pipeline.reading.pdf.characters import LINE_END_HYPHEN, TextCharacters
from pipeline.reading.pdf.frame import Boxes, Frame
from pipeline.reading.splitting import one_line, single_spaced
from pipeline.reading.symbols import WINGDINGS_TICKS

SLANTED = -1  # the rotation of a word that is neither horizontal nor vertical
BASELINE = 0.78  # of a word's height, from its top
_IS_SPACE = np.zeros(0x3002, dtype=bool)  # by code, the last standing for all higher ones
_IS_SPACE[[9, 10, 13, 32, 0xA0, *range(0x2002, 0x200B), 0x3000]] = True
_NO_SPACE = "\n"  # appended to a word that continues in the next; no word contains it
_MIN_PADDED_SPACE_COUNT = 10  # on a page
_ITALIC = re.compile(rb"ital|obli|cmti", re.IGNORECASE)
_BOLD = re.compile(rb"bold|black|heavy|demi|cmbx", re.IGNORECASE)
_REPLACEMENTS: dict[int, str | None] = {
    **{code: unicodedata.normalize("NFKC", chr(code)) for code in (*range(0xFB00, 0xFB07), *range(0x2F00, 0x2FD6))},
    **dict.fromkeys((0x200B, 0xFEFF)),
    **dict.fromkeys(map(ord, "☒☑"), " [x] "),
    # Unmapped ligatures get these codes, which Python would treat as white space.
    **{code: chr(0xEF00 + code) for code in (0x0B, 0x0C, 0x1C, 0x1D, 0x1E, 0x1F)},
    ord("☐"): " [ ] ",
    **{0xF000 + code: f" {mark} " if mark.startswith("[") else mark for code, mark in WINGDINGS_TICKS.items()},
    **dict.fromkeys(map(ord, "\uf0b7\uf0a7\uf0d8\uf076"), "•"),
    ord(LINE_END_HYPHEN): "-",
}
_REPLACED_CHARACTER = re.compile(f"[{''.join(map(chr, _REPLACEMENTS))}]")
_SYMBOL = re.compile("[\u2200-\u22ff\u2600-\u27bf]")  # ≥, tick boxes and ticks

_Indexes = NDArray[np.intp]
_Lengths = NDArray[np.float64]


class Run(NamedTuple):
    span: Span
    font: bytes


class Words:
    """Arrays with one row per word. `boxes` are on the unrotated page, `upright` on the page rotated for that word."""

    def __init__(self, textpage: pdfium.PdfTextPage, frame: Frame, vertical_rules: Sequence[Box]) -> None:
        self._frame = frame
        self.characters = TextCharacters(textpage, frame)
        self._handle, self.text = self.characters.handle, self.characters.text
        self.excluded_text: list[str] = []
        starts, lasts = _find_word_bounds(self.text)
        self._has_symbols = not self.text.isascii() and bool(_SYMBOL.search(self.text))
        self.starts: list[int] = starts.tolist()
        self.lasts: list[int] = lasts.tolist()
        first, last = self.characters.get_boxes(self.starts), self.characters.get_boxes(self.lasts)
        if vertical_rules and (cuts := self._find_cuts_at_rules(first, last, vertical_rules)):
            self.starts, self.lasts = sorted([*self.starts, *cuts]), sorted([*self.lasts, *(cut - 1 for cut in cuts)])
            first, last = self.characters.get_boxes(self.starts), self.characters.get_boxes(self.lasts)
        # `split` is faster than slicing, and agrees with it unless a word is cut or holds a separator control code.
        self.texts = self.text.replace(LINE_END_HYPHEN, LINE_END_HYPHEN + " ").split()
        if len(self.texts) != len(self.starts) or len("".join(self.texts)) != (lasts - starts).sum() + len(starts):
            self.texts = [self.text[start : end + 1] for start, end in zip(self.starts, self.lasts, strict=True)]
        self.boxes: Boxes = np.minimum(first, last)
        self.boxes[:, 2:] = np.maximum(first, last)[:, 2:]
        self.is_ocr = np.zeros(len(self), dtype=bool)  # part of a scanner's OCR layer
        self._set_upright(first)
        self._markers = self.characters.find_script_markers()
        for word in {bisect(self.starts, index) - 1 for index in self._markers}:
            self.exclude_characters(word, ())

    def _find_cuts_at_rules(self, first: Boxes, last: Boxes, rules: Sequence[Box]) -> set[int]:
        """PDFium infers no space between the values of cells that almost touch."""
        left, top, right, bottom = np.array([rule for rule in rules if rule.width < rule.height]).reshape(-1, 4).T
        x, y = (left + right) / 2, (first[:, 1:2] + first[:, 3:]) / 2
        crossings = (first[:, 2:3] - 1 < x) & (x < last[:, :1] + 1) & (top < y) & (y < bottom)
        cuts = set()
        for word, rule in np.argwhere(crossings).tolist():
            indexes = self.get_character_indexes(word)
            offset = int((self.characters.get_boxes(indexes)[:, ::2].mean(axis=1) < x[rule]).sum())
            if 0 < offset < len(indexes) and len(set(self.get_text_objects(indexes[offset - 1 : offset + 1]))) == 2:
                cuts.add(indexes[offset])
        return cuts

    def __len__(self) -> int:
        return len(self.texts)

    def get_character_indexes(self, word: int) -> range:
        return range(self.starts[word], self.lasts[word] + 1)

    def get_text_objects(self, indexes: Iterable[int]) -> list[int]:
        """The address of the text object that paints each character."""
        return bulk.call_for_each(bulk.character_object, self._handle, indexes)

    def exclude_characters(self, word: int, characters: Iterable[int]) -> None:
        """The word keeps its box, so that the hole is not mistaken for the gap between two cells."""
        excluded = set(characters)
        self.excluded_text.append("".join(self.text[index] for index in sorted(excluded)))
        kept = [index for index in self.get_character_indexes(word) if index not in excluded and self.texts[word]]
        self.texts[word] = "".join(self._markers.get(index, "") + self.text[index] for index in kept)

    def get_main_rotation(self) -> int:
        if len(self.distinct_rotations) == 1:
            return max(0, self.distinct_rotations[0])
        rotations = self.rotations[self.rotations != SLANTED]
        return int(np.bincount(rotations).argmax()) if len(rotations) else 0

    def build_runs(self, rotation: int, vertical_rules: Sequence[Box] = ()) -> Iterator[Run]:
        """The words with this `rotation`, joined until a change of baseline, a wide gap or a vertical rule."""
        selected = (self.rotations == rotation).nonzero()[0]
        if not len(selected):
            return
        if self._has_symbols and rotation != SLANTED:
            selected = self._reorder_symbols(selected.tolist())
        is_every_word = len(selected) == len(self) and not self._has_symbols
        indexes = range(len(self)) if is_every_word else selected.tolist()
        texts = self.texts.copy() if is_every_word else [self.texts[index] for index in indexes]
        left, top, right, bottom = edges = self.upright.T.take(selected, axis=1)
        height = bottom - top
        tallest = np.maximum(height[1:], height[:-1])
        gaps = np.maximum(left[1:] - right[:-1], left[:-1] - right[1:]) / tallest
        breaks = (
            np.diff(selected) > 1
            if rotation == SLANTED
            else self._find_breaks(selected, edges, gaps, tallest, vertical_rules)
        )
        # PDFium ends a line at a superscript, inside some rotated words, and after each glyph of a sparse page.
        for position in ((np.abs(gaps) < 0.1) & ~breaks).nonzero()[0].tolist():
            if self.text[self.lasts[indexes[position]] + 1 : self.starts[indexes[position + 1]]] == "\r\n":
                is_level = abs(bottom[position + 1] - bottom[position]) < 0.03 * tallest[position]
                is_touching = abs(gaps[position]) < 0.04 and (rotation or not texts[position + 1][:1].isdigit())
                if is_level or is_touching:
                    texts[position] += _NO_SPACE
        for position in range(1, len(indexes)) if self._markers else ():
            if self.starts[indexes[position]] in self._markers and self.text[self.starts[indexes[position]]] in "-−–+":
                texts[position - 1] = texts[position - 1].removesuffix(_NO_SPACE) + _NO_SPACE
        opens = [0, *(breaks.nonzero()[0] + 1).tolist()]
        closes, offsets = [*opens[1:], len(indexes)], np.array(opens)
        lefts = np.minimum.reduceat(left, offsets).tolist()
        rights, bases, sizes = (np.maximum.reduceat(values, offsets).tolist() for values in (right, bottom, height))
        is_ocr = self.is_ocr[selected[offsets]].tolist()
        fonts = self._get_font_names([indexes[(start + end) // 2] for start, end in zip(opens, closes, strict=True)])
        for start, end, run_left, run_right, base, size, font, ocr in zip(
            opens, closes, lefts, rights, bases, sizes, fonts, is_ocr, strict=True
        ):
            if text := _normalize_text(" ".join(texts[start:end])):
                bold, italic = _get_font_style(font)
                if bold and end - start > 1:
                    bold = all(map(_BOLD.search, self._get_font_names([indexes[start], indexes[end - 1]])))
                yield Run(Span(text, run_left, base - size, run_right, base, indexes[start], bold, ocr, italic), font)

    def _find_breaks(
        self, words: _Indexes, edges: Boxes, gaps: _Lengths, tallest: _Lengths, vertical_rules: Sequence[Box]
    ) -> NDArray[np.bool_]:
        """Whether a run ends between each two `words`. `gaps` are in units of `tallest`, the greater of two heights."""
        left, top, right, bottom = edges
        middle = (top + bottom) / 2
        steps = np.abs(middle[1:] - middle[:-1])
        breaks: NDArray[np.bool_] = (gaps > 0.85) | (steps > 0.45 * tallest)
        narrow_breaks = (breaks & (gaps > 0) & (gaps < 1.8) & (steps < 1)).nonzero()[0]
        if len(narrow_breaks) >= _MIN_PADDED_SPACE_COUNT:
            breaks[self._select_padded_spaces(words, narrow_breaks)] = False
        if self.is_ocr.any():
            breaks |= np.diff(self.is_ocr[words])
        # Narrow columns: the words are painted apart, with no space between them but the one that PDFium infers.
        positions = ((gaps > 0.5) & (gaps <= 0.85) & ~breaks).nonzero()[0]
        if len(positions):
            pairs = words[positions].tolist(), words[positions + 1].tolist()
            breaks[positions] = list(map(self._are_separate_cells, *pairs, strict=True))
        if vertical_rules:
            x, high, _, low = np.array(vertical_rules).T
            wide = np.flatnonzero(gaps > -0.1)[:, None]
            crossed = (right[wide] < x + 1) & (left[wide + 1] > x - 1) & (middle[wide] > high) & (middle[wide] < low)
            breaks[wide[:, 0]] |= crossed.any(axis=1)
        return breaks

    def _select_padded_spaces(self, words: _Indexes, positions: _Indexes) -> list[int]:
        """Typewritten text is justified with double and triple spaces. Return those of `positions` that are such."""
        pairs = [(self.texts[words[position]], self.texts[words[position + 1]]) for position in positions]
        widths = np.diff(self.upright[words[positions], ::2])[:, 0]
        pitches = widths / np.maximum(1, [len(before) for before, _ in pairs])
        is_monospaced = np.mean(np.abs(pitches / np.median(pitches) - 1) < 0.04) > 0.7
        prose_count = sum(before[-1:].islower() and after[:1].islower() for before, after in pairs)
        if not is_monospaced or prose_count < max(_MIN_PADDED_SPACE_COUNT / 2, 0.2 * len(pairs)):
            return []
        return [
            position
            for position, pair in zip(positions.tolist(), pairs, strict=True)
            if any(map(str.isalpha, "".join(pair)))
        ]

    def _reorder_symbols(self, words: list[int]) -> _Indexes:
        """LibreOffice paints what it takes from another font after the rest of its line: "Yes No ☐ ☒"."""
        boxes = self.upright.tolist()
        placed: list[int] = []
        for word in words:
            index = len(placed)
            left, top, _, bottom = boxes[word]
            if _SYMBOL.match(self.texts[word]):
                while index and boxes[placed[index - 1]][0] > left and top < boxes[placed[index - 1]][3] - 2 < bottom:
                    index -= 1
            placed.insert(index, word)
        return np.array(placed)

    def _are_separate_cells(self, word: int, following: int) -> bool:
        end, start = self.lasts[word], self.starts[following]
        if not (self.text[start].isupper() and self.text[end].isalnum() and self.text[self.starts[word]].isupper()):
            return False
        line = self.text[self.text.rfind("\n", 0, end) + 1 : end + 100].partition("\n")[0]
        if sum(map(str.islower, line.split())) > 2:  # justified prose
            return False
        return (
            bulk.character_is_inferred(self._handle, end + 1) == 1
            and len(set(self.get_text_objects((end, start)))) == 2
        )

    def _get_font_names(self, words: list[int]) -> list[bytes]:
        return bulk.get_font_names(self._handle, [self.starts[word] for word in words])

    def _set_upright(self, first: Boxes) -> None:
        """Heights come from the font size and the baseline, since fonts disagree about their ascent."""
        _, top, _, bottom = first.T
        loose, width = bottom - top, first[:, 2] - first[:, 0]
        # A word level with the one before it reuses its measurements. An ascender or a descender can move one edge.
        top_shift, bottom_shift = np.abs(top[1:] - top[:-1]), np.abs(bottom[1:] - bottom[:-1])
        is_new = np.ones(len(first), dtype=bool)
        is_new[1:] = (np.minimum(top_shift, bottom_shift) > 0.01) | (top_shift + bottom_shift > 0.1 * loose[1:])
        is_new |= width > loose
        measured = [self.starts[word] for word in is_new.nonzero()[0].tolist()]
        shared = is_new.cumsum() - 1
        a, b, c, d, _, _ = bulk.call_into_array(bulk.character_matrix, self._handle, measured, np.float32, 6).T
        rotations = list(map(_get_rotation, a.tolist(), b.tolist(), strict=True))
        self.distinct_rotations = sorted(set(rotations))
        self.rotations = np.array(rotations, dtype=int)[shared]
        origins = self.characters.get_origins(measured).take(shared, axis=0)
        self.upright = self.boxes.copy()
        for rotation in set(self.distinct_rotations) - {0, SLANTED}:
            selected = self.rotations == rotation
            loose[selected] = width[selected] if rotation % 180 else loose[selected]
            for boxes in (self.upright, origins):
                boxes[selected] = self._frame.rotate_array(boxes[selected], rotation)
        sizes = (np.abs(bulk.call_for_each(bulk.character_size, self._handle, measured)) * np.hypot(c, d))[shared]
        # The size of a bitmap font is in units of its own.
        heights = np.maximum(0.01, np.where(sizes > 0.25 * loose, 1.15 * sizes, loose))
        self.upright[:, 1] = origins[:, 1] - BASELINE * heights
        self.upright[:, 3] = self.upright[:, 1] + heights


@lru_cache(maxsize=256)
def _get_rotation(a: float, b: float) -> int:
    """The rotation of text whose matrix starts with `a` and `b`."""
    angle = math.degrees(math.atan2(b, a))
    quarters = round(angle / 90)
    return -90 * quarters % 360 if abs(angle - 90 * quarters) < 12 else SLANTED


@lru_cache(maxsize=256)
def _get_font_style(font: bytes) -> tuple[bool, bool]:
    """Whether it is bold, and whether it is italic."""
    return bool(_BOLD.search(font)), bool(_ITALIC.search(font))


def _find_word_bounds(text: str) -> tuple[_Indexes, _Indexes]:
    """The first and last character of each word."""
    codes = np.frombuffer(f"\n{text}\n".encode("utf-32-le", "surrogatepass"), dtype=np.uint32)
    is_space = _IS_SPACE.take(codes, mode="clip")
    is_hyphen = codes == ord(LINE_END_HYPHEN)
    is_text = ~is_space[1:-1]
    starts = (is_text & (is_space | is_hyphen)[:-2]).nonzero()[0]
    lasts = (is_text & (is_space[2:] | is_hyphen[1:-1])).nonzero()[0]
    return starts, lasts


def _normalize_text(text: str) -> str:
    if not (text.isascii() and text.isprintable()):
        text = text.replace(_NO_SPACE + " ", "")
        text = _REPLACED_CHARACTER.sub(lambda found: _REPLACEMENTS[ord(found[0])] or "", text)
        if not text.isprintable():  # the halves of a character above U+FFFF come apart
            text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        text = unicodedata.normalize("NFC", text)
        return one_line(text)
    return single_spaced(text)
