"""One worker process, as its parent sees it.

It is a loky process, which does not run the caller's `__main__` again. loky's executors are not used, because they
fail every pending item when one worker dies.
"""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from multiprocessing.connection import wait
from typing import Any

import psutil
from loky.backend import get_context

from pipeline.errors import CitebatchError
from pipeline.workers.child import LoadError, list_model_variables, serve_requests
from pipeline.workers.protocol import Limits, WorkerFailure

_WATCHDOG_EXIT_CODE = 1
_KILLED_EXIT_CODE = signal.SIGTERM if sys.platform == "win32" else -signal.SIGKILL  # after psutil's `kill`
# There is a worker for each core already.
_SINGLE_THREADED = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "RAYON_NUM_THREADS": "1"}
_start_lock = threading.Lock()


class WorkerProcess:
    """Holds one item at a time: `send_item`, then `receive_result`. A failure stops it."""

    def __init__(self, limits: Limits, environment: Mapping[str, str] | None = None) -> None:
        self._limits = limits
        self._function: bytes | None = None
        self._sent_at = 0.0
        self.completed_count = 0
        self.connection, child_connection = multiprocessing.Pipe()
        # Parsers handle untrusted files. loky can only override a variable, so the child deletes the empty ones.
        overrides = dict.fromkeys(list_model_variables(), "") | {"PYTHONSAFEPATH": "1"}
        overrides |= {name: os.environ.get(name, value) for name, value in _SINGLE_THREADED.items()}
        self._process = get_context("loky").Process(
            target=serve_requests,
            args=(child_connection, limits.seconds),
            daemon=True,
            env=overrides | dict(environment or {}),
        )
        with child_connection:
            _start_process(self._process)
        self._monitor = psutil.Process(self._process.pid)

    def send_item(self, pickled_function: bytes, item: object) -> None:
        """The function is sent only when it changes."""
        if self._function is None:
            self._wait_until_ready()
        request = (None if pickled_function == self._function else pickled_function, item)
        self._function, self._sent_at = pickled_function, time.monotonic()
        with suppress(OSError):  # `receive_result` reports why it exited
            self.connection.send_bytes(pickle.dumps(request, pickle.HIGHEST_PROTOCOL))

    def receive_result(self) -> Any:
        try:
            result = self.connection.recv()
        except EOFError, OSError:
            self._process.join(timeout=5)
            result = self._describe_exit()
        if isinstance(result, LoadError | WorkerFailure):
            self.stop()
        else:
            self.completed_count += 1
        if isinstance(result, LoadError):
            raise CitebatchError(f"A worker could not load its code ({result.detail}). Install citebatch again.")
        return result

    def enforce_memory_limit(self) -> None:
        """Kills a worker whose resident memory is over the limit, which only Linux would have refused to allocate."""
        with suppress(psutil.Error):
            if self._monitor.memory_info().rss > self._limits.memory_bytes:
                self._monitor.kill()

    def stop(self) -> None:
        with suppress(psutil.NoSuchProcess):
            self._monitor.kill()
        self._process.join()
        self.connection.close()

    def _wait_until_ready(self) -> None:
        is_ready = False
        # On Windows the pipe stays open if the child exits before it takes over its end.
        if self.connection in wait([self.connection, self._process.sentinel]):
            with suppress(EOFError, OSError):
                is_ready = self.connection.recv_bytes() == b""
        if not is_ready:
            self.stop()
            raise CitebatchError(f"{sys.executable} failed to start a worker. Install citebatch again.")
        if hasattr(self._monitor, "rlimit"):
            for kind, limit in ((psutil.RLIMIT_DATA, self._limits.memory_bytes), (psutil.RLIMIT_CORE, 0)):
                with suppress(psutil.Error, OSError, ValueError):  # the hard limit may be lower already
                    self._monitor.rlimit(kind, (limit, limit))

    def _describe_exit(self) -> WorkerFailure:
        code = self._process.exitcode
        if code == _WATCHDOG_EXIT_CODE and time.monotonic() - self._sent_at >= self._limits.seconds * 0.9:
            return WorkerFailure("timeout", f"it made no progress for {self._limits.seconds:g} seconds")
        if code == _KILLED_EXIT_CODE:
            return WorkerFailure(
                "memory", "its worker was killed, as happens when it or the machine runs out of memory"
            )
        cause = signal.strsignal(-code) if code and code < 0 and sys.platform != "win32" else f"exit code {code}"
        return WorkerFailure("crashed", f"its worker died ({cause})")


def _start_process(process: Any) -> None:
    """Dask and Celery run tasks in daemonic processes, to which `multiprocessing` denies children that could be
    orphaned. A worker exits with its parent, so the flag is cleared during the start."""
    parent = multiprocessing.current_process()
    with _start_lock:
        is_daemon, parent.daemon = parent.daemon, False
        try:
            process.start()
        except OSError as error:
            raise CitebatchError(f"Could not start a worker process ({error}). Set CITEBATCH_WORKERS lower.") from error
        finally:
            parent.daemon = is_daemon
