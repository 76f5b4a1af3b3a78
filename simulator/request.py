"""A request's params as a plain object: its sources, its questions or claims, and its modelled size."""

import hashlib
import html
import math
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import orjson

from simulator.documents import Document, Unit, as_blocks, read_document, read_image_size, text_of
from simulator.errors import Json, require

CHARACTERS_PER_TOKEN = 2.5
CITATIONS_ON_TOKENS = 550
UNIT_TOKENS = 20
PDF_PAGE_TOKENS = 1575
IMAGE_PATCH_PIXELS = 28

_ANSWER_CLAIM = "The answer is: "
_TABLE_FORMAT = "table with the columns"
_OTHER_BLOCKS = ("thinking", "redacted_thinking")


@dataclass(frozen=True, slots=True)
class Question:
    id: str
    text: str
    is_table: bool = False


@dataclass(frozen=True, slots=True)
class Quote:
    id: str
    text: str
    before: str
    after: str


@dataclass(frozen=True, slots=True)
class Claim:
    id: str
    text: str
    question: str
    quotes: tuple[Quote, ...]

    @property
    def is_answer(self) -> bool:
        return self.text.startswith(_ANSWER_CLAIM)

    @property
    def fingerprint(self) -> str:
        return fingerprint([self.question, self.text, [(q.before, q.text, q.after) for q in self.quotes]])


@dataclass(kw_only=True)
class Request:
    params: Json = field(repr=False)
    custom_id: str | None = None
    batch_id: str | None = None
    documents: list[Document] = field(default_factory=list, repr=False)
    user_text: str = field(default="", repr=False)  # all text blocks of the user's turns, without the sources
    system_text: str = field(default="", repr=False)
    image_sizes: list[tuple[int, int]] = field(default_factory=list)  # width and height, in pixels
    characters: int = 0
    cache_marks: int = 0
    cached_prefix: str = field(default="", repr=False)  # tools and system text, up to the last mark among them
    cache_ttl: str = "5m"

    @property
    def model(self) -> str:
        return str(self.params["model"])

    @property
    def output_format(self) -> Json | None:
        return (self.params.get("output_config") or {}).get("format")

    @property
    def kind(self) -> Literal["ask", "check"]:
        has_claims = not self.documents and '<claim id="' in self.user_text
        return "check" if self.output_format or has_claims else "ask"

    @property
    def is_summary(self) -> bool:
        has_results = any(document.form == "search_result" for document in self.documents)
        return has_results and re.search(r"<notes[\s>]", self.user_text) is not None

    @cached_property
    def units(self) -> list[Unit]:
        return [unit for document in self.documents for unit in document.units]

    @property
    def source_text(self) -> str:
        return "\n".join(unit.text for unit in self.units)

    @cached_property
    def questions(self) -> list[Question]:
        if self.kind != "ask":
            return []
        # An <each> element describes the answer format once, for all of its questions.
        groups = [group for _, group in _elements("each", self.user_text) if _TABLE_FORMAT in group.partition("\n")[0]]
        table_ids = {id for group in groups for id, _ in _elements("question", group)}
        return [
            Question(sys.intern(id), html.unescape(text).strip(), id in table_ids or _TABLE_FORMAT in text)
            for id, text in _elements("question", self.user_text)
            if id
        ]

    @property
    def question_ids(self) -> tuple[str, ...]:
        return tuple(question.id for question in self.questions)

    @cached_property
    def claims(self) -> list[Claim]:
        if self.kind != "check":
            return []
        groups = [text for _, text in _elements("group", self.user_text)] or [self.user_text]
        quotes = {
            id: Quote(id, _inside("text", inside), _inside("before", inside), _inside("after", inside))
            for id, inside in _elements("quote", self.user_text)
        }
        return [claim for group in groups for claim in _claims(group, quotes)]

    @cached_property
    def input_tokens(self) -> int:
        cited = [document for document in self.documents if document.citable]
        return (
            text_tokens(self.characters)
            + CITATIONS_ON_TOKENS * bool(cited)
            + UNIT_TOKENS * sum(len(document.units) for document in cited)
            + PDF_PAGE_TOKENS * sum(document.pages for document in self.documents)
            + sum(math.prod(math.ceil(side / IMAGE_PATCH_PIXELS) for side in size) for size in self.image_sizes)
        )

    @cached_property
    def sources_fingerprint(self) -> str:
        return fingerprint([document.text for document in self.documents])

    @cached_property
    def claims_fingerprint(self) -> str:
        return fingerprint(sorted(claim.fingerprint for claim in self.claims))

    @cached_property
    def params_fingerprint(self) -> str:
        return fingerprint(self.params)

    @cached_property
    def work_fingerprint(self) -> str:
        """The same for a request that is sent again, whatever its id, titles or `max_tokens`."""
        questions = [(question.id, question.text) for question in self.questions]
        return fingerprint([self.model, self.sources_fingerprint, questions, self.claims_fingerprint])


