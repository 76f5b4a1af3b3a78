"""The JSON values behind the overview and questions screens, which report.md also renders."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.publish.report import notices
from pipeline.publish.report.answers import UNIT_SCALES
from pipeline.publish.report.charts import build_charts
from pipeline.publish.report.gaps import summarize_gaps
from pipeline.publish.report.index import FindingIndex
from pipeline.publish.report.profiles import ATTENTION_ITEMS, FACET_VALUES, GROUP_FILTERS, FacetFilter
from pipeline.publish.report.prose import build_prose
from pipeline.publish.report.text import MAX_LABEL_LENGTH, describe_state, format_timestamp
from pipeline.publish.states import GROUPS, STATES

MAX_CHANGES = 20
MAX_FAILING_QUESTIONS = 4


def build_setup(index: FindingIndex) -> dict[str, Any]:
    """Return what every screen needs: the questions, the labels and the values that the filters offer."""
    run = index.manifest
    profile_counts = index.count_profiles(index.profile_codes)
    facets: dict[str, Any] = {
        facet: {"label": facet.capitalize(), "values": values, "counts": index.count_facet(facet, profile_counts)}
        for facet, values in FACET_VALUES.items()
    }
    return {
        "title": run["title"],
        "job": run["job"],
        "run_id": run["run_id"],
        "version": run["citebatch_version"],
        "published_line": f"published {format_timestamp(run['published_at'])}",
        "subject_count": len(index.subjects),
        "max_label_length": min(MAX_LABEL_LENGTH, max(map(len, index.subjects), default=0)),
        "has_outcomes": bool(facets["outcome"]["counts"].keys() - {"none"}),
        "questions": [{key: value for key, value in entry.items() if key != "counts"} for entry in run["questions"]],
        "attributes": {name: sorted(set(filter(None, values))) for name, values in index.attributes.items()},
        "facets": facets,
        "status_meanings": {name: state.meaning for name, state in STATES.items()},
        "unit_scales": UNIT_SCALES,
    }


def build_overview(index: FindingIndex, *, subject_limit: int) -> dict[str, Any]:
    run = index.manifest
    profile_counts = index.count_profiles(index.profile_codes)

    def count_statuses(view: FacetFilter) -> dict[str, int]:
        return index.count_facet("status", profile_counts * index.match_profiles(view))

    def count_matches(view: FacetFilter) -> int:
        return int(profile_counts[index.match_profiles(view)].sum())

    document_statuses = index.tables.read_columns("documents", ["status"])["status"].to_pylist()
    audit, cascade = run["audit"], run["cascade"]
    return {
        "warnings": notices.list_warnings(run),
        "engine_line": notices.describe_engine(run),
        "change_line": notices.describe_changes(run),
        "facts": notices.list_facts(run),
        "groups": [
            {"label": GROUPS[group], "count": count_matches(view), "statuses": count_statuses(view), "view": view}
            for group, view in GROUP_FILTERS.items()
        ],
        "failures": _summarize_failures(index),
        "undecided": sorted(count_statuses({"outcome": ["undecided"]}).items(), key=lambda item: -item[1]),
        "attention": [
            item._asdict() | {"count": count} for item in ATTENTION_ITEMS if (count := count_matches(item.view))
        ],
        "subjects": _list_worst_subjects(index, subject_limit),
        "change_count": run["changes"]["changed"],
        "changes": _list_changes(index),
        "unread_document_count": sum(status != "read" for status in document_statuses),
        "gaps": summarize_gaps(index.tables),
        "audit": audit
        and {
            "sentences": audit["sentences"],
            "by_status": [row["sentence"] for row in audit["by_status"] if row["reviewed"]],
        },
        "cascade": cascade
        and {"sentences": notices.describe_cascade(cascade, run["engine"]["model"]), "questions": cascade["questions"]},
    }


def build_question_summaries(index: FindingIndex) -> list[dict[str, Any]]:
    prose = build_prose(index)
    is_firm = index.match_profiles(GROUP_FILTERS["firm"])
    summaries = []
    for column, question in enumerate(index.questions):
        profile_codes, answer_codes = index.profile_codes[:, column], index.answer_codes[:, column]
        profile_counts = index.count_profiles(profile_codes)
        answers = index.answers[column]
        pair_codes = (2 * answer_codes + is_firm[profile_codes])[answer_codes >= 0]
        answer_counts = np.bincount(pair_codes, minlength=2 * len(answers.texts)).reshape(-1, 2)
        summaries.append(
            {
                "outcome": index.count_facet("outcome", profile_counts),
                "status": index.count_facet("status", profile_counts),
                "charts": build_charts(question["type"], answers, answer_counts),
                "prose": prose.get(question["id"]),
            }
        )
    return summaries


def _match_cells(index: FindingIndex, view: FacetFilter) -> NDArray[np.bool_]:
    return index.match_profiles(view)[index.profile_codes]


def _summarize_failures(index: FindingIndex) -> list[dict[str, Any]]:
    failures = []
    for severity in FACET_VALUES["severity"]:
        counts = _match_cells(index, {"outcome": ["fail"], "severity": [severity]}).sum(axis=0)
        columns = np.argsort(-counts, kind="stable")[:MAX_FAILING_QUESTIONS]
        if questions := [(index.questions[column]["id"], int(counts[column])) for column in columns if counts[column]]:
            failures.append({"severity": severity, "count": int(counts.sum()), "questions": questions})
    return failures


def _list_worst_subjects(index: FindingIndex, limit: int) -> list[dict[str, Any]]:
    """Order by lowest score, then by most failures, then by most findings that are not well supported."""
    group_counts = np.array([_match_cells(index, view).sum(axis=1) for view in GROUP_FILTERS.values()])
    failure_counts = _match_cells(index, {"outcome": ["fail"]}).sum(axis=1)
    rows = np.lexsort((-group_counts[1:].sum(axis=0), -failure_counts, np.array(index.scores, float)))[:limit]
    return [index.get_subject_entry(row) | {"groups": group_counts[:, row].tolist()} for row in rows.tolist()]


def _list_changes(index: FindingIndex) -> list[dict[str, str]]:
    changes = []
    for row, states in index.previous_states.items():
        for question_id, previous in states.items():
            column = index.column_indexes[question_id]
            current = describe_state(index.get_profile(row, column).status, index.get_answer(row, column))
            changes.append(
                {"subject": index.subjects[row], "question_id": question_id, "previous": previous, "current": current}
            )
            if len(changes) == MAX_CHANGES:
                return changes
    return changes
