"""The Claude engine."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from pipeline.domain.attempts import ModelPricing
from pipeline.domain.clock import Clock
from pipeline.domain.engine import BatchLimits, EngineCapabilities, UsageSample
from pipeline.domain.examples import ExampleSource
from pipeline.domain.job import Job
from pipeline.domain.publication_status import EngineProfile
from pipeline.domain.tasks import Stage, Usage
from pipeline.engines.claude.codec import ClaudeCodec
from pipeline.engines.claude.estimation import UsageEstimator
from pipeline.engines.claude.models import ModelCatalog
from pipeline.engines.claude.providers import get_provider
from pipeline.engines.claude.worked_examples import load_worked_examples

if TYPE_CHECKING:
    from pipeline.engines.claude.client import ClaudeClient

BATCH_LIMITS = BatchLimits(
    max_requests=100_000,
    max_bytes=250_000_000,  # below 256 MB, whether that is decimal or binary
    expiry_seconds=24 * 3600.0,
    retention_days=29,
)


class ClaudeEngine:
    def __init__(self, job: Job, clock: Clock, examples: ExampleSource) -> None:
        self._job = job
        self._clock = clock
        self._provider = get_provider(job)
        self._catalog = ModelCatalog(job)
        self._estimator = UsageEstimator(job, self._catalog)
        self._are_models_verified = False
        self.models = (job.model, job.check_model)
        batch_limits = BATCH_LIMITS if self._provider.is_first_party_api else None
        self.capabilities = EngineCapabilities(is_billed=True, batch_limits=batch_limits)
        self.codec = ClaudeCodec(job, self._catalog, self._estimator, lambda: load_worked_examples(job, examples))

    def get_client(self) -> ClaudeClient:
        return self._client

    def verify_models(self, *, batch: bool = True) -> None:
        """Raise unless every model that the job may use has a price, and the provider has credentials."""
        if self._are_models_verified:
            return
        from pipeline.engines.claude.verification import get_required_capabilities, verify_models

        transport = self._client.transport
        if self._provider.is_first_party_api:
            verify_models(self._job, transport, self._catalog, batch=batch)
        for model in get_required_capabilities(self._job, batch=batch):
            self.get_pricing(model, batch=batch)
        self._are_models_verified = True

    def get_profile(self) -> EngineProfile:
        job = self._job
        answered = f"Answered by {job.model}"
        if job.screen:
            answered += f" and {job.check_model}, with a route for each question"
        checked = f"Each claim was put to {job.check_model} beside its quotes." if job.check else "The check is off."
        return EngineProfile(
            name="claude", model=job.model, check_model=job.check_model, description=f"{answered}. {checked}"
        )

    def get_pricing(self, model: str, *, batch: bool) -> ModelPricing:
        return self._catalog.get_pricing(model, batch=batch and self.capabilities.supports_batches)

    def estimate_billed_usage(self, model: str, stage: Stage, usage: Usage) -> Usage:
        return self._estimator.add_expected_charges(model, stage, usage)

    def calibrate(self, samples: Sequence[UsageSample]) -> None:
        self._estimator.calibrate(samples)

    @cached_property
    def _client(self) -> ClaudeClient:
        # Importing the SDK takes longer than a whole run that has nothing to send.
        from pipeline.engines.claude.client import ClaudeClient
        from pipeline.engines.claude.sdk_clients import create_sdk_client
        from pipeline.engines.claude.transport import Transport

        return ClaudeClient(Transport(create_sdk_client(self._job), self._clock), self._provider)
