import csv
import os
import re
import subprocess
import sys
from pathlib import Path

import httpx2
import pyarrow.parquet as pq
import pytest

from simulator import LabelAnswerer
from simulator.labels import read_rows
from tests.simulator.wire import ask, citations, content_document, pdf_bytes, pdf_document, prose, send

TEMPLATE = [f"Clause {i} of the common template binds both of the parties in every way." for i in range(30)]
RULE = "Closed support cases are deleted {} days after the customer has confirmed that they are closed."


def write_csv(path, *rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)


@pytest.fixture
def labelled(tmp_path, service):
    """Two subjects cut from one template: a file, and a folder of two files."""
    (tmp_path / "documents/north").mkdir(parents=True)
    (tmp_path / "documents/south.txt").write_text("\n".join([*TEMPLATE, RULE.format(30)]))
    (tmp_path / "documents/north/terms.txt").write_text("\n".join(TEMPLATE))
    (tmp_path / "documents/north/rule.pdf").write_bytes(pdf_bytes(RULE.format(90)))
    subjects = {"south.txt": 30, "north": 90}
    labels = [(subject, "retention", f"{days} days") for subject, days in subjects.items()]
    quotes = [(subject, "retention", RULE.format(days)) for subject, days in subjects.items()]
    write_csv(tmp_path / "labels.csv", ("subject", "question_id", "answer"), *labels)
    write_csv(tmp_path / "evidence.csv", ("subject", "question_id", "quote"), *quotes)
    service.answerer = LabelAnswerer(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("documents", "answer"),
    [
        ([content_document("Copy 17.", *TEMPLATE, RULE.format(30))], "30 days"),
        ([content_document(*TEMPLATE), pdf_document(pdf_bytes(RULE.format(90)))], "90 days"),
        ([content_document(RULE.format(90).upper())], "90 days"),
        ([content_document(*TEMPLATE)], "not stated"),
        ([content_document("Nothing that anyone has labelled.")], "not stated"),
    ],
)
def test_a_subject_is_known_by_its_text_and_answered_only_from_what_was_sent(labelled, client, documents, answer):
    assert prose(send(client, ask(*documents))).endswith(f"Answer: {answer}")


def test_a_quote_is_found_across_a_page_footer_and_gets_a_sentence_of_about_100_characters(labelled, client):
    rule = RULE.format(30)
    message = send(client, ask(content_document(*TEMPLATE, rule[:45], "Page 2 of 9", rule[45:], "The end.")))
    (citation,) = citations(message)
    assert (citation["start_block_index"], citation["end_block_index"]) == (30, 33)
    assert 90 <= len(message["content"][1]["text"]) <= 105


def test_the_labels_of_real_pdfs_come_through(shared, service, client):
    directory = shared / "data/contractnli_pdf/dev"
    service.answerer = LabelAnswerer(directory)
    files = {path.name: path.read_bytes() for path in (directory / "documents").iterdir()}
    labels = [row for row in read_rows(directory / "labels.csv") if b"/Encrypt" not in files[row["subject"]]]
    right = 0
    for subject in {row["subject"] for row in labels}:
        expected = {row["question_id"]: row["answer"] for row in labels if row["subject"] == subject}
        reply = prose(send(client, ask(pdf_document(files[subject]), ids=expected)))
        right += len(expected.items() & set(re.findall(r"## (\S+)\n.*?Answer: ([^\n]*)", reply, re.DOTALL)))
    assert right / len(labels) > 0.99


def test_the_plain_script_runs_against_the_process_whose_meter_can_be_read_and_reset(shared, labelled):
    (labelled / "flat").mkdir()
    for name in ("south.txt", "north/rule.pdf"):
        (labelled / "flat" / Path(name).name).write_bytes((labelled / "documents" / name).read_bytes())
    write_csv(labelled / "questions.csv", ("id", "question"), ("retention", "How long?"))
    command = [sys.executable, "-m", "simulator", "--labels", labelled]
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            script = [sys.executable, shared / "baseline/plain_script.py", "flat", "questions.csv", "out.parquet"]
            subprocess.run(script, cwd=labelled, env=os.environ | {"ANTHROPIC_BASE_URL": url}, check=True)
            with httpx2.Client(base_url=url, trust_env=False) as http:
                meters = [http.request(method, "/simulator/meter").json() for method in ("DELETE", "GET")]
        finally:
            process.terminate()
    quotes = {quote.strip() for quote in pq.read_table(labelled / "out.parquet")["quote"].to_pylist()}
    assert quotes == {RULE.format(30), RULE.format(90)}
    assert ([meter["requests"] for meter in meters], process.returncode) == ([2, 0], 0)
