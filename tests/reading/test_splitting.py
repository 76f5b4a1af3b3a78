import re
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.reading.splitting import MAX_SIZE, Block, cut, one_line, to_passages, with_plain_spaces
from tests.reading.pdf.building import sentences

PIECES = [
    *sentences(3),
    "word " * 70,
    "x" * 700,
    "-" * 400,
    "数据保存在东京。" * 20,
    "Inc. ",
    "1.2 ",
    "(a) ",
    "é",
    "😀",
]
PIECES += [" ", "  ", "\n", "\n\n", "\r\n", "\r\n\r\n", "\t", "\xa0", "\f", ". ", "; ", ", ", "? ", ":\n", "• ", " | "]
prose = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)
blocks = st.builds(
    Block,
    prose,
    kind=st.sampled_from(["paragraph", "heading", "item", "row"]),
    page=st.integers(1, 4),
    ocr=st.booleans(),
    continues=st.booleans(),
    page_end=st.none(),
)


def letters(text):
    return re.sub(r"[\W_]", "", text)


def pieces(text):
    return [text[start:end] for start, end in cut(text, 0, len(text))]


@given(prose, prose, prose)
def test_spans_are_in_order_within_bounds_and_lose_no_letter(before, text, after):
    padded = before + text + after
    spans = list(cut(padded, len(before), len(before) + len(text)))

    edges = [len(before), *(edge for span in spans for edge in span), len(before) + len(text)]
    assert edges == sorted(edges)
    found = [padded[start:end] for start, end in spans]
    assert letters("".join(found)) == letters(text)
    assert all(letters(piece) and piece == piece.strip() and len(piece) <= MAX_SIZE for piece in found)


@given(st.lists(blocks, max_size=6))
def test_passages_lose_no_letter_and_each_letter_keeps_its_page_and_its_ocr_mark(some):
    some.sort(key=lambda block: block.page)
    passages = to_passages(some)

    assert letters("".join(passage.text for passage in passages)) == letters("".join(block.text for block in some))
    joined = "\n".join(passage.text for passage in passages)
    assert all(joined[p.start : p.end] == p.text == one_line(p.text) and letters(p.text) for p in passages)
    sources = [block for block in some for _ in letters(block.text)]
    holders = [passage for passage in passages for _ in letters(passage.text)]
    assert all(p.page <= b.page <= p.page_end and p.ocr == b.ocr for b, p in zip(sources, holders, strict=True))


@given(prose | st.text())
def test_one_line_collapses_white_space_and_nothing_else(text):
    assert one_line(text) == " ".join(text.split())


def test_a_long_paragraph_is_cut_between_sentences_into_clause_sized_passages():
    found = pieces(" ".join(sentences(60)))

    assert all(piece.endswith(".") and 100 <= len(piece) <= 620 for piece in found)


@pytest.mark.parametrize(
    "phrase", ["Acme Inc. Holdings", "No. 5", "J. Smith", "U.S. Code", "Sec. 12", "clause 4.2. Of"]
)
def test_an_abbreviation_ends_no_passage(phrase):
    for lead in range(60, 90):
        text = f"{'Word ' * lead}{phrase} applies. {' '.join(sentences(5))}"
        assert any(phrase in piece for piece in pieces(text))


@pytest.mark.parametrize("between", [" ", "\n", "\n\n", "\r\n\r\n", " \n\n"])
def test_a_question_stays_with_its_answer(between):
    pairs = [f"Is copy {number} {'really ' * (number % 9)}encrypted?{between}No, not yet." for number in range(80)]

    found = pieces("\n\n".join(pairs))

    assert all(any(pair in piece for piece in found) for pair in pairs)


def test_text_without_spaces_is_cut_at_its_own_full_stops():
    found = pieces("顧客データは東京の施設にのみ保存されます。" * 100)

    assert len(found) > 3
    assert all(piece.endswith("。") for piece in found)


def test_an_endless_sentence_is_cut_at_semicolons():
    found = pieces("; ".join(["the tenant shall not keep animals, bicycles or fuel in the hall"] * 60))

    assert all(piece.endswith(";") and following.startswith("the") for piece, following in pairwise(found))


def test_rules_are_no_passages_and_no_headings():
    some = [Block("Fees", "heading"), Block("----- | -----", "row"), Block("* * *", "heading"), Block("A | 4", "row")]

    assert [(passage.text, passage.section) for passage in to_passages(some)] == [("Fees", "Fees"), ("A | 4", "Fees")]


def test_a_row_is_never_cut_or_joined():
    rows = ["a | b", " | ".join(sentences(30)), "c | d"]

    assert [passage.text for passage in to_passages(Block(row, "row") for row in rows)] == rows


def test_a_passage_crosses_a_page_only_to_end_its_sentence():
    some = [Block("Rent is due", page=1), Block("monthly. Pets are banned.", page=2, continues=True)]

    assert [(passage.text, passage.page, passage.page_end) for passage in to_passages(some)] == [
        ("Rent is due monthly.", 1, 2),
        ("Pets are banned.", 2, 2),
    ]


def table_after_prose(rows, prose_sentences=400, **place):
    prose = Block(" ".join(sentences(prose_sentences)), page=1)
    some = [prose, *[Block(row, "row", **{"page": 2, "columns": "Part | Price"} | place) for row in rows]]
    return [passage for passage in to_passages(some) if passage.section]


PRICES = [f"Part {number} | ${number}.00" for number in range(60)]


def test_short_rows_of_a_long_paged_document_share_passages_and_stay_whole():
    found = table_after_prose(PRICES)

    assert [row for passage in found for row in passage.text.split(" ¶ ")] == PRICES
    assert 2 < len(found) < 6


@pytest.mark.parametrize(
    ("rows", "setting"),
    [
        (PRICES, {"prose_sentences": 5}),
        (PRICES, {"page": None}),
        (["Is data encrypted? | Yes", "Are backups tested? | No"], {}),
        (["Encryption | [x] Yes [ ] No", "Backups | [ ] Yes [x] No"], {}),
    ],
    ids=["a short document", "no pages", "questions", "tick boxes"],
)
def test_rows_that_keep_a_passage_each(rows, setting):
    assert [passage.text for passage in table_after_prose(rows, **setting)] == rows


def test_rows_of_another_page_or_table_or_from_a_scan_share_no_passage():
    places = [{"page": 2}, {"page": 3}, {"page": 3, "columns": "Fee"}, {"page": 3, "columns": "Fee", "ocr": True}]
    some = [Block(" ".join(sentences(400)), page=1), *[Block("a | 1", "row", **place) for place in places]]

    assert [passage.text for passage in to_passages(some)[-4:]] == ["a | 1"] * 4


def test_plain_spaces_replace_every_kind_of_white_space_and_keep_offsets():
    every = "".join(map(chr, range(0x11_0000)))

    assert with_plain_spaces(every) == "".join(" " if character.isspace() else character for character in every)
