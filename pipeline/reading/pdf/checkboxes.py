"""Finds the checkboxes and radio buttons that a flattened form draws as paths."""

from collections.abc import Sequence

import numpy as np

from pipeline.reading.layout.form_entries import FormEntry
from pipeline.reading.layout.geometry import Box
from pipeline.reading.pdf.drawing import Drawing
from pipeline.reading.pdf.hidden_text import has_center_in
from pipeline.reading.pdf.words import Words

_TICKS = frozenset("xX✓✔✕✖✗✘■●\uf0fc\uf0fb")


def find_printed_checkboxes(drawing: Drawing, words: Words, occupied: Sequence[FormEntry]) -> list[FormEntry]:
    """Checkboxes of a flattened form: small squares, empty or with a mark in them."""
    entries: list[FormEntry] = []
    if not (drawing.squares or drawing.pale_ticks or drawing.rings):
        return entries
    marks = np.array(drawing.shapes).reshape(-1, 4)
    for square in drawing.squares + _find_filled_checkboxes(drawing):
        others = np.array([entry.box for entry in (*occupied, *entries)]).reshape(-1, 4)
        inside = np.flatnonzero(has_center_in(words.boxes, square)).tolist()
        if has_center_in(others, square).any() or any(words.texts[word] not in _TICKS for word in inside):
            continue  # a live field, or one of a row of boxes for letters
        for word in inside:
            words.exclude_characters(word, words.get_character_indexes(word))
        is_marked = (has_center_in(marks, square) & (marks[:, 2] - marks[:, 0] < 2 * square.width)).any()
        is_filled = any(
            cover.is_dark and cover.box.width <= square.width and has_center_in(np.array([cover.box]), square)[0]
            for cover in drawing.covers
        )
        entries.append(FormEntry(square, "[x]" if inside or is_marked or is_filled else "[ ]", is_checkbox=True))
    return entries + _find_radio_buttons(drawing, [*occupied, *entries])


def _find_filled_checkboxes(drawing: Drawing) -> list[Box]:
    """A browser draws a ticked box as a white tick on a solid square."""
    if not drawing.pale_ticks:
        return []
    return [box for box in _find_dark_squares(drawing) if has_center_in(np.array(drawing.pale_ticks), box).any()]


def _find_radio_buttons(drawing: Drawing, occupied: Sequence[FormEntry]) -> list[FormEntry]:
    """Rings are only bullets unless one of them has a dot in it."""
    if not drawing.rings:
        return []
    others, dots = (
        np.array(boxes).reshape(-1, 4) for boxes in ([entry.box for entry in occupied], _find_dark_squares(drawing))
    )
    rings = [ring for ring in dict.fromkeys(drawing.rings) if not has_center_in(others, ring).any()]
    widths = dots[:, 2] - dots[:, 0]
    selected = [
        (has_center_in(dots, ring) & (widths > 0.35 * ring.width) & (widths < 0.8 * ring.width)).any() for ring in rings
    ]
    if not any(selected):
        return []
    return [
        FormEntry(ring, "[x]" if dot else "[ ]", is_checkbox=True) for ring, dot in zip(rings, selected, strict=True)
    ]


def _find_dark_squares(drawing: Drawing) -> list[Box]:
    """Small dark areas, as wide as they are high."""
    dark = (cover.box for cover in drawing.covers if cover.is_dark)
    return [box for box in dark if box.width < 18 and abs(box.width - box.height) < 1]
