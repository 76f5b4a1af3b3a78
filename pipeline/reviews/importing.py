"""Records the decisions of a reviewed workbook or CSV file."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from itertools import batched

from pipeline.domain.ids import make_finding_id
from pipeline.domain.job import Job
from pipeline.domain.reviews import Review
from pipeline.domain.row_codes import CONTENT_PREFIX_LENGTH, RowCode
from pipeline.ledger import Ledger
from pipeline.reviews.attached_evidence import find_pasted_evidence
from pipeline.reviews.decisions import NO_RISK_TO_WAIVE, DecisionInput, InvalidReviewError, build_review, check_undo
from pipeline.reviews.receipt import ImportReceipt
from pipeline.reviews.repeats import find_last_in_slot, find_original, get_decision_slot, is_older_than
from pipeline.reviews.resolution import is_expired
from pipeline.reviews.row_matching import SheetEntry, find_view, is_answer_overtyped
from pipeline.reviews.sheet_entries import check_row_edits_kept, merge_table_entries, parse_action, parse_expiry
from pipeline.reviews.subject_reviews import FindingView, SubjectReviews

# A transaction blocks a concurrent run and the browser, so it covers few subjects. Importing again is harmless.
_SUBJECTS_PER_TRANSACTION = 50

type _Candidate = tuple[SheetEntry, str | None]  # with the question id, or None if any question may match


@dataclass(frozen=True, slots=True, kw_only=True)
class ReviewFile:
    name: str
    sha256: str
    saved_at: float  # seconds since the epoch
    entries: Sequence[SheetEntry]  # each with a reviewer


class ReviewImporter:
    """Records every valid entry. The receipt gives the reason for each other one."""

    def __init__(
        self,
        job: Job,
        ledger: Ledger,
        file: ReviewFile,
        now: float,
        today: date,
        is_passing: Callable[[str, str], bool],
    ) -> None:
        """`is_passing` takes a subject and a question id."""
        self._is_passing = is_passing
        self._job, self._ledger, self._file, self._now, self._today = job, ledger, file, now, today
        audits = ledger.reviews.list_audits()
        self._audited = ledger.reviews.load_audit_items(audits[-1].id) if audits else {}
        self._unmatched = dict.fromkeys(
            file.entries, "This job has no such finding now. Is the workbook another job's?"
        )
        self.receipt = ImportReceipt(file=file.name)

    def import_entries(self) -> ImportReceipt:
        for find_candidates in (self._find_by_id, self._find_by_content):
            candidates = list(find_candidates()) if self._unmatched else []
            for batch in batched(candidates, _SUBJECTS_PER_TRANSACTION, strict=False):
                with self._ledger.transaction():
                    for subject, entries in batch:
                        self._import_subject(subject, entries)
        for entry, reason in self._unmatched.items():
            empty_code_reason = "The row_code is empty: it was deleted, or the question does not apply to this subject."
            self._refuse([entry], reason if entry.row_code else empty_code_reason)
        return self.receipt

    def _find_by_id(self) -> Iterator[tuple[str, list[_Candidate]]]:
        """The subject column is not used, since a spreadsheet may have converted it to a number or a date."""
        entries = _group_by(self._unmatched, lambda entry: entry.finding_id)
        for subject in self._ledger.subjects.names():
            if candidates := [
                (entry, question.id)
                for question in self._job.questions
                for entry in entries.get(make_finding_id(subject, question.id), ())
            ]:
                yield subject, [*candidates]

    def _find_by_content(self) -> Iterator[tuple[str, list[_Candidate]]]:
        """Find the subject of an entry that was published before a rename, unless several have its content."""
        entries = _group_by(self._unmatched, lambda entry: (code := RowCode.parse(entry.row_code)) and code[0])
        content_keys = self._ledger.reviews.load_content_keys()
        for prefix, subjects in _group_by(
            content_keys, lambda name: content_keys[name][:CONTENT_PREFIX_LENGTH]
        ).items():
            if prefix in entries and len(subjects) == 1:
                yield subjects[0], [(entry, None) for entry in entries[prefix]]

    def _import_subject(self, subject: str, candidates: Sequence[_Candidate]) -> None:
        if not (rows := self._ledger.subjects.load_rows(subject)):
            return
        reviews = SubjectReviews(self._job, self._ledger, rows, self._today)
        matches: dict[str, dict[SheetEntry, FindingView]] = defaultdict(dict)
        for entry, known_id in candidates:
            views = {
                question_id: view
                for question_id in reviews.snapshots
                if known_id in (None, question_id)
                and (view := find_view(entry, reviews, question_id, self._audited.get((subject, question_id))))
            }
            # Two questions can have the same wording and the same answer.
            question_id = next(iter(views)) if len(views) == 1 else entry.question_id
            if question_id in views:
                matches[question_id][entry] = views[question_id]
                del self._unmatched[entry]
            elif known_id:
                self._unmatched[entry] = (
                    "The row is from an older run: its answer, question or documents have changed since. "
                    "Review it in the newest workbook."
                )
        for question_id, entry_views in matches.items():
            self._import_finding(reviews, question_id, entry_views)

    def _import_finding(self, reviews: SubjectReviews, question_id: str, views: dict[SheetEntry, FindingView]) -> None:
        taken_count = self.receipt.taken
        # One reviewer's entries for the rows of a table are one decision.
        groups = _group_by(views, lambda entry: (entry.reviewer.casefold(), entry.row_code) if entry.item_id else entry)
        built: dict[Review, list[SheetEntry]] = {}
        for entries in groups.values():
            try:
                built[self._build_review(entries, views[entries[0]], reviews.logs.get(question_id, []))] = entries
            except InvalidReviewError as error:
                self._refuse(entries, str(error))
        # A finding is on several sheets, and may be decided on more than one.
        for alternatives in _group_by(built, get_decision_slot).values():
            if len({(review.decision, review.correction, review.expires_on) for review in alternatives}) > 1:
                entries = [entry for review in alternatives for entry in built[review]]
                self._refuse(entries, "The same reviewer decides otherwise on another row. Clear one.")
                continue
            notes = "\n".join(dict.fromkeys(review.note for review in alternatives if review.note))
            entries = built[alternatives[0]]
            try:
                self._record(reviews, replace(alternatives[0], note=notes or None), entries, views[entries[0]])
            except InvalidReviewError as error:
                self._refuse(entries, str(error))
        finding = reviews.get_view(question_id).shown.finding
        if self.receipt.taken > taken_count and finding["review"] == "disputed":
            names = {"finding_id": finding["finding_id"], "subject": reviews.subject, "question_id": question_id}
            self.receipt.disputed.append({**names, "detail": finding["reason"] or ""})

    def _build_review(self, entries: Sequence[SheetEntry], view: FindingView, log: Sequence[Review]) -> Review:
        entry = merge_table_entries(entries, view.shown) if entries[0].item_id else entries[0]
        action = parse_action(entry)
        if action in ("accept", "waive") and is_answer_overtyped(entry.answer, view.shown):
            raise InvalidReviewError(
                f"The answer cell was changed from {view.shown.finding['answer'] or ''!r} to {entry.answer!r}. "
                "Restore it, or write correct and enter the new answer under corrected_answer."
            )
        decision_input = DecisionInput(
            action=action,
            reviewer=entry.reviewer,
            corrected_answer=entry.corrected_answer,
            note=entry.review_note,
            expires_on=parse_expiry(entry),
            row_code=entry.row_code,
            source=self._file.name,
            file_sha256=self._file.sha256,
            decided_at=self._file.saved_at,
        )
        review = build_review(decision_input, view, log, self._now)
        if review.decision != "correct":
            return review
        evidence = find_pasted_evidence(self._ledger, review.subject, entry.review_note)
        return replace(review, snapshot=replace(review.snapshot, attached_evidence=evidence))

    def _record(
        self, reviews: SubjectReviews, review: Review, entries: Sequence[SheetEntry], view: FindingView
    ) -> None:
        log, receipt, entry = reviews.logs.get(review.question_id, []), self.receipt, entries[0]
        last = find_last_in_slot(review, log)
        if original := find_original(review, log):
            is_replaced = last and (last.decision, last.correction) != (original.decision, original.correction)
            if last and is_replaced and review.decision != "undo":
                self._report_superseded(entry, last)
            if not review.note or any(earlier.note == review.note for earlier in log):
                receipt.unchanged += 1
                return
            review = replace(review, decision="note", correction=None, expires_on=None, settles_dispute=False)
        elif last and is_older_than(review, last, log):
            # It is recorded so that it is recognized as a repeat if its file is saved again.
            reviews.add_reviews([replace(review, is_superseded=True)])
            self._report_superseded(entry, last)
            return
        elif review.decision == "waive" and self._is_passing(review.subject, review.question_id):
            raise InvalidReviewError(NO_RISK_TO_WAIVE)
        elif entry.item_id and last and last.decision == "correct" and last in log[review.seen_count :]:
            check_row_edits_kept(entries, view.shown, last.correction or "")
        check_undo(review, log)
        reviews.add_reviews([review])
        receipt.taken += 1
        receipt.decisions[review.decision] = receipt.decisions.get(review.decision, 0) + 1
        if is_expired(review, self._today.isoformat()):
            receipt.notes.append(f"{entry.location}: the waiver has already expired, on {review.expires_on}.")

    def _report_superseded(self, entry: SheetEntry, newest: Review) -> None:
        day = datetime.fromtimestamp(newest.decided_at, UTC).date()
        reason = (
            f"The decision of {newest.reviewer} on {day} ({newest.decision}) is newer, and still counts. "
            "To replace it, use the newest workbook."
        )
        self.receipt.superseded.append({"place": entry.location, "finding_id": entry.finding_id, "reason": reason})

    def _refuse(self, entries: Iterable[SheetEntry], reason: str) -> None:
        self.receipt.refused += [{"place": e.location, "finding_id": e.finding_id, "reason": reason} for e in entries]


def _group_by[Item](items: Iterable[Item], get_key: Callable[[Item], object]) -> dict[object, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[get_key(item)].append(item)
    return groups
