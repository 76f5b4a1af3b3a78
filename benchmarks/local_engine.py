"""The local engine on a labelled set, through the command line: what it decides, how often rightly, and how fast.

Run: python -m benchmarks.local_engine [--set DIR] [--keep DIR]
"""

import argparse
import json
import os
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from benchmarks.measuring import Usage, measure
from benchmarks.results import Row, Table
from benchmarks.service import PUBLISHED, ROOT, latest, write_job
from simulator.labels import read_rows
from simulator.matching import letters

Cell = tuple[str, str]  # subject, question id
NOT_STATED = "not stated"


def _percent(hits: Sequence[bool]) -> float | None:
    return 100 * sum(hits) / len(hits) if hits else None


def _cell(row: dict[str, Any]) -> Cell:
    return row["subject"], row["question_id"]


def _labels(split: Path) -> dict[Cell, str]:
    return {_cell(row): row["answer"] for row in read_rows(split / "labels.csv")}


def _quotes(rows: Sequence[dict[str, Any]]) -> dict[Cell, list[bytes]]:
    quotes = defaultdict(list)
    for row in rows:
        quotes[_cell(row)].append(letters(row["quote"]))
    return quotes


def _is_same_passage(labelled: bytes, cited: bytes) -> bool:
    """The passage holds the labelled quote, or is at least half of it."""
    return labelled in cited or (cited in labelled and 2 * len(cited) >= len(labelled))


def score(publication: Path, split: Path) -> Row:
    """A finding is decided if it has an answer, is `contested` or is `not_found`. Answerable: the label is stated."""
    labels = _labels(split)
    findings = {_cell(row): row for row in pq.read_table(publication / "findings.parquet").to_pylist()}
    unanswered = {"not_found": NOT_STATED, "contested": "conflicting"}
    given = {cell: findings[cell]["answer"] or unanswered.get(findings[cell]["status"]) for cell in labels}
    answerable = [cell for cell, label in labels.items() if label != NOT_STATED]
    expected = _quotes(read_rows(split / "evidence.csv"))
    cited = _quotes(pq.read_table(publication / "evidence.parquet").to_pylist())

    def right(status: str) -> list[bool]:
        return [given[cell] == label for cell, label in labels.items() if findings[cell]["status"] == status]

    return {
        "findings": len(labels),
        "decided %": _percent([answer is not None for answer in given.values()]),
        "decided, right %": _percent([answer == labels[cell] for cell, answer in given.items() if answer]),
        "supported": len(right("supported")),
        "supported, right %": _percent(right("supported")),
        "answerable, supported %": _percent([findings[cell]["status"] == "supported" for cell in answerable]),
        "not_found": len(right("not_found")),
        "not_found, right %": _percent(right("not_found")),
        "answerable, labelled passage cited %": _percent(
            [
                any(_is_same_passage(quote, passage) for quote in expected[cell] for passage in cited[cell])
                for cell in answerable
            ]
        ),
    }


def commonest_answer(train: Path, dev: Path) -> Row:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for (_, question), label in _labels(train).items():
        counts[question][label] += 1
    right = [counts[question].most_common(1)[0][0] == label for (_, question), label in _labels(dev).items()]
    return {"findings": len(right), "decided %": 100.0, "decided, right %": _percent(right)}


def _run(job: Path, *arguments: str) -> Usage:
    return measure([Path(sys.executable).with_name("citebatch"), "run", job, *arguments], os.environ, ok=PUBLISHED)


def _trial(directory: Path, dev: Path, examples: Path | None) -> Row:
    job = write_job(directory, dev / "documents", dev / "questions.csv")
    with job.open("a", encoding="utf-8") as file:
        file.write('engine = "local"\n' + (f"examples = {json.dumps(str(examples))}\n" if examples else ""))
    # A sample of one trains the models and downloads what is missing, which happen once for any number of documents.
    first, rest = _run(job, "--sample", "1"), _run(job)
    others = len(list((dev / "documents").iterdir())) - 1
    return score(latest(job), dev) | {
        "CPU s, first document": first.cpu_seconds,
        "CPU s, each other": rest.cpu_seconds / others,
        "wall s, each other": rest.wall_seconds / others,
    }


def run(labelled: Path, directory: Path) -> Table:
    train, dev = labelled / "train", labelled / "dev"
    table = Table(f"The local engine on {labelled.name}/dev")
    with table.row("examples from train") as row:
        row |= _trial(directory / "examples", dev, train)
    with table.row("no examples") as row:
        row |= _trial(directory / "none", dev, None)
    with table.row("each question's commonest answer") as row:
        row |= commonest_answer(train, dev)
    return table


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.local_engine", description=__doc__)
    default = ROOT.parent / "shared/data/contractnli"
    parser.add_argument("--set", type=Path, default=default, metavar="DIR", help="a labelled set with train/ and dev/")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="work in this new folder and leave it")
    options = parser.parse_args()
    if not all((options.set / split / "labels.csv").is_file() for split in ("train", "dev")):
        parser.error(f"{options.set} does not hold train/labels.csv and dev/labels.csv; give the set with --set")
    if options.keep and options.keep.exists():
        parser.error(f"--keep needs a new folder, and {options.keep} exists")
    with tempfile.TemporaryDirectory(prefix="citebatch-benchmark-") as scratch:
        table = run(options.set.absolute(), (options.keep or Path(scratch)).absolute())
    print(table.markdown())
    return 1 if table.failures else 0


if __name__ == "__main__":
    sys.exit(main())
