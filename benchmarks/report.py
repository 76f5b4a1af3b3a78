"""The latency of `citebatch serve` and the cost of report.html, on a synthetic publication with 41 questions.

    python -m benchmarks.report 20000

Twenty generated PDFs run through the simulator, and their tables are replicated to the requested size. Only those
twenty can be opened, and they head the queue. The job lock is held throughout, as during a run, so that no
publication replaces the synthetic one. Latencies are wall-clock times in headless Chromium, up to the next frame.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import batched
from pathlib import Path
from statistics import median

import psutil
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from playwright.sync_api import Browser, Page
from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import Paragraph, SimpleDocTemplate

import pipeline
from pipeline.application.job_lock import acquire_job_lock
from pipeline.config.loading import load_job
from pipeline.domain.job import Job
from pipeline.publish.exporter import ExportContext
from pipeline.publish.fragments import FragmentCache
from pipeline.publish.location import encode_manifest, read_manifest
from pipeline.publish.report.writer import ReportExporter
from pipeline.publish.run_reader import RunReader
from simulator import SimClock, Simulator
from tests.web.browser import launch_chromium

TEMPLATE_COUNT = 20
STEP_COUNT = 11
TYPES = ["yes_no"] * 5 + ["number", "date", "text"]
QUESTIONS = [
    {"id": f"clause_{number}", "question": f"What is [clause {number}]?", "type": TYPES[number % len(TYPES)]}
    | ({"expect": "yes", "severity": "high"} if number % len(TYPES) < 2 else {})
    for number in range(41)
]
FILTERS = [
    "outcome=fail",
    "status=not_found",
    "outcome=pass&severity=high&sort=-score",
    "min.clause_5=30&max.clause_5=90&unit.clause_5=days",
    "min.clause_6=2020-01-01&sort=answer.clause_6",
    "is.clause_0=yes&sort=answer.clause_7",
    "question=clause_7",
]
SEARCHES = ["q=days", "q=2019", "q=claus*", "q=clause_7", "q=%22contract+000003%22"]
# Runs `action`, and returns the seconds until the frame after `condition` holds.
TIME_ACTION = """async () => {{
    const start = performance.now(), select = (selector) => document.querySelector(selector);
    {action};
    while (!({condition})) {{
        if (performance.now() - start > 30000) throw new Error(`Timed out at ${{location.hash}}`);
        await new Promise((resolve) => setTimeout(resolve, 2));
    }}
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return (performance.now() - start) / 1000;
}}"""
PRESS_KEY = "document.body.dispatchEvent(new KeyboardEvent('keydown', {{ key: '{}', bubbles: true }}))"
IS_PAGE_SHOWN = "select('[aria-busy=false] .region.current')?.parentNode.querySelector('img').complete"


def write_contracts(directory: Path) -> None:
    directory.mkdir()
    generator = random.Random(1)
    words = ["".join(generator.choices("etaoinshrdlucm", k=generator.randint(2, 9))) for _ in range(3000)]

    def generate_text(word_count: int) -> str:
        return " ".join(generator.choices(words, k=word_count)).capitalize()

    for number in range(TEMPLATE_COUNT):
        paragraphs = []
        for clause, question in enumerate(QUESTIONS):
            paragraphs += [f"{generate_text(40)}." for _ in range(4)]
            answers = {
                "yes_no": generator.choice(["yes", "yes", "no"]),
                "number": f"{generator.randint(1, 365)} days",
                "date": f"{generator.randint(2012, 2026)}-03-01",
                "text": generate_text(6),
            }
            if generator.random() < 0.55:
                paragraphs.append(f"{generate_text(45)} under clause {clause}: {answers[question['type']]}.")
        style = ParagraphStyle("body", fontSize=10, leading=13, spaceAfter=8)
        document = SimpleDocTemplate(str(directory / f"contract-000000-{number:02}.pdf"))
        document.build([Paragraph(paragraph, style) for paragraph in paragraphs])


def write_job(directory: Path) -> Path:
    write_contracts(directory / "documents")
    lines = ['documents = "documents"', "second_read = false"]
    for question in QUESTIONS:
        lines += ["[[questions]]", *(f"{key} = {json.dumps(value)}" for key, value in question.items())]
    path = directory / "job.toml"
    path.write_text("\n".join(lines), encoding="utf-8")
    return path


def replicate_table(table: pa.Table, copy_number: int) -> pa.Table:
    for position, name in enumerate(table.column_names):
        column = table[name]
        if name in ("subject", "document"):
            column = pc.replace_substring(column, "000000", f"{copy_number:06}")
        elif name in ("finding_id", "claim_id", "evidence_id"):
            column = pc.binary_join_element_wise(column, str(copy_number), "")
        elif name == "answer":
            is_free_text = pc.greater(pc.utf8_length(column), 12)
            column = pc.if_else(is_free_text, pc.binary_join_element_wise(column, str(copy_number), " "), column)
        table = table.set_column(position, name, column)
    return table


def enlarge_publication(job: Job, copy_count: int) -> tuple[float, Path]:
    """Return the CPU seconds of the report exporter when every fragment is cached, and the report's path."""
    manifest = read_manifest(job.output)
    assert manifest is not None
    directory = Path(job.output, "runs", manifest["run_id"])
    reader = RunReader(directory, manifest)
    (partition,) = reader.iter_partitions(FragmentCache(job.state.parent), excluded_subject="")
    for name in ("findings", "evidence", "gaps", "documents", "subjects"):
        path = directory / f"{name}.parquet"
        template = pq.read_table(path).combine_chunks()
        with pq.ParquetWriter(path, template.schema, compression="zstd") as writer:
            for numbers in batched(range(copy_count), 25, strict=False):
                writer.write_table(pa.concat_tables(replicate_table(template, n) if n else template for n in numbers))
        manifest["files"][path.name] |= {"bytes": path.stat().st_size, "rows": len(template) * copy_count}
    manifest["subjects"] *= copy_count
    manifest["findings"] *= copy_count
    for path in (directory / "manifest.json", Path(job.output, "latest.json")):
        path.write_bytes(encode_manifest(manifest))

    context = ExportContext(
        directory=directory, output=job.output, header=manifest, schemas=reader.schemas, summaries=[], confidences={}
    )
    started_at = time.process_time()
    exporter = ReportExporter(context)
    for _ in range(copy_count):
        exporter.add_partition(partition)
    exporter.finish(manifest, [])
    return time.process_time() - started_at, directory / "report.html"


