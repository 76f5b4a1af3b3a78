"""The Arrow schema of each published table, derived from its row type."""

import types
import typing
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, TypeAliasType

import pyarrow as pa

from pipeline.domain import rows
from pipeline.domain.manifest import FORMAT_VERSION, ChangeRow, PublishedFindingRow
from pipeline.domain.reviews import ReviewRow

ROW_TYPES: dict[str, type] = {
    "findings": PublishedFindingRow,
    "claims": rows.ClaimRow,
    "evidence": rows.EvidenceRow,
    "gaps": rows.GapRow,
    "documents": rows.DocumentRow,
    "items": rows.ItemRow,
    "subjects": rows.SubjectScoreRow,
    "changes": ChangeRow,
    "requests": rows.RequestRow,
    "reviews": ReviewRow,
}

_TIMESTAMP = pa.timestamp("us", tz="UTC")
_ARROW_TYPES = {
    str: pa.string(),
    int: pa.int64(),
    float: pa.float64(),
    bool: pa.bool_(),
    datetime: _TIMESTAMP,
}
# Rows are stored as JSON, so their annotations for these columns are `str` and `float`.
_SERIALIZED_COLUMNS = {
    **dict.fromkeys(("answer_date", "document_date", "value_date", "expires_on"), pa.date32()),
    "sent_at": _TIMESTAMP,
}


def derive_schema(row_type: type) -> pa.Schema:
    annotations = typing.get_type_hints(row_type)
    fields = [(name, _SERIALIZED_COLUMNS.get(name) or _get_arrow_type(hint)) for name, hint in annotations.items()]
    return pa.schema(fields, metadata={"citebatch.format_version": str(FORMAT_VERSION)})


def extend_schemas(text_columns: Mapping[str, Sequence[str]]) -> dict[str, pa.Schema]:
    """Return `SCHEMAS` with `text_columns`, by table, appended."""
    return {
        table: pa.schema([*schema, *((name, pa.string()) for name in text_columns.get(table, ()))], schema.metadata)
        for table, schema in SCHEMAS.items()
    }


def _get_arrow_type(annotation: Any) -> pa.DataType:
    if isinstance(annotation, TypeAliasType):
        return _get_arrow_type(annotation.__value__)
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is types.UnionType:
        (member,) = set(arguments) - {types.NoneType}
        return _get_arrow_type(member)
    if origin is list:
        return pa.list_(_get_arrow_type(arguments[0]))
    return _ARROW_TYPES[str if origin is Literal else annotation]


SCHEMAS = {name: derive_schema(row_type) for name, row_type in ROW_TYPES.items()}
