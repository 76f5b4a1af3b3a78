"""report.html in headless Chromium."""

import csv
import functools
import re
import threading
from dataclasses import replace
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from markdown_it import MarkdownIt
from pypdf import PdfReader

from pipeline.application.browsing.live_publication import LivePublication
from pipeline.application.browsing.view_export import select_export_columns
from pipeline.publish.report import writer
from pipeline.publish.workbook.layout import colour_by_outcome
from tests.publish.builders import (
    QUESTIONS,
    PublicationFixture,
    add_claim,
    add_finding,
    document_row,
    empty_subject,
    summary_of,
    vendor,
)
from tests.web.browser import get_cell, show_route

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture(scope="module")
def vendors(tmp_path_factory):
    publication = PublicationFixture(tmp_path_factory.mktemp("vendors"), title="Vendor review")
    source = publication.directory / "policy #1.txt"
    source.write_text("The policy itself.")
    acme = vendor("acme", documents=[document_row("acme", location=str(source))])
    bolt = vendor("bolt", "no", days=90, tested="contested")
    add_claim(bolt, bolt["findings"][2], "Another date is given.", "Tested in June.", ocr=True)
    publication.publish(acme, vendor("bolt"))
    publication.publish(acme, bolt, vendor("cirrus", tested="failed"))
    return publication


def get_report_url(publication, route=""):
    return publication.path("report.html").as_uri() + route


def read_printed_text(page, path):
    page.pdf(path=path)
    return " ".join(" ".join(sheet.extract_text() for sheet in PdfReader(path).pages).split())


def test_each_count_on_the_overview_leads_to_that_many_findings(open_page, vendors):
    page = open_page(get_report_url(vendors))
    expect(page.locator("h1")).to_have_text("Vendor review")
    expected_labels = ["Fails its expectation", "Sources disagree", "Quoted from a scan", "Request failed"]
    expect(page.locator(".attention .count-link")).to_contain_text(expected_labels)

    for position in range(page.locator(".count-link").count()):
        link = page.locator(".count-link").nth(position)
        count = int(link.locator("b").inner_text())
        link.click()
        expect(page.locator(".queue-item")).to_have_count(count)
        page.go_back()


def test_the_grid_shows_answers_and_keeps_its_view_through_reload_and_back(open_page, vendors):
    page = open_page(get_report_url(vendors, "#/grid"))
    expect(get_cell(page, 1, "answer.retention").locator(".fail .value")).to_have_text("90 days")
    expect(get_cell(page, 0, "answer.tested").locator(".value")).to_have_text("Not found")

    page.get_by_role("button", name="Outcome").click()
    page.get_by_role("checkbox", name="Pass").check()
    page.keyboard.press("Escape")
    expect(page.locator(".match-count")).to_have_text("4 findings in 2 subjects")
    page.get_by_label("Search findings").press_sequentially("cirrus")
    page.keyboard.press("Enter")
    expect(page.locator(".match-count")).to_have_text("2 findings in 1 subject")
    page.reload()
    expect(page.locator(".match-count")).to_have_text("2 findings in 1 subject")
    page.go_back()
    expect(page.locator(".match-count")).to_have_text("4 findings in 2 subjects")

    show_route(page, "#/grid")
    page.get_by_role("columnheader", name="retention").click()
    expect(get_cell(page, 2, "subject")).to_have_text("bolt")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export").click()
        page.get_by_role("button", name="This view as CSV").click()
    rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert [(row["subject"], row["retention"], row["retention: outcome"]) for row in rows][1:] == [
        ("cirrus", "30 days", "pass"),
        ("bolt", "90 days", "fail"),
    ]


def test_the_keyboard_opens_a_cell_steps_on_and_comes_back_to_it(open_page, vendors):
    page = open_page(get_report_url(vendors, "#/grid?q=bolt"))
    expect(get_cell(page, 0, "subject")).to_have_text("bolt")
    page.get_by_role("link", name="Search: bolt").focus()
    for key in ("Tab", "ArrowDown", "End", "ArrowLeft", "Enter"):
        page.keyboard.press(key)

    expect(page.locator(".verdict.fail")).to_contain_text(re.compile("90 days.*Expected: <= 30 days"))
    expect(page.locator(".finding")).to_contain_text("Before: 30 days (supported)")
    expect(page.locator("blockquote p")).to_have_text("What came before. Words of bolt on retention. What came after.")
    page.keyboard.press("j")
    expect(page.locator(".conflict .claim")).to_have_count(2)
    expect(page.locator(".decision-buttons")).to_have_count(0)
    page.go_back()
    expect(get_cell(page, 0, "answer.retention")).to_be_focused()


