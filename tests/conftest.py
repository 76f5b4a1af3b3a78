import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from simulator import SimClock, Simulator
from tests.harness import Project

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def no_real_service(tmp_path_factory):
    """No test may reach the real service, or see a real credential."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("ANTHROPIC_")]:
            patch.delenv(name)
        patch.setenv("ANTHROPIC_API_KEY", "sk-dummy-key-for-tests")
        patch.setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:9")
        patch.setenv("ANTHROPIC_CONFIG_DIR", str(tmp_path_factory.mktemp("no-profiles")))
        yield


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the public data sets and recordings in ../shared")
    return SHARED


@pytest.fixture
def service(monkeypatch):
    with Simulator(clock=SimClock()) as simulator:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", simulator.url)
        yield simulator


@pytest.fixture
def project(tmp_path, service):
    return Project(tmp_path / "project", service)
