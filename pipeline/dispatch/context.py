"""What the senders, the collector and the reconciler share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import orjson

from pipeline.dispatch.budget import compute_cost
from pipeline.domain.attempts import FREE, PlannedTask, Remedy, RequestReservation
from pipeline.domain.clock import Clock
from pipeline.domain.engine import BatchClient, BatchLimits, EncodedRequest, Engine
from pipeline.domain.ids import digest
from pipeline.domain.job import Job
from pipeline.domain.tasks import Outcome, Result, Usage
from pipeline.errors import CitebatchError
from pipeline.ledger import Ledger
from pipeline.ledger.attempts import PendingAttempt, Settlement

# The model and the worst-case usage of each follow-up request that a request's answers may need.
type FollowUpEstimator = Callable[[EncodedRequest], Iterable[tuple[str, Usage]]]

_POSSIBLY_BILLED = (Outcome.INTERRUPTED, Outcome.RESULT_LOST)


class AccountError(CitebatchError):
    reason = "account"

    def __init__(self, message: str) -> None:
        super().__init__(
            f"The service stopped the job: {message.rstrip('.')}. Check the key, its credit and limits, and the job's "
            "models, inference_geo and workspace_id, then run again: nothing is marked failed, and no answer is lost."
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class DispatchContext:
    job: Job
    ledger: Ledger
    engine: Engine
    clock: Clock
    estimate_follow_ups: FollowUpEstimator = lambda _: ()

    @property
    def batch_client(self) -> BatchClient:
        client = self.engine.get_client().batch_client
        assert client is not None
        return client

    @property
    def batch_limits(self) -> BatchLimits:
        assert self.engine.capabilities.batch_limits is not None
        return self.engine.capabilities.batch_limits

    def price_usage(self, model: str, usage: Usage, *, batch: bool = True) -> float:
        return compute_cost(usage, self.engine.get_pricing(model, batch=batch))

    def calibrate_engine(self) -> None:
        """Base the engine's estimates of thinking and of the price multiplier on the job's billed usage."""
        self.engine.calibrate(self.ledger.attempts.list_usage_samples(self._get_settings_digest()))

    def build_reservation(
        self, custom_id: str, planned: PlannedTask, request: EncodedRequest, *, batch: bool
    ) -> RequestReservation:
        is_billed = self.engine.capabilities.is_billed
        pricing = self.engine.get_pricing(planned.task.model, batch=batch) if is_billed else FREE
        follow_ups = self.estimate_follow_ups(request) if is_billed else ()
        return RequestReservation(
            custom_id=custom_id,
            key=planned.key,
            stage=planned.task.stage,
            model=planned.task.model,
            spec=bytes(memoryview(orjson.dumps(planned.spec))),  # a copy, because orjson's bytes keep 4 KiB each
            number=planned.number,
            repairs=planned.repairs,
            pricing=pricing,
            expected_usd=compute_cost(request.expected_usage, pricing),
            reserved_usd=compute_cost(request.max_usage, pricing),
            holdback_usd=sum(self.price_usage(model, usage, batch=batch) for model, usage in follow_ups),
        )

    def commit_reservations(self, reservations: Sequence[RequestReservation], nonce: str | None = None) -> None:
        self.ledger.attempts.add_pending(
            reservations,
            engine=self.job.engine,
            settings=self._get_settings_digest(),
            nonce=nonce,
            now=self.clock.now(),
        )

    def end_pending(self, nonce: str | None, outcome: Outcome, message: str, remedy: Remedy | None = None) -> int:
        """Settle the pending attempts of one batch or, for None, of real time. Return their count."""
        result = Result(outcome=outcome, message=message)
        attempts = self.ledger.attempts.list_pending(nonce)
        self.ledger.attempts.settle([build_settlement(attempt, result) for attempt in attempts], remedy)
        return len(attempts)

    def _get_settings_digest(self) -> str:
        return digest(self.job.effort, self.job.inference_geo, self.job.provider, self.job.workspace_id)


def build_settlement(attempt: PendingAttempt | RequestReservation, result: Result) -> Settlement:
    """An attempt that may have been billed without a response counts at its worst case."""
    cost_usd = (
        attempt.reserved_usd if result.outcome in _POSSIBLY_BILLED else compute_cost(result.usage, attempt.pricing)
    )
    return Settlement(attempt.custom_id, attempt.key, result, cost_usd)
