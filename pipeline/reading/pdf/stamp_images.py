"""Reads small images on a typed page that may be stamps, and skips logos without running OCR."""

from functools import reduce

import cv2
import numpy as np
import pypdfium2 as pdfium
from PIL import Image

from pipeline.reading.layout.geometry import Box
from pipeline.reading.ocr import engine
from pipeline.reading.ocr.ink import find_components
from pipeline.reading.pdf.frame import Frame, Pixels, render_area
from pipeline.reading.stamps import is_status_stamp

_SCALE = 2.5  # pixels per point
_MIN_LETTER_COUNT = 3


def read_small_image(page: pdfium.PdfPage, frame: Frame, area: Box, *, is_in_margin: bool) -> tuple[str, bool]:
    """The words in `area`, and whether they are a stamp. In a margin, words that are no stamp are a logo's."""
    pixels = render_area(page, frame, area, _SCALE, gray=False, annotations=True)
    levels = reduce(np.minimum, np.moveaxis(pixels, 2, 0))  # far faster than `min` along the short axis
    is_ink = levels < 190
    ink = _straighten(is_ink.view(np.uint8))
    components = find_components(ink)
    components = components[components[:, 2:4].max(axis=1) > 3.5 * _SCALE]
    if len(components) < _MIN_LETTER_COUNT or ink.mean() > 0.6:
        return "", False
    _, _, ink_width, ink_height = cv2.boundingRect(ink)
    widths, heights, areas = components[:, 2:].T
    is_frame = (widths > 0.85 * ink_width) & (heights > 0.8 * ink_height) & (areas < 0.35 * widths * heights)
    is_capitals = np.mean(np.abs(heights / np.median(heights) - 1) < 0.15) > 0.9
    colors = np.median(
        pixels.reshape(levels.size, -1).compress(is_ink.ravel(), axis=0).T.copy(), axis=1
    )  # blue, green and red
    is_red = colors[2] > 2 * colors[:2].max() + 40
    # Most logos have an emblem or a tagline, whose components differ in height from those of the name.
    is_colored_line = np.ptp(colors) > 80 and np.median(heights) > 0.55 * ink_height and ink_width > 3 * ink_height
    if is_in_margin and not ((is_frame.any() or is_capitals or is_colored_line) and _is_monochrome(pixels, levels)):
        return "", False
    recognition = engine.recognize_page(Image.fromarray(np.pad(levels, 16, constant_values=255)), _SCALE)
    text = " ".join(span.text for span in recognition.stamps + recognition.spans)
    is_stamp = len(text) > 3 and (is_status_stamp(text.upper()) or bool(is_frame.any()))
    return (text if is_stamp or (len(text) > 2 and (is_red or not is_in_margin)) else ""), is_stamp


def _straighten(ink: Pixels) -> Pixels:
    contours, _ = cv2.findContours(ink, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return ink
    points = np.concatenate(contours)
    center, (width, height), angle = cv2.minAreaRect(points)
    if width < height:
        width, height, angle = height, width, angle - 90
    transform = cv2.getRotationMatrix2D(center, angle, 1)
    transform[:, 2] += np.array((width, height)) / 2 + 4 - center
    return np.asarray(cv2.warpAffine(ink, transform, (int(width) + 8, int(height) + 8)), np.uint8)


def _is_monochrome(pixels: Pixels, levels: Pixels) -> bool:
    """Whether all ink is one color at varying strength. Resampling tints the edges of a transparent image."""
    absorption = 255.0 - pixels[levels <= np.percentile(levels[levels < 190], 60)]
    hues = absorption / absorption.sum(axis=1, keepdims=True)
    return bool((np.abs(hues - np.median(hues, axis=0)).max(axis=1) < 0.1).mean() > 0.8)
