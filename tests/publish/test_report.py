import re
from datetime import date
from html.parser import HTMLParser

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pipeline.application.review_audit import draw_audit
from pipeline.domain.printing import replace_control_characters
from pipeline.publish.report.answers import AnswerDictionary
from pipeline.publish.report.charts import build_charts
from pipeline.publish.report.links import build_document_link, build_page_link
from pipeline.publish.report.text import MAX_LABEL_LENGTH, abbreviate_names, escape_markdown, format_names, format_share
from tests.publish.builders import STANDING, PublicationFixture, document_row, summary_of, vendor

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


class VisibleText(HTMLParser):
    """A page's text without its scripts and styles."""

    def __init__(self, page):
        super().__init__()
        self.parts = []
        self.feed(page)
        self.text = " ".join(" ".join(self.parts).split())

    def handle_data(self, data):
        if self.cdata_elem not in ("script", "style"):
            self.parts.append(data)


def read_reports(publication):
    """Return report.md's visible text, and the JSON that report.html renders its overview and questions from."""
    markdown = VisibleText(MARKDOWN.render(publication.path("report.md").read_text("utf-8"))).text
    page = publication.path("report.html").read_text("utf-8")
    return markdown, " ".join(
        re.findall(r'<script type="application/json" id="(?:overview|question-summaries)">(.*)', page)
    )


def test_the_markdown_report_opens_with_the_engine_then_support_and_gaps(publication):
    publication.publish(vendor("acme", "no"), vendor("bolt", tested="failed"), cost_usd=12.5, due=STANDING.now)

    markdown, _ = reports = read_reports(publication)
    parts = ["Answered by a test engine.", "Well supported", "Gaps", "Needs attention", "Gaps by cause"]
    assert [markdown.index(part) for part in parts] == sorted(markdown.index(part) for part in parts)
    for text in reports:
        assert all(part in text for part in (parts[0], "$12.50", "2027-01-04 06:30 UTC", "Remedy for failed."))
        assert "Coverage is 83.3%, and the job asks for 100%" in text


def test_both_reports_give_the_cascade_bound_and_say_what_it_is_against(publication):
    routes = [{"question_id": "retention", "route": "passages", "sample_size": 180, "disagreement_count": 3}]
    cascade = {"max_disagreement": 0.05, "disagreement": 0.021, "upper_bound": 0.038, "is_certified": True}
    publication.publish(
        vendor("acme"), cascade=cascade | {"sampled_subjects": 200, "explanation": "Certified.", "questions": routes}
    )

    for text in read_reports(publication):
        assert all(part in text for part in ("2.1%", "at most 3.8%", "passages", "180"))
        assert "against a full read by big, not against the truth" in text


@pytest.mark.parametrize(
    ("status", "warning"),
    [
        ({"finished": False}, "not finished: 1 finding pending"),
        ({"finished": False, "held_by_budget": True}, "budget of $25.00 stopped this run"),
        ({"late": True, "due": STANDING.now}, "was missed"),
    ],
)
def test_an_incomplete_or_late_run_says_so(publication, status, warning):
    publication.publish(vendor("acme", tested="pending"), **status)

    assert all(warning in text for text in read_reports(publication))


def test_a_summary_keeps_the_established_apart_from_the_contested_and_names_the_gaps(publication):
    acme, bolt = vendor("acme", tested="supported"), vendor("bolt", tested="contested")
    publication.ledger.summaries.replace_all(
        [summary_of("tested", {"Two dates are given.": [bolt], "One tested.": [acme]})]
    )
    publication.publish(acme, bolt, vendor("cirrus"))

    markdown, embedded = read_reports(publication)
    assert "Well established One tested." in markdown
    assert "Contested Two dates are given." in markdown
    assert "Written from checked evidence." in markdown
    assert "Not found: cirrus" in markdown
    assert '"Well established":[{"text":"One tested."' in embedded


def test_a_rejected_answer_is_not_counted_as_well_supported(publication):
    publication.publish(vendor("acme"))
    publication.review("acme", "encrypted", "reject")
    publication.review("acme", "tested", correction="2026-02-01")
    publication.publish()

    markdown = publication.path("report.md").read_text()
    assert "**Well supported: 2** (1 supported, 1 corrected)" in markdown
    assert "**Gaps: 1** (1 rejected)" in markdown


