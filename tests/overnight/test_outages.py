"""Persistent outages: nothing is billed twice, and the exit code reports them."""

import math
from itertools import count

import pytest

from pipeline.errors import CitebatchError
from simulator import Answer, KeywordAnswerer, faults
from tests.harness import policy
from tests.overnight import audit

MINUTE, HOUR = 60, 3600


@pytest.fixture(autouse=True)
def asks_only(project):
    project.with_policies(3).configure(check=False, second_read=False, concurrency=1)


def heal_after(service, seconds):
    healed_at = service.clock.now() + seconds
    service.hook = lambda side, exchange: exchange.at > healed_at and service.heal()


def test_a_batch_that_is_listed_nine_minutes_late_is_not_sent_again(project, service):
    service.listing_delay = 9 * MINUTE
    service.inject("create", faults.fail_after(500))

    assert project.run().exit_code == 0
    assert (len(service.batches), len(service.billed)) == (1, 3)


def test_a_line_that_is_missing_for_some_minutes_is_not_bought_again(project, service):
    heal_after(service, 8 * MINUTE)
    service.inject("results", faults.short_results(), times=math.inf)

    assert project.run().exit_code == 0
    assert len(service.billed) == 3
    assert service.calls()["results"] <= 11


def test_the_wait_for_a_create_that_failed_just_before_the_switch_does_not_miss_the_due_time(project, service):
    service.inject("create", faults.fail_before(500))

    assert project.configure(due="33m").run().exit_code == 0
    assert (service.calls()["create"], service.meter["realtime_requests"]) == (1, 3)


@pytest.mark.parametrize("failed_cancels", [0, 5])
def test_a_late_arrival_cancels_the_batch_that_repeats_it_and_no_other(project, service, failed_cancels):
    service.batch_seconds = lambda batch: 0 if batch.size == 3 else 20 * HOUR
    service.inject("create", faults.land_late(HOUR, 504))
    if failed_cancels:
        service.inject("cancel", faults.fail_before(500), times=failed_cancels)
    project.run(wait=False)
    for documents in (4, 5):  # the first goes with the repeat, and the second in a batch of its own
        service.clock.advance(15 * MINUTE)
        project.with_policies(documents).run(wait=False)

    result = project.run(poll=20 * MINUTE)

    assert (result.exit_code, result.counts) == (0, {"unchecked": 10, "not_found": 5})
    assert [batch.size for batch in service.batches if batch.cancel_initiated_at] == [4]
    assert len(service.billed) == 5


def test_a_late_arrival_replaces_no_checked_answer_and_buys_no_check(project, service):
    keywords, replies = KeywordAnswerer(), count()

    def never_twice_alike(request):
        ending = " here" * next(replies) + "."
        return {
            question: Answer(said.answer, [(text.rstrip(".") + ending, units) for text, units in said.sentences])
            for question, said in keywords(request).items()
        }

    service.answerer = never_twice_alike
    service.inject("create", faults.land_late(5 * HOUR, 504))
    project.configure(check=True).run()
    claims, billed = project.table("claims"), len(service.billed)
    service.clock.advance(24 * HOUR)

    assert project.run().exit_code == 0

    assert project.table("claims") == claims
    assert [bill.kind for bill in service.billed[billed:]] == ["ask"] * 3


def collect_exit_codes(project, times, every):
    codes = []
    for _ in range(times):
        try:
            codes.append(project.run(wait=False).exit_code)
        except CitebatchError as error:
            codes.append(error.exit_code)
        project.service.clock.advance(every)
    return codes


@pytest.mark.parametrize("route", ["create", "retrieve", "results"])
def test_under_cron_a_persistent_outage_exits_1_until_it_ends(project, service, route):
    service.inject(route, faults.fail_before(500), times=math.inf)

    codes = collect_exit_codes(project, 5, 4 * HOUR)

    assert (codes[:2], codes[3:]) == ([75, 75], [1, 1])
    assert "for over an hour" in project.cli("run", "--no-wait", expect=1)["message"]
    service.heal()
    service.clock.advance(4 * HOUR)
    assert 1 not in collect_exit_codes(project, 2, 4 * HOUR)
    assert project.run(wait=False).exit_code == 0
    assert len(service.billed) == 3


def test_starts_that_only_wait_for_an_unconfirmed_batch_do_not_hide_that_creates_keep_failing(project, service):
    service.inject("create", faults.fail_before(500), times=math.inf)

    codes = collect_exit_codes(project, 20, 4 * MINUTE)

    assert set(codes[:15]) == {75}
    assert 1 in codes


def test_under_cron_intermittent_errors_exit_75(project, service):
    service.batch_seconds = math.inf
    project.run(wait=False)
    for _ in range(4):
        service.inject("retrieve", faults.fail_before(500), times=8)

        assert collect_exit_codes(project, 3, HOUR) == [75] * 3


def test_under_cron_failing_creates_are_no_error_while_real_time_can_meet_the_due_time(project, service):
    service.inject("create", faults.fail_before(500), times=math.inf)

    assert collect_exit_codes(project.configure(due="18h", every="4h"), 5, 4 * HOUR) == [75, 75, 75, 75, 0]


@pytest.mark.parametrize("documents", [4, 20])
@pytest.mark.parametrize("failure", [None, 504])
def test_an_outage_that_cuts_off_real_time_stops_the_run_and_fails_nothing(project, service, documents, failure):
    project.with_policies(documents)
    service.inject("messages", faults.fail_after(failure), times=math.inf, skip=0 if documents == 4 else 2)

    stopped = project.cli("run", "--now", "--poll", 1, expect=1)

    assert (stopped["reason"], "may have been billed" in stopped["message"]) == ("service_unavailable", True)
    assert len(audit.list_unstored_replies(project)) <= 4 * 8
    service.heal()
    assert project.run(now=True).counts == {"unchecked": 2 * documents, "not_found": documents}


def test_with_a_due_time_an_outage_of_cut_off_calls_is_sat_out_at_a_slow_pace(project, service):
    heal_after(service, 20 * MINUTE)
    service.inject("messages", faults.fail_after(504), times=math.inf)

    assert project.with_policies(10).configure(due="2h").run(now=True).exit_code == 0
    assert len(audit.list_unstored_replies(project)) <= 7 * 8


def test_one_bad_minute_does_not_spend_every_try(project, service):
    heal_after(service, MINUTE)
    service.inject("messages", faults.fail_after(504), times=math.inf)

    assert project.run(now=True).exit_code == 0


def cut_off_where(text):
    def fault(exchange, act):
        return faults.fail_after(504)(exchange, act) if text in exchange.body else act()

    return fault


def test_a_request_that_alone_is_always_cut_off_fails_and_stops_nothing(project, service):
    service.inject("messages", cut_off_where(b"slow"), times=math.inf)

    result = project.write("long.md", policy(9) + "It is slow.").run(now=True)

    assert (result.reasons, result.counts["failed"], len(audit.list_unstored_replies(project))) == (("coverage",), 3, 4)
    assert "--retry-failed" in result.message
    assert "may have been billed" in next(gap["detail"] for gap in project.table("gaps") if gap["subject"] == "long.md")


def test_requests_that_are_all_cut_off_for_ever_are_not_paid_for_for_ever(project, service):
    service.inject("messages", faults.fail_after(504), times=math.inf)
    project.with_policies(8)

    for _ in range(3):
        project.cli("run", "--now", expect=1)

    assert project.run(now=True).counts == {"failed": 24}
    assert len(service.billed) == 8 * 12
