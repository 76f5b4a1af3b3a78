"""Builds the files that the tests of each format read, and asks about their readings."""

import io
from zipfile import ZIP_DEFLATED, ZipFile

from PIL import Image, ImageDraw, ImageFont
from reportlab.pdfgen.canvas import Canvas

from pipeline.domain.documents import Passage, Reading
from pipeline.reading import ocr


def save_to_bytes(document):
    buffer = io.BytesIO()
    document.save(buffer)
    return buffer.getvalue()


def zipped(files):
    buffer = io.BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def extract_zip(data):
    with ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def add_part(data, owner, kind, part, content, link_id="rId900"):
    """An Office file with one more part, linked from the part `owner`."""
    files = extract_zip(data)
    directory, _, name = owner.rpartition("/")
    relationships_part = f"{directory}/_rels/{name}.rels"
    empty = b'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships"></Relationships>'
    link = (
        f'<Relationship Id="{link_id}" Target="/{part}" '
        f'Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}"/></Relationships>'
    )
    files[relationships_part] = files.get(relationships_part, empty).replace(b"</Relationships>", link.encode())
    return zipped({**files, part: content})


def pdf_of(*pages, password=None):
    buffer = io.BytesIO()
    canvas = Canvas(buffer, encrypt=password)
    for text in pages:
        canvas.drawString(72, 600, text)
        canvas.showPage()
    canvas.save()
    return buffer.getvalue()


def build_image(text="", size=(900, 120)):
    image = Image.new("L", size, "white")
    ImageDraw.Draw(image).text((20, 40), text, font=ImageFont.load_default(30))
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()


def stub_ocr(monkeypatch, text):
    """For tests of which pictures reach OCR, and where their words go. Gives the list of those that did."""
    received_images = []

    def read_image(data):
        received_images.append(data)
        return Reading(passages=[Passage(text, 0, len(text), 1, 1, ocr=True)], pages_total=1, pages_read=1)

    monkeypatch.setattr(ocr, "read_image", read_image)
    return received_images


def texts(reading):
    return [passage.text for passage in reading.passages]


def whole(reading):
    return " ".join(texts(reading))


def passage_with(reading, words):
    [found] = [passage for passage in reading.passages if words in passage.text]
    return found


def kinds(reading):
    return [gap.kind for gap in reading.gaps]
