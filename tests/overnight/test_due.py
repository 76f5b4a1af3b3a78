import math
from datetime import datetime, time, timedelta
from unittest import mock
from zoneinfo import ZoneInfo

import pytest

from pipeline.application.deadlines import DeadlineTracker
from pipeline.application.schedule import get_next_start, resolve_due_time
from pipeline.config.loading import load_job
from pipeline.dispatch.budget import get_day_start
from simulator import errors, faults
from tests.harness import policy
from tests.overnight import audit

HOUR = 3600
NEW_YORK = ZoneInfo("America/New_York")


def run_and_wait(project):
    return project.run(poll=1200)


def run_under_cron(project):
    """Every four hours, on the hour; a start is skipped while the last one still runs."""
    clock, first = project.service.clock, project.service.clock.now()
    for _ in range(30):
        if (result := project.run(wait=False, poll=1200)).exit_code != 75:
            return result
        clock.advance(4 * HOUR - (clock.now() - first) % (4 * HOUR))
    raise AssertionError("It never finished.")


def get_publication_time(project):
    return datetime.fromisoformat(audit.load_manifest(project)["published_at"]).timestamp()


@pytest.mark.parametrize("operate", [run_and_wait, run_under_cron])
def test_500_documents_are_published_in_time_with_every_batch_stuck(project, service, operate):
    service.batch_seconds, service.cancel_seconds, service.realtime_seconds = math.inf, 600, 15
    due = service.clock.now() + 30 * HOUR

    result = operate(project.with_policies(500).configure(due="30h", every="4h"))

    assert (result.exit_code, result.counts) == (0, {"supported": 1000, "not_found": 500})
    assert due - 3 * HOUR < get_publication_time(project) <= due
    assert service.peak_concurrency <= 8
    assert not service.billed_twice()


@pytest.mark.parametrize("operate", [run_and_wait, run_under_cron])
def test_with_healthy_batches_only_the_trial_goes_in_real_time(project, service, operate):
    service.batch_seconds = HOUR
    due = service.clock.now() + 30 * HOUR

    result = operate(project.with_policies(500).configure(due="30h", every="4h"))

    assert (result.exit_code, result.counts) == (0, {"supported": 1000, "not_found": 500})
    assert get_publication_time(project) <= due
    assert len(audit.list_real_time_calls(service)) == 3
    assert not service.calls()["cancel"]


def test_what_a_canceled_batch_had_finished_is_not_asked_again(project, service):
    service.batch_seconds = 10 * HOUR

    result = run_and_wait(project.with_policies(20).configure(due="6h", check=False, second_read=False))

    assert result.exit_code == 0
    assert (service.meter["requests"], service.meter["realtime_requests"]) == (20, 10)
    assert [row["outcome"] for row in project.table("requests")].count("withdrawn") == 10


def test_a_batch_that_the_budget_could_not_redo_is_left_running_and_the_miss_is_published(project, service):
    service.batch_seconds = 5 * HOUR
    project.with_policies(1).configure(due="2h", every="1h", daily_budget_usd=0.025, check=False, second_read=False)
    due = service.clock.now() + 2 * HOUR
    project.run(wait=False)
    service.clock.advance(HOUR)

    result = project.run(wait=False)

    assert result.reasons == ("waiting", "due")
    assert get_publication_time(project) <= due
    assert set(project.statuses().values()) == {"pending"}
    service.clock.advance(4 * HOUR)
    assert project.cli("run", expect=3)["reasons"] == ["due"]
    assert not service.calls()["cancel"]
    assert project.run().exit_code == 0


@pytest.mark.parametrize("documents", [10, 5])  # the time runs out within a wave, or between two
def test_real_time_that_runs_over_still_publishes_what_it_has_at_the_due_time(project, service, documents):
    service.realtime_seconds = 100
    due = service.clock.now() + 600

    result = project.with_policies(documents).configure(due="10m", concurrency=1, second_read=False).run()

    first = min((project.output / "runs").iterdir()).name
    assert due - 120 <= datetime.fromisoformat(first.split("-")[1]).timestamp() <= due
    assert "interim" not in first
    assert (result.reasons, result.counts) == (("due",), {"supported": 2 * documents, "not_found": documents})


def test_a_cancel_that_fails_is_tried_again(project, service):
    service.batch_seconds = math.inf
    service.inject("cancel", faults.fail_before(500), times=6)

    assert run_and_wait(project.with_policies(2).configure(due="3h")).exit_code == 0


def test_batch_creation_failure_falls_back_to_real_time(project, service):
    service.inject("create", faults.fail_before(500), times=math.inf)

    result = project.with_policies(2).configure(due="100m").run()

    assert result.exit_code == 0
    assert service.calls()["create"] > 5


def test_an_outage_of_real_time_uses_up_no_attempts(project, service):
    project.with_policies(1).run()
    back_at = service.clock.now() + HOUR
    service.item_faults.append(lambda request: errors.OVERLOADED if service.clock.now() < back_at else None)

    result = project.with_policies(9).configure(due="2h", concurrency=1).run(now=True, poll=400)

    assert result.exit_code == 0
    assert max(row["attempt"] for row in project.table("requests")) > 6


