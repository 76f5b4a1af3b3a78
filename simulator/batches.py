"""A batch's life. Its results are worked out when it arrives; the clock decides how many of them come to pass."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson

from simulator.clock import timestamp
from simulator.errors import ApiError, Json, require
from simulator.meter import Bill
from simulator.models import Limits
from simulator.outcomes import CANCELED, EXPIRED, Unprocessed

_CUSTOM_ID = re.compile(r"[a-zA-Z0-9_-]{1,64}")


class Line(NamedTuple):
    custom_id: str
    type: str
    json: bytes
    bill: Bill | None


def line_for(custom_id: str, result: Json | ApiError | Unprocessed, bill: Bill | None = None) -> Line:
    body: Json
    if isinstance(result, Unprocessed):
        body = {"type": result.type}
    elif isinstance(result, ApiError):
        body = {"type": "errored", "error": result.body()}
    else:
        body = {"type": "succeeded", "message": result}
    # Adding the line break copies the bytes out of orjson's buffer, which is far larger than a short line.
    return Line(custom_id, body["type"], orjson.dumps({"custom_id": custom_id, "result": body}) + b"\n", bill)


def check_envelope(requests: Any, limits: Limits) -> None:
    """All that is checked at once; the params are checked late."""
    require(isinstance(requests, list) and requests, "requests: List should have at least 1 item")
    require(len(requests) <= limits.batch_requests, f"requests: List should have at most {limits.batch_requests} items")
    seen = set()
    for i, entry in enumerate(requests):
        require(
            isinstance(entry, dict) and isinstance(entry.get("params"), dict), f"requests.{i}.params: Field required"
        )
        custom_id = entry.get("custom_id")
        require(
            isinstance(custom_id, str) and _CUSTOM_ID.fullmatch(custom_id),
            f"requests.{i}.custom_id: String should match pattern '^{_CUSTOM_ID.pattern}$'",
        )
        require(custom_id not in seen, f"requests: `custom_id`s must be unique within a batch. Duplicate: {custom_id}")
        seen.add(custom_id)


@dataclass(kw_only=True)
class Batch:
    id: str
    lines: list[Line] = field(repr=False)  # in the order in which they finish, at an even pace
    created_at: float
    listed_at: float
    expires_at: float
    archives_at: float
    seconds: float = 0
    foreign: bool = False
    deleted: bool = False
    cancel_initiated_at: float | None = None
    cancel_seconds: float = 0
    ended_at: float | None = None

    @property
    def size(self) -> int:
        return len(self.lines)

    @property
    def custom_ids(self) -> list[str]:
        return [line.custom_id for line in self.lines]

    def end_if_due(self, now: float) -> bool:
        finish = self.created_at + self.seconds
        if self.cancel_initiated_at is None:
            stop = end = min(finish, self.expires_at)
        else:
            stop = self.cancel_initiated_at
            end = min(stop + self.cancel_seconds, self.expires_at)
        if now < end:
            return False
        done = self.size if stop >= finish else int(self.size * (stop - self.created_at) / self.seconds)
        rest = EXPIRED if self.cancel_initiated_at is None else CANCELED
        self.lines[done:] = [line_for(line.custom_id, rest) for line in self.lines[done:]]
        self.ended_at = end
        return True

    def describe(self, now: float, results_base: str) -> Json:
        ended = self.ended_at is not None
        counts = Counter(line.type for line in self.lines) if ended else Counter(processing=self.size)
        status = "ended" if ended else "in_progress" if self.cancel_initiated_at is None else "canceling"
        return {
            "id": self.id,
            "type": "message_batch",
            "processing_status": status,
            "request_counts": {
                key: counts[key] for key in ("processing", "succeeded", "errored", "canceled", "expired")
            },
            "ended_at": timestamp(self.ended_at),
            "created_at": timestamp(self.created_at),
            "expires_at": timestamp(self.expires_at),
            "archived_at": timestamp(self.archives_at if now >= self.archives_at else None),
            "cancel_initiated_at": timestamp(self.cancel_initiated_at),
            "results_url": f"{results_base}/v1/messages/batches/{self.id}/results" if ended else None,
        }


def page_of(newest_first: list[Batch], query: dict[str, str]) -> tuple[list[Batch], bool]:
    """One page of the list, and whether there is more in the direction of travel."""
    limit = query.get("limit", "20")
    require(limit.isdecimal() and 1 <= int(limit) <= 1000, "limit: Input should be from 1 to 1000")
    size, ids = int(limit), [batch.id for batch in newest_first]
    cursor = query.get("before_id") or query.get("after_id")
    if cursor and cursor not in ids:
        raise ApiError(404, f"Batch {cursor} not found")
    if query.get("before_id"):
        newer = newest_first[: ids.index(query["before_id"])]
        return newer[-size:], len(newer) > size
    older = newest_first[ids.index(cursor) + 1 :] if cursor else newest_first
    return older[:size], len(older) > size
