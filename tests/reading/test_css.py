import pytest

from pipeline.reading.files import read_content
from tests.reading.samples import passage_with, texts, whole, zipped


def read_page(css, body):
    return read_content("a.html", f"<!doctype html><style>{css}</style><main>{body}</main>".encode())


@pytest.mark.parametrize(
    "css",
    [
        "#terms > p span:nth-child(1) {display: none}",
        "[data-state=old] {visibility: hidden}",
        ".old {opacity: 0}",
        ".old {position: absolute; left: -9999px}",
        ".old {max-height: 0; overflow: hidden}",
        ".old {font-size: 0}",
        ".old {font-size: 0.1px}",
        ".old {opacity: .01}",
        ".old {filter: opacity(0)}",
        ".old {transform: scale(0)}",
        ".old {transform: translateX(-9999px)}",
        ".old {content-visibility: hidden}",
        "@supports (display: grid) {.old {display: none}}",
        ".old {color: transparent}",
        ":root {--paper: #fff} .old {color: var(--paper)}",
        "p .old {color: #FFF} .old {color: black}",
        "p .old {background: #000}",
        "@media screen {.old {display: none}}",
        "p {& .old {text-decoration: underline line-through}}",
        ".old {display: none !important} #terms span {display: inline}",
    ],
)
def test_text_that_a_rule_hides_or_strikes_is_omitted(css):
    reading = read_page(css, "<div id=terms><p>We do <span class=old data-state=old>not</span> sell.</p></div>")
    assert (whole(reading), len(reading.notes), reading.status) == ("We do sell.", 1, "read")


@pytest.mark.parametrize(
    "css",
    [
        ".old {display: none} p .old {display: inline}",
        "@media print {.old {display: none}}",
        "@supports not (display: grid) {.old {display: none}}",
        ".old {opacity: 0.3; transform: scale(0.9)}",
        ".old {display: none} @media (min-width: 600px) {.old {display: inline}}",
        ".old {display: none} p:hover .old {display: inline}",
        ".old:hover {text-decoration: line-through}",
        "span {text-decoration: line-through} .old {text-decoration: none}",
        ".old {opacity: 0; animation: fade-in 1s forwards}",
        ".other .old, .old::before {display: none}",
        ".old:unknown-state {display: none}",
        ".old {color: transparent; background: linear-gradient(red, blue); background-clip: text}",
    ],
)
def test_text_that_the_cascade_leaves_visible_is_read(css):
    assert whole(read_page(css, "<p>We do <span class=old>not</span> sell.</p>")) == "We do not sell."


def test_a_visible_descendant_of_an_invisible_element_is_read():
    assert whole(read_page("p {visibility: hidden} b {visibility: visible}", "<p>No <b>yes</b></p>")) == "yes"


@pytest.mark.parametrize(
    "css", ["p {display: none} input:checked ~ p {display: block}", "input:not(:checked) ~ p {display: none}"]
)
def test_a_panel_that_a_hidden_checkbox_toggles_is_read(css):
    assert (
        whole(read_page(f"input {{display: none}} {css}", "<input type=checkbox><p>No refunds.</p>"))
        == "[ ] No refunds."
    )


def test_a_section_that_a_script_may_display_is_marked():
    reading = read_page(".more {display: none}", "<p>Fees.</p><div class=more>No refunds.</div><script>a()</script>")
    assert texts(reading) == ["Fees.", "[hidden section] No refunds."]


def test_text_that_may_have_the_background_color_is_flagged():
    reading = read_page("img {position: absolute}", "<img src=a.png><p style='color:white'>Certified</p>")
    assert passage_with(reading, "Certified").layout_uncertain


