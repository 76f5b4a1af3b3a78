"""Sends requests in real time, with bounded concurrency. Only the calling thread accesses the ledger."""

import secrets
import threading
from concurrent.futures import FIRST_COMPLETED, Future, wait

from pipeline.dispatch.budget import RemainingBudget
from pipeline.dispatch.context import AccountError, DispatchContext, build_settlement
from pipeline.domain import events
from pipeline.domain.attempts import PlannedTask, RequestReservation
from pipeline.domain.engine import EncodedRequest, ModelClient
from pipeline.domain.engine_errors import ServiceUnavailableError
from pipeline.domain.tasks import Outcome, Result

_THROTTLED = (Outcome.OVERLOADED, Outcome.RATE_LIMITED)
_TRANSIENT = (*_THROTTLED, Outcome.API_ERROR, Outcome.INTERRUPTED, Outcome.NOT_CREATED)
_OUTAGE_FAILURE_COUNT = 8
# An interrupted call may have been billed, so even an outage must not repeat one request without limit.
_MAX_UNCOUNTED_INTERRUPTIONS = 8
_BASE_BACKOFF_SECONDS = 10.0


class RealTimeSender:
    def __init__(self, context: DispatchContext, budget: RemainingBudget, max_backoff_seconds: float) -> None:
        self._context = context
        self._budget = budget
        self._max_backoff_seconds = max_backoff_seconds
        self._calls: dict[Future[Result], RequestReservation] = {}
        self._consecutive_failures: dict[RequestReservation, Outcome] = {}
        self._fatal_error: Exception | None = None

    def send(self, planned: PlannedTask) -> bool:
        context, budget = self._context, self._budget
        client, request = context.engine.get_client(), context.engine.codec.encode_request(planned.task)
        reservation = context.build_reservation(f"now{secrets.token_hex(10)}", planned, request, batch=False)
        while self._calls and (len(self._calls) >= context.job.concurrency or not budget.covers(reservation)):
            self._settle_completed()
        if self._fatal_error:
            self.flush()
        if not budget.try_reserve(reservation):
            return False
        context.commit_reservations([reservation])
        future: Future[Result] = Future()
        self._calls[future] = reservation
        # A daemon thread and no pool, so that a second Ctrl-C does not wait for the call.
        threading.Thread(target=_send_request, args=(client, request, future), daemon=True).start()
        return True

    def flush(self) -> None:
        while self._calls:
            self._settle_completed()
        if self._fatal_error:
            raise self._fatal_error
        if failures := self._consecutive_failures:
            causes = ", ".join(sorted({outcome.replace("_", " ") for outcome in failures.values()}))
            calls = events.format_count(len(failures), "real-time call")
            events.log_warning("service_trouble", f"{calls} failed: {causes}.")
            # The next submission follows immediately, and would exhaust their attempts within a brief outage.
            backoff_seconds = _BASE_BACKOFF_SECONDS * max(reservation.number for reservation in failures) ** 2
            self._context.clock.sleep(min(self._max_backoff_seconds, backoff_seconds))

    def close(self) -> None:
        """Wait for the calls in flight, which are billed however the submission ends."""
        for unstarted in [future for future in self._calls if future.cancel()]:
            self._settle(self._calls.pop(unstarted), Result(outcome=Outcome.WITHDRAWN))
        if self._calls:
            calls = events.format_count(len(self._calls), "real-time call")
            events.log_warning("draining", f"Waiting for {calls} in flight, so that no paid reply is lost.")
        while self._calls:
            self._settle_completed()

    def _settle_completed(self) -> None:
        # On Windows, Ctrl-C does not interrupt a wait without a timeout.
        for future in wait(self._calls, timeout=1, return_when=FIRST_COMPLETED).done:
            self._settle(self._calls[future], future.result())
            del self._calls[future]  # last, so that a Ctrl-C in between loses nothing

    def _settle(self, reservation: RequestReservation, result: Result) -> None:
        attempts, failures = self._context.ledger.attempts, self._consecutive_failures
        settlement = build_settlement(reservation, result)
        attempts.settle([settlement])
        self._budget.settle(reservation, settlement.cost_usd)
        if result.outcome is Outcome.ACCOUNT:
            self._fatal_error = AccountError(result.message)
        elif result.outcome not in _TRANSIENT:
            failures.clear()
        else:
            failures[reservation] = result.outcome
            if result.outcome is Outcome.NOT_CREATED or len(failures) >= _OUTAGE_FAILURE_COUNT:
                attempts.exclude_from_retry_count(
                    failed.custom_id
                    for failed, outcome in failures.items()
                    if outcome in _THROTTLED
                    or (outcome is Outcome.INTERRUPTED and failed.number <= _MAX_UNCOUNTED_INTERRUPTIONS)
                )
                self._fatal_error = self._fatal_error or ServiceUnavailableError(
                    f"Real-time calls are failing: {result.message}", answered=result.outcome is not Outcome.NOT_CREATED
                )


def _send_request(client: ModelClient, request: EncodedRequest, future: Future[Result]) -> None:
    if not future.set_running_or_notify_cancel():
        return
    try:
        result = client.send_request(request)
    except Exception as error:  # the caller waits for every future, so each one needs a result
        result = Result(outcome=Outcome.INTERRUPTED, message=type(error).__name__)
    future.set_result(result)
