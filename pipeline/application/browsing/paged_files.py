"""Renders the pages of a PDF or an image file, and locates passages on them."""

import io
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
import pypdfium2 as pdfium
from PIL import Image

from pipeline.domain.documents import Passage, ReadingGap
from pipeline.errors import CitebatchError
from pipeline.publish.highlight.locating import Locator, extract_letters, find_letter_runs
from pipeline.reading.files import given_passwords
from pipeline.reading.pdf.opening import open_pdf

if TYPE_CHECKING:
    from numpy.typing import NDArray

IMAGE_WIDTH = 1400
MAX_IMAGE_HEIGHT = 6000

_COORDINATE_SCALE = 10_000  # PDFium converts page coordinates to integer pixels
_JPEG_QUALITY = 85
_PDFIUM_LOCK = threading.RLock()  # PDFium is not thread-safe, even across documents

type Polygon = list[tuple[float, float]]  # corners, as fractions of the rendered page's width and height


class PassageInContext(NamedTuple):
    passage: Passage
    previous_text: str
    next_text: str


class PagedFile(Protocol):
    page_sizes: Sequence[tuple[float, float]]

    def render_page(self, page: int) -> Image.Image:
        """`page` counts from 1."""

    def locate_passage(self, page: int, target: PassageInContext) -> list[Polygon]:
        """Return the passage's lines in the page's text layer."""


class PdfFile:
    def __init__(self, data: bytes) -> None:
        with _PDFIUM_LOCK:
            opened = open_pdf(data, given_passwords())
            if isinstance(opened, ReadingGap):
                raise CitebatchError(f"{opened.detail} {opened.action}")
            self._document = opened[0]
            self._document.init_forms()
            self._locator = Locator(self._document)
            sizes = [self._document.get_page_size(index) for index in range(len(self._document))]
        self.page_sizes: Sequence[tuple[float, float]] = sizes
        self._pages: dict[int, pdfium.PdfPage] = {}

    def render_page(self, page: int) -> Image.Image:
        width, height = self.page_sizes[page - 1]
        with _PDFIUM_LOCK:
            scale = min(IMAGE_WIDTH / width, MAX_IMAGE_HEIGHT / height)
            bitmap = self._get_page(page).render(scale=scale, rev_byteorder=True)
            try:
                image: Image.Image = bitmap.to_pil().convert("RGB")
            finally:
                bitmap.close()
        return image

    def locate_passage(self, page: int, target: PassageInContext) -> list[Polygon]:
        passage = target.passage
        first_page = passage.page or page
        pages = range(first_page - 1, passage.page_end or first_page)
        with _PDFIUM_LOCK:
            quads = self._locator.find(passage.text, pages, target.previous_text, target.next_text).get(page - 1, ())
            converter = pdfium.PdfPosConv(self._get_page(page), (0, 0, _COORDINATE_SCALE, _COORDINATE_SCALE, 0))
            corners = [[converter.to_bitmap(*quad[corner]) for corner in (0, 1, 3, 2)] for quad in quads]
        return [[(x / _COORDINATE_SCALE, y / _COORDINATE_SCALE) for x, y in polygon] for polygon in corners]

    def _get_page(self, page: int) -> pdfium.PdfPage:
        if page not in self._pages:
            while self._pages:
                self._pages.popitem()[1].close()
            self._pages[page] = self._document[page - 1]
        return self._pages[page]

    def __del__(self) -> None:
        # The garbage collector would otherwise close the document in any thread, without the lock.
        with _PDFIUM_LOCK:
            if hasattr(self, "_document"):
                self._document.close()


class ImageFile:
    def __init__(self, data: bytes, page_count: int) -> None:
        self._data = data
        self.page_sizes: Sequence[tuple[float, float]] = [self.render_page(1).size] * page_count

    def render_page(self, page: int) -> Image.Image:
        from pipeline.reading.ocr import load_page_image

        image = load_page_image(self._data, page)
        image.thumbnail((2 * IMAGE_WIDTH, MAX_IMAGE_HEIGHT))
        return image

    def locate_passage(self, page: int, target: PassageInContext) -> list[Polygon]:
        return []


def encode_jpeg(image: Image.Image) -> bytes:
    content = io.BytesIO()
    image.save(content, "JPEG", quality=_JPEG_QUALITY)
    return content.getvalue()


class ScannedPage:
    """The text lines of a page without a text layer. Passages store no coordinates, so the page is recognized again."""

    def __init__(self, image: Image.Image) -> None:
        from pipeline.reading.ocr import locate_text_lines

        self._lines: list[tuple[str, NDArray[Any]]] = [
            (extract_letters(text), np.asarray(quad) / image.size) for text, quad in locate_text_lines(image)
        ]
        self._letters = "".join(letters for letters, _ in self._lines)

    def locate_passage(self, target: PassageInContext) -> list[Polygon]:
        letters, previous, following = map(
            extract_letters, (target.passage.text, target.previous_text, target.next_text)
        )
        polygons = []
        for start, end in find_letter_runs(letters, self._letters, previous, following):
            offset = 0
            for line, (top_left, top_right, bottom_right, bottom_left) in self._lines:
                low, high = max(start - offset, 0), min(end - offset, len(line))
                offset += len(line)
                if low < high:
                    top = [top_left + (top_right - top_left) * count / len(line) for count in (low, high)]
                    bottom = [bottom_left + (bottom_right - bottom_left) * count / len(line) for count in (high, low)]
                    polygons.append([(float(x), float(y)) for x, y in top + bottom])
        return polygons
