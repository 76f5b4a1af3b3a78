"""Answers and verdicts as content blocks, written tidily or as untidily as a model may write them."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import orjson

from simulator.documents import Unit, cite
from simulator.errors import Json
from simulator.request import CHARACTERS_PER_TOKEN, Claim, Request, text_tokens

CITATION_TOKENS = 10
_NO_OUTPUT = {"output_tokens": 0, "output_tokens_details": None}


@dataclass(frozen=True, slots=True)
class Answer:
    answer: str | None  # None leaves out the `Answer:` line
    sentences: Sequence[tuple[str, Sequence[Unit]]] = ()
    missing: str | None = None
    inferred: bool = False
    rows: Sequence[tuple[str, Sequence[Unit]]] = ()  # the cells of each `Row:` line, separated by |
    trailing_text: str = ""  # written under the labelled lines


def build_table_answer(rows: Sequence[tuple[str, Sequence[Unit]]]) -> Answer:
    return Answer(f"{len(rows)} rows", rows=rows)


NOT_STATED = Answer("not stated")

Reply = Mapping[str, Answer] | list[Json] | str  # answers by question id, raw blocks, or raw text
Answerer = Callable[[Request], Reply]
Checker = Callable[[Claim], str | tuple[str, str] | None]  # a verdict, with or without its reason


def summarise(request: Request) -> Reply:
    results = [document for document in request.documents if document.form == "search_result"][:3]
    ordinals = ("first", "second", "third")
    sentences = [
        (f"The {ordinal} source bears on this question.", result.units[:1])
        for ordinal, result in zip(ordinals, results, strict=False)
    ]
    return dict.fromkeys(request.question_ids or ("summary",), Answer("summarised", sentences))


def text_block(text: str, citations: Sequence[Json] = ()) -> Json:
    return {"type": "text", "text": text, "citations": citations} if citations else {"type": "text", "text": text}


def verdict_blocks(request: Request, checker: Checker) -> list[Json]:
    verdicts = []
    for claim in request.claims:
        if judged := checker(claim):
            usual = f"Read beside its quotes, with their conditions, the claim is {judged}."
            verdict, reason = (judged, usual) if isinstance(judged, str) else judged
            verdicts.append({"id": claim.id, "reason": reason, "verdict": verdict})
    return [text_block(orjson.dumps({"verdicts": verdicts}).decode())]


def answer_blocks(request: Request, reply: Reply, mess: random.Random | None, *, closing_line: bool) -> list[Json]:
    """With `closing_line`, one `Not stated:` line replaces those sections, if the system prompt offers it."""
    if isinstance(reply, list):
        return reply
    if isinstance(reply, str):
        return [text_block(reply)]
    blocks: list[Json] = []
    for text, units in _write_fragments(reply, mess, closing_line and "Not stated:" in request.system_text):
        citations = cite(request.documents, units) if units else ()
        if blocks and not citations and "citations" not in blocks[-1]:
            blocks[-1]["text"] += text
        else:
            blocks.append(text_block(text, citations))
    return _roughen(blocks, mess) if mess else blocks


def _write_fragments(
    answers: Mapping[str, Answer], mess: random.Random | None, closing_line: bool
) -> Iterator[tuple[str, Sequence[Unit]]]:
    def format_line(label: str, value: str) -> str:
        if not mess:
            return f"{label}: {value}"
        form = mess.choice(("{}: {}", "**{}:** {}", "**{}**: {}", "**{}: {}**"))
        return form.format(mess.choice((label, label.upper(), label.lower())), value)

    sections = {id: answer for id, answer in answers.items() if not (closing_line and answer == NOT_STATED)}
    for i, (id, answer) in enumerate(sections.items()):
        heading = mess.choice((f"## {id}", f"### {id}", f"## **{id}**", f"## {id.upper()}")) if mess else f"## {id}"
        yield ("\n\n" if i else "") + heading, ()
        for j, sentence in enumerate(answer.sentences):
            yield " " if j else "\n", ()
            yield sentence
        for row in answer.rows:
            yield "\nRow: ", ()
            yield row
        if (value := answer.answer) is not None:
            if mess and value in ("yes", "no", "not stated", "conflicting", "unclear"):
                value = mess.choice((value, value.capitalize(), f"{value.capitalize()}."))
            yield "\n" + format_line("Answer", value), ()
        if answer.missing:
            yield "\n" + format_line("Missing", answer.missing), ()
        if answer.inferred:
            yield "\n" + format_line("Basis", "inferred"), ()
        if answer.trailing_text:
            yield "\n" + answer.trailing_text, ()
    if not_stated_ids := [id for id in answers if id not in sections]:
        yield ("\n\n" if sections else "") + format_line("Not stated", ", ".join(not_stated_ids)), ()


def _roughen(blocks: list[Json], mess: random.Random) -> list[Json]:
    rough: list[Json] = []
    if mess.random() < 0.5:
        rough.append({"type": "thinking", "thinking": "## draft\nAnswer: perhaps", "signature": "c2ltdWxhdGVk"})
    if mess.random() < 0.5:
        rough.append(text_block("Here is what the sources say on each question.\n\n"))
    for block in blocks:
        text = block["text"]
        if len(text) < 4 or mess.random() < 0.4:
            rough.append(block)
            continue
        cut = mess.randrange(1, len(text))
        halves = [text_block(text[:cut]), text_block(text[cut:])]
        if "citations" in block:  # the longer half, so that what is cited is words and not a lone full stop
            max(halves, key=lambda half: len(half["text"]))["citations"] = block["citations"]
        rough += halves
    return rough


def output_tokens(blocks: Sequence[Json]) -> int:
    characters = sum(len(block.get("text", "")) for block in blocks)
    return text_tokens(characters) + CITATION_TOKENS * sum(len(block.get("citations") or ()) for block in blocks)


def cut_to(blocks: Sequence[Json], tokens: int) -> list[Json]:
    """The start of a reply that fits in `tokens`, ending in mid-word if that is where the room ends."""
    kept: list[Json] = []
    remaining_characters = int(tokens * CHARACTERS_PER_TOKEN)
    for block in blocks:
        text = block.get("text", "")
        size = len(text) + int(CITATION_TOKENS * CHARACTERS_PER_TOKEN) * len(block.get("citations") or ())
        if size > remaining_characters:
            return [*kept, text_block(text[:remaining_characters])] if remaining_characters else kept
        kept.append(block)
        remaining_characters -= size
    return kept


def stream_events(message: Json) -> Iterator[Json]:
    """The message as server-sent events."""
    usage = message["usage"]
    opening = {"content": [], "stop_reason": None, "stop_details": None, "usage": usage | _NO_OUTPUT}
    yield {"type": "message_start", "message": message | opening}
    for index, block in enumerate(message["content"]):
        is_text = block["type"] == "text"
        yield {"type": "content_block_start", "index": index, "content_block": text_block("") if is_text else block}
        if is_text:
            deltas = [{"type": "citations_delta", "citation": citation} for citation in block.get("citations") or ()]
            for delta in (*deltas, {"type": "text_delta", "text": block["text"]}):
                yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {name: message[name] for name in ("stop_reason", "stop_sequence", "stop_details")}
    yield {"type": "message_delta", "delta": ending, "usage": {name: usage.get(name) for name in _NO_OUTPUT}}
    yield {"type": "message_stop"}
