import pytest

from tests.publish.builders import PublicationFixture


@pytest.fixture
def publication(tmp_path):
    return PublicationFixture(tmp_path)


@pytest.fixture(autouse=True)
def close_ledgers():
    yield
    while PublicationFixture.instances:
        PublicationFixture.instances.pop().ledger.close()
