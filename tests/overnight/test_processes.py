"""Real processes, and real signals."""

import json
import math
import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress

import pytest

from simulator import RealClock, Simulator
from tests.harness import Project, policy
from tests.overnight import audit
from tests.services import REPOSITORY, wait_until

pytestmark = pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")


@pytest.fixture
def service(monkeypatch):
    with Simulator(clock=RealClock()) as simulator:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", simulator.url)
        yield simulator


@contextmanager
def start_process(project, *flags, command="run", **options):
    arguments = [sys.executable, "-m", "pipeline", command, str(project.path), *flags]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    # A child inherits an ignored SIGINT, as in a background job, but exec resets a handled one to the default.
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        process = subprocess.Popen(arguments, cwd=REPOSITORY, **options)
    finally:
        signal.signal(signal.SIGINT, previous_handler)
    with process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def block_exchange(service, side, route):
    """The service stands still at the first such exchange, until the block ends."""
    reached, released = threading.Event(), threading.Event()

    def hold(at, exchange):
        if (at, exchange.route) == (side, route):
            reached.set()
            released.wait(120)

    service.hook = hold
    try:
        yield reached
    finally:
        service.hook = None
        released.set()


@pytest.mark.parametrize(("side", "route"), [("before", "create"), ("after", "create"), ("after", "results")])
def test_kill_9_costs_nothing(project, service, tmp_path, side, route):
    project.with_policies(3)
    with block_exchange(service, side, route) as reached, start_process(project, "--poll", "0.01") as process:
        assert reached.wait(120)
        process.kill()
        assert process.wait() == -signal.SIGKILL
    wait_until(lambda: service.batches)

    assert project.run(poll=0.01).exit_code == 0

    assert len(service.billed) == 9
    clean = Project(tmp_path / "clean", service).with_policies(3)
    clean.run(poll=0.01)
    assert project.results() == clean.results()


def test_a_second_process_gets_75_status_works_and_ctrl_c_leaves_the_batch_running(project, service):
    service.batch_seconds = math.inf
    with start_process(project.with_policies(2), "--poll", "0.05", "--json") as process:
        wait_until(lambda: service.calls()["retrieve"])

        assert project.cli("run", expect=75)["reason"] == "locked"
        status = project.cli("status")
        process.send_signal(signal.SIGINT)
        output, log = process.communicate()

    assert (status["running"], status["state"], status["requests_in_flight"]) == (True, "waiting", 2)
    assert (process.returncode, json.loads(output)["reason"]) == (130, "interrupted")
    assert b"run the same command again" in log
    assert not service.calls()["cancel"]
    service.batch_seconds = service.batches[0].seconds = 0
    assert project.run(poll=0.01).exit_code == 0
    assert len(service.billed) == 6


def test_sigterm_waits_for_real_time_replies_that_are_being_paid_for(project, service):
    project.with_policies(4).configure(concurrency=2)
    with start_process(project, "--now") as process:
        with block_exchange(service, "after", "messages"):
            wait_until(lambda: len(service.billed) == 2)
            process.terminate()
            assert any(b"no paid reply is lost" in line for line in process.stderr)
        assert process.wait() == 143

    assert not audit.list_unstored_replies(project)
    assert project.run(now=True).exit_code == 0
    assert len(service.billed) == 12


def test_a_terminal_gets_a_progress_display(project):
    screen, terminal = os.openpty()
    shown = b""
    with start_process(
        project.with_policies(1), "--poll", "0.3", stderr=terminal, env={**os.environ, "TERM": "xterm"}
    ) as run:
        os.close(terminal)
        with suppress(OSError):  # how Linux says that the other end has closed
            while chunk := os.read(screen, 4096):
                shown += chunk
        os.close(screen)
        assert run.wait() == 0

    assert b"Waiting for the service" in shown
    assert b"\x1b[" in shown


@pytest.mark.parametrize("encoding", ["ascii", "latin-1"])
def test_a_locale_that_lacks_a_files_name_stops_nothing(project, encoding):
    project.write("a.md", policy(1)).write("契約.pdf", b"")
    environment = {**os.environ, "LC_ALL": "C", "PYTHONIOENCODING": encoding}
    flags = ["--json"] if encoding == "ascii" else []

    with start_process(project, *flags, command="plan", env=environment) as process:
        output, log = process.communicate()

    assert process.returncode == 0, log
    assert ("契約.pdf".encode() if flags else rb"\u5951\u7d04.pdf") in output
