"""Reading order, visibility and inherited formatting on slides."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pptx.dml.color import RGBColor
from pptx.enum.dml import MSO_THEME_COLOR
from pptx.enum.shapes import MSO_SHAPE
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.util import Inches

from pipeline.reading.office.slides.order import Box, compute_reading_order
from tests.reading.samples import passage_with, texts, whole
from tests.reading.test_slides import build_deck, read

NAVY, WHITE = RGBColor(0, 0, 128), RGBColor(255, 255, 255)


def add_text(shapes, text, left=1, top=2, width=3, height=0.5):
    shape = shapes.add_textbox(*map(Inches, (left, top, width, height)))
    shape.text = text
    return shape


def add_rectangle(shapes, color):
    fill_with(shapes.add_shape(MSO_SHAPE.RECTANGLE, *map(Inches, (0.5, 1.8, 5, 1))).fill, color)


def fill_with(fill, color):
    fill.solid()
    fill.fore_color.rgb = color


def get_font(shape):
    return shape.text_frame.paragraphs[0].runs[0].font


@pytest.mark.parametrize(
    ("shapes", "expected"),
    [
        ([("A", 1, 2), ("B", 1, 4), ("a", 1.5, 2.5), ("b", 1.5, 4.5)], "A a B b"),
        ([("A", 1, 2), ("B", 5, 2), ("a", 1, 3), ("b", 5, 3)], "A a B b"),
        ([("z", 1, 6, 8), ("b", 5, 3), ("a", 1, 3), ("B", 5, 2), ("A", 1, 2), ("T", 1, 1, 8)], "T A a B b z"),
        ([("A:", 1, 2), ("B:", 1, 3), ("a", 5, 2), ("b", 5, 3)], "A: a B: b"),
        ([("A", 1, 2, 1), ("a", 3, 2, 6), ("B", 1, 3, 1), ("b", 3, 3, 6)], "A a B b"),
    ],
    ids=["stack", "columns", "columns between full-width text", "labels", "narrow labels"],
)
def test_shapes_are_read_by_position(shapes, expected):
    deck = build_deck("")
    for shape in shapes:
        add_text(deck.slides[0].shapes, *shape)
    assert whole(read(deck)) == expected


@settings(max_examples=50, derandomize=True)
@given(st.lists(st.none() | st.tuples(*[st.integers(0, 20)] * 4), max_size=12))
def test_reading_order_is_a_permutation(bounds):
    boxes = [box and Box(box[0], box[1], box[0] + box[2], box[1] + box[3]) for box in bounds]
    assert sorted(compute_reading_order(boxes, ["x"] * len(boxes)).indexes) == list(range(len(boxes)))


@pytest.mark.parametrize(("left", "top", "expected"), [(-4, 2, ""), (1, 8, ""), (-1, 2, " Draft")])
@pytest.mark.parametrize("is_grouped", [False, True])
def test_only_text_wholly_off_the_slide_is_omitted(left, top, expected, is_grouped):
    deck = build_deck("Title")
    shapes = deck.slides[0].shapes
    add_text(shapes.add_group_shape().shapes if is_grouped else shapes, "Draft", left, top)
    assert whole(read(deck)) == f"Title{expected}"


@pytest.mark.parametrize("backdrop", [None, "slide", "master", "rectangle", "own fill"])
def test_white_text_is_omitted_unless_something_dark_is_behind_it(backdrop):
    deck = build_deck("Title")
    slide = deck.slides[0]
    if backdrop == "rectangle":
        add_rectangle(slide.shapes, NAVY)
    shape = add_text(slide.shapes, "Certified")
    get_font(shape).color.theme_color = MSO_THEME_COLOR.BACKGROUND_1
    if owner := {"slide": slide.background, "master": deck.slide_master.background, "own fill": shape}.get(backdrop):
        fill_with(owner.fill, NAVY)
    reading = read(deck)
    assert (whole(reading), reading.status) == ("Title Certified" if backdrop else "Title", "read")


def test_text_under_a_rectangle_or_in_the_color_of_its_fill_is_omitted():
    deck = build_deck("Title")
    shapes = deck.slides[0].shapes
    add_text(shapes, "Covered")
    add_rectangle(shapes, WHITE)
    redacted = add_text(shapes, "Redacted", top=5)
    fill_with(redacted.fill, RGBColor(0, 0, 0))
    assert whole(read(deck)) == "Title"


def test_automatic_numbers_follow_levels_schemes_and_start_values():
    deck = build_deck("")
    frame = add_text(deck.slides[0].shapes, "A\nB\nC\nD\nE").text_frame
    outer, inner = 'type="arabicPeriod" startAt="3"', 'type="alphaLcParenBoth"'
    for paragraph, level in zip(frame.paragraphs, (0, 1, 1, 0, 1), strict=True):
        paragraph.level = level
        paragraph._p.pPr.append(parse_xml(f"<a:buAutoNum {nsdecls('a')} {inner if level else outer}/>"))
    assert whole(read(deck)) == "3. A (a) B (b) C 4. D (a) E"


def test_numbering_is_inherited_from_the_layout():
    deck = build_deck()
    layout = deck.slide_layouts[1]
    style = parse_xml(f'<a:lvl1pPr {nsdecls("a")}><a:buAutoNum type="romanUcPeriod"/></a:lvl1pPr>')
    layout.placeholders[1].element.find(".//{*}lstStyle").append(style)
    deck.slides.add_slide(layout).placeholders[1].text = "Scope\nFees"
    assert whole(read(deck)) == "I. Scope II. Fees"


def test_layout_text_is_read_on_each_slide_and_master_text_once():
    deck = build_deck("One", "Two", "Three")
    for template, text in ((deck.slide_layouts[5], "Planned"), (deck.slide_master, "Confidential")):
        template.shapes._spTree.append(add_text(deck.slides[0].shapes, text).element)
    deck.slides[2].element.set("showMasterSp", "0")
    assert texts(read(deck)) == ["One Confidential Planned", "Two Planned", "Three"]


@pytest.mark.parametrize(("tag", "text"), [("latin", "û"), ("sym", "\uf0fb")])
def test_symbol_font_is_decoded(tag, text):
    deck = build_deck("SSO")
    get_font(add_text(deck.slides[0].shapes, text))._element.append(
        parse_xml(f'<a:{tag} {nsdecls("a")} typeface="Wingdings"/>')
    )
    assert passage_with(read(deck), "SSO").text == "SSO ✗"


@pytest.mark.parametrize(("stored_order", "is_uncertain"), [(range(6), False), ((4, 0, 2, 5, 1, 3), True)])
def test_a_grid_of_text_boxes_is_uncertain_unless_it_is_stored_by_column(stored_order, is_uncertain):
    boxes = [Box(4 * (index // 3), index % 3, 4 * (index // 3) + 3, index % 3 + 0.5) for index in stored_order]
    assert bool(compute_reading_order(boxes, ["Backups"] * 6).uncertain_indexes) == is_uncertain
