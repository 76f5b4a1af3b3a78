"""The interface of an engine: a codec, a client, and capabilities as data."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO, Protocol

from pipeline.domain.attempts import ModelPricing, RemoteBatch
from pipeline.domain.publication_status import EngineProfile
from pipeline.domain.tasks import Result, Sections, SourceSelection, Stage, Task, Usage, Verdicts


@dataclass(frozen=True, slots=True, kw_only=True)
class BatchLimits:
    max_requests: int
    max_bytes: int  # of the encoded items of one batch
    expiry_seconds: float  # the longest that a batch runs
    retention_days: int  # how long after its creation the results can be downloaded


@dataclass(frozen=True, slots=True, kw_only=True)
class EngineCapabilities:
    is_billed: bool  # False: repeating a request is harmless, so it needs no reservation and no budget
    batch_limits: BatchLimits | None = None  # None: every request is sent in real time
    is_generative: bool = True  # False: no screen, second read, settle or summary stage
    runs_on_workers: bool = False  # the client computes in its own process, and can be pickled for a cluster
    learns_from_reviews: bool = False  # a review changes `Engine.models`

    @property
    def supports_batches(self) -> bool:
        return self.batch_limits is not None


@dataclass(frozen=True, slots=True, kw_only=True)
class EncodedRequest:
    task: Task
    body: bytes  # the task in the engine's wire format
    expected_usage: Usage  # includes thinking
    max_usage: Usage  # the worst case, which the budget reserves


@dataclass(frozen=True, slots=True, kw_only=True)
class UsageSample:
    """The billed usage of one earlier request of the job."""

    model: str
    stage: Stage
    usage: Usage


class ModelCodec(Protocol):
    """Converts tasks to requests and stored responses to results. It uses no network and no credentials."""

    def encode_request(self, task: Task) -> EncodedRequest: ...

    def decode_sections(self, raw: bytes, question_ids: Sequence[str], sources: Sequence[SourceSelection]) -> Sections:
        """Parse the stored response to an ask."""

    def decode_verdicts(self, raw: bytes) -> Verdicts:
        """Parse the stored response to a check."""

    def get_max_source_characters(self, model: str) -> int:
        """Return the maximum length of source text for one ask."""


class BatchClient(Protocol):
    """Every method raises the errors of `pipeline.domain.engine_errors`."""

    def encode_item(self, custom_id: str, request: EncodedRequest) -> bytes: ...

    def create_batch(self, items: BinaryIO) -> str:
        """Create a batch from a seekable file of concatenated `encode_item` results, and return its id.

        The call is repeated only if the service is known not to have accepted it.
        """

    def list_batches(self, page_size: int) -> Iterator[RemoteBatch]:
        """Yield the workspace's batches, newest first."""

    def get_batch(self, batch_id: str) -> RemoteBatch: ...

    def stream_results(self, batch_id: str) -> Generator[tuple[str, Result]]:
        """Yield each `custom_id` with its result."""

    def cancel_batch(self, batch_id: str) -> None: ...

    def delete_batch(self, batch_id: str) -> None: ...


class ModelClient(Protocol):
    @property
    def batch_client(self) -> BatchClient | None:
        """None unless `EngineCapabilities.supports_batches`."""

    def send_request(self, request: EncodedRequest) -> Result:
        """Send one request in real time. Thread-safe. A failure is returned as the `Result.outcome`."""


class Engine(Protocol):
    """Construction is fast, and needs no credentials, network or model files."""

    @property
    def models(self) -> tuple[str, str]:
        """The answering model and the checking model, as they enter cache keys."""

    @property
    def capabilities(self) -> EngineCapabilities: ...

    @property
    def codec(self) -> ModelCodec: ...

    def get_client(self) -> ModelClient:
        """Return the client. The first call does the slow setup, and may raise `MissingCredentialsError`."""

    def verify_models(self, *, batch: bool = True) -> None:
        """Raise `UsageError` if a model of the job is unknown, retired or lacks a required capability.

        Call it before encoding a billed request, with `batch=False` for one sent in real time.
        Only the first successful call uses the network.
        """

    def get_profile(self) -> EngineProfile: ...

    def get_pricing(self, model: str, *, batch: bool) -> ModelPricing:
        """Return the rates of `model`. An engine without batches returns real-time rates for either value."""

    def estimate_billed_usage(self, model: str, stage: Stage, usage: Usage) -> Usage:
        """Add the expected thinking tokens and price multiplier to the `usage` assumed for one future request."""

    def calibrate(self, samples: Sequence[UsageSample]) -> None:
        """Base later estimates on `samples`: recent billed requests with the job's current settings, oldest first."""
