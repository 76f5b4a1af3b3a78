"""Reading order, page breaks, running headers, and words as they were written."""

import pytest
from pypdf.annotations import Link
from reportlab.lib.enums import TA_JUSTIFY
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.utils import simpleSplit
from reportlab.platypus import Paragraph

from tests.reading.pdf.building import edited, pdf, read, sentences, typeset, write
from tests.reading.samples import passage_with, texts, whole


@pytest.mark.parametrize("stored", ["by column", "last column first", "line by line"])
@pytest.mark.parametrize(("count", "font", "size"), [(2, "Times-Roman", 10), (2, "Courier", 9), (3, "Helvetica", 8)])
def test_columns_are_read_one_after_another(stored, count, font, size):
    prose, width = " ".join(sentences(24, seed=count)), 500 / count
    lines = simpleSplit(prose, font, size, width - 18)
    depth = -(-len(lines) // count)
    places = [(at // depth, at % depth, line) for at, line in enumerate(lines)]
    order = {"by column": lambda p: p[:2], "last column first": lambda p: (-p[0], p[1]), "line by line": lambda p: p[1]}

    def page(canvas):
        write(canvas, ["General conditions of carriage and storage"], x=130, y=700, font="Helvetica-Bold", size=16)
        for column, row, line in sorted(places, key=order[stored]):
            write(canvas, [line], x=56 + column * width, y=660 - 1.25 * size * row, font=font, size=size)

    assert whole(read(pdf(page))) == f"General conditions of carriage and storage ¶ {prose}"


@pytest.mark.parametrize("font", ["Times-Roman", "Courier", "Vera"])
def test_justified_prose_over_many_pages_comes_out_word_for_word_and_on_its_page(font):
    said = sentences(150)
    style = ParagraphStyle("body", fontName=font, fontSize=11, leading=14, alignment=TA_JUSTIFY, spaceAfter=8)
    reading = read(typeset(*(Paragraph(" ".join(said[at : at + 10]), style) for at in range(0, 150, 10))))

    assert whole(reading) == " ".join(said)
    assert all(passage_with(reading, sentence) for sentence in said)
    assert {passage.page for passage in reading.passages} == set(range(1, reading.pages_total + 1))
    assert (reading.status, reading.notes, reading.uploadable) == ("read", (), True)


@pytest.mark.parametrize("footer", ["{}", "- {} -", "Page {} of 4", "Tessel Freight terms | {}"])
@pytest.mark.parametrize("rest", ["within two days of learning of it.", "Tessel Freight within two days."])
def test_a_sentence_runs_on_past_a_footer_and_a_header(footer, rest):
    opening = "If any consignment is lost, stolen or damaged on the way, the carrier shall give written notice to"
    bodies = [sentences(1, 1), [*sentences(1, 2), "", opening], [rest, "", *sentences(1, 3)], sentences(1, 4)]

    def page(number):
        def draw(canvas):
            write(canvas, ["Draft for discussion"], y=755, size=8)
            write(canvas, bodies[number - 1], y=130 if number == 2 else 700)
            write(canvas, [footer.format(number)], x=280, y=36, size=8)

        return draw

    reading = read(pdf(*map(page, (1, 2, 3, 4))))

    found = passage_with(reading, f"{opening} {rest}")
    assert (found.page, found.page_end) == (2, 3)
    assert passage_with(reading, "Draft for discussion").section == "Page margin"
    body = [passage.text for passage in reading.passages if passage.section != "Page margin"]
    assert " ".join(body) == " ".join(line for lines in bodies for line in lines if line)


def test_the_footer_of_a_single_page_is_no_part_of_its_last_clause():
    def page(canvas):
        write(canvas, "Testing has not begun.")
        write(canvas, ["Reference 2611    Page 1"], y=36, size=11)

    assert texts(read(pdf(page))) == ["Testing has not begun.", "Reference 2611 Page 1"]


def test_a_footer_that_follows_the_text_up_the_page_is_left_out():
    def page(number):
        lines = [*sentences(3 * number, number), "", "", f"Haulage terms Page {number} of 4"]
        return lambda canvas: write(canvas, lines, size=9)

    assert whole(read(pdf(*map(page, (1, 2, 3, 4))))).count("Haulage terms") == 1


def test_lines_at_the_edge_that_differ_in_a_figure_are_all_kept():
    def page(total):
        return lambda canvas: (write(canvas, "An invoice."), write(canvas, [f"Total due: {total}"], y=40))

    said = whole(read(pdf(*map(page, (30, 450, 12, 77)))))
    assert all(f"Total due: {total}" in said for total in (30, 450, 12, 77))


def test_a_footnote_does_not_interrupt_the_sentence_above_it():
    def first(canvas):
        write(canvas, [*sentences(4), "Fees rise each year by the rate of inflation, unless the"], y=200, size=10)
        write(canvas, ["1 As published each March."], y=90, size=7)

    reading = read(pdf(first, lambda canvas: write(canvas, "parties agree otherwise.", size=10)))

    assert passage_with(reading, "unless the parties agree otherwise.").page_end == 2
    assert passage_with(reading, "As published each March.").page == 1


@pytest.mark.parametrize(
    ("end", "start", "elsewhere", "joined"),
    [
        ("termi-", "nation", "", "termination"),
        ("non-", "exclusive", "", "non-exclusive"),
        ("cloud-", "based", "", "cloud-based"),
        ("sub-", "processor", "Each sub-processor is listed.", "sub-processor"),
        ("sub-", "processor", "Each subprocessor is listed.", "subprocessor"),
        ("Anglo-", "French", "", "Anglo-French"),
        ("pre-", "and post-sale", "", "pre- and post-sale"),
        ("10-", "15", "", "10-15"),
    ],
)
def test_a_hyphen_at_the_end_of_a_line_stays_only_where_it_belongs(end, start, elsewhere, joined):
    lines = [f"This clause, like the one before it, speaks of the {end}", f"{start} terms. {elsewhere}"]

    assert f"of the {joined} terms." in whole(read(pdf(lines)))


def test_ligatures_become_their_letters():
    reading = read(pdf(lambda canvas: write(canvas, "Conﬁdential ﬁles never ﬂow to Besançon.", font="Vera")))

    assert texts(reading) == ["Confidential files never flow to Besançon."]


@pytest.mark.parametrize("claimed", [0, 90, 180, 270])
@pytest.mark.parametrize("drawn", [0, 90, 180, 270])
def test_a_page_reads_the_same_whichever_way_it_is_turned(claimed, drawn):
    prose = " ".join(sentences(6))

    def page(canvas):
        canvas.translate(306, 396)
        canvas.rotate(drawn)
        write(canvas, prose, x=-200, y=150, width=400)

    assert whole(read(edited(pdf(page), lambda writer: writer.pages[0].rotate(claimed)))) == prose


def test_a_watermark_stays_out_of_the_sentences_that_it_crosses():
    prose = " ".join(sentences(20))

    def page(canvas):
        write(canvas, prose)
        canvas.rotate(40)
        canvas.setFillGray(0.6)
        write(canvas, ["SUPERSEDED"], x=450, y=300, size=50)

    assert whole(read(pdf(page))) == f"{prose} SUPERSEDED"


def test_clauses_carry_their_heading_whether_it_is_bold_large_or_run_in():
    def page(canvas):
        write(canvas, "Payment terms", y=700, font="Helvetica-Bold")
        write(canvas, "Invoices fall due after thirty days.", y=680)
        write(canvas, "Getting out", y=640, size=15)
        write(canvas, "Either side may end this on notice.", y=620)
        write(canvas, "12. Governing Law. The law of Norway applies.", y=580)

    assert [(passage.section, passage.text) for passage in read(pdf(page)).passages] == [
        ("Payment terms", "Payment terms ¶ Invoices fall due after thirty days."),
        ("Getting out", "Getting out ¶ Either side may end this on notice."),
        ("12. Governing Law.", "12. Governing Law. The law of Norway applies."),
    ]


def test_an_answer_in_bold_is_no_heading():
    def page(canvas):
        write(canvas, "Are backups encrypted?", y=700)
        write(canvas, "Not yet", y=675, font="Helvetica-Bold")

    assert texts(read(pdf(page))) == ["Are backups encrypted? Not yet"]


def test_a_page_has_its_physical_number_and_its_label():
    def label(writer):
        writer.set_page_label(0, 1, style="/r")
        writer.set_page_label(2, 2, style="/D", prefix="A-", start=7)
        writer.add_annotation(0, Link(rect=(72, 670, 200, 690), target_page_index=2))

    reading = read(edited(pdf("A preface.", "Some thanks.", "The annex."), label))

    assert [(passage.page, passage.page_label) for passage in reading.passages] == [(1, "i"), (2, "ii"), (3, "A-7")]


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("Pay within 30<super>3</super> days of it", "Pay within 30^3 days of it"),
        ("The fee is $5,000.<super>12</super> It is fixed", "The fee is $5,000.^12 It is fixed"),
        ("Pay within 3<font size=9>0</font> days of it", "Pay within 30 days of it"),
    ],
)
def test_a_raised_digit_does_not_join_the_number_before_it(markup, expected, turned):
    def page(canvas):
        if turned:
            canvas.translate(612, 0)
            canvas.rotate(90)
        paragraph = Paragraph(markup, ParagraphStyle("body"))
        paragraph.wrap(400, 100)
        paragraph.drawOn(canvas, 72, 400)

    assert whole(read(pdf(page))) == expected


def test_a_symbol_that_is_painted_after_its_line_keeps_its_place():
    def page(canvas):
        canvas.setFont("Vera", 11)
        canvas.drawString(72, 600, "Uptime    99% a month")
        canvas.drawString(114, 600, "≥")

    assert whole(read(pdf(page))) == "Uptime ≥ 99% a month"


@pytest.mark.parametrize(
    ("line", "y", "size"), [("The term is {} years", 60, 11), ("Tier {}", 730, 28), ("Is data sold?", 700, 11)]
)
def test_what_only_looks_like_a_running_header_stays_on_each_page(line, y, size):
    def page(number):
        def draw(canvas):
            write(canvas, [line.format(number)], y=y, size=size)
            write(canvas, sentences(2, number), y=660)

        return draw

    reading = read(pdf(*map(page, (1, 2, 3, 4))))
    assert all(any(line.format(n) in p.text and p.page == n for p in reading.passages) for n in (1, 2, 3, 4))


def numbered_pages(lines, every=1):
    def page(start):
        def draw(canvas):
            for at, line in enumerate(lines[start : start + 20]):
                write(canvas, [line], y=680 - 14 * at)
                if (at + 1) % every == 0:
                    canvas.drawRightString(52, 680 - 14 * at, str(at + 1))

        return draw

    return pdf(*map(page, range(0, len(lines), 20)))


@pytest.mark.parametrize("every", [1, 5])
def test_line_numbers_stay_out_of_the_sentences(every):
    prose = " ".join(sentences(24))
    assert whole(read(numbered_pages(simpleSplit(prose, "Helvetica", 11, 460), every))) == prose


@pytest.mark.parametrize("lines", [sentences(9), [f"{line.lower()[:-1]};" for line in sentences(9)]])
def test_the_numbers_of_clauses_are_kept(lines):
    assert f"3 {lines[2]}" in whole(read(numbered_pages(lines)))


def test_a_level_watermark_stays_out_of_the_sentences():
    prose = " ".join(sentences(12))

    def page(canvas):
        write(canvas, ["DRAFT"], x=150, y=580, size=80)
        write(canvas, prose)

    reading = read(pdf(page))
    assert whole(reading) == f"{prose} DRAFT"
    assert reading.passages[-1].section == "Page margin"


LEGEND = "[***] Confidential portions have been omitted from this filing."


def with_line_on_pages(line, pages, under=None):
    def page(number):
        def draw(canvas):
            write(canvas, [f"Certificate {number} covers the plant."], y=600 - 20 * number)
            if number in pages:
                if under:
                    write(canvas, [f"{under} {number}"], y=430 - 30 * number, font="Helvetica-Bold", size=14)
                write(canvas, [line], y=400 - 30 * number)

        return draw

    return whole(read(pdf(*map(page, range(6)))))


def test_a_redaction_legend_on_every_page_is_read_once_wherever_it_falls():
    assert with_line_on_pages(LEGEND, range(6)).count(LEGEND) == 1


@pytest.mark.parametrize(
    ("line", "pages", "under"),
    [
        (LEGEND, (1, 3, 4), None),
        (LEGEND, range(6), "Liability for site"),
        ("Confidential Information must be redacted before it is shared.", range(6), None),
    ],
    ids=["on some pages", "as the body of a clause", "a term of the contract"],
)
def test_repeated_words_that_are_no_legend_stay(line, pages, under):
    assert with_line_on_pages(line, pages, under).count(line) == len(pages)


def test_a_sentence_with_blanks_to_fill_in_keeps_its_word_order():
    def draw_page(canvas):
        for x, text in ((72, "This Agreement is made with an effective date of the"), (400, "day of"), (490, "2027")):
            write(canvas, [text], x=x)
        write(canvas, ["between"], y=667)

    assert whole(read(pdf(draw_page))).endswith("date of the day of 2027 between")