def test_a_failure_that_a_reviewer_confirmed_still_needs_attention(publication):
    publication.publish(vendor("acme", "no"))
    publication.review("acme", "encrypted", "accept")
    publication.publish()

    assert "Fails, confirmed in review: 1." in publication.path("report.md").read_text()


def test_gaps_that_are_signed_off_do_not_hide_the_next_step_of_the_others(publication):
    publication.publish(*map(vendor, "abc"))
    for subject in "ab":
        publication.review(subject, "tested", "accept")
    publication.publish()

    assert "3, 2 signed off. Next step: Remedy for not_found" in read_reports(publication)[0]


def test_an_audit_is_reported_with_its_interval(publication):
    publication.publish(vendor("acme"))
    draw_audit(publication.job, bound=0.05, seed=1)
    publication.review("acme", "encrypted", "reject")
    publication.review("acme", "retention", "accept")
    audit = publication.publish()["audit"]

    assert audit["answers"]["wrong"] == 1
    assert all(sentence in text for text in read_reports(publication) for sentence in audit["sentences"])


def test_markdown_quotes_every_answer_of_a_small_job_and_what_needs_attention_in_a_large_one(publication):
    publication.publish(vendor("acme"))
    quote = "“Words of acme on encrypted.” ([acme/policy.pdf, p. 3, 4 Security, 2026-03-01]"
    assert f"{quote}(file:///documents/acme/policy.pdf#page=3))" in publication.path("report.md").read_text()

    failing = [vendor(f"vendor {number:03}", "no") for number in range(100)]
    publication.publish(vendor("acme"), *failing, vendor("zenith", tested="contested"))

    markdown = publication.path("report.md").read_text()
    assert len(markdown) < 10_000
    assert all(part in markdown for part in ("Words of vendor 000 on encrypted", "and 80 more", "zenith on tested"))
    assert "Words of acme" not in markdown


def test_long_names_are_not_all_listed():
    assert format_names(["a", "b", "c", "d"], 4) == "a, b, c, d"
    assert format_names(["a", "b", "c", "d"], 40) == "a, b, c and 37 more"
    assert format_names(["x" * 150] * 2, 2) == "x" * 150 + " and 1 more"


@given(st.lists(st.sampled_from([*"\\`*_[]()<>|~&#;!=+-.:/1a \n\x07", "amp", "http://", "www", "<b>"])).map("".join))
def test_any_text_stays_text_in_markdown(text):
    expected = replace_control_characters(" ".join(text.split()))
    for frame in ("{}", "- {}", "### {}", "|a|\n|-|\n| {} |", "- [{}](x)"):
        tokens = MARKDOWN.parse(frame.format(escape_markdown(text)))
        if expected:
            plain = MARKDOWN.parse(frame.format("x"))
            assert [token.type for token in tokens] == [token.type for token in plain]
            inline = [token for token in tokens if token.type == "inline"][-1].children
            assert [part.content for part in inline if not part.type.startswith("link_")] == [expected]


@pytest.mark.parametrize(
    ("url", "base", "location", "link"),
    [
        ("https://example.com/a b(1).pdf#top", "https://base", "/d", "https://example.com/a%20b%281%29.pdf#page=3"),
        (None, "https://example.com/my docs", "/d", "https://example.com/my%20docs/a/b%20%231.pdf#page=3"),
        (None, "https://example.com/get?file=", "/d", "https://example.com/get?file=a/b%20%231.pdf#page=3"),
        (None, "\\\\server\\share", "/d", "file://server/share/a/b%20%231.pdf#page=3"),
        (None, "S:\\Vendor files\\", "/d", "file:///S:/Vendor%20files/a/b%20%231.pdf#page=3"),
        (None, "../documents", "/d", "../documents/a/b%20%231.pdf#page=3"),
        (None, None, "/d/é #1.pdf", "file:///d/%C3%A9%20%231.pdf#page=3"),
        (" JavaScript:alert(1)", "data:text/html,", "/d/a.pdf", "file:///d/a.pdf#page=3"),
        (None, None, "s3://bucket/a.pdf", None),
    ],
)
def test_a_link_goes_to_the_url_then_the_base_then_the_file_and_is_safe(url, base, location, link):
    found = build_document_link(document_row("a", "a/b #1.pdf", url=url, location=location), base)

    assert build_page_link(found, {"page": 3, "attachment": None}) == link


