"""Faults of one HTTP exchange, for `Simulator.inject`. Each wraps `act`, the service's own handling."""

from collections.abc import Callable

import orjson

from simulator.errors import ApiError
from simulator.server import Exchange, Hangup, Response, error_response

Act = Callable[[], Response]
Fault = Callable[[Exchange, Act], Response]
Failure = ApiError | int | None  # an error, its status, or None for a dropped connection


def _fail(failure: Failure) -> Response:
    if failure is None:
        raise Hangup
    return error_response(ApiError(failure) if isinstance(failure, int) else failure)


def fail_before(failure: Failure = None) -> Fault:
    """The service does nothing. With 404 on `retrieve` or `results`, this is the passing 404."""
    return lambda exchange, act: _fail(failure)


def fail_after(failure: Failure = None) -> Fault:
    """The service acts, and the client is told otherwise."""

    def fault(exchange: Exchange, act: Act) -> Response:
        act()
        return _fail(failure)

    return fault


def land_late(seconds: float, failure: Failure = None) -> Fault:
    """A create fails for the client now, and its batch comes into being later."""

    def fault(exchange: Exchange, act: Act) -> Response:
        exchange.lands_after = seconds
        return fail_after(failure)(exchange, act)

    return fault


def edit_lines(edit: Callable[[list[bytes]], list[bytes]], *, complete: bool = True) -> Fault:
    def fault(exchange: Exchange, act: Act) -> Response:
        response = act()
        if response.lines:
            response.lines = edit(response.lines)
            response.complete &= complete
        return response

    return fault


def short_results(lines: int = 1) -> Fault:
    return edit_lines(lambda whole: whole[: max(len(whole) - lines, 0)])


def half_line() -> Fault:
    return edit_lines(lambda whole: [*whole[:-1], whole[-1][: len(whole[-1]) // 2]])


def dropped_results(share: float = 0.5) -> Fault:
    return edit_lines(lambda whole: whole[: int(len(whole) * share)], complete=False)


def doubled_lines(lines: int = 1) -> Fault:
    return edit_lines(lambda whole: whole[:lines] + whole)


def unknown_ids(lines: int = 1) -> Fault:
    def add(whole: list[bytes]) -> list[bytes]:
        line = orjson.loads(whole[0])
        return [orjson.dumps(line | {"custom_id": f"unknown-{i}"}) + b"\n" for i in range(lines)] + whole

    return edit_lines(add)
