"""A job as the rest of the program sees it: checked, with every path made absolute."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from pathlib import Path
from typing import Literal

from pipeline.domain.questions import Question
from pipeline.domain.tasks import SendAs

Due = timedelta | time | datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class DocumentMetadata:
    url: str | None = None
    date: str | None = None  # ISO
    type: str | None = None
    subjects: tuple[str, ...] = ()
    extra: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, kw_only=True)
class DocumentTable:
    """The columns of a table whose rows are the documents."""

    text_column: str
    id_column: str | None = None  # None: the row number, from 1
    sheet: str | None = None  # the worksheet of a workbook


@dataclass(frozen=True, slots=True, kw_only=True)
class Price:
    """Dollars per million tokens, in real time."""

    input: float
    output: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Thresholds:
    """The least shares, from 0 to 1, at which `eval` exits 0."""

    accuracy: float | None = None
    answered: float | None = None
    abstained: float | None = None
    evidence_recall: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    name: str
    path: Path | None  # the job file; None for a job built in code
    documents: str  # a directory, a glob or an fsspec URL; with `document_table`, the table's file
    document_table: DocumentTable | None = None
    document_paths: tuple[str, ...] = ()  # if set, the only files to read; `documents` is their common parent
    questions: tuple[Question, ...]
    output: str  # a folder or an fsspec URL
    state: Path
    subject: Literal["file", "folder"] = "file"
    metadata: Mapping[str, DocumentMetadata] = field(default_factory=dict)  # by document, as the sheet names it
    instructions: str = ""
    engine: Literal["claude", "local"] = "claude"
    examples: Path | None = None
    model: str = "claude-sonnet-5-6"
    check_model: str = "claude-haiku-5-5"
    prices: Mapping[str, Price] = field(default_factory=dict)
    effort: Literal["low", "medium", "high", "xhigh", "max"] = "low"
    check: bool = True
    second_read: bool = True
    summary: bool = False
    screen: bool = False
    send_as: SendAs = "passages"
    daily_budget_usd: float = 25.0
    timezone: tzinfo = UTC
    due: Due | None = None  # a timestamp has its zone; a time of day is in `timezone`
    every: timedelta | None = None
    concurrency: int = 8  # real-time calls at once
    min_coverage: float = 1.0
    thresholds: Thresholds = field(default_factory=Thresholds)
    link_base: str | None = None
    keep_runs: int = 10
    delete_batches: bool = False
    cluster: str | None = None
    title: str | None = None
    provider: Literal["anthropic", "aws", "google_cloud", "bedrock", "vertex", "foundry"] = "anthropic"
    model_ids: Mapping[str, str] = field(default_factory=dict)  # the provider's id for a model, if not the default
    inference_geo: str | None = None
    workspace_id: str | None = None
    fallback_model: str | None = None
    send_examples: bool = False
    resend_after: timedelta = timedelta(minutes=10)
    max_disagreement: float = 0.05
    as_of: date | None = None
    compare_to: str | None = None
    fail_on: Literal["new_failures"] | None = None
    sign_offs: int = 1
    # Files of the job itself (job file, sheets), which are never read as documents.
    own_files: tuple[Path, ...] = ()
