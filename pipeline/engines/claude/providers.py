"""What differs between the providers of Claude, as far as it is known without credentials."""

import os
import re
from dataclasses import dataclass

from pipeline.domain.job import Job
from pipeline.errors import UsageError

REGIONAL_PRICE_MULTIPLIER = 1.1

# Bedrock and Vertex know these models only by their dated ids.
_DATED_IDS = {
    "claude-haiku-4-5": "claude-haiku-4-5-20251001",
    "claude-sonnet-4-5": "claude-sonnet-4-5-20250929",
    "claude-opus-4-5": "claude-opus-4-5-20251101",
}
_DATE_SUFFIX = re.compile(r"-(\d{8})$")
_BEDROCK_ID = re.compile(r"(?:^|[./])anthropic\.(claude-.+?)(?:-v\d+(?::\d+)?)?$")


@dataclass(frozen=True, slots=True, kw_only=True)
class Provider:
    is_first_party_api: bool  # it has batches, `GET /v1/models`, workspaces and the `inference_geo` parameter
    accepts_raw_body: bool = True  # False: its SDK client moves the model from the body to the URL
    region_setting: str = ""  # what selects the region, if the job key `inference_geo` cannot


PROVIDERS = {
    "anthropic": Provider(is_first_party_api=True),
    "aws": Provider(is_first_party_api=True),
    "google_cloud": Provider(is_first_party_api=True),
    "bedrock": Provider(is_first_party_api=False, accepts_raw_body=False),
    "vertex": Provider(is_first_party_api=False, accepts_raw_body=False, region_setting="CLOUD_ML_REGION"),
    "foundry": Provider(is_first_party_api=False, region_setting="the deployment's type"),
}


def get_provider(job: Job) -> Provider:
    """Raise `UsageError` for a job key that the provider would ignore."""
    provider = PROVIDERS[job.provider]
    if job.inference_geo and provider.region_setting:
        raise UsageError(
            f'inference_geo has no effect with provider = "{job.provider}", where {provider.region_setting} selects '
            "the region. Remove the key."
        )
    if job.workspace_id and not provider.is_first_party_api:
        raise UsageError(f'workspace_id has no effect with provider = "{job.provider}". Remove the key.')
    return provider


def get_provider_model_id(job: Job, model: str) -> str:
    """Return the id under which the job's provider serves `model`."""
    if model in job.model_ids:
        return job.model_ids[model]
    dated_id = _DATED_IDS.get(model, model)
    if job.provider == "bedrock" and model.startswith("claude-"):
        version = "-v1:0" if _DATE_SUFFIX.search(dated_id) else ""
        return f"{job.inference_geo or 'global'}.anthropic.{dated_id}{version}"
    return _DATE_SUFFIX.sub(r"@\1", dated_id) if job.provider == "vertex" else model


def get_anthropic_model_id(model: str) -> str:
    """Return Anthropic's id for a `model` that may be written as Bedrock's or Vertex's."""
    return bedrock_id[1] if (bedrock_id := _BEDROCK_ID.search(model)) else model.replace("@", "-")


def get_list_price_multiplier(job: Job, model: str) -> float:
    """Bedrock and Vertex charge Anthropic's list price on their global endpoints, and a premium on the others."""
    match job.provider:
        case "bedrock":
            is_global = "global.anthropic." in get_provider_model_id(job, model)
        case "vertex":
            is_global = get_vertex_region() == "global"
        case _:
            is_global = True
    return 1.0 if is_global else REGIONAL_PRICE_MULTIPLIER


def get_vertex_region() -> str:
    return os.environ.get("CLOUD_ML_REGION") or "global"
