"""HTTP/1.1 on loopback: keep-alive, chunks both ways, and connections that can be dropped on purpose."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from itertools import islice
from socketserver import ThreadingTCPServer
from urllib.parse import parse_qsl, urlsplit

import orjson

from simulator.errors import ApiError

_LINES_PER_CHUNK = 64


class Hangup(Exception):
    """Raised by a hook or a fault to close the connection without a reply."""


@dataclass(slots=True, kw_only=True)
class Exchange:
    method: str
    path: str
    query: dict[str, str]
    headers: dict[str, str] = field(repr=False)  # names in lower case
    body: bytes = field(repr=False)  # emptied once the exchange is over
    size: int
    route: str = ""
    batch_id: str | None = None
    at: float = 0
    status: int | None = None  # None if no reply was sent
    lands_after: float = 0  # seconds until the batch of a create comes into being


@dataclass(slots=True)
class Response:
    body: bytes = b""
    status: int = 200
    lines: list[bytes] | None = None  # sent in chunks, in place of `body`
    complete: bool = True  # False drops the connection after the lines
    headers: dict[str, str] = field(default_factory=lambda: {"Content-Type": "application/json"})


def json_response(value: object) -> Response:
    return Response(orjson.dumps(value))


def error_response(error: ApiError) -> Response:
    response = Response(orjson.dumps(error.body("req_simulated")), error.status)
    if error.retry_after is not None:
        response.headers["retry-after"] = f"{error.retry_after:g}"
    if error.should_retry is not None:
        response.headers["x-should-retry"] = str(error.should_retry).lower()
    return response


class Listener(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, respond: Callable[[Exchange], Response], port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.respond = respond
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.connections: set[socket.socket] = set()
        self._stopping = False
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()

    def _accept(self) -> None:
        while not self._stopping:
            self.handle_request()

    def stop(self) -> None:
        # `serve_forever` notices a stop only at its next poll; a connection wakes this loop at once.
        self._stopping = True
        socket.create_connection(self.socket.getsockname()).close()
        self._thread.join()
        self.server_close()
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Listener

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        try:
            with suppress(ConnectionError, Hangup):
                super().handle()
        finally:
            self.server.connections.discard(self.connection)

    def _exchange(self) -> None:
        body, target = self._read_body(), urlsplit(self.path)
        exchange = Exchange(
            method=self.command,
            path=target.path,
            query=dict(parse_qsl(target.query)),
            headers={name.lower(): value for name, value in self.headers.items()},
            body=body,
            size=len(body),
        )
        try:
            response = self.server.respond(exchange)
        finally:
            exchange.body = b""
        self._write(response)

    do_GET = do_POST = do_DELETE = _exchange

    def _read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self._read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while True:
            if not (header := self.rfile.readline()).endswith(b"\n"):
                raise Hangup
            chunks.append(self._read(int(header.split(b";")[0], 16)))
            self._read(len(b"\r\n"))
            if not chunks[-1]:
                return b"".join(chunks)

    def _read(self, size: int) -> bytes:
        if len(data := self.rfile.read(size)) < size:
            raise Hangup  # the client died in mid-upload, so nothing is acted on
        return data

    def _write(self, response: Response) -> None:
        framing = f"Content-Length: {len(response.body)}" if response.lines is None else "Transfer-Encoding: chunked"
        headers = "".join(f"{name}: {value}\r\n" for name, value in response.headers.items())
        self.wfile.write(f"HTTP/1.1 {response.status} -\r\n{headers}{framing}\r\n\r\n".encode() + response.body)
        if response.lines is not None:
            lines = iter(response.lines)
            while chunk := b"".join(islice(lines, _LINES_PER_CHUNK)):
                self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
            if not response.complete:
                raise Hangup
            self.wfile.write(b"0\r\n\r\n")
