"""The main loop of a worker process."""

import faulthandler
import os
import pickle
import re
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from pipeline.workers.protocol import WorkerFailure

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

_PR_SET_PDEATHSIG = 1
# Object storage needs none of these. The credentials that it shares with a model provider, such as AWS keys, remain.
_MODEL_VARIABLE = re.compile(
    r"(?:ANTHROPIC|CLAUDE|AWS_BEARER_TOKEN|AZURE_OPENAI)_.*|CLOUDSDK_AUTH_ACCESS_TOKEN.*|.*_API_KEY"
)
_timeout_seconds = 0.0


class LoadError(NamedTuple):
    """The function cannot be unpickled, so every item would fail."""

    detail: str


def heartbeat() -> None:
    """Renews the timeout of the current item. Outside a worker it does nothing."""
    if _timeout_seconds:
        # The watchdog is a C thread that needs no GIL, so it also ends a parser that is stuck in C code.
        faulthandler.dump_traceback_later(_timeout_seconds, exit=True, file=2)


def list_model_variables() -> list[str]:
    """Return the names of the environment variables that configure a model provider or grant access to one."""
    return list(filter(_MODEL_VARIABLE.fullmatch, os.environ))


def serve_requests(connection: Connection, timeout_seconds: float) -> None:
    global _timeout_seconds
    _timeout_seconds = timeout_seconds
    _isolate_process()
    with suppress(EOFError, OSError):
        connection.send_bytes(b"")  # ready
        while True:
            pickled_function, item = pickle.loads(connection.recv_bytes())
            heartbeat()
            if pickled_function:
                function = _load_function(pickled_function)
            reply = pickle.dumps(function) if isinstance(function, LoadError) else _call(function, item)
            faulthandler.cancel_dump_traceback_later()
            connection.send_bytes(reply)


def _isolate_process() -> None:
    for name in list_model_variables():
        del os.environ[name]
    null_device = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(null_device, descriptor)
    # Ctrl-C and a signal to the process group are for the parent, which then stops its workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        os.setsid()
    if sys.platform == "linux":  # elsewhere an orphan exits after its item, or at the timeout
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _load_function(pickled_function: bytes) -> Any:
    try:
        return pickle.loads(pickled_function)
    except Exception as error:
        return LoadError(f"{type(error).__name__}: {error}")


def _call(function: Callable[[Any], Any], item: Any) -> bytes:
    try:
        return pickle.dumps(function(item), pickle.HIGHEST_PROTOCOL)
    except MemoryError:
        failure = WorkerFailure("memory", "it needed more memory than a worker may use")
    except BaseException as error:  # a panic in a Rust extension is not an Exception
        failure = WorkerFailure("crashed", f"{type(error).__name__}: {error}")
    return pickle.dumps(failure)
