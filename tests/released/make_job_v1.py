"""Writes job_v1.tar.gz: a job as commit 373e564 leaves it, with reviews, an audit and one batch in flight.

Run it with a checkout of that commit as the working directory and on PYTHONPATH, and the archive path as argument.
"""

import csv
import os
import sys
import tarfile
from pathlib import Path

import docx
import openpyxl
from reportlab.pdfgen.canvas import Canvas

from simulator import NOT_STATED, KeywordAnswerer, SimClock, Simulator
from tests.harness import Project, policy

ROOT = Path("/tmp/job_v1")
QUESTIONS = [
    {"id": "retention", "question": "How long is data kept? [retention]", "type": "number", "expect": "<= 60 days"},
    {"id": "encrypted", "question": "Is data encrypted? [encrypted]", "type": "yes_no", "guidance": "At rest."},
    {"id": "region", "question": "Where is data hosted? [region]", "type": "choice", "choices": ["EU", "US"]},
    {"id": "backups", "question": "Where are backups kept? [backups]"},
]
REVIEWS = {
    ("acme", "retention"): ("accept", ""),
    ("acme", "backups"): ("accept", ""),
    ("borealis", "retention"): ("correct", "90 days"),
    ("cedar", "encrypted"): ("reject", ""),
    ("delta", "region"): ("accept", ""),
}


def answer_request(request):
    """The first read misses one answer, so that the ledger holds a second read and a settle request for it."""
    answers = KeywordAnswerer()(request)
    if "sonnet" in request.model and len(answers) > 1 and any("Borealis" in unit.text for unit in request.units):
        answers["region"] = NOT_STATED
    return answers


def write_documents(project):
    project.write("acme/policy.md", policy(1))
    project.write("borealis/terms.txt", "Terms of Borealis\n\nThe period of retention: 45 days.\n")
    project.write("borealis/annex.html", "<h1>Annex</h1><p>The hosting region: EU.</p>")
    project.write("cedar/damaged.pdf", b"%PDF-1.7\n")
    canvas = Canvas(str(project.documents / "cedar" / "contract.pdf"))
    for line in ("The period of retention: 120 days.", "Stored data is encrypted: yes."):
        canvas.drawString(72, 700, line)
        canvas.showPage()
    canvas.save()
    document = docx.Document()
    document.add_heading("Hosting", 1)
    document.add_paragraph("The hosting region: US.")
    (project.documents / "delta").mkdir()
    document.save(project.documents / "delta" / "hosting.docx")
    (ROOT / "metadata.csv").write_text("document,date,type\nacme/policy.md,2026-03-04,policy\n")


def write_reviews(project):
    header, *rows = openpyxl.load_workbook(project.output / "latest" / "findings.xlsx")["Findings"].values
    with (ROOT / "reviews.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["finding_id", "row_code", "decision", "corrected_answer", "review_note"])
        for row in (dict(zip(header, values, strict=True)) for values in rows):
            if review := REVIEWS.get((row["subject"], row["question_id"])):
                writer.writerow([row["finding_id"], row["row_code"], *review, "Compared with the source."])


def main():
    for name in [name for name in os.environ if name.startswith("ANTHROPIC_")]:
        del os.environ[name]
    with Simulator(clock=SimClock(), answerer=answer_request) as service:
        os.environ.update(ANTHROPIC_API_KEY="sk-dummy-key-for-tests", ANTHROPIC_BASE_URL=service.url)
        project = Project(ROOT, service)
        project.configure(QUESTIONS, subject="folder", metadata="metadata.csv", summary=True, min_coverage=0.5)
        project.configure(instructions="Consider customer data only.", due="72h", every="4h")
        write_documents(project)
        project.run()
        write_reviews(project)
        project.cli("review", ROOT / "reviews.csv", "--reviewer", "legal")
        project.cli("audit", "--out", ROOT / "audit.xlsx")
        project.run()
        service.batch_seconds = 3600
        assert project.write("elm/policy.md", policy(5)).run(wait=False).exit_code == 75
        batch = service.batches[-1]
        (ROOT / f"{batch.id}.jsonl").write_bytes(b"".join(line.json for line in batch.lines))
    with tarfile.open(sys.argv[1], "w:gz") as archive:
        archive.add(ROOT, ".", filter=lambda member: member.replace(uid=0, gid=0, uname="", gname="", deep=False))


if __name__ == "__main__":
    main()
