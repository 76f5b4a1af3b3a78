"""The sentences of each question's summary, grouped by the strength of the findings behind them."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.domain.citations import format_location
from pipeline.publish.report.index import FindingIndex
from pipeline.publish.report.links import build_document_link, get_linked_page
from pipeline.publish.states import STATES

MAX_QUOTES = 20

_ESTABLISHED, _RESERVED, _CONTESTED = _HEADINGS = ("Well established", "With reservations", "Contested")


def build_prose(index: FindingIndex) -> dict[str, dict[str, Any]]:
    """Return each summary by question id."""
    if not index.manifest["summaries"]:
        return {}
    claims = [claim for claim in index.tables.read_summary_rows("claims") if not claim["retracted"]]
    evidence = index.tables.read_summary_rows("evidence")
    groups = _read_claim_groups(index, [source for claim in claims for source in claim["derived_from"]])
    documents = index.tables.read_columns("documents", ["document_id", "document", "url", "location"])
    is_cited = pc.is_in(documents["document_id"], pa.array([row["document_id"] for row in evidence], pa.string()))
    links = {
        row["document_id"]: build_document_link(row, index.manifest["link_base"])
        for row in documents.filter(is_cited).to_pylist()
    }
    quotes_by_claim: dict[str, list[dict[str, Any]]] = {}
    for row in evidence:
        document = {"name": row["document"], "link": links.get(row["document_id"])}
        quote = {"text": row["quote"], "location": format_location(row), "page": get_linked_page(row)}
        quotes_by_claim.setdefault(row["claim_id"], []).append(
            quote | {"subject": row["subject"], "document": document}
        )

    prose = {}
    for question_id, rests_on in index.manifest["summaries"].items():
        sections: dict[str, list[dict[str, Any]]] = {heading: [] for heading in _HEADINGS}
        for claim in (claim for claim in claims if claim["question_id"] == question_id):
            source_groups = {groups[source] for source in claim["derived_from"] if source in groups}
            is_established = claim["verdict"] == "supported" and source_groups <= {"firm"}
            heading = _CONTESTED if "contested" in source_groups else _ESTABLISHED if is_established else _RESERVED
            quotes = quotes_by_claim.get(claim["claim_id"], [])
            sections[heading].append({"text": claim["text"], "quotes": quotes[:MAX_QUOTES], "quote_count": len(quotes)})
        prose[question_id] = {"rests_on": rests_on, "sections": {key: rows for key, rows in sections.items() if rows}}
    return prose


def _read_claim_groups(index: FindingIndex, claim_ids: list[str]) -> dict[str, str]:
    """Return the status group of the finding to which each of `claim_ids` belongs."""
    evidence = index.tables.read_columns("evidence", ["claim_id", "finding_id", "subject", "question_id"])
    is_source = pc.is_in(evidence["claim_id"], pa.array(claim_ids, pa.string()))
    evidence = evidence.filter(pc.and_(is_source, evidence["finding_id"].is_valid()))
    codes = index.profile_codes.ravel()[index.locate_cells(evidence)]
    return {
        claim_id: STATES[index.profiles[code].status].group
        for claim_id, code in zip(evidence["claim_id"].to_pylist(), codes.tolist(), strict=True)
    }
