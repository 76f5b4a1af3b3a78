import math
from datetime import date

import pytest

from tests.simulator.wire import HAIKU, ask, content_document, create, numbered, pdf_bytes, pdf_document, send, text


def marked(characters, ttl="5m"):
    return [text("x" * characters) | {"cache_control": {"type": "ephemeral", "ttl": ttl}}]


def test_tokens_and_dollars_follow_the_cost_model(service, client):
    send(client, ask(content_document("Retention: 30 days.", "Other.")))
    question = '<question id="retention">What is the [retention]?</question>'
    reply = "## retention\nThe retention is 30 days.\nAnswer: 30 days"
    (bill,) = service.billed
    assert bill.input_tokens == math.ceil((25 + len(question)) / 2.5) + 550 + 2 * 20
    assert bill.output_tokens == math.ceil(len(reply) / 2.5) + 10
    assert bill.dollars == pytest.approx((bill.input_tokens * 2 + bill.output_tokens * 10) / 1e6)


def test_each_pdf_page_costs_on_top_of_its_text(service, client):
    for pages in (["Same."], ["Same.", "", ""]):
        send(client, ask(pdf_document(pdf_bytes(*pages))))
    assert service.billed[1].input_tokens - service.billed[0].input_tokens == 2 * 1575


def test_a_batch_costs_half_is_billed_unpolled_and_counts_on_the_day_it_was_sent(service, client):
    send(client, ask())
    service.batch_seconds = 20 * 3600
    create(client, [ask()])
    assert len(service.billed) == 1
    service.clock.advance(20 * 3600)
    real_time, batched = service.billed
    assert batched.dollars == real_time.dollars / 2
    assert service.billed_twice() == [batched]
    assert service.spend_by_day() == {date(2027, 1, 4): pytest.approx(service.meter["dollars"])}


@pytest.mark.parametrize(("characters", "factor"), [(240_000, 1), (260_000, 5)])
def test_haiku_costs_five_times_as_much_past_100_000_tokens(service, client, characters, factor):
    send(client, ask(content_document("x" * characters), model=HAIKU))
    (bill,) = service.billed
    assert bill.dollars == pytest.approx(factor * (bill.input_tokens * 0.1 + bill.output_tokens * 0.5) / 1e6)


@pytest.mark.parametrize(("ttl", "write_price"), [("5m", 2.5), ("1h", 4)])
def test_seven_in_ten_read_the_cache_and_usage_prices_out_to_the_meter(service, client, ttl, write_price):
    usages = [send(client, params | {"system": marked(2500, ttl)})["usage"] for params in numbered(10)]
    assert sorted(usage["cache_read_input_tokens"] for usage in usages) == [0] * 3 + [1000] * 7
    for usage, bill in zip(usages, service.billed, strict=True):
        written = usage["cache_creation"][f"ephemeral_{ttl}_input_tokens"]
        cached = written * write_price + usage["cache_read_input_tokens"] * 0.1
        assert bill.dollars == pytest.approx((usage["input_tokens"] * 2 + cached + usage["output_tokens"] * 10) / 1e6)


def test_a_short_prefix_is_silently_uncached(client):
    assert send(client, ask(system=marked(1000)))["usage"]["cache_creation_input_tokens"] == 0


def test_the_work_fingerprint_ignores_room_but_not_content(service, client):
    for params in (ask(), ask(max_tokens=5000), ask(content_document("Other."))):
        send(client, params)
    first, roomier, other = service.billed
    assert first.work_fingerprint == roomier.work_fingerprint != other.work_fingerprint
    assert service.billed_twice() == []