@pytest.mark.parametrize(
    ("css", "body", "expected"),
    [
        (".n {vertical-align: super}", "$89<span class=n>4</span>", "$89^4"),
        (".n {position: relative; top: -.5em; font-size: 70%}", "$89<a class=n>4</a>", "$89^4"),
        (".n {vertical-align: sub}", "$89<span class=n>4</span>", "$89_4"),
        ("", "10<sup>−</sup><sup>12</sup>, CO<sub>2</sub>, 1<sup>st</sup>, $5<sup>m</sup>", "10^−12, CO2, 1st, $5^m"),
        ("span {display: block}", "<span>96</span><span>70</span>", "96 70"),
        ("span {display: inline-block; width: 4em}", "<span>96</span><span>70</span>.", "96 70."),
        ("div {display: flex}", "<div>96<span>70</span></div>", "96 70"),
        (".c {list-style: upper-roman inside}", "<ol class=c><li>A<li hidden>B<li>C</ol>", "I. A II. C"),
        ("li {list-style-type: decimal-leading-zero}", "<ul><li>A<li><s>B</s><li>C</ul>", "01. A 03. C"),
        ("ol {list-style: none}", "<ol><li>(a) A</ol>", "(a) A"),
        ("", "<ol reversed><li>A<li>B</ol>", "2. A 1. B"),
        (
            "ol {list-style: none; counter-reset: n} li::before {counter-increment: n; content: counters(n, '.') ' '}",
            "<ol><li>A<ol><li>B<li>C</ol><li>D<ol><li>E</ol></ol>",
            "1 A 1.1 B 1.2 C 2 D 2.1 E",
        ),
        ("p::after {content: ' (withdrawn)'} p::before {content: '»'}", "<p>SSO</p>", "SSO (withdrawn)"),
    ],
)
def test_computed_styles_change_the_text(css, body, expected):
    reading = read_page(css, body)
    assert (whole(reading), reading.status) == (expected, "read")


@pytest.mark.parametrize(
    "row",
    [
        "<td>Sold<td style='visibility:hidden'>X<td>X",
        "<td>Sold<td class=gone>X<td>X",
        "<td>Sold<td><del>X</del><td>X",
        "<td>Sold<td><td class=tick>",
    ],
)
def test_an_emptied_cell_keeps_its_column(row):
    css = ".gone {text-decoration: line-through} .tick::before {content: 'X'}"
    assert texts(read_page(css, f"<table><tr><th>Data<th>Yes<th>No<tr>{row}</table>"))[-1] == "Sold | | X (No)"


@pytest.mark.parametrize(
    ("css", "separator"),
    [
        ("div {display: flex}", "</div><div>"),
        ("div {display: table-row} i {display: table-cell}", "</div><div>"),
        ("div {display: grid; grid-template-columns: 2fr repeat(2, 1fr)}", ""),
    ],
)
def test_a_css_table_is_read_as_rows(css, separator):
    body = f"<div><i>Data</i><i>Yes</i><i>No</i>{separator}<i>Sold</i><i></i><i>X</i></div>"
    assert texts(read_page(css, body)) == ["Data | Yes | No", "Sold | | X (No)"]


def test_nested_table_and_merged_cell_keep_the_outer_columns():
    inner = "<table><tr><td>EU<td>30<tr><td>US<td>90</table>"
    rows = f"<tr><th>Data<th>Yes<th>No<th>Days<tr><td>Kept<td>X<td><td>{inner}<tr><td>Sold<td colspan=2>Unknown<td>"
    assert texts(read_page("", f"<table>{rows}</table>"))[1:] == [
        "Kept | X (Yes)",
        "EU | 30",
        "US | 90",
        "Sold | Unknown (Yes, No)",
    ]


def test_key_value_table_has_no_header_row():
    reading = read_page("", "<table><tr><th>Vendor<td>Acme<tr><th>Country<td>Chile</table>")
    assert passage_with(reading, "Chile").section is None


def test_bold_paragraph_is_a_heading():
    reading = read_page("", "<h2>Marketing</h2><p>Opt in.</p><p><b>Retention</b></p><p>Kept a year.</p>")
    assert passage_with(reading, "a year").section == "Retention"


def test_epub_chapters_are_read_in_spine_order_with_their_style_sheets():
    items = [
        ("a", "a.xhtml", "application/xhtml+xml"),
        ("b", "b.xhtml", "application/xhtml+xml"),
        ("c", "c.css", "text/css"),
    ]
    manifest = "".join(
        f'<item id="{name}" href="{href}" media-type="{media_type}"/>' for name, href, media_type in items
    )
    parts = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container><rootfile full-path="book/a.opf"/></container>',
        "book/a.opf": f'<package>{manifest}<itemref idref="b"/><itemref idref="a"/></package>',
        "book/a.xhtml": "<p>Second <span class='old'>draft </span>part.</p>",
        "book/b.xhtml": "<p>First part.</p>",
        "book/c.css": ".old {display: none}",
    }
    assert texts(read_content("a.epub", zipped(parts))) == ["First part.", "Second part."]


