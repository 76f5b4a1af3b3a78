import pytest

from simulator import ApiError, errors, outcomes
from tests.overnight import audit


@pytest.fixture(autouse=True)
def set_high_prices(project):
    """Eight subjects come to about $2 at this price."""
    project.with_policies(8).configure(
        prices={"claude-sonnet-5-6": {"input": 200, "output": 1000}}, daily_budget_usd=99
    )


def for_vendors(outcome, *numbers):
    return lambda request: outcome if any(f" {30 + n} days" in request.source_text for n in numbers) else None


def test_three_subjects_go_first_once_and_their_answers_are_kept(project, service):
    assert project.cli("plan")["trial"]
    assert project.run().exit_code == 0
    assert [bill.batch_id is None for bill in service.billed] == [True] * 3 + [False] * 21

    project.with_policies(16).run()
    assert len(audit.list_real_time_calls(service)) == 3
    project.configure([*project.questions, {"id": "new", "question": "Anything new?"}]).run()
    assert len(audit.list_real_time_calls(service)) == 6


def test_a_cheap_job_has_no_trial(project, service):
    project.configure(prices=None).run()

    assert not audit.list_real_time_calls(service)


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        (ApiError(400, "output_config.effort: not permitted"), "effort: not permitted"),
        (outcomes.UNCITED, "without citations"),
        (outcomes.Corrupted(lambda blocks: [{"type": "text", "text": "It is kept a month."}]), "not in the form"),
    ],
)
def test_a_broken_job_stops_with_the_cause_before_any_batch(project, service, failure, cause):
    service.item_faults.append(lambda request: failure)

    stops = [project.cli("run", expect=1) for _ in range(5)]

    assert {stop["reason"] for stop in stops} == {"trial_failed"}
    assert cause in stops[0]["message"]
    assert (len(service.received), service.batches) == (3 * 3, [])
    service.heal()
    assert project.run(retry_failed=True).exit_code == 0


def test_one_odd_document_does_not_stop_the_job(project, service):
    service.item_faults.append(for_vendors(outcomes.REFUSAL, 0))

    assert project.run().counts == {"failed": 3, "supported": 14, "not_found": 7}


def test_two_odd_documents_stop_it_only_once(project, service):
    service.item_faults.append(for_vendors(outcomes.REFUSAL, 0, 2))  # among the three shortest
    project.cli("run", expect=1)

    assert project.run().counts == {"failed": 6, "supported": 12, "not_found": 6}


def test_a_trial_with_no_reply_proves_nothing_and_stops_nothing(project, service):
    service.item_faults.append(lambda request: None if request.batch_id else errors.RATE_LIMITED)

    assert project.run().exit_code == 0

    assert project.with_policies(16).cli("plan")["trial"]


@pytest.mark.parametrize("fallback_refuses", [False, True])
def test_a_refusal_fails_the_trial_only_if_fallback_model_refuses_too(project, service, fallback_refuses):
    refusing_models = ["claude-sonnet-5-6", *["claude-opus-5-6"] * fallback_refuses]
    service.item_faults += map(outcomes.refuse_with_model, refusing_models)

    result = project.configure(fallback_model="claude-opus-5-6").cli("run", expect=int(fallback_refuses))

    assert result["reason"] == ("trial_failed" if fallback_refuses else "done")
    assert not service.billed_twice()
