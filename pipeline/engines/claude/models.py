"""The limits and prices of each model, as far as they are known without a request."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

from pipeline.domain.attempts import ModelPricing, Rates
from pipeline.domain.job import Job, Price
from pipeline.engines.claude.providers import get_anthropic_model_id, get_list_price_multiplier
from pipeline.errors import UsageError

_BATCH_PRICE_MULTIPLIER = 0.5
_DEFAULT_CONTEXT_TOKENS = 200_000
_CACHE_WRITE_MULTIPLIER, _CACHE_READ_MULTIPLIER = 1.25, 0.1  # of the input price, where none is listed


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelLimits:
    context_tokens: int
    max_output_tokens: int
    supports_effort: bool


class ModelCatalog:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._reported_limits: dict[str, ModelLimits] = {}

    def get_limits(self, model: str) -> ModelLimits:
        return self._reported_limits.get(model) or _get_listed_limits(model)

    def set_limits(self, model: str, limits: ModelLimits) -> None:
        self._reported_limits[model] = limits

    def get_pricing(self, model: str, *, batch: bool) -> ModelPricing:
        multiplier = _BATCH_PRICE_MULTIPLIER if batch else 1.0
        if price := self._job.prices.get(model):
            return _convert_price(price, multiplier)
        return _get_listed_pricing(model, multiplier * get_list_price_multiplier(self._job, model))


@cache
def _find_listing(model: str) -> Any:
    import genai_prices

    try:
        usage = genai_prices.Usage(input_tokens=1)
        return genai_prices.calc_price(usage, get_anthropic_model_id(model), provider_id="anthropic")
    except LookupError:
        return None


@cache
def _get_listed_limits(model: str) -> ModelLimits:
    listing = _find_listing(model)
    version = re.match(r"claude-[a-z]+-(\d+)", get_anthropic_model_id(model))
    is_version_5_or_later = version is not None and int(version[1]) >= 5
    return ModelLimits(
        context_tokens=(listing and listing.model.context_window) or _DEFAULT_CONTEXT_TOKENS,
        max_output_tokens=128_000 if is_version_5_or_later else 64_000,
        supports_effort=is_version_5_or_later,  # some earlier models reject it, and none thinks by default
    )


def _convert_price(price: Price, multiplier: float) -> ModelPricing:
    return ModelPricing(_build_rates([price.input, price.output, None, None], multiplier))


@cache
def _get_listed_pricing(model: str, multiplier: float) -> ModelPricing:
    listing = _find_listing(model)
    if listing is None or not listing.model_price.input_mtok:
        raise UsageError(
            f"No price is known for the model {model!r}, so the budget cannot be kept; nothing was sent. Check the "
            f"name, or add its real-time dollars per million tokens to the job file:\n\n"
            f'[prices."{model}"]\ninput = 2.0\noutput = 10.0'
        )
    kinds = ("input", "output", "cache_write", "cache_read")
    prices: list[Any] = [getattr(listing.model_price, f"{kind}_mtok", None) for kind in kinds]
    tiers = [price.tiers[-1] if getattr(price, "tiers", None) else None for price in prices]
    base_prices = [getattr(price, "base", price) for price in prices]
    if tiers[0] is None:
        return ModelPricing(_build_rates(base_prices, multiplier))
    long_prices = [tier.price if tier else price for tier, price in zip(tiers, base_prices, strict=True)]
    return ModelPricing(_build_rates(base_prices, multiplier), tiers[0].start, _build_rates(long_prices, multiplier))


def _build_rates(prices: list[Any], multiplier: float) -> Rates:
    input_price, output_price, cache_write, cache_read = prices
    cache_write = cache_write or float(input_price) * _CACHE_WRITE_MULTIPLIER
    cache_read = cache_read or float(input_price) * _CACHE_READ_MULTIPLIER
    return Rates(*[float(price) * multiplier for price in (input_price, output_price, cache_write, cache_read)])
