"""HTTP calls through the SDK, and the retry policy.

Bodies are written and read as bytes: building the SDK's typed objects would cost more CPU than the rest of a run.
"""

import json
import weakref
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import anthropic
import httpx2
import orjson
import tenacity

from pipeline.domain.clock import Clock
from pipeline.domain.tasks import Outcome, Result
from pipeline.engines.claude.outcomes import classify_error
from pipeline.engines.claude.sdk_clients import SdkClient

type RetryPredicate = Callable[[BaseException], bool]

SHORT_TIMEOUT = httpx2.Timeout(120, connect=10)
LONG_TIMEOUT = httpx2.Timeout(1800, connect=10)
_MAX_ATTEMPTS = 4
_MAX_DELAY_SECONDS = 60.0
_BACKOFF = tenacity.wait_exponential(multiplier=0.5, max=_MAX_DELAY_SECONDS) + tenacity.wait_random(0, 0.25)
_MIN_SECRET_LENGTH = 8


class Transport:
    def __init__(self, sdk_client: SdkClient, clock: Clock) -> None:
        self.sdk = sdk_client.client
        self.sdk_errors: tuple[type[Exception], ...] = (anthropic.AnthropicError, *sdk_client.credential_errors)
        self._secrets = [secret for secret in sdk_client.redacted_values if len(secret) >= _MIN_SECRET_LENGTH]
        self._clock = clock
        weakref.finalize(self, self.sdk.close)

    @property
    def origin(self) -> str:
        """The base URL without its path or any password."""
        url = self.sdk.base_url
        return f"{url.scheme}://{url.netloc.decode()}"

    def get_json(self, path: str, query: Mapping[str, object] | None = None) -> Any:
        options = {"params": query or {}, "timeout": SHORT_TIMEOUT}
        return parse_json(self.sdk.get(path, cast_to=httpx2.Response, options=options).content)

    def post_json(self, path: str, body: bytes | Iterator[bytes] | dict[str, Any], size: int | None = None) -> Any:
        headers = {"Content-Type": "application/json"} | ({"Content-Length": str(size)} if size else {})
        options = {"headers": headers, "timeout": LONG_TIMEOUT}
        payload = {"body" if isinstance(body, dict) else "content": body}
        return parse_json(self.sdk.post(path, cast_to=httpx2.Response, options=options, **payload).content)

    def call_with_retries[T](self, call: Callable[[], T], is_retryable: RetryPredicate) -> T:
        return tenacity.Retrying(
            retry=tenacity.retry_if_exception(lambda error: is_retryable(error) and not _forbids_retry(error)),
            stop=tenacity.stop_after_attempt(_MAX_ATTEMPTS),
            wait=_get_delay_seconds,
            sleep=self._clock.sleep,
            reraise=True,
        )(call)

    def redact_secrets(self, result: Result) -> Result:
        """A proxy may echo the key in its error, and messages are stored and published."""
        for secret in self._secrets:
            if secret in result.message:
                result = replace(result, message=result.message.replace(secret, "[key]"))
        return result


def parse_json(data: bytes) -> Any:
    """Return None for invalid JSON."""
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        try:
            # A model can emit half a surrogate pair, which orjson rejects; the response is billed nevertheless.
            return orjson.loads(json.dumps(json.loads(data), ensure_ascii=False).encode(errors="replace"))
        except ValueError:
            return None


def is_transient(error: BaseException) -> bool:
    if not isinstance(error, anthropic.APIStatusError):
        return isinstance(error, anthropic.APIConnectionError)
    if error.status_code >= 500 or _get_retry_header(error) == "true":
        return True
    outcome = classify_error(error.body, error.status_code).outcome
    return error.status_code in (408, 409, 429) and outcome is not Outcome.ACCOUNT


def is_transient_without_effect(error: BaseException) -> bool:
    """Return whether even a create can be repeated: the service rejected the call, or never received it."""
    if isinstance(error, anthropic.APIStatusError):
        return is_transient(error) and error.status_code < 500 and error.status_code not in (408, 409)
    return isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)


def _get_retry_header(error: anthropic.APIStatusError) -> str | None:
    header: str | None = error.response.headers.get("x-should-retry")
    return header


def _forbids_retry(error: BaseException) -> bool:
    return isinstance(error, anthropic.APIStatusError) and _get_retry_header(error) == "false"


def _get_delay_seconds(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    header = error.response.headers.get("retry-after", "") if isinstance(error, anthropic.APIStatusError) else ""
    return min(float(header), _MAX_DELAY_SECONDS) if header.isdecimal() else _BACKOFF(state)
