"""Separates ink from paper, and measures its connected components."""

import cv2
import numpy as np
from numpy.typing import NDArray

type Pixels = NDArray[np.uint8]
type Components = NDArray[np.int32]  # one row of left, top, width, height and area for each

_MAX_INK_LEVEL = 225  # of 255, once the paper is white
_MIN_PALE_CONTRAST = 14  # gray levels
_REDUCED_GLYPH_HEIGHT = 5  # pixels


def binarize(pixels: Pixels) -> Pixels:
    """1 for ink and 0 for paper, whose brightness may vary across the page."""
    height, width = pixels.shape
    small = cv2.resize(pixels, (max(1, width // 8), max(1, height // 8)), interpolation=cv2.INTER_AREA)
    paper = cv2.resize(cv2.morphologyEx(small, cv2.MORPH_CLOSE, np.ones((9, 9), np.uint8)), (width, height))
    levels = cv2.divide(cv2.GaussianBlur(pixels, (3, 3), 0.5), paper, scale=255)
    sample = np.minimum(levels[::2, ::2], _MAX_INK_LEVEL)  # keeps paper grain from becoming a class
    threshold = cv2.threshold(sample, 0, 1, cv2.THRESH_OTSU)[0]
    threshold += 0.25 * (_MAX_INK_LEVEL - threshold) if threshold else 128  # thin strokes are lighter than stems
    return np.asarray(levels < threshold).view(np.uint8)


def find_pale_print(pixels: Pixels, ink: Pixels, glyph_height: float) -> Pixels:
    """1 where something the size of a letter is darker than the paper, but too pale to be in `ink`."""
    factor = max(1, round(glyph_height / _REDUCED_GLYPH_HEIGHT))
    gray, covered = (
        cv2.resize(image, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
        for image in (pixels, 255 * ink)
    )
    contrast = cv2.morphologyEx(gray, cv2.MORPH_BLACKHAT, np.ones((13, 13), np.uint8))
    is_near_ink = cv2.dilate(covered, np.ones((3, 5), np.uint8)) > 0
    is_pale = (contrast > _MIN_PALE_CONTRAST + np.median(contrast)) & ~is_near_ink
    without_rules = find_runs(is_pale.view(np.uint8), height=3)
    is_dense = cv2.boxFilter(without_rules, -1, (9, 5), normalize=False) > 11
    return np.asarray(cv2.resize(is_dense.view(np.uint8), pixels.shape[::-1], interpolation=cv2.INTER_NEAREST))


def find_components(mask: Pixels) -> Components:
    return np.asarray(cv2.connectedComponentsWithStats(mask)[2][1:], dtype=np.int32)


def find_outer_boxes(mask: Pixels) -> list[tuple[int, int, int, int]]:
    """Left, top, width and height of each outermost shape. On a sparse mask this is faster than labeling."""
    contours = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return [(left, top, width, height) for left, top, width, height in map(cv2.boundingRect, contours)]


def find_runs(mask: Pixels, *, width: int = 1, height: int = 1) -> Pixels:
    """The ink that belongs to an unbroken rectangle of at least this size."""
    return np.asarray(cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((height | 1, width | 1), np.uint8)), np.uint8)


def estimate_glyph_height(components: Components) -> float | None:
    """The median height of the components that could be letters, or None if there are too few."""
    _, _, widths, heights, areas = components.T
    plausible = heights[(heights >= 5) & (areas >= 14) & (widths < 6 * heights) & (heights < 8 * widths)]
    return float(np.median(plausible)) if len(plausible) >= 5 else None


def compute_percentile(values: NDArray[np.number], percent: float) -> float:
    """The same as `np.percentile`, whose overhead is ten times the work on the glyphs of one line."""
    return float(np.interp(percent / 100 * (len(values) - 1), np.arange(len(values)), np.sort(values)))
