"""Rotates a scanned page until its lines are horizontal and upright."""

from statistics import median
from typing import NamedTuple

import cv2
import numpy as np

from pipeline.reading.ocr.detection import Quad, crop_quad, find_lines, get_angle, get_elongation, is_vertical
from pipeline.reading.ocr.ink import (
    Components,
    Pixels,
    binarize,
    estimate_glyph_height,
    find_components,
    find_pale_print,
)
from pipeline.reading.ocr.lines import MIN_SCORE, transcribe_draft
from pipeline.reading.ocr.plain_lines import find_plain_lines

_MIN_SKEW_DEGREES = 0.12
_SAMPLE_WIDTH = 10  # line heights


class UprightPage(NamedTuple):
    pixels: Pixels
    ink: Pixels
    components: Components
    quads: list[Quad]
    glyph_height: float | None
    rotation: int  # degrees counterclockwise, without the skew
    deskew: Quad | None = None  # the affine transform that followed a quarter turn, if any
    source_width: int = 0  # before a quarter turn

    def map_to_source(self, quad: Quad) -> Quad:
        if self.deskew is not None:
            quad = (quad - self.deskew[:, 2]) @ np.linalg.inv(self.deskew[:, :2]).T
        return np.column_stack((self.source_width - quad[:, 1], quad[:, 0])) if self.rotation % 180 else quad


def make_upright(pixels: Pixels) -> UprightPage:
    if np.median(pixels[::8, ::8]) < 90:  # light text on a dark screen
        pixels = 255 - pixels
    page = _analyze(pixels, 0)
    if sum(get_elongation(quad) for quad in page.quads if is_vertical(quad)) > sum(map(get_elongation, page.quads)) / 2:
        page = _analyze(np.ascontiguousarray(np.rot90(pixels)), 90)
    angles = [get_angle(quad) for quad in page.quads if get_elongation(quad) > 5 and not is_vertical(quad)]
    skew = median(angles or [0.0])
    is_inverted = _is_upside_down(page)
    if abs(skew) < _MIN_SKEW_DEGREES and not is_inverted:
        return page
    height, width = page.pixels.shape
    transform = np.asarray(cv2.getRotationMatrix2D((width / 2, height / 2), skew + 180 * is_inverted, 1), np.float64)
    quads = [np.roll(quad @ transform[:, :2].T + transform[:, 2], 2 * is_inverted, axis=0) for quad in page.quads]
    # The canvas grows where the rotation would move a line off it.
    corners = np.vstack([*quads, (0, 0), (width, height)])
    origin = corners.min(axis=0)
    transform[:, 2] -= origin
    size = np.ceil(corners.max(axis=0) - origin).astype(int).tolist()
    pixels = np.asarray(
        cv2.warpAffine(page.pixels, transform, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE), np.uint8
    )
    rotation = page.rotation + 180 * is_inverted
    quads = [quad - origin for quad in quads]
    ink = binarize(pixels)
    return page._replace(
        pixels=pixels, ink=ink, components=find_components(ink), quads=quads, rotation=rotation, deskew=transform
    )


def _analyze(pixels: Pixels, rotation: int) -> UprightPage:
    ink = binarize(pixels)
    components = find_components(ink)
    glyph_height = estimate_glyph_height(components)
    quads = _find_quads(pixels, ink, glyph_height)
    return UprightPage(pixels, ink, components, quads, glyph_height, rotation, source_width=len(pixels))


def _find_quads(pixels: Pixels, ink: Pixels, glyph_height: float | None) -> list[Quad]:
    if glyph_height is None:
        return find_lines(pixels, ink, None)
    if (pale_print := find_pale_print(pixels, ink, glyph_height)).any():
        return find_lines(pixels, ink | pale_print, glyph_height)
    return find_plain_lines(ink, glyph_height) or find_lines(pixels, ink, glyph_height)


def _is_upside_down(page: UprightPage) -> bool:
    advantage = 0.0
    for quad in sorted((quad for quad in page.quads if not is_vertical(quad)), key=get_elongation, reverse=True)[:8]:
        crop = crop_quad(page.pixels, quad)
        crop = crop[:, : _SAMPLE_WIDTH * len(crop)]
        upright = transcribe_draft(crop)
        if upright.mean_score > 0.97 and len(upright.text) > crop.shape[1] / len(crop):
            return False
        inverted_score = transcribe_draft(crop[::-1, ::-1]).mean_score
        if max(upright.mean_score, inverted_score) >= MIN_SCORE:  # a line that is illegible both ways is no evidence
            advantage += inverted_score - upright.mean_score
        if abs(advantage) > 0.5:
            break
    return advantage > 0.1
