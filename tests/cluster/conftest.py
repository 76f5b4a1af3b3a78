import pytest

from tests.harness import Project, policy
from tests.reading.samples import pdf_of, zipped
from tests.services import dask_cluster, s3_bucket  # noqa: F401


@pytest.fixture(scope="session")
def documents():
    """By name: several formats, a duplicate, and files that cannot be read."""
    return {f"vendor-{number:02}.md": policy(number).encode() for number in range(40)} | {
        "copy of 01.md": policy(1).encode(),
        "contrat signé [2].pdf": pdf_of("Nothing of note is on this page.", "The period of retention: 7 days."),
        "locked.pdf": pdf_of("The period of retention: 9 days.", password="heron"),
        "mixed/pack.zip": zipped({"a.txt": "Stored data is encrypted: yes.", "b.pdf": b"cut off"}),
    }


@pytest.fixture
def alone(tmp_path, service, documents, monkeypatch):
    """The same job, finished on local folders with one worker process."""
    project = Project(tmp_path / "alone", service)
    for name, content in documents.items():
        project.write(name, content)
    with monkeypatch.context() as patch:
        patch.setenv("CITEBATCH_WORKERS", "1")
        project.run()
    return project
