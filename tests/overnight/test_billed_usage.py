"""Thinking, inference geo and model checks, from the estimate to the ledger."""

import pytest

from tests.overnight.test_budget import ENDLESS


def test_plan_estimates_thinking_by_effort_and_then_from_the_jobs_usage(project, service):
    service.thinking_tokens = 700
    project.with_policies(2).configure(check=False, second_read=False)
    low, high = (project.configure(effort=effort).cli("plan") for effort in ("low", "max"))
    project.configure(effort="low").run()

    calibrated = project.with_policies(4).cli("plan")

    assert high["cost_usd"] > 5 * low["cost_usd"]
    assert low["thinking_tokens"] != calibrated["thinking_tokens"] == 2 * 700
    assert project.configure(effort="max").cli("plan")["thinking_tokens"] == high["thinking_tokens"]


@pytest.mark.parametrize("real_time", [False, True])
def test_us_only_inference_is_recorded_at_its_price_and_stays_in_the_budget(project, service, real_time):
    service.default_inference_geo = "us"
    service.item_faults.append(lambda request: ENDLESS)
    project.with_policies(30).configure(daily_budget_usd=0.3, check=False, second_read=False)

    result = project.run(now=real_time)

    assert result.reason == "budget"
    assert result.cost_usd == pytest.approx(service.meter["dollars"])
    assert 0.2 < service.meter["dollars"] <= 0.3


def test_the_us_price_is_reserved_until_a_response_shows_the_geo(project):
    project.with_policies(1).configure(check=False, second_read=False)
    unknown_usd = project.cli("plan")["worst_case_usd"]
    project.run()

    known_usd = project.with_policies(2).cli("plan")["worst_case_usd"]

    assert unknown_usd / known_usd == pytest.approx(1.1, abs=0.002)


@pytest.mark.parametrize("has_run_before", [False, True])
def test_a_misspelled_check_model_is_refused_before_any_request(project, service, has_run_before):
    if has_run_before:
        project.with_policies(1).run()
    request_count = len(service.received)

    stopped = project.with_policies(2).configure(check_model="claude-haiku-5.5").cli("run", expect=2)

    assert "claude-haiku-5.5" in stopped["message"]
    assert len(service.received) == request_count
