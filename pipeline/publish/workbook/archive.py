"""Writes a ZIP archive from separately compressed chunks, so that a cached chunk is copied and not compressed again.

`zipfile` accepts only uncompressed data. Deflate blocks that end on a flush can be concatenated, and so can their
checksums. The record layouts are those of PKWARE's APPNOTE, sections 4.3.7, 4.3.12 and 4.3.16, without ZIP64.
"""

import struct
from collections.abc import Iterable
from typing import BinaryIO

from isal import isal_zlib

MAX_MEMBER_BYTES = 2**29  # uncompressed; seven such members still fit the 32-bit offsets

CHUNK_HEADER = struct.Struct("<III")  # row count, CRC-32, uncompressed size
_FINAL_BLOCK = b"\x03\x00"
_VERSION, _DEFLATE, _DATE = 20, 8, 0x21  # 1980-01-01, so that equal content gives equal bytes


def compress_chunk(data: bytes, row_count: int = 0) -> bytes:
    compressor = isal_zlib.compressobj(1, wbits=-15)
    header = CHUNK_HEADER.pack(row_count, isal_zlib.crc32(data), len(data))
    return header + compressor.compress(data) + compressor.flush(isal_zlib.Z_FULL_FLUSH)


class ChunkArchive:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._directory: list[bytes] = []

    def add_member(self, name: str, chunks: Iterable[bytes]) -> None:
        """`chunks` are results of `compress_chunk`."""
        file, encoded_name = self._file, name.encode("ascii")
        header_offset, header_size = file.tell(), 30 + len(encoded_name)
        file.write(bytes(header_size))
        checksum = size = 0
        for chunk in chunks:
            _, chunk_checksum, chunk_size = CHUNK_HEADER.unpack_from(chunk)
            checksum, size = isal_zlib.crc32_combine(checksum, chunk_checksum, chunk_size), size + chunk_size
            file.write(memoryview(chunk)[CHUNK_HEADER.size :])
        file.write(_FINAL_BLOCK)
        end_offset = file.tell()
        sizes = end_offset - header_offset - header_size, size
        fields = struct.pack("<5H3I2H", _VERSION, 0, _DEFLATE, 0, _DATE, checksum, *sizes, len(encoded_name), 0)
        file.seek(header_offset)
        file.write(b"PK\x03\x04" + fields + encoded_name)
        file.seek(end_offset)
        attributes = struct.pack("<3H2I", 0, 0, 0, 0, header_offset)
        self._directory.append(b"PK\x01\x02" + struct.pack("<H", _VERSION) + fields + attributes + encoded_name)

    def finish(self) -> None:
        directory, count, offset = b"".join(self._directory), len(self._directory), self._file.tell()
        self._file.write(
            directory + b"PK\x05\x06" + struct.pack("<4H2IH", 0, 0, count, count, len(directory), offset, 0)
        )