def text_tokens(characters: int) -> int:
    return math.ceil(characters / CHARACTERS_PER_TOKEN)


def fingerprint(value: object) -> str:
    return hashlib.sha256(orjson.dumps(value, option=orjson.OPT_SORT_KEYS)).hexdigest()[:24]


def parse(params: Json, custom_id: str | None = None, batch_id: str | None = None) -> Request:
    request = Request(params=params, custom_id=custom_id, batch_id=batch_id)
    _read_prefix(request)
    require(params.get("messages"), "messages: at least one message is required")
    user_texts: list[str] = []
    for i, message in enumerate(params["messages"]):
        require(message["role"] in ("user", "assistant"), f"messages.{i}.role: Input should be 'user' or 'assistant'")
        require(message["content"], f"messages.{i}: all messages must have non-empty content")
        texts = list(_read_blocks(request, as_blocks(message["content"]), f"messages.{i}.content"))
        if message["role"] == "user":
            user_texts += texts
    request.user_text = "\n".join(user_texts)
    if request.output_format:
        request.characters += len(orjson.dumps(request.output_format))
    return request


def _read_prefix(request: Request) -> None:
    tools = [(tool, orjson.dumps(tool).decode()) for tool in request.params.get("tools") or ()]
    system = [(block, text_of(block, "system")) for block in as_blocks(request.params.get("system") or [])]
    request.system_text = "".join(text for _, text in system)
    prefix = ""
    for block, text in tools + system:
        prefix += text
        if mark := block.get("cache_control"):
            request.cache_marks += 1
            request.cached_prefix, request.cache_ttl = prefix, mark.get("ttl", "5m")
    request.characters += len(prefix)


def _read_blocks(request: Request, blocks: Iterable[Json], path: str) -> Iterator[str]:
    """Adds the blocks' sources and size to the request, and yields their plain text."""
    for i, block in enumerate(blocks):
        request.cache_marks += bool(block.get("cache_control"))
        match block["type"]:
            case "text":
                text = text_of(block, f"{path}.{i}")
                request.characters += len(text)
                yield text
            case "document" | "search_result":
                document = read_document(block, f"{path}.{i}", request.documents)
                request.documents.append(document)
                labels = (document.title, document.context, document.source)
                request.characters += len(document.text) + sum(len(label or "") for label in labels)
            case "tool_result":
                inner = as_blocks(block.get("content") or [])
                kinds = {each["type"] == "search_result" for each in inner}
                require(len(kinds) < 2, f"{path}.{i}: if any block of a tool result is a search result, all must be")
                yield from _read_blocks(request, inner, f"{path}.{i}.content")
            case "image":
                request.image_sizes.append(read_image_size(block["source"], f"{path}.{i}.image.source"))
            case "tool_use":
                request.characters += len(block["name"]) + len(orjson.dumps(block["input"]))
            case other:
                require(other in _OTHER_BLOCKS, f"{path}.{i}: Input tag '{other}' does not match any expected tag")


def _elements(tag: str, text: str) -> Iterator[tuple[str, str]]:
    """The id and the still escaped inside of each element."""
    for attributes, inside in re.findall(rf"<{tag}(\s[^<>]*)?>(.*?)</{tag}>", text, re.DOTALL):
        id = re.search(r'\sid="([^"]*)"', attributes)
        yield html.unescape(id[1]) if id else "", inside


def _inside(tag: str, text: str) -> str:
    return next((html.unescape(inside) for _, inside in _elements(tag, text)), "")


def _claims(group: str, quotes: dict[str, Quote]) -> Iterator[Claim]:
    question = _inside("asked", group)
    for item in [inside for _, inside in _elements("item", group)] or [group]:
        cited = tuple(quotes[id] for id in _inside("cites", item).split() if id in quotes)
        for id, text in _elements("claim", item):
            if id:
                yield Claim(id, html.unescape(text), question, cited)
