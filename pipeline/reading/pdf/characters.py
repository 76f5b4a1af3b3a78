"""A text page's characters by PDFium index, and the corrections that depend on where each one is drawn."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw

from pipeline.reading.pdf import bulk
from pipeline.reading.pdf.frame import Boxes, Frame
from pipeline.reading.symbols import decode_symbols

LINE_END_HYPHEN = "\ufffe"
_ZERO_WIDTH_SPACE = "\u200b"  # holds the index of a removed character until the words are joined
_COMBINING = dict(
    zip("´`¨ˆ˜ˇ˘˙˚¸˝¯˛", "\u0301\u0300\u0308\u0302\u0303\u030c\u0306\u0307\u030a\u0327\u030b\u0304\u0328", strict=True)
)
_ACCENT = re.compile(f"[{''.join(_COMBINING)}]")
_POSSIBLE_SYMBOL = re.compile(
    r"[\uf020-\uf0ff£¨³û-þoxOPRST](?<!\w[oxOPRST])(?!(?<=[oxOPRST])\S)"
)  # a letter, only alone
_SYMBOL_FAMILIES = [
    (re.compile(pattern, re.IGNORECASE), family)
    for pattern, family in (
        (rb"wingdings.?2", "wingdings 2"),
        (rb"wingdings(?!.?3)|opensymbol", "wingdings"),  # LibreOffice substitutes OpenSymbol, and keeps the codes
        (rb"webdings", "webdings"),
        (rb"(?:^|\+)symbol(?:mt)?$", "symbol"),
    )
]
_CHECKBOXES = {"[x]": "☒", "[ ]": "☐"}
_NUMBER = re.compile(r"[0-9](?:[.,]?(?:\r\n)?(?: ?[-−–+])?[0-9])+")


class TextCharacters:
    def __init__(self, textpage: pdfium.PdfTextPage, frame: Frame) -> None:
        self._textpage, self._frame = textpage, frame  # the text page must outlive its handle
        self.handle = bulk.get_handle(textpage.raw)
        self.text = _extract_text(textpage, self.handle)
        self.text = _POSSIBLE_SYMBOL.sub(self._decode_symbol, self.text)
        if any(map(self.text.__contains__, _COMBINING)):
            self._compose_accents()

    def get_boxes(self, indexes: Sequence[int]) -> Boxes:
        boxes = bulk.call_into_array(bulk.character_box, self.handle, indexes, np.float32, 4)
        self._convert_points(boxes)
        return boxes

    def get_origins(self, indexes: Sequence[int]) -> Boxes:
        """Each character's position on its baseline, as a box of zero size."""
        points = bulk.call_into_array(bulk.character_origin, self.handle, indexes, np.float64, 2, outputs=2)
        self._convert_points(points)
        return np.concatenate((points, points), axis=1)

    def _convert_points(self, points: Boxes) -> None:
        """From PDF coordinates to the frame's, in place. Each row holds pairs of x and y."""
        flat = points.reshape(-1)
        flat[::2] -= self._frame.left
        np.subtract(self._frame.top, flat[1::2], out=flat[1::2])

    def find_script_markers(self) -> dict[int, str]:
        """`^` or `_` for each character that starts a raised or lowered part of a number: 30³ must not read 303."""
        markers: dict[int, str] = {}
        for start, end in map(re.Match.span, _NUMBER.finditer(self.text)):
            if bulk.character_object(self.handle, start) == bulk.character_object(self.handle, end - 1):
                continue
            indexes = [index for index in range(start, end) if self.text[index] not in " \r\n.,"]
            _, _, c, d, _, _ = bulk.call_into_array(bulk.character_matrix, self.handle, indexes, np.float32, 6).T
            scales = np.maximum(1e-6, np.hypot(c, d))
            sizes = np.abs(bulk.call_for_each(bulk.character_size, self.handle, indexes)) * scales
            x, y = self.get_origins(indexes)[:, :2].T
            levels = (x * c[0] - y * d[0]) / scales[0]
            for previous, current in pairwise(range(len(indexes))):
                rise = (levels[current] - levels[previous]) / max(1e-6, sizes[0])
                if 0.17 < rise < 0.8 and levels[current] - levels[0] > 0.17 * sizes[0]:
                    markers[indexes[current]] = "^"
                elif -0.6 < rise < -0.06 and sizes[current] < 0.9 * sizes[previous]:
                    markers[indexes[current]] = "_"
        return markers

    def _decode_symbol(self, match: re.Match[str]) -> str:
        """Return the one character that a symbol font displays for this code."""
        [font] = bulk.get_font_names(self.handle, [match.start()])
        family = next((family for pattern, family in _SYMBOL_FAMILIES if pattern.search(font)), "")
        symbol = decode_symbols(match[0], family)
        return _CHECKBOXES.get(symbol, symbol)

    def _compose_accents(self) -> None:
        """Combines each accent that is drawn as its own glyph, as TeX does, with the letter under it."""
        characters = list(self.text)
        left, top, right, bottom = self.get_boxes(range(len(characters))).T
        is_letter = np.array([character.isalpha() and character not in _COMBINING for character in characters])
        for index in map(re.Match.start, _ACCENT.finditer(self.text)):
            x, y = (left[index] + right[index]) / 2, (top[index] + bottom[index]) / 2
            under = is_letter & (np.abs(left + right - 2 * x) < 0.7 * (right - left)) & (top < y) & (y < bottom)
            if not under.any():
                continue
            letter = int(under.argmax())
            composed = unicodedata.normalize("NFC", characters[letter].replace("ı", "i") + _COMBINING[self.text[index]])
            if len(composed) > 1:
                continue
            characters[letter] = composed
            is_in_word = abs(letter - index) <= 2
            characters[index] = _ZERO_WIDTH_SPACE if is_in_word or self.text[index - 1].isalpha() else " "
            # PDFium infers a space where the position jumps to or from the accent.
            for gap in (index - 1, index + 1) if is_in_word else ():
                if self.text[gap : gap + 1] == " " and bulk.character_is_inferred(self.handle, gap) == 1:
                    before, after = (gap - 1, gap + 2) if gap < index else (gap - 2, gap + 1)
                    if (
                        before >= 0
                        and after < len(left)
                        and abs(left[after] - right[before]) < 0.1 * (bottom[letter] - top[letter])
                    ):
                        characters[gap] = _ZERO_WIDTH_SPACE
        self.text = "".join(characters)


def _extract_text(textpage: pdfium.PdfTextPage, handle: bulk.Handle) -> str:
    """The text with one character for each of PDFium's indexes."""
    count = max(0, raw.FPDFText_CountChars(textpage.raw))
    buffer = np.empty(2 * count + 1, dtype=np.uint16)
    written = bulk.page_text(handle, 0, count, bulk.to_handle(buffer.ctypes.data)) - 1
    text = buffer[: max(0, written)].tobytes().decode("utf-16-le", "surrogatepass")
    if len(text) == count:
        return text
    # Control codes and characters above U+FFFF have shifted the indexes.
    codes = (raw.FPDFText_GetUnicode(textpage.raw, index) for index in range(count))
    return "".join(
        LINE_END_HYPHEN if code == 2 and raw.FPDFText_IsHyphen(textpage.raw, index) else chr(min(code, 0x10FFFF))
        for index, code in enumerate(codes)
    )
