from dataclasses import replace

import pytest

from pipeline.domain.engine import UsageSample
from pipeline.domain.tasks import Outcome, SourceSelection, Usage
from simulator import faults
from tests.claude.engines import ASK, CHECK, HAIKU, SONNET, create_engine, encode_params, send_task

EFFORTS = ("low", "medium", "high", "xhigh", "max")
STREAM_ERROR = b'event: error\ndata: {"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}\n\n'


def test_the_plan_costs_more_at_each_higher_effort(project):
    project.with_policies(1)

    costs = [project.configure(effort=effort).cli("plan")["cost_usd"] for effort in EFFORTS]

    assert costs == sorted(set(costs))


def test_a_model_without_effort_is_not_expected_to_think():
    request = create_engine(effort="max").codec.encode_request(replace(ASK, model="claude-haiku-4-5"))

    assert request.expected_usage.thinking_tokens == 0


def test_the_thinking_estimate_follows_the_billed_usage_of_each_model(service):
    service.thinking_tokens = 1_500
    engine = create_engine()
    default = engine.codec.encode_request(CHECK).expected_usage

    engine.calibrate([UsageSample(model=SONNET, stage="ask", usage=send_task(engine).usage)])

    assert engine.codec.encode_request(ASK).expected_usage.thinking_tokens == 1_500
    assert engine.estimate_billed_usage(SONNET, "settle", Usage(output_tokens=10)).output_tokens == 1_510
    assert engine.codec.encode_request(CHECK).expected_usage == default


@pytest.mark.parametrize("effort", ["xhigh", "max"])
def test_the_highest_efforts_get_the_advised_headroom_within_the_models_limit(effort):
    engine = create_engine(effort=effort)

    assert 64_000 < encode_params(engine)["max_tokens"] < 65_000
    assert encode_params(engine, replace(ASK, output_token_multiplier=16))["max_tokens"] == 128_000
    assert encode_params(engine, replace(ASK, model="claude-haiku-4-5"))["max_tokens"] == 64_000


@pytest.mark.parametrize("task", [ASK, CHECK], ids=["ask", "check"])
def test_a_long_real_time_call_is_streamed_and_decodes_the_same(service, task):
    service.thinking_tokens, service.default_inference_geo = 900, "us"
    engine, (source,) = create_engine(), ASK.sources
    selection = SourceSelection(source.key, source.passages, source.passage_indexes)

    plain, streamed = send_task(engine, task), send_task(create_engine(effort="max"), task)

    def decode(raw):
        return engine.codec.decode_sections(raw, ["retention"], [selection]) or engine.codec.decode_verdicts(raw)

    assert [item.params.get("stream") for item in service.received] == [None, True]
    assert decode(streamed.raw) == decode(plain.raw) != {}
    assert (streamed.usage.output_tokens, streamed.usage.thinking_tokens) == (plain.usage.output_tokens, 900)
    assert streamed.usage.price_multiplier == 1.1


@pytest.mark.parametrize(
    "fault",
    [
        faults.dropped_results(),
        faults.short_results(3),
        faults.edit_lines(lambda events: [b": ping\n\n"]),
        faults.edit_lines(lambda events: [*events[:3], STREAM_ERROR]),
    ],
)
def test_an_incomplete_stream_may_have_been_billed_and_is_not_repeated(service, fault):
    service.inject("messages", fault)

    assert send_task(create_engine(effort="max")).outcome is Outcome.INTERRUPTED
    assert service.calls()["messages"] == 1


@pytest.mark.parametrize(("workspace_geo", "multiplier"), [("us", 1.1), ("global", 1.0)])
def test_us_only_prices_are_reserved_until_a_response_shows_the_geo(service, workspace_geo, multiplier):
    service.default_inference_geo = workspace_geo
    engine = create_engine()
    assert engine.codec.encode_request(ASK).max_usage.price_multiplier == 1.1

    usage = send_task(engine).usage
    engine.calibrate([UsageSample(model=SONNET, stage="ask", usage=usage)])

    assert usage.price_multiplier == multiplier
    assert engine.codec.encode_request(CHECK).max_usage.price_multiplier == multiplier
    assert engine.estimate_billed_usage(HAIKU, "check", Usage()).price_multiplier == multiplier


def test_a_workspace_default_of_us_only_inference_is_recorded_at_its_price(project, service):
    service.default_inference_geo, service.thinking_tokens = "us", 300

    result = project.with_policies(1).cli("run")

    assert result["cost_usd"] == pytest.approx(service.meter["dollars"], abs=1e-6)


@pytest.mark.parametrize(("geo", "multiplier"), [("us", 1.1), ("global", 1.0)])
def test_the_job_key_selects_the_geo_and_its_price(service, geo, multiplier):
    service.default_inference_geo = None
    engine = create_engine(inference_geo=geo)
    request = engine.codec.encode_request(ASK)

    usages = (request.expected_usage, request.max_usage, send_task(engine).usage)

    assert {usage.price_multiplier for usage in usages} == {multiplier}
    assert send_task(create_engine()).outcome is Outcome.ACCOUNT
