"""Reads one page into a layout, and flags what was excluded or could not be read."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING

import numpy as np
import pypdfium2 as pdfium

from pipeline.reading.layout.form_entries import FormEntry, insert_form_entries
from pipeline.reading.layout.geometry import Box, PageLayout, Span, Uncertainty
from pipeline.reading.pdf.annotations import Annotations
from pipeline.reading.pdf.checkboxes import find_printed_checkboxes
from pipeline.reading.pdf.drawing import Drawing
from pipeline.reading.pdf.drawn_marks import find_drawn_marks, has_pen_marks
from pipeline.reading.pdf.font_repair import FontRepairer
from pipeline.reading.pdf.frame import Frame
from pipeline.reading.pdf.garbled_text import NO_CHARACTER, Suspicion, agrees_with_ocr, find_suspect_runs
from pipeline.reading.pdf.hidden_text import (
    Characters,
    find_hidden,
    find_struck,
    find_under_annotations,
    has_center_in,
    lies_on_letter_shapes,
    select_characters,
)
from pipeline.reading.pdf.images import ImageCache, ImageReader, recognize_whole_page
from pipeline.reading.pdf.words import SLANTED, Run, Words
from pipeline.reading.stamps import is_status_stamp

if TYPE_CHECKING:
    from pipeline.reading.ocr.engine import Recognition

_MAX_REPAIRED_SHARE = 0.5  # of a page's characters; a page with more in garbled fonts is read by OCR
_UNMAPPED_OPERATOR = re.compile(r"\w ?[\uf020-\uf0ff] ?\d|\d ?[\uf020-\uf0ff]\w")  # such as ≤ or µ


class PageFlag(Enum):
    DAMAGED = auto()
    UNREAD = auto()
    POOR_OCR = auto()
    HIDDEN = auto()
    STRUCK = auto()
    UNREAD_IMAGE = auto()
    REPAIRED_FONT = auto()
    COMMENTS = auto()
    OCR = auto()
    FORM_VALUES = auto()


@dataclass(frozen=True, slots=True, kw_only=True)
class DocumentContext:
    has_layers: bool
    font_repairer: FontRepairer
    image_cache: ImageCache = field(default_factory=ImageCache)


class PageReader:
    def __init__(self, page: pdfium.PdfPage, index: int, context: DocumentContext) -> None:
        self.flags: set[PageFlag] = set()
        self._page, self._index, self._context = page, index, context
        textpage = page.get_textpage()
        page.set_rotation(0)  # the direction of the words determines which way is up
        self._frame = Frame.from_page(page)
        drawing = self._drawing = Drawing(page, self._frame)
        self._annotations = Annotations(page, self._frame)
        vertical_rules = [rule for rule in drawing.rules if rule.height > 5]
        self._words = Words(textpage, self._frame, vertical_rules)
        self.source_text = self._words.text
        self._layout = PageLayout(height=self._frame.height, rotation=self._words.get_main_rotation())

    def read(self) -> PageLayout:
        frame, words, drawing, annotations = self._frame, self._words, self._drawing, self._annotations
        layout = self._layout
        hidden = find_hidden(self._page, frame, words, drawing, has_layers=self._context.has_layers)
        checkboxes = find_printed_checkboxes(drawing, words, annotations.entries)
        entries = annotations.entries + checkboxes
        marks = self._read_marks([entry.box for entry in entries])
        recognition = self._read_images(hidden)
        self._exclude_text(hidden)
        runs = self._extract_runs([entry.box for entry in entries])
        recognition = self._read_text_layer(runs) or recognition
        layout.rules = frame.rotate_boxes(drawing.rules, layout.rotation)
        layout.frames = frame.rotate_boxes(drawing.frames, layout.rotation)
        if recognition:
            self._merge_recognition(recognition)
        if not "".join([span.text for span in layout.spans]).isprintable():
            if any(_UNMAPPED_OPERATOR.search(span.text) for span in layout.spans if not span.text.isascii()):
                layout.uncertainties.add(Uncertainty.FONT)
            layout.spans = _remove_unprintable(layout.spans)
        layout.margin_spans = _remove_unprintable(layout.margin_spans)
        entries += marks
        boxes = frame.rotate_boxes([entry.box for entry in entries], layout.rotation)
        insert_form_entries(layout.spans, [entry._replace(box=box) for entry, box in zip(entries, boxes, strict=True)])
        layout.comments = [Span(text, 0, 0, 0, 0, 0) for text in annotations.comments]
        if any(entry.text for entry in annotations.entries):
            self.flags.add(PageFlag.FORM_VALUES)
        if annotations.comments:
            self.flags.add(PageFlag.COMMENTS)
        layout.height = frame.get_upright_height(layout.rotation)
        return layout

    def _read_marks(self, checkboxes: list[Box]) -> list[FormEntry]:
        drawing = self._drawing
        marks = list(find_drawn_marks(self._page, self._frame, drawing, self._words, checkboxes))
        if marks or self._annotations.has_ink or has_pen_marks(drawing.curves + self._annotations.shapes, self._words):
            self._layout.uncertainties.add(Uncertainty.MARKS)
        for mark in marks:  # so that OCR does not read them again
            for boxes in (drawing.shapes, drawing.images):
                is_part = has_center_in(np.array(boxes).reshape(-1, 4), mark.box)
                boxes[:] = [
                    box for box, part in zip(boxes, is_part, strict=True) if not part or box.width > mark.box.width
                ]
        return [FormEntry(mark.box, mark.text) for mark in marks]

    def _read_images(self, hidden: Characters) -> Recognition | None:
        reader = ImageReader(self._page, self._frame, self._drawing, self._words, self._context.image_cache)
        result = reader.read(self._annotations.stamps, hidden)
        self._layout.stamps += result.stamps
        self._layout.margin_spans += result.captions
        for is_set, flag in (
            (result.is_damaged, PageFlag.DAMAGED),
            (result.has_unread_image, PageFlag.UNREAD_IMAGE),
            (result.is_layer_incomplete, PageFlag.POOR_OCR),
            (result.layer_words or result.stamps or result.captions, PageFlag.OCR),
        ):
            if is_set:
                self.flags.add(flag)
        if result.has_status_stamp:
            self._layout.uncertainties.add(Uncertainty.STAMP)
        for word in result.layer_words:
            del hidden[word]
        self._words.is_ocr[result.layer_words] = True
        return result.recognition

    def _exclude_text(self, hidden: Characters) -> None:
        words = self._words
        if hidden and lies_on_letter_shapes(self._page, self._frame, words, self._drawing, hidden):
            self._layout.uncertainties.add(Uncertainty.MASKED_TEXT)
        struck = find_struck(self._frame, words, self._drawing.strokes)
        for box in self._annotations.strikes:
            for word, characters in select_characters(words, box).items():
                struck.setdefault(word, []).extend(characters)
        hidden = find_under_annotations(self._page, self._frame, words, self._annotations.covers) | hidden
        for word in hidden.keys() | struck.keys():
            if any(map(str.isalnum, words.texts[word])):
                self.flags.add(PageFlag.HIDDEN if word in hidden else PageFlag.STRUCK)
            words.exclude_characters(word, hidden.get(word, []) + struck.get(word, []))
        self._layout.excluded_text += words.excluded_text

    def _extract_runs(self, fields: list[Box]) -> list[Run]:
        """The runs in the page's main direction. The others are added to `margin_spans`."""
        frame, words, layout = self._frame, self._words, self._layout
        edges = frame.rotate_boxes(self._drawing.rules + fields, layout.rotation)
        vertical_rules = [box for box in edges if box.height > 5]
        runs: list[Run] = []
        rotated: list[Span] = []
        for rotation in words.distinct_rotations:
            height, width = frame.get_upright_height(rotation), frame.get_upright_height(rotation + 90)
            for run in words.build_runs(rotation, vertical_rules if rotation == layout.rotation else ()):
                span = run.span
                if rotation != SLANTED and (
                    span.right < 0 or span.left > width or span.bottom < 0 or span.top > height
                ):
                    self.flags.add(PageFlag.HIDDEN)
                    layout.excluded_text.append(span.text)
                elif rotation == layout.rotation:
                    runs.append(run)
                else:
                    rotated.append(span)
        if any(is_status_stamp(span.text) and not span.text.startswith("DRAFT") for span in rotated):
            layout.uncertainties.add(Uncertainty.STAMP)
        layout.margin_spans += _join_rotated_lines(rotated)
        return runs

    def _read_text_layer(self, runs: list[Run]) -> Recognition | None:
        """Sets the layout's spans, or returns OCR of the whole page if the text layer is garbled."""
        frame, layout = self._frame, self._layout
        layout.spans = [run.span for run in runs]
        if not (suspects := find_suspect_runs(runs)):
            return None
        garbled_length = sum(len(runs[index].span.text) for index, kind in suspects.items() if kind is Suspicion.FONT)
        if garbled_length > _MAX_REPAIRED_SHARE * sum(len(span.text) for span in layout.spans):
            recognition = recognize_whole_page(self._page, frame)
            if agrees_with_ocr((span.text for span in layout.spans), (span.text for span in recognition.spans)):
                return None
            layout.excluded_text.append(self.source_text)
            layout.spans, layout.margin_spans = [], []
            if not recognition.spans:
                self.flags.add(PageFlag.UNREAD)
            return recognition
        upright = Frame(0, 0, frame.get_upright_height(layout.rotation + 90), frame.get_upright_height(layout.rotation))
        for index, suspicion in suspects.items():
            run = runs[index]
            [box] = upright.rotate_boxes([Box(*run.span[1:5])], -layout.rotation % 360)
            span = self._context.font_repairer.repair_run(
                self._page, self._index, frame, run, box, layout.rotation, suspicion
            )
            if span is None:
                layout.uncertainties.add(Uncertainty.FONT)
            elif span != run.span:
                layout.spans[index] = span
                layout.excluded_text.append(run.span.text)
                self.flags.add(PageFlag.REPAIRED_FONT)
        return None

    def _merge_recognition(self, recognition: Recognition) -> None:
        layout = self._layout
        self.flags.add(PageFlag.OCR if recognition.spans or recognition.stamps else PageFlag.UNREAD_IMAGE)
        if recognition.is_poor:
            self.flags.add(PageFlag.POOR_OCR)
        spans = recognition.spans
        if spans and recognition.rotation == layout.rotation:
            # Some scanners paint their text over the image of it.
            boxes = np.array([span[1:5] for span in spans])
            is_typed = np.zeros(len(boxes), dtype=bool)
            for span in layout.spans:
                is_typed |= has_center_in(boxes, Box(*span[1:5]))
            spans = [span for span, is_duplicate in zip(spans, is_typed, strict=True) if not is_duplicate]
        elif len(spans) < len(layout.spans):
            layout.margin_spans += _join_rotated_lines(spans)
            spans = []
        elif spans:
            layout.margin_spans += _join_rotated_lines(layout.spans)
            layout.spans, layout.rules, layout.frames, layout.rotation = [], [], [], recognition.rotation
        recognition.add_to_layout(layout, spans)


def _join_rotated_lines(spans: list[Span]) -> list[Span]:
    paragraphs: list[Span] = []
    for span in spans:
        if paragraphs and 0 < span.bottom - paragraphs[-1].bottom < 2 * span.height:
            paragraphs[-1] = span._replace(text=f"{paragraphs[-1].text} {span.text}")
        else:
            paragraphs.append(span)
    return paragraphs


def _remove_unprintable(spans: list[Span]) -> list[Span]:
    cleaned = (
        span if span.text.isprintable() else span._replace(text=" ".join(NO_CHARACTER.sub(" ", span.text).split()))
        for span in spans
    )
    return [span for span in cleaned if span.text.strip("\xad")]
