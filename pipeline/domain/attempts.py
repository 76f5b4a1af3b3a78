"""Planned tasks, their reservations, and the records of attempts and batches."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from pipeline.domain.tasks import Outcome, Stage, Task


class Remedy(StrEnum):
    RESEND = "resend"
    SPLIT = "split"
    SPLIT_BATCH = "split_batch"
    ASK_REST = "ask_rest"
    ASK_SINGLY = "ask_singly"
    SEND_PASSAGES = "send_passages"
    OMIT_IMAGES = "omit_images"
    FALLBACK_MODEL = "fallback_model"


@dataclass(frozen=True, slots=True, kw_only=True)
class Attempt:
    custom_id: str
    stage: Stage
    model: str
    spec: dict[str, Any]  # what was asked of which text; analysis writes it and reads it
    outcome: Outcome
    message: str = ""
    raw: bytes = b""
    excused: bool = False  # by --retry-failed: its answers hold, and its failure no longer counts
    cost_usd: float = 0.0  # billed or, while pending, expected


@dataclass(frozen=True, slots=True, kw_only=True)
class PlannedTask:
    """A task that is needed, with what the ledger must keep about it."""

    key: str  # the content that it is about: subjects with the same files share one
    task: Task
    spec: dict[str, Any]
    number: int = 1
    repairs: tuple[str, Remedy] | None = None  # the earlier attempt that this one retries


class Rates(NamedTuple):
    """Dollars per million tokens."""

    input: float = 0.0
    output: float = 0.0
    cache_write: float = 0.0
    cache_read: float = 0.0


class ModelPricing(NamedTuple):
    rates: Rates = Rates()
    long_from: int | None = None  # a prompt of more tokens than this bills the whole request at `long_rates`
    long_rates: Rates = Rates()


FREE = ModelPricing()


@dataclass(frozen=True, slots=True, kw_only=True)
class RequestReservation:
    """What is committed before a request is sent. It holds no text, so a whole batch of them is small."""

    custom_id: str
    key: str
    stage: Stage
    model: str
    spec: bytes
    number: int
    repairs: tuple[str, Remedy] | None
    pricing: ModelPricing = FREE
    expected_usd: float = 0.0
    reserved_usd: float = 0.0  # its worst case
    holdback_usd: float = 0.0  # reserved for its follow-up stages while it is in flight


@dataclass(frozen=True, slots=True, kw_only=True)
class Batch:
    nonce: str  # the start of each of its custom_ids
    size: int
    sent_at: float
    batch_id: str | None  # None until the service is known to have it
    anchor_id: str | None  # the newest batch that the service listed before ours was sent
    anchor_created: float | None
    missing_since: float | None  # when it was first looked for and not found
    short_download_count: int
    is_withdrawn: bool  # canceled by this job


@dataclass(frozen=True, slots=True, kw_only=True)
class RemoteBatch:
    """A batch as the service describes it."""

    id: str
    size: int
    created: float  # by the service's clock
    ended: bool
    canceling: bool
    archived: bool
