"""The `serve` command."""

import json
import time
from contextlib import suppress
from pathlib import Path

import click

from pipeline.cli.options import job_argument

_LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")


@click.command()
@job_argument
@click.option("--port", type=click.IntRange(0, 65535), help="By default 8642, or any free port if that is in use.")
@click.option("--host", default=_LOOPBACK_HOSTS[0], show_default=True, help="The address to listen on.")
@click.option("--no-browser", is_flag=True, help="Do not open a browser.")
@click.option("--json", "as_json", is_flag=True, help='Print {"url": ...} on one line once the server listens.')
def serve(job: Path, port: int | None, host: str, no_browser: bool, as_json: bool) -> None:
    """Review in the browser, with the source page beside each answer. Sends no request."""
    import webbrowser

    from pipeline.application.serving import open_session
    from pipeline.domain.clock import SystemClock
    from pipeline.errors import UsageError
    from pipeline.web.server import start_server

    if not host.strip():
        raise UsageError("--host is empty. Give an address, such as 127.0.0.1.")
    with open_session(job, SystemClock()) as session, start_server(session, host=host, port=port) as url:
        if host not in _LOOPBACK_HOSTS:
            click.echo("Warning: traffic is not encrypted, and anyone with the URL can read and review.", err=True)
        with suppress(KeyboardInterrupt):
            click.echo(json.dumps({"url": url}) if as_json else f"Review at {url}\nPress Ctrl+C to stop.")
            if not no_browser:
                webbrowser.open(url)
            while True:
                time.sleep(3600)
