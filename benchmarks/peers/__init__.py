"""Other libraries for batches, each in an environment of its own, doing the plain script's job at their defaults."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from benchmarks.measuring import RunFailed, Usage, measure
from benchmarks.service import OLDER_MODEL, Service

# Left alone, these libraries report their use and fetch price lists.
_OFFLINE = {
    "TELEMETRY_ENABLED": "false",
    "CURATOR_VIEWER": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "true",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "true",
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}


@dataclass(frozen=True, slots=True)
class Peer:
    name: str
    requirements: tuple[str, ...]

    @property
    def title(self) -> str:
        return self.requirements[0].replace("==", " ")

    def install(self, environments: Path, base_python: str) -> Path:
        directory, expected = environments / self.name, "\n".join(self.requirements)
        python, installed = directory / "bin/python", directory / "installed.txt"
        if installed.exists() and installed.read_text() == expected:
            return python
        if not shutil.which(base_python):
            raise RunFailed(f"{base_python} was not found. Put Python 3.12 on PATH, or name it with --python312.")
        for command in (
            [base_python, "-m", "venv", str(directory)],
            [str(python), "-m", "pip", "install", *self.requirements],
        ):
            if (done := subprocess.run(command, capture_output=True, text=True, check=False)).returncode:
                raise RunFailed(f"{' '.join(command)} failed (--python312 names another Python): {done.stderr[-1000:]}")
        installed.write_text(expected)
        return python

    def run(
        self, python: Path, service: Service, documents: Path, questions: Path, directory: Path
    ) -> tuple[Usage, Path]:
        directory.mkdir()
        script, out = Path(__file__).with_name(f"with_{self.name}.py"), directory / "quotes.parquet"
        # A home of its own holds its caches, so that a second run is not answered from the first.
        env = {"PATH": os.defpath, "HOME": str(directory)} | _OFFLINE | service.settings()
        return measure([python, script, documents, questions, out, OLDER_MODEL], env), out


PEERS = {
    # batchata always sends a temperature, which the API version of newer SDKs refuses.
    "batchata": Peer("batchata", ("batchata==0.4.7", "anthropic<1", "pyarrow")),
    "curator": Peer("curator", ("bespokelabs-curator==0.1.31", "instructor<1.15")),
}
