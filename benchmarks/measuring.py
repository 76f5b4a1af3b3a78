"""The CPU time and peak memory of a command with every process that it starts."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

_SAMPLE_SECONDS = 0.05
_MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


class RunFailed(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Usage:
    cpu_seconds: float
    wall_seconds: float
    peak_mib: float
    stdout: str

    def columns(self) -> dict[str, float]:
        return {"CPU s": self.cpu_seconds, "wall s": self.wall_seconds, "peak MiB": self.peak_mib}


def measure(command: Sequence[str | Path], env: Mapping[str, str], ok: Sequence[int] = (0,)) -> Usage:
    """Memory is the sum of resident sizes, so pages that processes share count once for each."""
    cpu_by_pid: dict[int, float] = {}
    peak_bytes = 0
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        started = time.perf_counter()
        child = subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr)
        root, next_sample = psutil.Process(child.pid), started
        while not (waited := os.wait4(child.pid, os.WNOHANG))[0]:
            if time.perf_counter() >= next_sample:
                peak_bytes = max(peak_bytes, _sample(root, cpu_by_pid))
                next_sample = time.perf_counter() + _SAMPLE_SECONDS
            time.sleep(_SAMPLE_SECONDS / 10)
        wall_seconds = time.perf_counter() - started
        _, status, kernel = waited
        child.returncode = os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        if child.returncode not in ok:
            raise RunFailed(f"exit {child.returncode}: {(stderr.read() or stdout.read())[-2000:].strip()}")
        # The kernel's peak catches what sampling misses, but a child starts with its parent's.
        if kernel.ru_maxrss > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss:
            peak_bytes = max(peak_bytes, kernel.ru_maxrss * _MAXRSS_BYTES)
        # The kernel's time is exact, but leaves out a worker that nobody waited for.
        cpu_seconds = max(kernel.ru_utime + kernel.ru_stime, sum(cpu_by_pid.values()))
        return Usage(cpu_seconds, wall_seconds, peak_bytes / 2**20, stdout.read())


def _sample(root: psutil.Process, cpu_by_pid: dict[int, float]) -> int:
    resident = 0
    for process in (root, *root.children(recursive=True)):
        with suppress(psutil.Error), process.oneshot():
            times = process.cpu_times()
            cpu_by_pid[process.pid] = times.user + times.system
            resident += process.memory_info().rss
    return resident
