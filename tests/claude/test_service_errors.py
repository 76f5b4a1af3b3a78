import re
from pathlib import Path

import anthropic
import pytest
from anthropic._error_classes import ERROR_CLASSES

from pipeline.domain.engine_errors import (
    BatchesUnsupportedError,
    NotAcceptedError,
    ServiceUnavailableError,
    UploadTimeoutError,
)
from pipeline.domain.tasks import Outcome
from pipeline.engines.claude.outcomes import classify_batch_result
from simulator import BATCH_ROUTES, ApiError, errors, faults, outcomes
from tests.claude.engines import create_batch, create_engine, send_task

OUTCOMES_OF_REQUEST_ERRORS = {
    "document_text_limit_exceeded": Outcome.TOO_LONG,
    "request_json_values_limit_exceeded": Outcome.TOO_LONG,
    "request_body_too_large_after_decoding": Outcome.TOO_LONG,
    "media_processing_failed": Outcome.PDF_REJECTED,
    "image_dimensions_too_large": Outcome.INVALID,
    "ramp_limit_exceeded": Outcome.RATE_LIMITED,
    "schema_compilation_rate_limit_exceeded": Outcome.RATE_LIMITED,
    "request_body_timeout": Outcome.API_ERROR,
}
UNUSED_FEATURES = re.compile(r"compaction_|thread_|tool_|available_tools|media_download|skill_")


def test_each_code_that_the_sdk_lists_for_messages_is_classified():
    resources = Path(anthropic.__file__).parent / "resources" / "messages"
    documentation = "".join(path.read_text("utf-8") for path in resources.glob("*.py"))
    statuses = {
        code: status
        for (status, code), error_class in ERROR_CLASSES.items()
        if code and not UNUSED_FEATURES.match(code)
        if f" {error_class.__name__}:" in documentation
        or ".shared." in error_class.__module__
        or code.startswith(("cmek_", "request_body_"))
    }
    assert len(statuses) > 30

    classified = {
        code: classify_batch_result(
            {"type": "errored", "error": ApiError(status, "Reworded.", code=code).body()}
        ).outcome
        for code, status in statuses.items()
    }

    assert classified == {code: OUTCOMES_OF_REQUEST_ERRORS.get(code, Outcome.ACCOUNT) for code in statuses}


@pytest.mark.parametrize("error", [errors.CONTRACT_CAP, errors.GEO_REQUIRED, errors.KEY_DISABLED], ids=lambda e: e.code)
def test_an_account_error_in_a_batch_line_fails_no_finding(project, service, error):
    service.item_faults.append(outcomes.Fail(error, times=99))
    project.with_policies(1).cli("run", expect=1)
    service.heal()

    project.cli("run")

    assert set(project.statuses().values()) == {"supported", "not_found"}


def test_an_upload_timeout_is_not_repeated_at_the_same_size(service):
    service.limits.upload_timeout_bytes = 100

    with pytest.raises(UploadTimeoutError):
        create_batch(create_engine())

    assert service.calls()["create"] == 1


def test_an_upload_timeout_splits_the_batch(project, service):
    service.limits.upload_timeout_bytes = 12_000

    project.with_policies(6).cli("run")

    assert 400 in [exchange.status for exchange in service.exchanges]
    assert set(project.statuses().values()) == {"supported", "not_found"}
    assert not service.billed_twice()


@pytest.mark.parametrize(
    ("error", "call_count", "outcome"),
    [
        (ApiError(529), 2, Outcome.SUCCEEDED),
        (ApiError(529, should_retry=False), 1, Outcome.OVERLOADED),
        (ApiError(400), 1, Outcome.INVALID),
        (ApiError(400, should_retry=True), 2, Outcome.SUCCEEDED),
        (ApiError(504, should_retry=True), 1, Outcome.INTERRUPTED),  # it may have been billed
    ],
)
def test_a_real_time_call_honours_the_retry_header(service, error, call_count, outcome):
    service.inject("messages", faults.fail_before(error))

    assert send_task(create_engine()).outcome is outcome
    assert service.calls()["messages"] == call_count


@pytest.mark.parametrize(
    ("error", "error_class"),
    [
        (ApiError(429, should_retry=False), NotAcceptedError),
        (ApiError(500, should_retry=True), ServiceUnavailableError),
    ],
)
def test_a_create_is_not_repeated_against_the_header_or_when_it_may_have_taken_effect(service, error, error_class):
    service.inject("create", faults.fail_before(error))

    with pytest.raises(ServiceUnavailableError) as raised:
        create_batch(create_engine())

    assert (type(raised.value), service.calls()["create"]) == (error_class, 1)


def test_a_gateway_without_batches_gets_a_message_that_names_now(service):
    service.disabled_routes = BATCH_ROUTES
    engine = create_engine()

    for call in (lambda: create_batch(engine), lambda: next(engine.get_client().batch_client.list_batches(1))):
        with pytest.raises(BatchesUnsupportedError, match="--now"):
            call()
    assert send_task(engine).outcome is Outcome.SUCCEEDED


def test_the_workspace_id_goes_with_every_call(service):
    service.workspace_id = "wrkspc_01"
    engine = create_engine(workspace_id="wrkspc_01")

    engine.verify_models()
    results = dict(engine.get_client().batch_client.stream_results(create_batch(engine)))

    assert {result.outcome for result in (*results.values(), send_task(engine))} == {Outcome.SUCCEEDED}
    assert {exchange.status for exchange in service.exchanges} == {200}
    assert send_task(create_engine()).outcome is Outcome.ACCOUNT
