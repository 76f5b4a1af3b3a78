"""Search, filters and sort orders, which the server and report.html must evaluate alike."""

from urllib.parse import parse_qs

import pytest

from pipeline.application.browsing.live_publication import LivePublication
from pipeline.application.browsing.view_results import query_queue
from pipeline.domain.questions import Question
from tests.publish.builders import PublicationFixture, add_finding, document_row, empty_subject
from tests.web.browser import show_route

QUESTIONS = (
    Question(id="law", question="Which law governs?"),
    Question(id="non_compete", question="Is there a restraint?", type="yes_no", expect="no", severity="high"),
    Question(id="exception", question="Is there an exception to the non-compete?", type="list"),
    Question(id="notice", question="How much notice?", type="number"),
    Question(id="signed", question="When was it signed?", type="date"),
)
ANSWERS = {
    "acme": ("Kansas", "no", "resale|research", (45, "days"), "2024-03-01", "1"),
    "bolt": ("Arkansas", "yes", "research", (1, "years"), "2021-12-31", "10"),
    "emberlyn-notes": ("Zürich", "yes", None, (2, "months"), None, "2"),
    "fir": ("日本国東京都", None, None, (50, "USD"), "2026-07-15", None),
}
QUOTES = {("bolt", "law"): "Bolt shall indemnify the Buyer (see § 4).", ("fir", "law"): "Indemnity is in New\nYork."}
# Each view, with the findings that it must list in order.
EXPECTED_FINDINGS = {
    "q=Kansas": "acme/law",
    "q=ansas": "",
    "q=k*": "acme/law",
    "q=s": "",
    "q=SHALL": "bolt/law",
    "q=no": "acme/non_compete",
    "q=notes&question=law": "emberlyn-notes/law",
    "q=non-compete&subject=acme": "acme/non_compete",
    "q=non-compete&subject=acme&in=questions": "acme/non_compete acme/exception",
    "q=indemnify": "bolt/law",
    "q=indemnify&in=answers": "",
    "q=indemn*": "bolt/law fir/law",
    "q=%22new+york%22": "fir/law",
    "q=%22york+new%22": "",
    "q=Z%C3%9CRICH": "emberlyn-notes/law",
    "q=rich": "",
    "q=%E6%9D%B1%E4%BA%AC": "fir/law",
    "q=%C2%A7": "bolt/law",
    "q=(": "bolt/law",
    "q=bolt+research": "bolt/exception",
    "outcome=fail&severity=high": "bolt/non_compete emberlyn-notes/non_compete",
    "outcome=undecided&outcome=pass": "acme/non_compete fir/non_compete",
    "status=not_found&subject=emberlyn-notes": "emberlyn-notes/exception emberlyn-notes/signed",
    "question=law&is.exception=research": "acme/law bolt/law",
    "question=law&is.law=Kansas&is.law=Arkansas&is.non_compete=yes": "bolt/law",
    "question=law&min.notice=45&max.notice=90&unit.notice=days": "acme/law emberlyn-notes/law",
    "question=law&min.notice=12&unit.notice=months": "bolt/law",
    "question=law&min.signed=2021-12-31&max.signed=2024-03-01": "acme/law bolt/law",
    "question=law&meta.tier=1&meta.tier=2": "acme/law emberlyn-notes/law",
    "question=law&sort=meta.tier": "acme/law emberlyn-notes/law bolt/law fir/law",
    "question=law&sort=-answer.notice": "bolt/law emberlyn-notes/law acme/law fir/law",
    "question=law&sort=-answer.signed": "fir/law acme/law bolt/law emberlyn-notes/law",
    "question=law&sort=score": "bolt/law emberlyn-notes/law fir/law acme/law",
    "question=law&sort=-subject": "fir/law emberlyn-notes/law bolt/law acme/law",
}


def build_subject(name, values):
    *answers, tier = values
    rows = empty_subject(name, [document_row(name, attributes={"tier": tier} if tier else {})])
    rows["attributes"] = {"tier": [tier]} if tier else {}
    for question, answer in zip(QUESTIONS, answers, strict=True):
        columns = {"answer_date": answer} if question.type == "date" else {}
        if question.type == "number":
            columns, answer = {"answer_number": answer[0], "answer_unit": answer[1]}, "{} {}".format(*answer)
        quote = QUOTES.get((name, question.id), f"Clause {len(rows['findings'])}.")
        add_finding(rows, question, "supported" if answer else "not_found", answer, quote=quote, **columns)
    return rows


@pytest.fixture(scope="module")
def contracts(tmp_path_factory):
    publication = PublicationFixture(tmp_path_factory.mktemp("contracts"), QUESTIONS)
    publication.manifest = publication.publish(*(build_subject(name, values) for name, values in ANSWERS.items()))
    return publication


def test_the_server_lists_the_findings_of_each_view(contracts):
    publication = LivePublication(contracts.job.output, contracts.manifest)

    def list_findings(query):
        items = query_queue(publication, parse_qs(f"{query}&order=grid"), limit=100)["items"]
        return " ".join(f"{item['subject']}/{item['question_id']}" for item in items)

    assert {query: list_findings(query) for query in EXPECTED_FINDINGS} == EXPECTED_FINDINGS


def test_the_offline_report_lists_the_same_findings(open_page, contracts):
    page = open_page(contracts.path("report.html").as_uri())

    def list_findings(query):
        page.evaluate("document.querySelector('.queue-body')?.remove()")
        show_route(page, f"#/review?{query}&order=grid")
        page.wait_for_function("() => document.querySelector('.queue-body')", polling=10)
        describe_item = "item => `${item.title}/${item.querySelector('b').textContent}`"
        return " ".join(page.locator(".queue-item").evaluate_all(f"items => items.map({describe_item})"))

    assert {query: list_findings(query) for query in EXPECTED_FINDINGS} == EXPECTED_FINDINGS


def test_a_short_queue_is_a_prefix_of_the_whole_one_and_starts_with_the_failures(contracts):
    publication = LivePublication(contracts.job.output, contracts.manifest)
    whole = query_queue(publication, {}, limit=100)["items"]

    assert [item["profile"].outcome for item in whole[:2]] == ["fail", "fail"]
    assert all(query_queue(publication, {}, limit=limit)["items"] == whole[:limit] for limit in range(1, 22))
