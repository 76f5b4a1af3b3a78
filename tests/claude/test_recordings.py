"""The parser on replies that the real service gave."""

import json

import pytest

from pipeline.domain.documents import Passage, Passages, Reading, pack
from pipeline.domain.tasks import Outcome, SourceSelection
from pipeline.engines.claude import outcomes, replies
from pipeline.engines.claude.reply_segment import parse_claims


@pytest.fixture
def recorded(shared):
    return lambda name: json.loads((shared / "api" / "recorded" / f"{name}.json").read_text())["exchanges"][-1]


def cited(exchange, texts, page=None):
    """Each sentence of the reply, with the positions of the passages that it cites."""
    passages = [Passage(text, n, n + 1, page, page) for n, text in enumerate(texts)]
    source = SourceSelection("doc", Passages(pack(Reading(passages=passages)).passages), range(len(texts)))
    message = exchange["response"]
    length = sum(len(block.get("text", "")) for block in message["content"])
    claims = parse_claims(replies.join_blocks(message, [source]), 0, length)
    return [(claim.text, [cite.passage for cite in claim.cites]) for claim in claims]


def test_a_character_citation(recorded):
    exchange = recorded("citation_char_location")
    text = exchange["request"]["messages"][0]["content"][1]["source"]["data"]
    passages = [sentence.rstrip(".") + "." for sentence in text.strip().split(". ")]

    assert cited(exchange, passages) == [(passages[0], [0])]


def test_page_citations_find_their_passages_whatever_the_line_ends(recorded):
    exchange = recorded("citation_page_location")
    quotes = [c["cited_text"] for block in exchange["response"]["content"] for c in block.get("citations", [])]
    passages = ["Something else.", *[" ".join(quote.split()) for quote in quotes]]

    assert [places for _, places in cited(exchange, passages, page=1)] == [[1, 2], [3]]
    assert [places for _, places in cited(exchange, passages, page=2)] == [[], []]


def test_a_search_result_citation(recorded):
    exchange = recorded("citation_search_result_location")
    (block,) = exchange["request"]["messages"][2]["content"][0]["content"][0]["content"]

    assert cited(exchange, [block["text"]]) == [(block["text"], [0])]
    assert cited(exchange, ["Other text was sent."]) == [(block["text"], [])]


def test_fragments_of_cited_prose_join_into_sentences(recorded):
    exchange = recorded("citation_content_block_location")
    blocks = [block["text"] for block in exchange["request"]["messages"][0]["content"][0]["source"]["content"]]
    citations = [c for block in exchange["response"]["content"] for c in block.get("citations") or []]

    headline, first, *rest = cited(exchange, blocks)

    assert headline[1] == []
    assert first[1] == [16]
    assert all(text.rstrip('"”').endswith(".") for text, _ in rest)
    assert sum(not places for _, places in rest) <= 1
    expected = {n for c in citations for n in range(c["start_block_index"], c["end_block_index"])}
    assert {n for _, places in [first, *rest] for n in places} == expected


def test_thinking_is_no_part_of_the_reply(recorded):
    assert cited(recorded("thinking_then_text"), ["Anything."]) == [("2 + 2 = 4", [])]


def test_result_lines(recorded):
    results = [outcomes.classify_batch_result(line["result"]) for line in recorded("batch_results_errored")["response"]]

    assert [result.outcome for result in results] == [Outcome.INVALID, Outcome.SUCCEEDED, Outcome.SUCCEEDED]
    assert "at least one message" in results[0].message
    assert (results[1].usage.input_tokens, results[1].usage.output_tokens) == (14, 5)


@pytest.mark.parametrize(
    ("name", "outcome"), [("error_prompt_too_long", Outcome.TOO_LONG), ("error_unknown_model", Outcome.ACCOUNT)]
)
def test_errors(recorded, name, outcome):
    exchange = recorded(name)

    assert outcomes.classify_error(exchange["response"], exchange["status"]).outcome is outcome
