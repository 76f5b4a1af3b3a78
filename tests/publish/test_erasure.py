import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import openpyxl
import pyarrow.parquet as pq

from pipeline.application.publishing import erase_subject
from pipeline.publish.loading import load
from pipeline.publish.location import read_manifest
from tests.publish.builders import QUESTIONS, PublicationFixture, summary_of, vendor
from tests.quality.fixtures import fill_sheet


def read_all_text(directory):
    texts = []
    for path in directory.rglob("*"):
        if path.suffix == ".parquet":
            texts.append(str(pq.read_table(path).to_pylist()))
        elif path.suffix == ".xlsx":
            with zipfile.ZipFile(path) as book:
                texts += [book.read(name).decode() for name in book.namelist()]
        elif path.is_file():
            texts.append(path.read_text())
    return "\n".join(texts)


def test_no_kept_run_holds_a_forgotten_subject_and_the_others_history_stays(tmp_path):
    publication = PublicationFixture(tmp_path, [replace(QUESTIONS[0], extra={"owner": "security"}), *QUESTIONS[1:]])
    untouched = publication.publish(vendor("acme"))["run_id"]
    acme, zephyr = vendor("acme", "no", tested="supported"), vendor("zephyr")
    summaries = [
        summary_of("encrypted", {"One of them encrypts.": [zephyr]}),
        summary_of("tested", {"Acme was tested in May.": [acme]}),
    ]
    publication.ledger.summaries.replace_all(summaries)
    publication.publish(acme, zephyr)
    publication.review("zephyr", "retention", "accept")
    publication.review("acme", "retention", "accept")
    publication.publish()
    publication.publish(final=False, finished=False)
    (publication.output / ".staging").mkdir()
    (publication.output / ".staging" / "report.md").write_text("Words of zephyr")
    before = [load(publication.output / "runs" / run) for run in publication.runs()]

    assert erase_subject(publication.job, publication.ledger, "zephyr") == 3

    remaining_text = read_all_text(publication.output)
    assert "zephyr" not in remaining_text
    assert "One of them encrypts." not in remaining_text
    assert "Acme was tested in May." in publication.path("report.md").read_text()
    assert publication.runs()[0] == untouched
    for old, run in zip(before, publication.runs(), strict=True):
        new = load(publication.output / "runs" / run)
        assert new.manifest["published_at"] == old.manifest["published_at"]
        for table in ("findings", "gaps", "documents", "reviews"):
            assert new[table].to_csv() == old[table].query("subject == 'acme'").reset_index(drop=True).to_csv()
    assert [
        read_manifest(publication.job.output, which)["run_id"] for which in ("latest", "interim")
    ] == publication.runs()[2:]
    assert (publication.output / "latest").resolve().name == publication.runs()[2]
    assert publication.ledger.baseline.get_digests(99, "a", "zz").keys() == {"acme"}
    assert not (publication.job.state / "fragments").exists()


def test_forgetting_the_only_subject_leaves_an_empty_publication(publication):
    publication.publish(vendor("zephyr"))
    erase_subject(publication.job, publication.ledger, "zephyr")

    assert load(publication.output).findings.empty


def test_forgetting_before_any_publication_does_nothing(publication):
    assert erase_subject(publication.job, publication.ledger, "zephyr") == 0
    assert not publication.output.exists()


def test_a_replaced_interim_run_that_held_the_subject_is_removed_and_the_current_one_is_rewritten(publication):
    publication.publish(vendor("acme"), vendor("zephyr"), final=False, finished=False)
    publication.publish(vendor("acme", "no"), vendor("zephyr"), final=False, finished=False)

    assert erase_subject(publication.job, publication.ledger, "zephyr") == 2

    assert publication.runs() == [read_manifest(publication.job.output, "interim")["run_id"]]
    assert "zephyr" not in read_all_text(publication.output)


def test_forget_erases_from_audit_workbooks_and_names_the_users_copies(project, caplog):
    project.with_policies(2).run()
    audit_path = Path(project.cli("audit")["path"])
    fill_sheet(
        openpyxl.load_workbook(audit_path), audit_path, {("vendor-0001.md", "retention"): "accept"}, "A", "Audit"
    )
    shutil.copytree(project.output / "latest", project.output / "runs/signed")
    (project.output / "reviews").mkdir(exist_ok=True)
    shutil.copy(project.output / "latest/findings.xlsx", project.output / "reviews/legal.xlsx")

    project.cli("forget", "vendor-0000.md")

    with zipfile.ZipFile(audit_path) as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    assert (b"vendor-0000" in content, b"30 days" in content, b"31 days" in content) == (False, False, True)
    assert project.cli("review", audit_path)["decisions"] == {"accept": 1}
    assert ("signed" in caplog.text, "legal.xlsx" in caplog.text) == (True, True)
