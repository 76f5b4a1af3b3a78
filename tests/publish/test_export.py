import ntpath
from dataclasses import replace
from datetime import date

import docx
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pipeline.application.exporting import export_follow_ups, export_memo, open_publication
from pipeline.domain.questions import Question, TableColumn
from pipeline.publish.follow_ups import allocate_file_name
from pipeline.publish.memo import content
from pipeline.publish.memo.requirements import format_requirement
from simulator import Answer
from tests.harness import policy
from tests.publish.builders import (
    QUESTIONS,
    PublicationFixture,
    add_finding,
    add_items,
    document_row,
    empty_subject,
    vendor,
)

GRADED_QUESTIONS = (
    replace(QUESTIONS[0], severity="low", guidance="Our secret guidance."),
    replace(QUESTIONS[1], severity="critical"),
    replace(QUESTIONS[2], expect=">= 2026-01-01"),
)


@pytest.fixture
def graded(tmp_path):
    return PublicationFixture(tmp_path, GRADED_QUESTIONS, title="Vendor review")


def read_memo(publication):
    path = publication.directory / "exports" / "memo.docx"
    with open_publication(publication.job) as reader:
        export_memo(publication.job, reader, path)
    return "\n".join("".join(p.xpath(".//w:t/text()")) for p in docx.Document(path).element.xpath("//w:p"))


def read_follow_ups(publication):
    directory = publication.directory / "follow-ups"
    with open_publication(publication.job) as reader:
        file_names = export_follow_ups(publication.job, reader, directory)["files"]
    return {subject: (directory / name).read_text("utf-8") for subject, name in file_names.items()}


def assert_in_order(text, *expected_parts):
    for part in expected_parts:
        assert part in text
        text = text.partition(part)[2]


def test_the_memo_has_failures_by_severity_with_quote_page_note_and_sign_off(graded):
    graded.publish(vendor("acme", "no"), vendor("bolt", days=90, tested="supported"))
    graded.review("bolt", "retention", "accept", reviewer="Legal", review_note="Raised on the call.")
    graded.publish()

    assert_in_order(
        read_memo(graded),
        *("Vendor review", "3 passed, 2 failed and 1 is undecided", "signed off 1 of 2 failures", "Critical severity"),
        *(
            "at most 30 days",
            "90 days",
            "Words of bolt on retention.",
            "p. 3",
            "Raised on the call.",
            "Confirmed by Legal",
        ),
        *("Low severity", "Words of acme on encrypted.", "Not yet reviewed."),
        *("Undecided", "acme", QUESTIONS[2].question, "Not stated"),
    )


def test_a_correction_is_exported_without_the_quotes_that_it_overruled(graded):
    graded.publish(vendor("acme"))
    graded.review("acme", "encrypted", correction="no", reviewer="Legal")
    graded.publish()

    memo, follow_up = read_memo(graded), read_follow_ups(graded)["acme"]

    assert ("Answer given by Legal" in memo, "Our reading: no" in follow_up) == (True, True)
    assert "Words of acme on encrypted." not in memo + follow_up


def test_a_waived_failure_is_an_accepted_risk_and_is_not_followed_up(graded):
    graded.publish(vendor("acme", "no", tested="supported"))
    graded.review(
        "acme", "encrypted", "waive", reviewer="Risk", review_note="Public data only.", expires_on="2999-06-30"
    )
    graded.publish()

    assert_in_order(read_memo(graded), "0 failed", "Accepted risks", "Public data only.", "until 30 June 2999")
    assert "no follow-up questions" in read_follow_ups(graded)["acme"]


def test_the_memo_says_what_it_does_not_cover(graded, monkeypatch):
    monkeypatch.setattr(content, "MAX_ENTRIES", 1)
    graded.publish(vendor("acme", "no"), vendor("bolt", days=90, tested="pending"), finished=False)

    memo = read_memo(graded)

    assert_in_order(memo, "not finished", "1 most severe of 2", "Words of bolt on retention.")
    assert "Words of acme" not in memo


def test_characters_that_xml_forbids_and_failing_table_rows_reach_the_memo(tmp_path):
    columns = (TableColumn(name="name"), TableColumn(name="amount", type="number"))
    question = Question(id="fees", question="Fees?", type="table", columns=columns, expect="amount <= $100")
    rows = empty_subject("<b>acme\0")
    add_finding(rows, question, answer="2 rows", quote="Fees\x0b & \uffff charges")
    add_items(rows, question, ["Setup | $5,000", "Support | $50"])
    publication = PublicationFixture(tmp_path, [question])
    publication.publish(rows)

    memo = read_memo(publication)
    assert_in_order(memo, "<b>acme", "1 of the 2 rows", "Setup", "$5,000", "& \ufffd charges")
    assert "Support" not in memo + read_follow_ups(publication)["<b>acme\0"]


