"""Validates a job's keys, and turns each pydantic error into a message that names the key, its value and the fix."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from pydantic import ValidationError

from pipeline.config.faults import ErrorCollector, find_nearest_name
from pipeline.config.keys import BACKSLASH_FIX, JobKeys, PriceKeys, ThresholdKeys
from pipeline.domain.questions import Question

_FIXES = {
    "literal_error": "Give {expected}.",
    "greater_than_equal": "Give {ge:g} or more.",
    "bool": "Give true or false.",
    "int": "Give a whole number.",
    "float": "Give a number.",
    "finite": "Give a number.",
    "string_pattern_mismatch": f"Give one line of text. {BACKSLASH_FIX}",
    "string": "Give text, in quotes.",
    "value_error": "{error}",
}
_TABLE_FORMS = {
    "prices": 'Give a table for each model: [prices."model-id"], then input and output in dollars per million tokens.',
    "thresholds": "Give a table: [thresholds], then for example accuracy = 0.95.",
    "model_ids": 'Give a table: [model_ids], then "model-name" = "the id at the provider".',
}
_SYNONYMS = {
    "documents": ("docs", "files", "folder", "directory", "input", "inputs", "source", "sources", "table"),
    "instructions": ("prompt", "system", "system_prompt"),
    "due": ("deadline",),
    "every": ("schedule", "interval"),
    "daily_budget_usd": ("budget", "max_cost"),
    "concurrency": ("workers", "threads"),
    "sign_offs": ("reviewers", "approvals"),
    "compare_to": ("baseline",),
    "title": ("name",),
    "as_of": ("today", "date"),
}


def validate_keys(table: Mapping[str, object], origins: Mapping[str, str], faults: ErrorCollector) -> dict[str, Any]:
    """Returns the parsed value of each valid key. An invalid key adds a fault that starts with `origins[key]`."""
    try:
        keys = JobKeys.model_validate(table)
    except ValidationError as validation_error:
        errors = validation_error.errors()
        for error in errors:
            faults.add(f"{origins[str(error['loc'][0])]}: {_describe_error(error)}")
        invalid_keys = {error["loc"][0] for error in errors}
        keys = JobKeys.model_validate({key: value for key, value in table.items() if key not in invalid_keys})
    return {key: value for key, value in keys if value is not None}


def describe_misplaced_key(key: str) -> str:
    return f"{key} is a key of the job, but it stands under a [table] heading. Move it above the first heading."


def format_value(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)
    return text if len(text) <= 80 else text[:77] + "..."


def _describe_error(error: Mapping[str, Any]) -> str:
    error_type, (*parents, key) = error["type"], error["loc"]
    name = ".".join(map(str, error["loc"]))
    if error_type == "extra_forbidden":
        if parents and key in JobKeys.model_fields:
            return describe_misplaced_key(key)
        if parents[:1] == ["prices"] and isinstance(error["input"], dict):
            return f"{name} is not a price. {_TABLE_FORMS['prices']}"
        model = JobKeys if not parents else PriceKeys if parents[0] == "prices" else ThresholdKeys
        return f'unknown key "{name}". {_suggest_key(key.lower().replace("-", "_"), model.model_fields)}'
    fix = _FIXES.get(error_type) or _FIXES.get(error_type.partition("_")[0])
    fix = fix.format_map(error.get("ctx", {})) if fix else _TABLE_FORMS.get(error["loc"][0], error["msg"])
    if error_type == "missing":
        return f"{name} is missing. {fix}"
    return f"{name} = {format_value(error['input'])} is not valid. {fix}"


def _suggest_key(key: str, known_keys: Collection[str]) -> str:
    """Suggests a key only for a synonym, a misspelling or a shared word, and otherwise lists the known keys."""
    if key.endswith("api_key"):
        return "A job holds no credentials. Set the environment variable ANTHROPIC_API_KEY."
    words = set(key.split("_"))
    related_keys = [known for known in known_keys if known in words or (len(key) > 4 and key in known.split("_"))]
    suggestion = (
        next((known for known, synonyms in _SYNONYMS.items() if key in synonyms and known in known_keys), None)
        or find_nearest_name(key, known_keys, cutoff=0.8)
        or next((known for known in known_keys if sorted(known) == sorted(key)), None)
        or find_nearest_name(key, related_keys)
    )
    if suggestion:
        return f'The nearest known one is "{suggestion}".'
    if key in Question.__dataclass_fields__:
        return "It is a key of a question. Move it under a [[questions]] heading, or into the question sheet."
    return f"Remove it, or use one of: {', '.join(sorted(known_keys))}."
