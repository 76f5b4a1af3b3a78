"""The quotes and table rows of one finding, as the memo and the follow-up files present them."""

import re
from datetime import date
from pathlib import PurePosixPath
from typing import NamedTuple, cast

from pipeline.domain.citations import format_location
from pipeline.domain.finding_snapshot import format_table_rows
from pipeline.domain.manifest import Manifest
from pipeline.domain.questions import Question, QuestionType, TableColumn
from pipeline.domain.rows import FindingRow, SubjectRows
from pipeline.domain.values import OTHER, parse_table_row, table_meets
from pipeline.publish.states import get_correction_evidence, select_standing_claims

# The readers' paragraph mark, unless it is part of a citation such as "¶ 4", or a Markdown heading's marker.
_PARAGRAPH_BREAK = re.compile(r" ¶ (?!\d)|^#{1,6} ")


class Quote(NamedTuple):
    text: str
    source: str


def keep_deciding_table_rows(rows: SubjectRows, manifest: Manifest) -> SubjectRows:
    """Reduce each table to the rows that fail or, if none does, cannot be compared, and its evidence to theirs."""
    for finding, entry in zip(rows["findings"], manifest["questions"], strict=True):
        if not (entry["columns"] and entry["expect"]) or finding["meets"]:
            continue
        columns = tuple(TableColumn(name=c["name"], type=cast(QuestionType, c["type"])) for c in entry["columns"])
        question = Question(id=entry["id"], question="", type="table", columns=columns, expect=entry["expect"])
        finding_id, today = finding["finding_id"], date.fromisoformat(manifest["as_of"])
        items = [item for item in rows["items"] if item["finding_id"] == finding_id]
        lines = format_table_rows(items, [column.name for column in columns])
        kept_ids = {
            item_id
            for item_id, line in lines.items()
            if table_meets(question, [parse_table_row(question, line) or {}], today) is finding["meets"]
        }
        # `includes` is a property of the whole column, which no single row decides.
        if 0 < len(kept_ids) < len(lines) and not re.search(r"\bincludes\b", entry["expect"], re.IGNORECASE):
            claim_ids = {item["claim_id"] for item in items if item["item_id"] in kept_ids}
            finding["answer"] = f"{len(kept_ids):,} of the {len(lines):,} rows"
            rows["items"] = [i for i in rows["items"] if i["finding_id"] != finding_id or i["item_id"] in kept_ids]
            rows["evidence"] = [
                row for row in rows["evidence"] if row["finding_id"] != finding_id or row["claim_id"] in claim_ids
            ]
    return rows


def format_answer(answer: str) -> str:
    return answer.removeprefix(OTHER).strip().replace("|", "; ")


def list_quotes(rows: SubjectRows, finding: FindingRow, *, strip_directories: bool = False) -> list[Quote]:
    """Return each passage once. For a corrected finding they are the reviewer's, never the model's."""
    evidence = get_correction_evidence(rows) if finding["review"] == "corrected" else select_standing_claims(rows)[1]
    quotes = {}
    for row in evidence:
        if row["finding_id"] == finding["finding_id"]:
            document = PurePosixPath(row["document"]).name if strip_directories else row["document"]
            source = format_location({**row, "document": document}) + (", read from a scan" if row["ocr"] else "")
            quotes[row["evidence_id"]] = Quote(_reflow_text(row["quote"]), source)
    return list(quotes.values())


def list_item_rows(rows: SubjectRows, finding: FindingRow) -> list[dict[str, str]]:
    """Return the rows of a table answer, each with its values by column."""
    item_rows: dict[str, dict[str, str]] = {}
    for item in rows["items"]:
        if item["finding_id"] == finding["finding_id"]:
            item_rows.setdefault(item["item_id"], {})[item["column"]] = item["value"]
    return list(item_rows.values())


def _reflow_text(text: str) -> str:
    """Put each paragraph on one line."""
    return "\n".join(filter(None, (" ".join(paragraph.split()) for paragraph in _PARAGRAPH_BREAK.split(text))))
