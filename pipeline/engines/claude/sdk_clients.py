"""The SDK client of each provider, with its credentials."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import anthropic

from pipeline.domain.engine_errors import MissingCredentialsError
from pipeline.domain.job import Job
from pipeline.engines.claude.providers import get_vertex_region
from pipeline.errors import UsageError

_NO_KEY_MESSAGE = (
    "No Anthropic API key was found. Set ANTHROPIC_API_KEY, or run with --engine local, "
    "which needs no key and keeps the documents on this machine."
)
_GOOGLE_TOKEN_VARIABLE = "CLOUDSDK_AUTH_ACCESS_TOKEN"
_TOKEN_VARIABLES = (_GOOGLE_TOKEN_VARIABLE, "AWS_SESSION_TOKEN")
_FOUNDRY_TOKEN_SCOPE = "https://ai.azure.com/.default"


@dataclass(frozen=True, slots=True)
class SdkClient:
    client: Any  # the SDK's clients have no public common type
    credential_errors: tuple[type[Exception], ...] = ()  # what its sign-in raises, before a request is sent

    @property
    def secrets(self) -> list[str]:
        values = [getattr(self.client, name, None) for name in ("api_key", "auth_token", "access_token")]
        return [value for value in values if value]

    @property
    def redacted_values(self) -> list[str]:
        """Also the tokens that a client reads only when it signs a request."""
        return [*self.secrets, *(os.environ.get(name, "").strip() for name in _TOKEN_VARIABLES)]


def create_sdk_client(job: Job) -> SdkClient:
    """Every client has `max_retries=0`, because the SDK's retries would repeat a create."""
    try:
        sdk_client = _FACTORIES[job.provider](job)
    except ImportError:
        raise MissingCredentialsError(
            f'provider = "{job.provider}" needs its sign-in library. '
            f'Run: pip install "citebatch[{job.provider.replace("_", "-")}]"'
        ) from None
    except (anthropic.AnthropicError, ValueError) as error:
        if job.provider == "anthropic":
            raise MissingCredentialsError(f"{_NO_KEY_MESSAGE} ({error})") from None
        raise MissingCredentialsError(f'provider = "{job.provider}" is not configured. {error}') from None
    if not all(re.fullmatch(r"[!-~]+", secret) for secret in sdk_client.secrets):
        raise MissingCredentialsError("The API key holds a space, a line break or a stray character. Set it again.")
    if sdk_client.client.base_url.scheme not in ("http", "https"):
        raise UsageError(
            "The base URL does not start with https:// or http://. Correct or unset ANTHROPIC_BASE_URL, or the "
            "provider's own variable for it."
        )
    return sdk_client


def _create_anthropic(job: Job) -> SdkClient:
    headers = {"anthropic-workspace-id": job.workspace_id} if job.workspace_id else None
    client = anthropic.Anthropic(max_retries=0, default_headers=headers)
    if not (client.api_key or client.auth_token or client.credentials):
        raise MissingCredentialsError(_NO_KEY_MESSAGE)
    return SdkClient(client)


def _create_aws(job: Job) -> SdkClient:
    from botocore.exceptions import BotoCoreError, ClientError

    client = anthropic.AnthropicAWS(max_retries=0, workspace_id=job.workspace_id)
    return SdkClient(client, (BotoCoreError, ClientError, RuntimeError))


def _create_bedrock(job: Job) -> SdkClient:
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        return SdkClient(anthropic.AnthropicBedrock(max_retries=0), (BotoCoreError, ClientError, RuntimeError))
    except BotoCoreError as error:  # the profile that should name the region is unusable
        raise ValueError(str(error)) from None


def _create_google_cloud(job: Job) -> SdkClient:
    from google.auth.exceptions import GoogleAuthError

    token = os.environ.get(_GOOGLE_TOKEN_VARIABLE, "").strip()
    client = anthropic.AnthropicGoogleCloud(
        max_retries=0, workspace_id=job.workspace_id, token_provider=(lambda: token) if token else None
    )
    return SdkClient(client, (GoogleAuthError,))


def _create_vertex(job: Job) -> SdkClient:
    from google.auth.exceptions import GoogleAuthError

    token = os.environ.get(_GOOGLE_TOKEN_VARIABLE, "").strip()
    client = anthropic.AnthropicVertex(max_retries=0, region=get_vertex_region(), access_token=token or None)
    if not client.project_id:
        raise ValueError("Set ANTHROPIC_VERTEX_PROJECT_ID to the id of the Google Cloud project.")
    return SdkClient(client, (GoogleAuthError, RuntimeError))


def _create_foundry(job: Job) -> SdkClient:
    if os.environ.get("ANTHROPIC_FOUNDRY_API_KEY"):
        return SdkClient(anthropic.AnthropicFoundry(max_retries=0))
    from azure.core.exceptions import AzureError
    from azure.identity import DefaultAzureCredential, get_bearer_token_provider

    token_provider = get_bearer_token_provider(DefaultAzureCredential(), _FOUNDRY_TOKEN_SCOPE)
    return SdkClient(anthropic.AnthropicFoundry(max_retries=0, azure_ad_token_provider=token_provider), (AzureError,))


_FACTORIES: dict[str, Callable[[Job], SdkClient]] = {
    "anthropic": _create_anthropic,
    "aws": _create_aws,
    "google_cloud": _create_google_cloud,
    "bedrock": _create_bedrock,
    "vertex": _create_vertex,
    "foundry": _create_foundry,
}
