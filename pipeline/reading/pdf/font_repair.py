"""Repairs lines whose font maps some glyphs to the wrong characters, by comparing them with the rendered page."""

import io
import re
from difflib import SequenceMatcher

import pypdfium2 as pdfium

from pipeline.reading.layout.geometry import Box, Span
from pipeline.reading.pdf.frame import Frame, render_area
from pipeline.reading.pdf.garbled_text import MISMAPPED_GLYPH, Suspicion
from pipeline.reading.pdf.words import Run

_LIGATURES = ("fi", "fl", "ff", "ffi", "ffl", "ti", "tt", "ft", "tf", "st", "ct", "Th", "tti")
_SCALE = 3.0
_MIN_SIMILARITY = 0.9


class FontRepairer:
    """One for each document, since a glyph that is identified once is known on every later page."""

    def __init__(self, data: bytes, password: str) -> None:
        self._data, self._password = data, password
        self._glyphs: dict[tuple[bytes, str], str] = {}
        self._verified_fonts: set[bytes] = set()

    def repair_run(
        self, page: pdfium.PdfPage, index: int, frame: Frame, run: Run, box: Box, rotation: int, suspicion: Suspicion
    ) -> Span | None:
        """The run as it is printed, or None if it is illegible. `box` is its position on the unrotated page."""
        span = run.span
        if suspicion is Suspicion.GLYPHS and (text := self._substitute_glyphs(run)):
            return span._replace(text=text)
        if suspicion is Suspicion.FONT and run.font in self._verified_fonts:
            return span
        printed = _recognize_line(page, frame, box, rotation)
        if printed is None:
            return None
        if suspicion is Suspicion.GLYPHS:
            self._identify_glyphs(run, printed)
            if text := self._substitute_glyphs(run):
                return span._replace(text=text)
        elif _get_similarity(span.text, printed) >= _MIN_SIMILARITY:
            if span.text.isprintable():
                self._verified_fonts.add(run.font)
            return span
        encoded = self._read_by_encoding(index, frame, box)
        if _get_similarity(encoded, printed) >= _MIN_SIMILARITY and encoded.isprintable():
            return span._replace(text=encoded)
        return span._replace(text=printed, ocr=True)

    def _substitute_glyphs(self, run: Run) -> str | None:
        if any((run.font, glyph) not in self._glyphs for glyph in MISMAPPED_GLYPH.findall(run.span.text)):
            return None
        return MISMAPPED_GLYPH.sub(lambda match: self._glyphs[run.font, match[0]], run.span.text)

    def _identify_glyphs(self, run: Run, printed: str) -> None:
        text, printed = run.span.text, printed.replace(" ", "")
        for match in MISMAPPED_GLYPH.finditer(text):
            before = re.sub(r".*[^A-Za-z]", "", text[: match.start()].replace(" ", ""))[-3:]
            after = re.sub(r"[^A-Za-z].*", "", text[match.end() :].replace(" ", ""))[:3]
            candidates = [option for option in (match[0], *_LIGATURES) if before + option + after in printed]
            if not candidates and before + after in printed:
                candidates = [match[0]]  # a bullet or a space, which OCR skips
            if candidates:
                self._glyphs[run.font, match[0]] = max(candidates, key=len)

    def _read_by_encoding(self, index: int, frame: Frame, box: Box) -> str:
        """The text in `box` according to each font's own encoding, with its ToUnicode map removed."""
        from pypdf import PdfReader, PdfWriter
        from pypdf.errors import PyPdfError

        buffer, writer = io.BytesIO(), PdfWriter()
        try:
            page = writer.add_page(PdfReader(io.BytesIO(self._data), password=self._password or None).pages[index])
            for font in page["/Resources"]["/Font"].values():  # type: ignore[index]
                font.get_object().pop("/ToUnicode", None)
            writer.write(buffer)
        except PyPdfError, LookupError, AttributeError, TypeError, ValueError:
            return ""
        with pdfium.PdfDocument(buffer.getvalue()) as document:
            edges = frame.left + box.left, frame.top - box.bottom + 2, frame.left + box.right, frame.top - box.top - 2
            return " ".join(document[0].get_textpage().get_text_bounded(*edges).split())


def _recognize_line(page: pdfium.PdfPage, frame: Frame, box: Box, rotation: int) -> str | None:
    import numpy as np

    from pipeline.reading.ocr.lines import MIN_SCORE, transcribe_crop

    pixels = render_area(page, frame, Box(box.left - 2, box.top - 1, box.right + 2, box.bottom + 1), _SCALE)
    result = transcribe_crop(np.ascontiguousarray(np.rot90(pixels, rotation // 90)))
    return result.text if result.mean_score >= MIN_SCORE else None


def _get_similarity(first: str, second: str) -> float:
    return SequenceMatcher(None, "".join(first.split()), "".join(second.split()), autojunk=False).ratio()
