"""The geometry of one cropped line: its baseline, its glyphs, and any strike-through or raised digits."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from pipeline.reading.ocr.ink import Components, Pixels, compute_percentile, find_components, find_runs

_MIN_STRIKE_LENGTH = 1.7  # cap heights; an em dash is 1.4
_MIN_BLURRED_STRIKE_LENGTH = 5.0
_MIN_SCRIBBLE_LENGTH = 4.0
_MIN_CELL_GAP = 1.7


class Script(NamedTuple):
    marker: str  # ^ for a superscript, _ for a subscript
    start: int  # glyph indexes
    end: int


class LineImage:
    """`pixels` is dark on light, and struck-out words are erased from it."""

    def __init__(self, pixels: Pixels) -> None:
        threshold, mask = cv2.threshold(pixels, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)
        if mask.mean() > 0.55:
            pixels, mask, threshold = 255 - pixels, 1 - mask, 255 - threshold
        self.paper = int(cv2.mean(pixels, 1 - mask)[0])
        self.pixels: Pixels = pixels.copy()
        self.mask = np.asarray(pixels <= threshold + 0.2 * (self.paper - threshold)).view(np.uint8)
        self.has_strike = False
        self.possible_strikes: list[tuple[int, int]] = []  # strokes that may also be blurred letters
        self._measure_glyphs(self.mask - self._find_strokes(0.75 * len(pixels)))
        strokes = self._find_strokes(min(0.75 * len(pixels), _MIN_STRIKE_LENGTH * self.cap_height))
        if len(self.glyphs) and strokes.any():
            self._erase_strikes(strokes)

    def split_at_gaps(self, rule_positions: Sequence[float]) -> list[Components]:
        """The glyphs of each table cell that the detector merged into this line."""
        lefts, rights = self.glyphs[:, 0], np.maximum.accumulate(self.glyphs[:, 0] + self.glyphs[:, 2])
        is_gap = lefts[1:] - rights[:-1] > _MIN_CELL_GAP * self.cap_height
        for left, right in self.struck_ranges:
            is_gap &= (rights[:-1] > right) | (lefts[1:] < left)
        is_gap |= np.diff(np.searchsorted(sorted(rule_positions), lefts)) > 0
        return np.split(self.glyphs, np.flatnonzero(is_gap) + 1)

    def find_scripts(self, glyphs: Components) -> Iterator[Script]:
        """Groups of small glyphs above or below the baseline."""
        tops = (self.baseline - glyphs[:, 1]) / self.cap_height
        bottoms = tops - glyphs[:, 3] / self.cap_height
        for marker, is_shifted in (("^", bottoms > 0.25), ("_", (tops < 0.66) & (bottoms < -0.12))):
            indexes = np.flatnonzero(is_shifted)
            for group in np.split(indexes, np.flatnonzero(np.diff(indexes) > 1) + 1) if len(indexes) else ():
                first, previous = glyphs[group[0]], glyphs[group[0] - 1]
                is_after_glyph = group[0] > 0 and first[0] >= previous[0] + previous[2] - 2
                if is_after_glyph and 0.45 < glyphs[group, 3].max() / self.cap_height < 0.95:
                    yield Script(marker, int(group[0]), int(group[-1]) + 1)

    def has_scribble(self) -> bool:
        """Whether one stroke joins several letters through their middle, as a pen line that is not straight does."""
        top, bottom = (max(0, round(self.baseline - share * self.cap_height)) for share in (0.7, 0.12))
        band = self.mask[top : max(top + 1, bottom)]
        lefts, _, widths, _, _ = find_components(band).T
        return self._is_sharp(widths) and any(
            width > _MIN_SCRIBBLE_LENGTH * self.cap_height or _is_crossed_out(band[:, left : left + width])
            for left, width in zip(lefts.tolist(), widths.tolist(), strict=True)
            if width > _MIN_STRIKE_LENGTH * self.cap_height
        )

    def _find_strokes(self, min_length: float) -> Pixels:
        return find_runs(np.pad(self.mask, 1), width=max(9, round(min_length)))[1:-1, 1:-1]

    def _is_sharp(self, widths: np.ndarray) -> bool:
        """Whether the letters are separate components, given their widths. Blur joins them."""
        return len(widths) > 2 and bool(compute_percentile(widths, 85) < 1.15 * self.cap_height)

    def _measure_glyphs(self, mask: Pixels) -> None:
        height = len(mask)
        components = find_components(mask)
        lefts, tops, widths, heights, areas = components.T
        # Parts of the neighboring lines touch the edge of the crop.
        is_foreign = ((tops == 0) & (heights < 0.3 * height)) | ((tops + heights == height) & (tops > 0.7 * height))
        is_foreign |= ((lefts == 0) | (lefts + widths == mask.shape[1])) & (widths > 6 * heights)  # a table's rule
        glyphs = components[~is_foreign & (areas >= max(2, height * height / 600))]
        self.glyphs: Components = glyphs[glyphs[:, 0].argsort()]
        self.struck_ranges: list[tuple[int, int]] = []
        letters = glyphs[glyphs[:, 3] >= 0.5 * compute_percentile(glyphs[:, 3], 80)] if len(glyphs) else glyphs
        self.baseline = compute_percentile(letters[:, 1] + letters[:, 3], 45) if len(letters) else 0.75 * height
        top = compute_percentile(letters[:, 1], 12) if len(letters) else 0.0
        self.cap_height = max(self.baseline - top, 0.3 * height)

    def _get_stroke_contrast(self, columns: slice) -> float:
        """Near 1 for a drawn line, which is all that is dark in the gaps between letters. Blur also joins letters."""
        darkness = self.paper - self.pixels[:, columns].astype(np.float32)
        top, bottom = max(0, round(self.baseline - 0.7 * self.cap_height)), round(self.baseline)
        if bottom - top < 3:
            return 0.0
        totals = darkness[top:bottom].sum(axis=0)
        profile = darkness[:, totals <= compute_percentile(totals, 20)].mean(axis=1)
        row = top + int(profile[top:bottom].argmax())
        offset = max(2, round(0.2 * self.cap_height))
        surroundings = max(profile[max(0, row - offset)], profile[min(len(profile) - 1, row + offset)])
        return float(1 - surroundings / max(1.0, profile[row]))

    def _erase_strikes(self, strokes: Pixels) -> None:
        ranges = []
        is_sharp = self._is_sharp(find_components(self.mask)[:, 2]) or len(self.glyphs) < 12
        for left, top, width, height, area in find_components(strokes).tolist():
            level = (self.baseline - top - height / 2) / self.cap_height
            if width < _MIN_STRIKE_LENGTH * self.cap_height or area > 0.3 * self.cap_height * width:
                continue
            columns = slice(left, left + width)
            above = self.mask[max(0, round(self.baseline - self.cap_height)) : max(0, top - 1), columns].any(axis=0)
            below = self.mask[top + height + 1 : round(self.baseline), columns].any(axis=0)
            if not 0.18 < level < 0.62 or min(above.mean(), below.mean()) < 0.2:  # a dash has no ink above or below
                continue
            contrast = self._get_stroke_contrast(columns)
            is_long = width > _MIN_BLURRED_STRIKE_LENGTH * self.cap_height
            if contrast > (0.65 if is_long else 0.8) and (is_long or is_sharp):
                ranges.append((left - 2, left + width + 2))
            elif contrast > 0.55:
                self.possible_strikes.append((left, left + width))
        for left, right in ranges:
            self.pixels[:, max(0, left) : right] = self.paper
            self.mask[:, max(0, left) : right] = 0
        if ranges:
            self._measure_glyphs(self.mask & (1 - strokes))
            self.has_strike, self.struck_ranges = True, ranges


def _is_crossed_out(word: Pixels) -> bool:
    """Whether a straight stroke of any slope runs through all the letters, as in a short word struck out by hand."""
    height, width = word.shape
    starts, ends = np.indices((height, height)).reshape(2, -1, 1)
    rows = np.rint(starts + (ends - starts) * np.linspace(0, 1, width)).astype(int)
    is_inner = np.abs(starts + ends - height + 1)[:, 0] < 0.6 * height  # bars join letters at the top of the band
    has_stroke = (word[rows, np.arange(width)].mean(axis=1) > 0.97)[is_inner].any()
    return bool(has_stroke and (word.mean(axis=0) > 0.6).mean() > 0.2)  # a dash crosses no stems
