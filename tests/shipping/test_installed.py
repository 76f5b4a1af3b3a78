"""citebatch as a user gets it: installed outside the checkout, from a wheel and from a git URL."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import pipeline
from simulator import Answer, Simulator
from tests.shipping.source import PROJECT, ROOT

pytestmark = pytest.mark.skipif(not shutil.which("git") or os.name != "posix", reason="needs git and a POSIX system")


def call(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHONPATH", "GIT_"))}
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=environment, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A clone of the working tree as it would be committed, so without what git ignores."""
    directory = tmp_path_factory.mktemp("repository")
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    call(*git, "init", cwd=directory)
    call(*git, f"--git-dir={directory / '.git'}", f"--work-tree={ROOT}", "add", "--all", cwd=ROOT)
    call(*git, "commit", "--no-verify", "--message", "Snapshot", cwd=directory)
    call(*git, "reset", "--hard", cwd=directory)
    return directory


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    """Built by way of the source distribution."""
    directory = tmp_path_factory.mktemp("dist")
    call(sys.executable, "-m", "build", "--no-isolation", "--outdir", directory, cwd=repository)
    return next(directory.glob("*.whl"))


def install(source, directory):
    """The libraries are borrowed, to save a minute; test_imports.py proves that all of them are declared."""
    venv.create(directory, symlinks=True)
    python = directory / "bin" / "python"
    site = Path(call(python, "-c", "import site; print(site.getsitepackages()[0])", cwd=directory).strip())
    # Python does not follow the .pth files of a folder that is added this way, so the checkout stays out of reach.
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    offline = ("--no-index", "--no-deps", "--no-build-isolation", "--no-compile", "--ignore-installed")
    call(python, "-m", "pip", "install", *offline, source, cwd=directory)
    assert call(python, "-c", "import pipeline; print(pipeline.__file__)", cwd=directory).startswith(str(site))
    return directory / "bin" / "citebatch"


def governing_law(request):
    cited = [unit for unit in request.units if "State of New York" in unit.text]
    answers = dict.fromkeys(request.question_ids, Answer("not stated"))
    return answers | {"governing_law": Answer("New York", [("New York law governs the agreement.", cited)])}


def test_the_wheel_holds_the_whole_package_and_nothing_else(wheel):
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    files = (path for path in (ROOT / "pipeline").rglob("*") if path.is_file() and "__pycache__" not in path.parts)

    assert packed == {path.relative_to(ROOT).as_posix() for path in files if not path.name.startswith(".")}
    assert any(name.endswith("/LICENSE") for name in zipfile.ZipFile(wheel).namelist())
    assert pipeline.__version__ == PROJECT["version"]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_init_then_run_works_outside_the_checkout(source, wheel, repository, tmp_path, monkeypatch):
    citebatch = install(wheel if source == "wheel" else f"git+{repository.as_uri()}", tmp_path / "environment")
    call(citebatch, "init", "my review", cwd=tmp_path)

    def run(*options):
        result = json.loads(call(citebatch, "run", "my review/job.toml", "--json", *options, cwd=tmp_path))
        assert "governs the agreement" in Path(result["report"]).read_text(encoding="utf-8")
        rows = pq.read_table(Path(result["run"]) / "evidence.parquet").to_pylist()
        assert any("State of New York" in row["quote"] for row in rows if row["question_id"] == "governing_law")
        return result

    with Simulator(answerer=governing_law) as service:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", service.url)
        assert run("--poll", "0.05")["counts"] == {"supported": 1, "not_found": 6}
    if source == "wheel":
        monkeypatch.delenv("ANTHROPIC_API_KEY")
        assert run("--engine", "local")["engine"] == "local"
