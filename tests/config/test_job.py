from datetime import UTC, date, timedelta
from pathlib import Path

import pytest

from pipeline.config.conditions import check_condition_names
from pipeline.config.job import Job, override_job
from pipeline.domain.job import DocumentTable, Price, Thresholds
from pipeline.domain.questions import Question, TableColumn
from tests.config.files import job_with, refusal, write


@pytest.fixture(autouse=True)
def _working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def build_job(*questions, **keys):
    return Job(**{"documents": "docs", "questions": list(questions or ["Who signed?"])} | keys)


def test_job_in_code_equals_job_from_file(tmp_path):
    toml = """
        title = "Vendors"
        timezone = "UTC"
        resend_after = "1h"
        as_of = 2030-01-31
        provider = "Google Cloud"
        max_disagreement = "2%"
        fail_on = "new failures"
        sign_offs = 2
        thresholds = {accuracy = 0.9}
        prices = {custom = {input = 1, output = 2}}
        model_ids = {custom = "deployment-1"}
    """
    from_file = job_with(tmp_path, toml)
    in_code = Job(
        name="review",
        documents=Path("docs"),
        questions=[Question(id="retention", question="How long are cases kept?")],
        title="Vendors",
        timezone=from_file.timezone,
        resend_after=timedelta(hours=1),
        as_of="2030-01-31",
        provider="google_cloud",
        max_disagreement=0.02,
        fail_on="new_failures",
        sign_offs=2,
        thresholds=Thresholds(accuracy=0.9),
        prices={"custom": Price(input=1, output=2)},
        model_ids={"custom": "deployment-1"},
        due=None,
    )
    differing = {name for name in in_code.__slots__ if getattr(in_code, name) != getattr(from_file, name)}
    assert differing == {"path", "own_files"}
    assert isinstance(in_code, Job)
    assert (in_code.path, in_code.as_of) == (None, date(2030, 1, 31))


def test_options_override_a_job_after_validation():
    job = override_job(build_job(timezone=UTC), due="2030-01-31 07:00", engine=None)
    assert (job.due.isoformat(), job.engine) == ("2030-01-31T07:00:00+00:00", "claude")
    assert "engine" in refusal(override_job, job, engine="other")


def test_string_questions_get_ids_from_their_wording():
    assert [q.id for q in build_job("Who signed?", "Who signed", "何?").questions] == [
        "who_signed",
        "who_signed_2",
        "何",
    ]


def test_documents_can_be_a_list_of_files(tmp_path):
    job = build_job(documents=["in/a/1.pdf", tmp_path / "in/b/2.pdf"])
    assert job.documents == str(tmp_path / "in")
    assert job.document_paths == (str(tmp_path / "in/a/1.pdf"), str(tmp_path / "in/b/2.pdf"))
    assert build_job(documents=["s3://b/in/a1.pdf", "s3://b/in/a2.pdf"]).documents == "s3://b/in"
    assert "one drive or bucket" in refusal(build_job, documents=["s3://b/1.pdf", "2.pdf"])


def test_documents_can_be_a_table(tmp_path):
    job = job_with(tmp_path, documents='{table = "tickets.parquet", text = "body", id = "ticket"}')
    assert job.documents == str(tmp_path / "tickets.parquet")
    assert job.document_table == DocumentTable(text_column="body", id_column="ticket")
    assert 'text = "body"' in refusal(job_with, tmp_path, documents='{table = "tickets.csv", txt = "body"}')


@pytest.mark.parametrize(
    ("key", "hint"),
    [
        ("reviewers", '"sign_offs"'),
        ("output_dir", '"output"'),
        ("Check-Model", '"check_model"'),
        ("expect", "key of a question"),
        ("api_key", "ANTHROPIC_API_KEY"),
        ("temperature", "use one of: as_of, check,"),
    ],
)
def test_unknown_key_gets_a_relevant_hint(key, hint):
    assert hint in refusal(build_job, **{key: 1})


