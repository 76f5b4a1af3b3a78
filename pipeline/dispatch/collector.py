"""Stores the results of ended batches in the ledger, each exactly once."""

from contextlib import closing

from pipeline.dispatch.context import AccountError, DispatchContext, build_settlement
from pipeline.domain import events
from pipeline.domain.attempts import Batch
from pipeline.domain.engine_errors import BatchNotFoundError, RefusedError, ServiceUnavailableError
from pipeline.domain.tasks import Outcome, Result
from pipeline.errors import CitebatchError
from pipeline.ledger.attempts import Settlement
from pipeline.ledger.batches import Phase

_DAY_SECONDS = 24 * 3600.0
_MAX_SHORT_DOWNLOADS = 10
_RESULTS_PER_COMMIT = 200


class BatchMissingError(CitebatchError):
    reason = "batch_missing"


class Collector:
    def __init__(self, context: DispatchContext) -> None:
        self._context = context
        self._batches = context.ledger.batches
        self._clock = context.clock
        self.fatal_error: CitebatchError | None = None  # raised after every batch has been collected

    def collect_batch(self, batch: Batch) -> None:
        assert batch.batch_id
        is_archived = False
        try:
            remote = self._context.batch_client.get_batch(batch.batch_id)
            is_archived = remote.archived
            if remote.ended:
                self._download_results(batch, batch.batch_id)
        except BatchNotFoundError:
            self._handle_not_found(batch, is_archived)
        else:
            if batch.missing_since is not None:
                self._batches.set_missing_since(batch.nonce, None)

    def abandon_missing_batches(self) -> None:
        for batch in self._batches.list_in_phase(Phase.RUNNING):
            if batch.missing_since is not None and self._clock.now() - batch.missing_since >= _DAY_SECONDS:
                self._mark_results_lost(batch, "the service no longer shows its batch")

    def delete_collected_batches(self) -> None:
        for batch in self._batches.list_in_phase(Phase.COLLECTED):
            try:
                self._context.batch_client.delete_batch(batch.batch_id or "")
            except BatchNotFoundError:
                if batch.missing_since is None:  # a 404 can be transient, so a second one must confirm it
                    self._batches.set_missing_since(batch.nonce, self._clock.now())
                    continue
            except (ServiceUnavailableError, RefusedError) as error:
                message = f"{batch.batch_id} is not deleted yet. {error}"
                events.log_warning("delete_failed", message, batch_id=batch.batch_id)
                return
            self._batches.set_phase(batch.nonce, Phase.CLOSED)

    def _download_results(self, batch: Batch, batch_id: str) -> None:
        attempts = self._context.ledger.attempts
        settlements: dict[str, Settlement] = {}
        initial_pending_count = attempts.count_in_flight()
        try:
            with closing(self._context.batch_client.stream_results(batch_id)) as results:
                for line_count, (custom_id, result) in enumerate(results, 1):
                    if custom_id not in settlements and (attempt := attempts.find_pending(batch.nonce, custom_id)):
                        if result.outcome is Outcome.ACCOUNT:
                            self.fatal_error = AccountError(result.message)
                        elif result.outcome is Outcome.CANCELED and batch.is_withdrawn:
                            result = Result(outcome=Outcome.WITHDRAWN)
                        settlements[custom_id] = build_settlement(attempt, result)
                    if len(settlements) >= _RESULTS_PER_COMMIT:
                        attempts.settle(list(settlements.values()))
                        settlements.clear()
                        events.log_progress("Collecting", line_count, batch.size)
        except ServiceUnavailableError:
            attempts.settle(list(settlements.values()))
            raise
        attempts.settle(list(settlements.values()))
        if not (missing_count := len(attempts.list_pending(batch.nonce))):
            self._batches.mark_collected(batch.nonce)
            events.log_event("batch_collected", f"Collected {batch_id}.", batch_id=batch_id, requests=batch.size)
        elif batch.short_download_count + 1 >= _MAX_SHORT_DOWNLOADS:
            self._mark_results_lost(batch, f"its line was missing from {_MAX_SHORT_DOWNLOADS} downloads of the results")
        else:
            # The missing lines may have been billed, so they are downloaded again and not sent again.
            if attempts.count_in_flight() == initial_pending_count:
                self._batches.increment_short_download_count(batch.nonce)
            message = f"{batch_id} came {events.format_count(missing_count, 'line')} short."
            events.log_warning("results_short", message, batch_id=batch_id)

    def _handle_not_found(self, batch: Batch, is_archived: bool) -> None:
        now, days = self._clock.now(), self._context.batch_limits.retention_days
        if is_archived or now - batch.sent_at >= days * _DAY_SECONDS:
            cause = f"the service keeps results for {days} days, and they were not collected in that time"
            self._mark_results_lost(batch, cause)
        elif batch.missing_since is None:
            self._batches.set_missing_since(batch.nonce, now)
            message = f"The service does not show {batch.batch_id} just now."
            events.log_warning("batch_unseen", message, batch_id=batch.batch_id)
        elif now - batch.missing_since >= _DAY_SECONDS:
            self.fatal_error = BatchMissingError(
                f"The service has not shown the batch {batch.batch_id} for a day. Use a key of the workspace that it "
                "was sent from or, if it was deleted, run with --retry-failed to pay for its requests again."
            )

    def _mark_results_lost(self, batch: Batch, cause: str) -> None:
        with self._context.ledger.transaction():
            lost_count = self._context.end_pending(batch.nonce, Outcome.RESULT_LOST, cause)
            self._batches.mark_collected(batch.nonce)
        message = f"{events.format_count(lost_count, 'request')} of {batch.batch_id} must be sent again: {cause}."
        events.log_warning("results_lost", message, batch_id=batch.batch_id, requests=lost_count)
