"""Packs requests into batches on disk, and commits each batch's intent before creating it."""

import secrets
import tempfile
from typing import BinaryIO, cast

from pipeline.dispatch.budget import RemainingBudget
from pipeline.dispatch.context import AccountError, DispatchContext
from pipeline.domain import events
from pipeline.domain.attempts import PlannedTask, Remedy, RequestReservation
from pipeline.domain.engine_errors import (
    BatchesUnsupportedError,
    BatchNotFoundError,
    BatchTooLargeError,
    NotAcceptedError,
    RefusedError,
    ServiceUnavailableError,
    UploadTimeoutError,
)
from pipeline.domain.tasks import Outcome
from pipeline.ledger.batches import Phase

# A batch's reservations are held in memory and committed in one transaction, so their count is bounded.
MAX_BATCH_SIZE = 10_000


def get_nonce(custom_id: str) -> str:
    return custom_id.partition("-")[0]


class BatchSender:
    def __init__(self, context: DispatchContext, budget: RemainingBudget, max_bytes: int) -> None:
        self._context = context
        self._budget = budget
        self._ledger = context.ledger
        self.created_count = 0
        # A rejected batch lowers only the byte limit: halving the count for one huge request ends in batches of one.
        self.max_bytes = max_bytes
        self._max_size = min(context.batch_limits.max_requests, MAX_BATCH_SIZE)
        self._size_limit = self._ledger.run_state.max_batch_size or self._max_size
        self._spool: BinaryIO | None = None
        self.close()

    def send(self, planned: PlannedTask) -> bool:
        context = self._context
        request = context.engine.codec.encode_request(planned.task)
        if self._spool and (
            len(self._reservations) >= self._size_limit or self._spool.tell() + len(request.body) > self.max_bytes
        ):
            self.flush()
        custom_id = f"{self._nonce}-{len(self._reservations)}"
        reservation = context.build_reservation(custom_id, planned, request, batch=True)
        if not self._budget.try_reserve(reservation):
            return False
        if self._spool is None:
            self._spool = cast(BinaryIO, tempfile.TemporaryFile(dir=context.job.state))  # noqa: SIM115
        self._spool.write(context.batch_client.encode_item(custom_id, request))
        self._reservations.append(reservation)
        return True

    def flush(self) -> None:
        if self._spool:
            self._spool.flush()
            self._create_batch(self._spool)
            self.close()

    def close(self) -> None:
        """Discard the unsent requests and start an empty batch."""
        spool, self._spool = self._spool, None
        self._reservations: list[RequestReservation] = []
        self._nonce = secrets.token_hex(10)
        if spool:
            spool.close()

    def _create_batch(self, items: BinaryIO) -> None:
        context, ledger, nonce = self._context, self._ledger, self._nonce
        size, byte_count = len(self._reservations), items.tell()
        anchor = next(context.batch_client.list_batches(1), None)
        # After a crash during create_batch, only this commit prevents a second charge.
        with ledger.transaction():
            ledger.batches.add_intent(nonce, size, anchor, context.clock.now())
            context.commit_reservations(self._reservations, nonce)
        try:
            batch_id = context.batch_client.create_batch(items)
        except BatchTooLargeError as error:
            if size > 1:
                self.max_bytes = min(self.max_bytes, byte_count // 2)
                self._release(Outcome.NOT_CREATED, error, Remedy.SPLIT_BATCH)
            elif isinstance(error, UploadTimeoutError):
                self._release(Outcome.NOT_CREATED, error)
                raise ServiceUnavailableError(str(error), answered=True) from None
            else:
                self._release(Outcome.TOO_LONG, error)
        except (NotAcceptedError, BatchesUnsupportedError) as error:
            with ledger.transaction():
                ledger.attempts.delete_batch(nonce)
                ledger.batches.delete_intent(nonce)
                if isinstance(error, NotAcceptedError):  # a batch larger than the account's queue is never accepted
                    self._set_size_limit((size + 1) // 2)
            raise
        except (RefusedError, BatchNotFoundError) as error:
            self._release(Outcome.ACCOUNT, error)
            raise AccountError(str(error)) from None
        except ServiceUnavailableError:
            ledger.batches.set_missing_since(nonce, context.clock.now())
            message = (
                "A batch may or may not have been created. To avoid a second charge, its requests are sent again only "
                f"if the service has not listed it after resend_after ({context.job.resend_after})."
            )
            events.log_warning("batch_unconfirmed", message, size=size)
            raise
        else:
            with ledger.transaction():
                ledger.batches.mark_created(nonce, batch_id)
                self._set_size_limit(2 * self._size_limit)
            self.created_count += 1
            message = f"Sent {events.format_count(size, 'request')} as {batch_id}."
            events.log_event("batch_sent", message, batch_id=batch_id, requests=size)

    def _set_size_limit(self, size: int) -> None:
        self._size_limit = min(size, self._max_size)
        self._ledger.run_state.max_batch_size = size if size < self._max_size else None

    def _release(self, outcome: Outcome, error: Exception, remedy: Remedy | None = None) -> None:
        with self._ledger.transaction():
            self._context.end_pending(self._nonce, outcome, str(error), remedy)
            self._ledger.batches.set_phase(self._nonce, Phase.CLOSED)
