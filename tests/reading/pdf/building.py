"""Draws the PDFs and scans that the tests read."""

import io
import random

import pypdfium2
from pypdf import PdfWriter
from reportlab.lib.utils import ImageReader, simpleSplit
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import SimpleDocTemplate

from pipeline.reading.files import read_content

registerFont(TTFont("Vera", "Vera.ttf"))
LETTER = (612, 792)
_WHO = ("The Licensee", "Each carrier", "The landlord", "Our auditor", "The Reseller")
_DOES = ("shall keep", "may inspect", "must return", "will insure", "shall not copy")
_WHAT = ("the delivery records", "all spare parts", "every signed order", "the source code", "any test results")
_WHEN = ("for as long as the lease runs", "within ten days of a written request", "before the end of each quarter")


def sentences(count, seed=0):
    """No two are alike."""
    pick = random.Random(seed).choice
    return [f"{pick(_WHO)} {pick(_DOES)} {pick(_WHAT)} of lot {seed}{n} {pick(_WHEN)}." for n in range(count)]


def pdf(*pages, size=LETTER, **options):
    """Each page is a function that draws on the canvas, or text to set at the top."""
    buffer = io.BytesIO()
    canvas = Canvas(buffer, pagesize=size, invariant=True, **options)
    for page in pages:
        page(canvas) if callable(page) else write(canvas, page)
        canvas.showPage()
    canvas.save()
    return buffer.getvalue()


def write(canvas, text, x=72, y=680, width=460, font="Helvetica", size=11):
    """Sets a paragraph, or a list of lines as they are. Gives the height of the next line."""
    canvas.setFont(font, size)
    for line in simpleSplit(text, font, size, width) if isinstance(text, str) else text:
        canvas.drawString(x, y, line)
        y -= 1.25 * size
    return y


def typeset(*flowables):
    buffer = io.BytesIO()
    SimpleDocTemplate(buffer, pagesize=LETTER).build(list(flowables))
    return buffer.getvalue()


def edited(data, change):
    writer, buffer = PdfWriter(clone_from=io.BytesIO(data)), io.BytesIO()
    change(writer)
    writer.write(buffer)
    return buffer.getvalue()


def scan(page, dpi=150):
    return pypdfium2.PdfDocument(pdf(page))[0].render(scale=dpi / 72, grayscale=True).to_pil()


def showing(picture, box=(0, 0, *LETTER)):
    return lambda canvas: canvas.drawImage(ImageReader(picture), *box)


def read(data, *passwords):
    return read_content("document.pdf", data, passwords)
