"""Markup, formulas and control characters, from a file's name, its text, a question and a reply to every output."""

import json
import re
from html.parser import HTMLParser

import openpyxl
from markdown_it import MarkdownIt
from pypdf import PdfReader

from simulator import Answer
from tests.quality.fixtures import save_csv
from tests.quality.project_helpers import fill_workbook, invoke_for_text
from tests.running.pdfs import pdf_of

CONTROLS = "\x1b[2J\x07\x9b\u202e"
NOT_PRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")


def odd(source):
    return f'=SUM(1,2) <blink id="{source}"> <!-- [{source}](x) `{source}` &amp; {{{{ 7 * 7 }}}} ) |'


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.names = []
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.names.append(tag)


def test_what_users_and_the_model_write_stays_text_in_every_output(project):
    name, question, answer = (f"{odd(source)} {CONTROLS} end" for source in ("name", "question", "reply"))
    text_file, pdf_file = f"{name}.txt", f"{name}.pdf"
    project.write(text_file, f"{odd('document')} </script> {CONTROLS} end.").write(pdf_file, pdf_of(odd("document")))
    project.service.answerer = lambda request: {"q": Answer(answer, [(f"{odd('claim')} end.", request.units[:1])])}
    project.configure([{"id": "q", "question": question}])
    terminal = [invoke_for_text(project, "run", "--poll", "0.01")]
    note = fill_workbook(project, {(row["subject"], "q"): "accept" for row in project.table("findings")})
    latest = project.output / "latest"

    findings = project.table("findings")
    assert [row["subject"] for row in findings] == [pdf_file, text_file]
    assert all(row["status"] == "supported" and odd("question") in row["question"] for row in findings)
    handoff = json.loads((latest / "handoff.json").read_bytes())
    assert all(odd("document") in entry["content"]["quote"] for entry in handoff["evidence"])
    assert {(entry["subject"], entry["answer"]) for entry in handoff["findings"]} == {
        (row["subject"], row["answer"]) for row in findings
    }

    page = (latest / "report.html").read_text()
    markdown = (latest / "report.md").read_text()
    rendered = MarkdownIt("commonmark").enable("table").render(markdown)
    assert "blink" not in Tags(page).names
    assert Tags(page).names.count("script") == 6 + len(findings)
    assert not {"blink", "script"} & set(Tags(rendered).names)
    assert re.findall("<code>(.*?)</code>", rendered, re.DOTALL) == ["latest"]  # the template's own
    assert all(f"[{source}](x)" in rendered for source in ("name", "question", "reply", "document"))
    assert not NOT_PRINTABLE.search(markdown)

    for path in (latest / "findings.xlsx", project.cli("audit")["path"]):
        cells = [cell for sheet in openpyxl.load_workbook(path) for row in sheet for cell in row]
        assert {cell.data_type for cell in cells if str(cell.value).startswith("=SUM")} == {"s"}

    terminal.append(invoke_for_text(project, "highlight", project.root / "marked"))
    (mark,) = PdfReader(project.root / "marked" / pdf_file).pages[0].annotations
    assert odd("question") in mark["/Contents"]
    assert not NOT_PRINTABLE.search(mark["/Contents"])

    labels = save_csv(project.root / "labels.csv", [{"subject": text_file, "question_id": "q", "answer": "other"}])
    terminal.append(invoke_for_text(project, "eval", "--labels", labels))
    terminal.append(invoke_for_text(project, "trace", findings[1]["finding_id"]))
    terminal.append(invoke_for_text(project, "review", note))
    project.write(text_file, "Other words.")
    terminal.append(invoke_for_text(project, "verify", expect=3))
    assert odd("document") in terminal[-1]
    assert not NOT_PRINTABLE.findall("".join(terminal))
