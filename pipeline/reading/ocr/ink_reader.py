"""Reads the lines, rules and marks of an upright scan, and keeps account of the ink that remains."""

import cv2
import numpy as np

from pipeline.reading.layout.geometry import Box, Span, Uncertainty
from pipeline.reading.ocr.detection import Quad, crop_quad, get_angle, get_size, is_vertical, to_quad
from pipeline.reading.ocr.glyphs import LineImage
from pipeline.reading.ocr.ink import find_outer_boxes
from pipeline.reading.ocr.lines import MIN_SCORE, read_segments, transcribe_crop
from pipeline.reading.ocr.marks import DOT, TICK, classify_mark, find_checkboxes, find_rules
from pipeline.reading.ocr.orientation import UprightPage
from pipeline.reading.splitting import has_words
from pipeline.reading.stamps import is_routine_stamp, is_status_stamp

BASELINE = 0.78  # of a line's height, from its top
_LINE_HEIGHT = 1.62  # cap heights
_MIN_STAMP_ANGLE = 6  # degrees
_MIN_LINE_LETTERS = 20
_MAX_LEFTOVER_COUNT = 60
_MAX_ISOLATED_STRIKES = 3


class InkReader:
    """Accounts for all ink: whatever is read is removed from `_leftover`, and the rest is examined last."""

    def __init__(self, page: UprightPage, glyph_height: float) -> None:
        pixels, ink, has_text = page.pixels, page.ink, bool(page.quads)
        self._possible_strike_count = 0
        self._pixels, self._leftover, self._glyph_height = pixels.copy(), ink.copy(), glyph_height
        self.spans: list[Span] = []
        self.stamps: list[Span] = []
        self.unread_lengths: list[float] = []
        self.leftover_quads: list[Quad] = []
        self.rules = find_rules(ink, glyph_height) if has_text else []
        self.checkboxes = find_checkboxes(ink, page.components, glyph_height) if has_text else []
        self.uncertainties = {Uncertainty.MARKS} if self.checkboxes else set()
        # The stem of a large letter is no rule: a vertical rule is long, or ends on a horizontal one.
        horizontals = [rule for rule in self.rules if rule.width > rule.height]
        self._verticals = [
            rule
            for rule in self.rules
            if rule.width <= rule.height
            and (
                rule.height > 10 * glyph_height
                or any(_is_table_corner(rule, other, glyph_height) for other in horizontals)
            )
        ]
        self.rules = horizontals + self._verticals
        paper = int(np.median(pixels[::8, ::8]))
        for box in (*self._verticals, *(checkbox.box for checkbox in self.checkboxes)):
            self._pixels[_get_slices(box, 2)] = paper
        for box in (*self.rules, *(checkbox.box for checkbox in self.checkboxes)):
            self._leftover[_get_slices(box, 3)] = 0

    def read_line(self, quad: Quad, *, is_leftover: bool = False) -> None:
        if is_vertical(quad):
            rotations = (np.roll(quad, shift, axis=0) for shift in (0, 1, -1))
            quad = max(rotations, key=lambda rotated: transcribe_crop(crop_quad(self._pixels, rotated)).mean_score)
        line = LineImage(crop_quad(self._pixels, quad))
        (width, height), (x, y) = get_size(quad), quad.mean(axis=0).tolist()
        left, is_slanted = x - width / 2, abs(get_angle(quad)) > _MIN_STAMP_ANGLE
        line_height = _LINE_HEIGHT * line.cap_height
        top = y - height / 2 + line.baseline - BASELINE * line_height
        rule_positions = [rule.left - left for rule in self._verticals if rule.top < y < rule.bottom]
        is_read = True
        for segment in read_segments(line, rule_positions):
            length = segment.ink_width / height
            # Letters of an unknown script are skipped with full confidence, which leaves too few for the length.
            # A box that holds two lines also yields too few.
            min_length = max(0.5 * length, 0.55 * segment.letter_count * segment.text.isascii() - 4)
            if segment.score < (0.9 if is_leftover else MIN_SCORE) or len(segment.text) < min_length:
                if not is_leftover or segment.letter_count > _MIN_LINE_LETTERS:
                    self.unread_lengths.append(max(length, segment.letter_count / 3))
                is_read = False
                continue
            is_cut_stroke = len(segment.text) == 1 and not line.glyphs[:, :2].all()
            if is_leftover and segment.text != TICK and (is_cut_stroke or not has_words(segment.text)):  # a frame
                continue
            span = Span(segment.text, left + segment.left, top, left + segment.right, top + line_height, 0, ocr=True)
            is_stamp = is_slanted and len(span.text) > 3 and not is_routine_stamp(span.text)
            (self.stamps if is_slanted and len(span.text) > 3 else self.spans).append(span)
            if is_stamp or is_status_stamp(span.text):
                self.uncertainties.add(Uncertainty.STAMP)
            elif span.text == TICK:
                self.uncertainties.add(Uncertainty.MARKS)
        if line.has_strike or line.has_scribble():
            self.uncertainties.add(Uncertainty.STRIKE_THROUGH)
        self._possible_strike_count += len(line.possible_strikes)
        if is_read:
            self.leftover_quads += [quad] * is_leftover
            cv2.fillConvexPoly(self._leftover, np.rint(quad).astype(np.int32), (0,))

    def read_leftovers(self) -> None:
        """Reads the ticks and single digits that the detector skips, and reports pen strokes that remain."""
        if not self.spans:
            return
        if 0 < self._possible_strike_count <= _MAX_ISOLATED_STRIKES:  # blur would produce them on every line
            self.uncertainties.add(Uncertainty.STRIKE_THROUGH)
        size = self._glyph_height
        height, width = self._leftover.shape
        clusters = cv2.morphologyEx(self._leftover, cv2.MORPH_CLOSE, np.ones((3, round(size) | 1), np.uint8))
        boxes = [
            Box(left, top, left + box_width, top + box_height)
            for left, top, box_width, box_height in find_outer_boxes(np.asarray(clusters, np.uint8))
            if box_height > 0.85 * size
            and min(left, top, width - left - box_width, height - top - box_height) > 0.01 * width  # scanner shadow
        ]
        for index, box in enumerate(boxes):
            mask = self._leftover[_get_slices(box, 0)]
            if (
                mask.sum() < 0.12 * size * size or classify_mark(np.ascontiguousarray(mask)) == DOT
            ):  # a bullet, dust or a punched hole
                continue
            if box.height < 4 * size and index < _MAX_LEFTOVER_COUNT:
                margin = 0.3 * box.height
                self.read_line(to_quad(*np.add(box, (-margin, -margin, margin, margin))), is_leftover=True)
            is_in_letterhead = box.bottom < 0.1 * height
            if mask.any() and mask.mean() < 0.45 and min(box.width, box.height) > 1.2 * size and not is_in_letterhead:
                self.uncertainties.add(Uncertainty.UNRECOGNIZED_INK)


def _is_table_corner(vertical: Box, horizontal: Box, glyph_height: float) -> bool:
    touches = (
        horizontal.left - 4 < vertical.left < horizontal.right + 4
        and vertical.top - 4 < horizontal.top < vertical.bottom + 4
    )
    return touches and horizontal.width > max(6 * glyph_height, vertical.height / 4)


def _get_slices(box: Box, margin: int) -> tuple[slice, slice]:
    left, top, right, bottom = map(round, box)
    return slice(max(0, top - margin), bottom + margin), slice(max(0, left - margin), right + margin)
