"""What reading a file gives: passages, and what could not be read."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

import orjson

from pipeline.domain.ids import digest

ReadStatus = Literal["read", "partial", "unreadable"]
ROW_BREAK = " ¶ "  # between short rows that share a passage


class Passage(NamedTuple):
    """The unit that is cited. `text` is one line, never empty.

    `start` and `end` count characters: in the file's own text for plain text and Markdown, and in the
    passages joined by line breaks for every other format. They are unique within a document.
    """

    text: str
    start: int
    end: int
    page: int | None = None
    page_end: int | None = None
    section: str | None = None
    ocr: bool = False
    page_label: str | None = None
    attachment: str | None = None  # the file inside the file; `page` then counts its pages
    layout_uncertain: bool = False  # its page has a table, mark or stamp that the text may misrepresent


class PageImage(NamedTuple):
    """A rendered page with uncertain layout, which the model receives beside that page's passages."""

    page: int
    attachment: str | None
    width: int  # pixels
    height: int
    media_type: str
    base64_data: str


@dataclass(frozen=True, slots=True, kw_only=True)
class ReadingGap:
    kind: str
    detail: str
    action: str
    pages: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Reading:
    passages: Sequence[Passage] = ()
    gaps: tuple[ReadingGap, ...] = ()
    notes: tuple[str, ...] = ()  # worth knowing, and no gap: hidden text left out, a picture with no words
    pages_total: int | None = None
    pages_read: int | None = None
    # True only for a PDF that shows the service just what we read: no password, scan, form value,
    # attachment, hidden or struck-out text.
    uploadable: bool = False
    page_images: tuple[PageImage, ...] = ()

    @property
    def status(self) -> ReadStatus:
        if not self.gaps:
            return "read"
        return "partial" if self.passages else "unreadable"


@dataclass(frozen=True, slots=True, kw_only=True)
class ReadingSummary:
    """A reading without its text."""

    id: str
    status: ReadStatus
    passage_count: int
    characters: int
    gaps: tuple[ReadingGap, ...]
    notes: tuple[str, ...]
    pages_total: int | None
    pages_read: int | None
    uploadable: bool
    page_image_count: int = 0

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        gaps = tuple(ReadingGap(**{**gap, "pages": tuple(gap["pages"])}) for gap in fields["gaps"])
        return cls(**{**fields, "gaps": gaps, "notes": tuple(fields["notes"])})


class PackedReading(NamedTuple):
    """A reading as it crosses from a worker to the ledger."""

    summary: ReadingSummary
    passages: bytes


def pack(reading: Reading) -> PackedReading:
    """Serialize the passages as a JSON array of columns, followed by the page images.

    The bytes and the reading id are a stored format that enters every cache key. A reading without uncertain layout
    omits the last column and the images, which is format version 1.
    """
    columns = list(zip(*reading.passages, strict=True)) or [() for _ in Passage._fields]
    if any(columns[-1]) or reading.page_images:
        passages = orjson.dumps([*columns, [tuple(image) for image in reading.page_images]])
    else:
        passages = orjson.dumps(columns[:-1])
    gaps = [{"kind": g.kind, "detail": g.detail, "action": g.action, "pages": g.pages} for g in reading.gaps]
    summary = ReadingSummary(
        id=digest(hashlib.sha256(passages).hexdigest(), gaps, reading.notes, reading.pages_total),
        status=reading.status,
        passage_count=len(reading.passages),
        characters=sum(map(len, columns[0])),
        gaps=reading.gaps,
        notes=reading.notes,
        pages_total=reading.pages_total,
        pages_read=reading.pages_read,
        uploadable=reading.uploadable,
        page_image_count=len(reading.page_images),
    )
    return PackedReading(summary, passages)


class Passages:
    """Packed passages, kept as columns: a request needs every text, but only the cited few need a place."""

    __slots__ = ("_columns", "page_images", "texts")

    def __init__(self, packed: bytes) -> None:
        self._columns: list[list[Any]] = orjson.loads(packed)
        images = self._columns.pop() if len(self._columns) > len(Passage._fields) else ()
        self.page_images = [PageImage(*image) for image in images]
        self.texts: list[str] = self._columns[0]

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, index: int) -> Passage:
        return Passage(*[column[index] for column in self._columns])

    def get_context(self, index: int, max_before: int, max_after: int) -> tuple[str, str]:
        """Return the text before and after the passage at `index`, limited to those character counts."""
        text_before = " ".join(self.texts[max(index - 2, 0) : index])
        return text_before[-max_before:], " ".join(self.texts[index + 1 : index + 2])[:max_after]

    def __iter__(self) -> Iterator[Passage]:
        return map(Passage, *self._columns, strict=False)


class SourceFile(NamedTuple):
    name: str  # its path under `documents`, with forward slashes
    location: str  # a local path or an fsspec URL
    stamp: str  # changes whenever the content may have


@dataclass(frozen=True, slots=True, kw_only=True)
class Document:
    name: str
    location: str
    sha256: str | None  # None when the file could not be opened
    reading: ReadingSummary
    date: str | None = None
    type: str | None = None
    url: str | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)  # the other columns of its metadata or table row
    has_newer_reading: bool = False  # a newer reader gives other text, which awaits --accept-new-readings

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        return cls(**{**fields, "reading": ReadingSummary.from_json(fields["reading"])})

    @property
    def source_key(self) -> str:
        """All that the model is shown of it, but for its name: a renamed file is not asked again."""
        return digest(self.reading.id, self.date, self.type)


@dataclass(frozen=True, slots=True, kw_only=True)
class Subject:
    name: str
    documents: tuple[Document, ...]

    @property
    def readable(self) -> list[Document]:
        """One document for each distinct text, oldest first, in an order that no file name affects."""
        distinct = {d.source_key: d for d in reversed(self.documents) if d.reading.passage_count}
        return sorted(distinct.values(), key=lambda document: (document.date or "", document.source_key))

    @property
    def attributes(self) -> dict[str, list[str]]:
        """The distinct, non-blank values of each metadata column over the documents."""
        values: dict[str, list[str]] = {}
        for document in self.documents:
            for name, value in {"type": document.type, "date": document.date, **document.attributes}.items():
                if value and value not in values.setdefault(name, []):
                    values[name].append(value)
        # A table of documents may have a `subject` column of its own, which takes precedence even where it is blank.
        has_subject_column = any("subject" in document.attributes for document in self.documents)
        return values if has_subject_column else {**values, "subject": [self.name]}

    @property
    def key(self) -> str:
        return digest(*[document.source_key for document in self.readable])
