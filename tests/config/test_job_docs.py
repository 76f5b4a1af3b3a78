import re
from pathlib import Path
from typing import get_args

import pytest

from pipeline.config import metadata, questions
from pipeline.config.keys import JobKeys, ThresholdKeys
from pipeline.config.loading import load_job
from pipeline.domain.questions import QuestionType
from tests.config.files import write

PAGE = (Path(__file__).parents[2] / "docs/job-file.md").read_text(encoding="utf-8")
COLUMNS = (*questions.REQUIRED, *questions.OPTIONAL, *metadata.REQUIRED, *metadata.OPTIONAL)


def test_every_key_column_and_type_has_a_row_in_the_manual():
    documented = set(re.findall(r"(?m)^\| `(\w+)` \|", PAGE))
    assert {*JobKeys.model_fields, *COLUMNS, *get_args(QuestionType)} <= documented
    assert [name for name in ThresholdKeys.model_fields if f"`{name}`" not in PAGE] == []


@pytest.mark.parametrize("example", re.findall(r"(?s)```toml\n(.*?)```", PAGE))
def test_the_examples_in_the_manual_load(tmp_path, example):
    assert load_job(write(tmp_path / "job.toml", example)).questions


def test_sheets_in_the_decision_guide_load(tmp_path):
    guide = (Path(__file__).parents[2] / "docs/decisions.md").read_text(encoding="utf-8")
    contract_sheet, metadata_sheet, vendor_sheet = re.findall(r"(?s)```csv\n(.*?)```", guide)
    path = write(tmp_path / "job.toml", re.search(r"(?s)```toml\n(.*?)```", guide)[1])
    write(tmp_path / "metadata.csv", metadata_sheet)
    for sheet in (contract_sheet, vendor_sheet):
        write(tmp_path / "questions.csv", sheet)
        assert any(question.when for question in load_job(path).questions)
