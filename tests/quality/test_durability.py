"""A decision is never lost, reverted, or extended to something that its reviewer did not see."""

import os
import shutil
from dataclasses import replace
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.application.review_import import import_review_file
from pipeline.application.reviewing import load_reviewed_subject
from pipeline.domain.row_codes import compute_content_key, format_row_code
from tests.quality.fixtures import POLICY, QUESTIONS, ModelAnswer, ReviewFixture, read_records, save_csv
from tests.quality.project_helpers import load_workbook

ENCRYPTED, RETENTION = ("a.txt", "encrypted"), ("a.txt", "retention")


def rename_file(publication, old_name, new_name):
    (publication.documents / old_name).rename(publication.documents / new_name)


@pytest.mark.parametrize(
    ("answer", "correction", "expected_review"),
    [
        ("$1 million per claim", "$1 million in aggregate", "corrected"),
        ("30", "30 months", "corrected"),
        ("30 days", "at least 30 days", "corrected"),
        ("30 days after closure", "30 days after creation", "corrected"),
        ("$2 million", "-$2 million", "corrected"),
        ("30 days", "Thirty days.", "accepted"),
        ("$1 million", "$1,000,000", "accepted"),
    ],
)
def test_correction_is_an_acceptance_only_if_it_differs_in_spelling_alone(
    publication, answer, correction, expected_review
):
    publication.answers[RETENTION] = ModelAnswer(answer, ("deleted",))
    publication.run()

    finding = publication.submit(*RETENTION, "correct", corrected_answer=correction)

    assert (finding["review"], finding["answer"]) == (
        expected_review,
        correction if expected_review == "corrected" else answer,
    )


def test_acceptance_does_not_extend_to_an_answer_with_another_condition(publication):
    publication.submit(*RETENTION, "accept")
    publication.answers[RETENTION] = ModelAnswer("30 days after the contract ends", ("deleted",))
    publication.run()

    assert publication.get_finding(*RETENTION, "review") == ("stale",)


def test_reviews_follow_swapped_file_names_and_swapped_question_ids(publication):
    publication.review({ENCRYPTED: "reject", ("b.txt", "retention"): (None, "90 days")})
    for names in (("a.txt", "c.txt"), ("b.txt", "a.txt"), ("c.txt", "b.txt")):
        rename_file(publication, *names)
    first, second, third = QUESTIONS
    publication.job = replace(
        publication.job, questions=(replace(first, id=second.id), replace(second, id=first.id), third)
    )
    for name in ("a.txt", "b.txt"):
        publication.answers[name, "retention"] = ModelAnswer("yes", ("encrypted",))
        publication.answers[name, "encrypted"] = ModelAnswer("30 days", ("deleted",))

    publication.run()

    reviews = {key: review for key, review in publication.column("review").items() if review}
    assert reviews == {("b.txt", "retention"): "rejected", ("a.txt", "encrypted"): "corrected"}


@pytest.mark.parametrize("change", ["edit", "removal"])
def test_reviews_do_not_move_to_a_duplicate_that_already_existed(publication, change):
    publication.write("copy.txt")
    publication.run()
    publication.review({RETENTION: "accept"})
    publication.write("a.txt", f"{POLICY}Amended.")
    if change == "removal":
        (publication.documents / "a.txt").unlink()

    publication.run()

    assert publication.get_finding("copy.txt", "retention", "review") == (None,)
    assert [row["subject"] for row in publication.table("reviews")] == ["a.txt"]


