import json
from contextlib import suppress

import anthropic
import pytest

from simulator import Hangup, Simulator, errors, faults, outcomes
from tests.simulator.wire import ask, citations, connect, create, numbered, prose, results, send


def line_ids(client, batch):
    return [line.custom_id for line in client.messages.batches.results(batch.id)]


@pytest.mark.parametrize(
    ("outcome", "line_type", "stop_reason"),
    [
        (outcomes.EXPIRED, "expired", None),
        (outcomes.CANCELED, "canceled", None),
        (errors.LOW_CREDIT, "errored", None),
        (outcomes.REFUSAL, "succeeded", "refusal"),
        (outcomes.SCHEMA_FAILED, "succeeded", "schema_enforcement_failed"),
        (outcomes.CUT_OFF, "succeeded", "max_tokens"),
    ],
)
def test_an_item_fault_gives_its_line_and_only_successes_are_billed(service, client, outcome, line_type, stop_reason):
    service.item_faults.append(lambda request: outcome)
    result = results(client, create(client, [ask()]))["r0"]
    assert result.type == line_type
    assert [bill.stop_reason for bill in service.billed] == ([stop_reason] if stop_reason else [])


def test_content_can_be_empty_uncited_or_of_an_unknown_type(service, client):
    service.item_faults += map(outcomes.Fail, (outcomes.EMPTY, outcomes.UNCITED, outcomes.UNKNOWN_BLOCK))
    empty, uncited, unknown, clean = (send(client, ask()) for _ in range(4))
    assert empty["content"] == []
    assert (prose(uncited), citations(uncited)) == (prose(clean), [])
    assert unknown["content"][1:] == clean["content"]


def test_an_error_code_reaches_the_sdk(service, client):
    service.item_faults.append(outcomes.Fail(errors.TOO_MUCH_TEXT))
    with pytest.raises(anthropic.BadRequestError) as caught:
        send(client, ask())
    assert caught.value.body["error"]["details"] == {"error_code": "document_text_limit_exceeded"}


def test_a_share_of_items_fails_once_and_then_succeeds(service, client):
    service.item_faults.append(fault := outcomes.Fail(errors.OVERLOADED, share=0.3))
    first, second = (results(client, create(client, numbered(100))) for _ in range(2))
    assert {id for id, result in first.items() if result.type == "errored"} == {r.custom_id for r in fault.failed}
    assert 15 < len(fault.failed) < 45
    assert {result.type for result in second.values()} == {"succeeded"}


@pytest.mark.parametrize(
    ("fault", "error", "batches"),
    [
        (faults.fail_before(500), anthropic.InternalServerError, 0),
        (faults.fail_before(), anthropic.APIConnectionError, 0),
        (faults.fail_after(500), anthropic.InternalServerError, 1),
        (faults.fail_after(), anthropic.APIConnectionError, 1),
    ],
)
def test_a_failed_create_may_or_may_not_have_made_its_batch(service, client, fault, error, batches):
    service.inject("create", fault)
    with pytest.raises(error):
        create(client, [ask()])
    assert len(client.messages.batches.list().data) == len(service.billed) == batches


def test_a_create_can_land_late(service, client):
    service.inject("create", faults.land_late(600, 504))
    with pytest.raises(anthropic.APIStatusError):
        create(client, [ask()])
    assert (client.messages.batches.list().data, service.billed) == ([], [])
    service.clock.advance(600)
    assert len(client.messages.batches.list().data) == len(service.billed) == 1


def test_injected_faults_take_their_turns(service, client):
    service.inject("list", faults.fail_before(404), times=2, skip=1)
    service.inject("list", faults.fail_before(errors.RATE_LIMITED))
    for _ in range(5):
        with suppress(anthropic.APIStatusError):
            client.messages.batches.list()
    assert [exchange.status for exchange in service.exchanges] == [200, 404, 404, 429, 200]


def test_results_can_be_short_doubled_and_strange_at_once_and_whole_next_time(service, client):
    batch = create(client, numbered(4))
    service.inject("results", faults.short_results(2), faults.doubled_lines(), faults.unknown_ids())
    spoiled, whole = line_ids(client, batch), line_ids(client, batch)
    assert (spoiled, len(whole)) == (["unknown-0", whole[0], whole[0], whole[1]], 4)


@pytest.mark.parametrize(
    ("fault", "error"),
    [(faults.half_line(), json.JSONDecodeError), (faults.dropped_results(), anthropic.APIConnectionError)],
)
def test_torn_results_raise_in_the_sdk(service, client, fault, error):
    batch = create(client, numbered(4))
    service.inject("results", fault)
    with pytest.raises(error):
        line_ids(client, batch)


def test_a_misdirected_results_url_records_who_follows_it(service, client):
    strays = service.misdirect_results()
    with pytest.raises(anthropic.NotFoundError):
        line_ids(client, create(client, [ask()]))
    assert [stray.headers["authorization"] for stray in strays] == ["Bearer sk-dummy"]


def test_the_hook_runs_on_each_side_of_the_act_and_can_hang_up(service, client):
    seen = []

    def hook(moment, exchange):
        seen.append((moment, exchange.route, len(service.batches)))
        if moment == "after":
            raise Hangup

    service.hook = hook
    with pytest.raises(anthropic.APIConnectionError):
        create(client, [ask()])
    assert seen == [("before", "create", 0), ("after", "create", 1)]


def test_a_foreign_batch_is_listed_unbilled_and_any_touch_is_recorded(service, client):
    batch = service.add_foreign_batch(3)
    assert client.messages.batches.list().data[0].request_counts.succeeded == len(line_ids(client, batch)) == 3
    assert (service.billed, service.foreign_touched) == ([], [])
    client.messages.batches.delete(batch.id)
    assert [exchange.route for exchange in service.foreign_touched] == ["delete"]


def test_a_broken_answerer_fails_the_test_and_not_just_the_request():
    with (
        pytest.raises(ZeroDivisionError),
        Simulator(answerer=lambda request: 1 / 0) as service,
        connect(service) as client,
        pytest.raises(anthropic.InternalServerError),
    ):
        send(client, ask())
