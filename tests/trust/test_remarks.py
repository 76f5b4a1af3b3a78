"""Remarks outside the reply format, through whole runs. The check passes every claim."""

import re

import pytest

from simulator.documents import cite
from simulator.replies import text_block

SECTION = "## kept\n{The policy covers it.}\n"
CLOSING_LINE = "\n\nNot stated: sold"
YES_NO = {"type": "yes_no", "expect": "yes", "if_not_found": "pass"}
LIST = {"type": "list", "expect": "excludes Alibaba"}
TABLE = {"type": "table", "columns": "name|amount:number", "expect": "amount <= $100"}


def run_with_reply(project, service, reply, question_keys):
    """Return the status and outcome of `kept`. Text of `reply` in braces is cited."""

    def answer_request(request):
        citations = cite(request.documents, request.units[:1])
        pieces = enumerate(re.split("[{}]", reply))
        return [text_block(text, citations if index % 2 else ()) for index, text in pieces if text]

    service.answerer = answer_request
    questions = [{"id": "kept", "question": "Is it kept?", **question_keys}, {"id": "sold", "question": "Is it sold?"}]
    project.configure(questions, second_read=False).write("a.txt", "Some text that bears on it.").run()
    finding = project.findings()["a.txt", "kept"]
    return finding["status"], finding["outcome"]


@pytest.mark.parametrize(
    ("question_keys", "reply"),
    [
        (YES_NO, f"{SECTION}Answer: yes{CLOSING_LINE}\n\nEncryption does not cover backups."),
        (YES_NO, f"{SECTION}Answer: yes{CLOSING_LINE}\nBasis: inferred"),
        (YES_NO, f"{SECTION}Answer: yes\n\n## sold\nAnswer: not stated\n\n## Notes\nThe policy lapsed in 2020."),
        (YES_NO, f"{SECTION}Answer: yes\n\n## sold\nAnswer: not stated\nAll of the above is from a template."),
        (YES_NO, f"The document belongs to a different vendor.\n\n{SECTION}Answer: yes{CLOSING_LINE}"),
        (YES_NO, f"{SECTION}If the customer buys the add-on:\nAnswer: yes{CLOSING_LINE}"),
        (YES_NO, f"{SECTION}(inferred)\nAnswer: yes{CLOSING_LINE}"),
        (YES_NO, f"{SECTION}Answer: yes\n## Enterprise plan required{CLOSING_LINE}"),
        (YES_NO, f"## kept (Enterprise plan)\n{{The policy covers it.}}\nAnswer: yes{CLOSING_LINE}"),
        (LIST, f"{SECTION}Answer: AWS\n...{CLOSING_LINE}"),
        (LIST, f"{SECTION}Answer: AWS\nAnnex B is illegible{CLOSING_LINE}"),
        (LIST, f"{SECTION}Answer:\n- AWS\n- Stripe\nThe list dates from 2019{CLOSING_LINE}"),
        (TABLE, "## kept\n{Support costs $500.}\nRow: {Setup | $5}\nAnswer: 1 row" + CLOSING_LINE),
        (TABLE, "## kept\nAmounts in thousands:\nRow: {Setup | $5}\nAnswer: 1 row" + CLOSING_LINE),
    ],
)
def test_unrecognised_remark_makes_the_finding_partial(project, service, question_keys, reply):
    assert run_with_reply(project, service, reply, question_keys) == ("partial", "undecided")


@pytest.mark.parametrize(
    "reply",
    [
        "Not stated: kept, sold\n\nI only received the first page.",
        "The PDF failed to load.\n\nNot stated: kept, sold",
        "Not stated: kept, sold\nkept: yes",
        f"{SECTION}Antwort: ja\n\nNot stated: kept, sold",
        f"## kept\nAnswer: not stated\nOn reflection, it is 90 days.{CLOSING_LINE}",
        f"## kept\nAnswer: not stated\nMissing: Annex B is not attached{CLOSING_LINE}",
        f"## kept\nPage 4 is illegible.\nAnswer: not stated{CLOSING_LINE}",
        "Not stated: sold\n\nkept\n{The policy covers it.}\nAnswer: yes",
    ],
)
def test_not_stated_with_an_unrecognised_remark_does_not_pass(project, service, reply):
    status, outcome = run_with_reply(project, service, reply, YES_NO)

    assert status != "not_found"
    assert outcome == "undecided"


@pytest.mark.parametrize(
    ("reply", "expected_status"),
    [
        (
            f"Sure! Here are the answers.\n\n{SECTION}Answer: yes{CLOSING_LINE}\n\nLet me know if you need more.",
            "supported",
        ),
        (f"# Review of Acme\n\n{SECTION}Answer: yes{CLOSING_LINE}\nThe sources do not mention a sale.", "supported"),
        ("## kept\n### Evidence\n{The policy covers it.}\nAnswer: yes" + CLOSING_LINE, "supported"),
        (f"{SECTION}Answer: yes{CLOSING_LINE} (no mention)", "supported"),
        ("Not stated: kept (the policy is silent), sold", "not_found"),
        ("Not stated: kept, sold\n\nNone of the documents addresses these questions.", "not_found"),
    ],
)
def test_boilerplate_or_a_report_of_silence_changes_no_status(project, service, reply, expected_status):
    assert run_with_reply(project, service, reply, YES_NO) == (expected_status, "pass")
