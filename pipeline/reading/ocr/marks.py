"""Classifies ticks and crosses, and finds the checkboxes and rules of a scanned page."""

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from pipeline.reading.layout.geometry import Box
from pipeline.reading.ocr.ink import Components, Pixels, find_outer_boxes, find_runs

TICK, CROSS, DOT = "✓", "✗", "●"
_MIN_RULE_LENGTH = 3.0  # glyph heights
_MAX_STROKE_DISTANCE = 0.2  # of a mark's size


class Checkbox(NamedTuple):
    box: Box
    is_checked: bool


def classify_mark(mask: Pixels) -> str | None:
    """TICK, CROSS, DOT, or None for any other shape. A tick or cross may be cut out of a solid icon."""
    left, top, width, height = cv2.boundingRect(mask)
    if min(width, height) < 5 or not 0.45 < width / height < 2.2:
        return None
    mask = mask[top : top + height, left : left + width]
    solid = np.zeros_like(mask)
    cv2.drawContours(solid, cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], -1, (1,), cv2.FILLED)
    if solid.mean() > 0.7:
        hole = solid - mask
        if hole.mean() < 0.03:
            return DOT
        if mask.mean() > 0.5:
            return mark if (mark := classify_mark(hole)) != DOT else None
        return classify_mark(_keep_interior(mask))
    points = (np.argwhere(mask)[:, ::-1] + 0.5) / (width, height)
    corners = np.array([(0, 0), (1, 1), (0, 1), (1, 0)])
    if _follows_strokes(points, [corners[:2], corners[2:]]):
        return CROSS
    start, vertex, end = (
        points[edge].mean(axis=0) for edge in (points[:, 0] < 0.12, points[:, 1] > 0.88, points[:, 0] > 0.88)
    )
    is_tick_shaped = 0.1 < vertex[0] < 0.55 and start[1] > 0.3 and end[1] < 0.25
    return (
        TICK
        if is_tick_shaped and _follows_strokes(points, list(map(np.array, pairwise((start, vertex, end)))))
        else None
    )


def find_rules(ink: Pixels, glyph_height: float) -> list[Box]:
    length = round(_MIN_RULE_LENGTH * glyph_height)
    rules = []
    for runs in (find_runs(ink, width=length), find_runs(ink, height=length)):
        for left, top, width, height in find_outer_boxes(runs):
            if min(width, height) < max(0.4 * glyph_height, 0.01 * max(width, height)):
                rules.append(Box(left, top, left + width, top + height))
    return rules


def find_checkboxes(ink: Pixels, components: Components, glyph_height: float) -> list[Checkbox]:
    """Squares with four straight sides and sharp corners that stand apart from the letters beside them."""
    sizes = components[:, 2:4]
    is_candidate = (
        (sizes.min(axis=1) > 1.15 * glyph_height)
        & (sizes.max(axis=1) < 5 * glyph_height)
        & (sizes.max(axis=1) < 1.8 * sizes.min(axis=1))
    )
    checkboxes = []
    for left, top, width, height, _ in components[is_candidate].tolist():
        part = ink[top : top + height, left : left + width]
        # A tick may extend outside its box, so the sides are the long straight runs.
        length = round(max(glyph_height, 0.5 * min(width, height)))
        if not _has_distant_strokes(part, length, glyph_height) or not _has_distant_strokes(
            part.T, length, glyph_height
        ):
            continue
        padded = np.pad(part, 1)
        rows, columns = (
            np.flatnonzero(find_runs(padded, **{side: length}).any(axis=axis)) - 1
            for side, axis in (("width", 1), ("height", 0))
        )
        if not (len(rows) and len(columns)):
            continue
        square = part[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        size = min(square.shape)
        if size < 1.15 * glyph_height or max(square.shape) > 1.2 * size or not _has_square_outline(square):
            continue
        box = Box(*map(int, (left + columns[0], top + rows[0], left + columns[-1] + 1, top + rows[-1] + 1)))
        margin = max(2, size // 5)
        beside = ink[int(box.top) : int(box.bottom), max(0, left - margin) : left + width + margin]
        inset = round(0.25 * size)
        coverage = square[inset:-inset, inset:-inset].mean()
        is_isolated = beside.sum() - part[rows[0] : rows[-1] + 1].sum() < size / 2
        if is_isolated and square.mean() < 0.9:  # a solid square is a bullet
            checkboxes.append(Checkbox(Box(left, box.top, left + width, box.bottom), bool(coverage > 0.06)))
    return checkboxes


def _has_distant_strokes(part: Pixels, length: int, distance: float) -> bool:
    """Whether two rows `distance` apart have `length` ink pixels each. It rejects most letters cheaply."""
    rows = np.flatnonzero(part.sum(axis=1) >= length)
    return bool(len(rows) and rows[-1] - rows[0] + 1 >= distance)


def _has_square_outline(square: Pixels) -> bool:
    """Four complete, thin sides. The bowl of a bold letter has thicker strokes."""
    depth = max(2, min(square.shape) // 6)
    coverages = [side[: depth + 1].mean(axis=1) for side in (square, square[::-1], square.T, square.T[::-1])]
    return all(coverage.max() > 0.92 and coverage[-1] < 0.75 for coverage in coverages)


def _keep_interior(mask: Pixels) -> Pixels:
    """The ink inside an outline, such as a tick in a circle."""
    labels = cv2.connectedComponents(mask)[1]
    return np.asarray((labels > 1) & (labels != labels[0].max())).view(np.uint8)


def _follows_strokes(points: NDArray[np.float64], strokes: list[NDArray[np.float64]]) -> bool:
    """Whether nearly all `points` are close to the line segments, and both ends of each segment have ink."""
    distances = []
    for start, end in strokes:
        if max(np.linalg.norm(points - tip, axis=1).min() for tip in (start, end)) > 0.25:
            return False
        direction = end - start
        fractions = np.clip((points - start) @ direction / max(1e-6, direction @ direction), 0, 1)
        distances.append(np.linalg.norm(points - start - fractions[:, None] * direction, axis=1))
    return bool((np.min(distances, axis=0) < _MAX_STROKE_DISTANCE).mean() > 0.93)
