"""Runs the tasks of an engine that is not billed. Repeating one is harmless, so no intent is committed."""

import secrets
from collections.abc import Iterable
from functools import partial

from pipeline.dispatch.context import DispatchContext, build_settlement
from pipeline.domain.attempts import PlannedTask
from pipeline.domain.engine import EncodedRequest, ModelClient
from pipeline.domain.tasks import Outcome, Result
from pipeline.workers import WorkerFailure, Workers

_TASKS_PER_COMMIT = 32

type _Call = tuple[PlannedTask, EncodedRequest]


class UnbilledSender:
    def __init__(self, context: DispatchContext, workers: Workers | None) -> None:
        self._context = context
        self._workers = workers
        self._calls: list[_Call] = []

    def send(self, planned: PlannedTask) -> bool:
        self._calls.append((planned, self._context.engine.codec.encode_request(planned.task)))
        if len(self._calls) >= _TASKS_PER_COMMIT:
            self.flush()
        return True

    def flush(self) -> None:
        calls, self._calls = self._calls, []
        if not calls:
            return
        context = self._context
        send_request = partial(_send_request, context.engine.get_client())
        results: Iterable[tuple[_Call, Result | WorkerFailure]]
        results = self._workers.map(send_request, calls) if self._workers else ((c, send_request(c)) for c in calls)
        reservations, settlements = [], []
        for call, result in results:
            if isinstance(result, WorkerFailure):
                result = Result(outcome=Outcome.API_ERROR, message=result.detail)
            reservations.append(context.build_reservation(f"local{secrets.token_hex(10)}", *call, batch=False))
            settlements.append(build_settlement(reservations[-1], result))
        with context.ledger.transaction():
            context.commit_reservations(reservations)
            context.ledger.attempts.settle(settlements)

    def close(self) -> None:
        self._calls.clear()


def _send_request(client: ModelClient, call: _Call) -> Result:
    return client.send_request(call[1])
