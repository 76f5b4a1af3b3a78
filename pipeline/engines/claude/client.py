"""The Messages API, in real time."""

import json
from typing import Any

import anthropic
import orjson

from pipeline.domain.engine import EncodedRequest
from pipeline.domain.tasks import Check, Outcome, Result
from pipeline.engines.claude.batch_client import ClaudeBatchClient
from pipeline.engines.claude.outcomes import classify_error, classify_message
from pipeline.engines.claude.providers import Provider
from pipeline.engines.claude.requests import move_schema_to_prompt
from pipeline.engines.claude.transport import (
    LONG_TIMEOUT,
    Transport,
    is_transient,
    is_transient_without_effect,
    parse_json,
)

_MAX_NON_STREAMING_TOKENS = 21_333  # the SDK's limit: a longer response can outlast an idle connection
# After a gateway's error, or an error event in a stream that began with 200, the model may have run and been billed.
_POSSIBLY_BILLED_STATUSES = (200, 502, 504)


class ClaudeClient:
    def __init__(self, transport: Transport, provider: Provider) -> None:
        self.transport = transport
        self.batch_client = ClaudeBatchClient(transport) if provider.is_first_party_api else None
        self._provider = provider
        self._models_without_output_format: set[str] = set()

    def send_request(self, request: EncodedRequest) -> Result:
        is_check, model = isinstance(request.task, Check), request.task.model
        if not (is_check and model in self._models_without_output_format):
            result = self._send_body(request.body, request.max_usage.output_tokens)
            if not (is_check and self._is_output_format_rejected(result)):
                return result
            self._models_without_output_format.add(model)
        return self._send_body(move_schema_to_prompt(request.body), request.max_usage.output_tokens)

    def _is_output_format_rejected(self, result: Result) -> bool:
        """A cloud may lack structured outputs for a model that has them at Anthropic."""
        is_rejected = result.outcome is Outcome.INVALID and "output_config.format" in result.message
        return is_rejected and not self._provider.is_first_party_api

    def _send_body(self, body: bytes, max_tokens: int) -> Result:
        post = self._stream_message if max_tokens > _MAX_NON_STREAMING_TOKENS else self._post_message
        try:
            message = self.transport.call_with_retries(lambda: post(body), _is_transient_and_unbilled)
        except anthropic.APIStatusError as error:
            return self.transport.redact_secrets(_classify_status_error(error))
        except anthropic.APIConnectionError as error:
            outcome = Outcome.NOT_CREATED if is_transient_without_effect(error) else Outcome.INTERRUPTED
            return Result(outcome=outcome, message=str(error))
        except self.transport.sdk_errors as error:
            detail = f"The credentials could not be used: {error}"
            return self.transport.redact_secrets(Result(outcome=Outcome.ACCOUNT, message=detail))
        if not message:
            detail = f"{self.transport.origin} did not answer as the Anthropic API does."
            return Result(outcome=Outcome.INTERRUPTED, message=detail)
        return classify_message(message)

    def _post_message(self, body: bytes) -> Any:
        return self.transport.post_json("/v1/messages", body if self._provider.accepts_raw_body else orjson.loads(body))

    def _stream_message(self, body: bytes) -> Any:
        """Return None unless the stream delivers a complete message."""
        with self.transport.sdk.messages.stream(**orjson.loads(body), timeout=LONG_TIMEOUT) as stream:
            try:
                message = stream.get_final_message()
            except AssertionError, RuntimeError:  # the SDK's errors for a stream without events, or out of order
                return None
        return parse_json(json.dumps(message.to_dict(warnings=False)).encode()) if message.stop_reason else None


def _classify_status_error(error: anthropic.APIStatusError) -> Result:
    if error.status_code in _POSSIBLY_BILLED_STATUSES:
        detail = classify_error(error.body).message if error.status_code == 200 else f"HTTP {error.status_code}"
        return Result(outcome=Outcome.INTERRUPTED, message=detail)
    result = classify_error(error.body, error.status_code)
    if result.outcome is Outcome.INVALID and is_transient(error):
        return Result(outcome=Outcome.API_ERROR, message=result.message)
    return result


def _is_transient_and_unbilled(error: BaseException) -> bool:
    if isinstance(error, anthropic.APIStatusError):
        return is_transient(error) and error.status_code not in _POSSIBLY_BILLED_STATUSES
    return is_transient_without_effect(error)
