"""Recognizes one page image: its words, rules, checkboxes and stamps, and the ink that remains unexplained."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from statistics import median

import numpy as np
from PIL import Image

from pipeline.reading.layout.form_entries import FormEntry, insert_form_entries
from pipeline.reading.layout.geometry import Box, PageLayout, Span, Uncertainty, group_lines
from pipeline.reading.ocr.blur import find_blurred_lines, has_blurred_print
from pipeline.reading.ocr.detection import Quad, crop_quad, get_elongation, get_size, to_quad
from pipeline.reading.ocr.glyphs import LineImage
from pipeline.reading.ocr.ink import Pixels, binarize, estimate_glyph_height, find_components
from pipeline.reading.ocr.ink_reader import BASELINE, InkReader
from pipeline.reading.ocr.lines import read_segments
from pipeline.reading.ocr.marks import Checkbox, find_checkboxes
from pipeline.reading.ocr.orientation import make_upright
from pipeline.workers import heartbeat

_MAX_UNREAD_SHARE = 0.1  # of a page's writing
_MAX_SIGNATURE_LENGTH = 12  # line heights; longer unread writing is a gap
_BODY_GLYPH_HEIGHT = 5.5  # points; converts pixels to points where the resolution is unknown


@dataclass(slots=True, kw_only=True)
class Recognition:
    """Coordinates are in points on the upright page."""

    height: float
    rotation: int  # degrees counterclockwise that made it upright
    spans: list[Span] = field(default_factory=list)
    stamps: list[Span] = field(default_factory=list)
    rules: list[Box] = field(default_factory=list)
    checkboxes: list[Checkbox] = field(default_factory=list)
    uncertainties: set[Uncertainty] = field(default_factory=set)
    is_poor: bool = False
    is_mostly_unread: bool = False

    def add_to_layout(self, layout: PageLayout, spans: list[Span]) -> None:
        """`spans` are those of `self.spans` that `layout` does not have yet."""
        layout.stamps += self.stamps
        layout.uncertainties |= self.uncertainties
        if spans:
            layout.spans += spans
            layout.rules = layout.rules + self.rules
            entries = [
                FormEntry(box, "[x]" if is_checked else "[ ]", is_checkbox=True) for box, is_checked in self.checkboxes
            ]
            insert_form_entries(layout.spans, entries)


def recognize_page(image: Image.Image, pixels_per_point: float | None = None) -> Recognition:
    page = make_upright(np.asarray(image.convert("L")))
    glyph_height = page.glyph_height or 0.4 * median([min(get_size(quad)) for quad in page.quads] or [30.0])
    scale = pixels_per_point or glyph_height / _BODY_GLYPH_HEIGHT
    reader = InkReader(page, glyph_height)
    for quad in page.quads:
        reader.read_line(quad)
        heartbeat()
    reader.read_leftovers()
    upright = Image.fromarray(page.pixels)
    unread = [0.0, *reader.unread_lengths, *find_blurred_lines(upright, page.quads + reader.leftover_quads)]
    total, unread_total = sum(map(get_elongation, page.quads)), sum(unread)
    lines = group_lines(_scale_span(span, scale) for span in _equalize_heights(reader.spans))
    return Recognition(
        height=len(page.pixels) / scale,
        rotation=page.rotation,
        spans=[span._replace(order=order) for order, span in enumerate(chain.from_iterable(lines))],
        stamps=[_scale_span(span, scale) for span in reader.stamps],
        rules=[_scale_box(rule, scale) for rule in reader.rules],
        checkboxes=[checkbox._replace(box=_scale_box(checkbox.box, scale)) for checkbox in reader.checkboxes],
        uncertainties=reader.uncertainties if reader.spans or reader.stamps else set(),
        is_poor=(not reader.spans and has_blurred_print(upright))
        or max(unread) > _MAX_SIGNATURE_LENGTH
        or unread_total > max(_MAX_SIGNATURE_LENGTH, _MAX_UNREAD_SHARE * total),
        is_mostly_unread=unread_total > max(2 * _MAX_SIGNATURE_LENGTH, 0.35 * total),
    )


def locate_text_lines(image: Image.Image) -> list[tuple[str, Quad]]:
    """Each line from top to bottom, with its corners in pixels of `image`, clockwise from where the text starts."""
    page = make_upright(np.asarray(image.convert("L")))
    lines = []
    for quad in sorted(page.quads, key=lambda quad: quad[:, 1].mean()):
        if text := " ".join(segment.text for segment in read_segments(LineImage(crop_quad(page.pixels, quad)))):
            lines.append((text, page.map_to_source(quad)))
    return lines


def has_marks(pixels: Pixels, line_boxes: Iterable[Box]) -> bool:
    """Whether a scan has checkboxes or strike-through, which a scanner's text layer omits. It runs no model."""
    ink = binarize(pixels)
    components = find_components(ink)
    glyph_height = estimate_glyph_height(components)
    if glyph_height and find_checkboxes(ink, components, glyph_height):
        return True
    return any(LineImage(crop_quad(pixels, to_quad(*box))).has_strike for box in line_boxes)


def _equalize_heights(spans: list[Span]) -> list[Span]:
    """A word without ascenders measures smaller than its font, so heights near the median become the median."""
    usual = median([span.height for span in spans] or [0.0])
    return [
        span._replace(top=(top := span.top + BASELINE * (span.height - usual)), bottom=top + usual)
        if 0.65 * usual < span.height < 1.2 * usual or len(span.text) == 1
        else span
        for span in spans
    ]


def _scale_box(box: Box, scale: float) -> Box:
    return Box(*(edge / scale for edge in box))


def _scale_span(span: Span, scale: float) -> Span:
    return span._replace(**_scale_box(Box(*span[1:5]), scale)._asdict())
