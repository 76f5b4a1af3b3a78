import math
from datetime import date
from zoneinfo import ZoneInfo

import pytest

from simulator import outcomes
from simulator.models import Model
from simulator.replies import text_block
from tests.harness import policy
from tests.overnight import audit

HOUR, DAY = 3600, 86400
ENDLESS = outcomes.Corrupted(lambda blocks: [*blocks, text_block("\n\n## notes\n" + "And so on. " * 20_000)])


def with_contracts(project, count):
    """Each costs about four cents, and reserves about seven."""
    clauses = "".join(
        f"Clause {n} concerns the delivery of the goods to the site, and no more.\n\n" for n in range(900)
    )
    for number in range(count):
        project.write(f"contract-{number}.md", f"{policy(number)}\n{clauses}")
    return project


def test_a_budget_below_the_worst_case_is_met_in_waves_that_settle_on_real_usage(project, service):
    result = project.with_policies(20).configure(daily_budget_usd=0.15).run()

    assert result.exit_code == 0
    waves = {bill.batch_id for bill in service.billed if "sonnet" in bill.model}
    assert 2 < len(waves) < 8
    assert service.meter["dollars"] <= 0.15


@pytest.mark.parametrize("real_time", [False, True])
def test_a_job_held_by_its_budget_publishes_checked_answers_exits_3_and_goes_on_next_day(project, service, real_time):
    with_contracts(project, 6).configure(daily_budget_usd=0.2)
    started, flags = service.clock.now(), ["--now"] * real_time

    held = project.cli("run", *flags, expect=3)

    assert held["reason"] == "budget"
    assert set(project.statuses().values()) == {"supported", "not_found", "pending"}
    assert service.clock.now() - started < HOUR
    billed, now = len(service.billed), service.clock.now()
    project.cli("run", *flags, expect=3)
    assert (len(service.billed), service.clock.now()) == (billed, now)
    for _ in range(6):
        service.clock.advance(DAY)
        result = project.run(now=real_time)
    assert result.exit_code == 0
    assert max(service.spend_by_day().values()) <= 0.2
    assert not service.billed_twice()


@pytest.mark.parametrize("real_time", [False, True])
def test_the_budget_holds_when_every_reply_runs_to_its_limit(project, service, real_time):
    service.item_faults.append(lambda request: ENDLESS)

    result = project.with_policies(30).configure(daily_budget_usd=0.2).run(now=real_time)

    assert result.reason == "budget"
    assert 0.1 < service.meter["dollars"] <= 0.2


def test_requests_in_flight_count_at_their_worst_case_across_starts(project, service):
    service.batch_seconds = math.inf
    project.with_policies(20).configure(daily_budget_usd=0.1)

    results = [project.run(wait=False) for _ in range(3)]

    assert {result.reasons for result in results} == {("waiting",)}
    assert len(service.batches) == 1
    assert 0.05 < project.cli("status")["reserved_today_usd"] <= 0.1


def test_the_day_is_the_jobs_own(project, service):
    tokyo = ZoneInfo("Asia/Tokyo")  # where it is 03:00
    with_contracts(project, 6).configure(daily_budget_usd=0.1, timezone=tokyo.key).run()
    service.clock.advance(12 * HOUR)  # past midnight in UTC
    project.run()
    assert list(service.spend_by_day()) == [date(2027, 1, 4)]
    service.clock.advance(10 * HOUR)

    project.run()

    assert len(days := service.spend_by_day(tokyo)) == 2
    assert max(days.values()) <= 0.1


def test_a_budget_too_small_for_one_request_says_how_much_is_needed(project, service):
    held = project.with_policies(1).configure(daily_budget_usd=0.005).cli("run", expect=3)

    assert "One request may cost $0.03" in held["message"]
    assert not service.received


def test_max_tokens_grows_with_the_question_count(project, service):
    project.with_policies(1).configure(second_read=False, check=False).run()
    project.configure([{"id": f"q{n}", "question": f"What of {n}?"} for n in range(30)]).run()

    few, many = [item.params["max_tokens"] for item in service.received]
    assert few * 2 < many


def test_cache_and_long_prompt_prices_count(project, service):
    project.with_policies(10).write("dense.txt", "".join(f"Item {n}.\n\n" for n in range(100)))
    project.configure(model="claude-haiku-5-5", instructions="Read with care. " * 17_000, second_read=False)

    result = project.run()

    assert max(bill.input_tokens for bill in service.billed) > 100_000
    assert any(item.result["usage"]["cache_read_input_tokens"] for item in audit.list_paid_items(service))
    assert result.cost_usd == pytest.approx(service.meter["dollars"])


@pytest.mark.parametrize("setting", ["model", "check_model"])
def test_a_model_with_no_known_price_is_an_error_that_says_how_to_give_one(project, service, setting):
    project.with_policies(1).run()
    service.models["house-model"], billed = Model(3, 15, 0.1), len(service.billed)
    project.with_policies(2).configure(**{setting: "house-model"})

    assert '[prices."house-model"]' in project.cli("run", expect=2)["message"]
    assert len(service.received) == billed

    result = project.configure(prices={"house-model": {"input": 3, "output": 15}}).run()
    assert result.cost_usd == pytest.approx(service.meter["dollars"])
