"""Assembles a Parquet file from row groups that were encoded separately.

Arrow cannot copy a row group between files without decoding and compressing it again, which costs ten times as much
as this. Pages do not depend on their position, so only the footer is written here: `FileMetaData` of parquet.thrift,
in the Thrift compact protocol.
"""

import struct
from collections.abc import Iterable, Mapping, Sequence
from itertools import batched
from typing import Any, BinaryIO

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

ROWS_PER_GROUP = 4096

_MAGIC = b"PAR1"
_LENGTH = struct.Struct("<I")
_HIGH_CARDINALITY = {"finding_id", "claim_id", "evidence_id", "text", "reason", "quote", "text_before", "text_after"}
_PHYSICAL_TYPES = {"BOOLEAN": 0, "INT32": 1, "INT64": 2, "DOUBLE": 5, "BYTE_ARRAY": 6}
_ENCODINGS = {"PLAIN": 0, "RLE": 3, "RLE_DICTIONARY": 8}
_ZSTD = 6
_I32, _I64, _BINARY, _LIST, _STRUCT = 5, 6, 8, 9, 12  # Thrift type ids
_STOP = b"\0"


def encode_rows(rows: Sequence[Mapping[str, Any]], schema: pa.Schema) -> bytes:
    """Encode `rows`, whose dates are ISO strings, as one row group. Keys that `schema` lacks are ignored."""
    array = pa.array(rows, pa.struct(get_text_date_schema(schema)))
    return encode_table(pa.Table.from_struct_array(array).cast(schema))


def encode_table(table: pa.Table) -> bytes:
    """Return the length of a JSON index of the column chunks, the index, and a Parquet file that holds them."""
    if not table.num_rows:
        return b""
    sink, collected = pa.BufferOutputStream(), list[pq.FileMetaData]()
    pq.write_table(
        table,
        sink,
        row_group_size=table.num_rows,
        compression="zstd",
        use_dictionary=[name for name in table.column_names if name not in _HIGH_CARDINALITY],
        write_statistics=["subject"],  # the sort order, so the only column by which a reader can skip row groups
        store_schema=False,
        metadata_collector=collected,
    )
    group = collected[0].row_group(0)
    chunks = {field.name: _describe_chunk(field, group.column(index)) for index, field in enumerate(table.schema)}
    index = orjson.dumps([table.num_rows, chunks])
    return b"".join([_LENGTH.pack(len(index)), index, sink.getvalue()])


def get_text_date_schema(schema: pa.Schema) -> pa.Schema:
    return pa.schema([field.with_type(pa.string()) if field.type == pa.date32() else field for field in schema])


class ParquetAssembler:
    def __init__(self, file: BinaryIO, schema: pa.Schema) -> None:
        self.row_count = 0
        self._file = file
        self._schema = schema
        self._column_names = schema.names
        self._offset = file.write(_MAGIC)
        self._row_groups: list[bytes] = []

    def add_rows(self, rows: Iterable[Mapping[str, Any]]) -> None:
        for batch in batched(rows, ROWS_PER_GROUP, strict=False):
            self.add_row_group(encode_rows(batch, self._schema))

    def add_row_group(self, *parts: bytes) -> None:
        """`parts` are results of `encode_table` for the same rows, which together have every column."""
        if not parts[0]:
            return
        chunks: dict[str, tuple[memoryview, list[Any]]] = {}
        for part in parts:
            index_end = _LENGTH.size + _LENGTH.unpack_from(part)[0]
            row_count, descriptions = orjson.loads(part[_LENGTH.size : index_end])
            content = memoryview(part)[index_end:]
            chunks |= {name: (content, description) for name, description in descriptions.items()}
        columns, total_size = [], 0
        for name in self._column_names:
            content, (start, size, uncompressed_size, dictionary_size, prefix, suffix) = chunks[name]
            offsets = _encode_integer(2, self._offset + dictionary_size)  # 9: data_page_offset
            if dictionary_size:
                offsets += _encode_integer(2, self._offset)  # 11: dictionary_page_offset
            columns.append(bytes.fromhex(prefix) + offsets + bytes.fromhex(suffix))
            self._offset += self._file.write(content[start : start + size])
            total_size += uncompressed_size
        sizes = _encode_integer(1, total_size) + _encode_integer(1, row_count)
        self._row_groups.append(_encode_list(1, _STRUCT, columns) + sizes + _STOP)
        self.row_count += row_count

    def finish(self) -> None:
        """Write the footer of an empty file of this schema, with its num_rows and row_groups replaced."""
        sink = pa.BufferOutputStream()
        pq.ParquetWriter(sink, self._schema).close()
        empty_footer = sink.getvalue().to_pybytes()[len(_MAGIC) : -_LENGTH.size - len(_MAGIC)]
        before, _, after = empty_footer.rpartition(_encode_integer(1, 0) + _encode_list(1, _STRUCT, []))
        footer = before + _encode_integer(1, self.row_count) + _encode_list(1, _STRUCT, self._row_groups) + after
        self._file.write(footer + _LENGTH.pack(len(footer)) + _MAGIC)


