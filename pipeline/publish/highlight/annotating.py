"""Makes the copy of one PDF, with a highlight for each quote."""

import io
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from pypdf import PdfReader, PdfWriter
from pypdf.annotations import Highlight, Text
from pypdf.constants import AnnotationFlag
from pypdf.generic import ArrayObject, BooleanObject, FloatObject, NameObject, TextStringObject
from pypdfium2 import PdfDocument

from pipeline.domain.printing import replace_control_characters
from pipeline.publish.highlight.locating import Locator, Quad

# A key of the copy's catalog. Names are never encrypted, so it can be seen in the bytes of any copy.
COPY_MARK = "/CitebatchHighlights"
_NOTE_SIZE = 22


class Annotated(NamedTuple):
    content: bytes
    highlights: int
    notes: int  # quotes that are not in the text layer, pinned to their page's corner instead


def annotate_pdf(data: bytes, document: PdfDocument, password: str, quotes: Sequence[Mapping[str, Any]]) -> Annotated:
    """`document` is `data` opened with `password`, and is closed here. `quotes` are evidence rows with a `note`."""
    reader = PdfReader(io.BytesIO(data))
    if reader.is_encrypted:
        reader.decrypt(password)
    writer = PdfWriter(clone_from=reader)
    pinned: list[int] = []
    with closing(document):
        locator = Locator(document)
        for row in quotes:
            # An attachment's pages are not this file's.
            first = 0 if row["attachment"] else (row["page"] or 1) - 1
            pages = range(0) if row["attachment"] else range(first, row["page_end"] or first + 1)
            found = locator.find(row["quote"], pages, row["text_before"] or "", row["text_after"] or "")
            for page, quads in found.items():
                if quads:
                    _add(writer, page, _highlight(quads), row["note"])
            if not any(found.values()):
                source = f" (in the attachment {row['attachment']})" if row["attachment"] else ""
                _add(
                    writer,
                    first,
                    _pin(writer, first, pinned.count(first)),
                    f"{row['note']}\n\n“{row['quote']}”{source}",
                )
                pinned.append(first)
    writer.root_object[NameObject(COPY_MARK)] = BooleanObject(True)
    if password:
        writer.encrypt(password, algorithm="AES-256")
    content = io.BytesIO()
    writer.write(content)
    return Annotated(content.getvalue(), len(quotes) - len(pinned), len(pinned))


def _highlight(quads: Sequence[Quad]) -> Highlight:
    points = [point for quad in quads for point in quad]
    xs, ys = zip(*points, strict=True)
    numbers = ArrayObject(FloatObject(number) for point in points for number in point)
    return Highlight(rect=(min(xs), min(ys), max(xs), max(ys)), quad_points=numbers, highlight_color="ffe066")


def _pin(writer: PdfWriter, page: int, earlier: int) -> Text:
    box = writer.pages[page].cropbox
    across, down = divmod(earlier, max(int(box.height // _NOTE_SIZE) - 1, 1))
    left, top = box.left + 4 + across * _NOTE_SIZE, box.top - 4 - down * _NOTE_SIZE
    return Text(rect=(left, top - _NOTE_SIZE, left + _NOTE_SIZE, top), text="")


def _add(writer: PdfWriter, page: int, annotation: Highlight | Text, note: str) -> None:
    annotation[NameObject("/Contents")] = TextStringObject(replace_control_characters(note))
    annotation[NameObject("/T")] = TextStringObject("citebatch")
    annotation.flags = AnnotationFlag.PRINT
    writer.add_annotation(page, annotation)
