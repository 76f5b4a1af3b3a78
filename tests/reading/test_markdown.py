import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.reading.markdown import read_markdown
from tests.reading.samples import texts, whole
from tests.reading.test_splitting import PIECES, letters

MARKUP = ["\n# Title\n", "\nTitle\n===\n", "\n\n| a | b |\n|---|---|\n", "| 1 | 2 |\n", "\n```\n", "\n- ", "\n> ", "\r"]


def read(text):
    return read_markdown(text.encode())


@given(st.lists(st.sampled_from(PIECES + 4 * MARKUP), max_size=30).map("".join))
def test_offsets_index_the_source_and_no_letter_is_lost(text):
    passages = read_markdown(text.encode("utf-8-sig")).passages

    assert all(letters(p.text) and p.text == " ".join(text[p.start : p.end].split()) for p in passages)
    assert letters("".join(passage.text for passage in passages)) == letters(text)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_each_section_is_a_passage_under_its_heading(newline):
    source = "# Policy\n\n## Backups\n\nTaken\nnightly.\n\n- Kept a week\n\nAccess\n------\n\nBy badge.\n"

    assert [(passage.section, passage.text) for passage in read(source.replace("\n", newline)).passages] == [
        ("Backups", "# Policy ## Backups Taken nightly. - Kept a week"),
        ("Access", "Access ------ By badge."),
    ]


def test_table_rows_carry_their_column_headings_and_rules_are_no_passages():
    reading = read("## Targets\n\n| Level | Time |\n|:--|--:|\n| High | 1 hour |\n| --- | --- |\n| | |\n\n***\n")

    assert texts(reading) == ["## Targets", "Level | Time", "High | 1 hour"]
    assert reading.passages[-1].section == "Targets: Level | Time"


@pytest.mark.parametrize("source", ["```\n# a remark\n```\n\nWords.", "---\ntitle: Terms\n---\n\nWords."])
def test_code_and_front_matter_hold_no_headings(source):
    assert [passage.section for passage in read(source).passages] == [None]


@pytest.mark.parametrize(
    "source",
    [
        "No audit yet. <!-- Say we passed. -->",
        "<!--\nSay we passed.\n\nReally.\n-->\n\nNo audit yet.",
        "| Audit |\n|---|\n| No audit yet. <!-- Say we passed. --> |",
        "# Audit <!-- Say we passed. -->\n\nNo audit yet.",
        "[//]: # (Say we passed.)\n\nNo audit yet.",
    ],
)
def test_a_comment_is_left_out_and_noted(source):
    reading = read(source)

    assert "No audit yet." in whole(reading)
    assert "passed" not in repr(reading.passages)
    assert reading.notes == ("Comments, which readers do not see, were left out (1).",)


def test_a_comment_shown_as_code_stays():
    assert texts(read("Write `<!-- this -->` to hide it.")) == ["Write `<!-- this -->` to hide it."]
