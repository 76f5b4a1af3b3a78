"""CPU time and peak memory on distinct texts, beside the plain script and two libraries for batches."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks.corpora import distinct_texts
from benchmarks.measuring import RunFailed, Usage
from benchmarks.peers import PEERS, Peer
from benchmarks.results import Table
from benchmarks.service import STAGES_OFF, latest, simulator, write_job

PLAIN = "plain script"
Contender = Callable[[Path, Path], tuple[Usage, Path]]  # from documents and a folder to a table of quotes


def run(options: Namespace, work: Path) -> Iterator[Table]:
    labelled, count = options.data / "cuad/dev", options.size or 2000
    questions = labelled / "questions.csv"
    distinct_texts(labelled, documents := work / "documents", range(count))
    distinct_texts(labelled, warm_up := work / "warm-up", range(1))
    kilobytes = sum(path.stat().st_size for path in documents.iterdir()) / count / 1000
    table = Table(f"CPU and memory: {count:,} texts of {kilobytes:.0f} KB")

    def plain(documents: Path, directory: Path) -> tuple[Usage, Path]:
        out = directory.with_suffix(".parquet")
        return service.plain_script(options.plain_script, documents, questions, out), out

    def citebatch(keys: dict[str, bool], documents: Path, directory: Path) -> tuple[Usage, Path]:
        job = write_job(directory, documents, questions, **keys)
        return service.run_job(job), latest(job) / "evidence.parquet"

    def peer(which: Peer, documents: Path, directory: Path) -> tuple[Usage, Path]:
        python = which.install(options.peers_in, options.python312)
        return which.run(python, service, documents, questions, directory)

    contenders: dict[str, Contender] = {
        PLAIN: plain,
        "citebatch, no check or second read": partial(citebatch, STAGES_OFF),
        "citebatch": partial(citebatch, {}),
        "citebatch, summary too": partial(citebatch, {"summary": True}),
        **{PEERS[name].title: partial(peer, PEERS[name]) for name in options.peers},
    }
    with simulator(labelled) as service:
        for number, (name, contender) in enumerate(contenders.items()):
            with table.row(name) as row:
                contender(warm_up, work / f"warm-up-{number}")  # so that nobody pays for compiling or a cold disk
                service.take_meter()
                usage, quotes = contender(documents, work / f"run-{number}")
                requests = service.take_meter()["requests"]
                if requests < count:
                    raise RunFailed(f"only {requests} requests succeeded, for {count} documents")
                row |= usage.columns() | {"requests": requests, "quotes": pq.read_metadata(quotes).num_rows}
    table.add_ratio("CPU × plain", "CPU s", PLAIN)
    table.add_ratio("memory × plain", "peak MiB", PLAIN)
    yield table