def time_action(page: Page, action: str, condition: str) -> float:
    return float(page.evaluate(TIME_ACTION.format(action=action, condition=condition)))


def time_first_screen(browser: Browser, url: str, selector: str) -> tuple[Page, float]:
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.add_init_script("if (location.host) localStorage.setItem('citebatch.reviewer', 'benchmark')")
    page.goto(url, wait_until="commit")
    page.wait_for_selector(selector, timeout=120_000)
    return page, page.evaluate("performance.now() / 1000")


def time_filters(page: Page, queries: Sequence[str]) -> float:
    time_action(page, "location.hash = '#/grid'", "select('.answer-cell')")
    action = "select('.match-count').replaceChildren(); location.hash = '#/grid?{}'"
    condition = "select('.match-count').textContent && select('.answer-cell')"
    return median(time_action(page, action.format(query), condition) for query in queries)


def measure_server(browser: Browser, job: Job) -> dict[str, float]:
    command = [sys.executable, "-m", "pipeline", "serve", str(job.path), "--json", "--no-browser", "--port", "0"]
    started_at = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout is not None
            url = json.loads(process.stdout.readline())["url"]
            figures = {"start_s": time.perf_counter() - started_at}
            page, figures["first_screen_s"] = time_first_screen(browser, url, ".tile")
            figures |= {"filter_s": time_filters(page, FILTERS), "search_s": time_filters(page, SEARCHES)}
            figures["first_finding_s"] = time_action(page, "location.hash = '#/review'", IS_PAGE_SHOWN)
            for name, pause_ms in (("next_finding_s", 700), ("next_finding_without_pause_s", 0)):
                action = f"const hash = location.hash; {PRESS_KEY.format('j')}"
                seconds = []
                for _ in range(STEP_COUNT):
                    page.wait_for_timeout(pause_ms)
                    seconds.append(time_action(page, action, f"location.hash !== hash && {IS_PAGE_SHOWN}"))
                figures[name] = median(seconds)
            seconds = []
            for _ in range(STEP_COUNT):
                time_action(page, "", IS_PAGE_SHOWN)
                page.wait_for_timeout(700)
                action = f"select('.save-status').replaceChildren(); {PRESS_KEY.format('a')}"
                seconds.append(time_action(page, action, "select('.saved')"))
            page.close()
            return figures | {"decision_s": median(seconds), "load_average": psutil.getloadavg()[0]}
        finally:
            process.kill()


def measure_size(subject_count: int, directory: Path) -> dict[str, float]:
    job_path = write_job(directory)
    with Simulator(clock=SimClock()) as service:
        os.environ.update(ANTHROPIC_BASE_URL=service.url, ANTHROPIC_API_KEY="sk-dummy-key")
        pipeline.run(job_path, clock=service.clock)
    job, copy_count = load_job(job_path), max(1, subject_count // TEMPLATE_COUNT)
    exporter_seconds, report_path = enlarge_publication(job, copy_count)
    with acquire_job_lock(job) as ledger, launch_chromium() as browser:
        templates = [ledger.subjects.get(name) for name in ledger.subjects.names()]
        names = ((subject, f"{copy:06}") for copy in range(1, copy_count) for subject in templates)
        ledger.subjects.put([replace(subject, name=subject.name.replace("000000", copy)) for subject, copy in names])
        figures = measure_server(browser, job)
        page, figures["report_first_screen_s"] = time_first_screen(browser, report_path.as_uri(), ".tile")
        figures["report_filter_s"] = time_filters(page, FILTERS)
    return figures | {"report_mb": report_path.stat().st_size / 1e6, "report_cpu_s": exporter_seconds}


def main(subject_counts: Sequence[int]) -> None:
    for subject_count in subject_counts:
        with tempfile.TemporaryDirectory() as directory:
            figures = measure_size(subject_count, Path(directory))
        print(f"{subject_count:,} subjects:", ", ".join(f"{name} {value:.3f}" for name, value in figures.items()))


if __name__ == "__main__":
    main([int(argument) for argument in sys.argv[1:]] or [20_000])
