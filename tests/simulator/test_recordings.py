"""Recorded requests, sent to the simulator, get replies with the fields of the recorded ones."""

import json

import anthropic
import pytest

from simulator import Answer
from tests.simulator.wire import ask, citations, create, pdf_bytes, pdf_document, send


@pytest.fixture
def recorded(shared):
    return lambda name: json.loads((shared / "api/recorded" / f"{name}.json").read_text())["exchanges"]


def shape(value):
    if isinstance(value, dict):
        return {key: shape(inner) for key, inner in value.items()}
    return [shape(inner) for inner in value] if isinstance(value, list) else type(value)


def raw_lines(client, batch_id):
    body = client.get(f"/v1/messages/batches/{batch_id}/results", cast_to=bytes)
    return [json.loads(line) for line in body.splitlines()]


@pytest.mark.parametrize("kind", ["char", "content_block", "page", "search_result"])
def test_citations_have_the_recorded_fields(service, client, recorded, kind):
    (exchange,) = recorded(f"citation_{kind}_location")
    real = citations(exchange["response"])[0]
    for block in exchange["request"]["messages"][0]["content"] * (kind == "page"):
        if block["type"] == "document":  # the recording holds only the start of its PDF
            block |= pdf_document(pdf_bytes("Sample."))
    position = real.get("start_block_index", 0)
    service.answerer = lambda request: {"q": Answer("yes", [("So.", [request.units[position]])])}
    (ours,) = citations(send(client, exchange["request"]))
    assert (shape(ours) == shape(real)) if kind == "page" else (ours == real)


def test_a_batch_has_the_recorded_fields_all_its_life(service, client, recorded):
    created, _, ended, lines = recorded("batch_life_cycle")
    service.answerer = lambda request: "4"
    batch = client.post(created["path"], body=created["request"], cast_to=object)
    assert shape(batch) == shape(created["response"])
    assert shape(client.get(f"{created['path']}/{batch['id']}", cast_to=object)) == shape(ended["response"])
    ours = raw_lines(client, batch["id"])
    assert shape(ours) == shape(lines["response"])
    assert ours[0]["result"]["message"]["model"] == lines["response"][0]["result"]["message"]["model"]


def test_a_cancel_has_the_recorded_fields(service, client, recorded):
    service.batch_seconds = 60
    ours = client.post(f"/v1/messages/batches/{create(client, [ask()]).id}/cancel", cast_to=object)
    assert shape(ours) == shape(recorded("batch_cancel")[1]["response"])


def test_an_errored_line_is_the_recorded_one_but_for_its_details(client, recorded):
    real = recorded("batch_results_errored")[0]["response"][0]["result"]
    real["error"]["error"]["details"] = None
    assert raw_lines(client, create(client, [ask(messages=[])]).id)[0]["result"] == real


def test_an_unknown_model_gets_the_recorded_error(client, recorded):
    (exchange,) = recorded("error_unknown_model")
    with pytest.raises(anthropic.NotFoundError) as caught:
        client.post(exchange["path"], body=exchange["request"], cast_to=object)
    assert caught.value.body["error"].items() >= exchange["response"]["error"].items()
