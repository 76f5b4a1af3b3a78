"""Submits, collects and cancels a job's requests during one invocation."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from pipeline.dispatch.batch_sender import BatchSender
from pipeline.dispatch.budget import FIRST_READ_STAGES, RemainingBudget
from pipeline.dispatch.collector import Collector
from pipeline.dispatch.context import AccountError, DispatchContext
from pipeline.dispatch.real_time_sender import RealTimeSender
from pipeline.dispatch.reconciler import Reconciler
from pipeline.dispatch.unbilled_sender import UnbilledSender
from pipeline.domain import events
from pipeline.domain.attempts import Batch, PlannedTask
from pipeline.domain.engine import Engine
from pipeline.domain.engine_errors import BatchTooLargeError, RefusedError, ServiceUnavailableError
from pipeline.domain.tasks import Outcome
from pipeline.ledger.batches import Phase
from pipeline.workers import Workers


class Sender(Protocol):
    def send(self, planned: PlannedTask) -> bool:
        """Return False if the budget does not cover the task."""

    def flush(self) -> None: ...

    def close(self) -> None: ...


@dataclass(frozen=True, slots=True, kw_only=True)
class Submission:
    """Everything that is sent between two polls."""

    engine: Engine
    budget: RemainingBudget
    batch_sender: Sender
    real_time_sender: Sender

    def send(self, planned: PlannedTask, *, real_time: bool) -> bool:
        if self.budget.is_exhausted and planned.task.stage in FIRST_READ_STAGES:
            return False
        self.engine.verify_models(batch=not real_time)
        return (self.real_time_sender if real_time else self.batch_sender).send(planned)


class Dispatcher:
    """Only the process that holds the job lock creates one."""

    def __init__(self, context: DispatchContext, poll_seconds: float, workers: Workers | None = None) -> None:
        self.context = context
        self._poll_seconds = poll_seconds
        self._workers = workers
        self._supports_batches = context.engine.capabilities.supports_batches
        self._max_batch_bytes = context.batch_limits.max_bytes if self._supports_batches else 0
        self._reconciler = Reconciler(context)
        self._collector = Collector(context)
        context.end_pending(None, Outcome.INTERRUPTED, "the run stopped before the reply came")

    @property
    def failed_create_count(self) -> int:
        return self._reconciler.consecutive_failure_count

    def list_active_batches(self) -> list[Batch]:
        return self.context.ledger.batches.list_active() if self._supports_batches else []

    def collect_results(self) -> ServiceUnavailableError | None:
        """Collect every ended batch. A transient error with one batch blocks no other, and is returned."""
        if not self._supports_batches:
            return None
        try:
            error = _call_all(self._iterate_collection_steps())
        except RefusedError as refusal:
            raise AccountError(str(refusal)) from None
        if self.context.job.delete_batches:
            self._collector.delete_collected_batches()
        if self._collector.fatal_error:
            raise self._collector.fatal_error
        return error

    def cancel_batches(self, batches: Iterable[Batch]) -> ServiceUnavailableError | None:
        return _call_all(partial(cancel_batch, self.context, batch) for batch in batches)

    @contextmanager
    def open_submission(self) -> Iterator[Submission]:
        """Requests that are still buffered are sent when the block ends normally, and discarded otherwise."""
        context, engine = self.context, self.context.engine
        context.calibrate_engine()
        budget = RemainingBudget(context.job, context.ledger, context.clock.now())
        real_time_sender: Sender = (
            RealTimeSender(context, budget, self._poll_seconds)
            if engine.capabilities.is_billed
            else UnbilledSender(context, self._workers)
        )
        batch_sender = BatchSender(context, budget, self._max_batch_bytes) if self._supports_batches else None
        senders = list(filter(None, (batch_sender, real_time_sender)))
        try:
            with ExitStack() as stack:
                for sender in senders:
                    stack.enter_context(closing(sender))
                yield Submission(
                    engine=engine, budget=budget, batch_sender=senders[0], real_time_sender=real_time_sender
                )
                for sender in senders:
                    sender.flush()
        except RefusedError as error:
            raise AccountError(str(error)) from None
        finally:
            self._max_batch_bytes = batch_sender.max_bytes if batch_sender else 0
        if batch_sender and batch_sender.created_count:
            self._reconciler.consecutive_failure_count = 0

    def _iterate_collection_steps(self) -> Iterator[Callable[[], None]]:
        list_batches = self.context.ledger.batches.list_in_phase
        yield self._reconciler.reconcile_batches
        yield from (partial(self._collector.collect_batch, batch) for batch in list_batches(Phase.RUNNING))
        yield from (partial(cancel_batch, self.context, b) for b in list_batches(Phase.RUNNING) if b.is_withdrawn)


def cancel_batch(context: DispatchContext, batch: Batch) -> None:
    """Cancel a batch whose creation is confirmed. For one that is withdrawn already, repeat a cancel that failed."""
    assert batch.batch_id
    client = context.batch_client
    if not batch.is_withdrawn:
        context.ledger.batches.mark_withdrawn(batch.nonce)
    elif (remote := client.get_batch(batch.batch_id)).canceling or remote.ended:
        return
    with suppress(RefusedError, BatchTooLargeError):  # it ended in the meantime
        client.cancel_batch(batch.batch_id)
        message = f"Canceled {batch.batch_id}; what it finished is kept."
        events.log_event("batch_canceled", message, batch_id=batch.batch_id)


def _call_all(steps: Iterable[Callable[[], None]]) -> ServiceUnavailableError | None:
    last_error = None
    for step in steps:
        try:
            step()
        except ServiceUnavailableError as error:
            last_error = error
    return last_error
