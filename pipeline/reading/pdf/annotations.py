"""Form fields, typed notes, comments, stamps and strike-out marks. None is in the text layer."""

import ctypes
import html
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from pipeline.reading.layout.form_entries import FormEntry
from pipeline.reading.layout.geometry import Box
from pipeline.reading.pdf.frame import Frame

_NOT_SHOWN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_CHECKABLE_KINDS = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_UNCOMMENTED_KINDS = (raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_FREETEXT, raw.FPDF_ANNOT_FILEATTACHMENT)
_SHAPE_KINDS = (
    raw.FPDF_ANNOT_SQUARE,
    raw.FPDF_ANNOT_LINE,
    raw.FPDF_ANNOT_CIRCLE,
    raw.FPDF_ANNOT_POLYGON,
    raw.FPDF_ANNOT_POLYLINE,
)
_COVERING_KINDS = (raw.FPDF_ANNOT_SQUARE, raw.FPDF_ANNOT_HIGHLIGHT, raw.FPDF_ANNOT_REDACT, raw.FPDF_ANNOT_FREETEXT)
_VALUELESS_KINDS = (raw.FPDF_FORMFIELD_PUSHBUTTON, raw.FPDF_FORMFIELD_SIGNATURE)


class Annotations:
    def __init__(self, page: pdfium.PdfPage, frame: Frame) -> None:
        self.entries: list[FormEntry] = []
        self.strikes: list[Box] = []
        self.stamps: list[Box] = []
        self.comments: list[str] = []
        self.shapes: list[Box] = []
        self.covers: list[Box] = []  # they hide text if they are opaque
        self.has_ink = False
        self._frame = frame
        self._form = page.formenv.raw if page.formenv else None
        for index in range(raw.FPDFPage_GetAnnotCount(page.raw)):
            if annotation := raw.FPDFPage_GetAnnot(page.raw, index):
                try:
                    self._add(annotation)
                finally:
                    raw.FPDFPage_CloseAnnot(annotation)

    def _add(self, annotation: Any) -> None:
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if kind in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP) or raw.FPDFAnnot_GetFlags(annotation) & _NOT_SHOWN:
            return
        rect = raw.FS_RECTF()
        raw.FPDFAnnot_GetRect(annotation, rect)
        box = self._frame.box(rect.left, rect.bottom, rect.right, rect.top)
        if kind == raw.FPDF_ANNOT_WIDGET:
            self._add_field(annotation, box)
        elif kind == raw.FPDF_ANNOT_FREETEXT:
            self.entries.append(FormEntry(box, _get_string_value(annotation, b"Contents")))
        elif kind == raw.FPDF_ANNOT_STAMP:
            self.stamps.append(box)
        elif kind == raw.FPDF_ANNOT_STRIKEOUT:
            self.strikes += self._get_quad_boxes(annotation) or [box]
        elif kind in _SHAPE_KINDS:
            self.shapes.append(box)
        if kind in _COVERING_KINDS:
            self.covers += self._get_quad_boxes(annotation) or [box]
        self.has_ink |= kind == raw.FPDF_ANNOT_INK
        if kind not in _UNCOMMENTED_KINDS and (text := _get_comment_text(annotation)):
            self.comments.append(f"Comment by {_get_string_value(annotation, b'T') or 'a reviewer'}: {text}")

    def _add_field(self, widget: Any, box: Box) -> None:
        kind = raw.FPDFAnnot_GetFormFieldType(self._form, widget)
        state = _get_string_value(widget, b"AS")
        name = self._get_field_string(raw.FPDFAnnot_GetFormFieldAlternateName, widget) or self._get_field_string(
            raw.FPDFAnnot_GetFormFieldName, widget
        )
        # Merging PDFs often loses the list of fields, so only the widgets have the values.
        if kind in _CHECKABLE_KINDS or (kind < 0 and state):
            is_checked = state != "Off" if state else raw.FPDFAnnot_IsChecked(self._form, widget)
            self.entries.append(FormEntry(box, "[x]" if is_checked else "[ ]", name, is_checkbox=True))
        elif kind not in _VALUELESS_KINDS:
            value = (
                self._get_selected_options(widget)
                or self._get_field_string(raw.FPDFAnnot_GetFormFieldValue, widget)
                or _get_string_value(widget, b"V")
            )
            self.entries.append(FormEntry(box, value, name))

    def _get_selected_options(self, widget: Any) -> str:
        """The options as they are shown: the stored value may be a code."""
        return "; ".join(
            _read_utf16(partial(raw.FPDFAnnot_GetOptionLabel, self._form, widget, index))
            for index in range(raw.FPDFAnnot_GetOptionCount(self._form, widget))
            if raw.FPDFAnnot_IsOptionSelected(self._form, widget, index)
        )

    def _get_field_string(self, function: Any, widget: Any) -> str:
        return _read_utf16(partial(function, self._form, widget))

    def _get_quad_boxes(self, annotation: Any) -> list[Box]:
        boxes = []
        quad = raw.FS_QUADPOINTSF()
        for index in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
            raw.FPDFAnnot_GetAttachmentPoints(annotation, index, quad)
            xs, ys = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)
            boxes.append(self._frame.box(min(xs), min(ys), max(xs), max(ys)))
        return boxes


def _get_comment_text(annotation: Any) -> str:
    """`RC` holds the same comment as XHTML, and some editors write only that."""
    if text := _get_string_value(annotation, b"Contents"):
        return text
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", _get_string_value(annotation, b"RC"))).split())


def _get_string_value(annotation: Any, key: bytes) -> str:
    return _read_utf16(partial(raw.FPDFAnnot_GetStringValue, annotation, key))


def _read_utf16(get: Callable[[Any, int], int]) -> str:
    size = get(None, 0)
    buffer = (ctypes.c_ushort * (size // 2 + 1))()
    get(buffer, size)
    return " ".join(bytes(buffer).decode("utf-16-le", "replace").replace("\0", "").split())