@pytest.mark.parametrize(
    ("css", "markup", "expected"),
    [
        ("span {font-variant-position: super}", "$64<span>3</span>", "$64^3"),
        ("span {font-size: 70%; transform: translateY(-.5em)}", "$64<span>3</span>", "$64^3"),
        ("span::after {content: attr(data-n); vertical-align: super}", "$64<span data-n=3></span>", "$64^3"),
        ("", "<math><msup><mn>10</mn><mn>7</mn></msup></math>", "10^7"),
        ("", "<math><mfrac><mn>1</mn><mn>3</mn></mfrac></math>", "1/3"),
    ],
)
def test_raised_digits_and_fractions_do_not_join_a_number(css, markup, expected):
    assert whole(read_page(css, f"<p>It is {markup} at most.</p>")) == f"It is {expected} at most."


@pytest.mark.parametrize(
    ("icon", "expected", "is_uncertain"),
    [
        ('<i class="fa fa-check"></i>', "✓ (SSO)", False),
        ('<img src="img/red_cross.png">', "✗ (SSO)", False),
        ('<svg><path d="M1 6L5 10L11 1"/></svg>', "[icon]", True),
    ],
)
def test_an_icon_without_a_label_is_a_cell_value(icon, expected, is_uncertain):
    row = read_page("", f"<table><tr><th>Plan<th>SSO<tr><td>Team<td>{icon}</table>").passages[-1]
    assert (row.text, row.layout_uncertain) == (f"Team | {expected}", is_uncertain)


def test_a_closed_dialog_is_omitted_and_a_displaced_box_is_uncertain():
    reading = read_page("", "<dialog>Old.</dialog><p style='position: absolute; left: -500px'>Moved.</p>")
    assert [(passage.text, passage.layout_uncertain) for passage in reading.passages] == [("Moved.", True)]


PLAN_LIMITS = "<div class=box><p class=first>Basic</p><p>30 days</p>Plus<p class=last>90 days</p></div>"


@pytest.mark.parametrize(
    ("css", "expected"),
    [
        (".box {display: flex; flex-direction: row-reverse}", "90 days Plus 30 days Basic"),
        (".box {display: flex; flex-flow: column-reverse nowrap}", "90 days Plus 30 days Basic"),
        (".box {display: flex} .first {order: 1}", "30 days Plus 90 days Basic"),
        (".box {display: grid} .last {order: -1}", "90 days Basic 30 days Plus"),
        (".box {flex-direction: row-reverse} .first {order: 1}", "Basic 30 days Plus 90 days"),
        (".box {display: grid} .first {grid-column: span 2}", "Basic 30 days Plus 90 days"),
    ],
)
def test_flex_and_grid_items_are_read_in_visual_order(css, expected):
    reading = read_page(css, PLAN_LIMITS)
    assert (" ".join(texts(reading)), reading.status) == (expected, "read")
    assert not any(passage.layout_uncertain for passage in reading.passages)


@pytest.mark.parametrize(
    "css",
    [
        ".box {display: flex; direction: rtl}",
        ".box {display: flex; flex-wrap: wrap-reverse}",
        ".box {display: flex} @media (min-width: 600px) {.box {flex-direction: row-reverse}}",
        ".box {display: flex} @media (min-width: 600px) {.first {order: 2}}",
        ".box {display: flex} .first {order: var(--unknown)}",
        ".box {display: grid} .first {grid-row: 3}",
    ],
)
def test_items_whose_visual_order_is_unknown_are_marked(css):
    assert {passage.layout_uncertain for passage in read_page(css, PLAN_LIMITS).passages} == {True}


def test_right_to_left_script_is_not_marked():
    reading = read_page("", "<div dir=rtl><p>שמירת נתונים</p><p>30 days</p></div>")
    assert {passage.layout_uncertain for passage in reading.passages} == {False}
