import io

import docx
import openpyxl
import pytest
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from pipeline.reading.files import read_content
from tests.reading.samples import (
    add_part,
    build_image,
    extract_zip,
    kinds,
    passage_with,
    save_to_bytes,
    stub_ocr,
    texts,
    whole,
    zipped,
)

NAMESPACES = (
    nsdecls("w", "r") + ' xmlns:v="urn:schemas-microsoft-com:vml" xmlns:o="urn:schemas-microsoft-com:office:office"'
)
BODY = "word/document.xml"


def build_run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def build_form_field(definition):
    begin = f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{definition}</w:ffData></w:fldChar></w:r>'
    return begin + '<w:r><w:instrText>FORMFIELD</w:instrText></w:r><w:r><w:fldChar w:fldCharType="end"/></w:r>'


def build_document(*paragraphs):
    document = docx.Document()
    for markup in paragraphs:
        document.element.body.insert(-1, parse_xml(f"<w:p {NAMESPACES}>{markup}</w:p>"))
    return document


def read(document):
    return read_content("a.docx", document if isinstance(document, bytes) else save_to_bytes(document))


@pytest.mark.parametrize(
    ("markup", "note"),
    [
        ("<w:del><w:r><w:delText>not </w:delText></w:r></w:del>", "tracked changes"),
        (f"<w:moveFrom>{build_run('not ')}</w:moveFrom>", "tracked changes"),
        (build_run("not ", "<w:strike/>"), "Struck-out"),
        (build_run("not ", "<w:dstrike/>"), "Struck-out"),
        (build_run("not ", "<w:vanish/>"), "Hidden"),
        (build_run("not ", '<w:highlight w:val="black"/>'), "Hidden"),
        (build_run("not ", '<w:rStyle w:val="Aside"/>'), "Hidden"),
        (build_run("not ", '<w:color w:val="ffffff"/>'), "Hidden"),
    ],
)
def test_words_that_a_reader_does_not_see_are_left_out_and_noted(markup, note):
    document = build_document(build_run("Audits are ") + markup + build_run("allowed.", '<w:vanish w:val="0"/>'))
    document.styles.add_style("Unseen", WD_STYLE_TYPE.CHARACTER).font.hidden = True
    document.styles.add_style("Aside", WD_STYLE_TYPE.CHARACTER).base_style = document.styles["Unseen"]
    reading = read(document)
    assert (texts(reading), reading.status) == (["Audits are allowed."], "read")
    assert note in " ".join(reading.notes)


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        (f"<w:ins>{build_run('Inserted')}</w:ins>", "Inserted"),
        ('<w:pPr><w:shd w:fill="003366"/></w:pPr>' + build_run("Banner", '<w:color w:val="FFFFFF"/>'), "Banner"),
        (build_form_field("<w:checkBox><w:checked/></w:checkBox>") + build_run("Encrypted"), "[x] Encrypted"),
        (
            build_form_field('<w:checkBox><w:default w:val="1"/><w:checked w:val="0"/></w:checkBox>')
            + build_run("Sold"),
            "[ ] Sold",
        ),
        (
            build_form_field(
                '<w:ddList><w:result w:val="1"/><w:listEntry w:val="Yes"/><w:listEntry w:val="No"/></w:ddList>'
            ),
            "No",
        ),
        (build_run("þ", '<w:rFonts w:ascii="Wingdings"/>') + build_run(" Audited"), "[x] Audited"),
        (build_run("☒ Yes ☐ No"), "[x] Yes [ ] No"),
        ('<w:r><w:sym w:font="Wingdings" w:char="F0FE"/></w:r>' + build_run(" Tested"), "[x] Tested"),
        ("<w:r><w:t>24</w:t><w:noBreakHyphen/><w:t>48 hours</w:t></w:r>", "24-48 hours"),
        (build_run("10") + build_run("6", '<w:vertAlign w:val="superscript"/>'), "10^6"),
        (
            build_run("Owner: ")
            + "<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr>"
            + f"<w:sdtContent>{build_run('Click here')}</w:sdtContent></w:sdt>",
            "Owner:",
        ),
        (
            f"<w:r><w:pict><v:shape><v:textbox><w:txbxContent><w:p>{build_run('Boxed')}</w:p></w:txbxContent>"
            "</v:textbox></v:shape></w:pict></w:r>",
            "Boxed",
        ),
    ],
    ids=lambda value: "" if "<" in value else value,
)
def test_what_word_draws_is_read_as_it_looks(markup, expected):
    assert texts(read(build_document(markup))) == [expected]


def test_automatic_numbers_skip_a_deleted_clause_and_go_on_after_a_paragraph():
    numbered = '<w:pPr><w:pStyle w:val="ListNumber"/>{}</w:pPr>'
    gone = numbered.format("<w:rPr><w:del/></w:rPr>") + "<w:del><w:r><w:delText>Gone.</w:delText></w:r></w:del>"
    document = build_document(
        numbered.format("") + build_run("Scope."), gone, build_run("Aside."), numbered.format("") + build_run("Fees.")
    )
    assert whole(read(document)) == "1. Scope. Aside. 2. Fees."


