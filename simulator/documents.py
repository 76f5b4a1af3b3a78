"""The four forms of source, cut into the units that can be cited, and the citations that point at them."""

import base64
import binascii
import io
import re
import threading
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple

from simulator.errors import ApiError, Json, require

Form = Literal["content", "text", "pdf", "search_result"]

_SENTENCE_END = re.compile(r"""[.!?]["”’')\]]*\s+(?![\sa-z])|\n\r?\n\s*""")
_CITATION_SHAPES = {
    "content": ("content_block_location", "block_index"),
    "text": ("char_location", "char_index"),
    "pdf": ("page_location", "page_number"),
    "search_result": ("search_result_location", "block_index"),
}
_PDFIUM = threading.Lock()  # the library is not thread-safe


class Unit(NamedTuple):
    """A block or a sentence. `start` and the exclusive `end` count what its citation counts."""

    document: int  # place in `Request.documents`
    position: int  # place in `Document.units`
    text: str
    start: int
    end: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Document:
    form: Form
    index: int  # documents and search results are counted apart
    title: str | None
    context: str | None
    source: str | None  # of a search result
    citable: bool
    units: list[Unit]
    pages: int = 0

    @property
    def text(self) -> str:
        return "".join(unit.text for unit in self.units)


def read_document(block: Json, path: str, earlier: Sequence[Document]) -> Document:
    document_index, pages = len(earlier), 0
    is_result = block["type"] == "search_result"
    form: Form
    if is_result:
        for field in ("source", "title"):
            require(isinstance(block.get(field), str), f"{path}.{field}: Field required")
        form, units = "search_result", _blocks(block["content"], document_index, path)
    elif (source := block["source"])["type"] == "content":
        form, units = "content", _blocks(source["content"], document_index, f"{path}.source")
    elif (source["type"], source.get("media_type")) == ("text", "text/plain"):
        text = source["data"]
        require(text.strip(), f"{path}.source.data: text cannot be empty")
        form, units = "text", [Unit(document_index, i, text[a:b], a, b) for i, (a, b) in enumerate(_sentences(text))]
    elif (source["type"], source.get("media_type")) == ("base64", "application/pdf"):
        page_texts = _uploaded_pages(source["data"], f"{path}.pdf.source.base64.data")
        form, units, pages = "pdf", _page_sentences(page_texts, document_index), len(page_texts)
    else:
        raise ApiError(400, f"{path}.source: unsupported type or media type")
    return Document(
        form=form,
        index=sum((other.form == "search_result") == is_result for other in earlier),
        title=block.get("title"),
        context=block.get("context"),
        source=block["source"] if is_result else None,
        citable=bool((block.get("citations") or {}).get("enabled")),
        units=units,
        pages=pages,
    )


def read_image_size(source: Json, path: str) -> tuple[int, int]:
    from PIL import Image

    try:
        with Image.open(io.BytesIO(base64.b64decode(source["data"], validate=True))) as image:
            require(image.get_format_mimetype() == source["media_type"], f"{path}: the image is not of its media type")
            return image.size
    except (OSError, binascii.Error) as error:
        raise ApiError(400, f"{path}: Could not process image", code="media_processing_failed") from error


def text_of(block: Json, path: str) -> str:
    require(block["type"] == "text", f"{path}.type: Input should be 'text'")
    text: str = block["text"]
    require(text, f"{path}: text content blocks must be non-empty")
    require(not text.isspace(), f"{path}: text content blocks must contain non-whitespace text")
    return text


def as_blocks(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _blocks(content: str | list[Json], document_index: int, path: str) -> list[Unit]:
    require(content, f"{path}.content: at least one block is required")
    path = f"{path}.content"
    return [Unit(document_index, i, text_of(block, path), i, i + 1) for i, block in enumerate(as_blocks(content))]


def _sentences(text: str) -> list[tuple[int, int]]:
    cuts = [0, *(match.end() for match in _SENTENCE_END.finditer(text)), len(text)]
    return [(start, end) for start, end in pairwise(cuts) if start < end]


def _page_sentences(pages: Sequence[str], document_index: int) -> list[Unit]:
    text = "".join(pages)
    page_starts = [0, *accumulate(map(len, pages))]
    return [
        Unit(
            document_index, i, text[start:end], bisect_right(page_starts, start), bisect_right(page_starts, end - 1) + 1
        )
        for i, (start, end) in enumerate(_sentences(text))
    ]


def _uploaded_pages(data: str, path: str) -> tuple[str, ...]:
    import pypdfium2

    locked = ApiError(400, f"{path}: The PDF specified is password protected")
    try:
        pages, encrypted = read_pdf(base64.b64decode(data, validate=True))
    except (pypdfium2.PdfiumError, binascii.Error) as error:
        if getattr(error, "err_code", None) == pypdfium2.raw.FPDF_ERR_PASSWORD:
            raise locked from error
        raise ApiError(400, f"{path}: The PDF specified was not valid.", code="media_processing_failed") from error
    if encrypted:
        raise locked
    return pages


@lru_cache(maxsize=64)
def read_pdf(data: bytes) -> tuple[tuple[str, ...], bool]:
    """Each page's text as the service quotes it (CRLF, U+0002 for a hyphen), and whether the file is encrypted."""
    import pypdfium2

    with _PDFIUM, pypdfium2.PdfDocument(data) as pdf:
        pages = []
        for page in pdf:
            text = page.get_textpage().get_text_range().replace("\ufffe", "\x02")
            pages.append(text + "\r\n" if text.strip() else "")
            page.close()
        return tuple(pages), pypdfium2.raw.FPDF_GetSecurityHandlerRevision(pdf) != -1


def cite(documents: Sequence[Document], units: Iterable[Unit]) -> list[Json]:
    """One citation for each run of adjacent units."""
    runs: list[list[Unit]] = []
    for unit in sorted(set(units)):
        if runs and (runs[-1][-1].document, runs[-1][-1].position + 1) == (unit.document, unit.position):
            runs[-1].append(unit)
        elif documents[unit.document].citable:
            runs.append([unit])
    return [_citation(documents[run[0].document], run) for run in runs]


def _citation(document: Document, run: Sequence[Unit]) -> Json:
    kind, measure = _CITATION_SHAPES[document.form]
    owner: Json = (
        {"source": document.source, "title": document.title, "search_result_index": document.index}
        if document.form == "search_result"
        else {"document_index": document.index, "document_title": document.title}
    )
    quoted = "".join(unit.text for unit in run)
    return {
        "type": kind,
        "cited_text": quoted,
        **owner,
        f"start_{measure}": run[0].start,
        f"end_{measure}": run[-1].end,
    }
