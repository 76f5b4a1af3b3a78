import faulthandler
import os
import signal
import subprocess
import sys
import time
from functools import partial
from itertools import count, islice

import psutil
import pytest

from pipeline.errors import CitebatchError, UsageError
from pipeline.workers import Limits, WorkerFailure, child, heartbeat, local, open_workers
from tests.services import REPOSITORY, wait_until
from tests.workers import chores

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, rlimit or the parent-death signal")


@pytest.fixture(autouse=True)
def two_workers(monkeypatch):
    monkeypatch.setenv("CITEBATCH_WORKERS", "2")


def run(function, items, **limits):
    with open_workers(None, Limits(**limits)) as workers:
        return dict(workers.map(function, items))


def start_script(tmp_path, source):
    script = tmp_path / "script.py"
    script.write_text("from pipeline.workers import open_workers\nfrom tests.workers import chores\n" + source)
    environment = {**os.environ, "PYTHONPATH": str(REPOSITORY)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, script], env=environment, text=True, start_new_session=True, **pipes)


def test_every_item_comes_back_with_its_own_result():
    assert run(partial(pow, 2), range(200)) == {number: 2**number for number in range(200)}


def test_items_and_results_larger_than_a_pipe_do_not_deadlock():
    items = [letter * 3_000_000 for letter in "abcde"]
    assert run(str.upper, items) == {item: item.upper() for item in items}


def test_nothing_starts_without_work(monkeypatch):
    monkeypatch.setattr(local.LocalWorkers, "_start_worker", None)
    assert run(abs, []) == {}


def test_items_are_taken_only_just_ahead_of_the_results():
    numbers = count()
    with open_workers(None) as workers:
        assert len(list(islice(workers.map(abs, numbers), 10))) == 10
    assert next(numbers) <= 12


@pytest.mark.parametrize(
    ("order", "kind", "words"),
    [
        ("hang", "timeout", "2 seconds"),
        ("segfault", "crashed", "access violation" if sys.platform == "win32" else "Segmentation fault"),
        ("exit", "crashed", "exit code 3"),
        ("raise", "crashed", "ValueError: bad page"),
        pytest.param("gorge", "memory", "memory", marks=linux_only),
    ],
)
def test_a_bad_item_fails_alone(order, kind, words):
    results = run(chores.obey, [1, 2, 3, order, 4, "print", 5], seconds=2)
    failure = results.pop(order)
    assert isinstance(failure, WorkerFailure)
    assert failure.kind == kind
    assert words in failure.detail
    assert results == {item: item for item in (1, 2, 3, 4, "print", 5)}


def test_a_heartbeat_renews_the_time_limit():
    assert run(chores.beat, [10], seconds=2) == {10: 10}


def test_a_heartbeat_outside_a_worker_starts_no_watchdog(monkeypatch):
    calls = []
    monkeypatch.setattr(faulthandler, "dump_traceback_later", lambda *args, **kwargs: calls.append(args))
    heartbeat()
    assert calls == []


def test_resident_memory_is_limited_where_there_is_no_rlimit(monkeypatch):
    monkeypatch.delattr(psutil.Process, "rlimit", raising=False)
    results = run(chores.obey, [1, "hold_memory"], memory_bytes=100 * 2**20)
    assert (results[1], results["hold_memory"].kind) == (1, "memory")


def test_an_idle_worker_has_no_timeout():
    with open_workers(None, Limits(seconds=1)) as workers:
        first = list(workers.map(chores.process_id, [0]))
        time.sleep(1.2)
        assert list(workers.map(chores.process_id, [0])) == first


def test_an_item_is_not_blamed_for_a_worker_that_others_wore_out():
    assert run(chores.wear_out, range(7)) == {number: number for number in range(7)}


def test_an_abandoned_map_leaves_no_result_for_the_next():
    with open_workers(None) as workers:
        results = workers.map(chores.obey, [1, "hang", 2])
        assert next(results) == (1, 1)
        results.close()
        assert dict(workers.map(abs, [-7, -8, -9])) == {-7: 7, -8: 8, -9: 9}


