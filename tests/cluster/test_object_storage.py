"""Whole jobs with their documents on, and their output to, a real S3-compatible server."""

import fsspec
import pytest
from pandas.testing import assert_frame_equal

import pipeline
from pipeline.errors import CitebatchError
from tests.harness import INCIDENTAL, policy
from tests.services import start_cluster

TABLES = ("findings", "claims", "evidence", "gaps", "documents")


@pytest.fixture
def bucket(s3_bucket, project, tmp_path):
    """Where the project has its documents. Its output is among them, and must never be read as one."""
    url = f"{s3_bucket}/{tmp_path.name}"
    project.configure(documents=url, output=f"{url}/reports")
    return url


def upload(url, files):
    for name, content in files.items():
        fsspec.filesystem("s3").pipe_file(f"{url}/{name}", content)


def table(tables, name):
    return getattr(tables, name).drop(columns=INCIDENTAL | {"url"}, errors="ignore")


def test_a_cluster_and_a_bucket_give_the_tables_of_one_process_and_a_folder(
    alone, bucket, project, service, documents, tmp_path
):
    upload(bucket, documents)
    with start_cluster(tmp_path) as cluster:
        project.configure(cluster=cluster.address).cli("run", expect=3)
        project.cli("verify")
    billed = len(service.billed)
    project.cli("run", expect=3)  # with nothing to read, it needs no cluster

    assert len(service.billed) == billed
    remote, local = pipeline.load(f"{bucket}/reports"), pipeline.load(alone.output)
    assert sorted(remote.documents["document"]) == sorted(documents)
    for name in TABLES:
        assert_frame_equal(table(remote, name), table(local, name))


def test_an_upload_that_breaks_off_leaves_the_last_publication_whole(bucket, project, service, monkeypatch):
    def published():
        tables = pipeline.load(f"{bucket}/reports")
        return {name: set(getattr(tables, name)["subject"]) for name in ("findings", "evidence", "gaps", "documents")}

    upload(bucket, {"a.md": policy(1).encode()})
    project.run()
    before = published()
    upload(bucket, {"b.md": policy(2).encode()})
    files = fsspec.filesystem("s3")
    put_file, seen = files.put_file, []

    def put_all_but_the_manifest(source, target):
        if "interim" not in target:
            if target.endswith("manifest.json"):
                raise ConnectionResetError("the connection was lost")
            seen.append(published())
        put_file(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(files, "put_file", put_all_but_the_manifest)
        with pytest.raises(CitebatchError, match="the connection was lost"):
            project.run()

    assert len(seen) > len(TABLES)
    assert all(view == before for view in [*seen, published()])
    billed = len(service.billed)
    project.run()
    assert published() == dict.fromkeys(before, {"a.md", "b.md"})  # noqa: RUF024
    assert len(service.billed) == billed
    for run in files.ls(f"{bucket}/reports/runs", refresh=True):
        assert files.exists(f"{run}/manifest.json")


def test_a_missing_bucket_is_told_before_anything_is_paid(s3_bucket, project, service):
    project.with_policies(1).configure(output="s3://no-such-bucket/reports")

    with pytest.raises(CitebatchError, match="no-such-bucket"):
        project.run()

    assert not service.billed
