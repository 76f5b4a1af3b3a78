"""Every row of the reference corpora in `../shared/reading`."""

import csv
import unicodedata
from functools import cache

import pytest

from pipeline.reading.files import is_ignored, read_content
from tests.conftest import SHARED

CORPUS_DIRECTORY = SHARED / "reading"


def load_cases(directory, sheet_name):
    path = CORPUS_DIRECTORY / directory / sheet_name
    if not path.is_file():
        return [pytest.param(None, None, marks=pytest.mark.skip(reason=f"needs ../shared/reading/{directory}"))]
    with path.open(encoding="utf-8", newline="") as sheet:
        return [
            pytest.param(path.parent / row["file"], row, id=f"{directory}-{row['kind']}")
            for row in csv.DictReader(sheet)
        ]


@cache
def read_path(path):
    return read_content(path.name, path.read_bytes())


def normalize(text, is_row=False):
    return " ".join(unicodedata.normalize("NFKC", text.replace("|", " ") if is_row else text).casefold().split())


def find_passage(reading, phrase, is_row):
    """The passage in which `phrase` starts. A phrase longer than a passage continues into the following ones."""
    texts = [normalize(passage.text, is_row) for passage in reading.passages]
    phrase = normalize(phrase, is_row)
    for index, text in enumerate(texts):
        if phrase in text:
            return reading.passages[index]
    for index, text in enumerate(texts):
        if 0 <= " ".join(texts[index:]).find(phrase) < len(text):
            return reading.passages[index]
    pytest.fail(f"{phrase!r} is not in {texts}; gaps: {reading.gaps}")


@pytest.mark.parametrize(("path", "case"), [*load_cases("cases", "cases.csv"), *load_cases("faults", "cases.csv")])
def test_text_and_status_match_the_case(path, case):
    expected, is_row = case["expected"], "table row" in case["note"]
    assert is_ignored(path.name) == (expected == "ignored")
    if expected == "ignored":
        return
    reading = read_path(path)
    assert reading.status == ("read" if expected == "ocr" else expected), reading.gaps
    assert bool(reading.passages) == (expected != "unreadable")
    assert all(gap.kind and gap.detail for gap in reading.gaps)
    if case["must_not_contain"]:
        full_text = " ".join(passage.text for passage in reading.passages)
        assert normalize(case["must_not_contain"], is_row) not in normalize(full_text, is_row)
    if case["must_contain"]:
        passage = find_passage(reading, case["must_contain"], is_row)
        assert path.parent.name == "faults" or normalize(case["must_contain"], is_row) in normalize(
            passage.text, is_row
        )
        assert passage.ocr == (expected == "ocr")
        assert not case["page"] or passage.page == int(case["page"])
    elif case["page"]:
        assert any(int(case["page"]) in gap.pages for gap in reading.gaps)


@pytest.mark.parametrize(("path", "case"), load_cases("faults", "structure_cases.csv"))
def test_section_and_passage_boundaries_match_the_case(path, case):
    passage = find_passage(read_path(path), case["phrase"], is_row=True)
    section = normalize(passage.section or "", is_row=True)
    assert normalize(case["section_must_contain"], is_row=True) in section
    if case["section_must_not_contain"]:
        assert normalize(case["section_must_not_contain"], is_row=True) not in section
    if case["passage_must_not_contain"]:
        assert normalize(case["passage_must_not_contain"]) not in normalize(passage.text)
