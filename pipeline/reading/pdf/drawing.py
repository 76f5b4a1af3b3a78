"""Collects a page's non-text objects: lines, filled areas, images and clipping paths."""

import itertools
import struct
from collections.abc import Iterator
from ctypes import byref, c_float, c_int, c_uint, c_ulong
from itertools import compress, pairwise
from typing import Any, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from pipeline.reading.layout.geometry import Box
from pipeline.reading.pdf import bulk
from pipeline.reading.pdf.clipping import Bounds, find_clipped_objects
from pipeline.reading.pdf.frame import Frame

_MAX_RULE_THICKNESS = 2.6  # points
_MAX_STRIKE_THICKNESS = 4.0
_MAX_FRAME_SEGMENTS = 60
_MAX_DARK_LIGHTNESS = 190  # of 255
_PLAINLY_PAINTED = {raw.FPDF_TEXTRENDERMODE_FILL, raw.FPDF_TEXTRENDERMODE_FILL_STROKE}
_NOT_TEXT = raw.FPDF_TEXTRENDERMODE_UNKNOWN  # the render mode of any other object
_IDENTITY = pdfium.PdfMatrix()


class Cover(NamedTuple):
    """An area that may hide the text drawn before it and, if it is dark, the text drawn on it."""

    box: Box
    order: int
    is_dark: bool


