"""The run policy as a table: a snapshot and options in, an action out."""

import math
from dataclasses import replace

import pytest

from pipeline.application.run_options import RunOptions
from pipeline.application.run_policy import (
    AbortRun,
    CancelBatches,
    CollectResults,
    PublishChanges,
    StopRun,
    SubmitTasks,
    SwitchToRealTime,
    UpdateFindings,
    WaitUntil,
    select_next_action,
)
from pipeline.application.run_snapshot import (
    CancelCandidate,
    DeadlineSnapshot,
    FailureSnapshot,
    RealTimeSwitch,
    RealTimeWindow,
    RunPhase,
    RunSnapshot,
    SubmissionResult,
)
from pipeline.domain.attempts import Batch
from pipeline.domain.engine_errors import ServiceUnavailableError

NOW, SWITCH_AT, DUE_AT = 10_000.0, 20_000.0, 30_000.0
BATCH = Batch(
    nonce="a",
    size=10,
    sent_at=0.0,
    batch_id="msgbatch_a",
    anchor_id=None,
    anchor_created=None,
    missing_since=None,
    short_download_count=0,
    is_withdrawn=False,
)
OTHER_BATCH = replace(BATCH, nonce="b", batch_id="msgbatch_b")
WITHDRAWN_BATCH = replace(OTHER_BATCH, is_withdrawn=True)
UNCONFIRMED_BATCH = replace(BATCH, batch_id=None)
DUE = DeadlineSnapshot(
    is_set=True, publication_due_at=DUE_AT, open_due_times=(DUE_AT,), switches=(RealTimeSwitch(SWITCH_AT, DUE_AT),)
)
SWITCHED = replace(DUE, real_time_until=DUE_AT)
BATCH_WINDOW, SWITCHED_WINDOW = RealTimeWindow(0.0, 0.0), RealTimeWindow(0.0, DUE_AT)
SUBMIT_AFTER_SWITCH = SubmitTasks(SWITCHED_WINDOW, DUE_AT - 120)
REFUSED = SubmissionResult(was_budget_refused=True)
FAILURE = FailureSnapshot(error=ServiceUnavailableError("Down."), consecutive_count=1)
NO_WAIT = RunOptions(wait=False)


def select_action(phase, options=None, **fields):
    """By default, 10 of 200 subjects are done and one batch is running."""
    defaults = {"now": NOW, "started_at": NOW, "next_start_at": NOW + 3600, "active_batches": (BATCH,)}
    defaults |= {"subject_count": 200, "done_subject_count": 10}
    return select_next_action(RunSnapshot(phase=phase, **defaults | fields), options or RunOptions())


def make_cancel_fields(remaining_usd, *batches, due_at=DUE_AT):
    """Each batch releases $3, costs $5 in real time, and needs $1 for its last request."""
    costs = {"released_usd": 3.0, "real_time_usd": 5.0, "max_request_usd": 1.0}
    candidates = tuple(CancelCandidate(batch=batch, due_times=(due_at,), **costs) for batch in batches)
    return {"deadline": SWITCHED, "cancel_candidates": candidates, "remaining_budget_usd": remaining_usd}


