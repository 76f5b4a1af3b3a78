"""The findings that report.md shows with their quotes."""

from collections.abc import Mapping, Sequence
from typing import Any

from pipeline.domain.citations import format_location
from pipeline.domain.rows import FindingRow, SubjectRows
from pipeline.publish.exporter import Partition
from pipeline.publish.report.links import build_document_link, build_page_link
from pipeline.publish.report.profiles import get_display_state
from pipeline.publish.report.text import truncate_text
from pipeline.publish.states import STATES, get_correction_evidence, select_standing_claims

MAX_FINDINGS = 20  # under one heading
MAX_QUOTES = 4
MAX_QUOTE_LENGTH = 600

_HEADINGS = _FAILING, _CONTESTED, _OTHERS = "Answers that fail their expectation", "Contested", "Other answers"

type Sections = Mapping[str, dict[str, Any]]  # the `total` and the first `entries` under each heading


class Shortlist:
    def __init__(self, link_base: str | None) -> None:
        self._link_base = link_base
        self._sections = _create_sections()

    def add_partition(self, partition: Partition) -> None:
        added = partition.get_json("report-shortlist", lambda: self._select_findings(partition.subjects))
        for heading, section in self._sections.items():
            section["total"] += added[heading]["total"]
            section["entries"] += added[heading]["entries"][: MAX_FINDINGS - len(section["entries"])]

    def get_sections(self) -> Sections:
        """The answers that need no attention are listed only if all of them fit."""
        return {
            heading: section
            for heading, section in self._sections.items()
            if section["total"] and (heading != _OTHERS or section["total"] <= MAX_FINDINGS)
        }

    def _select_findings(self, subjects: Sequence[SubjectRows]) -> Sections:
        sections = _create_sections()
        for rows in subjects:
            for finding in rows["findings"]:
                status, outcome = get_display_state(finding)
                if heading := _choose_heading(status, outcome):
                    sections[heading]["total"] += 1
                    if sections[heading]["total"] <= MAX_FINDINGS:
                        sections[heading]["entries"].append(self._build_entry(rows, finding, status))
        return sections

    def _build_entry(self, rows: SubjectRows, finding: FindingRow, status: str) -> dict[str, Any]:
        evidence = select_standing_claims(rows)[1] + get_correction_evidence(rows)
        cited = {row["evidence_id"]: row for row in evidence if row["finding_id"] == finding["finding_id"]}
        # Each claim's first quote is listed first, so that every side of a conflict is shown.
        first_ids = {row["claim_id"]: row["evidence_id"] for row in reversed(cited.values())}.values()
        shown = sorted(cited.values(), key=lambda row: row["evidence_id"] not in first_ids)[:MAX_QUOTES]
        documents = {row["document_id"]: row for row in rows["documents"]}
        quotes = [
            {
                "text": truncate_text(row["quote"], MAX_QUOTE_LENGTH),
                "location": format_location(row),
                "link": build_page_link(build_document_link(documents[row["document_id"]], self._link_base), row),
                "ocr": row["ocr"],
            }
            for row in shown
        ]
        return {"finding": finding, "status": status, "quotes": quotes, "omitted_quote_count": len(cited) - len(quotes)}


def _create_sections() -> Sections:
    return {heading: {"total": 0, "entries": []} for heading in _HEADINGS}


def _choose_heading(status: str, outcome: str) -> str | None:
    if outcome == "fail":
        return _FAILING
    if status == "not_applicable":
        return None
    return {"contested": _CONTESTED, "gap": None}.get(STATES[status].group, _OTHERS)
