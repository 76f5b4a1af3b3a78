"""The reading order of the shapes on a slide. Files store them in stacking order."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from pipeline.reading.splitting import Block

_OVERLAP_TOLERANCE = 0.15  # text boxes are padded, so neighbors often overlap by this share of their size
_MAX_COLUMN_WIDTH_RATIO = 1.3
_MAX_LABEL_LENGTH = 3  # characters of an item number


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def intersects(self, other: Box) -> bool:
        return (
            self.left <= other.right
            and other.left <= self.right
            and self.top <= other.bottom
            and other.top <= self.bottom
        )

    def contains(self, other: Box) -> bool:
        return (
            self.left <= other.left
            and other.right <= self.right
            and self.top <= other.top
            and other.bottom <= self.bottom
        )

    def project(self, source: Box, target: Box) -> Box:
        """Map this box from a group's child coordinates, `source`, to the group's own box, `target`."""
        x_scale = (target.right - target.left) / ((source.right - source.left) or 1)
        y_scale = (target.bottom - target.top) / ((source.bottom - source.top) or 1)
        left, right = (target.left + (x - source.left) * x_scale for x in (self.left, self.right))
        top, bottom = (target.top + (y - source.top) * y_scale for y in (self.top, self.bottom))
        return Box(left, top, right, bottom)


class _Item(NamedTuple):
    stored_index: int
    box: Box
    text: str


class ReadingOrder(NamedTuple):
    indexes: list[int]  # shapes without a box or text come last
    uncertain_indexes: set[int]  # the shapes of a grid that could be read by row or by column


def compute_reading_order(boxes: Sequence[Box | None], texts: Sequence[str]) -> ReadingOrder:
    pairs = enumerate(zip(boxes, texts, strict=True))
    items = [_Item(index, box, text.strip()) for index, (box, text) in pairs if box and text.strip()]
    uncertain_indexes: set[int] = set()
    ordered = [item.stored_index for item in _order_items(items, uncertain_indexes)]
    return ReadingOrder(ordered + sorted(set(range(len(boxes))) - set(ordered)), uncertain_indexes)


def order_blocks(boxes: Sequence[Box | None], shapes: Sequence[list[Block]]) -> Iterator[Block]:
    """Yield the blocks of `shapes` in reading order."""
    order = compute_reading_order(boxes, [" ".join(block.text for block in blocks) for blocks in shapes])
    for index in order.indexes:
        for block in shapes[index]:
            yield block._replace(layout_uncertain=True) if index in order.uncertain_indexes else block


def _order_items(items: list[_Item], uncertain_indexes: set[int]) -> Iterator[_Item]:
    """A recursive XY-cut: split at the gaps that cross all of `items`."""
    rows, columns = _split_rows(items), _split_columns(items)
    if len(rows) < 2 and len(columns) < 2:
        yield from sorted(items, key=lambda item: item.box.top)
        return
    if len(rows) > 1 and len(columns) > 1:
        is_row_major, is_certain = _infer_direction(items, rows, columns)
        groups = rows if is_row_major else columns
        uncertain_indexes.update(() if is_certain else (item.stored_index for item in items))
    elif len(rows) > 1:
        # Full-width shapes separate regions; consecutive rows with several shapes may form columns.
        regions = groupby(rows, lambda row: len(_split_columns(row)) > 1)
        groups = [[item for row in region for item in row] for _, region in regions]
        groups = groups if len(groups) > 1 else rows
    else:
        groups = columns
    for group in groups:
        yield from _order_items(group, uncertain_indexes)


def _infer_direction(items: list[_Item], rows: list[list[_Item]], columns: list[list[_Item]]) -> tuple[bool, bool]:
    """Return whether they are rows of labels and values, not columns under headings, and whether that is certain."""
    if all(len(row) == 1 for row in rows) or all(item.text.endswith((":", "?")) for item in columns[0]):
        return True, True
    if _is_stored_order(columns):
        return False, True
    widths = [max(item.box.right - item.box.left for item in column) for column in columns]
    is_table = len(rows) > 2 and len(items) == len(rows) * len(columns) and _is_stored_order(rows)
    is_row_major = is_table or max(widths) > _MAX_COLUMN_WIDTH_RATIO * min(widths)
    has_numbered_rows = all(len(item.text) <= _MAX_LABEL_LENGTH for item in columns[0])
    is_grid = sum(len(row) > 1 for row in rows) > 1
    return is_row_major, not is_grid or (has_numbered_rows if is_row_major else len(rows) == 2)


def _is_stored_order(groups: list[list[_Item]]) -> bool:
    indexes = [index for group in groups for index in sorted(item.stored_index for item in group)]
    return indexes == sorted(indexes)


def _split_rows(items: list[_Item]) -> list[list[_Item]]:
    return _split_at_gaps(items, lambda box: (box.top, box.bottom))


def _split_columns(items: list[_Item]) -> list[list[_Item]]:
    return _split_at_gaps(items, lambda box: (box.left, box.right))


def _split_at_gaps(items: list[_Item], get_extent: Callable[[Box], tuple[float, float]]) -> list[list[_Item]]:
    extents = []
    for item in items:
        start, end = get_extent(item.box)
        margin = (end - start) * _OVERLAP_TOLERANCE
        extents.append((start + margin, end - margin, item))
    groups: list[list[_Item]] = []
    group_end = float("-inf")
    for start, end, item in sorted(extents):
        if start > group_end:
            groups.append([])
        groups[-1].append(item)
        group_end = max(group_end, end)
    return groups
