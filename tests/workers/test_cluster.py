import os
import socket

import pytest

from pipeline.errors import CitebatchError
from pipeline.workers import Limits, cluster, open_workers
from tests.services import dask_cluster, start_cluster  # noqa: F401
from tests.workers import chores


def test_a_cluster_keeps_the_limits_and_survives_the_loss_of_a_worker(dask_cluster, monkeypatch):  # noqa: F811
    monkeypatch.setenv("CITEBATCH_PASSWORDS", "heron")
    with open_workers(dask_cluster.address, Limits(seconds=3)) as workers:
        results = dict(workers.map(chores.obey, [1, "hang", "segfault", (2, 3)]))
        assert (results.pop("hang").kind, results.pop("segfault").kind) == ("timeout", "crashed")
        assert results == {1: 1, (2, 3): (2, 3)}
        seen = dict(workers.map(os.getenv, ["ANTHROPIC_API_KEY", "CITEBATCH_PASSWORDS"]))
        assert seen == {"ANTHROPIC_API_KEY": None, "CITEBATCH_PASSWORDS": "heron"}

        squares, machines = [], set()
        for number, (square, machine) in workers.map(chores.slow_square, range(60)):
            squares.append((number, square))
            machines.add(machine)
            if len(machines) == len(dask_cluster.workers) == 2:
                dask_cluster.kill_worker()
        assert len(dask_cluster.workers) == 1
        assert sorted(squares) == [(number, number**2) for number in range(60)]
        [(_, last_process)] = workers.map(chores.process_id, [0])
    assert not chores.is_alive(last_process)


def test_a_cluster_with_no_workers_or_no_scheduler_is_an_error_not_a_wait(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 3)
    with start_cluster(tmp_path, workers=0) as empty, open_workers(empty.address) as workers:
        with monkeypatch.context() as patch:
            patch.setattr(cluster, "NO_WORKERS_SECONDS", 0.5)
            with pytest.raises(CitebatchError, match="no workers"):
                list(workers.map(abs, [1]))
        empty.scheduler.kill()
        with pytest.raises(CitebatchError, match="Lost the Dask scheduler"):
            list(workers.map(abs, [1]))


def test_an_unreachable_scheduler_is_named_once_there_is_work(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with open_workers(address) as workers:
            assert list(workers.map(abs, [])) == []
            with pytest.raises(CitebatchError, match=f"No Dask scheduler answers at {address}"):
                list(workers.map(abs, [1]))
