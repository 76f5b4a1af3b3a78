import pytest

from pipeline.engines.local.embedding import embedder
from pipeline.errors import CitebatchError
from simulator import SimClock, Simulator
from tests.harness import Project
from tests.local.vendors import QUESTIONS


@pytest.fixture(scope="session")
def embedding_model():
    try:
        embedder()
    except CitebatchError as error:
        pytest.skip(f"needs the embedding model: {error}")


@pytest.fixture(scope="module")
def new_job(tmp_path_factory, embedding_model):
    with Simulator(clock=SimClock()) as simulator:
        yield lambda: Project(tmp_path_factory.mktemp("local"), simulator).configure(QUESTIONS, engine="local")


@pytest.fixture
def local(new_job):
    return new_job()
