"""Checks every request's Host, Origin and token, and adds the security headers to every response."""

import ipaddress
import secrets
import socket
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class SecurityMiddleware:
    """No cookie is set: a browser would send it to every other server on the same host, whatever its port."""

    def __init__(self, app: ASGIApp, *, token: str, host: str, content_security_policy: str) -> None:
        self._app = app
        self._token = token.encode()
        self._host_names = {"localhost", "127.0.0.1", "::1", host.lower()}
        self._accepts_any_address = is_wildcard_address(host)
        if self._accepts_any_address:
            self._host_names.add(socket.gethostname().lower())
        self._headers = {
            "Content-Security-Policy": f"{content_security_policy}; frame-ancestors 'none'",
            "Cross-Origin-Resource-Policy": "same-origin",
            "Referrer-Policy": "no-referrer",
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "no-store",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in self._headers.items():
                    headers.setdefault(name, value)
            await send(message)

        await (self._build_refusal(HTTPConnection(scope)) or self._app)(scope, receive, send_with_headers)

    def _build_refusal(self, request: HTTPConnection) -> JSONResponse | None:
        host = request.headers.get("host", "")
        if not self._is_allowed_host(host):
            return JSONResponse({"message": "The Host header does not name this server. See --host."}, 403)
        if request.headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            return JSONResponse({"message": "The Origin header names another site."}, 403)
        token = request.query_params.get("token") or request.headers.get("authorization", "").removeprefix("Bearer ")
        if not secrets.compare_digest(token.encode(), self._token):
            message = "The token is missing or out of date. Open the URL that citebatch serve printed when it started."
            return JSONResponse({"message": message}, 401, {"WWW-Authenticate": "Bearer"})
        return None

    def _is_allowed_host(self, host_header: str) -> bool:
        """The port is ignored, since a tunnel changes it. DNS rebinding needs a domain name, not an address."""
        try:
            name = urlsplit(f"//{host_header}").hostname or ""
            return name in self._host_names or (self._accepts_any_address and bool(ipaddress.ip_address(name)))
        except ValueError:
            return False


def is_wildcard_address(host: str) -> bool:
    return host in ("0.0.0.0", "::")
