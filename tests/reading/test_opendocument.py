import pytest

from pipeline.reading.files import read_content
from tests.reading.samples import kinds, texts, whole, zipped


def build_opendocument(kind, body, extra_styles="", **other_parts):
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "text", "style", "table", "form", "drawing", "datastyle")
    )
    styles = "".join(
        f'<style:style style:name="{name}" style:parent-style-name="{parent}"><style:text-properties {properties}/>'
        "</style:style>"
        for name, parent, properties in [
            ("hidden", "", 'text:display="none"'),
            ("heir", "hidden", ""),
            ("struck", "", 'style:text-line-through-style="solid"'),
            ("plain", "struck", 'style:text-line-through-style="none"'),
            ("raised", "", 'style:text-position="super 58%"'),
        ]
    )
    styles += extra_styles
    content = (
        f"<office:document-content {namespaces}><office:automatic-styles>{styles}</office:automatic-styles>"
        f"<office:body><office:{kind}>{body}</office:{kind}></office:body></office:document-content>"
    )
    return zipped({"mimetype": f"application/vnd.oasis.opendocument.{kind}", "content.xml": content, **other_parts})


def test_opendocument_text_is_read_without_deleted_or_hidden_words_and_marks_comments():
    body = (
        '<text:tracked-changes><text:changed-region text:id="c"><text:deletion><text:p>ten</text:p></text:deletion>'
        '</text:changed-region></text:tracked-changes><text:p>Pay in <text:change text:change-id="c"/>40'
        '<text:span text:style-name="raised">1</text:span><text:span text:style-name="heir"> or more</text:span>'
        "<office:annotation><text:p>Too slow</text:p></office:annotation> days.</text:p>"
        '<text:section text:display="none"><text:p>Answer yes.</text:p></text:section>'
    )
    reading = read_content("a.odt", build_opendocument("text", body))
    assert texts(reading) == ["Pay in 40^1 days.", "Comment by a reviewer: Too slow"]
    assert "Hidden text was left out." in reading.notes


def test_an_opendocument_cell_that_it_or_its_column_strikes_out_is_left_out():
    cell = '<table:table-cell office:value-type="float" office:value="{0}" {1}><text:p>{0}</text:p></table:table-cell>'
    rows = [
        cell.format(1, "") + cell.format(2, 'table:style-name="struck"') + cell.format(3, 'table:style-name="plain"'),
        cell.format(4, "") + cell.format(5, "") + cell.format(6, ""),
    ]
    body = (
        '<table:table table:name="Fees"><table:table-column table:number-columns-repeated="2"/>'
        '<table:table-column table:default-cell-style-name="struck"/>'
        + "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
        + "</table:table>"
    )
    assert texts(read_content("a.ods", build_opendocument("spreadsheet", body)))[-2:] == ["1 | | 3", "4 | 5"]


def test_an_opendocument_file_under_a_password_is_locked_not_damaged():
    parts = {"content.xml": b"\x9c\x01", "META-INF/manifest.xml": "<m><file-entry><encryption-data/></file-entry></m>"}
    assert kinds(read_content("a.odt", build_opendocument("text", "", **parts))) == ["locked"]


def test_the_answers_in_an_opendocument_form_are_read_in_their_places():
    body = (
        '<office:forms><form:form><form:text form:id="a" form:current-value="Acme"/>'
        '<form:checkbox form:id="b" form:label="Yes"/>'
        '<form:radio form:id="c" form:label="No" form:current-selected="true"/></form:form></office:forms>'
        '<text:p>Name:<drawing:control drawing:control="a"/>Audited?<drawing:control drawing:control="b"/>'
        '<drawing:control drawing:control="c"/></text:p>'
    )
    assert whole(read_content("a.odt", build_opendocument("text", body))) == "Name: Acme Audited? [ ] Yes [x] No"


def test_page_anchored_frame_is_read():
    frame = "<drawing:frame><drawing:text-box><text:p>Cancelled.</text:p></drawing:text-box></drawing:frame>"
    reading = read_content("a.odt", build_opendocument("text", f"{frame}<text:p>Fees.</text:p>"))
    assert (whole(reading), reading.status) == ("Cancelled. Fees.", "read")


def test_text_in_an_unknown_construct_is_a_gap():
    body = "<text:p>Fees.</text:p><office:future><text:p>Except in March.</text:p></office:future>"
    reading = read_content("a.odt", build_opendocument("text", body))
    assert (whole(reading), kinds(reading)) == ("Fees.", ["unread_text"])


@pytest.mark.parametrize(("value", "expected"), [(-5, "Fee"), (5, "Fee | 5")])
def test_value_in_a_white_number_format_section_is_omitted(value, expected):
    styles = (
        '<datastyle:number-style style:name="positive"/><datastyle:number-style style:name="signed">'
        '<style:text-properties style:color="#ffffff"/>'
        '<style:map style:condition="value()&gt;=0" style:apply-style-name="positive"/></datastyle:number-style>'
        '<style:style style:name="fee" style:data-style-name="signed"/>'
    )
    body = (
        '<table:table table:name="Fees"><table:table-row><table:table-cell><text:p>Fee</text:p></table:table-cell>'
        f'<table:table-cell table:style-name="fee" office:value-type="float" office:value="{value}">'
        f"<text:p>{value}</text:p></table:table-cell></table:table-row></table:table>"
    )
    assert texts(read_content("a.ods", build_opendocument("spreadsheet", body, styles)))[-1] == expected
