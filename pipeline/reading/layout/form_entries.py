"""Inserts the values and checkboxes of a form beside their labels."""

from collections.abc import Sequence
from typing import NamedTuple

from pipeline.reading.layout.geometry import Box, Span

_LINE_HEIGHT = 12.0  # points


class FormEntry(NamedTuple):
    box: Box
    text: str
    name: str = ""  # replaces a printed label
    is_checkbox: bool = False


def insert_form_entries(spans: list[Span], entries: Sequence[FormEntry]) -> None:
    checkboxes = [entry for entry in entries if entry.is_checkbox]
    labels = [_find_label(checkbox, spans, checkboxes) for checkbox in checkboxes]
    for checkbox, label in zip(checkboxes, labels, strict=True):
        if label is not None:
            span = spans[label]
            spans[label] = span._replace(text=f"{checkbox.text} {span.text}", left=min(span.left, checkbox.box.left))
    unlabeled = [
        checkbox
        for checkbox, label in zip(checkboxes, labels, strict=True)
        if label is None and (checkbox.name or spans)
    ]
    for entry in unlabeled + [entry for entry in entries if entry.text and not entry.is_checkbox]:
        spans.append(_build_span(entry, spans))


def _is_level(box: Box, top: float, bottom: float) -> bool:
    return abs((top + bottom) - (box.top + box.bottom)) / 2 < 0.6 * max(box.height, bottom - top)


def _find_label(checkbox: FormEntry, spans: Sequence[Span], checkboxes: Sequence[FormEntry]) -> int | None:
    """The ends of the line tell "[x] Yes [ ] No" from "Yes [x] No [ ]"."""
    line = [index for index, span in enumerate(spans) if _is_level(checkbox.box, span.top, span.bottom)]
    boxes = [other.box for other in checkboxes if _is_level(checkbox.box, other.box.top, other.box.bottom)]

    def nearest(box: Box, *, before: bool) -> int | None:
        gaps = {
            position: box.left - spans[position].right if before else spans[position].left - box.right
            for position in line
        }
        return min(
            (position for position, gap in gaps.items() if -3 < gap < 2.5 * _LINE_HEIGHT),
            key=gaps.__getitem__,
            default=None,
        )

    if all(nearest(box, before=False) is not None for box in boxes):
        return nearest(checkbox.box, before=False)
    if all(nearest(box, before=True) is not None for box in boxes):
        return nearest(checkbox.box, before=True)
    if len(boxes) == 1:  # a box at the far end of its statement
        return max(
            (position for position in line if spans[position].right < checkbox.box.left),
            default=None,
            key=lambda position: spans[position].right,
        )
    return None  # a grid: the heading of its column says what it means


def _build_span(entry: FormEntry, spans: Sequence[Span]) -> Span:
    box = entry.box
    top = box.top + (box.height - _LINE_HEIGHT) / 2 if box.height < 2.2 * _LINE_HEIGHT else box.top
    before = [span for span in spans if span.middle < top + _LINE_HEIGHT and span.left < box.right]
    label = max(before, key=lambda span: (round(span.middle / _LINE_HEIGHT), span.left), default=None)
    text = entry.text
    if entry.name and (label is None or top - label.bottom > 3 * _LINE_HEIGHT):
        text = f"{text} {entry.name}" if entry.is_checkbox else f"{entry.name}: {text}"
    right = min(box.right, box.left + 0.45 * _LINE_HEIGHT * len(text))
    return Span(
        text,
        box.left,
        top,
        right,
        top + _LINE_HEIGHT,
        label.order + 0.5 if label else -1,
        ocr=bool(label and label.ocr),
    )
