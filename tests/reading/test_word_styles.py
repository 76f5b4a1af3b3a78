"""Numbering, colors and structure that DOCX stores in styles and wrappers."""

import pytest
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import parse_xml
from docx.shared import RGBColor

from tests.reading.samples import add_part, kinds, passage_with, save_to_bytes, texts, whole
from tests.reading.test_word import BODY, NAMESPACES, build_document, build_run, read

WHITE = '<w:color w:val="FFFFFF"/>'


def build_level(index, number_format, template, extra=""):
    return (
        f'<w:lvl w:ilvl="{index}"><w:start w:val="1"/><w:numFmt w:val="{number_format}"/>{extra}'
        f'<w:lvlText w:val="{template}"/></w:lvl>'
    )


def read_labels(levels, items, override=""):
    """`items` has the instance (80 or 81, of one definition) and level of each paragraph."""
    paragraphs = (
        f'<w:pPr><w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{instance}"/></w:numPr></w:pPr>{build_run("x;")}'
        for instance, level in items
    )
    document = build_document(*paragraphs)
    numbering = document.part.numbering_part.element
    numbering.insert(0, parse_xml(f'<w:abstractNum {NAMESPACES} w:abstractNumId="80">{levels}</w:abstractNum>'))
    for instance, extra in ((80, ""), (81, override)):
        markup = f'<w:num {NAMESPACES} w:numId="{instance}"><w:abstractNumId w:val="80"/>{extra}</w:num>'
        numbering.append(parse_xml(markup))
    return [label.strip() for label in whole(read(document)).split("x;")[:-1]]


def append_table(document, rows, properties=""):
    markup = f"<w:tbl {NAMESPACES}><w:tblPr>{properties}</w:tblPr>{rows}</w:tbl>"
    document.element.body.insert(-1, parse_xml(markup))
    return document


def build_cell(content, properties=""):
    return f"<w:tc><w:tcPr>{properties}</w:tcPr><w:p>{content}</w:p></w:tc>"


TWO_LEVELS = build_level(0, "decimal", "%1.") + build_level(1, "decimal", "%1.%2")


def test_instances_of_one_definition_share_counters():
    assert read_labels(TWO_LEVELS, [(80, 0), (80, 0), (80, 1), (81, 1), (81, 0)]) == ["1.", "2.", "2.1", "2.2", "3."]


def test_start_override_restarts_once():
    override = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="7"/></w:lvlOverride>'
    assert read_labels(TWO_LEVELS, [(80, 0), (81, 0), (81, 1), (81, 0)], override) == ["1.", "7.", "7.1", "8."]


def test_legal_numbering_and_a_level_that_never_restarts():
    levels = build_level(0, "upperRoman", "Part %1") + build_level(
        1, "decimalZero", "%1.%2", '<w:lvlRestart w:val="0"/><w:isLgl/>'
    )
    assert read_labels(levels, [(80, 0), (80, 1), (80, 0), (80, 1)]) == ["Part I", "1.01", "Part II", "2.02"]


@pytest.mark.parametrize(
    ("number_format", "expected"),
    [
        ("cardinalText", "(Twenty-two)"),
        ("ordinalText", "(Twenty-second)"),
        ("ordinal", "(22nd)"),
        ("lowerLetter", "(v)"),
    ],
)
def test_number_formats(number_format, expected):
    assert read_labels(build_level(0, number_format, "(%1)"), [(80, 0)] * 22)[-1] == expected


def test_script_and_color_are_inherited_from_styles():
    document = build_document(
        build_run("$64")
        + build_run("3", '<w:rStyle w:val="Mark"/>')
        + build_run(" secret", '<w:rStyle w:val="Ghost"/>')
    )
    document.styles.add_style("Raised", WD_STYLE_TYPE.CHARACTER).font.superscript = True
    document.styles.add_style("Mark", WD_STYLE_TYPE.CHARACTER).base_style = document.styles["Raised"]
    document.styles.add_style("Ghost", WD_STYLE_TYPE.CHARACTER).font.color.rgb = RGBColor(255, 255, 255)
    assert whole(read(document)) == "$64^3"


