import io
import textwrap

import numpy as np
import pypdfium2 as pdfium
import pytest
from pypdf import PdfReader, PdfWriter
from reportlab.pdfgen.canvas import Canvas

from pipeline.application.review_highlights import write_highlights
from pipeline.errors import UsageError
from pipeline.publish.highlight.annotating import annotate_pdf
from pipeline.reading.pdf.opening import open_pdf
from tests.quality.fixtures import ENCRYPTED, OFFICE, RETENTION

SIDE = 600


def pdf(*pages, rotation=0, password=None):
    """Each page is paragraphs. They are drawn so that they read upright once the page is rotated, as a scanner does."""
    drawn = io.BytesIO()
    canvas = Canvas(drawn, pagesize=(SIDE, SIDE))
    for paragraphs in pages:
        canvas.translate(SIDE / 2, SIDE / 2)
        canvas.rotate(rotation)
        for number, paragraph in enumerate(paragraphs):
            for row, line in enumerate(textwrap.wrap(paragraph, 70)):
                canvas.drawString(-240, 200 - 100 * number - 14 * row, line)
        canvas.showPage()
    canvas.save()
    writer = PdfWriter(clone_from=drawn)
    for page in writer.pages:
        page.rotate(rotation)
    if password:
        writer.encrypt(password, algorithm="AES-256")
    written = io.BytesIO()
    writer.write(written)
    return written.getvalue()


def annotate(data, quotes, passwords):
    return annotate_pdf(data, *open_pdf(data, passwords), quotes)


def quote(text, **place):
    blank = dict.fromkeys(("page_end", "attachment", "text_before", "text_after"))
    return {**blank, "quote": text, "page": 1, "note": "The question", **place}


def marked_paragraphs(content, page=0):
    """For each paragraph, the share of its ink that lies within a highlight, as a viewer draws the page."""
    pixels = np.asarray(pdfium.PdfDocument(content)[page].render().to_pil().convert("RGB")).astype(int)
    yellow, ink = pixels[..., 0] - pixels[..., 2] > 60, pixels[..., 0] < 128
    near = yellow.copy()
    for shift in (-2, -1, 1, 2):
        near |= np.roll(yellow, shift, 0) | np.roll(yellow, shift, 1)
    bands = [slice(top, top + 100) for top in (50, 150, 250)]
    return [round((ink & near)[band].sum() / ink[band].sum(), 1) for band in bands if ink[band].any()]


def annotations(content, password=None):
    reader = PdfReader(io.BytesIO(content), password=password)
    return [annotation.get_object() for page in reader.pages for annotation in page.annotations or ()]


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_the_highlight_lies_on_the_quote_and_nothing_else_however_the_page_is_rotated(rotation):
    copy = annotate(pdf([ENCRYPTED, RETENTION, OFFICE], rotation=rotation), [quote(RETENTION)], [])

    assert marked_paragraphs(copy.content) == [0, 1, 0]
    (highlight,) = annotations(copy.content)
    assert (highlight["/Subtype"], len(highlight["/QuadPoints"])) == ("/Highlight", 2 * 8)
    x1, y1, x2, y2 = highlight["/QuadPoints"][:4]
    assert round(np.degrees(np.arctan2(y2 - y1, x2 - x1))) % 360 == rotation


def test_of_the_same_words_twice_on_a_page_the_cited_ones_are_marked():
    copy = annotate(pdf([RETENTION, OFFICE, RETENTION]), [quote(RETENTION, text_before=OFFICE)], [])

    assert marked_paragraphs(copy.content) == [0, 0, 1]


def test_a_quote_that_runs_over_a_page_is_marked_on_both_and_the_footer_between_is_not():
    start, end = RETENTION.split(" together ")
    pages = [ENCRYPTED, start, "Confidential, page 1 of 2"], [f"together {end}", OFFICE]

    copy = annotate(pdf(*pages), [quote(RETENTION, page_end=2)], [])

    assert [marked_paragraphs(copy.content, page) for page in (0, 1)] == [[0, 1, 0], [1, 0]]


def test_a_quote_that_is_not_in_the_text_layer_is_a_note_and_never_a_guess():
    copy = annotate(pdf([ENCRYPTED]), [quote(RETENTION)], [])

    (note,) = annotations(copy.content)
    assert (note["/Subtype"], copy.highlights, copy.notes) == ("/Text", 0, 1)
    assert RETENTION in note["/Contents"]


def test_the_copy_of_a_locked_pdf_is_locked_with_the_same_password():
    copy = annotate(pdf([ENCRYPTED], password="secret"), [quote(ENCRYPTED)], ["other", "secret"])

    assert not PdfReader(io.BytesIO(copy.content)).decrypt("")
    assert annotations(copy.content, "secret")[0]["/Contents"] == "The question"


def test_copies_have_the_question_as_the_note_and_replace_nothing_but_earlier_copies(publication):
    original = pdf([ENCRYPTED, RETENTION, OFFICE])
    for name in ("v/policy.pdf", "edited.pdf", "taken.pdf"):
        publication.write(name, original)
    publication.run()
    publication.write("edited.pdf", pdf([OFFICE]))
    folder = publication.directory / "marked"
    folder.mkdir()
    (folder / "taken.pdf").write_bytes(b"someone's file")

    for _ in range(2):
        result = write_highlights(publication.job, folder)
        assert [bool(file["skipped"]) for file in result["files"]] == [True, True, False]

    notes = [annotation["/Contents"] for annotation in annotations((folder / "v/policy.pdf").read_bytes())]
    assert "\n\n".join(notes) == "Is data encrypted?\nAnswer: yes\n\nHow long are cases kept?\nAnswer: 30 days"
    assert (folder / "taken.pdf").read_bytes() == b"someone's file"
    assert (publication.documents / "v/policy.pdf").read_bytes() == original


@pytest.mark.parametrize("inside", ["", "marked"])
def test_copies_are_never_written_among_the_originals(publication, inside):
    with pytest.raises(UsageError, match="among the job's documents"):
        write_highlights(publication.job, publication.documents / inside)
