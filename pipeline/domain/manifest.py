"""The manifest of a publication, and the history of findings between publications."""

from typing import Any, NamedTuple, TypedDict

from pipeline.domain.cascade import CascadeReport
from pipeline.domain.rows import FindingRow

FORMAT_VERSION = 1  # fields and columns are only added, so readers of format 1 keep working


class ColumnEntry(TypedDict):
    name: str
    type: str


class QuestionEntry(TypedDict):
    id: str
    question: str
    type: str
    choices: list[str]
    columns: list[ColumnEntry]
    expect: str
    when: str
    severity: str | None
    weight: float
    counts: dict[str, int]  # findings by status; empty in a header


class EngineEntry(TypedDict):
    name: str
    model: str
    check_model: str
    description: str
    scores: dict[str, Any]


class FileEntry(TypedDict):
    rows: int | None
    bytes: int
    sha256: str


class ManifestHeader(TypedDict):
    """The fields that are known before any row is read. Timestamps are ISO 8601 in the job's time zone."""

    format_version: int
    run_id: str
    citebatch_version: str
    job: str
    title: str
    ledger_id: str
    fingerprint: str
    published_at: str
    as_of: str
    engine: EngineEntry
    cascade: CascadeReport | None
    final: bool
    finished: bool
    held_by_budget: bool
    due: str | None
    late: bool
    sample: int | None
    tag: str | None
    compare_to: str | None
    is_review_only: bool
    cost_usd: float
    cost_today_usd: float
    daily_budget_usd: float
    min_coverage: float
    sign_offs: int
    link_base: str | None
    audit: dict[str, Any] | None
    questions: list[QuestionEntry]
    attribute_columns: dict[str, str]  # the column of subjects.parquet for each metadata column
    text_column: str | None  # of a table of documents
    id_column: str | None
    subjects_removed: int
    removed_subjects: list[str]  # the first 100 names


class Manifest(ManifestHeader):
    subjects: int
    findings: int
    counts: dict[str, int]
    coverage: float
    failing_expect: int
    outcomes: dict[str, int]
    failures_by_severity: dict[str, int]
    new_failures: int
    changes: dict[str, int]
    reviews: dict[str, int]
    summaries: dict[str, str]
    files: dict[str, FileEntry]


class FindingState(NamedTuple):
    """The values of a finding whose changes are recorded."""

    status: str
    answer: str | None
    outcome: str | None


class PublishedFindingRow(FindingRow):
    """Adds the finding's state in the baseline run, where that differs."""

    previous_status: str | None
    previous_answer: str | None
    previous_outcome: str | None


class ChangeRow(TypedDict):
    run_id: str
    subject: str
    question_id: str
    status: str
    previous_status: str
    answer: str | None
    previous_answer: str | None
    outcome: str | None
    previous_outcome: str | None
