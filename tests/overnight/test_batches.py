"""Creates with an unknown outcome, and results that do not arrive as they should."""

import math

import pytest

from simulator import faults, outcomes
from simulator.server import Response
from tests.overnight import audit

HOUR, DAY = 3600, 86400


@pytest.fixture(autouse=True)
def three_asks(project):
    project.with_policies(3).configure(check=False, second_read=False)


def assert_whole_and_paid_once(project, result):
    assert (result.exit_code, result.counts) == (0, {"unchecked": 6, "not_found": 3})
    assert len(project.service.billed) == 3
    assert result.cost_usd == pytest.approx(project.service.meter["dollars"])
    assert not project.service.foreign_touched


@pytest.mark.parametrize("failure", [None, 408, 500, 529])
@pytest.mark.parametrize("fail", [faults.fail_before, faults.fail_after])
def test_a_create_with_an_unknown_outcome_is_paid_once_among_batches_of_the_same_size(project, service, fail, failure):
    service.batch_seconds, service.listing_delay = 900, 240
    for delay in (-500, -100, 1):
        service.add_foreign_batch(3, delay=delay)
    service.inject("create", fail(failure))

    assert_whole_and_paid_once(project, project.configure(delete_batches=True).run())
    assert [batch.deleted for batch in service.batches] == [False, False, False, True]


def test_nothing_is_sent_again_while_a_candidate_is_still_running(project, service):
    service.inject("create", faults.fail_before(500))
    foreign = service.add_foreign_batch(3, delay=1, seconds=3 * HOUR)

    assert_whole_and_paid_once(project, project.run(poll=600))
    assert service.billed[0].sent_at >= foreign.ended_at


def test_an_endless_run_of_foreign_batches_does_not_hold_the_job_for_ever(project, service):
    service.inject("create", faults.fail_before(500))
    for hour in range(90):
        service.add_foreign_batch(3, delay=1 + hour * HOUR, seconds=2 * HOUR)
    started = service.clock.now()

    assert_whole_and_paid_once(project, project.run(poll=HOUR))
    assert service.clock.now() - started < DAY


def test_under_cron_a_batch_that_was_not_created_goes_at_the_very_next_start(project, service):
    service.inject("create", faults.fail_before(500))
    project.run(wait=False)
    service.clock.advance(4 * HOUR)

    project.run(wait=False)

    assert len(service.batches) == 1


def test_a_late_arrival_is_adopted_and_its_cost_is_counted(project, service):
    service.inject("create", faults.land_late(HOUR, 504))
    project.run()
    service.clock.advance(2 * HOUR)

    result = project.run()

    assert result.counts == {"unchecked": 6, "not_found": 3}
    assert result.cost_usd == pytest.approx(service.meter["dollars"])
    assert not audit.list_lost_replies(project)


def test_creates_that_keep_failing_end_the_run(project, service):
    service.inject("create", faults.fail_before(500), times=math.inf)

    assert project.cli("run", expect=1)["reason"] == "service_unavailable"
    service.heal()
    assert_whole_and_paid_once(project, project.run())


def test_a_wrong_address_is_told_at_once_even_with_a_due_time(project, service):
    service.inject("list", lambda exchange, act: Response(b'{"welcome": "to some other server"}'), times=math.inf)
    started = service.clock.now()

    assert service.url in project.configure(due="30h").cli("run", expect=1)["message"]
    assert service.clock.now() - started < 60


@pytest.mark.parametrize(
    ("route", "fault"),
    [
        ("results", faults.short_results(2)),
        ("results", faults.short_results(3)),
        ("results", faults.half_line()),
        ("results", faults.dropped_results()),
        ("results", faults.doubled_lines(3)),
        ("results", faults.unknown_ids(2)),
        ("results", faults.edit_lines(lambda lines: [b"\n", b"[1]\n", b"<html>\n", *lines])),
        ("results", faults.fail_before(404)),
        ("results", faults.fail_before(500)),
        ("retrieve", faults.fail_before(404)),
        ("retrieve", faults.fail_before(None)),
    ],
)
def test_corrupted_results_lose_and_duplicate_no_row(project, service, route, fault):
    service.inject(route, fault, times=5)

    assert_whole_and_paid_once(project, project.run())
    assert [row["outcome"] for row in project.table("requests")] == ["succeeded"] * 3
    assert len(project.table("evidence")) == 6


def test_under_cron_a_passing_404_does_not_cost_a_start(project, service):
    project.run(wait=False)
    for route in ("retrieve", "results"):
        service.inject(route, faults.fail_before(404), times=2)

    assert_whole_and_paid_once(project, project.run(wait=False))


def test_a_line_that_never_arrives_is_bought_again_in_the_end(project, service):
    service.inject("results", faults.short_results(), times=11)

    assert project.run().exit_code == 0

    assert sorted(row["outcome"] for row in project.table("requests")) == ["result_lost"] + ["succeeded"] * 3


def test_a_block_of_an_unknown_type_is_passed_over(project, service):
    service.item_faults.append(lambda request: outcomes.UNKNOWN_BLOCK)

    assert_whole_and_paid_once(project, project.run())


def test_the_key_is_never_sent_to_where_results_url_points(project, service):
    strays = service.misdirect_results()

    assert_whole_and_paid_once(project, project.run())
    assert strays == []


def test_results_past_their_29_days_are_asked_again(project, service):
    project.run(wait=False)
    service.clock.advance(30 * DAY)

    assert project.run().counts == {"unchecked": 6, "not_found": 3}

    rows = project.table("requests")
    assert [(row["outcome"], row["remedy"]) for row in rows] == [("result_lost", "resend")] * 3 + [
        ("succeeded", None)
    ] * 3
    assert "29 days" in rows[0]["detail"]


def test_a_batch_that_stays_missing_is_bought_again_only_when_a_person_says_so(project, service):
    service.batch_seconds = 60
    project.run(wait=False)
    service.batches[0].deleted = True

    assert project.cli("run", "--poll", 6 * HOUR, expect=1)["reason"] == "batch_missing"
    assert len(service.batches) == 1
    assert project.run(retry_failed=True).exit_code == 0


def test_batches_are_deleted_only_if_asked_and_only_once_they_are_whole_in_the_ledger(project, service):
    service.inject("results", faults.short_results())
    project.configure(delete_batches=True).run(wait=False)
    project.run(wait=False)
    assert not service.calls()["delete"]
    project.configure(delete_batches=False).run()
    assert not service.calls()["delete"]
    service.inject("delete", faults.fail_before(404))

    project.configure(delete_batches=True).run()

    assert_whole_and_paid_once(project, project.run())
    assert service.batches[0].deleted
