import hashlib

import fsspec
import pytest

from pipeline.domain.documents import Passages
from pipeline.errors import UsageError
from pipeline.reading.collection import list_files
from pipeline.reading.files import read_file
from pipeline.storage.locations import compute_sha256, read_bytes
from pipeline.workers import open_workers
from tests.services import s3_bucket  # noqa: F401


@pytest.fixture
def prefix(s3_bucket, request):  # noqa: F811
    return f"{s3_bucket}/{request.node.name}"


def upload(prefix, files):
    for name, content in files.items():
        fsspec.filesystem("s3").pipe_file(f"{prefix}/{name}", content)


def names(documents, exclude=()):
    return [file.name for file in list_files(documents, exclude)]


def test_a_bucket_is_listed_like_a_folder(prefix):
    kept = ["a/Contrat signé [2].PDF", "a/deep/b.txt", "c.txt"]
    skipped = ["a/.DS_Store", "out/x.txt", "old/latest.json", "old/runs/1/report.md"]
    upload(prefix, dict.fromkeys(kept + skipped, b"text"))
    upload(prefix + "-sibling", {"d.txt": b"text"})
    assert names(prefix, [f"{prefix}/out"]) == names(prefix + "/", [f"{prefix}/out/"]) == kept
    assert names(f"{prefix}/**/*.pdf") == kept[:1]
    assert names(f"{prefix}/c.txt") == ["c.txt"]


def test_workers_read_objects_and_a_rewritten_one_gets_a_new_stamp(prefix):
    upload(prefix, {"terms [v*].txt": b"Fees are due in 30 days."})
    [before] = list_files(prefix, [])
    with open_workers(None) as workers:
        [(_, (sha256, reading))] = workers.map(read_file, [before])
    assert Passages(reading.passages).texts == ["Fees are due in 30 days."]
    assert sha256 == compute_sha256(before.location) == hashlib.sha256(b"Fees are due in 30 days.").hexdigest()
    assert list(list_files(prefix, [])) == [before]
    upload(prefix, {"terms [v*].txt": b"Fees are due in 60 days."})
    [after] = list_files(prefix, [])
    assert after.stamp != before.stamp


def test_an_object_deleted_after_listing_is_a_gap(prefix):
    upload(prefix, {"a.txt": b"text"})
    [file] = list_files(prefix, [])
    fsspec.filesystem("s3").rm_file(file.location)
    with pytest.raises(FileNotFoundError):
        read_bytes(file.location)
    sha256, reading = read_file(file)
    assert (sha256, reading.summary.gaps[0].kind) == (None, "inaccessible")


def test_a_missing_prefix_or_bucket_is_a_usage_error(prefix):
    for url in (prefix, "s3://no-such-bucket/documents"):
        with pytest.raises(UsageError, match="nothing at"):
            names(url)


def test_an_unknown_protocol_is_a_usage_error():
    with pytest.raises(UsageError, match="Nothing that is installed can reach"):
        names("nonsense://place")
