"""`screen` as a calibrated cascade, through whole runs. A loose bound keeps the samples small."""

import json
from collections import Counter

import pytest

from pipeline.domain.ids import digest
from simulator import ErringAnswerer, KeywordAnswerer
from tests.trust.reviewing import review_with_sheet

SONNET, HAIKU = "claude-sonnet-5-6", "claude-haiku-5-5"
TOPICS = ("alpha", "beta", "gamma", "delta")
FILLER = "The parties shall meet to discuss the service from time to time. " * 12
SAMPLE_SIZE = 20  # at max_disagreement = "30%"


def write_contracts(project, numbers):
    filler = "\n\n".join([FILLER] * 25)
    for number in numbers:
        clauses = "\n\n".join(f"The period of {topic}: {number + 1} days." for topic in TOPICS)
        project.write(f"contract-{number:03}.txt", f"Contract {number}\n\n{filler}\n\n{clauses}")
    return project


def configure(project, service, **errors):
    service.answerer = ErringAnswerer(KeywordAnswerer(), **errors)
    questions = [{"id": topic, "question": f"How long is [{topic}]?", "type": "number"} for topic in TOPICS]
    return project.configure(questions, screen=True, max_disagreement="30%", daily_budget_usd=1_000)


def get_report(project):
    return json.loads((project.output / "latest" / "manifest.json").read_text())["cascade"]


def get_routes(project):
    return {entry["question_id"]: entry["route"] for entry in get_report(project)["questions"]}


def count_requests(project):
    return Counter(row["stage"] for row in project.table("requests"))


def count_wrong_findings(project, question_id):
    rows = [row for row in project.table("findings") if row["question_id"] == question_id]
    return sum(row["answer_number"] != int(row["subject"][9:12]) + 1 for row in rows)


def test_a_certified_cascade_keeps_checked_cheap_answers_and_escalates_inferences(project, service):
    write_contracts(configure(project, service, inferred_rate=0.2), range(70)).cli("run")

    report, findings = get_report(project), project.table("findings")
    assert (report["is_certified"], report["disagreement"], report["sampled_subjects"]) == (True, 0, SAMPLE_SIZE)
    assert 0 < report["upper_bound"] <= 0.3
    assert "not against the truth" in report["explanation"]
    assert set(get_routes(project).values()) == {"cheap"}
    assert (count_requests(project)["ask"], count_requests(project)["screen"]) == (SAMPLE_SIZE, 70)
    assert {(row["status"], row["basis"]) for row in findings} == {("supported", "stated")}
    assert 4 * SAMPLE_SIZE < sum(row["model"] == SONNET for row in findings) < 140
    assert service.billed_twice() == []

    request_count = len(service.billed)
    project.cli("run")
    assert len(service.billed) == request_count


@pytest.mark.parametrize(
    ("errors", "expected_route"), [({"miss_rates": {"beta": 0.9}}, "full"), ({"wrong_rate": 0.9}, "passages")]
)
def test_a_weak_question_takes_a_safer_route(project, service, errors, expected_route):
    write_contracts(configure(project, service, **errors), range(90)).cli("run")

    assert get_routes(project)["beta"] == expected_route
    assert count_wrong_findings(project, "beta") == 0


def test_a_small_job_is_read_in_full_and_says_so(project, service):
    write_contracts(configure(project, service), range(3)).cli("run")

    assert set(count_requests(project)) == {"ask", "check"}
    assert not get_report(project)["is_certified"]
    assert "takes 40 subjects" in get_report(project)["explanation"]


@pytest.mark.parametrize("errors", [{"miss_rate": 0.6}, {"inferred_rate": 1.0, "miss_rate": 0.35}])
def test_a_useless_cheap_model_adds_at_most_15_percent(project, service, errors):
    write_contracts(configure(project, service, **errors), range(44)).cli("run")
    cascade_usd = service.meter["dollars"]
    assert sum(count_wrong_findings(project, topic) for topic in TOPICS) == 0
    service.reset_meter()

    project.configure(screen=False, state="other-state", output="other-output").cli("run")

    assert cascade_usd <= 1.15 * service.meter["dollars"]


def test_answers_already_paid_for_count_towards_the_sample(project, service):
    write_contracts(configure(project, service), range(50)).cli("run", "--sample", SAMPLE_SIZE)

    project.cli("run")

    assert count_requests(project)["ask"] == SAMPLE_SIZE
    assert get_report(project)["is_certified"]


def test_drift_changes_the_routes_of_later_documents_only(project, service):
    write_contracts(configure(project, service), range(40)).cli("run")
    first_findings = project.findings()
    service.answerer = ErringAnswerer(KeywordAnswerer(), miss_rates={"beta": 1.0})

    write_contracts(project, range(40, 90)).cli("run")

    assert get_routes(project)["beta"] == "full"
    assert count_wrong_findings(project, "beta") == 0
    findings = project.findings()
    assert all(findings[key]["custom_id"] == row["custom_id"] for key, row in first_findings.items())


