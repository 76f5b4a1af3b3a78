import tarfile
from pathlib import Path

import pytest

from simulator import SimClock, Simulator
from tests.harness import Project

ARCHIVE = Path(__file__).with_name("job_v1.tar.gz")


@pytest.fixture
def service(monkeypatch):
    """With the default seed, new batches would get the ids that the released ledger holds."""
    with Simulator(clock=SimClock(), seed=2) as simulator:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", simulator.url)
        yield simulator


@pytest.fixture
def released_project(tmp_path, service):
    """The job of `make_job_v1.py`, two hours after it was left, with its last batch ended on the service."""
    project = Project(tmp_path / "job_v1", service)
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(project.root, filter="data")
    (results_path,) = project.root.glob("msgbatch_*.jsonl")
    service.restore_batch(results_path.stem, results_path.read_bytes().splitlines())
    service.clock.advance(2 * 3600)
    return project
