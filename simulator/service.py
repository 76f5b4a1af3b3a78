"""The simulator as tests hold it: routing, the key, injected faults, hooks, and the records to assert on."""

import re
import traceback
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import UTC, date, datetime, tzinfo
from functools import partial
from typing import Literal, Self

from simulator.batches import Batch
from simulator.clouds import get_anthropic_path
from simulator.endpoints import Endpoints
from simulator.errors import RATE_LIMITED, ApiError, Json
from simulator.faults import Act, Fault
from simulator.meter import Bill, PromptCache, totals
from simulator.server import Exchange, Hangup, Listener, Response, error_response, json_response

Hook = Callable[[Literal["before", "after"], Exchange], object]

METER_PATH = "/simulator/meter"
_BATCHES = "/v1/messages/batches"
_BATCH = rf"{_BATCHES}/(?P<batch_id>[^/]+)"
BATCH_ROUTES = ("create", "list", "retrieve", "cancel", "delete", "results")
ROUTES = {
    "create": re.compile(f"POST {_BATCHES}"),
    "list": re.compile(f"GET {_BATCHES}"),
    "retrieve": re.compile(f"GET {_BATCH}"),
    "cancel": re.compile(f"POST {_BATCH}/cancel"),
    "delete": re.compile(f"DELETE {_BATCH}"),
    "results": re.compile(f"GET {_BATCH}/results"),
    "messages": re.compile("POST /v1/messages"),
    "count_tokens": re.compile("POST /v1/messages/count_tokens"),
    "model": re.compile("GET /v1/models/[^/]+"),
}


