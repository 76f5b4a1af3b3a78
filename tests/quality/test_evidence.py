"""`trace` and `verify`."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipeline.application.review_trace import trace_identifier
from pipeline.application.review_verification import verify_quotes
from pipeline.cli.reviewing_text import format_trace_lines, format_verify_lines
from pipeline.errors import UsageError
from tests.quality.fixtures import ENCRYPTED, POLICY, RETENTION


@pytest.mark.parametrize("key", ["finding_id", "claim_id", "evidence_id"])
def test_any_id_leads_to_the_finding_its_quotes_its_verdicts_and_its_reviews(publication, key):
    publication.review({("a.txt", "encrypted"): "accept"}, "legal")
    (evidence,) = publication.select_rows("evidence", subject="a.txt", question_id="encrypted")

    traced = trace_identifier(publication.job, evidence[key])

    (finding,) = traced["findings"]
    assert [(claim["verdict"], claim["evidence"]) for claim in finding["claims"]] == [("supported", [evidence])]
    text = "\n".join(format_trace_lines(traced))
    assert ENCRYPTED in text
    assert "accept, by legal" in text


def test_a_retracted_claim_is_traced_with_its_reason(publication):
    claim_id = publication.select_rows("claims")[0]["claim_id"]
    publication.review({("a.txt", "encrypted"): "reject"}, "legal")

    assert "reason: Rejected by legal" in "\n".join(format_trace_lines(trace_identifier(publication.job, claim_id)))


def test_a_summary_sentence_leads_to_the_findings_that_it_came_from(publication):
    cited = publication.select_rows("evidence", question_id="encrypted")
    owner = {"claim_id": "c_summary", "finding_id": None}
    sentence = {**publication.select_rows("claims")[0], **owner, "derived_from": [row["claim_id"] for row in cited]}
    evidence = [row | owner for row in cited]
    summary = {"question_id": "encrypted", "rests_on": "All.", "claims": [sentence], "evidence": evidence}
    publication.ledger.summaries.replace_all([summary])
    publication.publish()

    traced = trace_identifier(publication.job, "c_summary")

    assert len(traced["summary"][0]["evidence"]) == 2
    assert [finding["subject"] for finding in traced["findings"]] == ["a.txt", "b.txt"]


@pytest.mark.parametrize(("identifier", "cause"), [("f_0", "There is no f_0"), ("a.txt", "is not the id")])
def test_an_unknown_id_is_an_error(publication, identifier, cause):
    with pytest.raises(UsageError, match=cause):
        trace_identifier(publication.job, identifier)


def counts(result):
    return [result[name] for name in ("passed", "verified", "moved", "missing", "unreadable")]


def test_quotes_are_verified_until_their_words_leave_the_files(publication):
    assert counts(verify_quotes(publication.job)) == [True, 4, 0, 0, 0]

    publication.write("a.txt", "\n\n" + POLICY)
    assert counts(verify_quotes(publication.job)) == [True, 2, 2, 0, 0]

    publication.write("a.txt", POLICY.replace("30", "60"))
    (publication.documents / "b.txt").unlink()
    assert counts(verify_quotes(publication.job)) == [False, 1, 0, 1, 2]


def test_a_quote_in_an_unchanged_file_is_verified_at_the_offsets_of_an_older_reader(publication):
    rows = publication.select_rows("evidence")
    rows[0] |= {"start": rows[0]["start"] + 2, "quote": rows[0]["quote"].replace("encrypted", "encryp- ted")}
    pq.write_table(pa.Table.from_pylist(rows), publication.path("evidence.parquet"))

    result = verify_quotes(publication.job)

    assert (counts(result), result["other_offsets"], result["problems"]) == ([True, 4, 0, 0, 0], 1, [])
    assert next(format_verify_lines(result)) == "4 of 4 quotes are in the files as published."


def test_a_quote_that_was_altered_in_the_table_is_caught(publication):
    rows = publication.select_rows("evidence")
    rows[0]["quote"] = rows[0]["quote"].replace("is encrypted", "is not encrypted")
    pq.write_table(pa.Table.from_pylist(rows), publication.path("evidence.parquet"))

    (problem,) = verify_quotes(publication.job)["problems"]

    assert (problem["outcome"], problem["evidence_id"]) == ("missing", rows[0]["evidence_id"])
    assert problem["detail"].startswith("The file is as it was published")


@pytest.mark.parametrize(
    ("note", "is_quoted"),
    [
        ("“Closed cases are deleted\nafter 30 days”", True),
        ("“Closed cases are deleted after 30 days” is out of date.", False),
        ("30 days", False),
    ],
)
def test_a_workbook_correction_quotes_the_passage_that_was_pasted_as_its_note(publication, note, is_quoted):
    publication.review({("a.txt", "retention"): {"corrected_answer": "31 days", "review_note": note}})

    rows = publication.select_rows("evidence", subject="a.txt", question_id="retention")

    assert [row["quote"] for row in rows] == [RETENTION] * is_quoted
    assert verify_quotes(publication.job)["passed"]