def _describe_chunk(field: pa.Field, chunk: pq.ColumnChunkMetaData) -> list[int | str]:
    """Return the chunk's position and sizes, and its `ColumnChunk` before and after the page offsets, in hex."""
    start = chunk.dictionary_page_offset if chunk.has_dictionary_page else chunk.data_page_offset
    path = [field.name, "list", "element"] if pa.types.is_list(field.type) else [field.name]
    prefix = [
        _encode_integer(2, 0),  # 2: file_offset, which is deprecated
        _encode_field(1, _STRUCT),  # 3: meta_data, whose fields 1 to 7 follow
        _encode_integer(1, _PHYSICAL_TYPES[chunk.physical_type], _I32),
        _encode_list(1, _I32, [_encode_varint(2 * _ENCODINGS[name]) for name in chunk.encodings]),
        _encode_list(1, _BINARY, [_encode_binary(name.encode()) for name in path]),
        _encode_integer(1, _ZSTD, _I32),
        _encode_integer(1, chunk.num_values),
        _encode_integer(1, chunk.total_uncompressed_size),
        _encode_integer(1, chunk.total_compressed_size),
    ]
    suffix = [_STOP, _STOP]
    if chunk.is_stats_set and (statistics := chunk.statistics).has_min_max:
        suffix[:0] = [
            _encode_field(1 if chunk.has_dictionary_page else 3, _STRUCT),  # 12: statistics
            _encode_integer(3, statistics.null_count),
            _encode_field(2, _BINARY) + _encode_binary(statistics.max_raw),
            _encode_field(1, _BINARY) + _encode_binary(statistics.min_raw),
            _STOP,
        ]
    sizes = [chunk.total_compressed_size, chunk.total_uncompressed_size, chunk.data_page_offset - start]
    return [start, *sizes, b"".join(prefix).hex(), b"".join(suffix).hex()]


def _encode_field(id_delta: int, type_id: int) -> bytes:
    """`id_delta` is the difference between this field's id and the previous one's."""
    return (id_delta << 4 | type_id).to_bytes()


def _encode_integer(id_delta: int, value: int, type_id: int = _I64) -> bytes:
    return _encode_varint(2 * value, id_delta << 4 | type_id)  # 2 * value is the zigzag encoding of a value >= 0


def _encode_list(id_delta: int, item_type_id: int, items: Sequence[bytes]) -> bytes:
    header = (min(len(items), 15) << 4 | item_type_id).to_bytes()
    length = _encode_varint(len(items)) if len(items) >= 15 else b""
    return b"".join([_encode_field(id_delta, _LIST), header, length, *items])


def _encode_binary(value: bytes) -> bytes:
    return _encode_varint(len(value)) + value


def _encode_varint(value: int, *prefix: int) -> bytes:
    encoded = [*prefix]
    while value > 0x7F:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)