def test_decision_columns_are_parsed_from_a_sheet_a_table_and_a_record(tmp_path):
    write(tmp_path / "metadata.csv", "document,type,Tier\na.pdf,audit report,1\n")
    write(
        tmp_path / "questions.csv",
        "id,question,type,columns,When,expect,Source types,max_age,if_not_found,severity,weight\n"
        "fees,Fees?,table,name | amount:Number,tier = 1,amount <= $5,audit report|contract,12 months,Fail,HIGH,2.5\n",
    )
    fields = {
        "id": "fees",
        "question": "Fees?",
        "type": "table",
        "when": "Tier = 1",
        "expect": "amount <= $5",
        "source_types": ("audit report", "contract"),
        "max_age": "12 months",
        "if_not_found": "fail",
        "severity": "high",
        "weight": 2.5,
    }
    expected = Question(**fields, columns=(TableColumn(name="name"), TableColumn(name="amount", type="number")))
    for questions in ("questions.csv", [fields | {"columns": ["name", "amount:number"]}], [expected]):
        assert build_job(questions=questions, metadata="metadata.csv").questions == (expected,)


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("when", "Q3 2030"),
        ("when", "Ask after kickoff"),
        ("severity", "P1"),
        ("weight", "heavy"),
        ("max_age", "18"),
        ("if_not_found", "email the vendor"),
        ("columns", "B"),
        ("source_types", "interview"),
    ],
)
def test_reserved_column_with_other_data_is_rejected(column, value):
    assert f'rename it, for example to "our_{column}"' in refusal(
        build_job, {"id": "a", "question": "A?", column: value}
    )


@pytest.mark.parametrize(
    ("when", "cause"),
    [
        ("sigend = yes", 'The nearest known name is "signed"'),
        ("signed = maybe", "not one of yes, no"),
        ("fees = 2", "is a table"),
        ("last = yes", "cycle: last -> last"),
        ("Signed = yes and other = yes", "form a cycle"),
        ("tier = 1 or 2", "Separate several values with |"),
        ("region = Eurpoe", 'The nearest value is "Europe"'),
        ("tier >= high", "not one unambiguous number"),
        ("owner = Legal", "both a question id and a metadata column"),
    ],
)
def test_invalid_condition_is_a_job_error(tmp_path, when, cause):
    write(tmp_path / "metadata.csv", "document,tier,owner,region\na.pdf,1,Legal,Europe\n")
    questions = [
        {"id": "signed", "question": "Signed?", "type": "yes_no"},
        {"id": "owner", "question": "Owner?"},
        {"id": "fees", "question": "Fees?", "type": "table", "columns": "name"},
        {"id": "other", "question": "Other?", "when": "last = yes"},
        {"id": "last", "question": "Last?", "when": when},
    ]
    assert cause in refusal(build_job, *questions, metadata="metadata.csv")


@pytest.mark.parametrize("when", ["tier = Tier 2", "tier = critical", 'tier = "1"'])
def test_condition_may_name_a_value_that_no_document_has_yet(tmp_path, when):
    write(tmp_path / "metadata.csv", "document,tier\na.pdf,Tier 1\n")
    assert build_job({"id": "a", "question": "A?", "when": when}, metadata="metadata.csv").questions[0].when == when


def test_condition_on_a_document_table_is_checked_against_its_header():
    job = build_job({"id": "a", "question": "A?", "when": "tier = 1"}, documents={"table": "t.csv", "text": "body"})
    check_condition_names(job.questions, ["Tier"])
    assert '"tier" is neither' in refusal(check_condition_names, job.questions, ["region"])


def test_only_repeated_questions_get_the_preceding_questions_as_context():
    wordings = ["Breached?", "If yes, give details.", "When?", "Fined?", "If yes, give details.", "When?", "Who?"]
    questions = build_job(*wordings).questions
    assert [question.context for question in questions] == [
        *("", "Breached?", "Breached? If yes, give details."),
        *("", "Fined?", "Fined? If yes, give details.", ""),
    ]
    assert questions[0].meaning == ("Breached?", "text", (), "")


def test_adjacent_duplicates_share_their_version_1_cache_key():
    questions = build_job("Who?", "How long?", "How long?").questions
    assert questions[1].meaning == questions[2].meaning == ("How long?", "text", (), "")
