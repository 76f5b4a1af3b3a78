from tests.publish.builders import document_row, vendor


def list_marked(publication, mark, which="latest"):
    return [cell for cell, change in publication.column("change", which).items() if change == mark]


def test_findings_are_new_changed_or_the_same_against_the_last_run(publication):
    assert publication.publish(vendor("acme"), vendor("bolt"))["changes"] == {"new": 6, "changed": 0, "same": 0}

    manifest = publication.publish(vendor("acme", "no", tested="unclear"), vendor("cirrus"))

    assert list_marked(publication, "changed") == [("acme", "encrypted"), ("acme", "tested")]
    assert (manifest["changes"], manifest["subjects_removed"]) == ({"new": 3, "changed": 2, "same": 1}, 1)
    assert "acme, encrypted: was yes (supported); now no (supported)" in publication.path("report.md").read_text()


def test_a_review_keeps_the_change_marks_and_the_next_run_resets_them(publication):
    publication.publish(vendor("acme"), vendor("bolt"))
    publication.publish(vendor("acme", "no"), vendor("bolt"))
    publication.review("bolt", "retention", correction="60 days")
    publication.publish()
    publication.publish()
    assert list_marked(publication, "changed") == [("acme", "encrypted"), ("bolt", "retention")]

    publication.publish(vendor("acme", "no"), vendor("bolt"), vendor("cirrus"))

    assert list_marked(publication, "changed") == []


def test_an_edited_document_with_the_same_answers_is_a_new_run(publication):
    publication.publish(vendor("acme"))

    manifest = publication.publish(vendor("acme", documents=[document_row("acme", document_id="d_edited")]))

    assert manifest["changes"]["same"] == 3


def test_unfinished_runs_are_compared_with_the_last_finished_one_and_do_not_replace_it(publication):
    publication.publish(vendor("acme"))
    publication.publish(vendor("acme", "no", tested="pending"), final=False, finished=False)
    publication.publish(finished=False, held_by_budget=True)

    publication.publish(vendor("acme", "no"))

    assert list_marked(publication, "changed") == [("acme", "encrypted")]
