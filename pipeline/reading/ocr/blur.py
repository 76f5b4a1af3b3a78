"""Detects print that is too blurred for the line detector, so that it becomes a gap."""

from statistics import median

import cv2
import numpy as np
from PIL import Image

from pipeline.reading.ocr.detection import Quad, get_size

_LINE_HEIGHT = 12  # pixels, in the reduced copy that is searched


def find_blurred_lines(picture: Image.Image, quads: list[Quad]) -> list[float]:
    """The lengths of pale, mottled strips as high as a line: print too blurred for the detector to find."""
    if not quads:
        return []
    scale = _LINE_HEIGHT / median(min(get_size(quad)) for quad in quads)
    if scale > 1:
        return []
    gray = np.array(picture.resize([max(1, round(side * scale)) for side in picture.size], Image.Resampling.BOX))
    paper = int(np.median(gray))
    for quad in quads:
        cv2.fillConvexPoly(gray, np.rint(quad * scale).astype(np.int32), (paper,))
    ink = (gray < paper - 20).astype(np.uint8)
    without_rules = cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones((_LINE_HEIGHT // 3, 1), np.uint8))
    strips = cv2.morphologyEx(without_rules, cv2.MORPH_CLOSE, np.ones((1, _LINE_HEIGHT), np.uint8))
    lengths = []
    for left, top, width, height, area in cv2.connectedComponentsWithStats(strips)[2][1:].tolist():
        if width > 4 * _LINE_HEIGHT and height < 1.5 * _LINE_HEIGHT and area > 0.5 * width * height:
            shade = gray[top : top + height, left : left + width].mean(axis=0)
            if np.median(np.abs(np.diff(shade))) > 2:  # a shaded band is even
                lengths.append(width / _LINE_HEIGHT)
    return lengths


def has_blurred_print(picture: Image.Image) -> bool:
    """Whether it is striped like a page of print, even one too blurred to find a line in."""
    shade = np.asarray(picture.resize((1, 600), Image.Resampling.BOX), dtype=np.float64).ravel()
    darker = shade < np.convolve(np.pad(shade, 10, mode="edge"), np.ones(21) / 21, mode="valid") - 2
    stripes = np.count_nonzero(darker[2:] & darker[1:-1] & ~darker[:-2])
    gray = np.asarray(picture)
    paper = float(np.median(gray))
    ink = gray[gray < paper - 12]
    # Print that is so blurred is pale as well, which a photograph is not.
    is_pale = np.count_nonzero(ink < paper / 2) <= 0.1 * ink.size
    return bool(stripes >= 4 and paper > 170 and ink.size < 0.4 * gray.size and is_pale)
