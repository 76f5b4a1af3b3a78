"""A passage's section is its governing heading, or None where the numbering contradicts the last heading."""

import docx
import pytest

from pipeline.reading.files import read_content
from pipeline.reading.splitting import Block, to_passages
from pipeline.reading.text import read_text
from tests.reading.pdf.building import pdf, read, sentences, write
from tests.reading.samples import passage_with, save_to_bytes

BODY = "The carrier keeps the delivery records."
TARGET = "Refunds are paid in cash."


def get_block_section(heading, paragraphs):
    blocks = [Block(heading, "heading"), *map(Block, paragraphs)]
    return next(passage.section for passage in to_passages(blocks) if TARGET in passage.text)


def get_text_section(heading, paragraphs):
    return passage_with(read_text("\n\n".join([heading, *paragraphs]).encode()), TARGET).section


@pytest.mark.parametrize("get_section", [get_block_section, get_text_section])
@pytest.mark.parametrize(
    ("heading", "paragraphs", "is_governed"),
    [
        ("5.1 Return Rights", [BODY, f"13.1 {TARGET}"], False),
        ("8. Exclusivity", [BODY, f"9.{TARGET}"], False),
        ("8. Exclusivity", [BODY, "Schedule 1.1(e): the fees.", TARGET], False),
        ("5.1 Return Rights", [f"{BODY} 5.2 {TARGET}"], False),
        ("5.1 Return Rights", [f"{BODY} Section 5.2 {TARGET}"], False),
        ("5.1 Return Rights", [BODY, f"5.1.2 {TARGET}"], True),
        ("5. Marketing", [BODY, f"6. {TARGET}"], False),
        ("5. Marketing", [BODY, f"6 {TARGET}"], False),
        ("5. Marketing", [BODY, f"5.4 {TARGET}"], True),
        ("5.0 Marketing", [BODY, f"5.4 {TARGET}"], True),
        ("5. Marketing", [BODY, f"1. {BODY}", f"2. {TARGET}"], True),
        ("5. Marketing", [f"This is subject to Section 9.2. {TARGET}"], True),
        ("5. Marketing", [f"The fee rises by 2.5. {TARGET}"], True),
        ("5. Marketing", [f"Write to P. 0. Box 1288. {TARGET}"], True),
        ("8. Notices", [f"Write to J. V. Smith. {TARGET}"], True),
        ("5. Marketing", [BODY, f"IN WITNESS WHEREOF it is signed. {TARGET}"], False),
        ("5. Marketing", [BODY, f"Exhibit B: {TARGET}"], False),
        ("ARTICLE IV Fees", [f"4.1 {BODY}", f"4.2 {TARGET}"], True),
        ("ARTICLE IV Fees", [f"4.1 {BODY}", f"5.1 {TARGET}"], False),
        ("RECITALS", [BODY, f"1. {TARGET}"], False),
        ("RECITALS", [BODY, f"NOW, THEREFORE, it is agreed. {TARGET}"], False),
        ("PAYMENT", [f"3.1 {BODY}", f"3.2 {TARGET}"], True),
        ("PAYMENT", [f"3.1 {BODY}", f"4.1 {TARGET}"], False),
    ],
)
def test_clause_numbers_bound_the_section(get_section, heading, paragraphs, is_governed):
    assert get_section(heading, paragraphs) == (heading if is_governed else None)


def test_a_clause_without_a_heading_falls_back_to_its_parent():
    blocks = [Block("5. Returns", "heading"), Block("5.1 Rights", "heading"), Block(BODY), Block(f"5.2 {TARGET}")]

    assert [passage.section for passage in to_passages(blocks)] == ["5.1 Rights", "5. Returns"]


@pytest.mark.parametrize(("heading", "separator"), [("Encrypted", " ¶ "), ("Encrypted:", " "), ("4. Fees", " ")])
def test_a_heading_cannot_be_read_as_the_start_of_a_sentence(heading, separator):
    assert [p.text for p in to_passages([Block(heading, "heading"), Block(TARGET)])] == [heading + separator + TARGET]


@pytest.mark.parametrize("style", ["underlined", "italic", "plain"])
def test_a_pdf_heading_in_the_body_size_starts_a_section(style):
    def draw_page(canvas):
        write(canvas, "Marketing", y=700, font="Helvetica-Bold")
        write(canvas, " ".join(sentences(3)), y=680)
        write(canvas, "Return of goods", y=600, font="Helvetica-Oblique" if style == "italic" else "Helvetica")
        if style == "underlined":
            canvas.line(72, 598.5, 151, 598.5)
        write(canvas, TARGET if style != "plain" else f"{TARGET} {BODY} {BODY}", y=586)

    assert passage_with(read(pdf(draw_page)), TARGET).section == "Return of goods"


@pytest.mark.parametrize("heading", ["Refund policy", "REFUNDS"])
def test_a_heading_without_bold_type_starts_a_section(heading):
    document = docx.Document()
    document.add_heading("Marketing")
    for text in (BODY, heading, TARGET):
        document.add_paragraph(text)
    page = f"<html><h2>Marketing</h2><p>{BODY}</p><div><u>{heading}</u></div><p>{TARGET}</p>"

    for name, data in (("a.docx", save_to_bytes(document)), ("a.html", page.encode())):
        assert passage_with(read_content(name, data), TARGET).section == heading


@pytest.mark.parametrize(
    ("first_row", "expected"),
    [
        ("<td>Hosting region<td>Frankfurt", None),
        ("<td>Question<td>Answer", "Question | Answer"),
        ("<th>System<th>City", "System | City"),
    ],
)
def test_an_unformatted_label_and_value_are_not_column_headers(first_row, expected):
    page = f"<html><table><tr>{first_row}<tr><td>Backup site<td>Dublin</table>"
    assert passage_with(read_content("a.html", page.encode()), "Dublin").section == expected
