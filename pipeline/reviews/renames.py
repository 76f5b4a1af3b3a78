"""Moves reviews and audit items to the new name of a renamed subject or question, as paid answers move."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache

from pipeline.domain.finding_snapshot import FindingSnapshot, compute_question_key
from pipeline.domain.ids import digest
from pipeline.domain.job import Job
from pipeline.domain.reviews import Review
from pipeline.domain.row_codes import compute_content_key, compute_reading_key
from pipeline.domain.rows import EvidenceRow
from pipeline.ledger import Ledger
from pipeline.ledger.reviews import KeyedName
from pipeline.reviews.resolution import resolve_log
from pipeline.reviews.subject_reviews import load_normalized_text
from pipeline.reviews.successors import find_successors

# Subjects without any readable file share these keys, which therefore identify none of them.
_EMPTY_CONTENT_KEYS = (compute_content_key([]), compute_content_key([None]))


def follow_renames(job: Job, ledger: Ledger) -> None:
    """Call it after the documents are ingested and before any subject's rows are refreshed."""

    def is_new_subject(name: str, content_key: str) -> bool:
        rows = ledger.subjects.load_rows(name)
        has_key = rows and compute_content_key(row["sha256"] for row in rows["documents"]) == content_key
        return not has_key and content_key not in _EMPTY_CONTENT_KEYS

    upgrade_reviews(ledger)
    if not (subjects := ledger.reviews.list_keyed_names("subject")):
        return
    content_keys = ledger.reviews.load_content_keys()
    if renames := match_names(subjects, content_keys, is_new_subject):
        ledger.reviews.rename("subject", renames)
    _follow_edited_subjects(ledger, content_keys)
    _follow_question_renames(job, ledger)


def _follow_edited_subjects(ledger: Ledger, content_keys: Mapping[str, str]) -> None:
    """Similar text does not prove identity, so the logs are copied, and only those that withhold an answer."""
    removed_names = ledger.reviews.list_removed_subjects()
    if not (removed_names and (new_names := ledger.reviews.list_new_subjects())):
        return
    copies = []
    for name, successor in find_successors(ledger, removed_names, new_names).items():
        text = load_normalized_text(ledger, successor.name)
        copies += [
            _copy_review(review, successor.name, content_keys[successor.name], text)
            for log in ledger.reviews.load_logs(name).values()
            if successor.has_same_files or resolve_log(log, log[-1].snapshot).shown_override is not None
            for review in log
        ]
    ledger.reviews.add(copies)


def _copy_review(review: Review, subject: str, content_key: str, text: str) -> Review:
    """The copy has no passage that `text` lacks, so that forgetting the original's subject leaves none behind."""

    def keep_present(rows: Sequence[EvidenceRow]) -> list[EvidenceRow]:
        is_present = all(" ".join(row["quote"].split()) in text for row in rows)
        return [{**row, "text_before": "", "text_after": ""} for row in rows] if is_present else []

    snapshot = replace(
        review.snapshot.update_finding(subject=subject, reason=None),
        claims=[],
        gaps=[],
        evidence=keep_present(review.snapshot.evidence),
        attached_evidence=keep_present(review.snapshot.attached_evidence),
        engine="",  # the rows are incomplete, so they must not replace the local engine's
    )
    row_code = digest(review.row_code, subject)  # gives the copy its own review id
    return replace(review, subject=subject, subject_key=content_key, row_code=row_code, snapshot=snapshot)


def _follow_question_renames(job: Job, ledger: Ledger) -> None:
    """An id that is gone is matched by the question's key or, if its guidance was edited too, by its wording."""
    question_keys = {question.id: compute_question_key(question) for question in job.questions}
    stored = ledger.reviews.list_keyed_names("question_id")
    renames = match_names(stored, question_keys, lambda *_: True)
    for question_id, key in stored:
        if key not in question_keys.values() and (old := ledger.reviews.get_reviewed_question(question_id, key)):
            new_ids = [new.id for new in job.questions if (new.question, new.context) == (old.question, old.context)]
            if len(new_ids) == 1:
                renames[question_id, key] = new_ids[0], question_keys[new_ids[0]]
    if renames:
        ledger.reviews.rename("question_id", renames)


def match_names(
    stored: Sequence[KeyedName], current_keys: Mapping[str, str], is_new: Callable[[str, str], bool]
) -> dict[KeyedName, KeyedName]:
    """Return the new name and key of each stored pair that has one.

    A key that has moved to another name is a rename. `is_new` excludes a name that already had the key, such as an
    existing duplicate. Otherwise, a name that has another key was edited, and keeps its reviews.
    """
    names_by_key = defaultdict(list)
    for name, key in current_keys.items():
        names_by_key[key].append(name)
    renames: dict[KeyedName, KeyedName] = {}
    use_counts: Counter[str] = Counter(name for name, key in stored if current_keys.get(name) == key)
    unmatched = [(name, key) for name, key in stored if current_keys.get(name) != key]
    for name, key in unmatched:
        if candidates := [candidate for candidate in names_by_key[key] if is_new(candidate, key)]:
            new_name = min(candidates, key=use_counts.__getitem__)  # pairs renamed duplicates one to one
            use_counts[new_name] += 1
            renames[name, key] = new_name, key
    for name, key in unmatched:
        # If other reviews have taken over the name, these keep their key, in case it returns under another name.
        if (name, key) not in renames and name in current_keys and not use_counts[name]:
            renames[name, key] = name, current_keys[name]
    return renames


def upgrade_reviews(ledger: Ledger) -> None:
    """Add the keys to version 1 reviews. Call it before ingestion, which can change a subject's reading key."""

    @cache
    def load_keys(subject: str) -> tuple[str, str] | None:
        if not (rows := ledger.subjects.load_rows(subject)):
            return None
        return compute_reading_key(rows["documents"]), compute_content_key(row["sha256"] for row in rows["documents"])

    def upgrade(subject: str, snapshot: FindingSnapshot) -> tuple[FindingSnapshot, str]:
        reading_key, content_key = load_keys(subject) or ("", "")
        is_unchanged = reading_key == snapshot.reading_key
        return replace(snapshot, content_key=content_key) if is_unchanged else snapshot, content_key

    ledger.reviews.upgrade_snapshots(upgrade)
