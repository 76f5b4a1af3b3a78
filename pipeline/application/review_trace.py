"""The `trace` use case: resolves the id of a finding, a claim or evidence to its quotes, verdicts and request."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

from pipeline.application.job_lock import open_ledger_unlocked
from pipeline.application.review_publication import open_publication
from pipeline.domain.job import Job
from pipeline.domain.published_tables import TableOpener
from pipeline.errors import UsageError
from pipeline.ledger import Ledger

type Row = dict[str, Any]

_TABLES = {"f_": ("findings", "finding_id"), "c_": ("claims", "claim_id"), "e_": ("evidence", "evidence_id")}


def trace_identifier(job: Job, identifier: str, *, interim: bool = False) -> Row:
    run_id, tables = open_publication(job, interim=interim)
    with open_ledger_unlocked(job) as ledger:
        return {"run_id": run_id, **_trace_rows(tables, ledger, identifier)}


def _trace_rows(tables: TableOpener, ledger: Ledger, identifier: str) -> Row:
    """A claim or a quote is shown within its finding. A summary's sentence leads to the claims that it came from."""
    identifier = identifier.strip().lower()
    if identifier[:2] not in _TABLES:
        raise UsageError(f"{identifier!r} is not the id of a finding (f_…), a claim (c_…) or evidence (e_…).")
    table, key = _TABLES[identifier[:2]]
    matches = _select_rows(tables, table, key, [identifier])
    if not matches:
        raise UsageError(f"There is no {identifier} in {table}.parquet. Is it another job's, or from an older run?")

    owner = "finding_id" if table == "findings" else "claim_id"
    claims = _select_rows(tables, "claims", owner, _collect_ids(matches, owner))
    sources = [claim for claim in claims if claim["finding_id"] is None]
    while unseen := {source for claim in sources for source in claim["derived_from"]} - _collect_ids(
        claims, "claim_id"
    ):
        sources = _select_rows(tables, "claims", "claim_id", unseen)
        claims += sources
    evidence = tables("evidence").group_rows("claim_id", _collect_ids(claims, "claim_id"))
    claims = [{**claim, "evidence": evidence[claim["claim_id"]]} for claim in claims]

    findings = _select_rows(tables, "findings", "finding_id", _collect_ids([*matches, *claims], "finding_id"))
    gaps = _select_rows(tables, "gaps", "subject", _collect_ids(findings, "subject"))
    reviews = tables("reviews").group_rows("finding_id", _collect_ids(findings, "finding_id"))
    for finding in findings:
        finding["claims"] = [claim for claim in claims if claim["finding_id"] == finding["finding_id"]]
        finding["gaps"] = [
            gap
            for gap in gaps
            if gap["subject"] == finding["subject"] and gap["question_id"] in (None, finding["question_id"])
        ]
        finding["reviews"] = [
            {name: value for name, value in review.items() if name != "record"}
            for review in reviews[finding["finding_id"]]
        ]
        finding["request"] = ledger.attempts.describe(finding["custom_id"]) if finding["custom_id"] else None
    return {
        "id": identifier,
        "summary": [claim for claim in claims if claim["finding_id"] is None],
        "findings": findings,
    }


def _collect_ids(rows: Iterable[Row], key: str) -> set[str]:
    return {row[key] for row in rows if row[key] is not None}


def _select_rows(tables: TableOpener, table: str, key: str, values: Iterable[str]) -> list[Row]:
    return list(chain.from_iterable(tables(table).group_rows(key, set(values)).values()))
