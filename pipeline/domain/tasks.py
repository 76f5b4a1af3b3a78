"""The two kinds of model work, and what comes back from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, NamedTuple

from pipeline.domain.documents import PageImage, Passages
from pipeline.domain.questions import Question

SendAs = Literal["passages", "text", "pdf", "search_results"]
Stage = Literal["ask", "screen", "second_read", "settle", "check", "summary"]
VerdictName = Literal["supported", "partial", "unsupported", "contradicted"]


class Cite(NamedTuple):
    """A passage, named by the text that was sent. It holds whatever becomes of the file."""

    source: str  # Source.key
    passage: int


class PdfFile(NamedTuple):
    location: str
    sha256: str
    pages: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Source:
    """Some or all of one document, as one request shows it."""

    key: str
    title: str
    passages: Passages  # the whole document
    passage_indexes: Sequence[int]  # which of them this request holds, ascending
    date: str | None = None
    type: str | None = None
    pdf: PdfFile | None = None  # where the file itself is to be sent
    omits_images: bool = False  # the service rejected a request with the subject's page images

    @property
    def texts(self) -> list[str]:
        texts = self.passages.texts
        return texts if len(self.passage_indexes) == len(texts) else [texts[index] for index in self.passage_indexes]

    @property
    def page_images(self) -> list[PageImage]:
        """The images of the pages with uncertain layout that the selected passages are on."""
        if self.pdf or self.omits_images or not self.passages.page_images:
            return []
        pages = {
            (passage.attachment, page)
            for passage in map(self.passages.__getitem__, self.passage_indexes)
            if passage.page
            for page in range(passage.page, (passage.page_end or passage.page) + 1)
        }
        return [image for image in self.passages.page_images if (image.attachment, image.page) in pages]


@dataclass(frozen=True, slots=True, kw_only=True)
class Ask:
    stage: Stage
    model: str
    questions: tuple[Question, ...]
    sources: tuple[Source, ...]
    send_as: SendAs = "passages"
    instructions: str = ""
    output_token_multiplier: int = 1  # multiplies the output allowance, after a reply was cut off
    notes: str = ""  # the checked statements that a summary is written from


@dataclass(frozen=True, slots=True, kw_only=True)
class Quote:
    text: str
    before: str = ""
    after: str = ""
    section: str | None = None
    title: str = ""
    date: str | None = None
    type: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class CheckItem:
    """One statement to judge: a claim or, with `is_answer`, the short answer as a whole."""

    question: Question
    text: str
    quotes: tuple[Quote, ...]
    is_answer: bool = False
    calculated: bool = False  # it holds a number or date that none of its quotes do
    is_row: bool = False  # `text` is one row of a table answer
    other_claims: tuple[str, ...] = ()  # the other claims of its finding, which may state a condition that it omits


@dataclass(frozen=True, slots=True, kw_only=True)
class Check:
    model: str
    items: tuple[CheckItem, ...]
    instructions: str = ""
    output_token_multiplier: int = 1
    stage: Stage = "check"


Task = Ask | Check


class Claim(NamedTuple):
    text: str
    cites: tuple[Cite, ...] = ()
    candidate: bool = False  # points at a passage and asserts nothing, so there is nothing to check
    is_row: bool = False  # a `Row:` line of a table answer; `text` is the line without that label


class Section(NamedTuple):
    """The reply to one question. `answer` is as the model wrote it."""

    answer: str
    claims: tuple[Claim, ...] = ()
    missing: str = ""
    is_inferred: bool = False  # the reply has `Basis: inferred`
    unparsed_text: str = ""  # text of the section that the parser did not recognize; it qualifies the answer
    list_item_count: int = 0  # how many leading lines of `unparsed_text` are further items, if the answer is a list

    def resolve_for(self, question: Question) -> Section:
        """Move the further items of a list answer from `unparsed_text` to `answer`."""
        if not self.list_item_count or question.type != "list":
            return self
        lines = self.unparsed_text.split("\n")
        items = [self.answer.lstrip("-*• ").rstrip("|,; "), *lines[: self.list_item_count]]
        unparsed_text = "\n".join(lines[self.list_item_count :])
        return self._replace(answer=" | ".join(items), unparsed_text=unparsed_text, list_item_count=0)


class Verdict(NamedTuple):
    verdict: VerdictName
    reason: str


class SourceSelection(NamedTuple):
    """What a stored request held at one position, to resolve the citations of its reply."""

    key: str
    passages: Passages
    passage_indexes: Sequence[int]


@dataclass(frozen=True, slots=True, kw_only=True)
class Usage:
    input_tokens: int = 0  # neither written to the cache nor read from it
    output_tokens: int = 0
    cache_write_tokens: int = 0
    cache_read_tokens: int = 0
    thinking_tokens: int = 0  # included in `output_tokens`
    price_multiplier: float = 1.0  # applies to every rate, as for US-only inference


class Outcome(StrEnum):
    """How one attempt ended."""

    PENDING = "pending"
    SUCCEEDED = "succeeded"
    CUT_OFF = "max_tokens"
    EXPIRED = "expired"
    CANCELED = "canceled"
    WITHDRAWN = "withdrawn"  # canceled by this job
    OVERLOADED = "overloaded"
    RATE_LIMITED = "rate_limited"
    API_ERROR = "api_error"
    SCHEMA_FAILED = "schema_enforcement_failed"
    INTERRUPTED = "interrupted"  # a real-time call whose reply never arrived; it may have been billed
    RESULT_LOST = "result_lost"  # its batch ended, and the service no longer gives its result
    NOT_CREATED = "not_created"
    TOO_LONG = "too_long"
    PDF_REJECTED = "pdf_rejected"
    REFUSED = "refusal"
    INVALID = "invalid_request"
    ACCOUNT = "account"  # credit, spend limit, key, permission or model: nothing is wrong with the request


@dataclass(frozen=True, slots=True, kw_only=True)
class Result:
    outcome: Outcome
    raw: bytes = b""  # the reply as the engine gave it
    message: str = ""
    usage: Usage = field(default_factory=Usage)


Sections = Mapping[str, Section]  # by question id; a question that went unanswered is absent
Verdicts = Mapping[int, Verdict]  # by position in Check.items; an item that was not judged is absent
