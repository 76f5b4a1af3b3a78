import json
import math
import socket
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import anthropic
import pytest
from anthropic.types.messages import MessageBatch

from simulator import Simulator
from tests.simulator.wire import ask, connect, create, numbered, results, send

HOUR, DAY = 3600, 86400


def outcomes_of(client, batch):
    return Counter(result.type for result in results(client, batch).values())


def test_a_batch_ends_on_the_clock_and_counts_stay_zero_until_then(service, client):
    service.batch_seconds = lambda batch: batch.size * HOUR
    batch = create(client, numbered(2))
    service.clock.sleep(2 * HOUR - 1)
    waiting = client.messages.batches.retrieve(batch.id)
    assert (waiting.processing_status, waiting.request_counts.succeeded) == ("in_progress", 0)
    with pytest.raises(anthropic.NotFoundError):
        client.get(f"/v1/messages/batches/{batch.id}/results", cast_to=object)
    service.clock.advance(1)
    assert client.messages.batches.retrieve(batch.id).request_counts.succeeded == 2


def test_results_are_shuffled_the_same_way_for_the_same_seed():
    def order(seed):
        with Simulator(seed=seed) as service, connect(service) as client:
            return list(results(client, create(client, numbered(20))))

    assert order(1) == order(1) != order(2)
    assert order(1) != [f"r{i}" for i in range(20)]


def test_a_stuck_batch_expires_after_a_day_unbilled_and_is_archived_after_29(service, client):
    service.batch_seconds = math.inf
    batch = create(client, numbered(3))
    service.clock.advance(DAY)
    assert outcomes_of(client, batch) == {"expired": 3}
    assert service.billed == []
    service.clock.advance(28 * DAY)
    assert client.messages.batches.retrieve(batch.id).archived_at
    with pytest.raises(anthropic.NotFoundError):
        results(client, batch)


def test_a_canceled_batch_keeps_and_bills_the_share_that_had_finished(service, client):
    service.batch_seconds, service.cancel_seconds = 10 * HOUR, 60
    batch = create(client, numbered(10))
    service.clock.advance(3 * HOUR)
    client.messages.batches.cancel(batch.id)
    assert client.messages.batches.retrieve(batch.id).processing_status == "canceling"
    service.clock.advance(60)
    assert outcomes_of(client, batch) == {"succeeded": 3, "canceled": 7}
    assert len(service.billed) == 3


def test_only_an_ended_batch_can_be_deleted(service, client):
    service.batch_seconds = HOUR
    batch = create(client, numbered(1))
    with pytest.raises(anthropic.BadRequestError):
        client.messages.batches.delete(batch.id)
    service.clock.advance(HOUR)
    assert client.messages.batches.delete(batch.id).type == "message_batch_deleted"
    assert list(client.messages.batches.list()) == []
    with pytest.raises(anthropic.NotFoundError):
        client.messages.batches.retrieve(batch.id)


def test_the_list_is_newest_first_and_pages_both_ways(client):
    ids = [create(client, numbered(1)).id for _ in range(5)]
    assert [batch.id for batch in client.messages.batches.list(limit=2)] == ids[::-1]
    page = client.messages.batches.list(limit=2, before_id=ids[0])
    assert ([batch.id for batch in page.data], page.has_more) == ([ids[2], ids[1]], True)


def test_a_new_batch_can_be_retrieved_before_it_is_listed(service, client):
    service.listing_delay = 30
    batch = create(client, numbered(1))
    assert client.messages.batches.retrieve(batch.id).id == batch.id
    assert client.messages.batches.list().data == []
    service.clock.advance(30)
    assert client.messages.batches.list().first_id == batch.id


@pytest.mark.parametrize("ids", [["a", "a"], ["a b"], ["a\n"], [""], ["x" * 65], []])
def test_a_bad_custom_id_fails_the_whole_create(service, client, ids):
    with pytest.raises(anthropic.BadRequestError):
        client.messages.batches.create(requests=[{"custom_id": id, "params": ask()} for id in ids])
    assert service.batches == []


@pytest.mark.parametrize(
    ("limit", "value", "status"),
    [("batch_requests", 2, 400), ("batch_bytes", 500, 413), ("queued_requests", 2, 429), ("calls_per_minute", 0, 429)],
)
def test_a_batch_over_a_limit_is_refused(service, client, limit, value, status):
    setattr(service.limits, limit, value)
    with pytest.raises(anthropic.APIStatusError) as caught:
        create(client, numbered(3))
    assert caught.value.status_code == status


@pytest.mark.parametrize("bad", [{"stream": True}, {"speed": "fast"}, {"max_tokens": 0}, {"model": "claude-nope"}])
def test_bad_params_are_found_late_and_spoil_only_their_own_line(service, client, bad):
    found = results(client, create(client, [ask(), ask(**bad)]))
    assert (found["r0"].type, found["r1"].type) == ("succeeded", "errored")
    assert ([bill.custom_id for bill in service.billed], len(service.received)) == (["r0"], 2)


def test_a_chunked_upload_is_read_whole(service, client):
    body = json.dumps({"requests": [{"custom_id": "a", "params": ask()}]}).encode()
    chunks = (body[i : i + 50] for i in range(0, len(body), 50))
    batch = client.post("/v1/messages/batches", cast_to=MessageBatch, content=chunks)
    assert service.exchanges[0].headers["transfer-encoding"] == "chunked"
    assert outcomes_of(client, batch) == {"succeeded": 1}


@pytest.mark.parametrize("framing", [b"Content-Length: 99\r\n\r\n{", b"Transfer-Encoding: chunked\r\n\r\n1\r\n{\r\n"])
def test_an_upload_that_breaks_off_is_not_acted_on(service, framing):
    with socket.create_connection(("127.0.0.1", int(service.url.rpartition(":")[2]))) as connection:
        connection.sendall(b"POST /v1/messages/batches HTTP/1.1\r\n" + framing)
        connection.shutdown(socket.SHUT_WR)
        assert connection.recv(1) == b""
    assert service.exchanges == []


def test_real_time_calls_in_a_row_add_up_and_side_by_side_share_their_time(service, client):
    service.realtime_seconds, start = 10, service.clock.now()
    for params in numbered(3):
        send(client, params)
    assert service.clock.now() - start == 30

    together = Barrier(4)
    service.item_faults.append(lambda request: together.wait(30) and None)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda params: send(client, params), numbered(12)))
    assert (service.clock.now() - start, service.peak_concurrency) == (60, 4)
