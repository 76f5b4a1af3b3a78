"""Finds ticks and crosses that are paths or icons, and so are absent from the text layer."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pypdfium2 as pdfium

from pipeline.reading.layout.geometry import Box
from pipeline.reading.pdf.drawing import Drawing
from pipeline.reading.pdf.frame import Boxes, Frame, deactivate_objects, get_pixel_slices, render_area
from pipeline.reading.pdf.words import Words

_MIN_SIZE, _MAX_SIZE = 5.5, 28.0  # points
_MAX_CANDIDATE_COUNT = 600
_LABEL_DISTANCE = 30.0  # points
_SCALE = 3.0


class DrawnMark(NamedTuple):
    box: Box
    text: str  # empty if the shape is unknown


def find_drawn_marks(
    page: pdfium.PdfPage, frame: Frame, drawing: Drawing, words: Words, checkboxes: Sequence[Box]
) -> Iterator[DrawnMark]:
    small = [box for box in (*drawing.shapes, *drawing.images) if max(box.width, box.height) < _MAX_SIZE]
    if not small or not len(words) or len(small) > _MAX_CANDIDATE_COUNT:
        return
    occupied = np.array(checkboxes).reshape(-1, 4)
    candidates = [
        box for box in _merge_adjacent(small) if _is_mark_sized(box) and not find_overlaps(occupied, box).any()
    ]
    # A mark belongs to a row of text, and is not printed over it.
    candidates = [
        box
        for box in candidates
        if not find_overlaps(words.boxes, box, -2).any()
        and find_overlaps(words.boxes, Box(0, box.top - 8, frame.width, box.bottom + 8)).any()
    ]
    if not candidates:
        return
    from pipeline.reading.ocr.marks import CROSS, DOT, TICK, classify_mark

    scale = frame.scale(_SCALE)
    with deactivate_objects(drawing.texts):
        # Only the strip of the page that holds the candidates is rendered.
        strip_top = max(0, math.floor(min(box.top for box in candidates)) - 2)
        pixels = render_area(
            page, frame, Box(0, strip_top, frame.width, max(box.bottom for box in candidates) + 2), scale
        )
    for box in candidates:
        patch = pixels[get_pixel_slices(np.add(box, (-0.5, -0.5 - strip_top, 0.5, 0.5 - strip_top)), scale)]
        if not patch.size or np.ptp(patch) < 30:
            continue
        mask = np.asarray(patch < (int(patch.min()) + int(patch.max())) / 2).view(np.uint8)
        mark = classify_mark(np.ascontiguousarray(np.rot90(mask, words.get_main_rotation() // 90)))
        is_bullet = find_overlaps(words.boxes, box._replace(right=box.right + _LABEL_DISTANCE)).any()
        has_row_label = find_overlaps(words.boxes, Box(0, box.top - 8, box.left - 8, box.bottom + 8)).any()
        is_in_table = len(candidates) > 1 or any(
            rule.top < box.top and box.bottom < rule.bottom for rule in drawing.rules
        )
        if mark in (TICK, CROSS) or (has_row_label and is_in_table and not is_bullet):
            yield DrawnMark(box, mark if mark in (TICK, CROSS, DOT) else "")


def has_pen_marks(strokes: Sequence[Box], words: Words) -> bool:
    """Whether a curve or a diagonal line circles or crosses out text."""
    return any(find_overlaps(words.boxes, box, -2).any() for box in strokes[:_MAX_CANDIDATE_COUNT])


def find_overlaps(boxes: Boxes, area: Box, margin: float = 0) -> np.ndarray:
    left, top, right, bottom = boxes.T
    overlaps: np.ndarray = (
        (left < area.right + margin)
        & (right > area.left - margin)
        & (top < area.bottom + margin)
        & (bottom > area.top - margin)
    )
    return overlaps


def _is_mark_sized(box: Box) -> bool:
    return min(box.width, box.height) > 0.7 * _MIN_SIZE and _MIN_SIZE < max(box.width, box.height) < _MAX_SIZE


def _merge_adjacent(boxes: list[Box]) -> list[Box]:
    """Joins the strokes of one mark. Letters drawn as outlines join into words, which are too wide for marks."""
    merged: list[Box] = []
    for box in sorted(boxes):
        for index, other in enumerate(merged):
            if box.left < other.right + 4 and box.top < other.bottom and box.bottom > other.top:
                merged[index] = Box(
                    other.left, min(box.top, other.top), max(box.right, other.right), max(box.bottom, other.bottom)
                )
                break
        else:
            merged.append(box)
    return merged
