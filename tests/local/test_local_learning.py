import json
import random

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.engines.local.features import WORDS, Features, compute_rarity
from pipeline.engines.local.ridge import FOLDS, Recipe, fit
from pipeline.engines.local.sentences import split
from tests.local.vendors import ENCRYPTED, NOTICE, document, teach, vendor, write_rows
from tests.quality.fixtures import read_records

YES = "Customer data is encrypted at rest in our storage cluster."


def engine_of(project):
    return json.loads((project.output / "latest/manifest.json").read_text(encoding="utf-8"))["engine"]


def trained(project):
    return {path.name: path.stat().st_mtime_ns for path in (project.state / "local-engine").iterdir()}


def test_labels_that_the_text_does_not_explain_earn_no_answer(local):
    chance = random.Random(0)
    vendors = [vendor(number, ("yes", "not stated")) for number in range(60)]
    for _, labels in vendors:
        if quote := labels["encrypted"][1]:
            labels["encrypted"] = (chance.choice(["yes", "no"]), quote)

    teach(local, vendors).write("a.md", document(YES, "We report a data breach within 36 hours.")).cli("run")

    assert local.statuses() == {("a.md", "encrypted"): "unclear", ("a.md", "notice"): "supported"}


def test_a_few_examples_earn_no_answer_however_often_they_are_copied(local):
    teach(local, [vendor(number) for number in range(4)] * 10).write("a.md", document(YES)).cli("run")

    assert set(local.statuses().values()) == {"unclear"}
    assert "4 reviewed examples, but cross-validation did not show" in engine_of(local)["description"]


def test_examples_that_all_say_yes_do_not_make_silence_a_yes(local):
    teach(local, [vendor(number, ("yes",)) for number in range(24)]).configure([ENCRYPTED], check=False)
    local.write("silent.md", document()).write("yes.md", document(YES))

    local.write("no.md", document(YES.replace(" is ", " is not "))).cli("run")

    answers = {subject: row["answer"] for (subject, _), row in local.findings().items()}
    assert answers == {"silent.md": None, "no.md": None, "yes.md": "yes"}


def test_it_trains_once_and_again_when_the_examples_change(local):
    teach(local).write("a.md", document(YES)).cli("run")
    first = trained(local)

    local.write("b.md", document(YES, seed=1)).cli("run")
    assert trained(local) == first
    assert local.findings()["a.md", "encrypted"]["answer"] == "yes"

    labels = local.root / "examples/labels.csv"
    labels.write_text(labels.read_text().replace(",yes", ",not applicable"))
    local.cli("run")
    assert trained(local).keys().isdisjoint(first)
    assert local.findings()["a.md", "encrypted"]["answer"] == "not applicable"


def test_a_damaged_model_is_trained_again(local):
    teach(local).write("a.md", document()).cli("run")
    (model,) = (local.state / "local-engine").iterdir()
    model.write_bytes(model.read_bytes()[:1000])

    local.write("b.md", document(YES)).cli("run")

    assert local.findings()["b.md", "encrypted"]["answer"] == "yes"


def test_labels_for_another_wording_or_a_missing_document_are_left_out_and_named(local):
    teach(local).write("a.md", document(YES, "We report a data breach within 36 hours."))
    rows = [("encrypted", "Is customer data left unencrypted?"), ("notice", NOTICE["question"])]
    write_rows(local.root / "examples/questions.csv", ("id", "question"), rows)
    (local.root / "examples/documents/7.md").unlink()

    local.cli("run")

    assert local.statuses() == {("a.md", "encrypted"): "unclear", ("a.md", "notice"): "supported"}
    assert "7.md (no readable document), or of encrypted (the question has been" in engine_of(local)["description"]


def test_an_examples_folder_with_no_evidence_says_what_it_must_hold(local):
    teach(local).write("a.md", document(YES))
    (local.root / "examples/evidence.csv").unlink()

    assert "evidence.csv (subject, question_id, quote)" in str(local.cli("run", expect=2))


def test_labels_that_name_no_document_say_how_to_name_one(local):
    teach(local).write("a.md", document(YES))
    write_rows(local.root / "examples/labels.csv", ("subject", "question_id", "answer"), [("0", "encrypted", "yes")])

    assert "extension included" in str(local.cli("run", expect=2))


def test_a_mornings_review_teaches_the_next_run(local):
    vendors = {f"{number}.md": vendor(number) for number in range(36)}
    for name, (text, _) in vendors.items():
        local.write(name, text)
    local.cli("run")
    assert set(local.statuses().values()) == {"unclear"}
    queue = read_records(openpyxl.load_workbook(local.output / "latest/findings.xlsx")["Review queue"])
    for row in queue:
        answer, quote = vendors[row["subject"]][1][row["question_id"]]
        row |= {"decision": "correct", "corrected_answer": answer, "note": quote or ""}
    sheet = write_rows(local.root / "reviewed.csv", list(queue[0]), [row.values() for row in queue])

    local.cli("review", sheet, "--reviewer", "security")
    assert engine_of(local)["scores"]["examples"] == 0
    local.write("new.md", document(YES)).cli("run")

    findings = local.findings()
    assert (findings["new.md", "encrypted"]["status"], findings["new.md", "encrypted"]["answer"]) == (
        "supported",
        "yes",
    )
    assert findings["new.md", "notice"]["status"] == "not_found"
    assert {row["review"] for (subject, _), row in findings.items() if subject != "new.md"} == {"corrected"}
    assert engine_of(local)["scores"]["examples"] == 36


@pytest.mark.parametrize("fold", [0, FOLDS - 1])
def test_a_folds_model_is_the_one_that_never_saw_the_fold(fold):
    chance = np.random.default_rng(0)
    texts = [vendor(number)[0] for number in range(30)]
    counts = WORDS.transform(texts)
    features = Features.of(texts, counts, compute_rarity(counts), chance.normal(size=(30, 4)))
    targets, importance, folds = chance.random((30, 2)), 1 + chance.random(30), np.arange(30) % FOLDS
    rest, recipe = np.flatnonzero(folds != fold), Recipe(meaning=0.5, cues=0.1, penalty=1.0)

    without = fit(features[rest], targets[rest], importance[rest], folds[rest], recipe)[-1]

    np.testing.assert_allclose(fit(features, targets, importance, folds, recipe)[fold], without, atol=1e-4)


@pytest.mark.parametrize("mark", ["", "- ", "• ", "4.2 ", "7. ", "(b) "])
def test_bullets_and_numbered_clauses_are_judged_apart(mark):
    clauses = [mark + YES, mark + "We do not run background checks on new employees."]

    assert split([" ".join(clauses)]).texts == clauses


@settings(max_examples=50)
@given(st.lists(st.lists(st.sampled_from([YES, "No.", "(a)", "4.2", "e.g.", "x" * 60 + ";", "-"]), min_size=1)))
def test_splitting_loses_no_word_and_keeps_each_in_its_passage(pieces):
    passages = [" ".join(words) for words in pieces]

    sentences = list(zip(*split(passages), strict=True))

    assert [" ".join(text for text, at in sentences if at == place) for place in range(len(passages))] == passages
