"""The memo: the failures by severity with their evidence and sign-off, then what is undecided."""

from collections.abc import Iterator
from datetime import date, datetime
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from pipeline.domain.events import format_count
from pipeline.domain.manifest import Manifest
from pipeline.domain.reviews import CONTRADICTS_REVIEW
from pipeline.publish.excerpts import format_answer
from pipeline.publish.memo.content import MAX_ENTRIES, SEVERITIES, Entry, MemoContent, format_date
from pipeline.publish.memo.document import MemoDocument
from pipeline.publish.memo.requirements import format_requirement

MAX_SUBJECT_ROWS = 50
MAX_QUOTES = 6
_NO_ANSWER = {"not_found": "Not stated in the documents", "contested": "The sources conflict"}


class _Question(NamedTuple):
    requirement: str
    column_names: list[str]


def write_memo(manifest: Manifest, content: MemoContent, path: Path) -> None:
    document = MemoDocument(manifest["title"], datetime.fromisoformat(manifest["published_at"]))
    document.add_text(manifest["title"], "Title")
    today = date.fromisoformat(manifest["as_of"])
    document.add_text(f"Findings as of {format_date(today)}", "Subtitle")
    document.add_text("Summary", "Heading 1")
    for warning in _list_warnings(manifest, content):
        document.add_text("", label=warning)
    document.add_text(" ".join(_summarize(manifest, content)))
    if any(manifest["outcomes"].values()):
        _add_subject_table(document, content)
    questions = {
        question["id"]: _Question(format_requirement(question, today), [c["name"] for c in question["columns"]])
        for question in manifest["questions"]
        if question["expect"]
    }
    for outcome, heading in (("fail", "Failures"), ("undecided", "Undecided"), ("waived", "Accepted risks")):
        if entries := content.list_entries(outcome):
            document.add_text(heading, "Heading 1")
            if (total := content.totals[outcome]) > len(entries):
                document.add_text("", label=f"These are the {len(entries)} most severe of {total:,}.")
            add_entries = _add_undecided if outcome == "undecided" else _add_detailed_entries
            add_entries(document, entries, questions)
    if content.unread_documents:
        document.add_text("Documents not read in full", "Heading 1")
        document.add_table(("Document", "Cause"), content.unread_documents[:MAX_ENTRIES], (2, 3))
    document.add_text("Basis of this memo", "Heading 1")
    engine = manifest["engine"]
    document.add_text(
        f"{engine['description'] or f'The answers are from {engine["model"]}.'} A person has checked a finding only "
        f"where its sign-off says so. Page numbers count from the first page of each file. Reference: "
        f"{manifest['run_id']}."
    )
    document.save(path)


def _list_warnings(manifest: Manifest, content: MemoContent) -> Iterator[str]:
    if manifest["sample"] is not None:
        yield f"This memo covers only a sample of {format_count(manifest['subjects'], 'subject')}."
    if not manifest["finished"]:
        yield "The review is not finished, and its findings may still change."
    elif manifest["coverage"] < 1 or content.unread_documents:
        yield "Some pages are unread, or some findings are unanswered or unchecked, so further failures are possible."


def _summarize(manifest: Manifest, content: MemoContent) -> Iterator[str]:
    outcomes, failure_count = manifest["outcomes"], manifest["outcomes"]["fail"]
    subjects, documents = (
        format_count(manifest["subjects"], "subject"),
        format_count(content.document_count, "document"),
    )
    yield f"The review covers {subjects}, {documents} and {format_count(len(manifest['questions']), 'question')}."
    if not (total := sum(outcomes.values())):
        yield "No question that applies has a requirement, so nothing can pass or fail."
        return
    waived = (
        f", {outcomes['waived']:,} {'is' if outcomes['waived'] == 1 else 'are'} waived" if outcomes["waived"] else ""
    )
    yield (
        f"Of {format_count(total, 'finding')} with a requirement, {outcomes['pass']:,} passed, {failure_count:,} failed"
        f"{waived} and {outcomes['undecided']:,} {'is' if outcomes['undecided'] == 1 else 'are'} undecided."
    )
    counts = manifest["failures_by_severity"]
    if severities := [f"{counts[severity]:,} {severity}" for severity in SEVERITIES if severity and counts[severity]]:
        if unrated_count := failure_count - sum(counts.values()):
            severities.append(f"{unrated_count:,} unrated")
        yield f"Failures by severity: {', '.join(severities)}."
    if failure_count:
        failures = format_count(failure_count, "failure")
        yield f"Reviewers have signed off {content.confirmed_failure_count:,} of {failures}."


