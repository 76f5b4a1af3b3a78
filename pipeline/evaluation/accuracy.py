"""Scores a publication against known answers."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import groupby, islice
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

from pipeline.domain.job import Job, Thresholds
from pipeline.domain.published_tables import TableOpener
from pipeline.domain.questions import CONFLICTING, NOT_APPLICABLE, NOT_STATED, UNCLEAR, Question
from pipeline.domain.values import OTHER, SPECIALS, get_answer_type, parse_answer, same_answer
from pipeline.errors import UsageError
from pipeline.evaluation.intervals import clopper_pearson
from pipeline.evaluation.pairing import Pairing
from pipeline.evaluation.reference import Key, Reference
from pipeline.evaluation.segments import document_type

MAX_LISTED = 200
MIN_QUOTE_OVERLAP = 0.5
# The statuses that are right for a label that is no answer. Failed, pending and unreadable never are.
_RIGHT_GAPS = {
    NOT_STATED: {"not_found", "unclear", "unsupported", "not_applicable"},
    UNCLEAR: {"unclear"},
    CONFLICTING: {"contested"},
}


class Score(NamedTuple):
    """Findings that agree in all of this are counted together, so no finding is kept."""

    question_id: str
    document_type: str
    status: str
    answerable: bool
    not_stated: bool  # says its label
    has_answer: bool
    right: bool
    overruled: bool  # by a reviewer
    label_parses: bool  # as the question's type
    quotes_expected: int
    quotes_found: int


def evaluate(job: Job, tables: TableOpener, reference: Reference) -> dict[str, Any]:
    pairing = Pairing(tables, reference, (question.id for question in job.questions))
    score_counts: Counter[Score] = Counter()
    wrong: list[dict[str, Any]] = []
    misses: list[dict[str, Any]] = []
    unparsed: list[dict[str, Any]] = []
    for finding, label, score in _score_findings(job, tables, reference, pairing):
        score_counts[score] += 1
        if not score.right:
            _append_example(wrong if score.has_answer else misses, finding, label, "status", "answer")
        if not score.label_parses:
            _append_example(unparsed, finding, label)
    if not (scored := score_counts.total()):
        example = "".join(f" (the first is for {', '.join(key)})" for key in islice(pairing.unmatched(), 1))
        raise UsageError(
            f"No label in {reference.path} is for a published finding{example}. "
            "`subject` and `question_id` must be as they are in findings.parquet."
        )
    overall = _compute_measures(score_counts)
    unmatched = sum(map(len, reference.answers.values())) - scored
    answered, abstained = overall["answered"]["rate"], overall["abstained"]["rate"]
    missed = list(_list_missed_thresholds(job.thresholds, overall))
    return {
        **{name: measure["rate"] for name, measure in overall.items()},
        # Harmonic, so that never answering scores 0 however many labels are "not stated".
        "balanced": None if None in (answered, abstained) else 2 * answered * abstained / (answered + abstained or 1),
        "always_abstaining": _sum_scores(score_counts, attrgetter("not_stated")) / scored,
        "passed": not missed,
        "missed": missed,
        "against": "job" if reference.is_another_job else "labels",
        "scored": scored,
        "overruled": _sum_scores(score_counts, attrgetter("overruled")),
        "unmatched": unmatched,
        "unmatched_labels": [
            {"subject": s, "question_id": q} for s, q in islice(pairing.unmatched(), min(unmatched, MAX_LISTED))
        ],
        "unparsed": scored - _sum_scores(score_counts, attrgetter("label_parses")),
        "unparsed_labels": unparsed,
        "measures": overall,
        **{f"by_{name}": _measure_segments(score_counts, name) for name in ("document_type", "status")},
        "by_question": _measure_segments(score_counts, "question_id"),
        "wrong": [*wrong, *misses][:MAX_LISTED],
    }


def _append_example(listed: list[dict[str, Any]], finding: Mapping[str, Any], label: str, *columns: str) -> None:
    if len(listed) < MAX_LISTED:
        listed.append({name: finding[name] for name in ("subject", "question_id", *columns)} | {"label": label})


def _score_findings(
    job: Job, tables: TableOpener, reference: Reference, pairing: Pairing
) -> Iterator[tuple[dict[str, Any], str, Score]]:
    questions = {question.id: question for question in job.questions}
    documents = tables("documents").iterate_rows(["subject", "document", "document_type"])
    types = {subject: document_type(rows) for subject, rows in groupby(documents, itemgetter("subject"))}
    for finding, key, expected_quotes, cited in pairing.pairs():
        question, answer = questions[finding["question_id"]], finding["answer"]
        answer_type = get_answer_type(question)
        value = parse_answer(question, reference.answers[key[0]][key[1]])
        label = value.text
        if not reference.is_another_job:
            _check_label(label, question, key, reference)
        if label == NOT_APPLICABLE and finding["status"] == "not_applicable":
            right = True
        elif label in _RIGHT_GAPS:
            right = finding["status"] in _RIGHT_GAPS[label]
        else:
            right = answer is not None and same_answer(question, answer, label)
        quotes = list(dict.fromkeys(expected_quotes))
        score = Score(
            question_id=question.id,
            document_type=types.get(finding["subject"], "other"),
            status=finding["status"],
            answerable=label not in _RIGHT_GAPS,
            not_stated=label == NOT_STATED,
            has_answer=answer is not None,
            right=right,
            overruled=finding["review"] in ("rejected", "corrected", "disputed"),
            label_parses=label in SPECIALS or bool(answer_type.allowed_answers) or answer_type.is_parsed(value),
            quotes_expected=len(quotes),
            quotes_found=count_found(quotes, cited) if quotes else 0,
        )
        yield finding, label, score


def _check_label(label: str, question: Question, key: Key, reference: Reference) -> None:
    allowed = get_answer_type(question).allowed_answers
    if allowed and label not in (*allowed, *SPECIALS) and not label.startswith(OTHER):
        raise UsageError(
            f"{reference.path}: {key[0]} is labelled {label!r} for {key[1]}, which no answer can match. "
            f"Write one of {', '.join(allowed)} or '{NOT_STATED}'."
        )


def count_found(expected_quotes: Sequence[str], cited: Sequence[str]) -> int:
    """An expected quote is found if at least half of its runs of three words are in the cited text."""
    text = f" {' '.join(_split_words(' '.join(cited)))} "

    def is_found(quote: str) -> bool:
        words = _split_words(quote)
        runs = [" ".join(words[start : start + 3]) for start in range(max(len(words) - 2, 1))]
        return bool(words) and sum(f" {run} " in text for run in runs) >= MIN_QUOTE_OVERLAP * len(runs)

    return sum(map(is_found, expected_quotes))


def _split_words(text: str) -> list[str]:
    # Chinese and Japanese have no spaces, so each character is a word.
    return re.findall(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+", text.casefold())


def _describe_share(count: int, total: int) -> dict[str, Any]:
    low, high = clopper_pearson(count, total)
    return {"count": count, "total": total, "rate": count / total if total else None, "low": low, "high": high}


def _sum_scores(score_counts: Counter[Score], of: Callable[[Score], int]) -> int:
    return sum(of(score) * count for score, count in score_counts.items())


def _compute_measures(score_counts: Counter[Score]) -> dict[str, dict[str, Any]]:
    def measure_share(
        counted: Callable[[Score], bool], hit: Callable[[Score], bool] = attrgetter("right")
    ) -> dict[str, Any]:
        return _describe_share(
            _sum_scores(score_counts, lambda score: counted(score) and hit(score)), _sum_scores(score_counts, counted)
        )

    return {
        "accuracy": measure_share(lambda _: True),
        "answered": measure_share(lambda score: score.answerable),
        "supported": measure_share(
            lambda score: score.answerable, lambda score: score.right and score.status == "supported"
        ),
        "abstained": measure_share(lambda score: not score.answerable),
        "precision": measure_share(lambda score: score.has_answer),
        "evidence_recall": _describe_share(
            *(_sum_scores(score_counts, attrgetter(name)) for name in ("quotes_found", "quotes_expected"))
        ),
    }


def _measure_segments(score_counts: Counter[Score], by: str) -> list[dict[str, Any]]:
    """Weakest first."""
    groups: dict[str, Counter[Score]] = defaultdict(Counter)
    for score, count in score_counts.items():
        groups[getattr(score, by)][score] = count
    measured = {name: _compute_measures(members) for name, members in groups.items()}
    order = sorted(measured, key=lambda name: (measured[name]["accuracy"]["rate"], -groups[name].total(), name))
    return [{by: name, **measured[name]} for name in order]


def _list_missed_thresholds(thresholds: Thresholds, measures: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    for name, threshold in asdict(thresholds).items():
        count, total = measures[name]["count"], measures[name]["total"]
        if threshold and not total:
            yield f"{name} must be at least {threshold:.1%}, and the labels have nothing to measure it on."
        elif threshold and count / total < threshold - 1e-9:
            yield f"{name} is {count / total:.1%} ({count:,} of {total:,}), below the threshold of {threshold:.1%}."
    if thresholds.accuracy and measures["answered"]["rate"] == 0:
        yield "No answerable question was answered rightly, so the accuracy comes from abstaining alone."