def test_work_that_the_budget_made_late_goes_back_to_batches(project, service):
    project.with_policies(8).configure(due="20m", daily_budget_usd=0.05, concurrency=1)
    assert project.run().reason == "budget"
    service.clock.advance(24 * HOUR)
    before = len(service.received)

    project.write("new.md", policy(70)).configure(daily_budget_usd=5).run()

    real_time_asks = [
        item.request for item in service.received[before:] if not item.batch_id and item.request.kind == "ask"
    ]
    assert {"100 days" in request.source_text for request in real_time_asks} == {True}
    assert "pending" not in project.statuses().values()


def test_the_due_time_holds_across_starts_and_moves_only_with_the_setting(project, service):
    service.batch_seconds = math.inf
    project.with_policies(1).configure(due="30h", every="4h").run(wait=False)
    service.clock.advance(4 * HOUR)
    project.run(wait=False)
    assert project.cli("status")["due"] == "2027-01-06T00:00:00+00:00"

    project.configure(due="12h").run(wait=False)

    assert project.cli("status")["due"] == "2027-01-05T10:00:00+00:00"


def test_a_run_that_died_just_after_publishing_in_time_is_not_late_next_day(project, service):
    project.with_policies(1).configure(due="6h")
    with mock.patch.object(DeadlineTracker, "record_publication", side_effect=KeyboardInterrupt):
        project.cli("run", expect=130)
    service.clock.advance(24 * HOUR)

    assert project.with_policies(2).configure(every="1h").run(wait=False).reasons == ("waiting",)
    assert audit.load_manifest(project)["finished"]


def test_no_wait_with_due_needs_every(project):
    assert "every" in project.with_policies(1).configure(due="30h").cli("run", "--no-wait", expect=2)["message"]


def test_a_due_time_in_the_past_buys_no_real_time(project, service):
    result = project.with_policies(1).configure(due="2020-01-01 07:00").run()

    assert result.reasons == ("due",)
    assert not audit.list_real_time_calls(service)


def test_a_batch_that_nothing_needs_does_not_hold_up_the_publication(project, service):
    service.batch_seconds = math.inf
    project.with_policies(1).run(wait=False)
    service.batch_seconds = 0
    project.write("vendor-0000.md", policy(5))

    results = [project.run(wait=False) for _ in range(3)]

    assert results[-1].exit_code == 75
    assert project.findings()["vendor-0000.md", "retention"]["answer"] == "35 days"


@pytest.mark.parametrize(
    ("now", "due", "hours"),
    [
        ("2027-03-13 22:00", time(7), 8),  # the clocks go forward
        ("2027-11-06 22:00", time(7), 10),  # and back
        ("2027-03-13 22:00", time(2, 30), 3.5),  # skipped, so the earlier reading
        ("2027-11-06 22:00", time(1, 30), 3.5),  # repeated, so the first
        ("2027-03-13 22:00", timedelta(hours=30), 30),
        ("2027-06-01 07:00", time(7), 24),
    ],
)
def test_due_times_follow_daylight_saving(now, due, hours):
    start = datetime.fromisoformat(now).replace(tzinfo=NEW_YORK).timestamp()

    assert resolve_due_time(due, start, NEW_YORK) - start == hours * HOUR


def test_a_time_of_day_is_met_in_the_jobs_zone_on_a_short_night(project, service):
    service.batch_seconds = math.inf
    service.clock.advance(datetime(2027, 3, 13, 22, tzinfo=NEW_YORK).timestamp() - service.clock.now())

    result = run_under_cron(project.with_policies(2).configure(due="07:00", every="4h", timezone="America/New_York"))

    assert result.exit_code == 0
    assert audit.load_manifest(project)["due"] == "2027-03-14T07:00:00-04:00"
    assert audit.load_manifest(project)["published_at"].startswith("2027-03-14T06:2")


def test_cron_starts_an_hour_later_on_the_night_that_the_clocks_go_back(project):
    job = load_job(project.with_policies(1).configure(timezone="America/New_York", every="4h").path)
    autumn, spring = (datetime(2027, *day, tzinfo=NEW_YORK).timestamp() for day in ((11, 7), (3, 14)))

    assert get_next_start(job, autumn, autumn + 60) == autumn + 5 * HOUR
    assert get_next_start(job, spring, spring + 60) == spring + 4 * HOUR
    assert get_next_start(job, spring, spring + 5 * HOUR) == spring + 8 * HOUR


def test_an_outage_at_the_start_does_not_miss_the_due_time(project, service):
    service.inject("list", faults.fail_before(529), times=40)

    assert project.with_policies(1).configure(due="8h").run().exit_code == 0
    assert not audit.list_real_time_calls(service)


def test_the_budgets_day_begins_where_midnight_is_skipped(project):
    job = load_job(project.with_policies(1).configure(timezone="America/Havana").path)
    noon = datetime(2027, 3, 14, 12, tzinfo=job.timezone).timestamp()

    assert noon - get_day_start(job, noon) == 11 * HOUR


@pytest.mark.parametrize(("documents", "questions"), [(1, 1), (500, 17)])
def test_plan_finds_that_30_hours_fit_four_hour_windows_and_not_six(project, service, documents, questions):
    project.with_policies(documents).configure([{"id": f"q{n}", "question": f"What of {n}?"} for n in range(questions)])

    four, six = (project.configure(due="30h", every=every).cli("plan") for every in ("4h", "6h"))

    assert (four["sla"]["fits"], six["sla"]["fits"]) == (True, False)
    assert four["sla"]["needed_hours"] == pytest.approx(4 + 24 + four["sla"]["repair_hours"])
    assert four["rounds"] == 4
    assert four["real_time_cost_usd"] == pytest.approx(2 * four["cost_usd"])
    assert not service.exchanges
