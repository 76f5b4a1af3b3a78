"""Converts PDF coordinates to points from the top left of the unrotated page, and renders pages."""

import math
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray

from pipeline.reading.layout.geometry import Box
from pipeline.reading.pdf import bulk

Boxes = NDArray[np.float64]  # one row of left, top, right and bottom for each box
Pixels = NDArray[np.uint8]
_MAX_PIXELS = 16_000_000


class Frame(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    @classmethod
    def from_page(cls, page: pdfium.PdfPage) -> Frame:
        left, bottom, right, top = page.get_bbox()
        return cls(left, top, max(1.0, right - left), max(1.0, top - bottom))

    def box(self, left: float, bottom: float, right: float, top: float) -> Box:
        if right < left:
            left, right = right, left
        if top < bottom:
            bottom, top = top, bottom
        return Box(left - self.left, self.top - top, right - self.left, self.top - bottom)

    def rotate_array(self, boxes: Boxes, rotation: int) -> Boxes:
        """The positions of `boxes` after the page is rotated counterclockwise by `rotation` degrees."""
        width, height = self.width, self.height
        for _ in range(rotation // 90 % 4):
            boxes = np.column_stack((boxes[:, 1], width - boxes[:, 2], boxes[:, 3], width - boxes[:, 0]))
            width, height = height, width
        return boxes

    def rotate_boxes(self, boxes: list[Box], rotation: int) -> list[Box]:
        return (
            [Box(*row) for row in self.rotate_array(np.array(boxes), rotation).tolist()]
            if boxes and rotation
            else boxes
        )

    def get_upright_height(self, rotation: int) -> float:
        return self.width if rotation % 180 else self.height

    def scale(self, requested_scale: float) -> float:
        return min(requested_scale, math.sqrt(_MAX_PIXELS / (self.width * self.height)))


def render(
    page: pdfium.PdfPage,
    scale: float,
    *,
    gray: bool = True,
    annotations: bool = False,
    crop: tuple[float, ...] = (0, 0, 0, 0),
) -> Pixels:
    bitmap = page.render(scale=scale, crop=crop, grayscale=gray, draw_annots=annotations, may_draw_forms=False)
    pixels: Pixels = np.array(bitmap.to_numpy())
    bitmap.close()
    return pixels.reshape(pixels.shape[:2]) if gray else pixels


def render_area(
    page: pdfium.PdfPage, frame: Frame, area: Box, scale: float, *, gray: bool = True, annotations: bool = False
) -> Pixels:
    """At least two points of the page, even if `area` lies outside it."""
    left, top = min(max(0.0, area.left), frame.width - 2), min(max(0.0, area.top), frame.height - 2)
    right, bottom = max(left + 2, min(area.right, frame.width)), max(top + 2, min(area.bottom, frame.height))
    scale = Frame(0, 0, right - left, bottom - top).scale(scale)
    return render(
        page, scale, gray=gray, annotations=annotations, crop=(left, frame.height - bottom, frame.width - right, top)
    )


def get_pixel_slices(box: Iterable[float], scale: float) -> tuple[slice, slice]:
    """The pixels of a rendered page that a box covers."""
    left, top, right, bottom = (max(0, round(edge * scale)) for edge in box)
    return slice(top, bottom + 1), slice(left, right + 1)


@contextmanager
def deactivate_objects(objects: Collection[int]) -> Iterator[None]:
    """Leaves these page objects out of what is rendered."""
    for address in objects:
        bulk.set_active(bulk.to_handle(address), False)
    try:
        yield
    finally:
        for address in objects:
            bulk.set_active(bulk.to_handle(address), True)
