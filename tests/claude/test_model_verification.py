from dataclasses import replace

import pytest

from pipeline.errors import UsageError
from simulator import ApiError, faults
from tests.claude.engines import HAIKU, SONNET, create_engine, encode_params


def change_model(service, model, **changes):
    service.models[model] = replace(service.models[model], **changes)


def test_a_misspelled_check_model_stops_the_job_before_anything_is_billed(project, service):
    project.with_policies(1).configure(check_model="claude-haiku-5.5")

    with pytest.raises(UsageError, match=r'"claude-haiku-5\.5" \(job key check_model\).*"claude-haiku-5-5"'):
        project.run()

    assert not service.received


@pytest.mark.parametrize(
    ("model", "changes", "settings", "message"),
    [
        (HAIKU, {"lifecycle": "retired"}, {}, "is retired"),
        (HAIKU, {"unsupported": ("structured_outputs",)}, {}, "structured_outputs"),
        (SONNET, {"unsupported": ("citations",)}, {}, "citations"),
        (SONNET, {"unsupported": ("batch",)}, {}, "--now"),
        (SONNET, {"unsupported": ("pdf_input",)}, {"send_as": "pdf"}, "pdf_input"),
        (SONNET, {"unsupported": ("xhigh",)}, {"effort": "xhigh"}, 'effort = "xhigh"'),
        (SONNET, {}, {"fallback_model": "claude-opus-9"}, "fallback_model"),
    ],
)
def test_an_unusable_model_is_refused(service, model, changes, settings, message):
    change_model(service, model, **changes)

    with pytest.raises(UsageError, match=message):
        create_engine(**settings).verify_models()


def test_only_what_the_job_uses_is_required_and_only_once(service):
    change_model(service, SONNET, unsupported=("batch", "pdf_input", "max"))
    engine = create_engine(check=False, second_read=False, check_model="unused")

    engine.verify_models(batch=False)
    engine.verify_models(batch=False)

    assert service.calls() == {"model": 1}


def test_a_busy_endpoint_is_asked_again(service):
    service.inject("model", faults.fail_before(529))

    with pytest.raises(UsageError, match="has no model"):
        create_engine(check_model="claude-haiku-5.5").verify_models()


def test_a_retirement_date_is_a_warning(service, caplog):
    change_model(service, SONNET, lifecycle="deprecated", retires_at="2027-06-30T00:00:00Z")

    create_engine().verify_models()

    assert f'"{SONNET}" (job key model) retires on 2027-06-30' in caplog.text


def test_the_reported_limits_apply_to_requests(service):
    change_model(service, SONNET, output_tokens=8_000, context_tokens=100_000, takes_effort=False)
    engine = create_engine(effort="max")

    engine.verify_models()

    assert encode_params(engine)["max_tokens"] == 8_000
    assert "output_config" not in encode_params(engine)
    assert engine.codec.get_max_source_characters(SONNET) < 100_000 * 2.5


@pytest.mark.parametrize("error", [ApiError(404, "Cannot GET /v1/models/claude-sonnet-5-6"), 403, 405, 501, None])
def test_a_gateway_without_the_endpoint_is_not_verified(service, error):
    service.inject("model", faults.fail_before(error), times=2)
    service.disabled_routes = ("count_tokens",)
    engine = create_engine()

    engine.verify_models()

    assert encode_params(engine)["output_config"] == {"effort": "low"}


def test_an_alias_that_only_the_gateway_knows_is_accepted(service):
    service.inject("model", faults.fail_before(ApiError(404, f"model: {SONNET}")))

    create_engine().verify_models()

    assert service.calls() == {"model": 2, "count_tokens": 1}


@pytest.mark.parametrize("has_run_before", [False, True])
def test_a_fallback_model_without_a_price_is_refused_before_any_request(project, service, has_run_before):
    service.disabled_routes = ("model",)
    if has_run_before:
        project.with_policies(1).run()
    request_count = len(service.received)

    with pytest.raises(UsageError, match="No price is known for the model 'gateway-model'"):
        project.with_policies(2).configure(fallback_model="gateway-model").run()

    assert len(service.received) == request_count
