"""The benchmarks' instruments, which must not flatter the product."""

import os
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from benchmarks import fidelity
from benchmarks.corpora import distinct_texts, write_csv
from benchmarks.measuring import RunFailed, measure
from benchmarks.service import Service
from tests.simulator.wire import pdf_bytes

WORKER = "import time\nheld = b'x' * 2**26\nwhile time.process_time() < 0.3: pass\nprint(flush=True)\ninput()"
PARENT = f"""
import subprocess, sys, time
workers = [subprocess.Popen([sys.executable, "-c", {WORKER!r}], stdin=-1, stdout=-1) for _ in range(2)]
for worker in workers: worker.stdout.readline()
time.sleep(1)
"""


def parquet(path, rows):
    pq.write_table(pa.Table.from_pylist(rows), path)
    return path


def test_workers_that_nobody_waits_for_count_in_cpu_and_memory():
    usage = measure([sys.executable, "-c", PARENT], os.environ)
    assert usage.cpu_seconds > 0.5
    assert usage.peak_mib > 128


def test_a_failed_command_is_a_failure_and_not_a_figure():
    with pytest.raises(RunFailed, match="exit 1: broken"):
        measure([sys.executable, "-c", "raise SystemExit('broken')"], os.environ)


def test_no_real_credential_reaches_a_measured_program(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "made-up")
    environment = Service("http://127.0.0.1:1").environment()
    assert {name: value for name, value in environment.items() if name.startswith("ANTHROPIC_")} == {
        "ANTHROPIC_BASE_URL": "http://127.0.0.1:1",
        "ANTHROPIC_API_KEY": "sk-dummy-key",
    }


def test_copies_of_one_text_all_differ(tmp_path):
    (tmp_path / "documents").mkdir()
    (tmp_path / "documents/a.txt").write_text("Terms.")
    distinct_texts(tmp_path, tmp_path / "copies", range(5))
    assert len({path.read_text() for path in (tmp_path / "copies").iterdir()}) == 5


def test_a_quote_that_names_the_wrong_page_is_a_miss(tmp_path):
    (tmp_path / "a.pdf").write_bytes(pdf_bytes("Fees are due in 30 days.", "Either party may end this."))
    quote = {"document": "a.pdf", "quote": "Either party may end this.", "ocr": False}
    rows = [quote | {"evidence_id": f"e{page}", "page": page, "page_end": page} for page in (1, 2)]
    found = fidelity.quotes_on_their_pages(parquet(tmp_path / "evidence.parquet", rows), tmp_path)
    assert (found["on page, every letter %"], found["on page, most of it %"]) == (50, 50)


def test_a_wrong_missing_or_failed_finding_has_not_come_through(tmp_path):
    (tmp_path / "a.pdf").touch()
    labels = {"list": "A|B", "wrong": "yes", "lost": "no", "failed": "not stated", "silent": "not stated"}
    write_csv(tmp_path / "labels.csv", ("subject", "question_id", "answer"), [("a.pdf", *x) for x in labels.items()])
    found = [("list", "supported", "b | a"), ("wrong", "supported", "no"), ("failed", "failed", None)]
    found += [("silent", "not_found", None)]
    rows = [{"subject": "a.pdf", "question_id": id, "status": status, "answer": answer} for id, status, answer in found]
    through = fidelity.answers_through(parquet(tmp_path / "findings.parquet", rows), tmp_path, tmp_path)
    assert through == {"stated labels through %": pytest.approx(100 / 3), "all labels through %": 40}
