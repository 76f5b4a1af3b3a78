"""Reads a whole PDF into passages, gaps, notes and page images."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from pipeline.domain.documents import Reading, ReadingGap
from pipeline.reading import limits
from pipeline.reading.gaps import too_many_pages
from pipeline.reading.layout.flow import to_blocks
from pipeline.reading.layout.geometry import PageLayout
from pipeline.reading.page_images import build_page_images, compute_image_scale, format_pages
from pipeline.reading.pdf.accounting import find_lost_text
from pipeline.reading.pdf.font_repair import FontRepairer
from pipeline.reading.pdf.opening import open_pdf
from pipeline.reading.pdf.page import DocumentContext, PageFlag, PageReader
from pipeline.reading.pdf.structure import Structure
from pipeline.reading.splitting import to_passages
from pipeline.workers import heartbeat

if TYPE_CHECKING:
    from PIL import Image

_GAPS = {
    PageFlag.DAMAGED: ("damaged", "The data of the page is damaged.", "Ask the sender for another copy."),
    PageFlag.UNREAD: (
        "unread_page",
        "The page has ink, but its text layer is garbled and OCR found no words.",
        "Read it by eye, or print the document to a new PDF.",
    ),
}
_NOTES = {
    PageFlag.HIDDEN: "Invisible text was left out",
    PageFlag.STRUCK: "Struck-out text was left out",
    PageFlag.UNREAD_IMAGE: "Pictures were not read in full, as they seem to be logos, signatures or artwork",
    PageFlag.REPAIRED_FONT: "Characters that a font maps wrongly were corrected from the printed page",
}
_DYNAMIC_FORM = ReadingGap(
    kind="unsupported",
    detail="The PDF is a dynamic (XFA) form, whose content only Adobe Reader shows.",
    action="Open it in Adobe Reader and print it to a new PDF.",
)


def read_pdf(data: bytes, passwords: Sequence[str] = ()) -> Reading:
    opened = open_pdf(data, passwords)
    if isinstance(opened, ReadingGap):
        return Reading(gaps=(opened,))
    pdf, password = opened
    with closing(pdf):
        if len(pdf) > limits.PAGES:
            return Reading(gaps=(too_many_pages(len(pdf)),))
        if pdf.get_formtype() == raw.FORMTYPE_XFA_FULL:
            return Reading(gaps=(_DYNAMIC_FORM,))
        pdf.init_forms()
        structure = Structure(data, password)
        context = DocumentContext(has_layers=structure.has_layers, font_repairer=FontRepairer(data, password))
        layouts, source_pages, pages = _read_pages(pdf, structure, context)
        passages = to_passages(to_blocks(layouts))
        page_images, layout_notes = build_page_images(layouts, partial(_render_page, pdf, layouts))
        is_simple = not (
            raw.FPDF_GetSecurityHandlerRevision(pdf) >= 0
            or pdf.count_attachments()
            or any(structure.get_annotation_files())
        )
    gaps = tuple(filter(None, (*_build_gaps(pages), find_lost_text(source_pages, layouts, passages))))
    notes = tuple(f"{note} ({format_pages(pages[flag])})." for flag, note in _NOTES.items() if flag in pages)
    return Reading(
        passages=passages,
        gaps=gaps,
        notes=notes + layout_notes,
        page_images=page_images,
        pages_total=len(layouts),
        pages_read=len(layouts) - len({page for gap in gaps for page in gap.pages}),
        uploadable=is_simple and pages.keys() <= {PageFlag.UNREAD_IMAGE},
    )


def pdf_attachments(data: bytes, passwords: Sequence[str] = ()) -> Iterator[tuple[str, bytes]]:
    """The files of a portfolio, and those attached to the document or to a page. One that is damaged comes empty."""
    opened = open_pdf(data, passwords)
    if isinstance(opened, ReadingGap):
        return
    pdf, password = opened
    with closing(pdf):
        for index in range(pdf.count_attachments()):
            name, content = f"attachment {index + 1}", b""
            try:
                attachment = pdf.get_attachment(index)
                name = attachment.get_name() or name
                content = bytes(attachment.get_data())
            except pdfium.PdfiumError:
                pass
            yield name, content
    yield from Structure(data, password).get_annotation_files()


def _read_pages(
    pdf: pdfium.PdfDocument, structure: Structure, context: DocumentContext
) -> tuple[list[PageLayout], list[str], dict[PageFlag, list[int]]]:
    """Each page's layout and unprocessed text, and the page numbers for each flag."""
    layouts, source_pages = [], []
    pages: dict[PageFlag, list[int]] = defaultdict(list)
    for index in range(len(pdf)):
        try:
            with closing(pdf[index]) as page:
                reader = PageReader(page, index, context)
                layout, source_text, flags = reader.read(), reader.source_text, reader.flags
        except pdfium.PdfiumError:
            layout, source_text, flags = PageLayout(height=1), "", {PageFlag.DAMAGED}
        source_pages.append(source_text)
        if structure.is_damaged(index, is_blank=not layout.spans):
            flags.add(PageFlag.DAMAGED)
        layout.number, layout.label = index + 1, pdf.get_page_label(index) or None
        layout.has_gap = not flags.isdisjoint((*_GAPS, PageFlag.POOR_OCR))
        layouts.append(layout)
        for flag in flags:
            pages[flag].append(index + 1)
        heartbeat()
    return layouts, source_pages, dict(pages)


def _build_gaps(pages: dict[PageFlag, list[int]]) -> Iterator[ReadingGap]:
    for flag, (kind, detail, action) in _GAPS.items():
        if flag in pages:
            yield ReadingGap(kind=kind, detail=detail, action=action, pages=tuple(pages[flag]))
    if PageFlag.POOR_OCR in pages:
        from pipeline.reading.ocr.image_files import build_poor_ocr_gap

        yield build_poor_ocr_gap(tuple(pages[PageFlag.POOR_OCR]))


def _render_page(pdf: pdfium.PdfDocument, layouts: Sequence[PageLayout], index: int) -> Image.Image:
    with closing(pdf[index]) as page:
        page.set_rotation(-layouts[index].rotation % 360)
        image: Image.Image = page.render(scale=compute_image_scale(*page.get_size()), grayscale=True).to_pil()
        return image
