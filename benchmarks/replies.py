"""Measures the prompts on replies that a model writes to files, through the product's parser and grading.

Run the same command after each round of replies. It replays the job from the start against the simulator, and either
writes the next round's requests or, once every request has a reply, prints the scores.
"""

import argparse
import json
import math
import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from unittest import mock

import pyarrow.parquet as pq

import pipeline
from benchmarks.replies_files import ReplyDirectory
from benchmarks.replies_scoring import format_details, format_scores, format_usage, score_findings
from pipeline.config.loading import load_job
from simulator import Request, SimClock, Simulator
from simulator.outcomes import Corrupted

WAITING_EXIT_CODE = 75


def parse_arguments(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.replies", description=__doc__)
    add = parser.add_argument
    add("dataset", type=Path, help="a directory with documents/, questions.csv and labels.csv")
    add("directory", type=Path, help="for requests/ and replies/; it never holds a label")
    add("--start", type=int, default=0, help="index of the first document, in name order")
    add("--count", type=int, default=20, help="number of documents")
    add("--max-bytes", type=int, default=sys.maxsize, help="skip larger documents")
    add("--examples", type=Path, metavar="DIR", help="labelled documents for send_examples")
    add("--no-second-read", action="store_true")
    add("--no-check", action="store_true")
    add("--details", action="store_true", help="list the findings that are undecided or wrong, with their labels")
    return parser.parse_args(arguments)


def write_job(options: argparse.Namespace, job_directory: Path) -> Path:
    paths = [p for p in sorted((options.dataset / "documents").iterdir()) if p.stat().st_size <= options.max_bytes]
    (job_directory / "documents").mkdir()
    for path in paths[options.start : options.start + options.count]:
        shutil.copyfile(path, job_directory / "documents" / path.name)
    settings = {
        "documents": "documents",
        "questions": str((options.dataset / "questions.csv").absolute()),
        "output": "output",
        "daily_budget_usd": 1_000_000,
        "second_read": not options.no_second_read,
        "check": not options.no_check,
    }
    if options.examples:
        settings |= {"examples": str(options.examples.absolute()), "send_examples": True}
    job_path = job_directory / "job.toml"
    job_path.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items()), "utf-8")
    return job_path


def replay_job(job_path: Path, replies: ReplyDirectory) -> Simulator:
    """Run the job until a batch holds a request without a reply. Such a batch never ends."""

    def replace_reply(request: Request) -> Corrupted:
        blocks = replies.get_reply(request) or []
        return Corrupted(lambda _: blocks)

    clock = SimClock()
    service = Simulator(
        clock=clock, item_faults=[replace_reply], batch_seconds=lambda _: math.inf if replies.unanswered else 0
    )
    with service, mock.patch.dict(os.environ):
        for name in [name for name in os.environ if name.startswith("ANTHROPIC_")]:
            del os.environ[name]
        os.environ.update(ANTHROPIC_BASE_URL=service.url, ANTHROPIC_API_KEY="sk-dummy-key", NO_PROXY="127.0.0.1")
        while pipeline.run(job_path, wait=False, clock=clock).exit_code == WAITING_EXIT_CODE and not replies.unanswered:
            clock.advance(60)
    return service


def main(arguments: Sequence[str] | None = None) -> int:
    options = parse_arguments(arguments)
    replies = ReplyDirectory(options.directory)
    with tempfile.TemporaryDirectory(prefix="citebatch-replies-") as job_directory:
        job_path = write_job(options, Path(job_directory))
        service = replay_job(job_path, replies)
        if replies.unanswered:
            print(
                f"{len(replies.unanswered)} requests need a file of the same name in {options.directory / 'replies'}:"
            )
            print(*sorted(replies.unanswered), sep="\n")
            return WAITING_EXIT_CODE
        rows = pq.read_table(job_path.parent / "output" / "latest" / "findings.parquet").to_pylist()
        findings = score_findings(rows, load_job(job_path).questions, options.dataset / "labels.csv")
    document_count = len({row["subject"] for row in rows})
    print(f"Model-written replies for {document_count} documents.\n", *format_scores(findings), "", sep="\n")
    print(*format_usage(service.billed, document_count), sep="\n")
    if options.details:
        print("", *format_details(findings), sep="\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
