"""The pydantic model of a job's keys. It derives from the `Job` record, which declares each key and its default."""

import dataclasses
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator, create_model

from pipeline.config.columns import normalize_text
from pipeline.config.times import parse_as_of, parse_due, parse_duration, parse_timezone
from pipeline.domain.job import Job, Price, Thresholds
from pipeline.domain.questions import Question
from pipeline.storage.paths import is_url

BACKSLASH_FIX = "In double quotes a backslash starts an escape. Write the path with / or put it in single quotes."
# The fields of `Job` that are computed from its keys.
DERIVED_FIELDS = frozenset({"name", "path", "own_files", "document_table", "document_paths"})


def _parse_location(value: object) -> str:
    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(value, str) or not value.strip():
        raise ValueError("Give one path, in quotes.")
    if re.search(r"[\x00-\x1f]", value):
        raise ValueError(BACKSLASH_FIX)
    if os.name != "nt" and re.match(r"[A-Za-z]:[\\/]|\\\\", value):
        raise ValueError("That is a Windows path. Give a path on this machine, preferably relative to the job file.")
    return value.strip()


def _parse_local_path(value: object) -> str:
    path = _parse_location(value)
    if is_url(path):
        raise ValueError("Give a path on a local disk, not a URL.")
    return path


def _parse_documents(value: object) -> str | list[str] | dict[str, str]:
    if isinstance(value, list | tuple) and value:
        return [_parse_location(path) for path in value]
    if not isinstance(value, Mapping):
        return _parse_location(value)
    options = {key: option for key, option in value.items() if key != "table" and option is not None}
    are_names = all(isinstance(option, str) and option.strip() for option in options.values())
    if "table" not in value or not {"text"} <= options.keys() <= {"text", "id", "sheet"} or not are_names:
        raise ValueError(
            'Name the file and its columns: {table = "tickets.csv", text = "body", id = "ticket"}. '
            "id is optional, as is sheet, the worksheet of a workbook."
        )
    return options | {"table": _parse_location(value["table"])}


def _parse_questions(value: object) -> str | Sequence[object]:
    if isinstance(value, str) and value.rstrip().endswith("?"):
        raise ValueError("One text is taken for a sheet's path. Put a question in a list.")
    if isinstance(value, str | os.PathLike):
        return _parse_local_path(value)
    if isinstance(value, list | tuple) and value and all(isinstance(item, str | Mapping | Question) for item in value):
        return value
    raise ValueError("Give the path of a CSV or XLSX sheet, a list of questions, or one [[questions]] table for each.")


def _parse_share(value: object) -> float:
    text = str(value).replace(" ", "")
    with suppress(ValueError, ZeroDivisionError):
        is_plain = re.fullmatch(r"[\d./]+%?", text)
        if is_plain and 0 <= (share := Fraction(text.removesuffix("%")) / (100 if text.endswith("%") else 1)) <= 1:
            return float(share)
    raise ValueError('Give a share from 0 to 1, such as 0.95, "95%" or "38/40".')


def _normalize_number(value: object) -> object:
    if isinstance(value, bool) or (isinstance(value, str) and not re.fullmatch(r"\$?\d+(?:\.\d\d?)?", value.strip())):
        raise ValueError("Give a number, without quotes.")
    return value.strip().removeprefix("$") if isinstance(value, str) else value


def _normalize_literal(value: object) -> object:
    return re.sub(r"[ -]", "_", value.strip().lower()) if isinstance(value, str) else value


def _parse_identifier(value: object) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"\S+", value.strip()):
        raise ValueError("Give a name in quotes, with no spaces in it.")
    return value.strip()


def _derive_model(record: Any, field_types: Mapping[str, Any]) -> type[BaseModel]:
    """Returns a model with the fields of `record`. A field has its declared type unless `field_types` has another."""
    fields: dict[str, Any] = {}
    for field in dataclasses.fields(record):
        field_type = field_types.get(field.name, field.type)
        if any(get_origin(member) is Literal for member in (field_type, *get_args(field_type))):
            field_type = Annotated[field_type, BeforeValidator(_normalize_literal)]
        if field.name not in DERIVED_FIELDS:
            fields[field.name] = (field_type, ... if record is Price else None)
    return create_model(f"{record.__name__}Keys", __config__=ConfigDict(extra="forbid"), **fields)


def _build_table_type(record: Any, model: type[BaseModel]) -> Any:
    """The type of a TOML table that `model` validates, and that becomes a `record`."""
    return Annotated[
        model,
        BeforeValidator(lambda value: dataclasses.asdict(value) if isinstance(value, record) else value),
        AfterValidator(lambda keys: record(**dict(keys))),
    ]


_Identifier = Annotated[str, PlainValidator(_parse_identifier)]
_Share = Annotated[float, PlainValidator(_parse_share)]
_Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(_normalize_number)]
_Count = Annotated[int, Field(ge=1), BeforeValidator(_normalize_number)]
_SingleLine = Annotated[str, Field(pattern=r"^[^\x00-\x1f]*$"), AfterValidator(lambda text: text.strip() or None)]

PriceKeys = _derive_model(Price, {field.name: _Dollars for field in dataclasses.fields(Price)})
ThresholdKeys = _derive_model(Thresholds, {field.name: _Share | None for field in dataclasses.fields(Thresholds)})
_Price = _build_table_type(Price, PriceKeys)
JobKeys = _derive_model(
    Job,
    {
        "documents": Annotated[Any, PlainValidator(_parse_documents)],
        "questions": Annotated[Any, PlainValidator(_parse_questions)],
        "output": Annotated[str, PlainValidator(_parse_location)],
        "instructions": Annotated[str, AfterValidator(lambda text: normalize_text(text).strip())],
        "prices": dict[str, _Price],  # type: ignore[valid-type]
        "model_ids": dict[str, _Identifier],
        "thresholds": _build_table_type(Thresholds, ThresholdKeys),
        "daily_budget_usd": _Dollars,
        "inference_geo": Annotated[str, PlainValidator(lambda value: _parse_identifier(value).lower())],
        "timezone": Annotated[Any, PlainValidator(parse_timezone)],
        "due": Annotated[Any, PlainValidator(parse_due)],
        "as_of": Annotated[Any, PlainValidator(parse_as_of)],
    }
    | dict.fromkeys(("metadata", "examples", "state"), Annotated[str, PlainValidator(_parse_local_path)])
    | dict.fromkeys(("model", "check_model", "fallback_model", "cluster", "workspace_id"), _Identifier)
    | dict.fromkeys(("every", "resend_after"), Annotated[Any, PlainValidator(parse_duration)])
    | dict.fromkeys(("concurrency", "keep_runs", "sign_offs"), _Count)
    | dict.fromkeys(("min_coverage", "max_disagreement"), _Share)
    | dict.fromkeys(("link_base", "title", "compare_to"), _SingleLine),
)
