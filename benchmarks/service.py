"""A simulator in a process of its own, and the programs that are run against it."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from benchmarks.measuring import RunFailed, Usage, measure
from simulator.service import METER_PATH

ROOT = Path(__file__).resolve().parents[1]
OLDER_MODEL = "claude-sonnet-4-20250514"  # the peers know no newer one
PUBLISHED = (0, 3)  # 3 is also what one unreadable page gives

# Cited sentences as long as those of model-written replies, and an assumed allowance for thinking in every request.
SENTENCE_CHARACTERS = 135
WITHOUT_THINKING = ("--sentence-characters", str(SENTENCE_CHARACTERS))
WITH_THINKING = (*WITHOUT_THINKING, "--thinking-tokens", "300")
STAGES_OFF = {"check": False, "second_read": False}


@dataclass(frozen=True, slots=True)
class Service:
    url: str

    def settings(self) -> dict[str, str]:
        return {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": "sk-dummy-key", "NO_PROXY": "127.0.0.1"}

    def environment(self) -> dict[str, str]:
        """This process's own, with no real key or endpoint. Bytecode is cached, as an installed package's is."""
        dropped = ("ANTHROPIC_", "PYTHONDONTWRITEBYTECODE")
        return {name: os.environ[name] for name in os.environ if not name.startswith(dropped)} | self.settings()

    def take_meter(self) -> dict[str, Any]:
        """What was billed since the last call."""
        with closing(HTTPConnection(self.url.removeprefix("http://"))) as connection:
            connection.request("DELETE", METER_PATH)
            return dict(json.load(connection.getresponse()))

    def plain_script(self, script: Path, documents: Path, questions: Path, out: Path) -> Usage:
        return measure([sys.executable, script, documents, questions, out], self.environment())

    def citebatch(self, *arguments: str | Path) -> Usage:
        return measure([Path(sys.executable).with_name("citebatch"), *arguments], self.environment(), ok=PUBLISHED)

    def run_job(self, job: Path) -> Usage:
        return self.citebatch("run", job, "--poll", "0.2", "--json")


@contextmanager
def simulator(labels: Path | None = None, arguments: Sequence[str] = ()) -> Iterator[Service]:
    command = [sys.executable, "-m", "simulator", "--alias", OLDER_MODEL, "claude-sonnet-5-6", *arguments]
    command += ["--labels", str(labels)] if labels else []
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            if not (url := process.stdout.readline().strip()):
                raise RunFailed("The simulator did not start.")
            yield Service(url)
        finally:
            process.terminate()


def write_job(directory: Path, documents: Path, questions: Path, **keys: bool | str) -> Path:
    """A job whose output and state are new, and whose budget never holds it."""
    directory.mkdir(parents=True)
    paths = {"documents": documents, "questions": questions, "output": "output", "state": "state"}
    settings = {name: str(path) for name, path in paths.items()} | {"daily_budget_usd": 1_000_000} | keys
    job = directory / "job.toml"
    job.write_text("".join(f"{k} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in settings.items()), "utf-8")
    return job


def latest(job: Path) -> Path:
    return job.parent / "output" / "latest"
