"""The modelled bill on real PDFs beside the plain script's, and what comes through for it."""

import json
from argparse import Namespace
from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any

from benchmarks import fidelity
from benchmarks.corpora import first_documents
from benchmarks.results import Row, Table
from benchmarks.service import STAGES_OFF, WITH_THINKING, WITHOUT_THINKING, latest, simulator, write_job

PLAIN, DEFAULT, BARE = "plain script", "citebatch", "citebatch, no check or second read"
UNCALIBRATED: dict[str, bool | str] = {"screen": True, "max_disagreement": "100%"}
JOBS: dict[str, dict[str, Mapping[str, bool | str]]] = {
    "cuad_pdf": {DEFAULT: {}, "citebatch, screen with no sample": UNCALIBRATED, BARE: STAGES_OFF},
    "contractnli_pdf": {DEFAULT: {}},
}


def run(options: Namespace, work: Path) -> Iterator[Table]:
    for (set_name, jobs), is_thinking in product(JOBS.items(), (True, False)):
        labelled, name = options.data / set_name / "dev", f"{set_name} {'with' if is_thinking else 'without'} thinking"
        questions = labelled / "questions.csv"
        documents = first_documents(labelled, work / name / "documents", options.size)
        about = f"{name}, {len(list(documents.iterdir()))} PDFs"
        bills, through = Table(f"Modelled bill: {about}"), Table(f"Labels and quotes that come through: {about}")
        with simulator(labelled, WITH_THINKING if is_thinking else WITHOUT_THINKING) as service:
            with bills.row(PLAIN) as row:
                service.plain_script(options.plain_script, documents, questions, out := work / name / "plain.parquet")
                row |= _billed(service.take_meter())
                through.rows[PLAIN] = fidelity.plain_answers_through(out, labelled, documents)
            for number, (variant, keys) in enumerate(jobs.items()):
                service.take_meter()
                with bills.row(variant) as row:
                    job = write_job(work / name / f"job-{number}", documents, questions, **keys)
                    planned = json.loads(service.citebatch("plan", job, "--json").stdout)["input_tokens"]
                    service.run_job(job)
                    row |= _billed(service.take_meter())
                    row["planned ÷ billed input"] = planned / row["input tokens"]
                    through.rows[variant] = fidelity.answers_through(
                        latest(job) / "findings.parquet", labelled, documents
                    )
                    through.rows[variant] |= fidelity.quotes_on_their_pages(latest(job) / "evidence.parquet", documents)
        bills.add_ratio("times cheaper than plain", "dollars", PLAIN, inverse=True)
        bills.add_ratio("× no check or second read", "dollars", BARE)
        yield bills
        yield through


def _billed(meter: dict[str, Any]) -> Row:
    names = ("dollars", "requests", "realtime_requests", "input_tokens", "output_tokens")
    return {name.replace("_", " "): meter[name] for name in names}
