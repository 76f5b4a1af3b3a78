from dataclasses import replace

import anthropic
import pytest
from reportlab.lib.pdfencrypt import StandardEncryption

from tests.simulator.wire import (
    HAIKU,
    SCHEMA,
    ask,
    ask_through_tool,
    check,
    connect,
    content_document,
    pdf_bytes,
    pdf_document,
    search_result,
    send,
    text,
    text_document,
    user,
)


def with_property(schema, names=("a",), **params):
    return check(schema=SCHEMA | {"properties": dict.fromkeys(names, schema)}, **params)


def misplaced_tool_result():
    params = ask_through_tool(search_result("A."))
    params["messages"][-1]["content"].reverse()
    return params


PREFILL = [user(text("Hello.")), {"role": "assistant", "content": "{"}]
MARKED = text("Rules.") | {"cache_control": {"type": "ephemeral"}}

REFUSED = [
    (ask(temperature=0), "temperature"),
    (ask(colour="red"), "Extra inputs"),
    (ask(messages=[]), "at least one message"),
    (ask(messages=[{"content": "Hello."}]), "role: Field required"),
    (ask(messages=[5]), "wrong type"),
    (ask(max_tokens=128_001), "max_tokens: 128001 > 128000"),
    (ask(thinking={"type": "disabled"}), "thinking.type.disabled"),
    (ask(model="claude-haiku-4-5", output_config={"effort": "low"}), "effort"),
    (ask(output_config={"effort": "tiny"}), "effort"),
    (ask(messages=PREFILL), "prefill"),
    (ask(model="claude-sonnet-5-5", tool_choice={"type": "any"}), "tool_choice"),
    (ask(system=[MARKED] * 5), "maximum of 4"),
    (ask(content_document("A.", "")), "non-empty"),
    (ask(content_document("A.", " \n")), "non-whitespace"),
    (ask(content_document("A."), text_document("B.") | {"citations": {"enabled": False}}), "enabled or disabled"),
    (ask(output_config=check()["output_config"]), "Citations cannot be enabled when output format is set"),
    (ask(pdf_document(b"%PDF-1.4 torn")), "The PDF specified was not valid."),
    (ask(pdf_document(pdf_bytes("A.", encrypt="secret"))), "password protected"),
    (ask(pdf_document(pdf_bytes("A.", encrypt=StandardEncryption("", "owner")))), "password protected"),
    (ask(pdf_document(pdf_bytes(*"A" * 101)), model="claude-haiku-4-5"), "A maximum of 100 PDF pages"),
    (ask_through_tool(search_result("A."), text("B.")), "all must be"),
    (ask(messages=ask_through_tool(search_result("A."))["messages"][2:]), "unexpected `tool_use_id`"),
    (misplaced_tool_result(), "immediately after"),
    (with_property({"type": "object"}), "additionalProperties"),
    (with_property({"type": "string", "maxLength": 9}, model=HAIKU), "maxLength"),
    (with_property({"oneOf": [{"type": "string"}]}), "oneOf"),
    (with_property({"type": "array", "minItems": 2}), "minItems"),
    (with_property({"type": "string", "nullable": True}), "nullable"),
    (with_property({"$ref": "#"}), "recursive"),
    (with_property({"enum": [[1]]}), "scalar"),
    (with_property({"type": "string"}, names="abcdefghijklmnopqrstuvwxy"), "24 optional"),
    (with_property({"type": ["string", "null"]}, names="abcdefghijklmnopq"), "union"),
]


def test_what_the_service_refuses_is_a_400_that_names_the_cause_and_is_free(service, client):
    for params, cause in REFUSED:
        with pytest.raises(anthropic.BadRequestError, match=cause):
            send(client, params)
    assert service.billed == []


def test_what_a_model_allows_is_answered(client):
    for params in (
        ask(model=HAIKU, thinking={"type": "disabled"}, output_config={"effort": "low"}),
        ask(model="claude-sonnet-5-5", thinking={"type": "between_tools"}),
        ask(model="claude-haiku-4-5", messages=PREFILL),
        with_property({"type": "string", "nullable": True}, model=HAIKU),
        with_property({"type": "string"}, names=("maximum", "not")),
    ):
        assert send(client, params)["stop_reason"] == "end_turn"


def test_the_context_size_can_be_lowered_and_tokens_can_still_be_counted(service, client):
    service.limits.context_tokens = 600
    params = ask()
    tokens = client.messages.count_tokens(model=params["model"], messages=params["messages"]).input_tokens
    with pytest.raises(anthropic.BadRequestError, match=f"prompt is too long: {tokens} tokens > 600 maximum"):
        send(client, params)
    service.models[params["model"]] = replace(service.models[params["model"]], context_tokens=600)
    assert client.models.retrieve(params["model"]).max_input_tokens == 600


def test_a_model_is_described_in_the_shape_that_the_sdk_declares(client):
    described = anthropic.types.ModelInfo.model_validate(client.get(f"/v1/models/{HAIKU}", cast_to=object))
    assert described.capabilities.thinking.types.disabled.supported
    with pytest.raises(anthropic.NotFoundError, match="model: claude-nope"):
        client.models.retrieve("claude-nope")


def test_a_wrong_key_is_a_401(service):
    service.api_key = "sk-right"
    with connect(service, "sk-right") as right, connect(service, "sk-wrong") as wrong:
        assert right.messages.batches.list().data == []
        with pytest.raises(anthropic.AuthenticationError):
            wrong.messages.batches.list()
