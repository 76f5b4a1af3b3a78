"""The JSON values that the grid, the review queue and the finding pane request."""

from collections import Counter
from typing import Any

import numpy as np

from pipeline.analysis.scores import score_subject
from pipeline.application.browsing.live_publication import LivePublication
from pipeline.application.browsing.view_query import View, get_parameter, match_cells, sort_rows, split_answer
from pipeline.application.reviewing import ReviewedSubject
from pipeline.domain.job import Job
from pipeline.errors import UsageError
from pipeline.publish.report.details import build_subject_details
from pipeline.publish.report.index import FindingIndex

MAX_LISTED_VALUES = 20_000

_ITEMS_BEFORE_SELECTION = 50
_HISTORY_FIELDS = ("decision", "corrected_answer", "note", "reviewer", "reviewed_at", "expires_on", "state")


def query_rows(publication: LivePublication, view: View, *, offset: int, limit: int) -> dict[str, Any]:
    index = publication.index
    matches = match_cells(publication, view)
    rows = sort_rows(index, matches, view)

    def build_row(row: int) -> dict[str, Any]:
        answers = [index.get_answer(row, column) for column in range(len(index.questions))]
        cells = zip(index.profile_codes[row].tolist(), answers, matches[row].tolist(), strict=True)
        return index.get_subject_entry(row) | {"cells": list(cells)}

    return {
        "subject_count": len(rows),
        "finding_count": int(np.count_nonzero(matches)),
        "columns": np.flatnonzero(matches.any(axis=0)).tolist(),
        "profiles": list(index.profiles),
        "rows": list(map(build_row, rows[offset : offset + limit])),
    }


def query_queue(publication: LivePublication, view: View, *, limit: int) -> dict[str, Any]:
    """List findings by priority or, with `order=grid`, in the grid's order from just before `at_subject`."""
    index = publication.index
    matches, column_count, start = match_cells(publication, view), len(index.questions), 0
    if get_parameter(view, "order") == "grid":
        rows = np.array(sort_rows(index, matches, view), np.intp)
        cells = (rows[:, None] * column_count + np.arange(column_count))[matches[rows]]
        total = len(cells)
        selected_row = index.row_indexes.get(get_parameter(view, "at_subject"))
        positions = np.flatnonzero(cells // column_count == selected_row)
        start = max(0, int(positions[0]) - _ITEMS_BEFORE_SELECTION) if len(positions) else 0
    else:
        priorities = publication.get_priorities()
        cells = np.flatnonzero(matches if "status" in view else matches & ~np.isnan(priorities))
        total, keys = len(cells), -np.nan_to_num(priorities.ravel()[cells], nan=-1)
        candidates = np.flatnonzero(keys <= np.partition(keys, limit)[limit]) if total > limit else np.arange(total)
        cells = cells[candidates[np.argsort(keys[candidates], kind="stable")]]
    items = [
        {
            "subject": index.subjects[row],
            "label": index.labels.get(index.subjects[row]),
            "question_id": index.questions[column]["id"],
            "answer": index.get_answer(row, column),
            "profile": index.get_profile(row, column),
        }
        for row, column in (divmod(cell, column_count) for cell in cells[start : start + limit].tolist())
    ]
    return {"total": total, "has_more": start + limit < total, "items": items}


def count_values(index: FindingIndex, question_id: str) -> dict[str, Any]:
    """Return a question's distinct answers and units, most frequent first."""
    if (column := index.column_indexes.get(question_id)) is None:
        raise UsageError(f"The job has no question {question_id!r}.")
    answers = index.answers[column]
    values: Counter[str] = Counter()
    units: Counter[str | None] = Counter()
    for code, count in Counter(index.answer_codes[:, column].tolist()).items():
        if code >= 0:
            units[answers.units[code]] += count
            values.update(dict.fromkeys(split_answer(index.questions[column]["type"], answers.texts[code]), count))
    return {"values": values.most_common(MAX_LISTED_VALUES), "units": [unit for unit, _ in units.most_common() if unit]}


def describe_subject(publication: LivePublication, job: Job, subject: ReviewedSubject) -> dict[str, Any]:
    """Describe the subject as the ledger has it now, which during a run can be ahead of the publication."""
    index, rows = publication.index, subject.rows
    # The quotes behind an overruled answer are not published, but a reviewer needs them to judge the decision.
    published_keys = {(row["claim_id"], row["evidence_id"]) for row in rows["evidence"]}
    claim_ids = {claim["claim_id"] for claim in rows["claims"]}
    withdrawn = [
        row
        for state in subject.findings.values()
        for row in state.model_evidence
        if row["claim_id"] in claim_ids and (row["claim_id"], row["evidence_id"]) not in published_keys
    ]
    details = build_subject_details({**rows, "evidence": rows["evidence"] + withdrawn}, None)
    questions = {question.id: question for question in job.questions}
    profiles = index.build_profiles(rows)
    for entry, finding, profile in zip(details["findings"], rows["findings"], profiles, strict=True):
        question_id = finding["question_id"]
        state = subject.findings[question_id]
        entry |= {
            "question_id": question_id,
            # The job file may have been edited since the publication, and a decision is about what is shown.
            "question": {"question": finding["question"], "expect": getattr(questions.get(question_id), "expect", "")},
            "answer": finding["answer"],
            "profile": profile,
            "confidence": None if profile.is_signed_off else publication.get_confidence(rows["subject"], question_id),
            "review_state": {
                "fingerprint": state.fingerprint,
                "reasons": state.reasons if state.needs_attention else (),
                "history": [{name: dict(review)[name] for name in _HISTORY_FIELDS} for review in state.history],
            },
        }
    return details | {
        "name": rows["subject"],
        "score": score_subject(rows, job.questions)["score"],
        "outcomes": Counter(profile.outcome for profile in profiles),
        "attributes": rows["attributes"],
        "previous": index.previous_states.get(index.row_indexes.get(rows["subject"], -1)),
    }
