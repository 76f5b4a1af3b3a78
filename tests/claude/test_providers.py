"""Each provider's real SDK client, against the simulator, with static dummy credentials."""

import os
import socket
import sys
from dataclasses import replace

import pytest

from pipeline.domain.engine_errors import MissingCredentialsError
from pipeline.domain.tasks import Outcome
from pipeline.errors import UsageError
from simulator import ApiError, faults
from tests.claude.engines import CHECK, HAIKU, SONNET, create_engine, encode_params, send_task

# The path of a Messages call, and the start of its credential.
EXPECTED_CALLS = {
    "aws": ("/v1/messages", "AWS4-HMAC-SHA256 Credential=dummy-key-id/"),
    "google_cloud": ("/v1/projects/p/locations/global/workspaces/w/invoke/v1/messages", "Bearer dummy-google-token"),
    "bedrock": (f"/model/global.anthropic.{SONNET}/invoke", "AWS4-HMAC-SHA256 Credential=dummy-key-id/"),
    "vertex": (f"/v1/projects/p/locations/global/publishers/anthropic/models/{SONNET}:", "Bearer dummy-google-token"),
    "foundry": ("/anthropic/v1/messages", "dummy-foundry-key"),
}


@pytest.fixture(autouse=True)
def static_credentials(service, monkeypatch, tmp_path):
    """No credential chain, metadata server or other host can be reached."""
    for module in ("boto3", "google.auth", "azure.identity"):
        pytest.importorskip(module)
    prefixes = ("AWS_", "GOOGLE_", "CLOUDSDK_", "CLOUD_ML_", "AZURE_")
    for name in [name for name in os.environ if name.startswith(prefixes) or name.upper().endswith("_PROXY")]:
        monkeypatch.delenv(name)
    absent_path = str(tmp_path / "absent")
    for name, value in {
        "AWS_ACCESS_KEY_ID": "dummy-key-id",
        "AWS_SECRET_ACCESS_KEY": "dummy-secret",
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": absent_path,
        "AWS_SHARED_CREDENTIALS_FILE": absent_path,
        "BOTO_CONFIG": absent_path,
        "CLOUDSDK_AUTH_ACCESS_TOKEN": "dummy-google-token",
        "CLOUDSDK_CONFIG": absent_path,
        "GOOGLE_APPLICATION_CREDENTIALS": absent_path,
        "NO_GCE_CHECK": "true",
        "ANTHROPIC_AWS_BASE_URL": service.url,
        "ANTHROPIC_AWS_WORKSPACE_ID": "w",
        "ANTHROPIC_BEDROCK_BASE_URL": service.url,
        "ANTHROPIC_GOOGLE_CLOUD_BASE_URL": f"{service.url}/v1/projects/p/locations/global/workspaces/w/invoke",
        "ANTHROPIC_VERTEX_BASE_URL": f"{service.url}/v1",
        "ANTHROPIC_VERTEX_PROJECT_ID": "p",
        "ANTHROPIC_FOUNDRY_BASE_URL": f"{service.url}/anthropic",
        "ANTHROPIC_FOUNDRY_API_KEY": "dummy-foundry-key",
    }.items():
        monkeypatch.setenv(name, value)
    resolve_address = socket.getaddrinfo

    def resolve_loopback_only(host, *arguments, **options):
        assert host == "127.0.0.1"
        return resolve_address(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_loopback_only)


@pytest.mark.parametrize("effort", ["low", "max"], ids=["plain", "streamed"])
@pytest.mark.parametrize("provider", EXPECTED_CALLS)
def test_a_call_uses_the_providers_url_and_credentials(service, provider, effort):
    result = send_task(create_engine(provider=provider, effort=effort))

    (exchange,), (path, credential) = service.exchanges, EXPECTED_CALLS[provider]
    assert result.outcome is Outcome.SUCCEEDED
    assert b"content_block_location" in result.raw
    assert exchange.path.startswith(path)
    assert exchange.headers.get("authorization", exchange.headers.get("api-key")).startswith(credential)
    assert os.environ["ANTHROPIC_API_KEY"] not in str(exchange.headers)


@pytest.mark.parametrize("provider", EXPECTED_CALLS)
def test_a_job_runs_at_the_providers_price_and_a_change_of_provider_bills_nothing(project, service, provider):
    project.with_policies(1).configure(provider=provider)

    result = project.cli("run")
    bills = service.billed
    project.configure(provider="anthropic").cli("run")

    assert set(project.statuses().values()) == {"supported", "not_found"}
    assert {bool(bill.batch_id) for bill in bills} == {provider in ("aws", "google_cloud")}
    assert result["cost_usd"] == pytest.approx(sum(bill.dollars for bill in bills), abs=1e-6)
    assert service.billed == bills


