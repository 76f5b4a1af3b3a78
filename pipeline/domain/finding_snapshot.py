"""One finding with its claims, quotes and gaps: what a reviewer judges, and what is stored with the review."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, cast

import orjson

from pipeline.domain.ids import digest
from pipeline.domain.questions import NOT_STATED, Question, TableColumn
from pipeline.domain.rows import ClaimRow, EvidenceRow, FindingRow, GapRow, ItemRow

_FORMAT_VERSION = 2
_QUESTION_FIELDS = ("id", "question", "type", "choices", "guidance", "context", "columns", "expect", "if_not_found")
# Version 1 stored no engine, and its local engine named its models like this.
_VERSION_1_LOCAL_MODEL = re.compile("local-[0-9a-f]{24}")


@dataclass(frozen=True, slots=True, kw_only=True)
class FindingSnapshot:
    finding: FindingRow
    question: Question
    claims: list[ClaimRow] = field(default_factory=list)
    evidence: list[EvidenceRow] = field(default_factory=list)
    gaps: list[GapRow] = field(default_factory=list)
    items: list[ItemRow] = field(default_factory=list)
    attached_evidence: Sequence[EvidenceRow] = ()  # the passages that the reviewer selected
    content_key: str | None  # None in a version 1 snapshot of files that have since changed
    reading_key: str
    is_fully_read: bool
    engine: str
    today: str | None = None  # the ISO date with which relative dates in `expect` were compared

    @property
    def quotes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(row["quote"] for row in self.evidence))

    @property
    def table_text(self) -> str:
        return "\n".join(format_table_rows(self.items, [column.name for column in self.question.columns]).values())

    @property
    def answer_text(self) -> str | None:
        """The answer or, for a table, its rows."""
        return self.table_text if self.items else self.finding["answer"]

    def has_same_documents(self, other: Self) -> bool:
        if self.content_key and other.content_key:
            return self.content_key == other.content_key
        return self.reading_key == other.reading_key

    def update_finding(self, **columns: object) -> Self:
        return replace(self, finding=cast("FindingRow", {**self.finding, **columns}))

    def encode(self) -> bytes:
        """The keys are a stored format."""
        return orjson.dumps(
            {
                "format_version": _FORMAT_VERSION,
                "finding": self.finding,
                "question": {name: getattr(self.question, name) for name in _QUESTION_FIELDS},
                "claims": self.claims,
                "evidence": self.evidence,
                "gaps": self.gaps,
                "items": self.items,
                "attached_evidence": self.attached_evidence,
                "content_key": self.content_key,
                "documents": self.reading_key,
                "fully_read": self.is_fully_read,
                "engine": self.engine,
                "today": self.today,
            }
        )

    @classmethod
    def decode(cls, encoded: bytes | str) -> Self:
        fields = orjson.loads(encoded)
        if "format_version" not in fields:
            _upgrade_version_1(fields)
        question = {name: value for name, value in fields["question"].items() if name in _QUESTION_FIELDS}
        question["choices"] = tuple(question["choices"])
        question["columns"] = tuple(TableColumn(**column) for column in question.get("columns", ()))
        return cls(
            question=Question(**question),
            reading_key=fields["documents"],
            is_fully_read=fields["fully_read"],
            **{name: fields[name] for name in ("finding", "claims", "evidence", "gaps", "items", "attached_evidence")},
            **{name: fields[name] for name in ("content_key", "engine", "today")},
        )


def _upgrade_version_1(fields: dict[str, Any]) -> None:
    is_local = _VERSION_1_LOCAL_MODEL.fullmatch(fields["finding"]["model"] or "")
    fields |= {"items": [], "attached_evidence": [], "content_key": None, "today": None}
    fields["engine"] = "local" if is_local else "claude"
    fields["finding"] = {**dict.fromkeys(FindingRow.__annotations__), "reason_codes": [], **fields["finding"]}
    fields["evidence"] = [{"document_type": None, "layout_uncertain": False, **row} for row in fields["evidence"]]


def compute_question_key(question: Question) -> str:
    return digest(question.meaning)


def format_table_rows(items: Iterable[ItemRow], column_names: Sequence[str]) -> dict[str, str]:
    """Return the line of each table row, by `item_id`."""
    cells: dict[str, dict[str, str]] = defaultdict(dict)
    for item in items:
        cells[item["item_id"]][item["column"]] = item["value"]
    return {item_id: format_table_row(map(row.get, column_names)) for item_id, row in cells.items()}


def format_table_row(cells: Iterable[str | None]) -> str:
    return " | ".join(" ".join((cell or "").split()).replace("|", "\\|") or NOT_STATED for cell in cells)
