import pickle
from datetime import date

import pandas as pd
import pytest

from pipeline.domain.questions import Question, TableColumn
from pipeline.errors import CitebatchError, UsageError
from pipeline.publish.loading import load
from tests.publish.builders import PublicationFixture, add_finding, add_items, empty_subject, vendor

FEES = Question(
    id="fees", question="Fees?", type="table", columns=(TableColumn(name="name"), TableColumn(name="due", type="date"))
)


def test_each_question_has_one_typed_column_and_a_gap_is_null(publication):
    publication.publish(vendor("acme", tested="supported"), vendor("bolt", "no", days=90))

    wide = load(publication.output).wide

    assert [dtype.kind for dtype in wide.dtypes] == ["b", "f", "M"]
    assert wide.loc["acme"].tolist() == [True, 30, pd.Timestamp("2026-05-17")]
    assert wide.loc["bolt"].tolist() == [False, 90, pd.NaT]


def test_numbers_of_different_units_get_a_unit_column(publication):
    bolt = vendor("bolt")
    bolt["findings"][1].update(answer="2 months", answer_number=2, answer_unit="months")
    publication.publish(vendor("acme"), bolt)

    assert load(publication.output).wide["retention:unit"].tolist() == ["days", "months"]


def test_choices_lists_and_tables_keep_their_structure(tmp_path):
    questions = [
        Question(id="region", question="Where?", type="choice", choices=("EU", "US")),
        Question(id="hosts", question="Who?", type="list"),
        FEES,
    ]
    answered, silent = empty_subject("acme"), empty_subject("bolt")
    for question, answer in zip(questions, ("other: Peru", "AWS|OVH", "1 row"), strict=True):
        add_finding(answered, question, answer=answer)
        add_finding(silent, question, "not_found")
    add_items(answered, FEES, ["Setup | 2027-02-01"])
    publication = PublicationFixture(tmp_path, questions)
    publication.publish(answered, silent)

    tables = load(publication.output)

    assert tables.wide.loc["acme"].tolist() == [
        "other: Peru",
        ["AWS", "OVH"],
        [{"name": "Setup", "due": date(2027, 2, 1)}],
    ]
    assert tables.wide.loc["bolt"].isna().all()
    assert tables.items.value.tolist() == tables["items"].value.tolist() == ["Setup", "2027-02-01"]
    assert [name for name, _ in tables.items()] == list(tables)


def test_the_answers_join_to_an_input_with_integer_ids(publication):
    publication.publish(vendor("1", "no"), vendor("10"), vendor("2"))
    tables = load(publication.output)
    frame = pd.DataFrame({"ticket": [10, 1, 7], "retention": list("abc")}, index=[5, 5, 0])

    joined = tables.join(frame, on="ticket")

    assert joined.encrypted.tolist() == [True, False, pd.NA]
    assert (joined.retention.tolist(), joined.retention_answer.iloc[0]) == (["a", "b", "c"], 30)
    assert tables.join(frame).encrypted.tolist() == [False, True, pd.NA]
    with pytest.raises(UsageError, match="No row matches"):
        tables.join(frame, on="retention")


def test_a_table_is_read_and_verified_only_when_it_is_used(publication):
    publication.publish(vendor("acme"))
    path = publication.path("evidence.parquet")
    path.write_bytes(bytes(path.stat().st_size))

    tables = load(publication.output)

    assert (len(tables.findings), len(tables.wide), "evidence" in tables) == (3, 1, True)
    with pytest.raises(CitebatchError, match="not the file that was published"):
        tables["evidence"]


def test_tables_can_be_pickled(publication):
    publication.publish(vendor("acme"))

    assert len(pickle.loads(pickle.dumps(load(publication.output))).evidence) == 2


def test_the_notebook_display_marks_gaps_and_escapes_text(tmp_path):
    publication = PublicationFixture(tmp_path, title="<script>title")
    publication.publish(vendor("<script>acme"))

    html = load(publication.output)._repr_html_()

    assert ("<script>" in html, "30 days" in html, "[not_found]" in html) == (False, True, True)
