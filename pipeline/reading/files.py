"""Reads one file of any format. Each format's reader is imported on first use."""

import errno
import hashlib
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from pipeline.domain.documents import PackedReading, Reading, ReadingGap, SourceFile, pack
from pipeline.reading import gaps, limits
from pipeline.reading.contents import Attachment, Contents, join_readings, label_attachment, mark_as_hidden
from pipeline.reading.detection import HEIF_SIGNATURE, Format, detect
from pipeline.reading.gaps import UnreadableError
from pipeline.reading.ignored_files import is_ignored
from pipeline.storage.locations import MAX_FILE_BYTES, read_bytes
from pipeline.workers import WorkerFailure, heartbeat

__all__ = ["failed_reading", "is_ignored", "read_content", "read_file", "reader_signature"]

READER_VERSION = 2  # increment when any file may be read differently
_UNPACK_ACTION = "Unpack it, and add the documents themselves."


def read_file(file: SourceFile) -> tuple[str | None, PackedReading]:
    """Return the SHA-256 of the file's bytes, and their reading.

    A defect of the file becomes a gap. MemoryError propagates, so that the worker is replaced and the file retried.
    """
    try:
        data = read_bytes(file.location)
    except OSError as error:
        return None, pack(Reading(gaps=(_create_open_error_gap(error),)))
    return hashlib.sha256(data).hexdigest(), pack(read_content(file.name, data, given_passwords()))


def read_content(name: str, data: bytes, passwords: Sequence[str] = ()) -> Reading:
    return _RecursiveReader(passwords, len(data)).read(name, data, depth=0)


def failed_reading(failure: WorkerFailure) -> PackedReading:
    action = "Open it and save it again, as PDF or in smaller parts."
    return pack(
        Reading(gaps=(ReadingGap(kind=failure.kind, detail=f"Reading stopped: {failure.detail}.", action=action),))
    )


def reader_signature() -> str:
    """Return `READER_VERSION`, followed by a digest of the passwords. It is stored, so the digest uses scrypt.

    All formats share one version, because the content selects the reader and any file may contain any other.
    """
    if not (passwords := given_passwords()):
        return str(READER_VERSION)
    password_bytes = os.fsencode("\n".join(sorted(set(passwords))))
    return (
        f"{READER_VERSION}-{hashlib.scrypt(password_bytes, salt=b'citebatch reader', n=2**14, r=8, p=1, dklen=4).hex()}"
    )


def given_passwords() -> list[str]:
    return [line for line in os.environ.get("CITEBATCH_PASSWORDS", "").splitlines() if line]


def _create_open_error_gap(error: OSError) -> ReadingGap:
    if error.errno == errno.EFBIG:
        return gaps.too_large(f"The file has {error.strerror}; the limit is {limits.format_megabytes(MAX_FILE_BYTES)}.")
    return gaps.create_inaccessible_gap(error.strerror or f"{type(error).__name__}: {error}")