@dataclass(kw_only=True)
class Simulator(Endpoints):
    """Every field but `clock`, `seed` and `port` may be changed while it runs."""

    api_key: str | None = None  # None accepts any key
    workspace_id: str | None = None  # if set, every call must name it in `anthropic-workspace-id`
    disabled_routes: Collection[str] = ()  # they return 404, as from a gateway that lacks them
    hook: Hook | None = None
    port: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.url = ""
        self.exchanges: list[Exchange] = []
        self._faults: defaultdict[str, deque[tuple[tuple[Fault, ...], float]]] = defaultdict(deque)
        self._recent_calls: deque[float] = deque()
        self._listeners: list[Listener] = []
        self._crashes: list[Exception] = []

    def __enter__(self) -> Self:
        self._listeners.append(Listener(self._respond, self.port))
        self.url = self.results_base = self._listeners[0].url
        return self

    def __exit__(self, *exception: object) -> None:
        while self._listeners:
            self._listeners.pop().stop()
        if self._crashes:  # the client saw only a 500, and may well have got over it
            raise self._crashes[0]

    @property
    def batches(self) -> list[Batch]:
        """Oldest first, with foreign and deleted ones."""
        with self._lock:
            self._catch_up()
            return list(self._batches.values())

    @property
    def billed(self) -> list[Bill]:
        """A batch's requests appear here when it ends."""
        with self._lock:
            self._catch_up()
            return list(self._bills)

    @property
    def meter(self) -> Json:
        return totals(self.billed)

    @property
    def peak_concurrency(self) -> int:
        return self._lanes.peak

    def billed_twice(self) -> list[Bill]:
        """The bills whose params are, to the byte, those of an earlier bill."""
        bills = self.billed
        first = {bill.params_fingerprint: bill for bill in reversed(bills)}
        return [bill for bill in bills if first[bill.params_fingerprint] is not bill]

    def spend_by_day(self, zone: tzinfo = UTC) -> dict[date, float]:
        spend: defaultdict[date, float] = defaultdict(float)
        for bill in self.billed:
            spend[datetime.fromtimestamp(bill.sent_at, zone).date()] += bill.dollars
        return dict(spend)

    def calls(self) -> Counter[str]:
        return Counter(exchange.route for exchange in self.exchanges)

    def reset_meter(self) -> None:
        """Forgets the bills, the prompt cache, the logs and the batches that have ended."""
        with self._lock:
            self._catch_up()
            self._cache = PromptCache()
            self._batches = {batch.id: batch for batch in self._open}
            for log in (self._bills, self.received, self.exchanges):
                log.clear()

    def inject(self, route: str, *faults: Fault, times: float = 1, skip: int = 0) -> None:
        """Applies the faults, together, to the route's next exchanges, after those already injected."""
        if route not in ROUTES:
            raise ValueError(f"No route is called {route!r}. Use one of: {', '.join(ROUTES)}.")
        with self._lock:
            self._faults[route] += [turn for turn in (((), skip), (faults, times)) if turn[1] > 0]

    def heal(self) -> None:
        """Withdraws every fault, of items and of exchanges."""
        with self._lock:
            self._faults.clear()
            self.item_faults = []
            self.results_base = self.url

    def misdirect_results(self) -> list[Exchange]:
        """Points `results_url` at a second loopback listener, and returns the live list of what reaches it."""
        strays: list[Exchange] = []

        def respond(exchange: Exchange) -> Response:
            strays.append(exchange)
            return error_response(ApiError(404))

        self._listeners.append(Listener(respond))
        self.results_base = self._listeners[-1].url
        return strays

    def _respond(self, exchange: Exchange) -> Response:
        if exchange.path == METER_PATH:
            response = json_response(self.meter)
            if exchange.method == "DELETE":
                self.reset_meter()
            return response
        exchange.at = self.clock.now()
        path = get_anthropic_path(exchange.path)
        for route, pattern in ROUTES.items():
            if found := pattern.fullmatch(f"{exchange.method} {path}"):
                exchange.route, exchange.batch_id = route, found.groupdict().get("batch_id")
        self.exchanges.append(exchange)
        try:
            return self._respond_between_hooks(exchange)
        except Hangup:
            exchange.status = None
            raise
        except Exception as crash:
            traceback.print_exc()
            self._crashes.append(crash)
            exchange.status = 500
            return error_response(ApiError(500, f"The simulator failed: {crash!r}"))

    def _respond_between_hooks(self, exchange: Exchange) -> Response:
        if self.hook:
            self.hook("before", exchange)
        act: Act = partial(self._act, exchange)
        for fault in self._next_faults(exchange.route):
            act = partial(fault, exchange, act)
        try:
            response = act()
            exchange.status = response.status
            return response
        finally:
            if self.hook:
                self.hook("after", exchange)

    def _next_faults(self, route: str) -> tuple[Fault, ...]:
        with self._lock:
            if not (queue := self._faults[route]):
                return ()
            faults, times = queue.popleft()
            if times > 1:
                queue.appendleft((faults, times - 1))
            return faults

    def _act(self, exchange: Exchange) -> Response:
        key = exchange.headers.get("x-api-key") or exchange.headers.get("authorization", "").removeprefix("Bearer ")
        if not key or self.api_key not in (None, key):
            return error_response(ApiError(401, "Invalid API key"))
        if self.workspace_id not in (None, exchange.headers.get("anthropic-workspace-id")):
            return error_response(ApiError(400, "anthropic-workspace-id: the key needs the id of its workspace"))
        if not exchange.route or exchange.route in self.disabled_routes:
            return error_response(ApiError(404, "Not found"))
        if exchange.route in BATCH_ROUTES and self._over_rate(exchange.at):
            return error_response(RATE_LIMITED)
        try:
            response: Response = getattr(self, f"on_{exchange.route}")(exchange)
        except ApiError as error:
            return error_response(error)
        return response

    def _over_rate(self, now: float) -> bool:
        if self.limits.calls_per_minute is None:
            return False
        with self._lock:
            while self._recent_calls and self._recent_calls[0] <= now - 60:
                self._recent_calls.popleft()
            if len(self._recent_calls) >= self.limits.calls_per_minute:
                return True
            self._recent_calls.append(now)
            return False
