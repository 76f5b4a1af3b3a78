"""CPU time of findings.xlsx in a first publication and after one added subject, and of other XLSX writers.

Run: python -m benchmarks.workbook [SUBJECTS]. XlsxWriter and rustpy-xlsxwriter are measured if they are installed.
"""

import random
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest.mock import patch

from pipeline.application.publishing import publish_if_changed
from pipeline.domain import ids, rows
from pipeline.domain.documents import Subject
from pipeline.domain.job import Job
from pipeline.domain.publication_status import EngineProfile, PublicationStatus
from pipeline.domain.questions import Question
from pipeline.ledger import Ledger
from pipeline.ledger.subjects import State
from pipeline.publish import run_writer
from pipeline.publish.workbook import layout
from pipeline.publish.workbook.exporter import MAX_SHEET_ROWS, WorkbookExporter
from pipeline.publish.workbook.xlsx import XlsxWriter

QUESTION_COUNT, ANSWERED_SHARE, NO_SHARE, QUOTES_PER_ANSWER, QUOTE_WORD_COUNT = 41, 0.275, 0.03, 2, 65

_generator = random.Random(0)
_vocabulary = ["".join(_generator.choices("etaoinshrdlu", k=_generator.randint(2, 9))) for _ in range(3_000)]
_words = _generator.choices(_vocabulary, [1 / rank for rank in range(1, 3_001)], k=300_000)


def generate_text(word_count: int) -> str:
    start = _generator.randrange(len(_words) - word_count)
    return " ".join(_words[start : start + word_count])


def build_row(row_type: type, **values: object) -> Any:
    return dict.fromkeys(row_type.__annotations__) | values


def generate_rows(name: str, questions: tuple[Question, ...]) -> Any:
    source = {"subject": name, "document": name, "document_id": ids.make_document_id(name, name)}
    document = build_row(rows.DocumentRow, **source, sha256=ids.digest(name), status="read")
    tables: dict[str, list[Any]] = {"findings": [], "claims": [], "evidence": [], "gaps": [], "items": []}
    for question in questions:
        owner = {"finding_id": (finding_id := ids.make_finding_id(name, question.id)), "question_id": question.id}
        finding = build_row(rows.FindingRow, **owner, subject=name, question=question.question, reason_codes=[])
        tables["findings"].append(finding)
        if _generator.random() >= ANSWERED_SHARE:
            finding |= {"status": "not_found", "model_answer": "not stated"}
            detail = {"kind": "not_found", "detail": "Every page was read twice.", "action": "Ask."}
            tables["gaps"].append(build_row(rows.GapRow, subject=name, question_id=question.id, **detail))
            continue
        answer = "no" if _generator.random() < NO_SHARE else "yes"
        finding |= {"status": "supported", "verdict": "supported", "answer": answer, "model_answer": answer}
        claim = {**owner, "claim_id": ids.make_claim_id(finding_id, answer)}
        tables["claims"].append(build_row(rows.ClaimRow, **claim, text=answer, retracted=False))
        for start in range(QUOTES_PER_ANSWER):
            location = {"start": start, "end": 400, "page": _generator.randint(1, 40), "section": generate_text(3)}
            quote = generate_text(QUOTE_WORD_COUNT)
            tables["evidence"].append(build_row(rows.EvidenceRow, **claim, **source, **location, quote=quote))
    return {"subject": name, "documents": [document], "attributes": {}, **tables}


def measure_cpu(function: Callable[[], object]) -> float:
    start = time.process_time()
    function()
    return time.process_time() - start


def publish(job: Job, ledger: Ledger, names: list[str]) -> float:
    """Store and publish the subjects `names`, and return the workbook's share of the CPU time."""
    seconds = []

    class TimedExporter(WorkbookExporter):
        def add_partition(self, *arguments: Any) -> None:
            seconds.append(measure_cpu(lambda: WorkbookExporter.add_partition(self, *arguments)))

        def finish(self, *arguments: Any) -> None:
            seconds.append(measure_cpu(lambda: WorkbookExporter.finish(self, *arguments)))

    with ledger.transaction():
        ledger.subjects.put([Subject(name=name, documents=()) for name in names])
        for name in names:
            ledger.subjects.save(name, State.DONE, Counter())
            ledger.subjects.save_rows(name, generate_rows(name, job.questions))
    engine = EngineProfile(name="claude", model="model", check_model="model")
    with patch.object(run_writer, "EXPORTERS", [TimedExporter]):
        publish_if_changed(
            job, ledger, PublicationStatus(engine=engine, now=datetime.now(UTC), final=True, finished=True)
        )
    return sum(seconds)


def compare_writers(path: Path, findings: list[Any]) -> Iterator[tuple[str, float]]:
    """Each writer gets the same rows. Only ours also writes styles."""
    columns = [column for column in layout.FINDINGS if column.name in findings[0]]
    records = [{column.name: finding[column.name] for column in columns} for finding in findings]

    def write_with_ours() -> None:
        with XlsxWriter(path) as book:
            starts = range(0, len(records), 2_500)
            book.add_sheet("Sheet", columns, (layout.collect_columns(columns, records[n : n + 2_500]) for n in starts))

    yield "citebatch", measure_cpu(write_with_ours)
    if find_spec("rustpy_xlsxwriter"):
        from rustpy_xlsxwriter import write_worksheet

        yield "rustpy-xlsxwriter", measure_cpu(lambda: write_worksheet(records, str(path)))
    if find_spec("xlsxwriter"):
        from xlsxwriter import Workbook

        def write_with_xlsxwriter() -> None:
            with Workbook(path, {"constant_memory": True}) as book:
                sheet = book.add_worksheet()
                for index, record in enumerate(records):
                    sheet.write_row(index, 0, record.values())

        yield "XlsxWriter", measure_cpu(write_with_xlsxwriter)


def main(subject_count: int) -> None:
    questions = tuple(
        Question(id=f"question_{index}", question=generate_text(30), type="yes_no", expect="yes")
        for index in range(QUESTION_COUNT)
    )
    with tempfile.TemporaryDirectory() as name, Ledger.open(state := Path(name, "state")) as ledger:
        job = Job(name="job", path=None, documents=name, questions=questions, output=f"{name}/out", state=state)
        names = [f"{index:06} {generate_text(6)}.pdf" for index in range(subject_count)]
        print(f"{subject_count:,} subjects x {QUESTION_COUNT} questions: {publish(job, ledger, names):.2f} CPU s")
        print(f"One added subject: {publish(job, ledger, ['000050 added.pdf']):.2f} CPU s")
        first_names = names[: MAX_SHEET_ROWS // QUESTION_COUNT]
        findings = [row for name in first_names for row in generate_rows(name, questions)["findings"]]
        for writer, seconds in compare_writers(Path(name, "sheet.xlsx"), findings):
            print(f"{writer}, one sheet of {len(findings):,} findings: {seconds:.2f} CPU s")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2_000)