class _RecursiveReader:
    """Reads one file and the files inside it, which share one size and count limit."""

    def __init__(self, passwords: Sequence[str], size: int) -> None:
        self._passwords = passwords
        self._remaining_file_count = limits.MAX_INNER_FILE_COUNT
        self._max_bytes = self._remaining_bytes = limits.get_max_unpacked_size(size)

    def read(self, name: str, data: bytes, depth: int) -> Reading:
        readings: list[Reading] = []
        is_embedded_image = False
        try:
            file_format = detect(name, data)
            is_embedded_image = depth > 0 and file_format == "image"
            if is_embedded_image and _is_icon(data):
                return Reading()
            own, attachments = _dispatch_reader(file_format, name, data, self._passwords)
            readings.append(_remove_page_numbers(own) if is_embedded_image and own.pages_total == 1 else own)
            for inner_name, inner in self._read_attachments(attachments, depth + 1):
                readings.append(label_attachment(inner_name, inner))
        except UnreadableError as error:
            readings.append(Reading(gaps=(error.gap,)))
        except MemoryError, ImportError:
            raise
        except Exception as error:  # parsers raise arbitrary exceptions for a damaged file
            subject = "The files inside it" if readings else "The file"
            gap = gaps.create_damaged_gap(
                f"{subject} could not be parsed ({type(error).__name__}: {ascii(str(error))[1:-1]:.200})."
            )
            readings.append(Reading(gaps=(gap,)))
        reading = join_readings(readings)
        # An embedded logo is no gap, but a file without text must not have status `read`.
        if reading.passages or reading.gaps or is_embedded_image:
            return reading
        return replace(reading, gaps=(gaps.create_empty_gap("No text was found in the file."),))

    def _read_attachments(self, attachments: Iterable[Attachment], depth: int) -> Iterator[tuple[str, Reading]]:
        for name, content, is_hidden in attachments:
            heartbeat()
            self._remaining_file_count -= 1
            self._remaining_bytes -= len(content) if isinstance(content, bytes) else 0
            if exceeded := self._describe_exceeded_limit(depth):
                yield (
                    name,
                    Reading(gaps=(gaps.too_large(f"Not read, nor any file after it: {exceeded}.", _UNPACK_ACTION),)),
                )
                return
            reading = self.read(name, content, depth) if isinstance(content, bytes) else Reading(gaps=(content,))
            yield name, mark_as_hidden(reading) if is_hidden else reading

    def _describe_exceeded_limit(self, depth: int) -> str | None:
        if depth > limits.MAX_NESTING_DEPTH:
            return f"files are nested more than {limits.MAX_NESTING_DEPTH} deep"
        if self._remaining_file_count < 0:
            return f"there are more than {limits.MAX_INNER_FILE_COUNT:,} files inside"
        if self._remaining_bytes < 0:
            return f"the files inside come to more than {limits.format_megabytes(self._max_bytes)}"
        return None


def _remove_page_numbers(reading: Reading) -> Reading:
    """Page 1 of a picture would be taken for page 1 of the document that it is pasted into."""
    passages = [passage._replace(page=None, page_end=None) for passage in reading.passages]
    if reading.page_images:  # the model matches a page image to its passages by page number
        return reading
    return replace(reading, passages=passages, gaps=tuple(replace(gap, pages=()) for gap in reading.gaps))


def _is_icon(content: bytes) -> bool:
    """Bullets, rules and tracking pixels are too small to hold a line of text, and OCR takes seconds."""
    from PIL import Image

    if HEIF_SIGNATURE.match(content):  # a photograph; its decoder is registered by the OCR module
        return False
    with Image.open(io.BytesIO(content)) as image:
        return max(image.size) <= 64 or min(image.size) <= 8


def _dispatch_reader(file_format: Format, name: str, data: bytes, passwords: Sequence[str]) -> Contents:
    if file_format in ("text", "markdown", "csv", "html") and len(data) > limits.MAX_TEXT_BYTES:
        size, limit = map(limits.format_megabytes, (len(data), limits.MAX_TEXT_BYTES))
        raise UnreadableError(gaps.too_large(f"The file has {size} of text; the limit is {limit}."))
    match file_format:
        case "text":
            from pipeline.reading.text import read_text

            return Contents(read_text(data))
        case "markdown":
            from pipeline.reading.markdown import read_markdown

            return Contents(read_markdown(data))
        case "pdf":
            from pipeline.reading.pdf import pdf_attachments, read_pdf

            return Contents(
                read_pdf(data, passwords),
                (Attachment(*file_format) for file_format in pdf_attachments(data, passwords)),
            )
        case "image":
            from pipeline.reading.ocr import read_image

            return Contents(read_image(data))
        case "csv":
            from pipeline.reading.delimited import read_delimited

            return Contents(read_delimited(data))
        case "html":
            from pipeline.reading.text import decode
            from pipeline.reading.webpage.page import read_web_page

            return read_web_page(decode(data))
        case "mail":
            from pipeline.reading.mail import read_mail

            return read_mail(data)
        case "zip" | "ole":
            from pipeline.reading.office.containers import read_ole, read_zip

            return read_zip(data, passwords) if file_format == "zip" else read_ole(data, passwords)
        case "rtf":
            from pipeline.reading.office.rtf import read_rtf

            return read_rtf(data)
        case "7z" | "tar":
            from pipeline.reading.solid_archives import read_seven_zip, read_tar

            return read_seven_zip(data, passwords) if file_format == "7z" else read_tar(name, data)
