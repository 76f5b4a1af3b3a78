"""The Message Batches API."""

import os
import re
from collections.abc import Callable, Generator, Iterator
from datetime import datetime
from itertools import chain
from typing import Any, BinaryIO
from urllib.parse import quote

import anthropic
import httpx2

from pipeline.domain.attempts import RemoteBatch
from pipeline.domain.engine import EncodedRequest
from pipeline.domain.engine_errors import (
    BatchesUnsupportedError,
    BatchNotFoundError,
    BatchTooLargeError,
    NotAcceptedError,
    RefusedError,
    ServiceUnavailableError,
    UploadTimeoutError,
)
from pipeline.domain.tasks import Outcome, Result
from pipeline.engines.claude.outcomes import classify_batch_result, classify_error, get_error_code
from pipeline.engines.claude.transport import (
    SHORT_TIMEOUT,
    RetryPredicate,
    Transport,
    is_transient,
    is_transient_without_effect,
    parse_json,
)

_BATCHES_PATH = "/v1/messages/batches"
_BODY_PREFIX, _BODY_SUFFIX = b'{"requests":[', b"]}"
_CHUNK_BYTES = 1 << 20
_SIZE_LIMIT_MESSAGE = re.compile(r"too (?:many|large)|at most \d|maximum|exceed", re.IGNORECASE)
_NO_ENDPOINT_STATUSES = (404, 405, 501)


class ClaudeBatchClient:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def encode_item(self, custom_id: str, request: EncodedRequest) -> bytes:
        return b',{"custom_id":"%b","params":%b}' % (custom_id.encode(), request.body)

    def create_batch(self, items: BinaryIO) -> str:
        size = len(_BODY_PREFIX) + items.seek(0, os.SEEK_END) - 1 + len(_BODY_SUFFIX)

        def post_items() -> Any:
            items.seek(1)  # after the first item's comma
            chunks = chain([_BODY_PREFIX], iter(lambda: items.read(_CHUNK_BYTES), b""), [_BODY_SUFFIX])
            return self._transport.post_json(_BATCHES_PATH, chunks, size)

        batch = self._call(post_items, _can_repeat_create, is_collection=True)
        if not isinstance(batch, dict) or not batch.get("id"):
            raise ServiceUnavailableError("The service's reply to a new batch held no id.")
        return str(batch["id"])

    def list_batches(self, page_size: int) -> Iterator[RemoteBatch]:
        query: dict[str, object] = {"limit": page_size}
        while True:
            batches, has_more = self._call(
                lambda: self._get(_BATCHES_PATH, _parse_page, query),
                _is_transient_or_not_found,
                is_collection="after_id" not in query,
            )
            yield from batches
            if not has_more or not batches:
                return
            query["after_id"] = batches[-1].id

    def get_batch(self, batch_id: str) -> RemoteBatch:
        return self._call(lambda: self._get(_get_path(batch_id), _parse_batch), _is_transient_or_not_found)

    def stream_results(self, batch_id: str) -> Generator[tuple[str, Result]]:
        # The SDK's `results()` would send the key to whatever address `results_url` names.
        path, options = _get_path(batch_id) + "/results", {"timeout": SHORT_TIMEOUT}
        response = self._call(
            lambda: self._transport.sdk.get(path, cast_to=httpx2.Response, stream=True, options=options),
            _is_transient_or_not_found,
        )
        try:
            for line in _split_lines(response.iter_bytes()):
                entry = parse_json(line)
                if isinstance(entry, dict) and isinstance(entry.get("custom_id"), str):
                    yield entry["custom_id"], self._transport.redact_secrets(classify_batch_result(entry.get("result")))
        except (anthropic.APIConnectionError, httpx2.HTTPError) as error:
            raise ServiceUnavailableError(f"The download of the results of {batch_id} was interrupted.") from error
        finally:
            response.close()

    def cancel_batch(self, batch_id: str) -> None:
        self._call(lambda: self._transport.post_json(_get_path(batch_id) + "/cancel", b"{}"), is_transient)

    def delete_batch(self, batch_id: str) -> None:
        self._call(lambda: self._transport.sdk.delete(_get_path(batch_id), cast_to=httpx2.Response), is_transient)

    def _get[T](self, path: str, parse: Callable[[Any], T], query: dict[str, object] | None = None) -> T:
        body = self._transport.get_json(path, query)
        try:
            return parse(body)
        except LookupError, TypeError, ValueError, AttributeError:
            origin = self._transport.origin
            raise ServiceUnavailableError(f"{origin} did not answer as the Anthropic API does.") from None

    def _call[T](self, call: Callable[[], T], is_retryable: RetryPredicate, *, is_collection: bool = False) -> T:
        """With `is_collection`, the path names no batch, so a 404 means that the endpoint does not exist."""
        try:
            return self._transport.call_with_retries(call, is_retryable)
        except anthropic.APIConnectionError as error:
            error_class = NotAcceptedError if is_transient_without_effect(error) else ServiceUnavailableError
            raise error_class(f"No answer from {self._transport.origin}: {error}") from None
        except anthropic.APIStatusError as error:
            raise self._convert_status_error(error, is_collection) from None
        except self._transport.sdk_errors as error:
            raise RefusedError(f"The credentials could not be used: {error}") from None

    def _convert_status_error(self, error: anthropic.APIStatusError, is_collection: bool) -> Exception:
        result = self._transport.redact_secrets(classify_error(error.body, error.status_code))
        message = f"The service answered {error.status_code}: {result.message}"
        if is_collection and error.status_code in _NO_ENDPOINT_STATUSES:
            return BatchesUnsupportedError(
                f"{self._transport.origin} has no Message Batches endpoint. {message.rstrip('.')}. Check the base URL "
                "or, for a gateway without batches, run with --now: it sends in real time, at twice the batch price."
            )
        if error.status_code == 404:
            return BatchNotFoundError(message)
        if _is_upload_timeout(error):
            return UploadTimeoutError(message)
        if result.outcome is Outcome.TOO_LONG or (
            result.outcome is Outcome.INVALID and _SIZE_LIMIT_MESSAGE.search(message)
        ):
            return BatchTooLargeError(message)
        if is_transient_without_effect(error):
            return NotAcceptedError(message, answered=True)
        return ServiceUnavailableError(message, answered=True) if is_transient(error) else RefusedError(message)


