"""The modelled bill of `screen` beside the default's, and its disagreement with a full read, on many contracts."""

import json
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks.corpora import distinct_texts
from benchmarks.results import Row, Table
from benchmarks.service import WITH_THINKING, WITHOUT_THINKING, latest, simulator, write_job

DEFAULT = "citebatch"
WEAK_QUESTIONS = ("anti_assignment", "audit_rights", "non_compete")  # answered in 74%, 43% and 24% of contracts
_GOOD_MODEL = ["--miss-rate", "0.015", "--inferred-rate", "0.15"]
_WEAK_MODEL = [*_GOOD_MODEL, *(word for name in WEAK_QUESTIONS for word in ("--question-miss-rate", name, "0.45"))]
_RUNS = {DEFAULT: (False, _GOOD_MODEL), "screen; 1.5% missed, 15% inferred": (True, _GOOD_MODEL)}
_WEAK_RUNS = {"screen; also 45% missed on three questions": (True, _WEAK_MODEL)}

type Answers = dict[tuple[str, str], str]
type Runs = Mapping[str, tuple[bool, Sequence[str]]]  # by row name: `screen`, and the simulator's error options


def run(options: Namespace, work: Path) -> Iterator[Table]:
    labelled, count = options.data / "cuad/dev", options.size or 2000
    distinct_texts(labelled, documents := work / "documents", range(count))
    for name, thinking, runs in (("with", WITH_THINKING, _RUNS | _WEAK_RUNS), ("without", WITHOUT_THINKING, _RUNS)):
        table = Table(f"Cascade, {name} thinking: {count:,} contracts")
        _measure_runs(table, runs, thinking, labelled, documents, work / name)
        table.add_ratio("times cheaper than the default", "dollars", DEFAULT, inverse=True)
        yield table


def _measure_runs(
    table: Table, runs: Runs, thinking: Sequence[str], labelled: Path, documents: Path, work: Path
) -> None:
    reference = None
    for number, (name, (screen, model_errors)) in enumerate(runs.items()):
        with simulator(labelled, [*thinking, *model_errors]) as service, table.row(name) as row:
            job = write_job(work / f"job-{number}", documents, labelled / "questions.csv", screen=screen)
            service.run_job(job)
            row["dollars"] = service.take_meter()["dollars"]
            answers = _load_answers(latest(job))
            reference = reference or answers
            row["disagreement %"] = _compute_disagreement(reference, answers)
            row["on the three %"] = _compute_disagreement(reference, answers, WEAK_QUESTIONS)
            row |= _describe_calibration(latest(job))


def _load_answers(output: Path) -> Answers:
    rows = pq.read_table(output / "findings.parquet", columns=["subject", "question_id", "answer"]).to_pylist()
    return {(row["subject"], row["question_id"]): row["answer"] for row in rows if row["answer"] is not None}


def _compute_disagreement(reference: Answers, answers: Answers, question_ids: Sequence[str] = ()) -> float:
    keys = [key for key in reference if not question_ids or key[1] in question_ids]
    return 100 * sum(answers.get(key) != reference[key] for key in keys) / len(keys)


def _describe_calibration(output: Path) -> Row:
    report = json.loads((output / "manifest.json").read_text("utf-8"))["cascade"]
    if not report or report["upper_bound"] is None:
        return {}
    routes = Counter(question["route"] for question in report["questions"])
    return {"reported bound %": 100 * report["upper_bound"], "questions read in full": routes["full"]}
