"""Without an extra, the job stops before it spends anything, and says what to install."""

import subprocess
import sys

import pytest

WITHOUT_EXTRAS = "import sys; sys.modules.update(distributed=None, s3fs=None); from pipeline.cli import main; main()"


@pytest.mark.parametrize(
    ("key", "value", "extra"),
    [
        ("cluster", "tcp://127.0.0.1:0", "cluster"),
        ("documents", "s3://bucket/documents", "s3"),
        ("output", "s3://bucket/reports", "s3"),
    ],
)
def test_a_missing_extra_is_named(project, service, key, value, extra):
    project.with_policies(1).configure(**{key: value})

    result = subprocess.run([sys.executable, "-c", WITHOUT_EXTRAS, "run", project.path], capture_output=True, text=True)

    assert result.returncode == 2
    assert "pip install" in result.stderr
    assert f"[{extra}]" in result.stderr
    assert not service.received
