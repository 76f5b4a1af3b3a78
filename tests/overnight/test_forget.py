import zipfile
from unittest import mock

import pyarrow.parquet as pq
import pytest

from pipeline.engines.local import cache
from pipeline.engines.local.engine import CACHE_DIRECTORY
from pipeline.ledger import Ledger
from pipeline.ledger.database import Database
from tests.harness import policy
from tests.overnight import audit

SECRET = "The period of retention: zanzibar days.\n"


def find_files_containing(project, word="zanzibar"):
    """The files, outside the documents, in which the word can be read."""
    files = [path for directory in (project.state, project.output) for path in directory.rglob("*") if path.is_file()]
    return [path for path in files if word.encode() in content_of(path)]


def content_of(path):
    if path.suffix == ".parquet":
        return str(pq.ParquetFile(path).read().to_pylist()).encode()
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return b"".join(archive.read(name) for name in archive.namelist())
    return path.read_bytes()


def stored_text(project):
    """Passages are kept compressed, so a search of the file's bytes would miss them."""
    with Ledger.open(project.state) as ledger:
        ids = audit.query(project, "SELECT id FROM readings")
        return " ".join(text for (reading,) in ids for text in ledger.readings.passages(reading).texts)


@pytest.mark.parametrize("summary", [False, True])
def test_forget_erases_every_version_and_name_and_costs_the_others_nothing(project, service, summary):
    project.with_policies(2).write("old-name.md", SECRET + "\nFirst draft.").configure(summary=summary).run()
    project.write("old-name.md", SECRET).run()
    (project.documents / "old-name.md").rename(project.documents / "secret.md")
    spent = project.run().cost_usd
    cache.store(project.state / CACHE_DIRECTORY / "model.zip", cache.Prepared(b"zanzibar", {}))
    (project.documents / "secret.md").unlink()
    assert {path.name for path in find_files_containing(project)} >= {
        "ledger.sqlite",
        "model.zip",
        "report.html",
        "findings.xlsx",
    }

    assert not project.cli("forget", "secret.md")["still_present"]

    assert (
        find_files_containing(project)
        == find_files_containing(project, "secret.md")
        == find_files_containing(project, "old-name.md")
        == []
    )
    assert "zanzibar" not in stored_text(project)
    assert project.cli("status")["cost_usd"] == spent
    before = len(service.received)
    assert project.run().counts == {"supported": 4, "not_found": 2}
    assert summary or len(service.received) == before
    assert find_files_containing(project) == []


def test_a_reply_that_is_in_flight_when_its_subject_is_forgotten_is_not_stored(project):
    project.with_policies(2).write("secret.md", SECRET).run(wait=False)
    (project.documents / "secret.md").unlink()

    project.cli("forget", "secret.md")

    assert project.run().exit_code == 0
    assert find_files_containing(project) == []


def test_subjects_that_share_a_file_are_forgotten_one_by_one(project):
    project.configure(subject="folder").write("kept/a.md", policy(1))
    project.write("one/terms.md", policy(2)).write("two/terms.md", policy(2)).write("two/own.md", SECRET).run()
    for name in ("one/terms.md", "two/terms.md", "two/own.md"):
        (project.documents / name).unlink()
    project.run(allow_removals=True)

    assert project.cli("forget", "one")["shared_with"] == ["two"]
    project.cli("forget", "two")

    assert find_files_containing(project) == []
    assert "32 days" not in stored_text(project)


def test_an_erasure_that_was_cut_short_is_finished_by_the_next_run(project):
    project.with_policies(2).write("secret.md", SECRET).run()
    cache.store(project.state / CACHE_DIRECTORY / "model.zip", cache.Prepared(b"zanzibar", {}))
    (project.documents / "secret.md").unlink()
    with mock.patch.object(Database, "scrub", side_effect=KeyboardInterrupt):
        project.cli("forget", "secret.md", expect=130)

    project.run()

    assert find_files_containing(project) == []


def test_forget_warns_of_files_that_remain_and_suggests_a_name(project):
    project.with_policies(2).run()

    assert "vendor-0001.md" in project.cli("forget", "vendor-001.md", expect=2)["message"]
    assert project.cli("forget", "vendor-0001.md")["still_present"]


def test_text_that_only_plan_has_read_can_be_forgotten(project):
    project.with_policies(2).write("stray.md", "The quetzalcoatlus clause.").cli("plan")
    (project.documents / "stray.md").unlink()
    project.run()

    project.cli("forget", "stray.md")

    assert not any(b"quetzalcoatlus" in path.read_bytes() for path in project.state.iterdir())


@pytest.mark.parametrize("is_present", [True, False])
def test_forget_says_whether_a_row_is_still_in_its_table(project, is_present):
    path = project.root / "tickets.csv"
    path.write_text("ticket,body\na,First text.\nb,Second text.\n")
    project.configure(documents={"table": "tickets.csv", "text": "body", "id": "ticket"}).run()
    if not is_present:
        path.write_text("ticket,body\nb,Second text.\n")

    assert project.cli("forget", "a")["still_present"] is is_present