class Drawing:
    def __init__(self, page: pdfium.PdfPage, frame: Frame) -> None:
        self.texts: dict[int, int] = {}  # the order in which each text object is painted, by its address
        self.rules: list[Box] = []
        self.strokes: list[Box] = []  # the rules that are dark enough to strike a word out
        self.covers: list[Cover] = []
        self.images: list[Box] = []
        self.image_handles: dict[Box, Any] = {}
        self.clips: dict[int, Box] = {}  # the visible area of each text object that extends outside it
        self.frames: list[Box] = []  # outlined or shaded, and large enough to hold text
        self.curves: list[Box] = []  # strokes with no horizontal or vertical line
        self.shapes: list[Box] = []  # curved or slanted: artwork, ticks, or letters drawn as outlines
        self.outline_points = 0
        self.squares: list[Box] = []  # the size of a checkbox
        self.rings: list[Box] = []  # the size of a radio button
        self.pale_ticks: list[Box] = []
        self.faint: list[int] = []  # the text objects that are pale, transparent or not painted
        self._frame = frame
        self._order = 0
        self._dotted_lines: list[Box] = []
        self._color = [c_uint() for _ in range(4)]
        self._numbers = [c_float() for _ in range(4)]
        self._color_pointers, self._number_pointers = list(map(byref, self._color)), list(map(byref, self._numbers))
        count = raw.FPDFPage_CountObjects(page.raw)
        self._add_all(bulk.call_for_each(bulk.page_object, bulk.get_handle(page.raw), range(count)), _IDENTITY)
        self.strokes += [line for line in self._dotted_lines if line.width > 3 * _MAX_RULE_THICKNESS]
        first_text = next(iter(self.texts.values()), 0)
        self.covers = [cover for cover in self.covers if cover.is_dark or cover.order > first_text]

    def _add_all(self, addresses: list[int], matrix: pdfium.PdfMatrix, parent_clip: Bounds | None = None) -> None:
        handles = bulk.to_handles(addresses)
        modes = list(map(bulk.render_mode, handles))
        is_text = [mode != _NOT_TEXT for mode in modes]
        kinds = {index: bulk.object_type(handles[index]) for index, flag in enumerate(is_text) if not flag}
        texts, text_handles = list(compress(addresses, is_text)), list(compress(handles, is_text))
        forms = [index for index, kind in kinds.items() if kind == raw.FPDF_PAGEOBJ_FORM]
        form_clips = {}
        clippable = text_handles + [handles[index] for index in forms]
        for index, clip in find_clipped_objects(clippable, matrix, parent_clip):
            if index < len(texts):
                self.clips[texts[index]] = self._frame.box(*clip)
            else:
                form_clips[forms[index - len(texts)]] = clip
        if texts:
            self.faint += _find_faint_objects(texts, text_handles, list(compress(modes, is_text)))
        start = 0
        for index, kind in kinds.items():
            if start < index:
                self._add_texts(addresses[start:index])
            start = index + 1
            self._order += 1
            self._add(addresses[index], handles[index], kind, matrix, form_clips.get(index))
        self._add_texts(addresses[start:])

    def _add_texts(self, addresses: list[int]) -> None:
        self.texts.update(zip(addresses, itertools.count(self._order + 1)))
        self._order += len(addresses)

    def _add(self, address: int, handle: bulk.Handle, kind: int, matrix: pdfium.PdfMatrix, clip: Bounds | None) -> None:
        if kind == raw.FPDF_PAGEOBJ_PATH:
            self._add_path(handle, matrix)
        elif kind == raw.FPDF_PAGEOBJ_FORM:
            indexes = map(c_ulong.from_param, range(bulk.form_object_count(handle)))
            inner = bulk.call_for_each(bulk.form_object, handle, indexes)
            self._add_all(inner, _get_matrix(handle).multiply(matrix), clip)
        elif kind == raw.FPDF_PAGEOBJ_IMAGE:
            box = self._get_bounds(handle, matrix)
            # Some scanners write a page as thin strips.
            if min(box.width, box.height) > _MAX_RULE_THICKNESS or box.width > 200:
                self.images.append(box)
                self.image_handles[box] = bulk.cast_to_page_object(address)
                self.covers.append(Cover(box, self._order, is_dark=False))

    def _get_lightness(self, get_color: Any, handle: bulk.Handle) -> float:
        if not get_color(handle, *self._color_pointers):
            return 0.0
        red, green, blue, alpha = self._color
        return _get_lightness_on_white(red.value, green.value, blue.value, alpha.value)

    def _get_bounds(self, handle: bulk.Handle, matrix: pdfium.PdfMatrix) -> Box:
        bulk.object_bounds(handle, *self._number_pointers)
        edges = [number.value for number in self._numbers]
        return self._frame.box(*(edges if matrix is _IDENTITY else matrix.on_rect(*edges)))

    def _add_path(self, handle: bulk.Handle, matrix: pdfium.PdfMatrix) -> None:
        filled, stroked = c_int(), c_int()
        bulk.draw_mode(handle, byref(filled), byref(stroked))
        if not (filled.value or stroked.value):
            return
        fill = self._get_lightness(bulk.fill_color, handle) if filled.value else 255
        stroke = self._get_lightness(bulk.stroke_color, handle) if stroked.value else 255
        is_dark = min(fill, stroke) < _MAX_DARK_LIGHTNESS
        for box, edges, points in self._split_subpaths(handle, matrix):
            if min(box.width, box.height) <= _MAX_RULE_THICKNESS:
                edges = [box] if max(box.width, box.height) > _MAX_RULE_THICKNESS else []
                self.strokes += edges if is_dark else []
                if is_dark and not edges:
                    self._add_dot(box)
            else:
                if fill <= _MAX_DARK_LIGHTNESS + 15 and box.height <= _MAX_STRIKE_THICKNESS < box.width / 2:
                    self.strokes.append(box)
                if filled.value:
                    self.covers.append(Cover(box, self._order, is_dark=fill <= _MAX_DARK_LIGHTNESS + 15))
                is_curve = not edges and not filled.value and is_dark and not _has_straight_side(handle)
                if is_curve and max(box.width, box.height) > 18:
                    self.curves.append(box)
                elif (
                    40 < box.width < 0.7 * self._frame.width
                    and box.height > 14
                    and min(fill, stroke) < 250
                    and points < 25
                ):
                    self.frames.append(box)
                is_control = stroked.value and 5 < box.width < 18 and abs(box.width - box.height) < 1
                if not edges and is_control and points > 12 and is_dark:
                    self.rings.append(box)
                elif not edges and stroked.value and points == 3 and not is_dark:
                    self.pale_ticks.append(box)
                if not edges:
                    self.shapes += [box] if is_dark else []
                    self.outline_points += points if filled.value else 0
                elif is_control and len(edges) > 3:
                    self.squares.append(box)
                    continue
            if stroke < 250 or (fill < 250 and min(box.width, box.height) <= _MAX_RULE_THICKNESS):
                self.rules += edges

    def _add_dot(self, dot: Box) -> None:
        """Chromium paints each dot of a dotted line as its own path."""
        last = self._dotted_lines[-1] if self._dotted_lines else None
        if last and abs(last.top - dot.top) < 0.1 and 0 <= dot.left - last.right < _MAX_RULE_THICKNESS:
            self._dotted_lines[-1] = last._replace(right=dot.right)
        else:
            self._dotted_lines.append(dot)

    def _split_subpaths(self, handle: bulk.Handle, matrix: pdfium.PdfMatrix) -> Iterator[tuple[Box, list[Box], int]]:
        """Yield the bounds of each subpath, its edges if all are horizontal or vertical, and its point count."""
        count = bulk.path_segment_count(handle)
        if count <= 5 and min((box := self._get_bounds(handle, matrix)).width, box.height) <= _MAX_RULE_THICKNESS:
            yield box, [box], count
            return
        x, y = self._numbers[:2]
        a, b, c, d, e, f = _get_matrix(handle).multiply(matrix).get()
        parts: list[list[tuple[float, float]]] = []
        for index in range(count):
            segment = bulk.to_handle(bulk.path_segment(handle, index))
            kind = bulk.segment_type(segment)
            if kind == raw.FPDF_SEGMENT_BEZIERTO and count > 60:
                yield self._get_bounds(handle, matrix), [], count
                return
            if kind == raw.FPDF_SEGMENT_MOVETO or not parts:
                parts.append([])
            bulk.segment_point(segment, byref(x), byref(y))
            parts[-1].append((a * x.value + c * y.value + e, b * x.value + d * y.value + f))
        for points in parts:
            xs, ys = zip(*points, strict=True)
            edges = [self._frame.box(*start, *end) for start, end in pairwise(points)]
            is_straight = all(min(edge.width, edge.height) < 0.5 for edge in edges)
            yield self._frame.box(min(xs), min(ys), max(xs), max(ys)), edges if is_straight else [], len(points)


