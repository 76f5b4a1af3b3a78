"""Determines whether a create call with an unknown outcome created a batch.

A batch has no label, so a listed batch of the right size is only a candidate until it ends and shows its custom_ids.
The service's list decides which batches are newer than the intent, never the local clock.
"""

from contextlib import closing
from itertools import islice, takewhile

from pipeline.dispatch.batch_sender import get_nonce
from pipeline.dispatch.context import DispatchContext
from pipeline.domain import events
from pipeline.domain.attempts import Batch, RemoteBatch
from pipeline.domain.engine_errors import ServiceUnavailableError
from pipeline.domain.tasks import Outcome
from pipeline.ledger.batches import Phase

_WATCH_SECONDS = 48 * 3600.0
# A create takes effect within this time of any batch that followed its intent. A later candidate can be adopted but is
# not waited for, or a workspace that always runs a batch of that size would block the job indefinitely.
_MAX_CREATE_DELAY_SECONDS = 12 * 3600.0
_LINES_TO_RULE_OUT = 50
_PAGE_SIZE = 100


class Reconciler:
    def __init__(self, context: DispatchContext) -> None:
        self._context = context
        self._ledger = context.ledger
        self._foreign_ids: set[str] = set()  # in memory only: nothing about other people's batches is stored
        self.consecutive_failure_count = 0

    def reconcile_batches(self) -> None:
        batches, resend_after_seconds = self._ledger.batches, self._context.job.resend_after.total_seconds()
        intended_nonces = {batch.nonce for batch in batches.list_in_phase(Phase.INTENDED)}
        unresolved = {batch.nonce: batch for batch in batches.list_in_phase(Phase.INTENDED, Phase.ABANDONED)}
        for batch in list(unresolved.values()):
            newer = self._list_newer(batch)
            candidates = [
                remote
                for remote in newer
                if self._is_candidate(remote, batch) and not self._resolve(remote, unresolved)
            ]
            if batch.nonce not in unresolved:
                continue
            now = self._context.clock.now()
            if batch.missing_since is None or batch.missing_since > now:
                batches.set_missing_since(batch.nonce, now)
            elif any(remote.created <= newer[-1].created + _MAX_CREATE_DELAY_SECONDS for remote in candidates):
                continue
            elif batch.nonce in intended_nonces and now - batch.missing_since >= resend_after_seconds:
                self._abandon(batch)
            elif batch.nonce not in intended_nonces and now - batch.missing_since >= _WATCH_SECONDS:
                batches.set_phase(batch.nonce, Phase.CLOSED)

    def _list_newer(self, batch: Batch) -> list[RemoteBatch]:
        # If the anchor has been deleted, its creation time marks the position.
        return list(
            takewhile(
                lambda remote: remote.id != batch.anchor_id and remote.created >= (batch.anchor_created or 0.0),
                self._context.batch_client.list_batches(_PAGE_SIZE),
            )
        )

    def _is_candidate(self, remote: RemoteBatch, batch: Batch) -> bool:
        return remote.size == batch.size and not (
            remote.id in self._foreign_ids or self._ledger.batches.has_batch_id(remote.id)
        )

    def _resolve(self, remote: RemoteBatch, unresolved: dict[str, Batch]) -> bool:
        """Adopt the candidate or rule it out. Return False while neither is possible."""
        if remote.archived:
            return True  # its results are gone, whoever created it
        if not remote.ended:
            return False
        try:
            with closing(self._context.batch_client.stream_results(remote.id)) as results:
                custom_ids = {custom_id for custom_id, _ in islice(results, 2 * _LINES_TO_RULE_OUT)}
        except ServiceUnavailableError:
            return False
        if nonce := next((nonce for nonce in map(get_nonce, custom_ids) if nonce in unresolved), None):
            with self._ledger.transaction():
                self._ledger.batches.mark_created(nonce, remote.id)
                self._ledger.attempts.reopen_batch(nonce)
                self._ledger.batches.withdraw_retries(nonce)
            del unresolved[nonce]
            self.consecutive_failure_count = 0
            message = f"Found {remote.id}, whose creation was not confirmed."
            events.log_event("batch_adopted", message, batch_id=remote.id)
            return True
        if len(custom_ids) < min(remote.size, _LINES_TO_RULE_OUT):
            return False
        self._foreign_ids.add(remote.id)
        return True

    def _abandon(self, batch: Batch) -> None:
        with self._ledger.transaction():
            self._context.end_pending(batch.nonce, Outcome.NOT_CREATED, "the service did not create its batch")
            self._ledger.batches.set_phase(batch.nonce, Phase.ABANDONED)
        self.consecutive_failure_count += 1
        message = "A batch never reached the service; its requests are sent again."
        events.log_warning("batch_not_created", message, size=batch.size)
