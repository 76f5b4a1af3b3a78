"""A subject's documents: their passages as they were read, and their pages while the bytes are those that were read."""

import hashlib
import threading
from bisect import bisect_left
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pipeline.application.browsing.paged_files import (
    ImageFile,
    PagedFile,
    PassageInContext,
    PdfFile,
    ScannedPage,
    encode_jpeg,
)
from pipeline.application.browsing.search_terms import compile_search_terms, match_texts
from pipeline.application.job_lock import open_ledger_unlocked
from pipeline.domain.documents import Document, Passage
from pipeline.domain.job import Job
from pipeline.errors import CitebatchError
from pipeline.reading.detection import detect
from pipeline.storage.locations import local_path, read_bytes

PASSAGE_WINDOW = 400
MAX_SEARCH_RESULTS = 500


class NotFoundError(CitebatchError):
    """The job has no such subject, document or page."""


class DocumentUnavailableError(CitebatchError):
    """The file cannot be read, or its bytes are not those that the job read."""


class _FileVersion(NamedTuple):
    name: str
    location: str
    sha256: str | None
    page_count: int
    stamp: object  # changes when a local file is replaced, which invalidates the cached copy


class SourceDocuments:
    """Files are found only through the ledger, by subject and document name; no request supplies a path."""

    def __init__(self, get_job: Callable[[], Job]) -> None:
        self._get_job = get_job
        self._ocr_lock = threading.Lock()
        self._open_file = lru_cache(maxsize=6)(_open_paged_file)
        self._get_passages = lru_cache(maxsize=16)(self._load_passages)
        self._get_regions = lru_cache(maxsize=256)(self._locate_passages)

    def describe_document(self, subject: str, name: str) -> dict[str, Any]:
        document = self._find_document(subject, name)
        paged_file, notice, is_file = None, None, self._get_job().document_table is None
        try:
            paged_file = self._open_file(_get_version(document)) if is_file else None
        except CitebatchError as error:
            notice = f"{error} This is its text as it was read."
        return {
            "name": name,
            "sha256": document.sha256,
            "page_sizes": paged_file.page_sizes if paged_file else [],
            "notice": notice,
            "is_downloadable": is_file and not notice,
        }

    def read_file(self, subject: str, name: str) -> bytes:
        return _read_verified_bytes(_get_version(self._find_document(subject, name)))

    def render_page(self, subject: str, name: str, page: int, *, sha256: str) -> bytes:
        version = _get_version(self._find_document(subject, name))
        if version.sha256 != sha256:
            raise DocumentUnavailableError(f"{name} has been read again since it was shown. Reload the page.")
        return encode_jpeg(self._get_paged_file(version, page).render_page(page))

    def list_page_regions(self, subject: str, name: str, page: int) -> list[dict[str, Any]]:
        document = self._find_document(subject, name)
        return self._get_regions(_get_version(document), document.reading.id, page)

    def list_passages(self, subject: str, name: str, start: int) -> dict[str, Any]:
        """Return up to `PASSAGE_WINDOW` passages around the character offset `start`."""
        passages = self._get_passages(self._find_document(subject, name).reading.id)
        first = max(0, bisect_left(passages, start, key=lambda passage: passage.end) - PASSAGE_WINDOW // 2)
        return {
            "passages": list(map(_describe_passage, passages[first : first + PASSAGE_WINDOW])),
            "has_earlier": first > 0,
            "has_later": first + PASSAGE_WINDOW < len(passages),
        }

    def search_passages(self, subject: str, text: str) -> dict[str, Any]:
        """Find the passages that have every term of `text`. A term matches the start of a word, to find its forms."""
        patterns = compile_search_terms(text if '"' in text else " ".join(f"{term}*" for term in text.split()))
        found: list[dict[str, Any]] = []
        total = 0
        for document in self._list_documents(subject) if patterns else ():
            passages = self._get_passages(document.reading.id)
            texts = [passage.text for passage in passages]
            positions = np.flatnonzero(np.all([match_texts(pattern, texts) for pattern in patterns], axis=0))
            total += len(positions)
            for position in positions[: MAX_SEARCH_RESULTS - len(found)]:
                found.append(_describe_passage(passages[position]) | {"document": document.name})
        return {"passages": found, "total": total}

    def _list_documents(self, subject: str) -> list[Document]:
        with open_ledger_unlocked(self._get_job()) as ledger:
            return list(ledger.subjects.get(subject).documents)

    def _find_document(self, subject: str, name: str) -> Document:
        for document in self._list_documents(subject):
            if document.name == name:
                return document
        raise NotFoundError(f"The subject {subject!r} has no document {name!r}.")

    def _get_paged_file(self, version: _FileVersion, page: int) -> PagedFile:
        paged_file = self._open_file(version)
        if not paged_file or not 1 <= page <= len(paged_file.page_sizes):
            raise NotFoundError(f"{version.name} has no page {page}.")
        return paged_file

    def _load_passages(self, reading_id: str) -> list[Passage]:
        with open_ledger_unlocked(self._get_job()) as ledger:
            return list(ledger.readings.passages(reading_id))

    def _locate_passages(self, version: _FileVersion, reading_id: str, page: int) -> list[dict[str, Any]]:
        paged_file, passages = self._get_paged_file(version, page), self._get_passages(reading_id)
        texts = ["", *(passage.text for passage in passages), ""]
        regions, scanned_page = [], None
        for position, passage in enumerate(passages):
            if passage.page and not passage.attachment and passage.page <= page <= (passage.page_end or passage.page):
                target = PassageInContext(passage, texts[position], texts[position + 2])
                polygons = paged_file.locate_passage(page, target)
                if passage.ocr and not polygons:
                    with self._ocr_lock:
                        scanned_page = scanned_page or ScannedPage(paged_file.render_page(page))
                    polygons = scanned_page.locate_passage(target)
                regions.append(_describe_passage(passage) | {"polygons": polygons})
        return regions


def _describe_passage(passage: Passage) -> dict[str, Any]:
    return {name: getattr(passage, name) for name in ("text", "start", "end", "page", "attachment", "section")}


def _get_version(document: Document) -> _FileVersion:
    stamp = None
    if path := local_path(document.location):
        with suppress(OSError):
            status = Path(path).stat()
            stamp = status.st_mtime_ns, status.st_size
    return _FileVersion(document.name, document.location, document.sha256, document.reading.pages_total or 0, stamp)


def _read_verified_bytes(version: _FileVersion) -> bytes:
    try:
        data = read_bytes(version.location)
    except OSError as error:
        raise DocumentUnavailableError(f"{version.name} cannot be opened: {error.strerror or error}.") from error
    if hashlib.sha256(data).hexdigest() != version.sha256:
        raise DocumentUnavailableError(f"{version.name} has changed since it was read; run the job again to read it.")
    return data


def _open_paged_file(version: _FileVersion) -> PagedFile | None:
    data = _read_verified_bytes(version)
    match detect(version.name, data) if version.page_count else None:
        case "pdf":
            return PdfFile(data)
        case "image":
            return ImageFile(data, version.page_count)
        case _:
            return None
