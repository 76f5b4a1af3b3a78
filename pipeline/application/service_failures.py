"""Counts consecutive cycles with a transient service error, within an invocation and across invocations."""

from pipeline.application.run_snapshot import FailureSnapshot
from pipeline.domain import events
from pipeline.domain.clock import Clock
from pipeline.domain.engine_errors import ServiceUnavailableError
from pipeline.ledger import Ledger
from pipeline.ledger.batches import Phase


class CallsInterruptedError(ServiceUnavailableError):
    """Unlike after other transient errors, each retry may be billed."""


class ServiceFailureTracker:
    def __init__(self, ledger: Ledger, clock: Clock) -> None:
        self._ledger = ledger
        self._clock = clock
        self.error: ServiceUnavailableError | None = None  # of the current cycle
        self._consecutive_count = 0
        self._consecutive_interruption_count = 0
        self._initial_billed_usd = ledger.attempts.sum_response_cost()

    def end_cycle(self) -> None:
        run_state, is_interruption = self._ledger.run_state, isinstance(self.error, CallsInterruptedError)
        self._consecutive_count = self._consecutive_count + 1 if self.error else 0
        self._consecutive_interruption_count = self._consecutive_interruption_count + 1 if is_interruption else 0
        if self.error:
            events.log_warning("service_trouble", str(self.error))
            started_at, cycle_count = run_state.outage or (self._clock.now(), 0)
            run_state.outage = (started_at, cycle_count + 1)
        elif not self._ledger.batches.list_in_phase(Phase.INTENDED):
            # Waiting for an unconfirmed batch does not show that creates succeed again.
            run_state.outage = None

    def load_snapshot(self, failed_create_count: int) -> FailureSnapshot:
        if not self.error:
            return FailureSnapshot(failed_create_count=failed_create_count)
        now, billed_usd = self._clock.now(), self._ledger.attempts.sum_response_cost()
        started_at, cycle_count = self._ledger.run_state.outage or (now, 0)
        return FailureSnapshot(
            error=self.error,
            consecutive_count=self._consecutive_count,
            consecutive_interruption_count=self._consecutive_interruption_count,
            failed_create_count=failed_create_count,
            outage_cycle_count=cycle_count,
            outage_seconds=now - started_at,
            has_response_in_run=billed_usd != self._initial_billed_usd,
            has_response_in_job=billed_usd > 0,
        )
