"""What each endpoint does, and the workspace's state behind them."""

import random
import string
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from urllib.parse import unquote

import orjson

from simulator import rules
from simulator.batches import Batch, Line, check_envelope, line_for, page_of
from simulator.clock import Clock, Lanes, RealClock
from simulator.clouds import encode_bedrock_event, parse_cloud_call
from simulator.errors import OVERLOADED, UPLOAD_TIMEOUT, ApiError, Json, require
from simulator.inference import Inference, Item
from simulator.meter import Bill
from simulator.outcomes import Unprocessed
from simulator.replies import stream_events
from simulator.server import Exchange, Response, error_response, json_response


@dataclass(kw_only=True)
class Endpoints(Inference):
    clock: Clock = field(default_factory=RealClock)
    batch_seconds: float | Callable[[Batch], float] = 0
    cancel_seconds: float = 0
    listing_delay: float = 0
    realtime_seconds: float = 0
    keep_received: bool = True  # off, memory does not grow with the text that is sent

    def __post_init__(self) -> None:
        super().__post_init__()
        self.received: list[Item] = []
        self.foreign_touched: list[Exchange] = []
        self.results_base = ""
        self._batches: dict[str, Batch] = {}
        self._open: list[Batch] = []
        self._bills: list[Bill] = []
        self._lanes = Lanes(self.clock)
        self._random = random.Random(self.seed)
        self._lock = threading.RLock()

    def _catch_up(self) -> float:
        """Ends and bills the batches whose time has come, whether or not anyone has asked after them."""
        with self._lock:
            now = self.clock.now()
            for batch in self._open:
                if batch.end_if_due(now):
                    self._bills += [line.bill for line in batch.lines if line.bill]
            self._open = [batch for batch in self._open if batch.ended_at is None]
            return now

    def _new_batch_id(self) -> str:
        with self._lock:
            while True:  # a restored batch may have an id of the same seeded sequence
                batch_id = "msgbatch_01" + "".join(self._random.choices(string.ascii_letters + string.digits, k=22))
                if batch_id not in self._batches:
                    return batch_id

    def _add_batch(self, id: str, lines: list[Line], *, delay: float, seconds: float | None = None) -> Batch:
        random.Random(id).shuffle(lines)
        with self._lock:
            created = self.clock.now() + delay
            batch = Batch(
                id=id,
                lines=lines,
                created_at=created,
                listed_at=created + self.listing_delay,
                expires_at=created + self.limits.expiry_seconds,
                archives_at=created + self.limits.archive_seconds,
            )
            duration = self.batch_seconds if seconds is None else seconds
            batch.seconds = duration(batch) if callable(duration) else duration
            self._batches[id] = batch
            self._open.append(batch)
            return batch

    def add_foreign_batch(
        self, size: int, *, seconds: float | None = None, delay: float = 0, custom_ids: Sequence[str] = ()
    ) -> Batch:
        """Someone else's batch in the same workspace. It is not on our meter."""
        message = {
            "id": "msg_foreign",
            "type": "message",
            "role": "assistant",
            "model": "claude-haiku-5-5",
            "content": [{"type": "text", "text": "Someone else's reply."}],
            "stop_reason": "end_turn",
            "usage": {"input_tokens": 10, "output_tokens": 10},
        }
        lines = [line_for(id, message) for id in custom_ids or [f"foreign-{i}" for i in range(size)]]
        with self._lock:
            batch = self._add_batch(self._new_batch_id(), lines, delay=delay, seconds=seconds)
            batch.foreign = True
        return batch

    def restore_batch(self, batch_id: str, result_lines: Iterable[bytes | str], *, seconds: float = 0) -> Batch:
        """Recreate a batch from its saved JSON Lines results. It ends after `seconds`, and is not billed again."""
        entries = [orjson.loads(line) for line in result_lines if line.strip()]
        lines = [Line(e["custom_id"], e["result"]["type"], orjson.dumps(e) + b"\n", None) for e in entries]
        with self._lock:
            return self._add_batch(batch_id, lines, delay=0, seconds=seconds)

    def _run_item(
        self,
        exchange: Exchange,
        params: Json,
        custom_id: str | None,
        batch_id: str | None,
        *,
        is_regional: bool = False,
    ) -> Item:
        item = Item(custom_id=custom_id, batch_id=batch_id, params=params, sent_at=exchange.at, is_regional=is_regional)
        self.run(item, _version(exchange))
        if self.keep_received:
            self.received.append(item)
        return item

    def _find(self, exchange: Exchange, *, changes: bool = False) -> Batch:
        now, batch = self._catch_up(), self._batches.get(exchange.batch_id or "")
        if batch is None or batch.deleted or now < batch.created_at:
            raise ApiError(404, f"Batch {exchange.batch_id} not found")
        if changes and batch.foreign:
            self.foreign_touched.append(exchange)
        return batch

    def _describe(self, batch: Batch) -> Json:
        return batch.describe(self.clock.now(), self.results_base)

    def on_create(self, exchange: Exchange) -> Response:
        if exchange.size > (self.limits.upload_timeout_bytes or exchange.size):
            return error_response(UPLOAD_TIMEOUT)
        requests = _body(exchange, self.limits.batch_bytes).get("requests", [])
        check_envelope(requests, self.limits)
        self._catch_up()
        if len(requests) + sum(batch.size for batch in self._open) > self.limits.queued_requests:
            raise ApiError(429, "This batch would exceed the number of requests that may be queued.", retry_after=60)
        exchange.batch_id = id = self._new_batch_id()
        lines = []
        for entry in requests:
            item = self._run_item(exchange, entry["params"], entry["custom_id"], id)
            lines.append(line_for(entry["custom_id"], item.result, item.bill))
        with self._lock:
            return json_response(self._describe(self._add_batch(id, lines, delay=exchange.lands_after)))

    def on_retrieve(self, exchange: Exchange) -> Response:
        return json_response(self._describe(self._find(exchange)))

    def on_list(self, exchange: Exchange) -> Response:
        with self._lock:
            now = self._catch_up()
            listed = [batch for batch in self._batches.values() if batch.listed_at <= now and not batch.deleted]
            page, has_more = page_of(sorted(listed, key=lambda batch: batch.created_at)[::-1], exchange.query)
            data = [self._describe(batch) for batch in page]
        first, last = (page[0].id, page[-1].id) if page else (None, None)
        return json_response({"data": data, "has_more": has_more, "first_id": first, "last_id": last})

    def on_cancel(self, exchange: Exchange) -> Response:
        with self._lock:
            batch = self._find(exchange, changes=True)
            require(batch.ended_at is None, f"Batch {batch.id} cannot be canceled: it has already ended.")
            if batch.cancel_initiated_at is None:
                batch.cancel_initiated_at, batch.cancel_seconds = self.clock.now(), self.cancel_seconds
            return json_response(self._describe(batch))

    def on_delete(self, exchange: Exchange) -> Response:
        batch = self._find(exchange, changes=True)
        require(batch.ended_at is not None, f"Batch {batch.id} cannot be deleted until it has ended.")
        batch.deleted = True
        return json_response({"id": batch.id, "message_batch_id": batch.id, "type": "message_batch_deleted"})

    def on_results(self, exchange: Exchange) -> Response:
        batch = self._find(exchange)
        if batch.ended_at is None or self.clock.now() >= batch.archives_at:
            raise ApiError(404, f"Batch {batch.id} has no available results.")
        return Response(lines=[line.json for line in batch.lines], headers={"Content-Type": "application/x-jsonl"})

    def on_messages(self, exchange: Exchange) -> Response:
        params = _body(exchange, self.limits.request_bytes)
        if cloud_call := parse_cloud_call(exchange.path):
            require(params.pop("anthropic_version", None), "anthropic_version: Field required")
            for name in ("model", "inference_geo"):
                require(name not in params, f"{name}: Extra inputs are not permitted")
            params |= cloud_call.params
        with self._lanes.call(self.realtime_seconds):
            item = self._run_item(exchange, params, None, None, is_regional=bool(cloud_call and cloud_call.is_regional))
            if item.bill:
                with self._lock:
                    self._bills.append(item.bill)
        if isinstance(item.result, ApiError | Unprocessed):
            return error_response(item.result if isinstance(item.result, ApiError) else OVERLOADED)
        if not params.get("stream"):
            return json_response(item.result)
        if cloud_call and cloud_call.provider == "bedrock":
            frames = [encode_bedrock_event(event) for event in stream_events(item.result)]
            return Response(lines=frames, headers={"Content-Type": "application/vnd.amazon.eventstream"})
        lines = [b"event: %b\ndata: %b\n\n" % (e["type"].encode(), orjson.dumps(e)) for e in stream_events(item.result)]
        return Response(lines=lines, headers={"Content-Type": "text/event-stream"})

    def on_count_tokens(self, exchange: Exchange) -> Response:
        params = _body(exchange, self.limits.request_bytes)
        item = Item(custom_id=None, batch_id=None, params=params, sent_at=exchange.at)
        request, _ = self.admit(item, _version(exchange), to_answer=False)
        return json_response({"input_tokens": request.input_tokens})

    def on_model(self, exchange: Exchange) -> Response:
        model_id = unquote(exchange.path.rpartition("/")[2])
        return json_response(rules.find_model(self.models, model_id, to_run=False).describe(model_id))


def _version(exchange: Exchange) -> str:
    return exchange.headers.get("anthropic-version", rules.API_VERSION)


def _body(exchange: Exchange, most_bytes: int) -> Json:
    if exchange.size > most_bytes:
        raise ApiError(413, "Request exceeds the maximum allowed number of bytes.")
    try:
        body: Json = orjson.loads(exchange.body)
    except orjson.JSONDecodeError as error:
        raise ApiError(400, f"The request body is not valid JSON: {error}") from error
    require(isinstance(body, dict), "The request body must be a JSON object.")
    return body
