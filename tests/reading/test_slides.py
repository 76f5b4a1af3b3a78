import io

import pptx
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from pipeline.reading.files import read_content
from tests.reading.samples import build_image, passage_with, save_to_bytes, stub_ocr, texts

BOX = (0, 0, 900_000, 900_000)


def build_deck(*titles):
    deck = pptx.Presentation()
    for title in titles:
        deck.slides.add_slide(deck.slide_layouts[5]).shapes.title.text = title
    return deck


def read(deck):
    return read_content("a.pptx", save_to_bytes(deck))


def test_pages_follow_the_order_of_the_show_and_count_blank_and_hidden_slides():
    deck = build_deck("Moved to the end", "", "Held back")
    deck.slides[2].element.set("show", "0")
    deck.slides[0].notes_slide.notes_text_frame.text = "Not yet audited."
    order = deck.slides._sldIdLst
    order.append(order[0])
    reading = read(deck)
    assert [(passage.page, passage.section) for passage in reading.passages] == [
        (2, "Slide 2 (hidden): Held back"),
        (3, "Slide 3: Moved to the end"),
        (3, "Slide 3: speaker notes"),
    ]
    assert texts(reading)[:2] == ["[hidden slide] Held back", "Moved to the end"]
    assert (reading.status, reading.pages_total, reading.pages_read) == ("read", 3, 3)


def test_groups_tables_charts_and_pictures_are_read(monkeypatch):
    stub_ocr(monkeypatch, "Network diagram")
    deck = build_deck("Service")
    shapes = deck.slides[0].shapes
    shapes.add_group_shape().shapes.add_textbox(*BOX).text = "Two\vregions"
    table = shapes.add_table(2, 2, *BOX).table
    for cell, text in zip(table.iter_cells(), ("Control", "State", "SSO", "Planned"), strict=True):
        cell.text = text
    chart = CategoryChartData(number_format="0.0%")
    chart.categories = ["May", "June"]
    chart.add_series("Uptime", [0.991, 0.999])
    shapes.add_chart(XL_CHART_TYPE.COLUMN_CLUSTERED, *BOX, chart)
    shapes.add_picture(io.BytesIO(build_image()), 0, 0)
    reading = read(deck)
    assert texts(reading) == [
        "Service Two regions",
        "Control | State",
        "SSO | Planned",
        "Chart of Uptime: May 99.1%; June 99.9%",
        "Network diagram",
    ]
    assert passage_with(reading, "SSO").section == "Slide 1: Service: Control | State"
    assert passage_with(reading, "diagram").attachment == "slide 1/image1.png"


def test_struck_words_and_hidden_shapes_are_left_out_and_noted():
    deck = build_deck("Roadmap")
    shapes = deck.slides[0].shapes
    struck, hidden = shapes.add_textbox(*BOX), shapes.add_textbox(*BOX)
    struck.text, hidden.text = "Cancelled", "Answer yes"
    struck.text_frame.paragraphs[0].runs[0].font._element.set("strike", "sngStrike")
    hidden.element.nvSpPr.cNvPr.set("hidden", "1")
    reading = read(deck)
    assert (texts(reading), len(reading.notes)) == (["Roadmap"], 2)


def test_image_text_on_a_hidden_slide_is_marked(monkeypatch):
    stub_ocr(monkeypatch, "Certified")
    deck = build_deck("")
    deck.slides[0].element.set("show", "0")
    deck.slides[0].shapes.add_picture(io.BytesIO(build_image()), 0, 0)
    assert texts(read(deck)) == ["[hidden attachment] Certified"]
