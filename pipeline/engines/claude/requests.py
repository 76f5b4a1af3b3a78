"""Encodes tasks as Messages API requests."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import orjson

from pipeline.domain.engine import EncodedRequest
from pipeline.domain.job import Job
from pipeline.domain.tasks import Ask, Check, Task, Usage
from pipeline.domain.values import get_answer_type
from pipeline.engines.claude import prompts, tokens
from pipeline.engines.claude.estimation import UsageEstimator
from pipeline.engines.claude.models import ModelCatalog
from pipeline.engines.claude.prompt_markup import format_ask_turn, format_check_turn, format_system_prompt
from pipeline.engines.claude.providers import PROVIDERS, get_provider_model_id
from pipeline.engines.claude.source_blocks import encode_sources

# `max_tokens` is the headroom for thinking plus an allowance for the reply. 64,000 is advised for xhigh and max.
_THINKING_HEADROOM_TOKENS = {"low": 2_000, "medium": 4_000, "high": 16_000, "xhigh": 64_000, "max": 64_000}
# The allowance, and the expected length.
_TOKENS_PER_QUESTION = (250, 45)
_TOKENS_PER_SUMMARY = (1_000, 350)
_TOKENS_PER_VERDICT = (80, 35)
_TOKENS_PER_TABLE = (24_000, 1_000)  # 200 cited rows of 120 tokens
_MAX_TABLE_TOKENS_PER_SOURCE_TOKEN = 6  # a short source cannot hold a long table
_RESERVED_OUTPUT_TOKENS = 64_000
_SOURCE_SIZE_MARGIN = 0.9

_TOOL = {"name": "sources", "description": "Gives the sources.", "input_schema": {"type": "object", "properties": {}}}
_TOOL_CALL = {"type": "tool_use", "id": "toolu_sources", "name": "sources", "input": {}}
_TOOL_TOKENS = 600


@dataclass(frozen=True, slots=True, kw_only=True)
class _Prompt:
    system: str
    params: dict[str, Any]
    text: str  # everything in `params` that is billed as text
    overhead_tokens: int
    max_reply_tokens: int
    expected_reply_tokens: int


class RequestEncoder:
    def __init__(
        self, job: Job, catalog: ModelCatalog, estimator: UsageEstimator, load_examples: Callable[[], str]
    ) -> None:
        self._job = job
        self._catalog = catalog
        self._estimator = estimator
        self._load_examples = load_examples

    def get_max_source_characters(self, model: str) -> int:
        """The sources fit beside the prompt and the reply, and stay below the model's long-prompt price."""
        context_tokens = self._catalog.get_limits(model).context_tokens
        input_tokens = max(context_tokens - _RESERVED_OUTPUT_TOKENS, context_tokens // 2)
        input_tokens = min(input_tokens, self._catalog.get_pricing(model, batch=False).long_from or input_tokens)
        source_tokens = max(input_tokens - self._prompt_tokens, input_tokens // 4)
        return int(source_tokens * tokens.CHARACTERS_PER_TOKEN * _SOURCE_SIZE_MARGIN)

    def encode_request(self, task: Task) -> EncodedRequest:
        job, limits = self._job, self._catalog.get_limits(task.model)
        prompt = self._build_ask_prompt(task) if isinstance(task, Ask) else _build_check_prompt(task)
        max_tokens = (_THINKING_HEADROOM_TOKENS[job.effort] + prompt.max_reply_tokens) * task.output_token_multiplier
        max_tokens = min(max_tokens, limits.max_output_tokens)
        params = {
            "model": get_provider_model_id(job, task.model),
            "max_tokens": max_tokens,
            # The five-minute cache pays from a hit rate of a fifth, the one-hour cache only from half.
            "system": [{"type": "text", "text": prompt.system, "cache_control": {"type": "ephemeral"}}],
            **prompt.params,
        }
        if limits.supports_effort:
            params.setdefault("output_config", {})["effort"] = job.effort
        if job.inference_geo and PROVIDERS[job.provider].is_first_party_api:
            params["inference_geo"] = job.inference_geo
        visible_usage = Usage(
            input_tokens=tokens.estimate_tokens(len(prompt.system) + len(prompt.text), prompt.overhead_tokens),
            output_tokens=prompt.expected_reply_tokens,
        )
        expected_usage = self._estimator.add_expected_charges(task.model, task.stage, visible_usage)
        if expected_usage.output_tokens > max_tokens:
            expected_usage = replace(expected_usage, output_tokens=max_tokens)
        max_usage = Usage(
            input_tokens=tokens.estimate_max_tokens(prompt.text, prompt.overhead_tokens),
            cache_write_tokens=tokens.estimate_max_tokens(prompt.system),
            output_tokens=max_tokens,
            price_multiplier=self._estimator.get_max_price_multiplier(task.model),
        )
        return EncodedRequest(task=task, body=orjson.dumps(params), expected_usage=expected_usage, max_usage=max_usage)

    @cached_property
    def _ask_system_prompt(self) -> str:
        """It covers all of the job's questions, so that every ask has the same prefix to cache."""
        job = self._job
        has_tables = any(get_answer_type(question).is_table for question in job.questions)
        base = "\n\n".join(filter(None, [prompts.ASK, prompts.TABLES if has_tables else "", self._load_examples()]))
        return format_system_prompt(base, job.instructions, job.questions)

    @cached_property
    def _prompt_tokens(self) -> int:
        length = len(self._ask_system_prompt) + len(format_ask_turn(self._job.questions))
        return tokens.estimate_tokens(length, tokens.CITATION_SETUP_TOKENS)

    def _build_ask_prompt(self, ask: Ask) -> _Prompt:
        is_summary = ask.stage == "summary"
        sources = encode_sources(ask)
        turn = format_ask_turn(ask.questions, ask.notes, with_answer_formats=not is_summary)
        if ask.stage == "second_read":
            turn = f"{prompts.SECOND_READ}\n{turn}"
        if sources.image_blocks:
            turn = f"{prompts.PAGE_IMAGES}\n{turn}"
        trailing_blocks = [*sources.image_blocks, {"type": "text", "text": turn}]
        params: dict[str, Any]
        if ask.send_as == "search_results":
            sources.overhead_tokens += _TOOL_TOKENS
            result = {"type": "tool_result", "tool_use_id": _TOOL_CALL["id"], "content": sources.source_blocks}
            messages = [
                {"role": "user", "content": [{"type": "text", "text": "Fetch the sources."}]},
                {"role": "assistant", "content": [_TOOL_CALL]},
                {"role": "user", "content": [result, *trailing_blocks]},
            ]
            params = {"tools": [_TOOL], "tool_choice": {"type": "none"}, "messages": messages}
        else:
            params = {"messages": [{"role": "user", "content": [*sources.source_blocks, *trailing_blocks]}]}
        source_text = "".join(sources.texts)
        source_tokens = tokens.estimate_tokens(len(source_text))
        max_table_tokens = min(_TOKENS_PER_TABLE[0], source_tokens * _MAX_TABLE_TOKENS_PER_SOURCE_TOKEN)
        table_count = 0 if is_summary else sum(get_answer_type(question).is_table for question in ask.questions)
        max_tokens, expected_tokens = _TOKENS_PER_SUMMARY if is_summary else _TOKENS_PER_QUESTION
        return _Prompt(
            system=format_system_prompt(prompts.SUMMARY, ask.instructions) if is_summary else self._ask_system_prompt,
            params=params,
            text=turn + source_text,
            overhead_tokens=sources.overhead_tokens,
            max_reply_tokens=len(ask.questions) * max_tokens + table_count * max_table_tokens,
            expected_reply_tokens=len(ask.questions) * expected_tokens
            + table_count * min(_TOKENS_PER_TABLE[1], source_tokens // 2),
        )


def _build_check_prompt(check: Check) -> _Prompt:
    turn = format_check_turn(check.items)
    max_tokens, expected_tokens = _TOKENS_PER_VERDICT
    return _Prompt(
        system=format_system_prompt(prompts.CHECK, check.instructions),
        params={
            "messages": [{"role": "user", "content": [{"type": "text", "text": turn}]}],
            "output_config": {"format": {"type": "json_schema", "schema": prompts.CHECK_SCHEMA}},
        },
        text=turn,
        overhead_tokens=tokens.estimate_tokens(len(orjson.dumps(prompts.CHECK_SCHEMA))),
        max_reply_tokens=len(check.items) * max_tokens,
        expected_reply_tokens=len(check.items) * expected_tokens,
    )


def move_schema_to_prompt(check_body: bytes) -> bytes:
    """Return the body of a check that asks for its JSON in the prompt, without `output_config.format`."""
    params = orjson.loads(check_body)
    schema = orjson.dumps(params["output_config"].pop("format")["schema"]).decode()
    if not params["output_config"]:
        del params["output_config"]
    params["messages"][-1]["content"].append({"type": "text", "text": f"Reply with JSON only, as in: {schema}"})
    return orjson.dumps(params)
