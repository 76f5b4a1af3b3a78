"""What reviews and audits show about the model's error rate."""

from collections import Counter
from collections.abc import Iterator
from datetime import date
from typing import Any

from pipeline.domain.finding_snapshot import FindingSnapshot
from pipeline.domain.job import Job
from pipeline.domain.reviews import ANSWER_DECISIONS, UNKNOWN_EXPECT, ConfidenceKey
from pipeline.domain.values import meets, parse_answer, parse_table_row, table_meets
from pipeline.evaluation.error_rates import Observation, estimate_error_rates
from pipeline.ledger import Ledger
from pipeline.reviews.resolution import is_model_wrong, select_active_reviews
from pipeline.reviews.subject_reviews import get_last_engine

# Until then, the reviewed part of an audit is not random: it is what was easy, or what the queue had already shown.
_MIN_AUDIT_COMPLETION = 0.9

type _Judgements = dict[tuple[str, str], tuple[FindingSnapshot, bool | None]]  # by subject and question id


def get_audit_results(ledger: Ledger) -> dict[str, Any] | None:
    """Return `summarize_audit` of the newest audit, or None if none was drawn."""
    if not (audits := ledger.reviews.list_audits()):
        return None
    from pipeline.evaluation.audit_results import summarize_audit  # scipy is slow to import
    from pipeline.evaluation.intervals import Stratum

    audit = audits[-1]
    judgements = _judge_audit(ledger, audit.id).values()
    counts = Counter((str(snapshot.finding["status"]), is_wrong) for snapshot, is_wrong in judgements)
    strata = {}
    for status, size in audit.strata.items():
        unknown_count = size["sampled"] - counts[status, True] - counts[status, False]
        strata[status] = Stratum(size["population"], size["sampled"], counts[status, True], unknown_count)
    return summarize_audit(strata, drawn_at=audit.drawn_at, seed=audit.seed, bound=audit.bound)


def estimate_confidences(job: Job, ledger: Ledger) -> dict[ConfidenceKey, float]:
    """Return the estimated share of the model's findings that is right, for each key with enough reviews."""
    error_rates = estimate_error_rates(_collect_observations(job, ledger), [question.id for question in job.questions])
    return {key: round(1 - error_rate, 3) for key, error_rate in error_rates.items()}


def _judge_audit(ledger: Ledger, audit_id: int) -> _Judgements:
    judgements, logs_subject, logs = {}, None, {}
    for (subject, question_id), snapshot in ledger.reviews.load_audit_items(audit_id).items():
        if subject != logs_subject:
            logs_subject, logs = subject, ledger.reviews.load_logs(subject)
        judgements[subject, question_id] = snapshot, is_model_wrong(logs.get(question_id, ()), snapshot)
    return judgements


def _collect_observations(job: Job, ledger: Ledger) -> Iterator[Observation]:
    """Yield one for each judged finding that the current engine gave to the current wording of its question."""
    audited: _Judgements = {}
    for audit in ledger.reviews.list_audits():
        judgements = _judge_audit(ledger, audit.id)
        judged = {key: judgement for key, judgement in judgements.items() if judgement[1] is not None}
        if len(judged) >= _MIN_AUDIT_COMPLETION * len(judgements):
            audited |= judged
    engine, wordings = get_last_engine(job, ledger), {question.id: question.question for question in job.questions}
    for subject in ledger.reviews.count_by_subject():
        for question_id, log in ledger.reviews.load_logs(subject).items():
            if not (decisions := [r for r in select_active_reviews(log) if r.decision in ANSWER_DECISIONS]):
                continue
            snapshot = decisions[-1].snapshot
            snapshot, is_wrong = audited.get((subject, question_id)) or (snapshot, is_model_wrong(log, snapshot))
            finding = snapshot.finding
            if is_wrong is not None and (snapshot.engine, finding["question"]) == (engine, wordings.get(question_id)):
                key = question_id, finding["status"], finding["basis"], _fails_expect(snapshot)
                yield Observation(key, (subject, question_id) in audited, is_wrong)


def _fails_expect(snapshot: FindingSnapshot) -> bool:
    question, answer = snapshot.question, snapshot.answer_text
    if answer is None or question.expect in ("", UNKNOWN_EXPECT):
        return False
    today = date.fromisoformat(snapshot.today) if snapshot.today else None
    if snapshot.items:
        rows = [parse_table_row(question, line) or {} for line in answer.splitlines()]
        return table_meets(question, rows, today) is False
    return meets(question, parse_answer(question, answer), today) is False
