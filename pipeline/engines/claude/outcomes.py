"""Classifies the service's responses. Error messages can change, so the error code and the type count first."""

import re
from typing import Any

import orjson

from pipeline.domain.tasks import Outcome, Result, Usage
from pipeline.engines.claude.estimation import get_geo_price_multiplier

TRUNCATED_STOP_REASONS = ("max_tokens", "model_context_window_exceeded", "pause_turn")

# The first match holds. A code that matches nothing is classified by its error type.
_OUTCOMES_BY_CODE = (
    (re.compile(r"(?:document_text|request_json_values)_limit_exceeded|request_body_too_large.*"), Outcome.TOO_LONG),
    (re.compile(r"media_processing_failed"), Outcome.PDF_REJECTED),
    (re.compile(r"(?:ramp|schema_compilation_rate)_limit_exceeded"), Outcome.RATE_LIMITED),
    (re.compile(r"request_body_timeout|authorization_check_unavailable"), Outcome.API_ERROR),
    (
        # The organization, the workspace or a proxy is at fault, so every request fails until that is fixed.
        re.compile(
            r".*(?:spend_limit|billing|organization|workspace|user_profile|cmek|external_key|storage|region).*"
            r"|(?:claude_code|gcp_project|inference_geo|request_body_encoding|human_review|credential)_.*"
            r"|(?:approval|baa_confirmation|legal_attestation)_required|unsupported_charset"
        ),
        Outcome.ACCOUNT,
    ),
)
_OUTCOMES_BY_TYPE = {
    "authentication_error": Outcome.ACCOUNT,
    "billing_error": Outcome.ACCOUNT,
    "permission_error": Outcome.ACCOUNT,
    "not_found_error": Outcome.ACCOUNT,  # the model
    "request_too_large": Outcome.TOO_LONG,
    "overloaded_error": Outcome.OVERLOADED,
    "rate_limit_error": Outcome.RATE_LIMITED,
    "invalid_request_error": Outcome.INVALID,
}
_OUTCOMES_BY_STATUS = {
    **dict.fromkeys((401, 402, 403, 404), Outcome.ACCOUNT),
    400: Outcome.INVALID,
    413: Outcome.TOO_LONG,
    429: Outcome.RATE_LIMITED,
    529: Outcome.OVERLOADED,
}
# Without a code, an invalid request or a rate limit can mean any of these, and only the message distinguishes them.
_OUTCOMES_BY_MESSAGE = (
    (
        re.compile(
            r"credit balance|usage limits|spend limit|data retention|inference[_ ]geo|anthropic-workspace-id"
            r"|organization has been disabled|model identifier|on-demand throughput",
            re.IGNORECASE,
        ),
        Outcome.ACCOUNT,
    ),
    (
        re.compile(
            r"(?:prompt|input) is too long|maximum of \d+ (?:PDF pages|images)|context (?:limit|window)"
            r"|too (?:many images|much media)",
            re.IGNORECASE,
        ),
        Outcome.TOO_LONG,
    ),
    (re.compile(r"\bPDF\b"), Outcome.PDF_REJECTED),
)


def get_field(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def get_error_code(body: Any) -> str:
    return str(get_field(body, "error", "details", "error_code") or "")


def classify_error(body: Any, status: int | None = None) -> Result:
    # Vertex wraps some errors in a list, and Bedrock's message is at the top level.
    body = body[0] if isinstance(body, list) and body else body
    message = get_field(body, "error", "message") or get_field(body, "message")
    message = str(message or (f"HTTP {status}" if status else "no message"))
    code = get_error_code(body)
    outcome = next((outcome for pattern, outcome in _OUTCOMES_BY_CODE if pattern.fullmatch(code)), None)
    if outcome is None:
        outcome = _OUTCOMES_BY_TYPE.get(str(get_field(body, "error", "type")))
        outcome = outcome or _OUTCOMES_BY_STATUS.get(status or 0, Outcome.API_ERROR)
        if outcome in (Outcome.INVALID, Outcome.RATE_LIMITED):
            outcome = next((refined for pattern, refined in _OUTCOMES_BY_MESSAGE if pattern.search(message)), outcome)
    return Result(outcome=outcome, message=message)


def classify_message(message: Any) -> Result:
    if not isinstance(message, dict):
        return Result(outcome=Outcome.API_ERROR, message="the reply held no message")
    outcome, detail = Outcome.SUCCEEDED, ""
    match message.get("stop_reason"):
        case "refusal":
            outcome = Outcome.REFUSED
            detail = str(get_field(message, "stop_details", "explanation") or "the model declined to answer")
        case "schema_enforcement_failed":
            outcome = Outcome.SCHEMA_FAILED
        case "model_context_window_exceeded" if not message.get("content"):
            outcome = Outcome.TOO_LONG
        case reason if reason in TRUNCATED_STOP_REASONS:
            outcome = Outcome.CUT_OFF
    return Result(outcome=outcome, raw=orjson.dumps(message), message=detail, usage=_parse_usage(message.get("usage")))


def classify_batch_result(result: Any) -> Result:
    match get_field(result, "type"):
        case "succeeded":
            return classify_message(result.get("message"))
        case "errored":
            return classify_error(result.get("error"))
        case "expired":
            return Result(outcome=Outcome.EXPIRED)
        case "canceled":
            return Result(outcome=Outcome.CANCELED)
        case other:
            return Result(outcome=Outcome.INVALID, raw=orjson.dumps(result), message=f"unknown result type {other!r}")


def _parse_usage(usage: Any) -> Usage:
    return Usage(
        input_tokens=get_field(usage, "input_tokens") or 0,
        output_tokens=get_field(usage, "output_tokens") or 0,
        cache_write_tokens=get_field(usage, "cache_creation_input_tokens") or 0,
        cache_read_tokens=get_field(usage, "cache_read_input_tokens") or 0,
        thinking_tokens=get_field(usage, "output_tokens_details", "thinking_tokens") or 0,
        price_multiplier=get_geo_price_multiplier(get_field(usage, "inference_geo")),
    )
