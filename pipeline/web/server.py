"""Binds the socket and runs the server in a thread."""

import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import uvicorn

from pipeline.application.serving import ReviewSession
from pipeline.errors import UsageError
from pipeline.web.routes import create_app
from pipeline.web.security import SecurityMiddleware, is_wildcard_address

DEFAULT_PORT = 8642  # a stable origin lets the browser remember the reviewer's name

_SHUTDOWN_TIMEOUT_SECONDS = 10


@contextmanager
def start_server(session: ReviewSession, *, host: str, port: int | None) -> Iterator[str]:
    """Yield the URL, with its token, once the socket listens. With no `port`: `DEFAULT_PORT`, or any free one."""
    token = secrets.token_urlsafe(24)
    policy = session.get_content_security_policy()
    app = SecurityMiddleware(create_app(session), token=token, host=host, content_security_policy=policy)
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,  # URLs hold the token
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_SECONDS,
    )
    server = uvicorn.Server(config)
    with _bind_socket(host, port) as listener:
        url_host = socket.gethostname() if is_wildcard_address(host) else f"[{host}]" if ":" in host else host
        url = f"http://{url_host}:{listener.getsockname()[1]}/?token={token}"
        thread = threading.Thread(target=server.run, args=([listener],), name="citebatch-http", daemon=True)
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


def _bind_socket(host: str, port: int | None) -> socket.socket:
    if port is None:
        with suppress(UsageError):
            return _bind_socket(host, DEFAULT_PORT)
    try:
        listener = socket.create_server((host, port or 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UsageError(
            f"Cannot listen on {host}:{port or 0}: {error.strerror}. Give another --port or --host."
        ) from None
    # Accepted sockets inherit this. Without it, each small response waits 40 ms for a delayed acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
