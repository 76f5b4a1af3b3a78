"""ZIP files. Nothing is unpacked to disk."""

import io
import zlib
from collections.abc import Iterator, Sequence
from zipfile import BadZipFile, ZipFile, ZipInfo

from pipeline.domain.documents import Reading, ReadingGap
from pipeline.reading import gaps, limits
from pipeline.reading.contents import Attachment, Contents
from pipeline.reading.gaps import UnreadableError
from pipeline.reading.ignored_files import is_ignored

_ENCRYPTED = 0x1
_AES = 99
UNPACK_ACTION = "Unpack it, and add the documents themselves."


def open_zip(data: bytes) -> ZipFile:
    """Open a ZIP file whose declared sizes are within the limits."""
    try:
        archive = ZipFile(io.BytesIO(data))
    except BadZipFile as error:
        raise UnreadableError(
            gaps.create_damaged_gap("The file is cut off or corrupt: its ZIP directory is missing.")
        ) from error
    entries = archive.infolist()
    check_archive_limits(len(entries), sum(entry.file_size for entry in entries), len(data))
    return archive


def check_archive_limits(entry_count: int, unpacked_size: int, packed_size: int) -> None:
    if entry_count > limits.MAX_INNER_FILE_COUNT:
        detail = f"It holds {entry_count:,} files; the limit is {limits.MAX_INNER_FILE_COUNT:,}."
        raise UnreadableError(gaps.too_large(detail, UNPACK_ACTION))
    if unpacked_size > limits.get_max_unpacked_size(packed_size):
        detail = (
            f"It unpacks to {limits.format_megabytes(unpacked_size)}, {unpacked_size // packed_size:,} times its size; "
            f"the limits are {limits.format_megabytes(limits.MAX_UNPACKED_BYTES)} "
            f"and {limits.MAX_EXPANSION_RATIO} times."
        )
        raise UnreadableError(gaps.too_large(detail, "If you trust it, unpack it or save it again in smaller parts."))


def extract_entry(archive: ZipFile, entry: ZipInfo, password: bytes | None = None) -> bytes:
    with archive.open(entry, pwd=password) as file:
        return file.read(entry.file_size)  # with no size, zipfile inflates up to 1 GiB before it checks


def read_archive(archive: ZipFile, passwords: Sequence[str]) -> Contents:
    return Contents(Reading(), _iterate_members(archive, passwords))


def _iterate_members(archive: ZipFile, passwords: Sequence[str]) -> Iterator[Attachment]:
    for entry in archive.infolist():
        name = entry.filename.replace("\\", "/")
        if not name.endswith("/") and not is_ignored(name):
            yield Attachment(name, _extract_member(archive, entry, passwords))


def _extract_member(archive: ZipFile, entry: ZipInfo, passwords: Sequence[str]) -> bytes | ReadingGap:
    if entry.compress_type == _AES:
        return gaps.create_encrypted_gap("The file is encrypted with AES, which is not read in a ZIP.")
    is_encrypted = entry.flag_bits & _ENCRYPTED
    for password in passwords if is_encrypted else [""]:
        try:
            return extract_entry(archive, entry, password.encode(errors="surrogateescape"))
        except NotImplementedError:
            return gaps.create_unsupported_gap("The file is packed by a method that is not read.", UNPACK_ACTION)
        except BadZipFile, zlib.error, EOFError, OSError, RuntimeError:
            continue  # a wrong password can pass the first check, and then looks like damage
    return (
        gaps.create_locked_gap(passwords) if is_encrypted else gaps.create_damaged_gap("Its packed bytes are corrupt.")
    )
