import json

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.cli import main
from pipeline.reading.accounting import check_runs, check_spans
from pipeline.reading.files import read_content
from pipeline.reading.inline import mark_script, resolve_markers
from pipeline.reading.numbering import format_list_number

TAGS = (
    "p",
    "div",
    "span",
    "b",
    "sup",
    "li",
    "ol",
    "table",
    "tr",
    "td",
    "th",
    "h2",
    "select",
    "option",
    "caption",
    "x-y",
)
STYLES = ("", "", "display:flex", "display:table-row", "display:grid;grid-template-columns:1fr 1fr", "margin:2px")
MARKUP = st.recursive(
    st.sampled_from(["fee", "30", "é", "<br>", " "]),
    lambda children: st.builds(
        lambda tag, style, content: f"<{tag} style='{style}'>{''.join(content)}</{tag}>",
        st.sampled_from(TAGS),
        st.sampled_from(STYLES),
        st.lists(children, max_size=4),
    ),
    max_leaves=25,
)


def test_a_lost_run_is_named_even_if_added_text_has_the_same_letters():
    [gap] = check_runs(["Audits are", "not", "allowed"], ["Audits are allowed", "Fronts"])
    assert (gap.kind, '"not"' in gap.detail) == ("unread_text", True)


def test_order_spacing_and_ligatures_are_no_loss():
    assert check_runs(["ﬁve-year", "term", "Notes"], ["NOTES", "1. five year term"]) == ()


def test_only_letters_and_digits_outside_the_spans_are_a_gap():
    assert check_spans("One. --- Two.", [(9, 13), (0, 4)]) == ()
    assert "Two" in check_spans("One. --- Two.", [(0, 4)])[0].detail


@settings(max_examples=150, derandomize=True, deadline=None)
@given(MARKUP)
def test_no_nesting_of_html_elements_loses_text(markup):
    assert read_content("a.html", f"<p>Start</p>{markup}".encode()).gaps == ()


@settings(derandomize=True)
@given(st.lists(st.tuples(st.text("10a- ", max_size=3), st.sampled_from([None, "super", "sub"]))))
def test_script_notation_only_adds_characters(runs):
    resolved = resolve_markers("".join(mark_script(*run) for run in runs))
    ignored = str.maketrans("", "", "^_ ")
    assert resolved.translate(ignored) == "".join(text for text, _ in runs).translate(ignored)


@pytest.mark.parametrize(
    ("number", "style", "expected"),
    [
        (28, "a", "bb"),
        (14, "I", "XIV"),
        (7, "001", "007"),
        (112, "1st", "112th"),
        (40, "First", "Fortieth"),
        (0, "i", "0"),
    ],
)
def test_list_number_styles(number, style, expected):
    assert format_list_number(number, style) == expected


def test_read_command_reports_uncertain_layout(tmp_path):
    (tmp_path / "a.html").write_text("<script>a()</script><p style='color:white'>Certified</p>")
    reading = json.loads(CliRunner().invoke(main, ["read", str(tmp_path / "a.html"), "--json"]).stdout)
    assert (reading["layout_uncertain"], reading["passages"][0]["layout_uncertain"], reading["page_images"]) == (
        True,
        True,
        [],
    )


def test_read_command_ignores_a_lock_file(tmp_path):
    (tmp_path / "~$terms.docx").write_bytes(b"owner")
    result = CliRunner().invoke(main, ["read", str(tmp_path / "~$terms.docx"), "--json"])
    assert json.loads(result.stdout) == {"status": "ignored", "passages": [], "gaps": []}