@pytest.mark.parametrize(
    ("run_properties", "cell_properties", "table_properties", "is_visible"),
    [
        (WHITE, "", '<w:tblStyle w:val="TableGrid"/>', False),
        (WHITE, '<w:shd w:val="clear" w:fill="FFFFFF"/>', "", False),
        ('<w:color w:val="1F3864"/>', '<w:shd w:val="clear" w:fill="1F3864"/>', "", False),
        ('<w:color w:val="000000"/><w:shd w:val="solid" w:color="auto" w:fill="FFFFFF"/>', "", "", False),
        ('<w:color w:val="FFFF00"/><w:highlight w:val="yellow"/>', "", "", False),
        (WHITE, '<w:shd w:val="clear" w:fill="1F3864"/>', "", True),
        (WHITE, "", '<w:tblStyle w:val="MediumShading2-Accent1"/>', True),
        ("", '<w:shd w:val="clear" w:fill="000000"/>', "", True),
    ],
)
def test_cell_text_is_omitted_only_in_the_color_behind_it(
    run_properties, cell_properties, table_properties, is_visible
):
    row = f"<w:tr>{build_cell(build_run('Fee'))}{build_cell(build_run('900', run_properties), cell_properties)}</w:tr>"
    assert whole(read(append_table(build_document(), row, table_properties))) == ("Fee | 900" if is_visible else "Fee")


def test_white_text_beside_a_floating_shape_is_flagged():
    shape = '<w:r><w:pict><v:rect style="position:absolute"/></w:pict></w:r>'
    assert passage_with(read(build_document(shape + build_run("Banner", WHITE))), "Banner").layout_uncertain


@pytest.mark.parametrize("wrapper", ["<w:sdt><w:sdtContent>{}</w:sdtContent></w:sdt>", "<w:customXml>{}</w:customXml>"])
def test_wrapped_rows_and_cells_belong_to_their_table(wrapper):
    header = f"<w:tr>{build_cell(build_run('Record'))}{build_cell(build_run('Days'))}</w:tr>"
    row = wrapper.format(f"<w:tr>{build_cell(build_run('Logs'))}{wrapper.format(build_cell(build_run('32')))}</w:tr>")
    assert texts(read(append_table(build_document(), header + row))) == ["Record | Days", "Logs | 32"]


@pytest.mark.parametrize(
    ("previous", "paragraph", "expected"),
    [
        ("Opt in.", build_run("Retention", "<w:b/>"), "Retention"),
        ("Opt in.", build_run("Retention", '<w:sz w:val="32"/>'), "Retention"),
        ("Opt in.", build_run("We never sell it.", "<w:b/>"), None),
        ("Is it sold?", build_run("No", "<w:b/>"), None),
    ],
)
def test_bold_or_large_paragraph_is_a_heading_unless_it_is_a_sentence_or_answer(previous, paragraph, expected):
    reading = read(build_document(build_run(previous), paragraph, build_run("Records are kept for a year.")))
    assert passage_with(reading, "a year").section == expected


def test_text_in_an_unknown_construct_is_a_gap():
    reading = read(
        build_document(
            build_run("Fees are fixed."), f"<w:futureWrapper>{build_run('Except in March.')}</w:futureWrapper>"
        )
    )
    assert "Except in March." in whole(reading) or (kinds(reading), "Except in March." in reading.gaps[0].detail) == (
        ["unread_text"],
        True,
    )


