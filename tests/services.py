"""A real Dask cluster and a real S3-compatible server, on loopback.

Import the fixtures that a test module needs: `from tests.services import dask_cluster, s3_bucket`.
"""

import os
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[1]


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


@contextmanager
def running(*arguments, log):
    with log.open("wb") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", *map(str, arguments)], cwd=REPOSITORY, stdout=output, stderr=output
        )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def logged(process, log, marker):
    """The rest of the line on which a server says that it is ready."""

    def look():
        assert process.poll() is None, log.read_text()
        rest, line_break, _ = log.read_text().partition(marker)[2].partition("\n")
        return line_break and rest.strip()

    return wait_until(look)


@dataclass
class Cluster:
    address: str
    scheduler: subprocess.Popen
    workers: list[subprocess.Popen]

    def kill_worker(self):
        """As a machine is lost: at once, and it does not come back."""
        worker = self.workers.pop()
        worker.kill()
        worker.wait()


@contextmanager
def start_cluster(directory, workers=2):
    """Its processes get the environment as it is now: to read from S3, ask for `s3_bucket` first."""
    pytest.importorskip("distributed")
    with ExitStack() as stack:

        def start(name, *arguments):
            log = directory / f"{name}.log"
            loopback = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
            return stack.enter_context(running("dask", *arguments, *loopback, log=log)), log

        scheduler, log = start("scheduler", "scheduler", "--port", 0)
        address = logged(scheduler, log, "Scheduler at:")
        options = ("--nthreads", 1, "--no-nanny", "--local-directory", directory)
        started = [start(f"worker-{number}", "worker", address, *options) for number in range(workers)]
        for process, log in started:
            logged(process, log, "Registered to:")
        yield Cluster(address, scheduler, [process for process, _ in started])


@pytest.fixture
def dask_cluster(tmp_path_factory):
    """A scheduler at `.address` with two workers of one thread, and `.kill_worker()`."""
    with start_cluster(tmp_path_factory.mktemp("dask")) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def s3_bucket(tmp_path_factory):
    """The URL of a bucket, `s3://name`, which a module's tests share: give each its own prefix.

    fsspec reaches it with no options, in this process and in any that it starts.
    """
    pytest.importorskip("moto")
    s3fs = pytest.importorskip("s3fs")
    directory = tmp_path_factory.mktemp("s3")
    log = directory / "server.log"
    with running("moto.server", "-H", "127.0.0.1", "-p", 0, log=log) as server, pytest.MonkeyPatch.context() as patch:
        endpoint = logged(server, log, "Running on")
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
            patch.delenv(name)
        for name, value in {
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": str(directory / "no-config"),
            "AWS_SHARED_CREDENTIALS_FILE": str(directory / "no-credentials"),
            "NO_PROXY": "127.0.0.1",
        }.items():
            patch.setenv(name, value)
        s3fs.S3FileSystem.clear_instance_cache()
        bucket = f"test-{uuid.uuid4().hex[:12]}"
        s3fs.S3FileSystem(endpoint_url=endpoint).mkdir(bucket)
        yield f"s3://{bucket}"
        s3fs.S3FileSystem.clear_instance_cache()
