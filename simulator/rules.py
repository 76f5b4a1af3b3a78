"""What the service refuses in a request, and in what words."""

from collections.abc import Mapping

from simulator.documents import as_blocks
from simulator.errors import ApiError, Json, require
from simulator.models import EFFORTS, Limits, Model
from simulator.request import Request
from simulator.schemas import check_schema

API_VERSION = "2026-10-21"

_SAMPLING = {"temperature", "top_p", "top_k"}
_KNOWN = _SAMPLING | {
    *("model", "messages", "max_tokens", "system", "metadata", "stop_sequences", "stream", "thinking", "tools"),
    *("tool_choice", "output_config", "service_tier", "cache_control", "container", "inference_geo", "speed"),
    *("fallbacks", "diagnostics"),
}


def find_model(models: Mapping[str, Model], model_id: str, *, to_run: bool = True) -> Model:
    if model_id not in models or (to_run and models[model_id].lifecycle == "retired"):
        raise ApiError(404, f"model: {model_id}")
    return models[model_id]


def check_prompt(request: Request, model: Model, limits: Limits, version: str) -> None:
    """The rules that counting tokens shares with answering."""
    params = request.params
    for name in params:
        require(name in _KNOWN, f"{name}: Extra inputs are not permitted")
        require(name not in _SAMPLING or version < API_VERSION, f"{name}: not supported in API version {version}")
    require(request.cache_marks <= 4, "A maximum of 4 blocks with cache_control may be provided.")
    require(request.cache_ttl in ("5m", "1h"), "cache_control.ttl: Input should be '5m' or '1h'")
    _check_model_options(params, model)
    _check_tool_results(params["messages"])
    _check_documents(request, limits.pdf_pages or model.pdf_pages)
    require(len(request.image_sizes) <= limits.images, f"A maximum of {limits.images} images may be provided.")
    if output_format := request.output_format:
        require("structured_outputs" not in model.unsupported, "output_config.format: Extra inputs are not permitted")
        require(output_format["type"] == "json_schema", "output_config.format.type: Input should be 'json_schema'")
        check_schema(output_format["schema"], unknown_keywords=model.takes_unknown_schema_keywords)


def check_answerable(request: Request, model: Model, limits: Limits) -> None:
    params = request.params
    most = params.get("max_tokens")
    require(type(most) is int and most >= 0, "max_tokens: a whole number of 0 or more is required")
    require(
        params["max_tokens"] <= model.output_tokens,
        f"max_tokens: {most} > {model.output_tokens}, "
        f"which is the maximum allowed number of output tokens for {request.model}",
    )
    if request.batch_id:
        require(most, "max_tokens: 0 is not supported in a batch")
        for name in ("stream", "speed", "fallbacks"):
            require(not params.get(name), f"{name}: not supported in a batch")
    context = limits.context_tokens or model.context_tokens
    require(request.input_tokens <= context, f"prompt is too long: {request.input_tokens} tokens > {context} maximum")


def _check_model_options(params: Json, model: Model) -> None:
    if thinking := params.get("thinking"):
        require(
            thinking["type"] in model.thinking, f'"thinking.type.{thinking["type"]}" is not supported for this model.'
        )
    for name, value in (params.get("output_config") or {}).items():
        require(name in ("effort", "format"), f"output_config.{name}: Extra inputs are not permitted")
        if name == "effort" and value is not None:
            require(model.takes_effort, "This model does not support the effort parameter.")
            require(value in EFFORTS, f"output_config.effort: Input should be one of {', '.join(EFFORTS)}")
    require(
        model.takes_prefill or params["messages"][-1]["role"] == "user",
        "This model does not support assistant message prefill. The conversation must end with a user message.",
    )
    forced = (params.get("tool_choice") or {}).get("type") in ("any", "tool")
    require(model.takes_forced_tool or not forced, "tool_choice: forced tool use is not supported for this model.")


def _check_tool_results(messages: list[Json]) -> None:
    """Each tool use is answered at the very start of the next message, and nothing else is."""
    waiting: list[str] = []
    for i, message in enumerate(messages):
        blocks = as_blocks(message["content"])
        answered = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        require(
            set(answered) <= set(waiting) and (message["role"] == "user" or not answered),
            f"messages.{i}: unexpected `tool_use_id` found in `tool_result` blocks. "
            "Each `tool_result` block must have a corresponding `tool_use` block in the previous message.",
        )
        require(
            sorted(block.get("tool_use_id", "") for block in blocks[: len(waiting)]) == sorted(waiting),
            f"messages.{i - 1}: `tool_use` ids were found without `tool_result` blocks immediately after",
        )
        waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
        require(message["role"] == "assistant" or not waiting, f"messages.{i}: only the assistant can use a tool")


def _check_documents(request: Request, most_pages: int) -> None:
    citable = {document.citable for document in request.documents}
    require(len(citable) < 2, "Citations must be either enabled or disabled on all `document` blocks.")
    require(
        not (True in citable and request.output_format),
        "Citations cannot be enabled when output format is set. Please disable citations on uploaded document blocks.",
    )
    pages = sum(document.pages for document in request.documents)
    require(pages <= most_pages, f"A maximum of {most_pages} PDF pages may be provided.")