def test_field_instructions_equations_and_unreferenced_notes_are_no_gaps():
    def build_field(instruction, result):
        begin, separate, end = (
            f'<w:r><w:fldChar w:fldCharType="{name}"/></w:r>' for name in ("begin", "separate", "end")
        )
        return f"{begin}<w:r><w:instrText>IF </w:instrText></w:r>{instruction}{separate}{build_run(result)}{end}"

    equation = '<m:oMath xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"><m:r><m:t>α</m:t></m:r></m:oMath>'
    notes = (
        f'<w:footnotes {NAMESPACES}><w:footnote w:id="2"><w:p>{build_run("Orphan.")}</w:p></w:footnote></w:footnotes>'
    )
    document = build_document(build_field(build_field("", "operand"), "Shown"), equation)
    reading = read(add_part(save_to_bytes(document), BODY, "footnotes", "word/footnotes.xml", notes))
    assert (reading.status, whole(reading)[:5], "operand" in whole(reading)) == ("read", "Shown", False)


def test_chart_and_diagram_text_is_read():
    base = "http://schemas.openxmlformats.org/drawingml/2006"
    spaces = (
        f'xmlns:a="{base}/main" xmlns:c="{base}/chart" xmlns:d="{base}/diagram" xmlns:wp="{base}/wordprocessingDrawing"'
    )
    drawings = (
        f'<w:r><w:drawing {spaces}><wp:inline><a:graphic><a:graphicData uri="{base}/{kind}">{reference}'
        "</a:graphicData></a:graphic></wp:inline></w:drawing></w:r>"
        for kind, reference in (("chart", '<c:chart r:id="c"/>'), ("diagram", '<d:relIds r:dm="d"/>'))
    )
    point = '<c:val><c:numRef><c:numCache><c:pt idx="0"><c:v>99.5</c:v></c:pt></c:numCache></c:numRef></c:val>'
    label = '<c:cat><c:strRef><c:strCache><c:pt idx="0"><c:v>May</c:v></c:pt></c:strCache></c:strRef></c:cat>'
    title = "<c:title><c:tx><c:rich><a:p><a:r><a:t>{}</a:t></a:r></a:p></c:rich></c:tx></c:title>"
    axes = "".join(
        f"<c:{tag}>{title.format(name)}</c:{tag}>" for tag, name in (("catAx", "Month"), ("valAx", "Percent"))
    )
    plot = f"<c:plotArea><c:barChart><c:ser>{label}{point}</c:ser></c:barChart>{axes}</c:plotArea>"
    chart = f"<c:chartSpace {spaces}><c:chart>{title.format('Uptime')}{plot}</c:chart></c:chartSpace>"
    node = "<d:pt><d:t><a:p><a:r><a:t>Escalate</a:t></a:r></a:p></d:t></d:pt>"
    diagram = f"<d:dataModel {spaces}><d:ptLst>{node}</d:ptLst></d:dataModel>"
    data = add_part(save_to_bytes(build_document(*drawings)), BODY, "chart", "word/chart.xml", chart, "c")
    reading = read(add_part(data, BODY, "diagramData", "word/data.xml", diagram, "d"))
    assert [word for word in ("Uptime", "Percent", "99.5", "Escalate") if word not in whole(reading)] == []
    assert reading.gaps == ()


def test_activex_control_is_a_gap():
    data = add_part(
        save_to_bytes(build_document(build_run("Audited?"))), BODY, "control", "word/activeX/a.xml", "<ocx/>"
    )
    assert kinds(read(data)) == ["unsupported"]


@pytest.mark.parametrize(("attributes", "is_uncertain"), [("", True), ('fillcolor="#000080"', False)])
def test_white_text_in_a_white_text_box_is_flagged(attributes, is_uncertain):
    content = f"<w:txbxContent><w:p>{build_run('Boxed', WHITE)}</w:p></w:txbxContent>"
    shape = f"<w:r><w:pict><v:shape {attributes}><v:textbox>{content}</v:textbox></v:shape></w:pict></w:r>"
    assert read(build_document(shape)).passages[0].layout_uncertain == is_uncertain
