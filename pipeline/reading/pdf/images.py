"""Reads ink that the text layer does not account for: scans, pasted images, stamps and letters drawn as outlines."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw

from pipeline.reading.layout.geometry import Box, Span
from pipeline.reading.pdf.drawing import Drawing
from pipeline.reading.pdf.frame import Frame, Pixels, deactivate_objects, get_pixel_slices, render
from pipeline.reading.pdf.hidden_text import Characters
from pipeline.reading.pdf.words import Words
from pipeline.reading.stamps import is_routine_stamp

if TYPE_CHECKING:
    from pipeline.reading.ocr.engine import Recognition

_PREVIEW_SCALE = 1.5  # pixels per point
_OCR_SCALE = 200 / 72
_CORNERS_PER_LETTER = 30
_MIN_OUTLINE_POINTS = 200  # about ten letters
_MIN_IMAGE_AREA = 700  # square points; an icon or a bullet is smaller
_MAX_SMALL_IMAGE_COUNT = 12  # on one page
_MAX_LOGO_LETTERS = 40  # on a typed page, an image with less detail is a logo or a stamp
_MIN_LAYER_WORDS = 5
_MAX_STAMP_CHARACTERS = 80  # a page with less typed text has only a stamp or a page number
_MIN_TYPED_CHARACTERS = 300


@dataclass(frozen=True, slots=True, kw_only=True)
class ImageCache:
    """Avoids reading the same letterhead on every page."""

    recognitions: dict[bytes, Recognition] = field(default_factory=dict)
    small_images: dict[tuple[object, ...], tuple[str, bool]] = field(default_factory=dict)


@dataclass(slots=True, kw_only=True)
class ImageResult:
    recognition: Recognition | None = None
    layer_words: list[int] = field(default_factory=list)  # invisible words that are a scanner's OCR of the image
    stamps: list[Span] = field(default_factory=list)
    captions: list[Span] = field(default_factory=list)  # the words of other small images
    has_status_stamp: bool = False
    has_unread_image: bool = False
    is_layer_incomplete: bool = False
    is_damaged: bool = False


class ImageReader:
    def __init__(self, page: pdfium.PdfPage, frame: Frame, drawing: Drawing, words: Words, cache: ImageCache) -> None:
        self._page, self._frame, self._drawing, self._words, self._cache = page, frame, drawing, words, cache

    def read(self, stamp_areas: list[Box], hidden: Characters) -> ImageResult:
        """Runs OCR only if the images may hold writing that no text layer gives."""
        drawing, words = self._drawing, self._words
        areas = drawing.images + stamp_areas + (drawing.shapes if drawing.outline_points > _MIN_OUTLINE_POINTS else [])
        if sum(area.width * area.height for area in areas) <= _MIN_IMAGE_AREA:
            return ImageResult()
        typed_length = len(words.text) - sum(len(characters) + 1 for characters in hidden.values())
        is_bare, is_typed = typed_length < _MAX_STAMP_CHARACTERS, typed_length > _MIN_TYPED_CHARACTERS
        if not is_bare and all(_is_in_letterhead(area, self._frame) for area in areas):
            return self._read_small_images(stamp_areas)
        ink = _Ink(self._page, self._frame, drawing, areas, has_stamps=bool(stamp_areas))
        if ink.is_blank():
            return ImageResult(is_damaged=(is_bare or ink.fills_page()) and _has_broken_image(drawing))
        # A scanner's OCR layer is invisible too. It is trusted if it lies on the ink and leaves little uncovered.
        layer = [word for word in hidden if ink.is_under(words.boxes[word])]
        letter_count, uncovered_count = ink.count_letters(), ink.count_letters(outside=words.boxes[layer].tolist())
        is_layer_aligned = len(layer) >= max(_MIN_LAYER_WORDS, 0.8 * len(hidden))
        if (
            is_layer_aligned
            and uncovered_count <= max(_MAX_LOGO_LETTERS / 2, 0.03 * letter_count)
            and not ink.has_marks(words)
        ):
            return replace(self._read_small_images(stamp_areas), layer_words=layer, has_unread_image=False)
        may_be_scan = is_bare or (ink.fills_page() and not is_typed)
        if letter_count < _MAX_LOGO_LETTERS * (4 if is_typed and ink.fills_page() else 1) and not may_be_scan:
            return self._read_small_images(stamp_areas)
        result = (
            ImageResult() if ink.fills_page() or is_bare else self._read_small_images(stamp_areas, stamps_only=True)
        )
        recognition = ink.recognize(self._cache.recognitions, excluded=[Box(*span[1:5]) for span in result.stamps])
        result.has_unread_image = is_typed and recognition.is_poor and not recognition.is_mostly_unread
        if result.has_unread_image:  # a signature block, or artwork
            result.recognition = replace(recognition, is_poor=False)
        elif not recognition.is_poor or uncovered_count > 0.5 * letter_count:
            result.recognition = recognition
        else:  # the scanner did better, although it missed something too
            result.layer_words, result.is_layer_incomplete = layer, True
        return result

    def _read_small_images(self, stamp_areas: list[Box], *, stamps_only: bool = False) -> ImageResult:
        from pipeline.reading.pdf.stamp_images import read_small_image

        drawing, frame, result = self._drawing, self._frame, ImageResult()
        areas = [
            area
            for area in drawing.images + stamp_areas
            if _MIN_IMAGE_AREA < area.width * area.height < 0.35 * frame.width * frame.height
        ]
        result.has_unread_image = not areas or len(areas) > _MAX_SMALL_IMAGE_COUNT
        for area in areas[:_MAX_SMALL_IMAGE_COUNT]:
            handle = drawing.image_handles.get(area)
            key = (_hash_image(handle), round(area.width), round(area.top, -1)) if handle else (object(),)
            if key not in self._cache.small_images:
                with deactivate_objects(drawing.texts):
                    self._cache.small_images[key] = read_small_image(
                        self._page,
                        frame,
                        area,
                        is_in_margin=bool(handle)
                        and (stamps_only or area.bottom < 0.2 * frame.height or area.top > 0.85 * frame.height),
                    )
            text, is_stamp = self._cache.small_images[key]
            is_stamp = (is_stamp and len(text) < _MAX_STAMP_CHARACTERS) or not handle
            result.has_status_stamp |= is_stamp and not is_routine_stamp(text)
            if text and (is_stamp or not stamps_only):
                (result.stamps if is_stamp else result.captions).append(Span(text, *area, 0, ocr=True))
            else:
                result.has_unread_image = True
        return result


class _Ink:
    """A low-resolution rendering of the page without its text."""

    def __init__(
        self, page: pdfium.PdfPage, frame: Frame, drawing: Drawing, areas: list[Box], *, has_stamps: bool
    ) -> None:
        self._page, self._frame, self._drawing, self._areas, self._has_stamps = page, frame, drawing, areas, has_stamps
        self._scale = frame.scale(_PREVIEW_SCALE)
        self._pixels = self._render(self._scale)
        # Letters have many corners. Straight lines, flat areas and smooth shading have none.
        self._corners = np.zeros(self._pixels.shape, dtype=bool)
        around = get_pixel_slices((*np.min(areas, axis=0)[:2], *np.max(areas, axis=0)[2:]), self._scale)
        steps = np.diff(np.diff(self._pixels[around].astype(np.int16), axis=0), axis=1)
        self._corners[around][1:, 1:] = np.abs(steps) > 24
        self._inside = np.zeros(self._pixels.shape, dtype=bool)
        for area in areas:
            self._inside[get_pixel_slices(area, self._scale)] = True
        self._corners &= self._inside

    def is_blank(self) -> bool:
        inside = self._pixels[self._inside]
        return not inside.size or int(inside.max()) - int(inside.min()) < 16

    def fills_page(self) -> bool:
        return bool(self._inside.mean() > 0.5)

    def is_under(self, box: Iterable[float]) -> bool:
        return bool(self._corners[get_pixel_slices(box, self._scale)].any())

    def count_letters(self, outside: Iterable[Iterable[float]] = ()) -> float:
        """Approximately how many letters there would be if all the ink were writing."""
        corners = self._corners.copy()
        for left, top, right, bottom in outside:
            corners[get_pixel_slices((left - 3, top - 2, right + 3, bottom + 2), self._scale)] = False
        return int(np.count_nonzero(corners)) / _CORNERS_PER_LETTER

    def has_marks(self, words: Words) -> bool:
        from pipeline.reading.ocr.engine import has_marks

        scale, rotation = self._frame.scale(_OCR_SCALE), words.get_main_rotation()
        lines = (run.span for run in words.build_runs(rotation))
        boxes = [Box(*(scale * np.add(line[1:5], (-2, -2, 2, 2)))) for line in lines]
        return has_marks(np.ascontiguousarray(np.rot90(self._render(scale), rotation // 90)), boxes)

    def recognize(self, cache: dict[bytes, Recognition], excluded: list[Box]) -> Recognition:
        key = hashlib.sha256(self._pixels[self._inside].tobytes()).digest()
        if key not in cache:
            scale = self._frame.scale(_OCR_SCALE)
            pixels = self._render(scale)
            masked = np.full_like(pixels, 255)
            for area in self._areas:
                if area not in excluded:
                    masked[get_pixel_slices(area, scale)] = pixels[get_pixel_slices(area, scale)]
            cache[key] = _recognize_pixels(masked, scale)
        return cache[key]

    def _render(self, scale: float) -> Pixels:
        with deactivate_objects(self._drawing.texts):
            return render(self._page, scale, annotations=self._has_stamps)


def recognize_whole_page(page: pdfium.PdfPage, frame: Frame) -> Recognition:
    scale = frame.scale(_OCR_SCALE)
    return _recognize_pixels(render(page, scale), scale)


def _is_in_letterhead(area: Box, frame: Frame) -> bool:
    """A logo in the top or bottom margin, or a banner along the edge."""
    near = min(area.top, frame.height - area.bottom) / frame.height
    far = near + area.height / frame.height
    return far < 0.18 and near < (0.1 if area.width < 0.45 * frame.width else 0.025)


def _hash_image(handle: object) -> bytes:
    data = np.zeros(raw.FPDFImageObj_GetImageDataRaw(handle, None, 0), np.uint8)
    raw.FPDFImageObj_GetImageDataRaw(handle, data.ctypes.data, data.size)
    return hashlib.sha256(data).digest()


def _has_broken_image(drawing: Drawing) -> bool:
    for handle in drawing.image_handles.values():
        if not (bitmap := raw.FPDFImageObj_GetBitmap(handle)):
            return True
        raw.FPDFBitmap_Destroy(bitmap)
    return False


def _recognize_pixels(pixels: Pixels, scale: float) -> Recognition:
    from PIL import Image

    from pipeline.reading.ocr import engine

    return engine.recognize_page(Image.fromarray(pixels), scale)
