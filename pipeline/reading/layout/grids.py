"""Reconstructs the cell structure of ruled tables from their line segments."""

from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pipeline.reading.layout.geometry import Box

_SNAP_DISTANCE = 3.5  # points; parallel segments this close are one border
_MAX_SEGMENT_COUNT = 1500  # for each direction; a page with more is a chart or a drawing


class _Segment(NamedTuple):
    position: float  # y of a horizontal segment, x of a vertical one
    start: float
    end: float


class Grid:
    """Connected horizontal and vertical rules. A band is the strip between two consecutive `y_edges`."""

    def __init__(self, horizontals: Sequence[_Segment], verticals: Sequence[_Segment]) -> None:
        self.x_edges = _get_edges(verticals, horizontals)
        self.y_edges = _get_edges(horizontals, verticals)
        self.box = Box(self.x_edges[0], self.y_edges[0], self.x_edges[-1], self.y_edges[-1])
        self._left_borders = _find_borders(verticals, self.x_edges, self.y_edges)
        self._top_borders = _find_borders(horizontals, self.y_edges, self.x_edges)

    @property
    def column_count(self) -> int:
        return len(self.x_edges) - 1

    @property
    def band_count(self) -> int:
        return len(self.y_edges) - 1

    def get_column(self, x: float) -> int:
        return bisect(self.x_edges, x, 1, self.column_count) - 1

    def get_band(self, y: float) -> int:
        return bisect(self.y_edges, y, 1, self.band_count) - 1

    def get_cell_extent(self, band: int, column: int) -> tuple[range, range]:
        """The bands and the columns of the cell, possibly merged, that covers this position."""
        columns = _extend(column, self.column_count, self._left_borders[band])
        return _extend(band, self.band_count, self._top_borders[columns[0]]), columns


def find_grids(rules: Sequence[Box]) -> Iterator[Grid]:
    verticals = _merge_collinear(
        _Segment((rule.left + rule.right) / 2, rule.top, rule.bottom) for rule in rules if rule.height > rule.width
    )
    if not verticals:
        return
    horizontals = _merge_collinear(
        _Segment((rule.top + rule.bottom) / 2, rule.left, rule.right) for rule in rules if rule.height <= rule.width
    )
    if len(horizontals) < 2 or max(len(horizontals), len(verticals)) > _MAX_SEGMENT_COUNT:
        return
    crossings = _find_reach(horizontals, verticals) & _find_reach(verticals, horizontals).T
    remaining = crossings.any(axis=1)
    while remaining.any():
        rows = np.arange(len(horizontals)) == remaining.argmax()
        columns = crossings[rows].any(axis=0)
        while (grown := crossings[:, columns].any(axis=1)).sum() > rows.sum():
            rows, columns = grown, crossings[grown].any(axis=0)
        remaining &= ~rows
        if rows.sum() >= 2:
            grid = Grid([horizontals[i] for i in np.flatnonzero(rows)], [verticals[i] for i in np.flatnonzero(columns)])
            if grid.column_count and grid.band_count:
                yield grid


def _merge_collinear(segments: Iterable[_Segment]) -> list[_Segment]:
    snapped: list[_Segment] = []
    for segment in sorted(segments):
        is_close = snapped and segment.position - snapped[-1].position <= _SNAP_DISTANCE
        snapped.append(_Segment(snapped[-1].position, segment.start, segment.end) if is_close else segment)
    merged: list[_Segment] = []
    for segment in sorted(snapped):
        if merged and merged[-1].position == segment.position and segment.start <= merged[-1].end + _SNAP_DISTANCE:
            merged[-1] = _Segment(segment.position, merged[-1].start, max(merged[-1].end, segment.end))
        else:
            merged.append(segment)
    return [segment for segment in merged if segment.end - segment.start > 2 * _SNAP_DISTANCE]


def _find_reach(segments: Sequence[_Segment], perpendiculars: Sequence[_Segment]) -> np.ndarray:
    """A matrix of whether each segment extends to the position of each perpendicular."""
    _, starts, ends = np.array(segments).T[:, :, None]
    positions = np.array(perpendiculars)[:, 0]
    reach: np.ndarray = (starts - _SNAP_DISTANCE <= positions) & (positions <= ends + _SNAP_DISTANCE)
    return reach


def _get_edges(segments: Sequence[_Segment], perpendiculars: Sequence[_Segment]) -> list[float]:
    """The positions of `segments`, plus the ends of `perpendiculars` where the table has no outer border."""
    edges = sorted({segment.position for segment in segments})
    start, end = min(other.start for other in perpendiculars), max(other.end for other in perpendiculars)
    return [start] * (start < edges[0] - 2 * _SNAP_DISTANCE) + edges + [end] * (end > edges[-1] + 2 * _SNAP_DISTANCE)


def _find_borders(segments: Sequence[_Segment], edges: list[float], cross_edges: list[float]) -> list[set[int]]:
    """For each interval of `cross_edges`, the indexes of the `edges` that are drawn in it."""
    indexes = {edge: index for index, edge in enumerate(edges)}
    centers = (np.array(cross_edges[:-1]) + cross_edges[1:]) / 2
    return [
        {indexes[segment.position] for segment in segments if segment.start < center < segment.end}
        for center in centers.tolist()
    ]


def _extend(index: int, count: int, borders: set[int]) -> range:
    start, end = index, index + 1
    while start > 0 and start not in borders:
        start -= 1
    while end < count and end not in borders:
        end += 1
    return range(start, end)
