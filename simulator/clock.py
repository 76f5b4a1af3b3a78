"""The service's time, which is either real or moved by the test."""

import heapq
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Protocol


class Clock(Protocol):
    def now(self) -> float: ...

    def sleep(self, seconds: float) -> None: ...


class RealClock:
    def now(self) -> float:
        return time.time()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


class SimClock:
    """Epoch seconds that pass only when someone sleeps or advances."""

    def __init__(self, start: float | datetime = datetime(2027, 1, 4, 18, tzinfo=UTC)) -> None:
        self._now = start.timestamp() if isinstance(start, datetime) else float(start)
        self._lock = threading.Lock()

    def now(self) -> float:
        return self._now

    def advance(self, seconds: float) -> None:
        with self._lock:
            self._now += seconds

    def sleep(self, seconds: float) -> None:
        self.advance(max(seconds, 0))


class Lanes:
    """Charges real-time calls to the clock, so that calls made side by side share their time.

    There are as many lanes as calls have been seen in flight at once, and each call takes the lane that is free first.
    """

    # An instant reply would hide that the client makes its calls side by side.
    OVERLAP_SECONDS = 0.01

    def __init__(self, clock: Clock) -> None:
        self.peak = 0
        self._clock = clock
        self._in_flight = 0
        self._free_at: list[float] = []
        self._left_clock_at: float | None = None
        self._lock = threading.Lock()

    @contextmanager
    def call(self, seconds: float) -> Iterator[None]:
        with self._lock:
            self._in_flight += 1
            self.peak = max(self.peak, self._in_flight)
        try:
            yield
            if seconds:
                self._spend(seconds)
        finally:
            with self._lock:
                self._in_flight -= 1

    def _spend(self, seconds: float) -> None:
        if isinstance(self._clock, RealClock):
            self._clock.sleep(seconds)
            return
        time.sleep(self.OVERLAP_SECONDS)
        with self._lock:
            now = self._clock.now()
            if now != self._left_clock_at:  # the client has slept since, so every lane is idle
                self._free_at = [now]
            while len(self._free_at) < self.peak:
                heapq.heappush(self._free_at, self._free_at[0])
            end = self._free_at[0] + seconds
            heapq.heapreplace(self._free_at, end)
            self._clock.sleep(max(end - now, 0))
            self._left_clock_at = self._clock.now()


def timestamp(seconds: float | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat(timespec="microseconds")