def test_a_follow_up_has_its_own_failures_and_open_questions_and_nothing_internal(graded):
    shared_document = document_row("acme", "bolt/terms.pdf")
    graded.publish(vendor("acme", "no", documents=[shared_document]), vendor("bolt", days=90, tested="failed"))
    graded.review("acme", "encrypted", "accept", reviewer="Legal", review_note="Use as leverage.")
    graded.publish()

    follow_ups = read_follow_ups(graded)

    assert_in_order(
        follow_ups["acme"], "do not meet", QUESTIONS[0].question, "terms.pdf, p. 3", "Open", QUESTIONS[2].question
    )
    for internal_text in ("bolt", "guidance", "leverage", "Legal", QUESTIONS[1].question):
        assert internal_text not in follow_ups["acme"]
    assert_in_order(follow_ups["bolt"], "90 days", "still reviewing", QUESTIONS[2].question)


def test_a_follow_up_asks_for_current_evidence_even_after_an_acceptance(tmp_path):
    publication = PublicationFixture(tmp_path, [replace(QUESTIONS[0], max_age="3 months", expect=""), *QUESTIONS[1:]])
    publication.publish(vendor("acme"))
    publication.review("acme", "encrypted", "accept")
    publication.publish()

    assert "at most 3 months old" in read_follow_ups(publication)["acme"]


@settings(max_examples=100, derandomize=True)
@given(st.lists(st.text(min_size=1), unique=True, max_size=5))
@example(["../../x", "a/b", "a_b", "A_B", "CON", "nul.pdf", ".", "x" * 300, "x" * 301, "é", "e\u0301", "-rf"])
def test_follow_up_file_names_are_portable_and_distinct(subjects):
    used_names = set()
    names = [allocate_file_name(subject, used_names) for subject in subjects]

    assert len({name.casefold() for name in names}) == len(subjects)
    for name in names:
        assert ntpath.basename(name) == name
        assert (ntpath.isreserved(name), name[0] in ".-", len(name.encode()) > 255) == (False, False, False)


def test_the_command_exports_without_a_request_and_refuses_unsafe_arguments(project, service):
    project.write("acme.txt", policy(30))
    assert "Run the job first" in project.cli("export", "--memo", project.root / "memo.docx", expect=2)["message"]
    project.run()
    exchange_count = len(service.exchanges)

    result = project.cli("export", "--memo", project.root / "memo.docx", "--follow-ups", project.root / "follow-ups")

    assert (project.root / "memo.docx").exists()
    assert (result["follow_ups"]["files"], len(service.exchanges)) == ({"acme.txt": "acme.txt.txt"}, exchange_count)
    for arguments, message in (
        ((), "Say what to export"),
        (("--memo", "memo.pdf"), ".docx"),
        (("--follow-ups", project.documents / "follow-ups"), "among the job's documents"),
    ):
        assert message in project.cli("export", *arguments, expect=2)["message"]


@pytest.mark.parametrize("guidance", ["", "Policy P-7 covers backups."])
def test_a_follow_up_has_the_models_remark_only_if_the_model_saw_no_guidance(project, service, guidance):
    def answer_request(request):
        return {"encrypted": Answer("yes", [("It is encrypted.", request.units[:1])], missing="backups, as P-7 asks")}

    service.answerer = answer_request
    project.configure([{"id": "encrypted", "question": "Encrypted?", "type": "yes_no", "guidance": guidance}])
    project.write("acme.txt", policy(1)).run()

    project.cli("export", "--follow-ups", project.root / "sent")

    assert ("P-7" in (project.root / "sent/acme.txt.txt").read_text("utf-8")) == (not guidance)


@pytest.mark.parametrize(
    ("answer_type", "expect", "expected_text"),
    [
        ("date", ">= today + 24 months", "no earlier than 4 January 2029"),
        ("number", ">= 30 days and <= 90 days", "at least 30 days and at most 90 days"),
        ("choice", "EU|UK", "EU or UK"),
        ("list", "includes SOC 2|ISO 27001", "includes SOC 2 and ISO 27001"),
        ("table", "Amount <= $5,000 or due before today", "Amount: at most $5,000 or due: before 4 January 2027"),
    ],
)
def test_the_memo_states_a_requirement_in_words(answer_type, expect, expected_text):
    columns = [{"name": "amount", "type": "number"}, {"name": "due", "type": "date"}] * (answer_type == "table")

    question = {"type": answer_type, "expect": expect, "columns": columns}

    assert format_requirement(question, date(2027, 1, 4)) == expected_text


@pytest.mark.parametrize(
    ("expect", "expected_names"),
    [("amount <= $9,000", ["Support"]), ("name includes Setup and amount <= $100", ["Setup", "Support"])],
)
def test_an_export_shows_the_table_rows_that_decide_the_outcome(tmp_path, expect, expected_names):
    columns = (TableColumn(name="name"), TableColumn(name="amount", type="number"))
    question = Question(id="fees", question="Fees?", type="table", columns=columns, expect=expect)
    rows = empty_subject("acme")
    add_finding(rows, question, answer="2 rows")
    add_items(rows, question, ["Setup | $5,000", "Support | at cost"])
    publication = PublicationFixture(tmp_path, [question])
    publication.publish(rows)

    for text in (read_memo(publication), read_follow_ups(publication)["acme"]):
        assert [name for name in ("Setup", "Support") if name in text] == expected_names


def test_an_export_warns_of_a_newer_unfinished_publication(project, caplog):
    project.with_policies(2).run()
    project.cli("run", "--sample", 1)

    project.cli("export", "--memo", project.root / "memo.docx")

    assert "give --interim" in caplog.text