@pytest.mark.parametrize("decision", ["reject", ("correct", "90 days")])
@pytest.mark.parametrize("change", ["added", "deleted"])
def test_overruled_answer_stays_withheld_when_the_documents_change(make_publication, decision, change):
    publication, key = make_publication(), ("v", "retention")
    publication.write("v/policy.txt")
    publication.write("v/annex.txt", "Cases are kept for 90 days.")
    publication.run()
    publication.review({key: "accept"})
    publication.review({key: decision})
    if change == "added":
        publication.write("v/audit.txt", "A new report.")
    else:
        (publication.documents / "v/annex.txt").unlink()

    publication.run()

    assert publication.get_finding(*key, "review", "answer", "outcome") == ("stale", None, "undecided")
    assert not publication.select_rows("evidence", question_id="retention")
    assert "documents have changed" in read_records(publication.load_workbook()["Review queue"])[0]["why"]

    publication.review({key: (None, "30 days")}, "second")
    assert publication.get_finding(*key, "review", "answer", "outcome") == ("accepted", "30 days", "pass")


def test_newer_correction_is_not_displaced_by_an_acceptance_whose_quotes_remain(publication):
    publication.submit(*RETENTION, "accept")
    publication.write("a.txt", f"{POLICY}Second version.")
    publication.run()
    publication.submit(*RETENTION, "correct", corrected_answer="90 days")

    publication.write("a.txt", POLICY)
    publication.run()

    assert publication.get_finding(*RETENTION, "review", "answer") == ("stale", None)


@pytest.mark.parametrize(
    "regraded",
    [
        ModelAnswer("30 days, except backups", ("deleted",), "partial", columns=(("custom_id", "reply-1"),)),
        ModelAnswer("30 days", status="unsupported"),
        ModelAnswer(status="failed"),
    ],
)
def test_correction_survives_a_stricter_reading_of_the_same_documents(publication, regraded):
    publication.answers[RETENTION] = ModelAnswer("30 days", ("deleted",), columns=(("custom_id", "reply-1"),))
    publication.run()
    publication.submit(*RETENTION, "correct", corrected_answer="90 days")
    publication.answers[RETENTION] = regraded

    publication.run()

    assert publication.get_finding(*RETENTION, "review", "answer") == ("corrected", "90 days")


@pytest.mark.parametrize("is_saved_again", [False, True])
def test_importing_an_older_workbook_again_keeps_the_newer_correction(publication, is_saved_again):
    book = publication.load_workbook()
    monday = publication.fill_workbook({RETENTION: "accept"}, book=book)
    publication.import_file(monday)
    publication.review({RETENTION: (None, "90 days")})
    if is_saved_again:
        monday = publication.fill_workbook({ENCRYPTED: "accept"}, book=book)

    receipt = publication.import_file(monday)

    assert publication.get_finding(*RETENTION, "answer") == ("90 days",)
    assert (receipt.taken, len(receipt.superseded), receipt.refused) == (is_saved_again, 1, [])

    publication.review({RETENTION: (None, "30 days")})
    assert publication.get_finding(*RETENTION, "answer", "review") == ("30 days", "accepted")


def test_unnamed_reviewer_who_edits_a_file_in_the_inbox_changes_their_own_decision(publication):
    book, path = publication.load_workbook(), publication.output / "reviews" / "legal.xlsx"
    path.parent.mkdir(exist_ok=True)
    for index, (decision, review) in enumerate(
        [("accept", "accepted"), ("reject", "rejected"), ("accept", "accepted")]
    ):
        book.properties.title = f"Version {index}"
        shutil.move(publication.fill_workbook({ENCRYPTED: decision}, None, book=book), path)

        publication.run()

        assert publication.get_finding(*ENCRYPTED, "review") == (review,)


def test_restored_ledger_recovers_newer_reviews_from_the_publication(project, caplog):
    project.with_policies(2).run()
    shutil.copytree(project.state, backup := project.root / "backup")
    rows = read_records(load_workbook(project)["Findings"])
    project.cli("review", save_csv(project.root / "r.csv", [rows[0] | {"corrected_answer": "90 days"}]))
    expected_reviews = project.table("reviews")
    shutil.rmtree(project.state)
    backup.rename(project.state)

    project.run()

    assert project.findings()["vendor-0000.md", "retention"]["answer"] == "90 days"
    assert project.table("reviews") == expected_reviews
    assert "lacked 1 review" in caplog.text


