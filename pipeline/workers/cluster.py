"""A Dask cluster. Each of its threads drives one of our worker processes, so the same limits hold there."""

import logging
import os
import pickle
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from pipeline.errors import CitebatchError, UsageError
from pipeline.workers.local import LocalWorkers
from pipeline.workers.protocol import Limits, WorkerFailure

CONNECT_SECONDS = 10.0
NO_WORKERS_SECONDS = 120.0  # long enough for a cluster that scales up from nothing
_POLL_SECONDS = 1.0
_ITEMS_PER_THREAD = 4


class _Session(NamedTuple):
    id: str
    limits: Limits
    environment: Mapping[str, str]


class ClusterWorkers:
    def __init__(self, address: str, limits: Limits) -> None:
        self._address = address
        passwords = {"CITEBATCH_PASSWORDS": os.environ.get("CITEBATCH_PASSWORDS", "")}
        self._session = _Session(os.urandom(16).hex(), limits, passwords)
        self._client: Any = None
        self._thread_count = 0
        self._counted_at = self._workers_seen_at = 0.0

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[tuple[Item, Result | WorkerFailure]]:
        pending = iter(items)
        in_flight: dict[Any, Item] = {}
        finished: SimpleQueue[Any] = SimpleQueue()
        shared = None
        free_slots = 1
        self._workers_seen_at = time.monotonic()
        try:
            while True:
                for item in islice(pending, free_slots):
                    # Pickled by us, because Dask looks inside tuples and lists for tasks. The function is a task's
                    # result so that it crosses the network once, and is made again if its worker dies.
                    if shared is None:
                        shared = self._submit(bytes, pickle.dumps((self._session, function)))
                    future = self._submit(_run_isolated, shared, pickle.dumps(item))
                    in_flight[future] = item
                    future.add_done_callback(finished.put)
                if not in_flight:
                    return
                with suppress(Empty):
                    future = finished.get(timeout=_POLL_SECONDS)
                    try:
                        result = self._get_result(future)
                    except TimeoutError:  # its worker died with the result, so Dask is running it again
                        future.add_done_callback(finished.put)
                    else:
                        yield in_flight.pop(future), result
                free_slots = max(0, _ITEMS_PER_THREAD * self._count_threads() - len(in_flight))
                free_slots = free_slots if in_flight else max(free_slots, 1)
        finally:
            for future in in_flight:
                future.release()

    def close(self) -> None:
        if self._client is None:
            return
        if self._client.status == "running":
            with suppress(Exception):  # the cluster may be what failed
                self._client.run(_end_session, self._session.id, on_error="ignore")
        self._client.close()

    def _submit(self, function: Callable[..., bytes], *arguments: object) -> Any:
        if self._client is None:
            self._client = self._connect()
        if self._client.status != "running":
            raise self._build_lost_error()
        return self._client.submit(function, *arguments, pure=False)

    def _connect(self) -> Any:
        try:
            from distributed import Client
        except ImportError as error:
            raise UsageError("`cluster` needs Dask. In citebatch's checkout, run: pip install '.[cluster]'") from error
        logging.getLogger("distributed.client").addFilter(_has_no_traceback)
        try:
            return Client(self._address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (ValueError, TypeError) as error:
            raise UsageError(f"`cluster` should be an address such as tcp://host:8786: {error}.") from error
        except OSError as error:
            raise CitebatchError(
                f"No Dask scheduler answers at {self._address}. Start it, or remove `cluster` to work on this machine."
            ) from error

    def _get_result(self, future: Any) -> Any:
        from distributed import KilledWorker

        try:
            return pickle.loads(future.result(timeout=CONNECT_SECONDS))
        except KilledWorker:
            return WorkerFailure("crashed", "several of the cluster's workers died while they held it")
        except CitebatchError, TimeoutError:
            raise
        except Exception as error:
            if future.cancelled() or isinstance(error, OSError):
                raise self._build_lost_error() from error
            raise CitebatchError(
                f"The cluster at {self._address} could not run our code ({type(error).__name__}: {error}). "
                "Install the same version of citebatch on its scheduler and workers."
            ) from error

    def _count_threads(self) -> int:
        """Dask would wait for ever on a cluster that has no workers."""
        now = time.monotonic()
        if now - self._counted_at < _POLL_SECONDS:
            return self._thread_count
        if self._client.status != "running":
            raise self._build_lost_error()
        try:
            self._thread_count, self._counted_at = sum(self._client.nthreads().values()), now
        except OSError as error:
            raise self._build_lost_error() from error
        if self._thread_count:
            self._workers_seen_at = now
        elif now - self._workers_seen_at > NO_WORKERS_SECONDS:
            raise CitebatchError(
                f"The cluster at {self._address} has had no workers for {NO_WORKERS_SECONDS:g} seconds. "
                "Start some with `dask worker`, and run the job again."
            )
        return self._thread_count

    def _build_lost_error(self) -> CitebatchError:
        return CitebatchError(f"Lost the Dask scheduler at {self._address}. Start it, and run the job again.")


def _has_no_traceback(record: logging.LogRecord) -> bool:
    """Dask logs pages of them when it loses the scheduler, which would bury our one line on what to do."""
    return not record.exc_info


# What follows runs on the cluster.

_pools: dict[tuple[str, int], LocalWorkers] = {}


def _run_isolated(shared: bytes, item: bytes) -> bytes:
    session, function = pickle.loads(shared)
    key = (session.id, threading.get_ident())
    if key not in _pools:
        # This thread has moved on, so a session whose client was killed keeps no process here.
        for stale in [other for other in list(_pools) if other[1] == key[1]]:
            _close_pool(stale)
        _pools[key] = LocalWorkers(session.limits, count=1, environment=session.environment)
    [(_, result)] = _pools[key].map(function, [pickle.loads(item)])
    return pickle.dumps(result)


def _end_session(session_id: str) -> None:
    for key in [key for key in list(_pools) if key[0] == session_id]:
        _close_pool(key)


def _close_pool(key: tuple[str, int]) -> None:
    if pool := _pools.pop(key, None):
        pool.close()
