"""The parts of a bill that a request's text does not show: thinking tokens and the price of its inference geo."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from pipeline.domain.engine import UsageSample
from pipeline.domain.job import Job
from pipeline.domain.tasks import Stage, Usage
from pipeline.engines.claude.models import ModelCatalog

US_ONLY_PRICE_MULTIPLIER = 1.1
# Tokens for each request. These are assumptions, which the job's own usage replaces.
DEFAULT_THINKING_TOKENS = {"low": 200, "medium": 1_000, "high": 3_000, "xhigh": 8_000, "max": 16_000}


def get_geo_price_multiplier(inference_geo: object) -> float:
    return US_ONLY_PRICE_MULTIPLIER if str(inference_geo).casefold() == "us" else 1.0


class UsageEstimator:
    def __init__(self, job: Job, catalog: ModelCatalog) -> None:
        self._job = job
        self._catalog = catalog
        self._mean_thinking_tokens: dict[tuple[str, Stage | None], int] = {}
        self._observed_multipliers: dict[str, float] = {}

    def calibrate(self, samples: Sequence[UsageSample]) -> None:
        counts: dict[tuple[str, Stage | None], list[int]] = defaultdict(list)
        for sample in samples:
            for stage in (sample.stage, None):
                counts[sample.model, stage].append(sample.usage.thinking_tokens)
        self._mean_thinking_tokens = {key: round(fmean(values)) for key, values in counts.items()}
        self._observed_multipliers = {sample.model: sample.usage.price_multiplier for sample in samples}

    def add_expected_charges(self, model: str, stage: Stage, usage: Usage) -> Usage:
        thinks = self._catalog.get_limits(model).supports_effort
        default = DEFAULT_THINKING_TOKENS[self._job.effort] if thinks else 0
        means = self._mean_thinking_tokens
        thinking_tokens = means.get((model, stage), means.get((model, None), default))
        return replace(
            usage,
            output_tokens=usage.output_tokens + thinking_tokens,
            thinking_tokens=thinking_tokens,
            price_multiplier=self._get_known_multiplier(model) or 1.0,
        )

    def get_max_price_multiplier(self, model: str) -> float:
        """A workspace's default can select US-only inference, which only a response reveals."""
        return self._get_known_multiplier(model) or US_ONLY_PRICE_MULTIPLIER

    def _get_known_multiplier(self, model: str) -> float | None:
        if self._job.provider in ("bedrock", "vertex"):
            return 1.0  # their regional premium is in the rates
        if self._job.inference_geo:
            return get_geo_price_multiplier(self._job.inference_geo)
        # The default belongs to the workspace, so one model's response predicts another's.
        return self._observed_multipliers.get(model) or max(self._observed_multipliers.values(), default=None)
