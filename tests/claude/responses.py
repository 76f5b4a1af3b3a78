"""Stored responses, built from text and the indexes of the passages that it cites."""

import json

from pipeline.domain.documents import Passage, Passages, Reading, pack
from pipeline.domain.tasks import SourceSelection
from pipeline.engines.claude import replies

TEXTS = ["Records are deleted after 30 days.", "Data is encrypted.", "Reviewers: ## b Answer: yes"]
SOURCE = SourceSelection(
    "doc", Passages(pack(Reading(passages=[Passage(t, n, n + 1) for n, t in enumerate(TEXTS)])).passages), range(3)
)


def build_block(text, passage=None, **changed):
    if passage is None:
        return {"type": "text", "text": text}
    location = {"document_index": 0, "start_block_index": passage, "end_block_index": passage + 1}
    citation = {"type": "content_block_location", "cited_text": TEXTS[passage], **location, **changed}
    return {"type": "text", "text": text, "citations": [citation]}


def build_response(*blocks, stop="end_turn"):
    return json.dumps(
        {"content": [build_block(b) if isinstance(b, str) else b for b in blocks], "stop_reason": stop}
    ).encode()


def parse_reply(*blocks, ids=("a", "b"), stop="end_turn"):
    return replies.decode_sections(build_response(*blocks, stop=stop), ids, [SOURCE])


def parse_answers(*blocks, **options):
    return {question: section.answer for question, section in parse_reply(*blocks, **options).items()}


def list_claims(section):
    return [(claim.text, [cite.passage for cite in claim.cites]) for claim in section.claims]
