"""The Makefile's set-up and the CI script, with shell scripts in place of the programs that they call."""

import os
import shutil
import subprocess

import pytest

from tests.shipping.source import ROOT

pytestmark = pytest.mark.skipif(not (shutil.which("make") and shutil.which("bash")), reason="needs make and bash")

PYTHON = """
case "$*" in
    --version) if [ "$FAULT" = old ]; then echo Python 3.9.18; else echo Python 3.14.1; fi ;;
    "-m pip --version") [ "$FAULT" != old ] && echo "pip 26.2 from .venv (python 3.14)" ;;
    *ensurepip*) [ "$FAULT" != no-venv ] ;;
    "-m venv"*) mkdir -p .venv/bin && cp "$0" .venv/bin/python && [ "$FAULT" != venv-stops ] ;;
    "-m pip"*)
        echo install >> installs
        [ "$FAULT" != pip-stops ] || { touch .venv/half-written; exit 1; }
        cp "$0" .venv/bin/citebatch ;;
    run*) echo the demo ran ;;
esac
"""


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def make(tmp_path):
    for name in ("Makefile", "pyproject.toml", ".python-version"):
        shutil.copy(ROOT / name, tmp_path)
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    python = script(tmp_path / "python", PYTHON)

    def demo(fault="", python=python, search_path=os.environ["PATH"]):
        environment = {"PATH": str(search_path), "FAULT": fault, "HOME": str(tmp_path)}
        command = ["make", "demo", f"PYTHON={python}"]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return demo


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ({"fault": "old"}, "is Python 3.9.18"),
        ({"python": "./no-python"}, "needs Python 3.14, and ./no-python is missing"),
        ({"fault": "no-venv"}, "apt install python3.14-venv"),
    ],
)
def test_a_python_that_will_not_do_is_named_with_the_fix(make, tmp_path, arguments, says):
    done = make(**arguments)

    assert done.returncode
    assert says in done.stderr
    assert not (tmp_path / ".venv").exists()


@pytest.fixture
def bin_directory(tmp_path):
    """A PATH with the basic tools, on which the only Python is a `python3` of version 3.15."""
    directory = tmp_path / "bin"
    directory.mkdir()
    for name in ("make", "sh", "cat", "grep", "rm", "mkdir", "touch", "cp"):
        (directory / name).symlink_to(shutil.which(name))
    script(directory / "python3", '[ "$1" = --version ] && echo Python 3.15.1')
    return directory


def test_the_required_python_is_preferred_to_a_newer_default(make, bin_directory):
    script(bin_directory / "python3.14", PYTHON)

    assert "the demo ran" in make(python="", search_path=bin_directory).stdout


def test_a_python_in_pyenv_is_found_off_the_path(make, bin_directory, tmp_path):
    (directory := tmp_path / ".pyenv/versions/3.14.1/bin").mkdir(parents=True)
    script(directory / "python", PYTHON)

    assert "the demo ran" in make(python="", search_path=bin_directory).stdout


def test_a_missing_python_is_downloaded_with_uv(make, bin_directory, tmp_path):
    script(
        bin_directory / "uv",
        f'case "$2" in install) touch installed ;; find) [ -e installed ] && echo {tmp_path}/python ;; esac',
    )

    assert "the demo ran" in make(python="", search_path=bin_directory).stdout


def test_a_python_that_cannot_be_downloaded_is_reported_with_the_install_command(make, bin_directory):
    done = make(python="", search_path=bin_directory)

    assert done.returncode
    assert "uv python install 3.14" in done.stderr


@pytest.mark.parametrize("fault", ["venv-stops", "pip-stops"])
def test_an_interrupted_install_starts_again_from_nothing(make, tmp_path, fault):
    assert make(fault).returncode
    (tmp_path / ".venv" / "half-written").touch()

    assert "the demo ran" in make().stdout
    assert not (tmp_path / ".venv" / "half-written").exists()


def test_it_installs_once_and_again_when_its_python_is_gone(make, tmp_path):
    assert all("the demo ran" in make().stdout for _ in range(2))
    assert (tmp_path / "installs").read_text().count("install") == 1

    (tmp_path / ".venv" / "bin" / "python").unlink()
    assert "the demo ran" in make().stdout
    assert (tmp_path / "installs").read_text().count("install") == 2


def test_ci_hides_every_credential_and_fails_with_the_tests(tmp_path):
    script(tmp_path / "dpkg", "true")
    script(tmp_path / "make", 'echo "make $* in $PWD"; env | grep ^ANTHROPIC_ | sort; exit 7')
    planted = dict.fromkeys(["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL"], "planted")
    environment = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}", **planted}
    done = subprocess.run([ROOT / ".ci" / "run"], cwd=tmp_path, env=environment, capture_output=True, text=True)

    assert done.returncode == 7
    assert done.stdout.splitlines() == [
        f"make test in {ROOT}",
        "ANTHROPIC_API_KEY=sk-dummy-key-for-tests",
        "ANTHROPIC_BASE_URL=http://127.0.0.1:9",
    ]