def test_a_row_is_one_passage_under_its_headings_and_keeps_a_cell_merged_from_above():
    document = docx.Document()
    document.add_heading("Controls")
    table = document.add_table(4, 4)
    lines = [
        ("Area", "Control", "Yes", "No"),
        ("Access", "MFA", "X", ""),
        ("", "SSO", "", "X"),
        ("Old", "Gone", "", ""),
    ]
    for row, line in zip(table.rows, lines, strict=True):
        for cell, text in zip(row.cells, line, strict=True):
            cell.text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    table.rows[3]._tr.get_or_add_trPr().append(parse_xml(f"<w:del {NAMESPACES}/>"))
    reading = read(document)
    assert texts(reading)[-2:] == ["Access | MFA | X (Yes)", "Access | SSO | | X (No)"]
    assert (reading.passages[-1].section, reading.passages[-1].page) == ("Controls: Area | Control | Yes | No", None)


def test_headers_footers_and_comments_are_read_once_and_labelled():
    document = docx.Document()
    paragraph = document.add_paragraph("Fees are fixed.")
    document.add_comment(paragraph.runs, "Should these rise?", author="Legal")
    document.sections[0].header.paragraphs[0].text = "Draft only"
    document.sections[0].footer.paragraphs[0].text = "Page 1 of 9"
    second = document.add_section()
    second.header.is_linked_to_previous = False
    second.header.paragraphs[0].text = "Draft only"
    assert [(passage.text, passage.section) for passage in read(document).passages] == [
        ("Fees are fixed.", None),
        ("Draft only", "Page header"),
        ("Comment by Legal: Should these rise?", "Comments"),
    ]


def test_a_footnote_follows_the_text_that_it_qualifies():
    document = build_document(
        build_run("Paid in 30") + '<w:r><w:footnoteReference w:id="2"/></w:r>', build_run("Next.")
    )
    note = f'<w:footnote w:id="2"><w:p>{build_run("Working days.")}</w:p></w:footnote>'
    notes = f"<w:footnotes {NAMESPACES}>{note}</w:footnotes>"
    data = add_part(save_to_bytes(document), BODY, "footnotes", "word/footnotes.xml", notes)
    assert whole(read(data)) == "Paid in 30[1] [Note 1] Working days. Next."


def test_a_pasted_scan_goes_to_ocr_once_and_an_icon_not_at_all(monkeypatch):
    seen = stub_ocr(monkeypatch, "Signed as a deed.")
    document, scan = docx.Document(), build_image("Signed as a deed.")
    for picture in (scan, scan, build_image(size=(16, 16))):
        document.add_picture(io.BytesIO(picture))
    [passage] = read(document).passages
    assert seen == [scan]
    assert (passage.ocr, passage.page, passage.attachment) == (True, None, "image1.png")


def test_an_embedded_workbook_is_read_instead_of_its_preview():
    book = openpyxl.Workbook()
    book.active.append(["Setup fee", 900])
    markup = '<w:r><w:object><v:shape><v:imagedata r:id="p"/></v:shape><o:OLEObject r:id="o"/></w:object></w:r>'
    data = add_part(
        save_to_bytes(build_document(markup)), BODY, "package", "word/embeddings/fees.xlsx", save_to_bytes(book), "o"
    )
    reading = read(add_part(data, BODY, "image", "word/media/preview.emf", b"\1\0\0\0", "p"))
    assert (reading.status, passage_with(reading, "Setup fee | 900").attachment) == ("read", "fees.xlsx")


def test_a_chunk_of_html_merged_into_the_document_is_read():
    document = build_document(build_run("Cover."))
    document.element.body.insert(-1, parse_xml(f'<w:altChunk {NAMESPACES} r:id="c"/>'))
    data = add_part(save_to_bytes(document), BODY, "aFChunk", "word/chunk.html", "<p>Merged terms.</p>", "c")
    assert texts(read(data)) == ["Cover.", "Merged terms."]


def test_a_picture_that_cannot_be_read_is_a_gap():
    document = build_document(
        build_run("See below."), '<w:r><w:pict><v:shape><v:imagedata r:id="p"/></v:shape></w:pict></w:r>'
    )
    reading = read(add_part(save_to_bytes(document), BODY, "image", "word/media/table.emf", b"\1\0\0\0", "p"))
    assert (reading.status, kinds(reading)) == ("partial", ["unsupported"])


def test_an_entity_cannot_pull_in_another_file(tmp_path):
    (tmp_path / "private.txt").write_text("private words")
    parts = extract_zip(save_to_bytes(build_document(build_run("MARK"))))
    declaration = f'<!DOCTYPE d [<!ENTITY e SYSTEM "{(tmp_path / "private.txt").as_uri()}">]><w:document'
    parts[BODY] = parts[BODY].replace(b"<w:document", declaration.encode(), 1).replace(b"MARK", b"Text &e;")
    assert "private words" not in whole(read(zipped(parts)))


def test_a_name_under_its_pronunciation_is_read():
    guide, base = build_run("とうきょう"), build_run("東京")
    ruby = f"<w:r><w:ruby><w:rt>{guide}</w:rt><w:rubyBase>{base}</w:rubyBase></w:ruby></w:r>"
    assert whole(read(build_document(build_run("Courts of ") + ruby))) == "Courts of 東京"