def test_calibration_resumes_across_starts_and_days_within_the_budget(project, service):
    write_contracts(configure(project, service), range(44)).configure(daily_budget_usd=0.2)

    for _ in range(200):
        if project.run(wait=False).exit_code == 0:
            break
        service.clock.sleep(8 * 3_600)

    assert get_report(project)["is_certified"]
    assert set(project.statuses().values()) == {"supported"}
    assert max(service.spend_by_day().values()) <= 0.2
    assert service.billed_twice() == []


@pytest.mark.parametrize("due_hours", [5, 11])
def test_calibration_rounds_give_way_to_the_due_time(project, service, due_hours):
    service.batch_seconds, started_at = 3 * 3_600, service.clock.now()
    write_contracts(configure(project, service, inferred_rate=0.2), range(41)).configure(due=f"{due_hours}h")

    assert project.run().exit_code == 0

    assert service.clock.now() <= started_at + due_hours * 3_600
    assert get_report(project)["is_certified"]


def advance_one_wave(project, service):
    service.batch_seconds = 600
    project.run(wait=False)
    service.clock.sleep(700)


def run_to_completion(project, service):
    for _ in range(15):
        if project.run(wait=False).exit_code == 0:
            return
        service.clock.sleep(700)
    pytest.fail("The run did not finish in 15 waves.")


def add_conditions(project, when):
    gate, *dependents = project.questions
    return project.configure([gate, *({**question, "when": when} for question in dependents)])


def test_questions_that_a_wrong_cheap_gate_closes_count_as_missed(project, service):
    configure(project, service, miss_rates={"alpha": 0.45})
    write_contracts(add_conditions(project, "alpha > 0 days"), range(60)).cli("run")

    assert sum(count_wrong_findings(project, topic) for topic in TOPICS) == 0


def test_calibration_does_not_wait_for_a_question_that_a_review_closed(project, service):
    write_contracts(add_conditions(configure(project, service), "alpha > 0 days"), range(44))
    project.configure(screen=False).cli("run")
    subject = min((path.name for path in project.documents.iterdir()), key=digest)  # the first of the sample
    review_with_sheet(project, subject, "alpha", "correct", "0 days")
    project.configure(screen=True)
    project.configure([*project.questions, {"id": "extra", "question": "Any [beta]?", "when": "alpha > 0 days"}])

    run_to_completion(project, service)

    assert get_report(project)["is_certified"]


def test_calibration_restarts_if_its_sampled_documents_are_edited(project, service):
    advance_one_wave(write_contracts(configure(project, service), range(44)), service)
    for path in project.documents.iterdir():
        path.write_text(f"Amended.\n\n{path.read_text()}")

    run_to_completion(project, service)

    assert get_report(project)["is_certified"]


def test_removing_a_question_or_loosening_a_setting_sends_no_request(project, service):
    write_contracts(configure(project, service), range(40)).cli("run")
    write_contracts(project, range(40, 70)).cli("run")
    request_count = len(service.billed)

    project.configure(project.questions[1:]).cli("run")
    project.configure(max_disagreement="40%").cli("run")

    assert len(service.billed) == request_count
    assert get_report(project)["is_certified"]
    assert list(get_routes(project)) == list(TOPICS[1:])

    project.configure(check=False).cli("run")
    project.configure(check=True, max_disagreement="100%").cli("run")

    assert len(service.billed) == request_count


def test_a_cascade_that_becomes_more_expensive_than_a_full_read_is_abandoned(project, service):
    write_contracts(configure(project, service), range(40)).cli("run")
    service.answerer = ErringAnswerer(KeywordAnswerer(), inferred_rate=1.0)
    for number in range(40, 100):
        project.write(f"contract-{number:03}.txt", " ".join(f"The {topic}: {number + 1} days." for topic in TOPICS))

    project.cli("run")

    assert set(get_routes(project).values()) == {"full"}


def test_setting_a_bound_keeps_the_answers_that_model_gave_from_passages(project, service):
    write_contracts(configure(project, service), range(44)).configure(max_disagreement="100%").cli("run")

    project.configure(max_disagreement="30%").cli("run")

    assert get_report(project)["is_certified"]
    assert {row["model"] for row in project.table("findings")} == {SONNET}


def test_calibration_without_the_check_survives_a_cancel_and_an_edited_question(project, service):
    advance_one_wave(write_contracts(configure(project, service), range(44)).configure(check=False), service)
    project.run(wait=False)
    project.cli("cancel")
    project.questions[0] = {"id": "alpha", "question": "What is the [alpha]?"}

    run_to_completion(project.configure(), service)

    assert set(project.statuses().values()) == {"unchecked"}
    assert service.billed_twice() == []


def test_refresh_calibrates_again(project, service):
    write_contracts(configure(project, service), range(60)).cli("run")
    service.answerer = ErringAnswerer(KeywordAnswerer(), miss_rates={"beta": 1.0})

    project.cli("run", "--refresh")

    assert count_wrong_findings(project, "beta") == 0
