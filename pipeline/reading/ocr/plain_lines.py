"""Finds the lines of a page of plain, well separated text from its ink alone, without the detection network."""

import math
from statistics import median

import cv2
import numpy as np
from cv2.typing import MatLike

from pipeline.reading.ocr.detection import Quad, to_quad
from pipeline.reading.ocr.ink import Pixels

# Lengths are in glyph heights.
_MAX_WORD_GAP = 2.0
_MIN_LINE_HEIGHT, _MAX_LINE_HEIGHT = 0.8, 2.5
_MIN_WORD_WIDTH, _MIN_LONG_LINE_WIDTH = 1.3, 30.0
_MIN_LEGIBLE_HEIGHT, _MAX_DUST_SIZE = 0.3, 0.5
_MIN_RULE_LENGTH = 4.0
_PADDING = (1.2, 0.75)  # horizontal and vertical, as in the boxes of the detection network
_MIN_LONG_LINE_COUNT = 5
_MAX_MARK_COUNT = 2  # shapes narrower than a word, such as a page number


def find_plain_lines(ink: Pixels, glyph_height: float) -> list[Quad] | None:
    """Return None if the page has anything else, such as a table, a stamp, touching lines or small print."""
    kernel = np.ones((1, round(_MAX_WORD_GAP * glyph_height) | 1), np.uint8)
    strips = cv2.morphologyEx(ink, cv2.MORPH_CLOSE, kernel)
    contours = cv2.findContours(strips, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    min_width = _MIN_LONG_LINE_WIDTH * glyph_height
    long_lines = [cv2.moments(contour) for contour in contours if cv2.boundingRect(contour)[2] > min_width]
    if len(long_lines) < _MIN_LONG_LINE_COUNT:
        return None
    angle = median(0.5 * math.atan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]) for moments in long_lines)
    axes = np.array([(math.cos(angle), math.sin(angle)), (-math.sin(angle), math.cos(angle))])
    boxes, fragments = [], []
    for contour in contours:
        projected = contour[:, 0] @ axes.T
        low, high = projected.min(axis=0), projected.max(axis=0) + 1
        width, height = ((high - low) / glyph_height).tolist()
        if height > _MAX_LINE_HEIGHT:
            return None
        is_too_small = height < _MIN_LEGIBLE_HEIGHT or max(width, height) < _MAX_DUST_SIZE
        if is_too_small or (height < 1 and _is_rule(contour, ink, strips, glyph_height)):
            continue
        if height < _MIN_LINE_HEIGHT:
            fragments.append((low + high) / 2)
        else:
            boxes.append((low, high))
    if not boxes or sum(high[0] - low[0] < _MIN_WORD_WIDTH * glyph_height for low, high in boxes) > _MAX_MARK_COUNT:
        return None
    lows, highs = np.array(boxes).swapaxes(0, 1) + np.array(_PADDING) * glyph_height * [[[-1]], [[1]]]
    # Accents and punctuation lie within a line. Any other fragment may be small print.
    has_small_print = not all(((lows < center) & (center < highs)).all(axis=1).any() for center in fragments)
    if has_small_print:
        return None
    return [to_quad(*low, *high) @ axes for low, high in zip(lows, highs, strict=True)]


def _is_rule(contour: MatLike, ink: Pixels, strips: MatLike, glyph_height: float) -> bool:
    """Whether it is long and solid. The strip of a line of text includes the gaps between its letters."""
    left, top, width, height = cv2.boundingRect(contour)
    window = slice(top, top + height), slice(left, left + width)
    is_solid = np.count_nonzero(ink[window]) > 0.9 * np.count_nonzero(strips[window])
    return bool(width > _MIN_RULE_LENGTH * glyph_height and is_solid)
