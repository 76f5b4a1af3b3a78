"""The embedding model's way onto the machine, in new processes and against a hub on loopback."""

import hashlib
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import hf_hub_download

from pipeline.engines.local.embedding import FILES, REPOSITORY, REVISION
from pipeline.engines.local.identity import EMBEDDING_VARIABLE
from tests.local.vendors import document, teach

YES = "Customer data is encrypted at rest in our storage cluster."
PATHS = {f"/{REPOSITORY}/resolve/{REVISION}/{name}": name for name in FILES}
# Loaded by every Python process of a run, its workers included.
WATCH = """
import os, sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo"):
        address = arguments[:2] if event == "socket.getaddrinfo" else arguments[1]
        if isinstance(address, tuple):
            with open(os.path.join(os.path.dirname(__file__), "addresses"), "a") as log:
                print(*address[:2], sep=":", file=log)

sys.addaudithook(watch)
"""


class HubHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, str(self.headers)))
        found = self.server.directory and self.path in PATHS
        content = (self.server.directory / PATHS[self.path]).read_bytes() if found else b""
        self.send_response(200 if found else 403)
        self.send_header("X-Repo-Commit", REVISION)
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    do_HEAD = do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    """Refuses everything until it is given a folder."""
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.directory, server.requests, server.address = None, [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def model_directory(tmp_path, embedding_model):
    if own := os.environ.get(EMBEDDING_VARIABLE):
        return shutil.copytree(own, tmp_path / "model")
    (tmp_path / "model/onnx").mkdir(parents=True)
    for name in FILES:
        shutil.copyfile(hf_hub_download(REPOSITORY, name, revision=REVISION), tmp_path / "model" / name)
    return tmp_path / "model"


@pytest.fixture
def run(local, hub, tmp_path):
    """Runs the job on a machine that has no model and no key. Gives the process and the addresses that it used."""
    (tmp_path / "sitecustomize.py").write_text(WATCH, encoding="utf-8")
    log = tmp_path / "addresses"
    dropped = ("HF_", "HUGGINGFACE_", "ANTHROPIC_API_KEY", EMBEDDING_VARIABLE)
    env = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    env |= {"HF_HOME": str(tmp_path / "hub"), "HF_ENDPOINT": f"http://{hub.address}", "PYTHONPATH": str(tmp_path)}
    env |= {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}

    def run(**variables):
        log.write_text("")
        command = [sys.executable, "-m", "pipeline", "run", local.path]
        done = subprocess.run(command, env=env | variables, capture_output=True, text=True, check=False)
        return done, set(log.read_text().split())

    return run


def test_nothing_leaves_the_machine_but_one_request_for_the_model(local, hub, run, model_directory):
    hub.directory = model_directory
    teach(local).write("zanzibar.md", document(YES, "The project is called Zanzibar."))

    first, addresses = run()

    assert first.returncode == 0, first.stderr
    assert addresses == {hub.address}
    assert {path for path, _ in hub.requests} == set(PATHS)
    assert not [headers for _, headers in hub.requests if "zanzibar" in headers.lower() or "Content-Length" in headers]

    local.write("later.md", document(YES, seed=1))
    second, addresses = run()

    assert (second.returncode, addresses) == (0, set())
    assert local.findings()["later.md", "encrypted"]["answer"] == "yes"


def test_a_failed_download_names_the_fix_and_the_fix_works(local, run, model_directory):
    local.write("a.md", document(YES))

    refused, _ = run()

    assert refused.returncode == 1
    assert f"Run once with access to huggingface.co, or set {EMBEDDING_VARIABLE} to a folder" in refused.stderr
    assert "Traceback" not in refused.stderr
    assert not (local.output / "latest").exists()

    fixed, addresses = run(**{EMBEDDING_VARIABLE: str(model_directory)})

    assert (fixed.returncode, addresses) == (0, set())
    assert any(YES in row["quote"] for row in local.table("evidence"))


@pytest.mark.parametrize("name", FILES)
def test_a_directory_with_a_damaged_model_is_named(local, model_directory, monkeypatch, name):
    (model_directory / name).write_text("<html>Sign in to continue</html>")
    monkeypatch.setenv(EMBEDDING_VARIABLE, str(model_directory))

    error = str(local.write("a.md", document(YES)).cli("run", expect=1))

    assert f"The embedding model in {model_directory} could not be loaded" in error
