import pytest

from pipeline.config.loading import load_job
from pipeline.domain.questions import Question
from tests.config.files import QUESTION, job_with, refusal, write, write_workbook

HEADER = "id,question,type,choices,expect\n"


def from_sheet(directory, text):
    write(directory / "q.csv", text)
    return job_with(directory, questions='questions = "q.csv"').questions


def test_tables_csv_and_workbooks_give_the_same_question(tmp_path):
    table = '[[questions]]\nid = 7\nquestion = "Hosted where?"\nchoices = ["EU", "US"]\nexpect = "EU"\nOwner = "Legal"'
    rows = [
        ["Question ID", "Question", "Options", "Expected", "Owner"],
        [7, "Hosted\xa0where? ", "EU | US", "EU", "Legal"],
    ]
    write_workbook(tmp_path / "q.xlsx", rows)
    expected = Question(id="7", question="Hosted where?", type="choice", choices=("EU", "US"), expect="EU")
    for questions in (
        job_with(tmp_path, questions=table).questions,
        job_with(tmp_path, questions='questions = "q.xlsx"').questions,
        from_sheet(tmp_path, "\n".join(",".join(map(str, row)) for row in rows)),
    ):
        assert questions == (expected,)
        assert questions[0].extra == {"Owner": "Legal"}


@pytest.mark.parametrize("kind", ["Yes/No", "YES-NO", "yes no", "Y/N", "boolean"])
def test_a_type_is_read_as_people_type_it(tmp_path, kind):
    (question,) = from_sheet(tmp_path, f"{HEADER}a,A?,{kind},Yes|No,Yes")
    assert (question.type, question.choices) == ("yes_no", ())


def test_a_dash_or_not_applicable_in_an_optional_cell_is_an_empty_cell(tmp_path):
    assert from_sheet(tmp_path, f"{HEADER}a,A?,-,–,N/A") == (Question(id="a", question="A?"),)


@pytest.mark.parametrize("name", ["3.1", "Q 1", "nda-1", "4(a)", "IAM-01.2", "durée", "A/B", "1."])
def test_ids_that_people_use_are_kept_as_written(tmp_path, name):
    assert from_sheet(tmp_path, f"{HEADER}{name},A?")[0].id == name


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("", "no questions"),
        (",A?", "line 2: the question has no id"),
        ("a,A?,text,,#NAME?", "a formula's error"),
        ("a,", "has no question"),
        ("a<b,A?", 'such as "a_b"'),
        ("**a**,A?", 'such as "a"'),
        ("A&A-01,A?", 'such as "A_A-01"'),
        ("x" * 81 + ",A?", "at most 80"),
        ("q1,A?\nQ1,B?", 'line 3: id = "Q1" is already used (line 2)'),
        ("3.1,A?\n3.1,B?", "saves 3.10 as 3.1"),
        ("a,A?,colour", "Give one of yes_no, choice"),
        ("a,A?,choice,EU;US", "separated by |"),
        ("a,A?,choice,EU|eu", "twice"),
        ("a,A?,number,1|2", "does not go with the type number"),
        ("a,A?,yes_no,,<= 30 days", 'line 2: expect = "<= 30 days" does not suit'),
    ],
)
def test_a_wrong_question_is_refused_with_its_line_and_the_fix(tmp_path, rows, cause):
    assert cause in refusal(from_sheet, tmp_path, HEADER + rows)


@pytest.mark.parametrize(("header", "meant"), [("Guidence", "guidance"), ("tpye", "type")])
def test_a_mistyped_header_does_not_pass_for_a_column_of_the_users_own(tmp_path, header, meant):
    assert f'a slip for "{meant}"' in refusal(from_sheet, tmp_path, f"id,question,{header}\na,A?,date")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("daily_budget_usd = 5", "Move it above the first heading"),
        ("daily_budget = 5", '"daily_budget_usd", which goes above'),
        ("typ = 'date'", 'The nearest known one is "type"'),
        ("guidance = ['a']", "Give text"),
        ("[[questions]]\nid = 3.10\nquestion = 'A?'", "Put it in quotes"),
    ],
)
def test_a_stray_key_under_a_question_is_never_swallowed(tmp_path, line, cause):
    assert cause in refusal(job_with, tmp_path, questions=QUESTION + line)


@pytest.mark.parametrize(("name", "count"), [("cuad", 41), ("contractnli", 17)])
def test_the_public_question_sheets_load(tmp_path, shared, name, count):
    path = write(tmp_path / "job.toml", f"documents = 'docs'\nquestions = '{shared}/data/{name}/dev/questions.csv'")
    assert len(load_job(path).questions) == count