def _is_upload_timeout(error: BaseException) -> bool:
    return isinstance(error, anthropic.APIStatusError) and get_error_code(error.body) == "request_body_timeout"


def _can_repeat_create(error: BaseException) -> bool:
    return is_transient_without_effect(error) and not _is_upload_timeout(error)


def _is_transient_or_not_found(error: BaseException) -> bool:
    """A live batch can return 404 briefly, and under a scheduler the next poll is hours away."""
    return is_transient(error) or isinstance(error, anthropic.NotFoundError)


def _get_path(batch_id: str) -> str:
    return f"{_BATCHES_PATH}/{quote(batch_id, safe='')}"


def _parse_page(page: dict[str, Any]) -> tuple[list[RemoteBatch], bool]:
    return [_parse_batch(batch) for batch in page["data"]], page["has_more"]


def _parse_batch(batch: dict[str, Any]) -> RemoteBatch:
    return RemoteBatch(
        id=batch["id"],
        size=sum(batch["request_counts"].values()),
        created=datetime.fromisoformat(batch["created_at"]).timestamp(),
        ended=batch["processing_status"] == "ended",
        canceling=batch["processing_status"] == "canceling",
        archived=bool(batch.get("archived_at")),
    )


def _split_lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Split at line feeds only: a response may contain U+2028, which a text splitter treats as a line end."""
    remainder = b""
    for chunk in chunks:
        *lines, remainder = (remainder + chunk).split(b"\n")
        yield from lines
    yield remainder
