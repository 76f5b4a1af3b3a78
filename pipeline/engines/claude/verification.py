"""Confirms the job's models with `GET /v1/models/{id}`, before any request is billed."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import quote

import anthropic

from pipeline.domain import events
from pipeline.domain.job import Job
from pipeline.engines.claude.models import ModelCatalog
from pipeline.engines.claude.outcomes import classify_error, get_field
from pipeline.engines.claude.providers import get_provider_model_id
from pipeline.engines.claude.transport import Transport
from pipeline.errors import UsageError


def verify_models(job: Job, transport: Transport, catalog: ModelCatalog, *, batch: bool) -> None:
    """Raise `UsageError` for an unusable model, and record the limits of the others in `catalog`.

    A model stays unverified if the endpoint is absent or failing: a gateway need not have it.
    """
    descriptions: dict[str, dict[str, Any]] = {}
    not_found_messages: dict[str, str] = {}
    requirements = get_required_capabilities(job, batch=batch)
    for model in requirements:
        path = f"/v1/models/{quote(get_provider_model_id(job, model), safe='')}"
        try:
            description = transport.call_with_retries(partial(transport.get_json, path), _is_busy)
        except anthropic.NotFoundError as error:
            not_found_messages[model] = classify_error(error.body).message
        except transport.sdk_errors:
            break
        else:
            if get_field(description, "type") == "model":
                descriptions[model] = description
    for model, message in not_found_messages.items():
        has_endpoint = bool(descriptions) or message.startswith("model:")
        if has_endpoint and not _can_count_tokens(transport, get_provider_model_id(job, model)):
            hint = f' Did you mean "{model.replace(".", "-")}"?' if "." in model else " Check its spelling."
            raise UsageError(f"The service has no model {_describe_setting(job, model)}; nothing was sent.{hint}")
    for model, description in descriptions.items():
        _check_lifecycle(job, model, description)
        _check_capabilities(job, model, description.get("capabilities"), requirements[model])
        _record_limits(catalog, model, description)


def _is_busy(error: BaseException) -> bool:
    return isinstance(error, anthropic.APIStatusError) and error.status_code in (429, 500, 503, 529)


def get_required_capabilities(job: Job, *, batch: bool) -> dict[str, set[str]]:
    common = {"batch"} if batch else set()
    for_asks = common | {"citations"} | ({"pdf_input"} if job.send_as == "pdf" else set())
    requirements: dict[str, set[str]] = defaultdict(set)
    for model in (job.model, job.fallback_model, job.check_model if job.screen or job.second_read else None):
        if model:
            requirements[model] |= for_asks
    if job.check:
        requirements[job.check_model] |= common | {"structured_outputs"}
    return requirements


def _can_count_tokens(transport: Transport, model_id: str) -> bool:
    """A gateway may serve an alias that the models endpoint behind it does not know. Counting tokens is free."""
    with suppress(*transport.sdk_errors):
        body = {"model": model_id, "messages": [{"role": "user", "content": "Hello"}]}
        return get_field(transport.post_json("/v1/messages/count_tokens", body), "input_tokens") is not None
    return False


def _describe_setting(job: Job, model: str) -> str:
    key = next(key for key in ("model", "check_model", "fallback_model") if getattr(job, key) == model)
    return f'"{model}" (job key {key})'


def _check_lifecycle(job: Job, model: str, description: dict[str, Any]) -> None:
    setting, retires_at = _describe_setting(job, model), description.get("retires_at")
    if description.get("lifecycle") == "retired":
        raise UsageError(f"The model {setting} is retired; nothing was sent. Choose a current model.")
    if retires_at or description.get("lifecycle") == "deprecated":
        schedule = f"retires on {str(retires_at)[:10]}" if retires_at else "is deprecated"
        message = f"The model {setting} {schedule}. `citebatch plan` shows the cost of changing it."
        events.log_warning("model_retiring", message, model=model, retires_at=retires_at)


def _check_capabilities(job: Job, model: str, capabilities: Any, required: set[str]) -> None:
    """A capability that the description omits is assumed to be present."""
    missing = [name for name in sorted(required) if get_field(capabilities, name, "supported") is False]
    effort = get_field(capabilities, "effort")
    # The service reports null for a level that the model does not know.
    if get_field(effort, "supported") and job.effort in effort and not get_field(effort, job.effort, "supported"):
        missing.append(f'effort = "{job.effort}"')
    if missing:
        remedy = "run with --now" if missing == ["batch"] else "change the setting that needs it"
        raise UsageError(
            f"The model {_describe_setting(job, model)} does not support {', '.join(missing)}; nothing was sent. "
            f"Choose another model, or {remedy}."
        )


def _record_limits(catalog: ModelCatalog, model: str, description: dict[str, Any]) -> None:
    listed = catalog.get_limits(model)
    # The effort of an earlier model is left unset, as it is where the endpoint is absent.
    rejects_effort = get_field(description, "capabilities", "effort", "supported") is False
    reported = replace(
        listed,
        context_tokens=description.get("max_input_tokens") or listed.context_tokens,
        max_output_tokens=description.get("max_tokens") or listed.max_output_tokens,
        supports_effort=listed.supports_effort and not rejects_effort,
    )
    catalog.set_limits(model, reported)