@pytest.mark.parametrize(
    ("settings", "expected_id", "input_price"),
    [
        ({"provider": "bedrock"}, f"global.anthropic.{SONNET}", 2.0),
        ({"provider": "bedrock", "inference_geo": "us"}, f"us.anthropic.{SONNET}", 2.2),
        ({"provider": "bedrock", "model": f"eu.anthropic.{SONNET}"}, f"eu.anthropic.{SONNET}", 2.2),
        ({"provider": "bedrock", "model": "claude-haiku-4-5"}, "global.anthropic.claude-haiku-4-5-20251001-v1:0", 1.0),
        ({"provider": "vertex", "model": "claude-haiku-4-5"}, "claude-haiku-4-5@20251001", 1.0),
        ({"provider": "foundry", "model_ids": {SONNET: "contracts"}}, "contracts", 2.0),
        ({"provider": "aws"}, SONNET, 1.0),
    ],
)
def test_model_ids_and_prices(settings, expected_id, input_price):
    engine = create_engine(**settings)
    model = engine.models[0]

    assert model == settings.get("model", SONNET)
    assert encode_params(engine, replace(CHECK, model=model))["model"] == expected_id
    assert engine.get_pricing(model, batch=True).rates.input == pytest.approx(input_price)


def test_a_regional_vertex_endpoint_costs_more(monkeypatch):
    monkeypatch.setenv("CLOUD_ML_REGION", "europe-west1")

    assert create_engine(provider="vertex").get_pricing(SONNET, batch=False).rates.output == pytest.approx(11.0)


def test_a_check_asks_for_json_in_the_prompt_where_the_cloud_rejects_a_schema(service):
    service.models[HAIKU] = replace(service.models[HAIKU], unsupported=("structured_outputs",))
    engine = create_engine(provider="bedrock")

    results = [send_task(engine, CHECK), send_task(engine, CHECK)]

    assert [engine.codec.decode_verdicts(result.raw)[0].verdict for result in results] == ["supported"] * 2
    assert [exchange.status for exchange in service.exchanges] == [400, 200, 200]


@pytest.mark.parametrize(
    ("provider", "setting"), [("vertex", "inference_geo"), ("foundry", "inference_geo"), ("bedrock", "workspace_id")]
)
def test_a_key_that_the_provider_would_ignore_is_refused(provider, setting):
    with pytest.raises(UsageError, match=setting):
        create_engine(provider=provider, **{setting: "us"})


@pytest.mark.parametrize(
    ("provider", "variable"),
    [
        ("aws", "ANTHROPIC_AWS_WORKSPACE_ID"),
        ("bedrock", "AWS_REGION"),
        ("vertex", "ANTHROPIC_VERTEX_PROJECT_ID"),
    ],
)
def test_a_missing_setting_is_named(monkeypatch, provider, variable):
    monkeypatch.delenv(variable)

    with pytest.raises(MissingCredentialsError, match=variable):
        create_engine(provider=provider).get_client()


def test_a_missing_library_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "google.auth.exceptions", None)

    with pytest.raises(MissingCredentialsError, match=r"citebatch\[google-cloud\]"):
        create_engine(provider="google_cloud").get_client()


@pytest.mark.parametrize("effort", ["low", "max"], ids=["plain", "streamed"])
@pytest.mark.parametrize("provider", ["vertex", "google_cloud"])
def test_a_failed_sign_in_is_an_account_error(service, monkeypatch, provider, effort):
    monkeypatch.delenv("CLOUDSDK_AUTH_ACCESS_TOKEN")  # GOOGLE_APPLICATION_CREDENTIALS names an absent file

    assert send_task(create_engine(provider=provider, effort=effort)).outcome is Outcome.ACCOUNT
    assert not service.exchanges


def test_foundry_signs_in_with_entra_id_when_it_has_no_key(service, monkeypatch):
    from azure.core.credentials import AccessToken

    class StaticCredential:
        def get_token(self, *scopes, **options):
            return AccessToken("dummy-entra-token", 2**40)

    monkeypatch.delenv("ANTHROPIC_FOUNDRY_API_KEY")
    monkeypatch.setattr("azure.identity.DefaultAzureCredential", StaticCredential)

    assert send_task(create_engine(provider="foundry")).outcome is Outcome.SUCCEEDED
    assert service.exchanges[0].headers["authorization"] == "Bearer dummy-entra-token"
    assert "x-api-key" not in service.exchanges[0].headers


@pytest.mark.parametrize(
    ("provider", "variable"),
    [
        ("aws", "AWS_SESSION_TOKEN"),
        ("bedrock", "AWS_SESSION_TOKEN"),
        ("bedrock", "AWS_BEARER_TOKEN_BEDROCK"),
        ("google_cloud", "CLOUDSDK_AUTH_ACCESS_TOKEN"),
        ("vertex", "CLOUDSDK_AUTH_ACCESS_TOKEN"),
        ("foundry", "ANTHROPIC_FOUNDRY_API_KEY"),
    ],
)
def test_a_token_that_a_proxy_echoes_is_redacted(service, monkeypatch, provider, variable):
    monkeypatch.setenv(variable, "dummy-echoed-token")
    service.inject("messages", faults.fail_before(ApiError(400, "Bad header: dummy-echoed-token")))

    assert send_task(create_engine(provider=provider)).message == "Bad header: [key]"
