"""Simulates a crash of a run in this process: after it, nothing more is committed, sent or published."""

import threading
from contextlib import contextmanager, suppress
from unittest import mock

from pipeline.ledger.database import Database
from pipeline.publish.stores import LocalStore
from simulator import Hangup

WRITES = ((Database, "commit"), (LocalStore, "add"), (LocalStore, "point"), (LocalStore, "unpoint"))


class SimulatedCrash(BaseException):
    pass


class CrashInjector:
    """Fails at the step of that number. A step is a write, or either side of the service's acting on a call."""

    def __init__(self, service, crash_step=None):
        self.steps = []
        self.has_crashed = False
        self._service = service
        self._crash_step = crash_step
        self._lock = threading.Lock()

    @contextmanager
    def install(self):
        service, hook, sleep = self._service, self._service.hook, self._service.clock.sleep

        def on_exchange(side, exchange):
            if self._should_crash(f"{side} {exchange.route}"):
                raise Hangup
            if hook:
                hook(side, exchange)

        def sleep_or_crash(seconds):
            if self.has_crashed and threading.current_thread() is threading.main_thread():
                raise SimulatedCrash
            sleep(seconds)

        patches = [mock.patch.object(owner, name, self._wrap_write(getattr(owner, name))) for owner, name in WRITES]
        patches += [mock.patch.object(service, "hook", on_exchange)]
        patches += [mock.patch.object(service.clock, "sleep", sleep_or_crash)]
        for patch in patches:
            patch.start()
        try:
            with suppress(SimulatedCrash):
                yield self
        finally:
            for patch in patches:
                patch.stop()

    def _wrap_write(self, write):
        def write_or_crash(*arguments):
            if self._should_crash(write.__name__):
                raise SimulatedCrash
            return write(*arguments)

        return write_or_crash

    def _should_crash(self, step):
        with self._lock:
            if not self.has_crashed:
                self.has_crashed = len(self.steps) == self._crash_step
                self.steps.append(step)
            return self.has_crashed