def test_a_source_link_works_from_a_file_and_over_http(open_page, vendors):
    class QuietHandler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    route = "#/review?at_subject=acme&at_question=encrypted"
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(QuietHandler, directory=vendors.directory)) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        http_url = f"http://127.0.0.1:{server.server_port}/out/latest/report.html{route}"
        try:
            for url in (get_report_url(vendors, route), http_url):
                page = open_page(url)
                with page.context.expect_page() as opened:
                    page.locator("cite a").click()
                expect(opened.value.locator("body")).to_have_text("The policy itself.")
                assert opened.value.url.endswith("policy%20%231.txt#page=3")
        finally:
            server.shutdown()


def test_a_relative_link_base_resolves_alike_under_latest_and_in_the_run(open_page, tmp_path):
    publication = PublicationFixture(tmp_path, link_base="../../../documents")
    publication.publish(vendor("acme"))

    for path in (publication.path("report.html"), publication.output / "latest" / "report.html"):
        link = open_page(f"{path.as_uri()}#/review").locator("cite a")
        expect(link).to_have_attribute("href", f"{tmp_path.as_uri()}/documents/acme/policy.pdf#page=3")


def test_printing_one_subject_names_no_other(open_page, vendors, tmp_path):
    page = open_page(get_report_url(vendors, "#/grid?q=bolt"))
    expect(get_cell(page, 0, "subject")).to_have_text("bolt")
    grid_text = read_printed_text(page, tmp_path / "grid.pdf")
    get_cell(page, 0, "subject").click()
    expect(page.locator("h1")).to_have_text("bolt")
    subject_text = read_printed_text(page, tmp_path / "subject.pdf")

    assert "90 days" in grid_text
    assert "Tested in June." in subject_text
    assert not re.search("acme|cirrus", grid_text + subject_text)


def test_overruled_answers_stay_visible_with_their_reviewer_and_context_is_cut_between_words(open_page, tmp_path):
    publication = PublicationFixture(tmp_path)
    acme = vendor("acme", tested="supported")
    acme["evidence"][2].update(text_before=("whole words " * 20)[-160:].strip(), text_after=("whole words " * 20)[:160])
    publication.publish(acme)
    publication.review("acme", "encrypted", "reject")
    publication.review("acme", "retention", correction="45 days", reviewer="second")
    publication.publish()
    page = open_page(get_report_url(publication, "#/list?subject=acme"))

    expect(page.locator(".answer")).to_have_text(["Rejected", "45 days", "2026-05-17"])
    expect(page.locator(".finding s")).to_have_text(["yes", "30 days"])
    expect(page.locator(".reviews b")).to_have_text(["first", "second"])
    show_route(page, "#/review?question=tested")
    expect(page.locator(".context")).to_have_count(2)
    before, after = (text.split() for text in page.locator(".context").all_inner_texts())
    assert (before[0], {*before[1:], *after[:-1]}, after[-1]) == ("…", {"whole", "words"}, "…")


def test_long_names_widen_no_screen_on_a_phone(open_page, tmp_path):
    publication = PublicationFixture(tmp_path)
    publication.publish(*(vendor(f"{'x' * 90}{letter}{'y' * 90}.pdf", "no", tested="failed") for letter in "ab"))
    page = open_page(get_report_url(publication), width=390)

    screens = {"overview": ".cause", "questions": ".question", "list": ".finding", "review": ".finding"}
    for screen, selector in (screens | {"grid": ".subject-cell"}).items():
        show_route(page, f"#/{screen}")
        expect(page.locator(selector).first).to_be_visible()
        widths = page.evaluate("[...document.querySelectorAll('html, main')].map(element => element.scrollWidth)")
        assert max(widths) <= 390, screen
    assert len(set(page.locator(".subject-cell").all_inner_texts())) == 2
    expect(page.get_by_role("button", name="Outcome")).to_be_in_viewport(ratio=1)

    show_route(page, "#/list")
    score, documents = (page.locator(selector).first.bounding_box() for selector in (".subject .score", ".documents"))
    assert score["y"] + score["height"] <= documents["y"]


