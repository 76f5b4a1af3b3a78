import errno
import itertools
import os
import shutil
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import fsspec
import pytest

from pipeline.application.publishing import erase_subject
from pipeline.errors import CitebatchError
from pipeline.publish.loading import load
from pipeline.publish.location import read_manifest, run_path
from pipeline.publish.workbook.exporter import WorkbookExporter
from tests.publish.builders import STANDING, PublicationFixture, vendor
from tests.services import s3_bucket  # noqa: F401

INTERIM = {"final": False, "finished": False}


def load_answers(location):
    return list(load(location).findings.query("question_id == 'encrypted'").answer)


def test_a_final_run_is_reached_through_both_pointers(publication):
    run_id = publication.publish(vendor("acme"))["run_id"]

    assert sorted(path.name for path in publication.output.iterdir()) == ["latest", "latest.json", "runs"]
    assert (publication.output / "latest").readlink() == Path("runs", run_id)
    assert run_path(publication.job.output) == str(publication.output / "runs" / run_id)


def test_a_round_leaves_latest_alone_and_the_final_run_removes_interim(publication):
    publication.publish(vendor("acme"))
    publication.publish(vendor("acme", "no"), **INTERIM)
    assert (load_answers(publication.output), load_answers(publication.output / "interim")) == (["yes"], ["no"])

    publication.publish()

    assert load_answers(publication.output) == ["no"]
    assert not list(publication.output.glob("interim*"))


def test_an_interim_that_a_crash_left_behind_is_not_taken_for_current(publication):
    publication.publish(vendor("acme"), **INTERIM)
    stale = (publication.output / "interim.json").read_bytes()
    publication.publish()
    (publication.output / "interim.json").write_bytes(stale)

    assert read_manifest(publication.job.output, "interim") is None


def test_a_sample_holds_only_its_subjects(publication):
    publication.store([vendor("acme"), vendor("bolt")])
    publication.ledger.subjects.choose_sample(["bolt"])
    publication.publish(final=False, sample=1)

    assert {subject for subject, _ in publication.column("status", "interim")} == {"bolt"}
    assert "a sample of 1 subject" in publication.path("report.md", "interim").read_text()


def test_pruning_keeps_the_newest_runs_even_if_the_clock_goes_back(publication):
    publication.job = replace(publication.job, keep_runs=2)
    ids = [publication.publish(vendor("acme"), now=STANDING.now - timedelta(days=day))["run_id"] for day in range(4)]

    assert publication.runs() == ids[2:]


def test_interim_runs_are_pruned_before_finished_runs(publication):
    publication.job = replace(publication.job, keep_runs=3)
    finished = [publication.publish(vendor("acme"))["run_id"] for _ in range(2)]
    rounds = [publication.publish(**INTERIM)["run_id"] for _ in range(3)]

    assert publication.runs() == [*finished, rounds[-1]]


def test_pruning_spares_what_a_pointer_names_and_what_is_not_ours(publication):
    publication.job = replace(publication.job, keep_runs=1)
    first = publication.publish(vendor("acme"))["run_id"]
    shutil.copytree(publication.output / "runs" / first, publication.output / "runs" / f"{first} signed")
    for leftover in (".staging", "runs/000009-20270101T000000Z-abcdef"):
        (publication.output / leftover).mkdir()
        (publication.output / leftover / "findings.parquet").write_text("half")

    second = publication.publish(**INTERIM)["run_id"]

    assert publication.runs() == [first, f"{first} signed", second]
    assert not (publication.output / ".staging").exists()


def test_a_full_disk_leaves_the_last_publication_alone(publication, monkeypatch):
    before = publication.publish(vendor("acme"))

    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(WorkbookExporter, "finish", raise_disk_full)
    with pytest.raises(CitebatchError, match=r"No space left.*Free some space"):
        publication.publish(vendor("acme", "no"))

    assert (read_manifest(publication.job.output), publication.runs()) == (before, [before["run_id"]])
    assert not (publication.output / ".staging").exists()


class Crash(BaseException):
    pass


