import pytest

from pipeline.errors import CitebatchError
from pipeline.publish.location import read_manifest
from tests.publish.builders import summary_of, vendor


def set_columns(table, index=0, **columns):
    return lambda rows: rows[table][index].update(columns)


def drop_first(*tables):
    return lambda rows: [rows[table].pop(0) for table in tables]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (drop_first("findings"), "exactly one finding"),
        (lambda rows: rows["findings"].append(rows["findings"][0]), "exactly one finding"),
        (lambda rows: rows["claims"].append(rows["claims"][0]), "same id"),
        (set_columns("claims", finding_id="f_other"), "belongs to no finding"),
        (set_columns("claims", retracted=True), "no standing claim"),
        (set_columns("evidence", claim_id="c_other"), "no standing claim"),
        (set_columns("evidence", quote=" "), "empty quote"),
        (set_columns("evidence", page=0), "no valid location"),
        (set_columns("evidence", end=0), "no valid location"),
        (set_columns("evidence", document_id="d_other"), "not from one of the subject's documents"),
        (drop_first("evidence"), "stands without evidence"),
        (drop_first("evidence", "claims"), "an answer and no evidence"),
        (set_columns("findings", verdict=None), "no verdict"),
        (set_columns("findings", status="unsupported"), "yet has an answer"),
        (set_columns("documents", status="partial"), "part of the subject is unread"),
        (set_columns("gaps", question_id="other"), "belongs to no finding"),
    ],
)
def test_rows_that_violate_an_invariant_are_not_published(publication, damage, message):
    rows = vendor("bolt")
    damage(rows)

    with pytest.raises(CitebatchError, match=f"Nothing was published.*'bolt'.*{message}"):
        publication.publish(vendor("acme"), rows)

    assert read_manifest(publication.job.output) is None
    assert not list(publication.output.rglob("*.*"))


def test_a_subject_with_no_rows_is_not_silently_left_out(publication):
    publication.store([vendor("acme"), vendor("bolt")])
    publication.ledger.database.execute("DELETE FROM subject_rows WHERE name = 'bolt'")

    with pytest.raises(CitebatchError, match="no findings"):
        publication.publish()


def test_a_summary_sentence_needs_evidence_too(publication):
    publication.ledger.summaries.replace_all([summary_of("encrypted", {"All encrypt.": []})])

    with pytest.raises(CitebatchError, match=r"summary of 'encrypted'.*without evidence"):
        publication.publish(vendor("acme"))


def test_a_reviewer_may_give_an_answer_that_has_no_evidence(publication):
    publication.publish(vendor("acme"))
    publication.review("acme", "tested", correction="2026-02-01")
    publication.publish()

    assert publication.column("answer")["acme", "tested"] == "2026-02-01"
    assert [row["decision"] for row in publication.table("reviews")] == ["correct"]
