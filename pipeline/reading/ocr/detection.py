"""Finds the lines of text on a page, at the lowest resolution that its print allows."""

import math
from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from pipeline.reading.ocr.ink import Pixels
from pipeline.reading.ocr.models import detect_text
from pipeline.workers import heartbeat

type Quad = NDArray[np.float64]  # corners, clockwise from the top left

_GLYPH_HEIGHT = 4.6  # pixels, in the detector's input
_MAX_LINE_HEIGHT = 4.6  # glyph heights
_MAX_PIXELS = 1_300_000
_MIN_PIXELS = 100_000
_MIN_PIXEL_SCORE, _MIN_LINE_SCORE = 0.3, 0.5
_EXPANSION = 1.6  # the detector marks the shrunken core of each line


def find_lines(pixels: Pixels, ink: Pixels, glyph_height: float | None) -> list[Quad]:
    """A long strip, such as a receipt or a whole web page, is searched in overlapping tiles."""
    height, width = pixels.shape
    tile_height = height if height <= 2 * width or height < 2000 else max(int(1.4 * width), 1000)
    overlap = tile_height // 20
    quads = []
    for tile_top in range(0, height, tile_height):
        start = max(0, tile_top - overlap)
        tile = slice(start, tile_top + tile_height + overlap)
        left, top, ink_width, ink_height = cv2.boundingRect(ink[tile])
        if not ink_width:
            continue
        margin = round(2 * (glyph_height or 12))
        x, y = max(0, left - margin), max(0, top - margin)
        part = pixels[tile][y : top + ink_height + margin, x : left + ink_width + margin]
        scale = min(2.0, math.sqrt(_MAX_PIXELS / pixels[tile].size), 4000 / max(part.shape))
        if glyph_height:
            scale = min(scale, max(_GLYPH_HEIGHT / glyph_height, math.sqrt(_MIN_PIXELS / part.size)))
        detected = list(_detect_quads(part, scale))
        if glyph_height:
            detected = _separate_merged_lines(part, detected, scale, glyph_height)
        found = (quad + np.array((x, y + start)) for quad in detected)
        quads += [quad for quad in found if tile_top <= quad[:, 1].mean() < tile_top + tile_height]
        heartbeat()
    return quads


def get_size(quad: Quad) -> tuple[float, float]:
    return max(1.0, math.dist(quad[0], quad[1])), max(1.0, math.dist(quad[0], quad[3]))


def get_elongation(quad: Quad) -> float:
    return max(get_size(quad)) / min(get_size(quad))


def get_angle(quad: Quad) -> float:
    """Degrees clockwise from the horizontal."""
    return math.degrees(math.atan2(quad[1, 1] - quad[0, 1], quad[1, 0] - quad[0, 0]))


def is_vertical(quad: Quad) -> bool:
    width, height = get_size(quad)
    return height > 2 * width


def to_quad(left: float, top: float, right: float, bottom: float) -> Quad:
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], dtype=np.float64)


def crop_quad(pixels: Pixels, quad: Quad) -> Pixels:
    width, height = map(round, get_size(quad))
    transform = cv2.getAffineTransform(to_quad(0, 0, width, height)[:3].astype(np.float32), quad[:3].astype(np.float32))
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(pixels, transform, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE))


def _separate_merged_lines(pixels: Pixels, quads: list[Quad], scale: float, glyph_height: float) -> list[Quad]:
    """Tightly set lines merge at low resolution, so each strip with a box too high for one line is searched again."""
    is_suspect = np.zeros(len(pixels) + 1, dtype=bool)
    for quad in quads:
        width, height = get_size(quad)
        if width > height > _MAX_LINE_HEIGHT * glyph_height:
            is_suspect[max(0, int(quad[:, 1].min())) : min(len(pixels), int(quad[:, 1].max()))] = True
    for top, bottom in np.flatnonzero(np.diff(is_suspect, prepend=False)).reshape(-1, 2).tolist():
        start = max(0, top - round(3 * glyph_height))
        strip = pixels[start : bottom + round(3 * glyph_height)]
        finer_scale = min(2 * scale, 2.0, math.sqrt(_MAX_PIXELS / strip.size))
        finer = (quad + np.array((0, start)) for quad in _detect_quads(strip, finer_scale))
        added = [quad for quad in finer if top - glyph_height <= quad[:, 1].mean() < bottom + glyph_height]
        quads = added + [
            quad
            for quad in quads
            if not top <= quad[:, 1].mean() < bottom
            and not any(_is_same_line(quad, other, glyph_height) for other in added)
        ]
    return quads


def _is_same_line(first: Quad, second: Quad, glyph_height: float) -> bool:
    overlap = min(first[:, 0].max(), second[:, 0].max()) - max(first[:, 0].min(), second[:, 0].min())
    return bool(overlap > 0.5 * get_size(first)[0] and abs(first[:, 1].mean() - second[:, 1].mean()) < glyph_height)


def _detect_quads(pixels: Pixels, scale: float) -> Iterator[Quad]:
    size = [max(32, 32 * round(side * scale / 32)) for side in pixels.shape[::-1]]
    scores = detect_text(np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8))
    mask = np.asarray(scores > _MIN_PIXEL_SCORE).view(np.uint8)
    count, labels, statistics, _ = cv2.connectedComponentsWithStats(mask, connectivity=4)
    factors = np.array(pixels.shape[::-1]) / size
    for label in range(1, count):
        left, top, width, height, area = statistics[label].tolist()
        window = slice(top, top + height), slice(left, left + width)
        core = labels[window] == label
        if area < 4 or scores[window][core].mean() < _MIN_LINE_SCORE:
            continue
        # The principal axis gives the angle to a fraction of a pixel, which a bounding rectangle does not.
        points = (np.argwhere(core)[:, ::-1] + (left + 0.5, top + 0.5)) * factors
        center = points.mean(axis=0)
        (xx, xy), (_, yy) = np.cov(points.T)
        is_elongated = math.hypot(xx - yy, 2 * xy) > 0.75 * (xx + yy)
        angle = (0.5 * math.atan2(2 * xy, xx - yy) + math.pi / 4) % (math.pi / 2) - math.pi / 4 if is_elongated else 0.0
        axes = np.array([(math.cos(angle), math.sin(angle)), (-math.sin(angle), math.cos(angle))])
        projected = (points - center) @ axes.T
        low, high = projected.min(axis=0) - factors / 2, projected.max(axis=0) + factors / 2
        padding = _EXPANSION * np.prod(high - low) / (2 * np.sum(high - low))
        paddings = np.where(high - low == max(high - low), 1.6 * padding, padding)  # the ends are less precise
        yield to_quad(*(low - paddings), *(high + paddings)) @ axes + center