DISPATCH_CASES = {
    "no due time": ({}, SubmitTasks(BATCH_WINDOW, math.inf)),
    "--now": ({"options": RunOptions(now=True)}, SubmitTasks(RealTimeWindow(-math.inf, math.inf), math.inf)),
    "before the switch": ({"deadline": DUE, "now": SWITCH_AT - 1}, SubmitTasks(BATCH_WINDOW, DUE_AT - 120)),
    "at the switch": ({"deadline": DUE, "now": SWITCH_AT}, SwitchToRealTime(DUE_AT)),
    "the switch is not undone": ({"deadline": SWITCHED}, SUBMIT_AFTER_SWITCH),
    "one stop for each due time": (
        {"deadline": SWITCHED, "uninterrupted_since": DUE_AT - 120},
        SubmitTasks(SWITCHED_WINDOW, math.inf),
    ),
    "budget covers real time": (make_cancel_fields(3.0, BATCH), CancelBatches((BATCH,))),
    "budget does not cover real time": (make_cancel_fields(2.99, BATCH), SUBMIT_AFTER_SWITCH),
    "budget covers one of two": (make_cancel_fields(4.0, BATCH, OTHER_BATCH), CancelBatches((BATCH,))),
    "a withdrawn batch is budgeted first": (make_cancel_fields(4.0, BATCH, WITHDRAWN_BATCH), SUBMIT_AFTER_SWITCH),
    "batch is due later": (make_cancel_fields(99.0, BATCH, due_at=DUE_AT + 1), SUBMIT_AFTER_SWITCH),
    "cancel": ({"is_canceled": True, "active_batches": (BATCH, WITHDRAWN_BATCH)}, CancelBatches((BATCH,))),
    "cancel, unconfirmed": ({"is_canceled": True, "active_batches": (UNCONFIRMED_BATCH,)}, UpdateFindings()),
}
PUBLICATION_CASES = {
    "finished": ({"done_subject_count": 200}, PublishChanges(True, False)),
    "finished late": ({"done_subject_count": 200, "deadline": DUE, "now": DUE_AT + 1}, PublishChanges(True, True)),
    "summary is open": ({"done_subject_count": 200, "is_summary_open": True}, WaitUntil(NOW + 60)),
    "cascade is calibrating": ({"done_subject_count": 200, "is_calibrating": True}, WaitUntil(NOW + 60)),
    "too few responses": ({"unpublished_response_count": 1}, WaitUntil(NOW + 60)),
    "enough responses": ({"unpublished_response_count": 2}, PublishChanges(False, False)),
    "enough responses, but a batch may end by its first poll": (
        {"unpublished_response_count": 2, "has_unpolled_batch": True},
        WaitUntil(NOW + 60),
    ),
    "new reviews": ({"has_unpublished_reviews": True}, PublishChanges(False, False)),
    "more to send first": ({"unpublished_response_count": 9, "stale_subject_count": 1}, CollectResults()),
    "held by the budget": ({"submission": REFUSED, "active_batches": ()}, PublishChanges(True, False)),
    "a batch may free budget": ({"submission": REFUSED}, WaitUntil(NOW + 60)),
    "two minutes before the due time": ({"deadline": SWITCHED, "now": DUE_AT - 120}, PublishChanges(True, True)),
}
WAIT_CASES = {
    "done": ({"done_subject_count": 200, "active_batches": ()}, StopRun(False)),
    "held by the budget": ({"submission": REFUSED, "active_batches": ()}, StopRun(False)),
    "unneeded batch": ({"done_subject_count": 200}, WaitUntil(NOW + 60)),
    "unneeded batch, with a due time": ({"done_subject_count": 200, "deadline": DUE}, StopRun(False)),
    "wakes for the switch": ({"deadline": DUE, "now": SWITCH_AT - 5}, WaitUntil(SWITCH_AT)),
    "wakes to publish": ({"deadline": SWITCHED, "now": DUE_AT - 130}, WaitUntil(DUE_AT - 120)),
    "--no-wait": ({"options": NO_WAIT, "deadline": DUE}, StopRun(True)),
    "--no-wait, next start is too late": (
        {"options": NO_WAIT, "deadline": DUE, "next_start_at": SWITCH_AT + 1},
        WaitUntil(NOW + 60),
    ),
    "unreachable once": ({"failures": FAILURE, "active_batches": ()}, WaitUntil(NOW + 5)),
    "unreachable three times": (
        {"failures": replace(FAILURE, consecutive_count=3), "active_batches": ()},
        AbortRun("Down. Nothing is lost: run again later."),
    ),
    "failing with a batch in flight": ({"failures": replace(FAILURE, consecutive_count=359)}, WaitUntil(NOW + 60)),
    "failing with a due time ahead": (
        {"failures": replace(FAILURE, consecutive_count=999, failed_create_count=9), "deadline": DUE},
        WaitUntil(NOW + 60),
    ),
    "failing for an hour under a scheduler": (
        {"options": NO_WAIT, "failures": replace(FAILURE, outage_cycle_count=3, outage_seconds=3601)},
        AbortRun("Down. The service has been failing for over an hour. Nothing is lost: run again later."),
    ),
}


@pytest.mark.parametrize(
    ("phase", "fields", "expected_action"),
    [
        pytest.param(phase, *case, id=f"{phase.name}: {name}")
        for phase, cases in {
            RunPhase.STARTED: {"first": ({}, CollectResults())},
            RunPhase.COLLECTED: DISPATCH_CASES,
            RunPhase.SUBMITTED: PUBLICATION_CASES,
            RunPhase.PUBLISHED: WAIT_CASES,
        }.items()
        for name, case in cases.items()
    ],
)
def test_next_action(phase, fields, expected_action):
    assert select_action(phase, **fields) == expected_action
