"""Short table rows through the simulator: peak memory by row count, the bill per row, and its prompt overhead.

Run it with `python -m benchmarks.table_rows`.
"""

import argparse
import json
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.results import Table
from benchmarks.service import Service, simulator

QUESTIONS = [
    {"id": "refund", "question": "Does the customer ask for a refund? [refund]", "type": "yes_no"},
    {"id": "delay", "question": "How late was the delivery? [delay]", "type": "number"},
    {"id": "carrier", "question": "Which carrier was used? [carrier]"},
]
CHARACTERS_PER_TOKEN = 2.5


def make_ticket_text(number: int) -> str:
    return (
        f"Hello, I am writing about order {number}, which reached our office well after the promised date. "
        f"The delay: {number % 30 + 1} days. I would like a refund: {'yes' if number % 2 else 'no'}. "
        "Please confirm by email that you have received this message."
    )


def measure_job(service: Service, row_count: int, directory: Path, settings: dict[str, bool]) -> dict[str, float]:
    texts = list(map(make_ticket_text, range(row_count)))
    pq.write_table(pa.table({"ticket": range(row_count), "body": texts}), directory / "tickets.parquet", 10_000)
    lines = ['documents = {table = "tickets.parquet", text = "body", id = "ticket"}', "daily_budget_usd = 1e6"]
    lines += [f"{key} = {json.dumps(value)}" for key, value in settings.items()]
    for question in QUESTIONS:
        lines += ["[[questions]]", *(f"{key} = {json.dumps(value)}" for key, value in question.items())]
    (directory / "job.toml").write_text("\n".join(lines), "utf-8")
    usage = service.run_job(directory / "job.toml")
    bill_usd = service.take_meter()["dollars"]
    requests = pq.read_table(directory / "reports/job/latest/requests.parquet").to_pandas()
    # Both default models price an output token at five input tokens, and a batch at half of real time.
    input_price = requests.model.map({"claude-sonnet-5-6": 1e-6, "claude-haiku-5-5": 0.05e-6})
    input_price = input_price.where(requests.batch_id.notna(), 2 * input_price)
    output_usd = (5 * input_price * requests.output_tokens).sum()
    text_tokens = sum(map(len, texts)) / row_count / CHARACTERS_PER_TOKEN
    text_usd = text_tokens * input_price[requests.stage != "check"].sum()
    return usage.columns() | {
        "requests": len(requests),
        "$ per 1,000 rows": 1000 * bill_usd / row_count,
        "% row text": 100 * text_usd / bill_usd,
        "% output": 100 * output_usd / bill_usd,
        "% prompt overhead": 100 * (bill_usd - text_usd - output_usd) / bill_usd,
    }


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.table_rows", description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000], metavar="N")
    parser.add_argument("--asks-only", action="store_true", help="turn off the check and the second read")
    options = parser.parse_args()
    settings = {"check": False, "second_read": False} if options.asks_only else {}
    table = Table(f"Rows of {len(make_ticket_text(0))} characters, {len(QUESTIONS)} questions, against the simulator")
    for row_count in options.rows:
        with simulator() as service, tempfile.TemporaryDirectory() as directory, table.row(f"{row_count:,}") as row:
            row |= measure_job(service, row_count, Path(directory), settings)
    print(table.markdown())
    return 1 if table.failures else 0


if __name__ == "__main__":
    raise SystemExit(main())
