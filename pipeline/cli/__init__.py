"""The `citebatch` command. Commands parse, call and print; each imports what it needs only when it runs."""

import io
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

import click

from pipeline import __version__
from pipeline.cli import exporting, reading, reviewing, running, serving
from pipeline.cli.options import emit
from pipeline.cli.process_tuning import tune_process
from pipeline.domain.printing import replace_control_characters
from pipeline.errors import CitebatchError

_RESUME_MESSAGE = (
    "Stopped. Batches that were sent keep running and nothing is lost: run the same command again to resume."
)


class _Terminated(KeyboardInterrupt):
    pass


@contextmanager
def _treat_sigterm_as_interrupt() -> Iterator[None]:
    def raise_terminated(_: int, __: FrameType | None) -> None:
        raise _Terminated

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, raise_terminated)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        as_json = "--json" in ctx.args
        if isinstance(sys.stdout, io.TextIOWrapper):
            # JSON is UTF-8 in any locale; for text, a name that the locale lacks is escaped.
            sys.stdout.reconfigure(encoding="utf-8" if as_json else None, errors="backslashreplace")
        try:
            with _treat_sigterm_as_interrupt():
                return super().invoke(ctx)
        except CitebatchError as error:
            code, reason, message = error.exit_code, error.reason, str(error)
            click.echo(f"Error: {replace_control_characters(message)}", err=True)
        except KeyboardInterrupt as interrupt:
            code = 128 + (signal.SIGTERM if isinstance(interrupt, _Terminated) else signal.SIGINT)
            reason, message = "interrupted", _RESUME_MESSAGE if ctx.invoked_subcommand == "run" else "Stopped."
            click.echo(message, err=True)
        if as_json:
            emit({"exit_code": code, "reason": reason, "message": message}, "", as_json)
        ctx.exit(code)


@click.group("citebatch", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="citebatch")
def main() -> None:
    """Ask questions of a collection of documents; get cited evidence tables and a coverage report."""
    click.get_current_context().with_resource(tune_process())


for _command in (
    *(running.init, running.plan, running.run, running.status, running.cancel, running.forget, reading.read),
    *(serving.serve, reviewing.review, reviewing.trace, reviewing.verify, reviewing.audit, reviewing.eval_command),
    *(reviewing.highlight, exporting.export),
):
    main.add_command(_command)
