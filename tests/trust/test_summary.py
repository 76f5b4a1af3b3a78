import json

from pipeline.analysis import summary
from simulator import Answer
from tests.harness import QUESTIONS, policy


def summary_claims(project):
    return [claim for claim in project.table("claims") if claim["finding_id"] is None]


def assert_rests_on_first_hand_evidence(project):
    claims, evidence = project.table("claims"), project.table("evidence")
    first_hand = {(row["claim_id"], row["evidence_id"]) for row in evidence if row["finding_id"]}
    standing = [claim for claim in summary_claims(project) if not claim["retracted"]]
    assert standing
    for sentence in standing:
        cited = {row["evidence_id"] for row in evidence if row["claim_id"] == sentence["claim_id"]}
        assert cited
        assert cited == {evidence_id for claim, evidence_id in first_hand if claim in sentence["derived_from"]}
        assert all(c["verdict"] == "supported" for c in claims if c["claim_id"] in sentence["derived_from"])


def test_each_sentence_resolves_to_first_hand_evidence_and_an_unsupported_one_is_dropped(project, service):
    def summariser(request):
        said = [("Two vendors keep data a month.", request.units[:2]), ("Everyone is superb.", request.units[:1])]
        return {request.question_ids[0]: Answer("summarised", [*said, ("This cites nothing.", [])])}

    service.summariser = summariser
    service.checker = lambda claim: "unsupported" if "superb" in claim.text or "33" in claim.text else "supported"

    project.with_policies(4).configure(QUESTIONS[:1], summary=True).cli("run")

    assert [claim["retracted"] for claim in summary_claims(project)] == [False, True, True]
    assert_rests_on_first_hand_evidence(project)
    (asked,) = [item for item in service.received if item.request.is_summary]
    assert asked.params["messages"][-1]["content"][0]["type"] == "tool_result"
    assert "33 days" not in json.dumps(asked.params)
    report = (project.output / "latest" / "report.md").read_text()
    assert "Two vendors keep data a month" in report
    assert "superb" not in report


def test_many_subjects_go_in_bounded_groups_and_a_new_one_disturbs_only_its_own(project, service, monkeypatch):
    monkeypatch.setattr(summary, "MAX_SUBJECTS", 60)
    project.with_policies(55).configure(QUESTIONS[:1], summary=True).run()
    groups = [item.request for item in service.received if item.request.is_summary]
    assert len(groups) == 4 + 1
    assert max(len(request.documents) for request in groups) <= 25
    assert_rests_on_first_hand_evidence(project)

    project.write("late.md", policy(99)).run()
    assert sum(item.request.is_summary for item in service.received) - len(groups) <= 2

    project.with_policies(70).run()
    assert "60 of the 71 subjects" in (project.output / "latest" / "report.md").read_text()


def test_a_finished_summary_is_not_bought_or_published_again(project, service):
    first = project.with_policies(3).configure(summary=True).run(now=True)
    bills = len(service.billed)

    assert summary_claims(project)
    assert project.run().run == first.run
    assert len(service.billed) == bills


def test_the_findings_are_published_once_while_only_their_summary_is_awaited(project, service):
    service.batch_seconds = 600
    project.with_policies(3).configure(summary=True).run()

    number = int(project.cli("status")["latest"].rpartition("/")[2].partition("-")[0])
    assert number == 3  # after the first read, after the check, and with the summary


def test_no_interim_run_is_published_if_each_batch_ends_by_its_first_poll(project):
    project.with_policies(3).configure(summary=True).run()

    assert project.cli("status")["latest"].rpartition("/")[2].startswith("000001-")