def test_a_crash_at_any_step_on_disk_tears_nothing_and_loses_no_change_mark(tmp_path):
    for step in itertools.count():
        publication = PublicationFixture(tmp_path / str(step), keep_runs=1)
        publication.publish(vendor("acme"))
        publication.store([vendor("acme", "no")])
        calls = itertools.count()

        def crashing(function, calls=calls, step=step):
            def call(*arguments, **options):
                if next(calls) >= step:  # from then on nothing works, as in a process that is gone
                    raise Crash
                return function(*arguments, **options)

            return call

        with pytest.MonkeyPatch.context() as patch:
            for name in ("rename", "replace", "symlink", "mkdir", "rmdir"):
                patch.setattr(os, name, crashing(getattr(os, name)))
            try:
                publication.publish()
                break
            except Crash:
                pass

        assert load_answers(publication.output) in (["yes"], ["no"])
        assert load_answers((publication.output / "latest").resolve()) in (["yes"], ["no"])
        publication.publish()
        assert (publication.column("change")["acme", "encrypted"], len(publication.runs())) == ("changed", 1)
    assert step > 6


def test_publishing_works_where_links_are_not_allowed(publication, monkeypatch):
    publication.publish(vendor("acme"))

    def refuse(*_, **__):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "symlink", refuse)
    publication.publish(vendor("acme", "no"))

    assert not (publication.output / "latest").is_symlink()
    assert load_answers(publication.output) == load_answers(publication.output / "latest") == ["no"]


def test_a_link_that_copying_made_a_directory_is_set_aside_not_deleted(publication):
    publication.publish(vendor("acme"))
    (publication.output / "latest").unlink()
    shutil.copytree(publication.path(""), publication.output / "latest")
    publication.publish(vendor("acme", "no"))

    assert load_answers((publication.output / "latest").resolve()) == ["no"]
    assert [load_answers(directory) for directory in publication.output.glob("latest-before-*")] == [["yes"]]


def test_a_deleted_run_counts_as_no_publication(publication):
    publication.publish(vendor("acme"))
    shutil.rmtree(publication.output / "runs")

    assert read_manifest(publication.job.output) is None
    publication.publish()
    assert load_answers(publication.output) == ["yes"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "is damaged"),
        ("[]", "is damaged"),
        ('{"format_version": 1, "run_id": "../elsewhere"}', "is damaged"),
        ('{"format_version": 2, "run_id": "000001-20270101T000000Z-abcdef"}', "Upgrade"),
    ],
)
def test_a_pointer_that_cannot_be_used_says_why(tmp_path, content, message):
    (tmp_path / "latest.json").write_text(content)

    with pytest.raises(CitebatchError, match=message):
        read_manifest(str(tmp_path))


def test_an_output_that_is_a_file_is_a_clear_error(publication):
    publication.output.write_text("in the way")

    with pytest.raises(CitebatchError, match="Could not write to"):
        publication.publish(vendor("acme"))


def test_object_storage_gets_whole_runs_pruning_and_erasure(tmp_path, s3_bucket, monkeypatch):  # noqa: F811
    output = f"{s3_bucket}/reports/vendors"
    publication = PublicationFixture(tmp_path, output=output, keep_runs=2)
    files, root = fsspec.url_to_fs(output)
    publication.publish(vendor("acme"), vendor("bolt"), **INTERIM)
    first = publication.publish()

    with monkeypatch.context() as patch:
        upload = files.put_file

        def fail_upload(source, target):
            if source.endswith("report.md"):
                raise RuntimeError("the connection was closed")
            upload(source, target)

        patch.setattr(files, "put_file", fail_upload)
        with pytest.raises(CitebatchError, match="connection was closed"):
            publication.publish(vendor("acme", "no"), vendor("bolt"))
    assert (read_manifest(output), read_manifest(output, "interim")) == (first, None)

    second = publication.publish()
    assert load_answers(output) == load_answers(f"{output}/latest") == ["no", "yes"]
    assert [path.rpartition("/")[2] for path in files.ls(f"{root}/runs")] == [first["run_id"], second["run_id"]]

    assert erase_subject(publication.job, publication.ledger, "bolt") == 2
    assert load_answers(output) == ["no"]
    assert not any(b"bolt" in files.cat_file(path) for path in files.find(root))
