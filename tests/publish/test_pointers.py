"""Publishing under the rules of Windows: no links, and an open file can be neither deleted nor moved."""

import errno
import os
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from pipeline.application.publishing import erase_subject
from pipeline.errors import CitebatchError
from pipeline.publish.location import get_current_path
from tests.publish.builders import PublicationFixture, vendor


@pytest.fixture
def no_links(monkeypatch):
    def refuse_link(*_, **__):
        raise OSError(errno.EPERM, "A required privilege is not held by the client")

    monkeypatch.setattr(os, "symlink", refuse_link)


@pytest.fixture
def open_paths(monkeypatch):
    """The paths that a test adds are open in another program."""
    paths = []

    def guard(operation):
        def run_guarded(source, *arguments, dir_fd=None, **options):
            status = os.stat(source, dir_fd=dir_fd, follow_symlinks=False) if paths else None
            if any(os.path.samestat(status, path.stat()) for opened in paths for path in (opened, opened.parent)):
                raise PermissionError(errno.EACCES, "The file is being used by another process", str(source))
            return operation(source, *arguments, **options, **({"dir_fd": dir_fd} if dir_fd else {}))

        return run_guarded

    for name in ("unlink", "rename", "replace"):
        monkeypatch.setattr(os, name, guard(getattr(os, name)))
    return paths


def read_answer(directory):
    return pq.read_table(directory / "findings.parquet")["answer"][0].as_py()


def list_names(directory):
    return sorted(path.name for path in directory.iterdir())


def test_latest_is_a_copy_where_links_are_not_allowed(publication, no_links):
    publication.publish(vendor("acme"))
    publication.publish(final=False, finished=False)
    manifest = publication.publish(vendor("acme", "no"))

    assert list_names(publication.output) == ["latest", "latest.json", "runs"]
    assert read_answer(publication.output / "latest") == "no"
    assert get_current_path(publication.job.output, manifest) == str(publication.output / "latest")


def test_a_workbook_that_was_saved_in_the_copy_is_kept(publication, no_links):
    publication.publish(vendor("acme"))
    (publication.output / "latest" / "findings.xlsx").write_text("decisions")

    publication.publish(vendor("acme", "no"))

    assert [path.read_text() for path in publication.output.glob("latest-before-*/findings.xlsx")] == ["decisions"]


def test_an_open_workbook_in_the_copy_delays_only_itself(publication, no_links, open_paths, caplog):
    publication.publish(vendor("acme"))
    open_paths.append(publication.output / "latest" / "findings.xlsx")

    publication.publish(vendor("acme", "no"))

    assert read_answer(publication.output / "latest") == "no"
    assert "findings.xlsx" in caplog.text


def test_an_open_table_never_mixes_two_runs_in_the_copy(publication, no_links, open_paths):
    publication.publish(vendor("acme"))
    open_paths.append(publication.output / "latest" / "evidence.parquet")

    manifest = publication.publish(vendor("acme", "no"))

    assert list_names(publication.output / "latest") == ["evidence.parquet"]
    assert read_answer(Path(get_current_path(publication.job.output, manifest))) == "no"


def test_an_open_workbook_in_an_expired_run_fails_no_publication(tmp_path, open_paths):
    publication = PublicationFixture(tmp_path, keep_runs=1)
    publication.publish(vendor("acme"))
    open_paths.append(publication.path("findings.xlsx"))
    publication.publish()
    publication.publish()

    open_paths.clear()
    manifest = publication.publish()

    assert publication.runs() == [manifest["run_id"]]


def test_forget_does_not_report_success_while_a_file_cannot_be_deleted(publication, open_paths):
    publication.publish(vendor("acme"), vendor("zephyr"))
    open_paths.append(publication.path("findings.xlsx"))

    with pytest.raises(CitebatchError, match="no program has its files open"):
        erase_subject(publication.job, publication.ledger, "zephyr")

    open_paths.clear()
    erase_subject(publication.job, publication.ledger, "zephyr")
    assert len(publication.runs()) == 1


@pytest.mark.parametrize("is_published_again", [False, True])
def test_forget_erases_the_directory_that_copying_made_of_a_link(publication, is_published_again):
    publication.publish(vendor("acme"), vendor("zephyr"))
    (publication.output / "latest").unlink()
    shutil.copytree(publication.path(""), publication.output / "latest")
    if is_published_again:
        publication.publish()

    erase_subject(publication.job, publication.ledger, "zephyr")

    assert list_names(publication.output) == ["latest", "latest.json", "runs"]
    assert not [path for path in publication.output.rglob("*.*") if b"zephyr" in path.read_bytes()]
