from base64 import b64encode

import pytest

from pipeline.reading.files import read_content
from tests.reading.samples import build_image, kinds, passage_with, stub_ocr, texts, whole


def read(markup, encoding="utf-8"):
    return read_content("a.html", markup.encode(encoding))


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<p>Kept <b>thir</b>ty<!-- x --> days &amp; no<br>more</p>", "Kept thirty days & no more"),
        ("<title>T</title><nav>Tour</nav><script>a</script><style>b</style><div>One</div><div>Two</div>", "One Two"),
        ("<html><body><p>One</p></body></html><p>Two</p>", "One Two"),
        ("<?xml version='1.0' encoding='utf-8'?><html xmlns='http://www.w3.org/1999/xhtml'><p>One</p></html>", "One"),
        ("<ol start=4><li><p>Fees<ol type=a><li>Rent<li>Tax</ol><li>Term</ol>", "4. Fees a. Rent b. Tax 5. Term"),
        ("<ol type=I start=14><li>Law</ol>", "XIV. Law"),
        ("<p>Within 30<sup><a>1</a></sup> days</p>", "Within 30^1 days"),
        ("<input type=checkbox checked>Encrypted <input type=checkbox>Sold", "[x] Encrypted [ ] Sold"),
        ("Region <select><option>US<option selected>EU</select><input type=hidden value=x>", "Region EU"),
        ("<div role=tabpanel hidden>Second tab</div>", "Second tab"),
        ("<div style='font-size:0'><p style='font-size:14px'>Mail layout</p></div>", "Mail layout"),
        ("<table><tr><td>A</td><td>B</td></tr><div>Stray</div></table>", "A B Stray"),
        (
            "<style>.c1,span.c2{text-decoration:line-through}</style>We do <span class='a c2'>not </span>sell",
            "We do sell",
        ),
        ("<style>.old .c1{text-decoration:line-through}</style>We do <span class=c1>not </span>sell", "We do not sell"),
        ("<span style='font-family:Wingdings'>o</span> Yes <font face=Wingdings>þ</font> No", "[ ] Yes [x] No"),
        ("<table><tr><td>SSO<td><img src=a.png alt='Not included'></table>", "SSO | Not included"),
        ("<font>" * 1500 + "Deep", "Deep"),
    ],
    ids=lambda value: value[:20],
)
def test_a_page_reads_as_it_looks(markup, expected):
    assert whole(read(markup)) == expected


@pytest.mark.parametrize(
    "unseen",
    [
        "<span hidden>not </span>",
        "<span style='color:red; DISPLAY: none'><b>not</b> </span>",
        "<span style='font-size:0px'>not </span>",
        "<del>not </del>",
        "<span style='text-decoration: line-through'>not </span>",
    ],
)
def test_hidden_and_struck_words_are_left_out_and_noted(unseen):
    reading = read(f"<p>Audits are {unseen}allowed.</p>")
    assert (texts(reading), len(reading.notes)) == (["Audits are allowed."], 1)


@pytest.mark.parametrize(("encoding", "declared"), [("utf-8", ""), ("utf-16", ""), ("cp1252", "windows-1252")])
def test_encodings_give_the_same_words(encoding, declared):
    head = f"<meta charset={declared}>" if declared else ""
    assert texts(read(f"{head}<p>The “café” fee is €40.</p>", encoding)) == ["The “café” fee is €40."]


def test_rows_stay_whole_inside_a_layout_table():
    reading = read(
        "<table><tr><td>Menu<td><h2>Processors</h2><table><thead><tr><th>Name<th>Use<th>Site</thead>"
        "<tr><td rowspan=2>Relay<td><p>Mail<p>and SMS<td>Canada<tr><td>Logs<td>Chile"
        "<tr><td colspan=2>Others<td>None</table></table>"
    )
    assert texts(reading)[-3:] == ["Relay | Mail and SMS | Canada", "Relay | Logs | Chile", "Others | | None"]
    assert passage_with(reading, "Chile").section == "Processors: Name | Use | Site"


@pytest.mark.parametrize(
    ("markup", "kind"),
    [
        ("<h1>Trust centre</h1><form><input type=password></form>", "web_page"),
        ("<noscript>Enable JavaScript.</noscript><div>Loading</div>", "web_page"),
        ("<h1>Policy</h1><iframe src='policy.pdf'></iframe>", "web_page"),
        ("<script>render()</script>", "empty"),
        ("<p>Top</p>" + "<div>" * 5000 + "Bottom", "too_large"),
    ],
    ids=lambda value: value[:20],
)
def test_a_page_whose_content_is_not_there_is_a_gap(markup, kind):
    assert kinds(read(markup)) == [kind]


def test_a_picture_inside_the_page_goes_to_ocr_and_a_linked_one_does_not(monkeypatch):
    seen = stub_ocr(monkeypatch, "Certified")
    reading = read(f"<img src='badge.png'><img src='data:image/png;base64,{b64encode(build_image()).decode()}'>")
    assert (texts(reading), seen) == (["Certified"], [build_image()])


def test_a_page_nested_as_deeply_as_site_builders_do_is_read():
    page = "<html><body>" + "<div>\n" * 80 + "<p>Fees are due</p>in 30<hr>days." + "</div>\n" * 80
    assert texts(read_content("a.html", page.encode())) == ["Fees are due in 30 days."]
