"""Detects what PDFium does not report: damaged streams, optional content, and file attachment annotations."""

import base64
import io
import logging
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

_STREAM = re.compile(rb"stream(?<!endstream)\r?\n")
_FILTER = re.compile(r"/\w+Decode\b")
_ZLIB_HEADERS = (b"x\x01", b"x\x9c", b"x\xda")
_FONT = re.compile(r"/Length1|Type1C|Type0C")
_INDEX = "/ObjStm"
_MAX_OBJECT_STREAM_BYTES = 1 << 24


class Structure:
    """A scan of the bytes clears most files. Only the others are parsed by pypdf, which would add a tenth to the cost.

    It says nothing of a file that pypdf cannot parse: PDFium, which is more forgiving, has already opened it.
    """

    def __init__(self, data: bytes, password: str) -> None:
        self._data, self._password = data, password
        self._intact_by_stream: dict[int, bool] = {}

    @cached_property
    def has_layers(self) -> bool:
        return self._may_contain(b"/OCProperties")

    def is_damaged(self, index: int, *, is_blank: bool) -> bool:
        """PDFium shows a damaged page as blank or half drawn, and reports nothing."""
        if (self._streams_are_intact and not is_blank) or index >= len(self._pages):
            return False
        try:
            page = self._pages[index]
            if is_blank and "/Contents" not in page and _get_entry(_get_entry(page, "/Resources"), "/Font"):
                return True  # it has fonts, so it once had text
            return not all(map(self._is_stream_intact, _get_page_streams(page)))
        except MemoryError:
            raise
        except Exception:  # pypdf raises arbitrary exceptions on a damaged file
            return True

    def get_annotation_files(self) -> Iterator[tuple[str, bytes]]:
        for page in self._pages if self._may_contain(b"/FileAttachment") else ():
            for annotation in _resolve_list(_get_entry(page, "/Annots")):
                if _get_entry(annotation, "/Subtype") == "/FileAttachment":
                    file = _get_entry(annotation, "/FS")
                    stream = _get_entry(_get_entry(file, "/EF"), "/F")
                    name = _get_entry(file, "/UF") or _get_entry(file, "/F") or "attachment"
                    yield str(name), stream.get_data() if hasattr(stream, "get_data") else b""

    def _may_contain(self, name: bytes) -> bool:
        return name in self._data or self._indexes is None or name in self._indexes

    @cached_property
    def _indexes(self) -> bytes | None:
        """The objects that are stored compressed, or None if they are encrypted or damaged."""
        if _INDEX.encode() not in self._data:
            return b""
        try:
            packed = (content for head, content in _scan_streams(self._data) if _INDEX in head)
            return b"".join(zlib.decompressobj().decompress(content, _MAX_OBJECT_STREAM_BYTES) for content in packed)
        except zlib.error:
            return None

    @cached_property
    def _streams_are_intact(self) -> bool:
        streams = ((head, content) for head, content in _scan_streams(self._data) if not _FONT.search(head))
        return all(_is_decodable(content, _FILTER.findall(head)) for head, content in streams)

    @cached_property
    def _pages(self) -> list[Any]:
        from pypdf import PdfReader

        logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it logs each recoverable error
        try:
            reader = PdfReader(io.BytesIO(self._data))
            if reader.is_encrypted:
                reader.decrypt(self._password)
            return list(reader.pages)
        except MemoryError:
            raise
        except Exception:
            return []

    def _is_stream_intact(self, stream: Any) -> bool:
        from pypdf.generic import StreamObject

        if not isinstance(stream, StreamObject):
            return False
        if id(stream) not in self._intact_by_stream:
            content = StreamObject.get_data(stream)  # undecoded: pypdf's own decoder ignores truncation
            self._intact_by_stream[id(stream)] = _is_decodable(content, _resolve_list(_get_entry(stream, "/Filter")))
        return self._intact_by_stream[id(stream)]


def _scan_streams(data: bytes) -> Iterator[tuple[str, bytes]]:
    """Each stream's dictionary and content."""
    end = 0
    while found := _STREAM.search(data, end):
        head = data[max(end, data.rfind(b" obj", end, found.start())) : found.start()]
        end = data.find(b"endstream", found.end())
        end = len(data) if end < 0 else end
        yield head.decode("latin-1"), data[found.end() : end]


def _get_entry(holder: Any, key: str) -> Any:
    return holder[key] if isinstance(holder, dict) and key in holder else None


def _resolve_list(value: Any) -> list[Any]:
    if isinstance(value, list):
        return [item.get_object() for item in value]
    return [] if value is None else [value]


def _get_page_streams(page: Any) -> Iterator[Any]:
    if "/Contents" in page and type(page.raw_get("/Contents")).__name__ != "NullObject":
        yield from _resolve_list(page["/Contents"]) if page["/Contents"] is not None else [None]
    for drawn in (_get_entry(_get_entry(page, "/Resources"), "/XObject") or {}).values():
        yield drawn.get_object()


def _is_decodable(content: bytes, filters: Sequence[str]) -> bool:
    if not filters:  # compressed content whose dictionary no longer names its filter
        return not (content.startswith(_ZLIB_HEADERS) and _is_zlib_stream(content))
    try:
        for name in filters:
            if name != "/ASCII85Decode":
                return name != "/FlateDecode" or not content.strip() or _can_inflate(content)
            content = base64.a85decode(content.strip().removeprefix(b"<~").removesuffix(b"~>"))
    except ValueError, zlib.error:
        return False
    return True


def _is_zlib_stream(content: bytes) -> bool:
    with suppress(zlib.error):
        return _can_inflate(content)
    return False


def _can_inflate(content: bytes) -> bool:
    inflater, tail = zlib.decompressobj(), b""
    while content and not inflater.eof:
        tail = inflater.decompress(content, 1 << 22) or tail
        content = inflater.unconsumed_tail
    # Some writers leave the checksum off a stream that is otherwise complete.
    return inflater.eof or tail.rstrip().endswith((b"ET", b"Q", b"EMC"))
