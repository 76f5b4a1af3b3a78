"""A rerun buys only new cells."""

import pytest

from tests.harness import policy
from tests.overnight import audit


def asked_since(service, count):
    return [item.request for item in service.received[count:] if item.request.kind == "ask"]


def test_one_document_added_to_2000_is_all_that_is_billed(project, service):
    project.with_policies(2000).configure(second_read=False, check=False).run()
    before = len(service.received)

    result = project.write("new.md", policy(9000)).configure().run()

    (request,) = [item.request for item in service.received[before:]]
    assert "9030 days" in request.source_text
    assert result.subjects == 2001


def test_one_question_added_to_17_is_all_that_is_billed_in_any_stage(project, service):
    questions = [{"id": f"q{n}", "question": f"What of [topic{n}]?"} for n in range(18)]
    project.write("a.txt", "".join(f"On topic{n}: value {n}.\n\n" for n in range(1, 18, 2))).write("b.md", policy(1))
    project.configure(questions[:17]).run()
    before = len(service.received)

    project.configure(questions).run()

    assert [request.question_ids for request in asked_since(service, before)] == [("q17",)] * 3
    claims = [claim for item in service.received[before:] for claim in item.request.claims]
    assert {"topic17" in claim.question for claim in claims} == {True}
    assert project.findings()["a.txt", "q17"]["answer"] == "value 17"


@pytest.mark.parametrize("in_flight", [False, True])
def test_a_renamed_or_duplicated_file_costs_nothing(project, service, in_flight):
    project.with_policies(2).run(wait=not in_flight)
    (project.documents / "vendor-0000.md").rename(project.documents / "renamed.md")

    project.write("copies/copy.md", policy(1)).run()

    assert len(service.billed) == 2 * 3
    assert {row["document"] for row in project.table("evidence")} == {"renamed.md", "vendor-0001.md", "copies/copy.md"}


def test_a_run_with_nothing_to_do_calls_nobody_and_publishes_nothing(project, service):
    first = project.with_policies(2).run()
    calls, runs = len(service.exchanges), sorted((project.output / "runs").iterdir())

    again = project.run()

    assert (again.exit_code, again.run) == (0, first.run)
    assert (len(service.exchanges), sorted((project.output / "runs").iterdir())) == (calls, runs)


def test_a_removed_document_leaves_the_tables_and_costs_nothing_when_it_returns(project, service):
    project.with_policies(3).run()
    (project.documents / "vendor-0002.md").unlink()

    project.run()
    assert {subject for subject, _ in project.findings()} == {"vendor-0000.md", "vendor-0001.md"}
    assert project.with_policies(3).run().subjects == 3
    assert len(service.billed) == 3 * 3


def test_a_file_that_changes_in_flight_is_quoted_from_the_text_that_was_sent(project, service):
    def edit(side, exchange):
        if exchange.route == "retrieve":
            project.write("vendor-0000.md", "A new preamble.\n\n" + policy(60))

    service.hook = edit
    project.with_policies(1).run()
    assert "retention: 30 days" in project.table("evidence")[0]["quote"]
    service.hook = None

    project.run()

    assert "retention: 90 days" in project.table("evidence")[0]["quote"]


def test_a_refresh_that_is_resumed_with_the_same_command_pays_once(project, service):
    project.with_policies(2).run()

    codes = [project.run(refresh=True, wait=False).exit_code for _ in range(3)]

    assert codes == [75, 75, 0]
    assert len(service.billed) == 2 * 6
    project.run(refresh=True)
    assert len(service.billed) == 3 * 6
    assert project.cli("run", "--refresh", "--sample", 1, expect=2)["reason"] == "usage"


def test_a_sample_is_seeded_kept_and_never_becomes_latest(project, service):
    project.with_policies(10).cli("run", "--sample", 2)
    small = {subject for subject, _ in project.findings("interim")}
    project.run(sample=5)
    large = {subject for subject, _ in project.findings("interim")}

    assert (len(small), len(large), len(service.billed)) == (2, 5, 5 * 3)
    assert small < large != {f"vendor-{number:04}.md" for number in range(5)}
    assert not (project.output / "latest.json").exists()
    project.run()
    assert len(service.billed) == 10 * 3


def test_an_output_whose_ledger_is_gone_is_not_bought_again_unasked(project, service):
    project.with_policies(1).run()
    (project.state / "ledger.sqlite").unlink()

    status, cancel, run = (project.cli(command, expect=1) for command in ("status", "cancel", "run"))

    assert run["reason"] == "ledger_gone"
    assert status == cancel == run
    assert not audit.batch_requests_billed_twice(service)
    assert project.run(new_ledger=True).exit_code == 0
    assert project.cli("status")["state"] == "done"
