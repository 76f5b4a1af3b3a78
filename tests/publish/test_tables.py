import hashlib
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, date, datetime

import pandas as pd
import pyarrow.parquet as pq
import pytest

import pipeline
from pipeline.application import publishing_rows
from pipeline.application.publishing import erase_subject
from pipeline.domain import rows as records
from pipeline.publish.location import read_manifest
from pipeline.publish.schemas import SCHEMAS
from tests.publish.builders import QUESTIONS, PublicationFixture, document_row, vendor


def test_empty_tables_keep_their_schema_and_format_version(publication):
    publication.publish()

    for name, schema in SCHEMAS.items():
        table = pq.read_table(publication.path(f"{name}.parquet"))
        assert (table.num_rows, table.schema) == (0, schema)
        assert table.schema.metadata[b"citebatch.format_version"] == b"1"


def test_values_come_back_with_real_types(publication, monkeypatch):
    request = dict.fromkeys(records.RequestRow.__annotations__) | {"sent_at": 1_800_000_000.5, "cost_usd": 0}
    monkeypatch.setattr(publication.ledger.attempts, "rows", lambda: [request])
    publication.publish(
        vendor("acme", tested="supported"), vendor("bolt", documents=[document_row("bolt", pages_total=None)])
    )

    assert publication.column("answer_date")["acme", "tested"] == date(2026, 5, 17)
    assert publication.column("answer_number")["acme", "retention"] == 30.0
    assert publication.table("evidence")[0]["document_date"] == date(2026, 3, 1)
    assert [row["pages_total"] for row in publication.table("documents")] == [9, None]
    assert publication.table("requests")[0]["sent_at"] == datetime(2027, 1, 15, 8, 0, 0, 500_000, UTC)


@pytest.mark.parametrize("day", ["0001-01-01", "1969-12-31", "9999-12-31"])
def test_any_date_can_be_published(publication, day):
    rows = vendor("acme", tested="supported")
    rows["findings"][2]["answer_date"] = day
    publication.publish(rows)

    assert publication.column("answer_date")["acme", "tested"] == date.fromisoformat(day)


def test_rows_are_streamed_in_groups_and_keep_their_order(publication, monkeypatch):
    monkeypatch.setattr(publishing_rows, "MIN_FINDINGS_PER_PARTITION", 3)
    names = [f"vendor {number:02}" for number in range(12)]
    publication.publish(*map(vendor, names))

    assert pq.ParquetFile(publication.path("findings.parquet")).num_row_groups > 5
    assert list(publication.column("status")) == [(name, question.id) for name in names for question in QUESTIONS]


def test_the_manifest_counts_and_describes_the_run(publication):
    manifest = publication.publish(vendor("acme"), vendor("bolt", tested="failed"), cost_usd=1.5)

    assert manifest == read_manifest(publication.job.output)
    assert (manifest["subjects"], manifest["findings"], manifest["coverage"]) == (2, 6, 5 / 6)
    assert {status: n for status, n in manifest["counts"].items() if n} == {"supported": 4, "not_found": 1, "failed": 1}
    assert (manifest["ledger_id"], manifest["cost_usd"]) == (publication.ledger.id, 1.5)
    assert {*manifest["files"], "manifest.json"} == {path.name for path in publication.path("").iterdir()}
    for name, described in manifest["files"].items():
        assert described["sha256"] == hashlib.sha256(publication.path(name).read_bytes()).hexdigest()
        if name.endswith(".parquet"):
            assert described["rows"] == pq.read_metadata(publication.path(name)).num_rows


def test_users_columns_are_carried_and_never_overwrite_ours(tmp_path):
    questions = [replace(QUESTIONS[0], extra={"Status": "draft", "owner": "security"}), *QUESTIONS[1:]]
    publication = PublicationFixture(tmp_path, questions)
    documents = [
        document_row("acme", "acme/a.pdf", attributes={"owner": "legal", "region": "EU", "tier": "1", "quote": "Q-17"}),
        document_row("acme", "acme/b.pdf", attributes={"owner": "legal", "region": "US", "tier": "", "quote": ""}),
    ]
    publication.publish(vendor("acme", documents=documents), vendor("bolt"))

    first, second, *_, last = publication.table("findings")
    carried = ("status", "question_Status", "owner", "document_owner", "region", "tier")
    assert [first[name] for name in carried] == ["supported", "draft", "security", "legal", None, "1"]
    assert (second["owner"], second["document_owner"], last["document_owner"]) == (None, "legal", None)
    assert [row["region"] for row in publication.table("documents")] == ["EU", "US", None]
    evidence = publication.table("evidence")[0]
    assert (evidence["quote"], evidence["document_quote"]) == ("Words of acme on encrypted.", "Q-17")
    subject = publication.table("subjects")[0]
    assert [subject.get(name) for name in ("owner", "region", "tier")] == ["legal", None, "1"]


def test_rows_of_any_length_are_published(publication):
    rows = vendor("acme", tested="supported")
    rows["findings"][0]["question"] = long = "どのくらい保存されますか。" * 100_000
    publication.publish(rows)

    assert publication.table("findings")[0]["question"] == long


def test_a_run_that_publishes_nothing_imports_no_heavy_library(tmp_path):
    program = """
import sys
import pipeline.application.running
from pipeline.publish.location import read_manifest
assert read_manifest(sys.argv[1]) is None and not {"pyarrow", "jinja2", "fsspec"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", program, tmp_path], check=False).returncode == 0


def test_a_question_that_does_not_apply_is_no_gap_and_leaves_the_coverage_alone(tmp_path):
    publication = PublicationFixture(tmp_path, [*QUESTIONS[:2], replace(QUESTIONS[2], when="encrypted = yes")])

    manifest = publication.publish(vendor("acme", "no", tested="failed"), vendor("bolt", "no"))

    assert (manifest["counts"]["not_applicable"], manifest["coverage"], publication.table("gaps")) == (2, 1, [])


def test_a_copy_names_its_original_and_forget_promotes_the_next_copy(publication):
    subjects = [vendor(name, documents=[document_row(name, sha256="1" * 64)]) for name in ("acme", "bolt", "cirrus")]
    publication.publish(*subjects[1:])
    publication.publish(*subjects, vendor("delta"))
    assert [row["duplicate_of"] for row in publication.table("documents")] == [None, *["acme/policy.pdf"] * 2, None]

    erase_subject(publication.job, publication.ledger, "acme")

    assert [row["duplicate_of"] for row in publication.table("documents")] == [None, "bolt/policy.pdf", None]


def test_table_columns_named_like_ours_are_carried_through_a_whole_run(tmp_path, service):
    frame = pd.DataFrame({"id": [7], "body": ["Retention: 30 days."], "subject": ["Refund"], "score": ["high"]})

    tables = pipeline.ask(
        frame, ["What is the [retention]?"], text="body", id="id", state=tmp_path / "state", clock=service.clock
    )

    assert tables.findings[["subject", "document_subject", "score"]].to_numpy().tolist() == [["7", "Refund", "high"]]
    assert tables.subjects[["document_subject", "document_score"]].to_numpy().tolist() == [["Refund", "high"]]
