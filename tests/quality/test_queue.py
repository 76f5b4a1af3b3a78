import pytest

from pipeline.application.reviewing import compute_queue_priorities, load_reviewed_subject
from pipeline.domain.questions import Question
from pipeline.publish.workbook import exporter
from pipeline.publish.workbook.sheets import SheetRows
from tests.quality.fixtures import POLICY, QUESTIONS, ModelAnswer, read_records

INFERRED = ModelAnswer("30 days", ("deleted",), "partial", columns=(("basis", "inferred"),))


def publish_answers(publication, answers):
    for name, answer in answers.items():
        publication.write(name, f"{POLICY}Copy {name}.")
        publication.answers[name, "retention"] = answer
    publication.run()
    return {row["subject"]: row for row in read_records(publication.load_workbook()["Review queue"])}


def test_queue_orders_and_explains_inferences_incomparable_answers_layout_and_near_misses(make_publication):
    publication = make_publication(QUESTIONS[1:2])
    answers = {
        "plain.txt": ModelAnswer("30 days", ("deleted",)),
        "silent.txt": ModelAnswer("not stated", status="not_found"),
        "near.txt": ModelAnswer("not stated", ("office",), "not_found"),
        "partial.txt": ModelAnswer("30 days", ("deleted",), "partial"),
        "layout.txt": ModelAnswer("30 days", ("deleted",), layout_uncertain=True),
        "words.txt": ModelAnswer("as long as required", ("deleted",)),
        "inferred.txt": INFERRED,
    }

    queue = publish_answers(publication, answers)

    assert list(queue) == [
        "inferred.txt",
        "words.txt",
        "layout.txt",
        "partial.txt",
        "near.txt",
        "silent.txt",
        "plain.txt",
    ]
    assert "is inferred" in queue["inferred.txt"]["why"]
    assert "cannot be compared" in queue["words.txt"]["why"]
    assert "Expected: <= 30 days" in queue["words.txt"]["why"]
    assert "table, mark or stamp" in queue["layout.txt"]["why"]
    assert "office is closed" in queue["near.txt"]["quotes"]
    tables = publication.open_arrow_table("findings"), publication.open_arrow_table("evidence")
    assert compute_queue_priorities(*tables).to_pylist() == [
        load_reviewed_subject(publication.job, publication.ledger, name).findings["retention"].priority
        for name in sorted(answers)
    ]


def test_severity_orders_the_queue_and_a_question_that_does_not_apply_has_no_row(make_publication):
    publication = make_publication([*QUESTIONS[:2], Question(id="why", question="Why not?", when="encrypted = yes")])
    publication.edit_question("encrypted", severity="low")
    publication.edit_question("retention", severity="critical")
    publication.write("a.txt")
    publication.answers["a.txt", "encrypted"] = ModelAnswer("no", ("encrypted",))
    publication.answers["a.txt", "retention"] = INFERRED
    publication.run()

    book = publication.load_workbook()

    assert [row["question_id"] for row in read_records(book["Review queue"])] == ["retention", "encrypted"]
    receipt = publication.review({("a.txt", "why"): "accept"}, book=book, sheet="Findings")
    assert "does not apply" in receipt.refused[0]["reason"]


def test_evidence_rule_is_explained_and_an_acceptance_does_not_clear_it(publication):
    publication.edit_question("encrypted", source_types=("audit report",))
    publication.run()

    publication.review({("a.txt", "encrypted"): "accept"})

    row = read_records(publication.load_workbook()["Review queue"])[0]
    assert (row["subject"], row["review"], row["outcome"]) == ("a.txt", "accepted", "undecided")
    assert "no quote is from a document of type audit report" in row["why"]


def test_grid_colour_is_the_outcome_and_brackets_mark_the_evidence(make_publication):
    publication = make_publication(QUESTIONS[1:])
    answers = [ModelAnswer("30 days", ("deleted",)), *[ModelAnswer("90 days", ("deleted",), "partial")] * 2, INFERRED]
    publish_answers(publication, {f"{index}.txt": answer for index, answer in enumerate(answers)})
    publication.review({("2.txt", "retention"): {"decision": "waive", "review_note": "Low risk."}})

    sheet = publication.load_workbook()["Grid"]

    assert [(cell.value, cell.fill.fgColor.rgb) for cell in sheet["B"][1:]] == [
        ("30 days", "FFD5F0DC"),
        ("90 days [fails] [partial]", "FFFAD4D4"),
        ("90 days [waived] [partial]", "FFDDE3F5"),
        ("30 days [inferred]", "FFFDE9C8"),
    ]
    assert {cell.fill.patternType for cell in sheet["C"][1:]} == {None}


@pytest.mark.parametrize("queue_limit", [4, 1_000])
def test_added_document_renders_only_its_partition(make_publication, monkeypatch, queue_limit):
    monkeypatch.setattr("pipeline.application.publishing_rows.MIN_FINDINGS_PER_PARTITION", 3)
    monkeypatch.setattr(exporter, "MAX_QUEUE_ROWS", queue_limit)
    publication = make_publication(QUESTIONS[1:2])
    answers = {f"{index:02}.txt": ModelAnswer(f"{index * 7 % 33} days", ("deleted",)) for index in range(30)}
    publish_answers(publication, answers)
    rendered_names = []

    class RecordingRows(SheetRows):
        def __init__(self, subjects, *arguments):
            rendered_names.extend(rows["subject"] for rows in subjects)
            super().__init__(subjects, *arguments)

    monkeypatch.setattr(exporter, "SheetRows", RecordingRows)

    queue = publish_answers(publication, {"15b.txt": INFERRED})

    assert "15b.txt" in rendered_names
    assert len(rendered_names) <= 12
    assert list(queue)[:4] == ["14.txt", "28.txt", "15b.txt", "00.txt"]
    changes = {row["subject"]: row["change"] for row in read_records(publication.load_workbook()["Findings"])}
    assert changes == dict.fromkeys(answers, "same") | {"15b.txt": "new"}
