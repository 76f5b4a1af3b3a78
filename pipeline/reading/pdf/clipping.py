"""Finds the text objects that extend outside their clipping path."""

from collections.abc import Iterator
from ctypes import byref, c_float
from itertools import repeat

import numpy as np
import pypdfium2 as pdfium

from pipeline.reading.pdf import bulk

type Bounds = tuple[float, float, float, float]  # left, bottom, right and top

_UNBOUNDED = (-1e6, -1e6, 1e6, 1e6)
_TOLERANCE = 1.5  # points
_MAX_SEGMENT_COUNT = 64


def find_clipped_objects(
    handles: list[bulk.Handle], matrix: pdfium.PdfMatrix, parent_clip: Bounds | None
) -> Iterator[tuple[int, Bounds]]:
    """The index of each object that overflows its clip, and the clip in page space."""
    paths = bulk.to_handles(map(bulk.clip_path, handles))
    counts = list(map(bulk.clip_path_count, paths))
    if not handles or (parent_clip is None and max(counts) <= 0):
        return
    # Objects under one clip share its points, so the address of a point identifies it.
    keys = list(map(bulk.clip_path_segment, paths, [count - 1 for count in counts], repeat(0), strict=False))
    bounds_by_path: dict[int, Bounds] = {}
    clips = {
        key: _intersect(matrix.on_rect(*_get_clip_bounds(path, bounds_by_path)), parent_clip or _UNBOUNDED)
        for key, path in dict(zip(keys, paths, strict=True)).items()
    }
    own = bulk.call_into_array(bulk.object_bounds, None, handles, np.float32, 4, outputs=4)
    a, b, c, d, e, f = matrix.get()
    corners = own.reshape(-1, 2).dot(((a, b), (c, d))) + np.array((e, f))
    lower, upper = np.minimum(corners[::2], corners[1::2]), np.maximum(corners[::2], corners[1::2])
    indexes = {key: index for index, key in enumerate(clips)}
    bounds = np.array(list(clips.values()))[list(map(indexes.__getitem__, keys))]
    overflows = np.maximum(bounds[:, :2] - lower, upper - bounds[:, 2:]) > _TOLERANCE
    for index in (overflows[:, 0] | overflows[:, 1]).nonzero()[0].tolist():
        yield index, clips[keys[index]]


def _intersect(first: Bounds, second: Bounds) -> Bounds:
    left, bottom = max(first[0], second[0]), max(first[1], second[1])
    return left, bottom, max(left, min(first[2], second[2])), max(bottom, min(first[3], second[3]))


def _get_clip_bounds(clip: bulk.Handle, bounds_by_path: dict[int, Bounds]) -> Bounds:
    """`bounds_by_path` caches the outer paths that nested clips share, by the address of their first point."""
    bounds: Bounds = _UNBOUNDED
    for path in range(bulk.clip_path_count(clip)):
        key = bulk.clip_path_segment(clip, path, 0)
        if key not in bounds_by_path:
            bounds_by_path[key] = _get_path_bounds(clip, path)
        bounds = _intersect(bounds, bounds_by_path[key])
    return bounds


def _get_path_bounds(clip: bulk.Handle, path: int) -> Bounds:
    count = bulk.clip_segment_count(clip, path)
    if not 0 < count <= _MAX_SEGMENT_COUNT:
        return _UNBOUNDED
    x, y = c_float(), c_float()
    x_pointer, y_pointer = byref(x), byref(y)
    xs, ys = [], []
    for index in range(count):
        bulk.segment_point(bulk.to_handle(bulk.clip_path_segment(clip, path, index)), x_pointer, y_pointer)
        xs.append(x.value)
        ys.append(y.value)
    return min(xs), min(ys), max(xs), max(ys)
