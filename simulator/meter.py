"""What each request would have cost, by the cost model in docs/simulator.md."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from simulator.errors import Json
from simulator.models import Model
from simulator.request import Request, text_tokens

BATCH_DISCOUNT = 0.5
LONG_PROMPT_FACTOR = 5
REGIONAL_FACTOR = 1.1  # for US-only inference, and for the regional endpoints of Bedrock and Vertex
CACHE_WRITE_FACTORS = {"5m": 1.25, "1h": 2.0}
CACHE_MISSES_IN_TEN = (0, 4, 7)


@dataclass(frozen=True, slots=True, kw_only=True)
class Bill:
    custom_id: str | None
    batch_id: str | None
    model: str
    kind: str
    question_ids: tuple[str, ...]
    sources_fingerprint: str
    claims_fingerprint: str
    claim_fingerprints: tuple[str, ...]
    params_fingerprint: str
    work_fingerprint: str
    stop_reason: str
    input_tokens: int  # cached ones included
    output_tokens: int
    dollars: float
    sent_at: float


class PromptCache:
    """Of every ten requests with the same marked prefix, the first and two more write it, and seven read it."""

    def __init__(self) -> None:
        self._uses: Counter[tuple[str, str]] = Counter()

    def usage(self, request: Request, model: Model, output_tokens: int) -> Json:
        prefix = text_tokens(len(request.cached_prefix))
        written = read = 0
        if prefix >= model.least_cached_tokens:
            key = (request.model, request.cached_prefix)
            written, read = (prefix, 0) if self._uses[key] % 10 in CACHE_MISSES_IN_TEN else (0, prefix)
            self._uses[key] += 1
        return {
            "input_tokens": request.input_tokens - written - read,
            "cache_creation_input_tokens": written,
            "cache_read_input_tokens": read,
            "cache_creation": {
                f"ephemeral_{ttl}_input_tokens": written * (ttl == request.cache_ttl) for ttl in CACHE_WRITE_FACTORS
            },
            "output_tokens": output_tokens,
            "service_tier": "batch" if request.batch_id else "standard",
        }


def bill_for(request: Request, model: Model, message: Json, sent_at: float, *, is_regional: bool = False) -> Bill:
    usage = message["usage"]
    weighted_input = (
        usage["input_tokens"]
        + usage["cache_creation_input_tokens"] * CACHE_WRITE_FACTORS[request.cache_ttl]
        + usage["cache_read_input_tokens"] * model.cache_read_factor
    )
    dollars = (weighted_input * model.input_price + usage["output_tokens"] * model.output_price) / 1e6
    if model.long_prompt_tokens and request.input_tokens > model.long_prompt_tokens:
        dollars *= LONG_PROMPT_FACTOR
    if is_regional or usage["inference_geo"] == "us":
        dollars *= REGIONAL_FACTOR
    return Bill(
        custom_id=request.custom_id,
        batch_id=request.batch_id,
        model=request.model,
        kind=request.kind,
        question_ids=request.question_ids,
        sources_fingerprint=request.sources_fingerprint,
        claims_fingerprint=request.claims_fingerprint,
        claim_fingerprints=tuple(claim.fingerprint for claim in request.claims),
        params_fingerprint=request.params_fingerprint,
        work_fingerprint=request.work_fingerprint,
        stop_reason=message["stop_reason"],
        input_tokens=request.input_tokens,
        output_tokens=usage["output_tokens"],
        dollars=dollars * BATCH_DISCOUNT if request.batch_id else dollars,
        sent_at=sent_at,
    )


def totals(bills: Iterable[Bill]) -> Json:
    """Requests, tokens and dollars: in all, and under `by_model`."""

    def add_up(some: list[Bill]) -> Json:
        sums = {name: sum(getattr(b, name) for b in some) for name in ("input_tokens", "output_tokens", "dollars")}
        batches = [bill.batch_id for bill in some if bill.batch_id]
        return {
            "requests": len(some),
            "realtime_requests": len(some) - len(batches),
            "batches": len(set(batches)),
            **sums,
        }

    bills = list(bills)
    models = sorted({bill.model for bill in bills})
    return add_up(bills) | {"by_model": {m: add_up([b for b in bills if b.model == m]) for m in models}}
