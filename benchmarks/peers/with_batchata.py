"""Usage: with_batchata.py DOCUMENTS QUESTIONS_CSV OUT_PARQUET MODEL"""

import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from batchata import Batch
from peer_prompt import MAX_TOKENS, prompt_for


def main(documents: str, questions_csv: str, out: str, model: str) -> None:
    prompt = prompt_for(questions_csv)
    batch = Batch(results_dir=str(Path(out).with_name("results")))
    batch.set_default_params(model=model, max_tokens=MAX_TOKENS)
    for path in sorted(Path(documents).iterdir()):
        batch.add_job(file=path, prompt=prompt, enable_citations=True)
    names = {job.id: job.file.name for job in batch.jobs}
    rows = [
        {"document": names[result.job_id], "quote": citation.text}
        for result in batch.run().results()["completed"]
        for citation in result.citations or ()
    ]
    pq.write_table(pa.Table.from_pylist(rows), out)


if __name__ == "__main__":
    main(*sys.argv[1:])
