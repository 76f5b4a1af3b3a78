import openpyxl
import pytest

from pipeline.config.loading import load_job
from pipeline.errors import UsageError

QUESTION = '[[questions]]\nid = "retention"\nquestion = "How long are cases kept?"\n'


def write(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def write_workbook(path, rows, edit=None):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    if edit:
        edit(workbook)
    workbook.save(path)
    return path


def job_with(directory, keys="", *, questions=QUESTION, documents='"docs"', **overrides):
    return load_job(write(directory / "review.toml", f"documents = {documents}\n{keys}\n{questions}"), **overrides)


def refusal(function, *args, **kwargs):
    with pytest.raises(UsageError) as caught:
        function(*args, **kwargs)
    return str(caught.value)
