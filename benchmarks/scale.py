"""Every command on collections of growing size, and one run of more documents than a batch holds."""

import shutil
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks.corpora import copy_labels, distinct_texts, short_texts
from benchmarks.measuring import measure
from benchmarks.results import Table
from benchmarks.service import Service, latest, simulator, write_job

SIZES, SHORT_DOCUMENTS = (30, 2000, 20_000), 120_000
INCREMENTAL_SIZES = (100, 10_000)
_LOAD = "import sys, pipeline; tables = pipeline.load(sys.argv[1]); [tables[name] for name in tables]"


def run(options: Namespace, work: Path) -> Iterator[Table]:
    labelled = options.data / "cuad/dev"
    sizes = options.sizes or ([options.size] if options.size else SIZES)
    growth = Table("A first run, by number of texts")
    with simulator(labelled) as service:
        for size in sizes:
            table = _every_command(service, labelled, size, work / str(size))
            if "run" in table.rows:
                growth.rows[f"{size:,}"] = dict(table.rows["run"])
            if not options.keep:
                shutil.rmtree(work / str(size))
            yield table
    if len(sizes) > 1:
        growth.add_ratio(f"CPU × {sizes[-2]:,}", "CPU s", f"{sizes[-2]:,}")
        growth.add_ratio(f"memory × {sizes[-2]:,}", "peak MiB", f"{sizes[-2]:,}")
        yield growth


def _every_command(service: Service, labelled: Path, size: int, work: Path) -> Table:
    table, documents = Table(f"Every command: {size:,} texts"), work / "documents"
    originals = distinct_texts(labelled, documents, range(size))
    labels, first = copy_labels(labelled, originals, work / "labels.csv"), next(iter(originals))
    job = write_job(work / "job", documents, labelled / "questions.csv")

    def command(name: str, *arguments: str | Path) -> None:
        with table.row(name) as row:
            row |= service.citebatch(name, *arguments).columns()

    def run_job(name: str) -> None:
        with table.row(name) as row:
            service.take_meter()
            row |= service.run_job(job).columns() | {"requests": service.take_meter()["requests"]}

    command("--help")
    command("init", work / "starter")
    command("read", documents / first)
    # On a job of its own, so that the first run is not spared any reading.
    command("plan", write_job(work / "planned", documents, labelled / "questions.csv"))
    run_job("run")
    if "run" in table.failures:
        return table
    run_job("run, nothing to do")
    distinct_texts(labelled, documents, range(size, size + 1))
    run_job("run, one document added")
    with table.row("pipeline.load, all tables") as row:
        row |= measure([sys.executable, "-c", _LOAD, latest(job)], service.environment()).columns()
    finding = next(pq.ParquetFile(latest(job) / "findings.parquet").iter_batches(1, columns=["finding_id"]))
    command("status", job)
    command("trace", job, finding[0][0].as_py())
    command("verify", job)
    command("eval", job, "--labels", labels)
    command("highlight", job, work / "highlighted")
    command("export", job, "--memo", work / "memo.docx", "--follow-ups", work / "follow-ups")
    command("audit", job)
    command("review", job, latest(job) / "findings.xlsx")
    command("cancel", job)
    (documents / first).unlink()
    command("forget", job, first)
    return table


def run_incremental(options: Namespace, work: Path) -> Iterator[Table]:
    """One document is added to a finished job. That also turns every earlier finding's `change` from new to same."""
    labelled, sizes = options.data / "cuad/dev", options.sizes or INCREMENTAL_SIZES
    table = Table("One document added, by number of texts")
    with simulator(labelled) as service:
        for size in sizes:
            documents = work / str(size) / "documents"
            with table.row(f"{size:,}") as row:
                distinct_texts(labelled, documents, range(size))
                job = write_job(work / str(size) / "job", documents, labelled / "questions.csv")
                service.run_job(job)
                distinct_texts(labelled, documents, range(size, size + 1))
                row |= service.run_job(job).columns()
    table.add_ratio(f"CPU × {sizes[0]:,}", "CPU s", f"{sizes[0]:,}")
    yield table


def run_short(options: Namespace, work: Path) -> Iterator[Table]:
    count = options.size or SHORT_DOCUMENTS
    table = Table(f"One run: {count:,} short documents")
    questions = short_texts(documents := work / "documents", count)
    with simulator() as service, table.row("run") as row:
        job = write_job(work / "job", documents, questions)
        row |= service.run_job(job).columns()
        meter = service.take_meter()
        findings = pq.read_metadata(latest(job) / "findings.parquet").num_rows
        row |= {"requests": meter["requests"], "batches": meter["batches"], "findings": findings}
    yield table