def test_a_pass_on_weak_evidence_is_not_green_in_the_grid_or_in_an_export(open_page, tmp_path):
    publication, scanned = PublicationFixture(tmp_path), vendor("bolt")
    scanned["evidence"][0]["ocr"] = True
    manifest = publication.publish(vendor("acme"), scanned)
    page = open_page(get_report_url(publication, "#/grid"))

    get_fill = "element => getComputedStyle(element).backgroundColor"
    fills = [get_cell(page, row, "answer.encrypted").locator(".answer-cell.pass").evaluate(get_fill) for row in (0, 1)]
    assert fills == ["rgb(229, 245, 236)", "rgb(245, 246, 248)"]
    with page.expect_download() as download:
        page.get_by_role("button", name="Export").click()
        page.get_by_role("button", name="This view as CSV").click()
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert [row["encrypted: flags"] for row in rows] == ["new", "weak scan new"]
    columns = dict(select_export_columns(LivePublication(publication.job.output, manifest), {}, is_styled=True))
    assert columns["encrypted"] == [colour_by_outcome("yes", "pass"), "yes"]
    assert columns["encrypted: flags"] == ["new", "weak scan new"]


def test_a_printed_grid_names_its_filters(open_page, vendors, tmp_path):
    page = open_page(get_report_url(vendors, "#/grid?outcome=pass"))
    expect(page.locator(".match-count")).to_have_text("4 findings in 2 subjects")

    assert "Outcome: Pass" in read_printed_text(page, tmp_path / "grid.pdf")


def test_a_report_past_its_size_says_what_it_leaves_to_the_tables(open_page, tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "MAX_DETAIL_BYTES", 0)
    monkeypatch.setattr(writer, "MAX_INDEX_BYTES", 80)
    publication = PublicationFixture(tmp_path)
    publication.publish(*(vendor(f"vendor {number}") for number in range(6)))
    page = open_page(get_report_url(publication))

    expect(page.locator(".alert")).to_contain_text("holds the answers of the first 3 subjects")
    show_route(page, "#/review?question=retention")
    expect(page.locator(".queue-item")).to_have_count(3)
    expect(page.locator(".finding")).to_contain_text(re.compile("30 days.*evidence.parquet"))


def test_markup_formulas_and_control_characters_stay_text_everywhere(open_page, tmp_path):
    text = "=1+1 </script><!-- <em class=odd>a</em> \"'&amp; {{ 7 * 7 }} [b](c) **d** |e| \x00\x1b\u202e"
    question = replace(QUESTIONS[0], id=text, question=text, expect="", type="text")
    rows = empty_subject(text, [document_row(text, text, url="javascript:void(0)", location="s3://bucket/key")])
    finding = add_finding(rows, question, "partial", text, quote=text, claim=text, missing=text, reason=text)
    rows["evidence"][0].update(section=text, text_before=text, attachment=text, page_label=text)
    rows["gaps"][0].update(detail=text, action=text)
    publication = PublicationFixture(tmp_path, [question], title=text)
    publication.ledger.summaries.replace_all([summary_of(text, {text: [rows]})])
    publication.publish(rows)
    page = open_page(get_report_url(publication))

    screens = {"overview": "h1", "questions": "h2", "review": "h2", "list": "h1", "grid": ".answer-cell .value"}
    for screen, selector in screens.items():
        show_route(page, f"#/{screen}")
        expect(page.locator(selector)).to_have_text(text[:-3] + "\ufffd" * 3)
        assert page.locator(".odd, em, a[href]:not([href^='#'], [href='findings.xlsx'])").count() == 0
    with page.expect_download() as download:
        page.get_by_role("button", name="Export").click()
        page.get_by_role("button", name="This view as CSV").click()
    assert list(csv.reader(download.value.path().read_text("utf-8-sig").splitlines()))[1][0] == f"'{text}"

    markdown = MarkdownIt("commonmark").enable("table").render(publication.path("report.md").read_text("utf-8"))
    assert not [markup for markup in ("<em", "<a", "<!--", "</script", "<strong>d", "\x1b") if markup in markdown]
    assert publication.table("findings")[0]["answer"] == publication.handoff()["findings"][0]["claim"] == text
    assert finding["answer"] == text
