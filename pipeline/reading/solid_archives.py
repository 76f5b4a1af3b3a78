"""7z, tar and single compressed files, which can only be unpacked sequentially. Nothing is written to disk."""

import bz2
import gzip
import io
import lzma
import posixpath
import tarfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from compression import zstd
from typing import Any

from pipeline.domain.documents import Reading
from pipeline.reading import gaps, limits
from pipeline.reading.archive import UNPACK_ACTION, check_archive_limits
from pipeline.reading.contents import Attachment, Contents
from pipeline.reading.gaps import UnreadableError
from pipeline.reading.ignored_files import is_ignored

_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
}
_CORRUPT = gaps.create_damaged_gap("The archive is cut off or corrupt.")
_TAR_MAGIC = slice(257, 262)


def read_tar(name: str, data: bytes) -> Contents:
    content = data if data[_TAR_MAGIC] == b"ustar" else _decompress(data)
    if content[_TAR_MAGIC] != b"ustar" and not name.lower().endswith((".tgz", ".tar.gz")):
        return Contents(Reading(), [Attachment(posixpath.splitext(posixpath.basename(name))[0], content)])
    return Contents(Reading(), _iterate_tar_members(content, len(data)))


def read_seven_zip(data: bytes, passwords: Sequence[str]) -> Contents:
    from py7zr import PasswordRequired, SevenZipFile, UnsupportedCompressionMethodError
    from py7zr.io import BytesIOFactory

    is_encrypted = False
    for password in (None, *passwords):
        members = BytesIOFactory(limits.MAX_UNPACKED_BYTES)
        try:
            with SevenZipFile(io.BytesIO(data), password=password) as archive:
                entries = archive.list()
                check_archive_limits(len(entries), sum(entry.uncompressed or 0 for entry in entries), len(data))
                archive.extractall(factory=members)
        except PasswordRequired:
            is_encrypted = True
        except UnsupportedCompressionMethodError as error:
            raise UnreadableError(
                gaps.create_unsupported_gap("It is packed by a method that is not read.", UNPACK_ACTION)
            ) from error
        except UnreadableError, MemoryError:
            raise
        except Exception as error:  # a wrong password yields garbage, on which any decoder may fail
            if not is_encrypted:
                raise UnreadableError(_CORRUPT) from error
        else:
            for member in members.products.values():
                member.seek(0)
            attachments = (
                Attachment(name, member.read()) for name, member in members.products.items() if not is_ignored(name)
            )
            return Contents(Reading(), attachments)
    raise UnreadableError(gaps.create_locked_gap(passwords))


def _decompress(data: bytes) -> bytes:
    """These formats do not state their size, so it is measured first, without keeping the output."""
    open_stream = next(opener for magic, opener in _DECOMPRESSORS.items() if data.startswith(magic))
    try:
        with open_stream(io.BytesIO(data), "rb") as stream:
            size = 0
            while chunk := stream.read(2**20):
                check_archive_limits(1, size := size + len(chunk), len(data))
            stream.seek(0)
            return bytes(stream.read())
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
        raise UnreadableError(_CORRUPT) from error


def _iterate_tar_members(content: bytes, packed_size: int) -> Iterator[Attachment]:
    unpacked_size = 0
    try:
        with tarfile.open(fileobj=io.BytesIO(content), mode="r:", errors="replace") as archive:
            for entry_count, member in enumerate(archive, 1):
                check_archive_limits(entry_count, unpacked_size := unpacked_size + member.size, packed_size)
                name = member.name.removeprefix("./")
                if member.issym() and not is_ignored(name):
                    yield Attachment(name, gaps.create_unsupported_gap("It is a symbolic link.", UNPACK_ACTION))
                elif not is_ignored(name) and (file := archive.extractfile(member)):
                    yield Attachment(name, file.read())
            # tarfile stops silently at a corrupt header; an intact archive has only zero blocks left.
            if archive.offset >= len(content) or content[archive.offset :].strip(b"\0"):
                raise UnreadableError(_CORRUPT)
    except tarfile.TarError as error:
        raise UnreadableError(_CORRUPT) from error