def test_workers_get_no_anthropic_variable(monkeypatch):
    monkeypatch.setenv("CITEBATCH_PASSWORDS", "heron")
    seen = run(os.getenv, ["ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "CITEBATCH_PASSWORDS"])
    assert seen == {"ANTHROPIC_API_KEY": None, "ANTHROPIC_BASE_URL": None, "CITEBATCH_PASSWORDS": "heron"}


def test_workers_get_storage_credentials_and_no_model_credentials(monkeypatch):
    model_names = [
        "AWS_BEARER_TOKEN_BEDROCK",
        "CLOUDSDK_AUTH_ACCESS_TOKEN",
        "CLAUDE_CODE_OAUTH_TOKEN",
        "OPENAI_API_KEY",
    ]
    storage_names = [
        "AWS_SECRET_ACCESS_KEY",
        "AWS_SESSION_TOKEN",
        "GOOGLE_APPLICATION_CREDENTIALS",
        "AZURE_STORAGE_KEY",
    ]
    for name in (*model_names, *storage_names):
        monkeypatch.setenv(name, "dummy")

    values = run(os.getenv, [*model_names, *storage_names])

    assert values == dict.fromkeys(model_names) | dict.fromkeys(storage_names, "dummy")


def test_code_that_a_worker_cannot_load_stops_the_job_instead_of_failing_every_item(monkeypatch):
    monkeypatch.setattr(chores.obey, "__qualname__", "added_later")
    monkeypatch.setattr(chores, "added_later", chores.obey, raising=False)
    with pytest.raises(CitebatchError, match="could not load"):
        run(chores.obey, [1])


def test_a_worker_that_cannot_start_stops_the_job_too(monkeypatch):
    with open_workers(None) as workers, monkeypatch.context() as patch:
        patch.setattr(child.serve_requests, "__qualname__", "added_later")
        patch.setattr(child, "added_later", child.serve_requests, raising=False)
        with pytest.raises(CitebatchError, match="failed to start"):
            list(workers.map(abs, [1]))


@pytest.mark.parametrize(("memory", "cpu"), [(str(3 * 2**30), "8"), ("max", "1")])
def test_a_small_container_gets_one_worker(tmp_path, monkeypatch, memory, cpu):
    (tmp_path / "memory.max").write_text(memory + "\n")
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", cpu)
    monkeypatch.delenv("CITEBATCH_WORKERS")
    monkeypatch.setattr(local, "_CGROUP_DIRECTORY", tmp_path)
    assert len(set(run(chores.process_id, range(6)).values())) == 1


def test_a_wrong_worker_count_is_named(monkeypatch):
    monkeypatch.setenv("CITEBATCH_WORKERS", "many")
    with pytest.raises(UsageError, match="CITEBATCH_WORKERS"):
        run(abs, [1])


def test_closing_ends_the_workers():
    assert not any(map(chores.is_alive, run(chores.process_id, range(4)).values()))


@linux_only
def test_it_works_from_a_daemonic_process_of_a_script_with_no_main_guard(tmp_path):
    script = start_script(
        tmp_path,
        "import multiprocessing\n"
        "def work():\n"
        "    with open_workers(None) as workers: print(list(workers.map(abs, [-1])))\n"
        "work()\n"
        "child = multiprocessing.get_context('fork').Process(target=work, daemon=True)\n"
        "child.start(); child.join()\n",
    )
    assert script.communicate() == ("[(-1, 1)]\n" * 2, "")


@linux_only
@pytest.mark.parametrize("how", ["SIGKILL", "SIGINT"])
def test_a_stuck_worker_ends_quietly_with_its_parent(tmp_path, how):
    note = tmp_path / "pid"
    script = start_script(
        tmp_path,
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "try:\n"
        f"    with open_workers(None) as workers: list(workers.map(chores.announce_and_hang, [{str(note)!r}]))\n"
        "except KeyboardInterrupt: pass\n",
    )
    worker = int(wait_until(lambda: note.exists() and note.read_text()))
    os.killpg(script.pid, signal.Signals[how])
    assert script.communicate() == ("", "")
    assert wait_until(lambda: not chores.is_alive(worker), seconds=20)
