import pytest

from tests.quality.fixtures import POLICY, ReviewFixture


@pytest.fixture
def make_publication(tmp_path):
    def make(*arguments, **settings):
        return ReviewFixture(tmp_path / f"job-{len(ReviewFixture.instances)}", *arguments, **settings)

    yield make
    while ReviewFixture.instances:
        ReviewFixture.instances.pop().ledger.close()


@pytest.fixture
def publication(make_publication):
    """Two policies, published once. Each answers `encrypted` and `retention`, and is silent on `expiry`."""
    publication = make_publication()
    publication.write("a.txt")
    publication.write("b.txt", f"{POLICY}Second edition.")
    publication.run()
    return publication