def test_a_link_names_no_page_that_the_file_does_not_have():
    assert build_page_link("file:///a.eml", {"page": 2, "attachment": "terms.pdf"}) == "file:///a.eml"
    assert build_page_link("file:///a.txt", {"page": None, "attachment": None}) == "file:///a.txt"


def build_test_charts(question_type, values):
    answers = AnswerDictionary()
    for value, unit in values:
        number = value if question_type == "number" else None
        answers.add_answer(str(value), number, unit, date.fromisoformat(value) if question_type == "date" else None)
    return build_charts(question_type, answers, np.tile([0, 1], (len(values), 1)))


@given(
    st.lists(st.tuples(st.none() | st.integers(-(10**14), 10**14).map(lambda n: n / 100), st.sampled_from("abcdef")))
    | st.lists(st.tuples(st.integers(0, 40), st.just("days")), min_size=20)
)
def test_every_number_is_in_exactly_one_bar(values):
    charts = build_test_charts("number", values)

    assert sum(bar.total for chart in charts for bar in chart.bars) == len(values)
    assert all(len(chart.bars) <= 21 for chart in charts)


def test_numbers_and_dates_are_binned_in_order_and_units_are_not_mixed():
    days, months = build_test_charts("number", [*((n, "days") for n in range(5, 65, 5)), (2, "months")])
    assert days.caption == "In days: from 5 to 60, median 32.5"
    assert [(bar.label, bar.total) for bar in days.bars[:2]] == [("0 to under 10", 1), ("10 to under 20", 2)]
    assert [bar.label for bar in months.bars] == ["2 months"]

    (dates,) = build_test_charts(
        "date", [(f"{year}-{month:02}-01", None) for year in (2026, 2023) for month in range(1, 13)]
    )
    assert [(bar.label, bar.total) for bar in dates.bars] == [("2023", 12), ("2024", 0), ("2025", 0), ("2026", 12)]


def test_one_far_date_does_not_flatten_the_others():
    (dates,) = build_test_charts("date", [(f"{year}-01-01", None) for year in (*range(2010, 2030), 9999)])

    assert [bar.total for bar in dates.bars] == [10, 10, 1]


def test_a_list_is_counted_by_its_items():
    (chart,) = build_test_charts("list", [("Postlark|Cloudmarrow", None), ("Cloudmarrow", None)])

    assert [(bar.label, bar.total) for bar in chart.bars] == [("Cloudmarrow", 2), ("Postlark", 1)]


def test_a_share_is_never_rounded_to_all_or_none():
    assert [format_share(x) for x in (0, 1e-5, 0.5, 0.99999, 1)] == ["0%", "under 0.1%", "50%", "over 99.9%", "100%"]


@given(st.lists(st.lists(st.sampled_from(["a" * 30, "b" * 40, "1", "2"]), max_size=8).map("".join), unique=True))
def test_abbreviated_names_are_short_and_distinct(names):
    labels = abbreviate_names(names)

    assert len({labels.get(name, name) for name in names}) == len(names)
    assert all(len(labels.get(name, name)) <= MAX_LABEL_LENGTH for name in names)


def test_an_abbreviation_keeps_the_part_in_which_two_names_differ():
    names = [f"{'Master Services Agreement ' * 3}Schedule {letter} {'Executed Copy ' * 4}.pdf" for letter in "AB"]

    assert ["dule A" in label for label in abbreviate_names(names).values()] == [True, False]


def test_a_publication_without_subjects_has_both_reports(publication):
    publication.publish()

    assert "Of 0 findings" in read_reports(publication)[0]


def test_a_relative_link_base_gives_markdown_links_that_work_from_any_directory(tmp_path):
    publication = PublicationFixture(tmp_path, link_base="../../../documents")
    publication.publish(vendor("acme"))

    assert f"({tmp_path.as_uri()}/documents/acme/policy.pdf#page=3)" in publication.path("report.md").read_text("utf-8")
