"""Decodes stored Messages API responses into sections and verdicts."""

import re
from collections.abc import Sequence
from typing import Any

import orjson

from pipeline.domain.tasks import Sections, SourceSelection, Verdict, Verdicts
from pipeline.engines.claude import citations, prompts
from pipeline.engines.claude.outcomes import TRUNCATED_STOP_REASONS
from pipeline.engines.claude.reply_sections import parse_sections
from pipeline.engines.claude.reply_text import CitedSpan, ReplyText

_LEAKED_TAG = re.compile(r"[<(]/?(?:antml:)?cite\b(?: index=\"[^\"]*\")?>")
_VERDICT_OBJECT = re.compile(r'\{(?:[^{}"]|"(?:[^"\\]|\\.)*")*\}')
_CLAIM_ID = re.compile(r"c([1-9]\d*)")


def _get_text_blocks(message: Any) -> list[dict[str, Any]]:
    """Thinking, and any kind of block that is newer than this code, is skipped."""
    blocks = message.get("content") or []
    return [b for b in blocks if isinstance(b, dict) and b.get("type") == "text" and isinstance(b.get("text"), str)]


def join_blocks(message: Any, sources: Sequence[SourceSelection]) -> ReplyText:
    texts: list[str] = []
    spans: list[CitedSpan] = []
    position = 0
    for block in _get_text_blocks(message):
        text = block["text"]
        if "cite" in text:
            text = _LEAKED_TAG.sub("", text)
        if cited := block.get("citations"):
            cites = tuple(cite for citation in cited for cite in citations.resolve_citation(citation, sources))
            quoted = " ".join(str(citation.get("cited_text")) for citation in cited if isinstance(citation, dict))
            # The space or full stop at a block's edge may belong to the sentence next to it.
            start = position + len(text) - len(text.lstrip(" \t\r\n.,;"))
            end = position + len(text.rstrip())
            if start >= end:  # a citation on a mark alone is for the words before it
                start, end = max(position - 1, spans[-1].end if spans else 0), position + len(text.strip())
            if start < end:
                spans.append(CitedSpan(start, end, cites, quoted))
        texts.append(text)
        position += len(text)
    return ReplyText("".join(texts), spans, sources)


def decode_sections(raw: bytes, question_ids: Sequence[str], sources: Sequence[SourceSelection]) -> Sections:
    message = orjson.loads(raw)
    is_truncated = message.get("stop_reason") in TRUNCATED_STOP_REASONS
    return parse_sections(join_blocks(message, sources), question_ids, is_truncated=is_truncated)


def decode_verdicts(raw: bytes) -> Verdicts:
    text = "".join(block["text"] for block in _get_text_blocks(orjson.loads(raw)))
    verdicts: dict[int, Verdict] = {}
    for entry in _parse_verdict_entries(text):
        claim = _CLAIM_ID.fullmatch(str(entry.get("id")).strip().casefold())
        name: Any = str(entry.get("verdict")).strip().casefold()
        if claim and name in prompts.VERDICTS:
            index = int(claim[1]) - 1
            earlier = verdicts.get(index)
            # Of two verdicts on one claim, the harsher holds.
            if earlier is None or prompts.VERDICTS.index(name) > prompts.VERDICTS.index(earlier.verdict):
                verdicts[index] = Verdict(name, str(entry.get("reason") or ""))
    return verdicts


def _parse_verdict_entries(text: str) -> list[dict[str, Any]]:
    """Return the complete verdict objects, also from a truncated response."""
    document = _parse_json(text)
    if isinstance(document, dict) and isinstance(document.get("verdicts"), list):
        entries = document["verdicts"]
    else:
        entries = [_parse_json(found) for found in _VERDICT_OBJECT.findall(text, max(text.find("["), 0))]
    return [entry for entry in entries if isinstance(entry, dict)]


def _parse_json(text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return None
