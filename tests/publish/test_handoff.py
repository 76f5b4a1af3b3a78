import jsonschema
import orjson

from pipeline.publish.handoff import SCHEMA_PATH
from tests.publish.builders import add_claim, document_row, summary_of, vendor


def validate_handoff(handoff):
    jsonschema.validate(handoff, orjson.loads(SCHEMA_PATH.read_bytes()))
    listed = [passage["id"] for passage in handoff["evidence"]]
    assert sorted(listed) == sorted({cited for claim in handoff["findings"] for cited in claim["evidence_ids"]})
    return handoff


def test_the_handoff_stands_alone(publication):
    acme = vendor("acme", documents=[document_row("acme", url="https://example.com/policy")])
    publication.publish(acme, vendor("bolt", tested="contested"))

    handoff = validate_handoff(publication.handoff())

    claim = handoff["findings"][0]
    assert (claim["subject"], claim["question_id"], claim["status"]) == ("acme", "encrypted", "supported")
    assert handoff["evidence"][0] == {
        "id": claim["evidence_ids"][0],
        "content": {"quote": "Words of acme on encrypted."},
        "attribution": {
            "url": "https://example.com/policy",
            "document": "acme/policy.pdf",
            "attachment": None,
            "date": "2026-03-01",
            "page": 3,
            "section": "4 Security",
            "ocr": False,
        },
    }
    assert handoff["gaps"] == publication.table("gaps")


def test_an_empty_handoff_is_validate_handoff(publication):
    publication.publish()

    assert validate_handoff(publication.handoff())["findings"] == []


def test_a_passage_that_subjects_and_a_summary_share_is_listed_once(publication):
    subjects = [vendor(name, documents=[document_row(name, "terms.pdf")]) for name in ("acme", "bolt")]
    publication.ledger.summaries.replace_all([summary_of("encrypted", {"Both encrypt.": subjects})])
    publication.publish(*subjects)

    handoff = validate_handoff(publication.handoff())

    assert (len(handoff["evidence"]), len(handoff["findings"])) == (2, 5)
    assert handoff["findings"][-1]["subject"] is None


def test_retracted_and_overruled_claims_are_in_the_claims_table_and_nowhere_else(publication):
    acme, bolt = vendor("acme", tested="contested"), vendor("bolt")
    add_claim(bolt, bolt["findings"][0], "It costs nothing.")
    sentences = {"Acme keeps a month.": [acme], "Bolt keeps a month.": [bolt]}
    publication.ledger.summaries.replace_all([summary_of("retention", sentences)])
    publication.publish(acme, bolt)
    publication.review("acme", "encrypted", correction="no")
    publication.review("acme", "retention", "reject")
    publication.review("acme", "tested", "reject")
    publication.publish()

    kept = ["bolt states its position on encrypted.", "bolt states its position on retention.", "Bolt keeps a month."]
    assert [claim["claim"] for claim in validate_handoff(publication.handoff())["findings"]] == kept
    withdrawn = {claim["text"] for claim in publication.table("claims")} - set(kept)
    assert len(withdrawn) == 5
    for report in ("report.html", "report.md"):
        text = publication.path(report).read_text()
        assert "Bolt keeps a month." in text
        assert not [claim for claim in withdrawn if claim in text]
