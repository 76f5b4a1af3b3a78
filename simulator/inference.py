"""One request's way from its params to its result and its bill."""

import itertools
import random
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field

from simulator import rules
from simulator.errors import GEO_REQUIRED, ApiError, Json
from simulator.keywords import KeywordAnswerer
from simulator.meter import Bill, PromptCache, bill_for
from simulator.models import MODELS, Limits, Model
from simulator.outcomes import Corrupted, ItemFault, Unprocessed
from simulator.replies import Answerer, Checker, answer_blocks, cut_to, output_tokens, summarise, verdict_blocks
from simulator.request import Request, parse


@dataclass(slots=True, kw_only=True)
class Item:
    """A request as it arrived, and what running it gives. A batch that ends early may never run it."""

    custom_id: str | None
    batch_id: str | None
    params: Json = field(repr=False)
    sent_at: float
    is_regional: bool = False
    request: Request | None = None  # None if the params could not be read
    result: Json | ApiError | Unprocessed = field(default_factory=dict, repr=False)  # a dict is the message
    bill: Bill | None = field(default=None, repr=False)


@dataclass(kw_only=True)
class Inference:
    answerer: Answerer = field(default_factory=KeywordAnswerer)
    checker: Checker = lambda claim: "supported"
    summariser: Answerer = summarise
    messy: bool = False
    closing_line: bool = True
    thinking_tokens: int | Mapping[str, int] = 0  # for each request, or for each request by its effort
    default_inference_geo: str | None = "not_available"  # the workspace's. None: a request must set its own
    seed: int = 0
    item_faults: list[ItemFault] = field(default_factory=list)
    limits: Limits = field(default_factory=Limits)
    models: dict[str, Model] = field(default_factory=lambda: dict(MODELS))

    def __post_init__(self) -> None:
        self._cache = PromptCache()
        self._message_numbers = itertools.count(1)
        self._cache_lock = threading.Lock()

    def admit(self, item: Item, version: str, *, to_answer: bool = True) -> tuple[Request, Model]:
        try:
            model = rules.find_model(self.models, item.params["model"])
            item.request = request = parse(item.params, item.custom_id, item.batch_id)
            rules.check_prompt(request, model, self.limits, version)
            if to_answer:
                rules.check_answerable(request, model, self.limits)
                if not self._get_inference_geo(request):
                    raise GEO_REQUIRED.with_traceback(None)
        except KeyError as error:
            raise ApiError(400, f"{error.args[0]}: Field required") from error
        except (TypeError, AttributeError) as error:
            raise ApiError(400, f"A field has the wrong type: {error}") from error
        return request, model

    def run(self, item: Item, version: str) -> None:
        try:
            request, model = self.admit(item, version)
        except ApiError as error:
            item.result = error
            return
        outcome = next((found for fault in self.item_faults if (found := fault(request))), None)
        if isinstance(outcome, ApiError | Unprocessed):
            item.result = outcome
        else:
            item.result = self._message(request, model, outcome)
            item.bill = bill_for(request, model, item.result, item.sent_at, is_regional=item.is_regional)

    def _message(self, request: Request, model: Model, spoiled: Corrupted | None) -> Json:
        blocks, stop_reason = self._blocks(request), "end_turn"
        if spoiled:
            blocks, stop_reason = spoiled.rewrite(blocks), spoiled.stop_reason
        max_tokens = request.params["max_tokens"]
        thinking_tokens = min(self._count_thinking_tokens(request, model), max_tokens)
        if (tokens := thinking_tokens + output_tokens(blocks)) > max_tokens:
            tokens, blocks, stop_reason = max_tokens, cut_to(blocks, max_tokens - thinking_tokens), "max_tokens"
        if thinking_tokens:
            blocks = [{"type": "thinking", "thinking": "", "signature": "c2ltdWxhdGVk"}, *blocks]
        with self._cache_lock:
            usage = self._cache.usage(request, model, tokens)
        if thinking_tokens:
            usage["output_tokens_details"] = {"thinking_tokens": thinking_tokens}
        usage["inference_geo"] = self._get_inference_geo(request)
        refusal = {"type": "refusal", "category": "general_harms", "explanation": "This request was declined."}
        return {
            "model": model.dated_id or request.model,
            "id": f"msg_{next(self._message_numbers):024}",
            "type": "message",
            "role": "assistant",
            "content": blocks,
            "stop_reason": stop_reason,
            "stop_sequence": None,
            "stop_details": refusal if stop_reason == "refusal" else None,
            "usage": usage,
        }

    def _get_inference_geo(self, request: Request) -> str | None:
        return request.params.get("inference_geo") or self.default_inference_geo

    def _count_thinking_tokens(self, request: Request, model: Model) -> int:
        if not model.takes_effort or (request.params.get("thinking") or {}).get("type") == "disabled":
            return 0
        effort = (request.params.get("output_config") or {}).get("effort") or model.default_effort
        return self.thinking_tokens if isinstance(self.thinking_tokens, int) else self.thinking_tokens[effort]

    def _blocks(self, request: Request) -> list[Json]:
        if request.kind == "check":
            return verdict_blocks(request, self.checker)
        reply = self.summariser(request) if request.is_summary else self.answerer(request)
        mess = random.Random(f"{self.seed}:{request.work_fingerprint}") if self.messy else None
        return answer_blocks(request, reply, mess, closing_line=self.closing_line)