class UnpublishedFixture(ReviewFixture):
    """Skips the output files, which the property does not involve."""

    def publish(self):
        pass


ANSWERS = st.sampled_from(["30 days", "60 days", "90 days", None])  # the model's, two others, and a rejection
INDEXES = st.integers(0, 5)
OPERATIONS = st.one_of(
    st.tuples(st.just("save"), INDEXES, ANSWERS),
    st.tuples(st.just("submit"), INDEXES, ANSWERS),
    st.tuples(st.sampled_from(["import", "import", "resave"]), INDEXES, st.none()),
    st.tuples(st.sampled_from(["rename_file", "swap_files", "rename_question", "rerun"]), INDEXES, st.none()),
)


@settings(max_examples=60)
@given(st.lists(OPERATIONS, min_size=6, max_size=18))
def test_no_order_of_imports_renames_and_reruns_loses_the_newest_decision(tmp_path_factory, operations):
    publication = UnpublishedFixture(tmp_path_factory.mktemp("job"), QUESTIONS[1:2])
    publication.write(subject := "a.txt")
    publication.write(other_subject := "b.txt", f"{POLICY}Second edition.")
    question_id, clock = "retention", count(1_000)
    published_rows, files, imported_paths = [], {}, set()
    newest_time, expected_answer = 0, "30 days"

    def load_finding(name):
        return load_reviewed_subject(publication.job, publication.ledger, name)

    def rerun():
        publication.answers = dict.fromkeys(
            [(subject, question_id), (other_subject, question_id)], ModelAnswer("30 days", ("deleted",))
        )
        publication.run()

    with publication.ledger:
        publication.ledger.database.execute("PRAGMA synchronous = OFF")
        rerun()
        for operation, index, answer in operations:
            now, current = next(clock), load_finding(subject)
            (finding,), (document,) = current.rows["findings"], current.rows["documents"]
            review_count, content_key = (
                len(current.findings[question_id].history),
                compute_content_key([document["sha256"]]),
            )
            row_code = format_row_code(finding, content_key=content_key, expect="<= 30 days", review_count=review_count)
            published_rows.append({"finding_id": finding["finding_id"], "row_code": row_code})
            path = [*files][-1 - index % len(files)] if files else None
            if operation == "save":
                row = published_rows[-1 - index % len(published_rows)]
                row = row | {"decision": "correct" if answer else "reject", "corrected_answer": answer}
                # An equal row in another file cannot be told from a copy of it, which "resave" covers.
                if all(row != other_row for _, other_row in files.values()):
                    files[path := save_csv(publication.directory / f"{now}.csv", [row])] = now, row
                    os.utime(path, (now, now))
            elif operation == "submit":
                publication.submit(
                    subject, question_id, "correct" if answer else "reject", now=now, corrected_answer=answer or ""
                )
                newest_time, expected_answer = now, answer
            elif operation == "resave" and path in imported_paths:
                os.utime(save_csv(path, [files[path][1] | {"comment": now}]), (now, now))
            elif operation == "import" and path:
                assert not import_review_file(publication.job, publication.ledger, path, "first").refused
                imported_paths.add(path)
                if files[path][0] > newest_time:
                    newest_time, expected_answer = files[path][0], files[path][1]["corrected_answer"]
            elif operation == "rename_file":
                rename_file(publication, subject, subject := f"{now}.txt")
            elif operation == "swap_files":
                for names in ((subject, "temporary"), (other_subject, subject), ("temporary", other_subject)):
                    rename_file(publication, *names)
                subject, other_subject = other_subject, subject
            elif operation == "rename_question":
                publication.edit_question(question_id, id=(question_id := f"q{now}"))
            if operation.startswith(("rename", "swap", "rerun")):
                rerun()

            assert load_finding(subject).rows["findings"][0]["answer"] == expected_answer
            assert load_finding(other_subject).rows["findings"][0]["review"] is None
