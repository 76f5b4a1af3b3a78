import pytest

from simulator import SimClock, Simulator
from tests.simulator.wire import connect


@pytest.fixture
def service():
    with Simulator(clock=SimClock()) as service:
        yield service


@pytest.fixture
def client(service):
    with connect(service) as client:
        yield client