def _has_straight_side(handle: bulk.Handle) -> bool:
    """Whether a path has a horizontal or vertical line, as a frame with rounded corners has."""
    x, y = c_float(), c_float()
    for index in range(min(bulk.path_segment_count(handle), _MAX_FRAME_SEGMENTS)):
        previous = x.value, y.value
        segment = bulk.to_handle(bulk.path_segment(handle, index))
        bulk.segment_point(segment, byref(x), byref(y))
        shorter, longer = sorted((abs(x.value - previous[0]), abs(y.value - previous[1])))
        if bulk.segment_type(segment) == raw.FPDF_SEGMENT_LINETO and shorter < 0.01 * longer:
            return True
    return False


def _get_lightness_on_white(red: float, green: float, blue: float, alpha: float) -> float:
    """How light a color looks on white paper."""
    return 255 - (255 - 0.3 * red - 0.59 * green - 0.11 * blue) * alpha / 255


def _find_faint_objects(addresses: list[int], handles: list[bulk.Handle], modes: list[int]) -> list[int]:
    colors = bulk.get_fill_colors(handles)
    pale = {
        color for color in set(colors) if _get_lightness_on_white(*struct.unpack("4I", color)) > _MAX_DARK_LIGHTNESS
    }
    if not pale and _PLAINLY_PAINTED.issuperset(modes):
        return []
    return [
        address
        for address, mode, color in zip(addresses, modes, colors, strict=True)
        if color in pale or mode not in _PLAINLY_PAINTED
    ]


def _get_matrix(handle: bulk.Handle) -> pdfium.PdfMatrix:
    matrix = raw.FS_MATRIX()
    bulk.object_matrix(handle, byref(matrix))
    return pdfium.PdfMatrix.from_raw(matrix)