def _add_subject_table(document: MemoDocument, content: MemoContent) -> None:
    scores = sorted(
        content.scores,
        key=lambda row: (SEVERITIES.index(row["max_severity"]), -row["failed"], -row["undecided"]),
    )
    if len(scores) > MAX_SUBJECT_ROWS:
        document.add_text(f"The {MAX_SUBJECT_ROWS} subjects with the most severe failures:", keep_with_next=True)
    rows = [
        (
            row["subject"],
            (row["max_severity"] or ("unrated" if row["failed"] else "–")).capitalize(),
            *(f"{count:,}" for count in (row["failed"], row["undecided"], row["waived"], row["passed"])),
            # Rounded down, so that 100% means that everything passed.
            "–" if row["score"] is None else f"{int(row['score'] * 100 + 1e-9)}%",
        )
        for row in scores[:MAX_SUBJECT_ROWS]
    ]
    header = ("Subject", "Worst failure", "Failed", "Undecided", "Waived", "Passed", "Score")
    document.add_table(header, rows, (52, 26, 16, 22, 17, 17, 16), numeric=range(2, 7))


def _add_detailed_entries(document: MemoDocument, entries: list[Entry], questions: dict[str, _Question]) -> None:
    has_severities = entries[0].finding["outcome"] == "fail" and entries[0].finding["severity"]
    for severity, group in groupby(enumerate(entries, 1), lambda pair: pair[1].finding["severity"]):
        if has_severities:
            document.add_text(f"{severity.capitalize()} severity" if severity else "No severity set", "Heading 2")
        for number, entry in group:
            document.add_text(
                f"{number}.\N{NO-BREAK SPACE}{entry.finding['subject']}: {entry.finding['question']}", "Heading 3"
            )
            _add_details(document, entry, questions[entry.finding["question_id"]])


def _add_details(document: MemoDocument, entry: Entry, question: _Question) -> None:
    document.add_field("Required", question.requirement)
    document.add_answer(_format_answer(entry), entry.finding["outcome"] or "")
    if entry.item_rows:
        rows = [[row.get(name, "") for name in question.column_names] for row in entry.item_rows]
        document.add_table(question.column_names, rows, [1] * len(question.column_names), is_indented=True)
    if entry.caveat and entry.finding["status"] != "not_found":
        document.add_field("Caveat", entry.caveat)
    if entry.quotes and entry.finding["status"] == "not_found":
        document.add_field("", "The nearest passage:")
    for quote in entry.quotes[:MAX_QUOTES]:
        document.add_text(f"“{quote.text}”", "Quote", keep_with_next=True)
        document.add_text(quote.source, "Source", keep_with_next=quote is entry.quotes[-1])
    if len(entry.quotes) > MAX_QUOTES:
        document.add_text(f"And {format_count(len(entry.quotes) - MAX_QUOTES, 'further passage')}.", "Source")
    if note := entry.finding["review_note"]:
        document.add_field("Note", note)
    document.add_field("Sign-off", entry.sign_off, keep_with_next=False)


def _add_undecided(document: MemoDocument, entries: list[Entry], questions: dict[str, _Question]) -> None:
    document.add_text("These have neither passed nor failed. Silence in a document is not a no.", keep_with_next=True)
    rows = [
        (
            entry.finding["subject"],
            entry.finding["question"],
            (entry.finding["severity"] or "–").capitalize(),
            "\n".join(_explain_undecided(entry, questions[entry.finding["question_id"]])),
        )
        for entry in entries
    ]
    document.add_table(("Subject", "Question", "Severity", "Why it is undecided"), rows, (35, 48, 19, 64))


def _explain_undecided(entry: Entry, question: _Question) -> Iterator[str]:
    finding = entry.finding
    if finding["answer"] is not None:
        yield f"Found: {_format_answer(entry)}"
    if finding["status"] == "not_found":
        yield f"{_format_answer(entry)}{f', and {finding["missing"]}' if finding['missing'] else ''}."
    elif finding["answer"] is not None and finding["meets"] is None:
        yield from (", ".join(row.values()) for row in entry.item_rows[:MAX_QUOTES])
        yield f"It cannot be compared with the requirement ({question.requirement})."
    elif finding["review"] != "rejected" and CONTRADICTS_REVIEW not in finding["reason_codes"]:
        yield entry.caveat or "The answer has not been checked."
    if entry.quotes:
        yield f"See: {'; '.join(dict.fromkeys(quote.source for quote in entry.quotes[:MAX_QUOTES]))}"
    if finding["review"]:
        yield " ".join(filter(None, (entry.sign_off, finding["review_note"])))


def _format_answer(entry: Entry) -> str:
    answer = entry.finding["answer"]
    return _NO_ANSWER.get(entry.finding["status"], "No answer") if answer is None else format_answer(answer)
