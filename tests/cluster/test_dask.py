"""Whole jobs on a real scheduler with two workers."""

import itertools
import shutil

import pytest

from pipeline.engines.local import answering
from pipeline.engines.local.identity import EMBEDDING_VARIABLE
from pipeline.errors import CitebatchError
from pipeline.workers.cluster import ClusterWorkers
from pipeline.workers.local import LocalWorkers
from tests.cluster.toy_embedding import write_toy_embedding
from tests.harness import Project, policy
from tests.services import start_cluster


def refuse(*_):
    pytest.fail("this was done in the job's own process, or by its local workers")


def on_cluster(alone, cluster, directory):
    project = Project(directory, alone.service).configure(cluster=cluster.address)
    shutil.copytree(alone.documents, project.documents, dirs_exist_ok=True)
    return project


def inject_fault_during_reading(monkeypatch, fault):
    """It happens once 15 files are read, while more are in flight."""
    counter, take_result = itertools.count(1), ClusterWorkers._get_result

    def take(workers, future):
        if next(counter) == 15:
            fault()
        return take_result(workers, future)

    monkeypatch.setattr(ClusterWorkers, "_get_result", take)


def test_two_workers_give_the_tables_of_one_process_even_if_one_is_killed(alone, dask_cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(LocalWorkers, "map", refuse)
    both, one_killed = (on_cluster(alone, dask_cluster, tmp_path / name) for name in ("both", "one-killed"))

    both.cli("run", expect=3)
    inject_fault_during_reading(monkeypatch, dask_cluster.kill_worker)
    one_killed.cli("run", expect=3)

    assert len(dask_cluster.workers) == 1
    assert set(alone.statuses().values()) == {"supported", "partial", "not_found", "unreadable"}
    assert both.results() == one_killed.results() == alone.results()


def test_a_lost_scheduler_stops_the_job_and_blames_no_file(alone, service, dask_cluster, tmp_path, monkeypatch):
    project = on_cluster(alone, dask_cluster, tmp_path / "lost")
    sent = len(service.received)
    inject_fault_during_reading(monkeypatch, dask_cluster.scheduler.kill)

    with pytest.raises(CitebatchError, match="Lost the Dask scheduler"):
        project.run()

    assert len(service.received) == sent
    project.configure(cluster=None).run()
    assert project.results() == alone.results()


def test_the_local_engine_answers_on_the_cluster_as_it_does_alone(tmp_path, service, monkeypatch):
    monkeypatch.setenv(EMBEDDING_VARIABLE, str(write_toy_embedding(tmp_path / "embedding")))
    examples = Project(tmp_path / "examples", service).with_policies(24).root
    labels, quotes = ["subject,question_id,answer"], ["subject,question_id,quote"]
    for number in range(24):
        labels.append(f"vendor-{number:04}.md,encrypted,{'yes' if number % 2 else 'no'}")
        quotes.append(f"vendor-{number:04}.md,encrypted,{policy(number).splitlines()[-1]}")
    (examples / "labels.csv").write_text("\n".join(labels))
    (examples / "evidence.csv").write_text("\n".join(quotes))
    here, there = (
        Project(tmp_path / name, service).with_policies(6).configure(engine="local", examples=str(examples))
        for name in ("here", "there")
    )
    here.run()
    monkeypatch.setattr(answering, "ask", refuse)
    monkeypatch.setattr(answering, "check", refuse)

    with start_cluster(tmp_path) as cluster:
        there.configure(cluster=cluster.address).run()

    assert there.results() == here.results()
    assert there.findings()["vendor-0001.md", "encrypted"]["answer"] == "yes"
    assert not service.received
