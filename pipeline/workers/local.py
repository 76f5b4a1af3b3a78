"""A pool of worker processes on this machine. loky and psutil are imported only once there is an item."""

import os
import pickle
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.errors import UsageError
from pipeline.workers.protocol import Limits, WorkerFailure

if TYPE_CHECKING:
    from pipeline.workers.process import WorkerProcess

_OCR_MEMORY_BYTES = 2 * 2**30
_MEMORY_CHECK_SECONDS = 0.25
_CGROUP_DIRECTORY = Path("/sys/fs/cgroup")


class LocalWorkers:
    def __init__(self, limits: Limits, count: int | None = None, environment: Mapping[str, str] | None = None) -> None:
        self._limits = limits
        self._count = count
        self._environment = environment
        self._running: set[WorkerProcess] = set()
        self._idle: list[WorkerProcess] = []

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[tuple[Item, Result | WorkerFailure]]:
        pending = iter(items)
        if not (first_items := list(islice(pending, 1))):
            return
        from multiprocessing.connection import wait

        pickled_function = pickle.dumps(function)
        busy: dict[Any, tuple[WorkerProcess, Item]] = {}  # by connection

        def submit_items(batch: list[Item], *, reuses_idle: bool = True) -> None:
            # All are started before any is waited for.
            workers = [self._idle.pop() if self._idle and reuses_idle else self._start_worker() for _ in batch]
            for worker, item in zip(workers, batch, strict=True):
                busy[worker.connection] = worker, item
                worker.send_item(pickled_function, item)

        try:
            self._count = self._count or _get_worker_count()
            submit_items([*first_items, *islice(pending, self._count - 1)])
            next_check_at = time.monotonic()
            while busy:
                if time.monotonic() >= next_check_at:
                    next_check_at = time.monotonic() + _MEMORY_CHECK_SECONDS
                    for worker, _ in busy.values():
                        worker.enforce_memory_limit()
                for connection in wait(list(busy), _MEMORY_CHECK_SECONDS):
                    worker, item = busy.pop(connection)
                    result = worker.receive_result()
                    if isinstance(result, WorkerFailure):
                        self._running.discard(worker)
                        # Earlier items may have used up or corrupted its memory, so the item gets a new process.
                        if worker.completed_count and result.kind != "timeout":
                            submit_items([item], reuses_idle=False)
                            continue
                    else:
                        self._idle.append(worker)
                    submit_items(list(islice(pending, 1)))  # before the yield, so that worker and caller overlap
                    yield item, result
        finally:
            for worker, _ in busy.values():
                worker.stop()

    def close(self) -> None:
        self._idle.clear()
        while self._running:
            self._running.pop().stop()

    def _start_worker(self) -> WorkerProcess:
        from pipeline.workers.process import WorkerProcess

        worker = WorkerProcess(self._limits, self._environment)
        self._running.add(worker)
        return worker


def _get_worker_count() -> int:
    """One for each usable core, as far as memory lets them all run OCR at once."""
    import loky
    import psutil

    if setting := os.environ.get("CITEBATCH_WORKERS", "").strip():
        if not setting.isdecimal() or int(setting) < 1:
            raise UsageError(f"CITEBATCH_WORKERS is {setting!r}. Set it to a whole number from 1 up, or unset it.")
        return int(setting)
    memory_bytes: int = psutil.virtual_memory().total
    with suppress(OSError, ValueError):  # psutil reports the host's memory, not the container's
        memory_bytes = min(memory_bytes, int((_CGROUP_DIRECTORY / "memory.max").read_text()))
    return max(1, min(int(loky.cpu_count()), memory_bytes // _OCR_MEMORY_BYTES))
