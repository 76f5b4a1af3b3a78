"""A job as version 0.2.0 left it opens whole, and nothing that it paid for is sent again."""

import json

import pipeline
from pipeline.domain import ids
from pipeline.domain.documents import Document, Passage, Reading, Subject, pack
from tests.overnight.audit import query
from tests.released.make_job_v1 import answer_request

RELEASED_SUBJECTS = {"acme", "borealis", "cedar", "delta"}
RELEASED_ATTEMPT_COUNT = 25


def select_columns(rows, *columns):
    return {tuple(row[column] for column in columns) for row in rows if row["subject"] in RELEASED_SUBJECTS}


def read_stable_columns(project):
    return (
        select_columns(project.table("findings"), "finding_id", "status", "answer", "review", "custom_id"),
        select_columns(project.table("evidence"), "evidence_id", "claim_id", "quote", "document_id", "page"),
        select_columns(project.table("reviews"), "finding_id", "decision", "reviewer"),
    )


def test_released_publications_and_ledger_load(released_project):
    tables = pipeline.load(released_project.output)
    status = released_project.cli("status")

    assert len(tables.findings) == 16
    assert len(tables.reviews) == 5
    assert (status["state"], status["subjects"], status["requests_in_flight"]) == ("waiting", 5, 1)


def test_plan_finds_nothing_to_ask(released_project):
    plan = released_project.cli("plan")

    assert (plan["requests"], plan["requests_in_flight"]) == (0, 1)


def test_run_collects_the_batch_and_sends_no_paid_request_again(released_project):
    project = released_project
    expected_columns = read_stable_columns(project)

    result = project.run()

    assert result.exit_code == 0, result.message
    assert read_stable_columns(project) == expected_columns
    assert result.reviews == {"accepted": 3, "corrected": 1, "rejected": 1}
    finding = project.findings()["elm", "retention"]
    assert (finding["status"], finding["answer"]) == ("supported", "35 days")
    assert finding["custom_id"] == "45c026244c85b9729315-0"
    attempts = query(project, "SELECT seq, key, stage FROM attempts")
    subject_names = dict(query(project, "SELECT key, name FROM subjects"))
    released_keys = {key for sequence, key, _ in attempts if sequence < RELEASED_ATTEMPT_COUNT}
    new_attempts = [(key, stage) for sequence, key, stage in attempts if sequence > RELEASED_ATTEMPT_COUNT]
    assert not released_keys & {key for key, _ in new_attempts}
    # The new subject changes two summaries. The third is served from the ledger.
    assert sorted((subject_names.get(key, "summary"), stage) for key, stage in new_attempts) == [
        ("elm", "check"),
        ("elm", "second_read"),
        *[("summary", "check")] * 2,
        *[("summary", "summary")] * 2,
    ]
    assert len(project.service.received) == len(new_attempts)


def test_review_of_a_released_workbook_sends_no_request(released_project):
    project = released_project
    expected_columns = read_stable_columns(project)

    receipt = project.cli("review", project.root / "reviews.csv", "--reviewer", "legal")

    assert not receipt["refused"]
    assert read_stable_columns(project) == expected_columns
    assert not project.service.exchanges


def test_a_review_before_the_first_run_keeps_the_metadata_columns(released_project):
    project = released_project
    (project.root / "metadata.csv").write_text("document,date,type,owner\nacme/policy.md,2026-03-04,policy,Ann\n")

    project.cli("review", project.root / "reviews.csv", "--reviewer", "procurement")

    assert {row["owner"] for row in project.table("documents", "interim")} == {"Ann", None}


def test_reading_source_and_subject_keys_are_stable():
    reading = pack(Reading(passages=[Passage("Hosting: EU.", 0, 12, section="Annex")])).summary
    document = Document(name="a.md", location="a.md", sha256=None, reading=reading, date="2026-03-04", type="policy")

    assert reading.id == "31c1c440b6321ce874b43789"
    assert document.source_key == "38cd6357c9bec95afa8eded5"
    assert Subject(name="a", documents=(document,)).key == "a2a0d94e6fc4173d21347b7a"


def test_published_ids_are_stable():
    sha256 = "e8c5a63bb4e09af0e477f1a989462be8e70deeb52dbbc544d631a8f7e88bb3c3"

    assert ids.make_finding_id("acme", "retention") == "f_07bb8a42cbc7dae033ba1424"
    assert ids.make_document_id("acme/policy.md", sha256) == "d_902b8ae8df2f8339e72468fa"
    assert ids.make_evidence_id("d_902b8ae8df2f8339e72468fa", 0, 66) == "e_ed3f7c408cf0cd3a813c8554"
    assert ids.make_claim_id("f_07bb8a42cbc7dae033ba1424", "The retention is 31 days.") == "c_14b8bb0146cb188db6d15515"


def test_requests_are_stored_under_the_released_cache_keys(released_project):
    """Without its responses the job asks everything again, under keys that are computed by the current code."""
    expected_keys = {
        "ask": {"5ed4f211c300eb9e970bacc7", "0e53f3821de2ac5de9ad8cb5", "8b712b6ec5d537ef0493efa7"},
        "second_read": {"82fda48e44e707df7d09b9f1", "75e56ba01d24a9a7456ec856"},
        "settle": {"3cf9b277a1035f28a30be629"},
        "check": {"33ae08ebc437dd4e364ed497", "0a528d5e41c4e8ff9f1b5f63", "26d0c4467fd437232ebb1976"},
        "summary": {"d499812eb620b16f0d1809fa"},
    }
    project = released_project
    project.service.answerer = answer_request
    query(project, "DELETE FROM attempts")
    query(project, "DELETE FROM batches")

    project.run()

    for stage, keys in expected_keys.items():
        specs = [json.loads(spec) for (spec,) in query(project, f"SELECT spec FROM attempts WHERE stage = '{stage}'")]
        assert keys <= {key for spec in specs for key in spec.get("cells") or spec["items"]}, stage


def test_a_renamed_released_job_is_recognized_by_its_files(released_project):
    released_project.path = released_project.path.rename(released_project.root / "vendors.toml")

    assert released_project.cli("run", expect=1)["reason"] == "orphaned_state"
