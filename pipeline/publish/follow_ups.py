"""One plain-text file for each subject, with what to raise with it.

A file is meant for an outside party. It has no guidance, expectation, severity, reviewer's note or other subject.
"""

import ntpath
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath

from pipeline.domain.findings import EVIDENCE_RULE_CODES
from pipeline.domain.ids import digest
from pipeline.domain.job import Job
from pipeline.domain.printing import replace_control_characters
from pipeline.domain.questions import Question
from pipeline.domain.reviews import CONTRADICTS_REVIEW
from pipeline.domain.rows import FindingRow, SubjectRows
from pipeline.publish.excerpts import format_answer, list_item_rows, list_quotes

MAX_NAME_BYTES = 100
_FAILURES = "Answers that do not meet our requirements"
_OPEN_QUESTIONS = "Open questions"
_IN_PROGRESS = "Questions that we are still reviewing"
_ANSWER_REQUEST = "Please answer, with supporting evidence."
_STATUS_REQUESTS = {
    "contested": "The documents disagree. Please tell us which applies.",
    "not_found": f"We found no answer in the documents. {_ANSWER_REQUEST}",
    "unreadable": f"We found no answer in what we could read. {_ANSWER_REQUEST}",
}
_DEFAULT_REQUEST = f"The documents do not settle this. {_ANSWER_REQUEST}"


def write_follow_ups(subjects: Iterable[SubjectRows], job: Job, directory: Path) -> dict[str, str]:
    """Return the file name of each subject."""
    questions_by_id = {question.id: question for question in job.questions}
    # Every question of a request is answered with all of this in view, and a remark may paraphrase any of it.
    has_internal_input = bool(job.instructions or job.send_examples or any(q.guidance for q in job.questions))
    file_names: dict[str, str] = {}
    used_names: set[str] = set()
    for rows in subjects:
        file_names[rows["subject"]] = name = allocate_file_name(rows["subject"], used_names)
        text = "\n\n".join(_build_paragraphs(rows, questions_by_id, include_remarks=not has_internal_input))
        (directory / name).write_text(replace_control_characters(text) + "\n", "utf-8")
    return file_names


def allocate_file_name(subject: str, used_names: set[str]) -> str:
    """Return a name that is valid on every platform and differs from `used_names` in more than letter case."""
    stem = re.sub(r"[^\w .,&()+-]", "_", unicodedata.normalize("NFC", subject))
    stem = stem.encode()[:MAX_NAME_BYTES].decode(errors="ignore").strip(" .-")
    if not stem or ntpath.isreserved(stem):
        stem = f"_{stem}"
    suffix = "" if stem == subject else f"-{digest(subject)[:6]}"
    while (name := f"{stem}{suffix}.txt").casefold() in used_names:
        suffix += f"-{digest(subject)[:6]}"
    used_names.add(name.casefold())
    return name


def _build_paragraphs(rows: SubjectRows, questions: Mapping[str, Question], *, include_remarks: bool) -> Iterator[str]:
    yield _underline(f"Follow-up: {rows['subject']}", "=")
    sections: dict[str, list[str]] = {_FAILURES: [], _OPEN_QUESTIONS: [], _IN_PROGRESS: []}
    for finding in rows["findings"]:
        if heading := _select_section(finding):
            question = questions.get(finding["question_id"])
            shown: FindingRow = finding if include_remarks else {**finding, "missing": None}
            details = [] if heading == _IN_PROGRESS else _describe_finding(rows, shown, question)
            context = [f"Following: {question.context}"] if question and question.context else []
            sections[heading].append("\n".join([finding["question"], *context, *details]))
    sections["Documents that we could not read in full"] = [
        f"{PurePosixPath(document['document']).name}\nPlease send a readable copy."
        for document in rows["documents"]
        if document["status"] != "read"
    ]
    if not rows["documents"]:
        yield "We have no documents from you yet."
    if not any(sections.values()):
        yield "We have no follow-up questions."
    number = 0
    for heading, entries in sections.items():
        if entries:
            yield _underline(heading, "-")
        for number, entry in enumerate(entries, number + 1):  # noqa: B020
            prefix = f"{number}. "
            yield prefix + textwrap.indent(entry, " " * len(prefix)).lstrip()


def _select_section(finding: FindingRow) -> str | None:
    if finding["outcome"] == "fail":
        return _FAILURES
    if finding["outcome"] in ("pass", "waived") or finding["status"] == "not_applicable":
        return None
    codes = finding["reason_codes"]
    if finding["status"] in ("failed", "pending") or finding["review"] == "disputed" or CONTRADICTS_REVIEW in codes:
        return _IN_PROGRESS
    is_settled = finding["status"] in ("supported", "unchecked") or (
        finding["answer"] is not None
        and finding["review"] in ("accepted", "corrected")
        and EVIDENCE_RULE_CODES.isdisjoint(codes)
    )
    return None if is_settled and finding["outcome"] is None else _OPEN_QUESTIONS


def _describe_finding(rows: SubjectRows, finding: FindingRow, question: Question | None) -> Iterator[str]:
    if finding["answer"] is not None:
        yield f"Our reading: {format_answer(finding['answer'])}"
        yield from ("- " + "; ".join(map(": ".join, row.items())) for row in list_item_rows(rows, finding))
    for quote in list_quotes(rows, finding, strip_directories=True):
        yield textwrap.indent(f"“{quote.text}”\n({quote.source})", "  ")
    codes = {*finding["reason_codes"]}
    # With any other code, `missing` has remarks of the model or the check, which may repeat our guidance.
    if codes == {"missing"} and finding["missing"]:
        yield f"Not covered: {finding['missing']}"
    if question and not EVIDENCE_RULE_CODES.isdisjoint(codes):
        yield _request_evidence(question)
    elif finding["answer"] is None:
        yield _STATUS_REQUESTS.get(finding["status"], _DEFAULT_REQUEST) if rows["documents"] else _ANSWER_REQUEST
    elif finding["outcome"] != "fail":
        yield "Please confirm or complete this answer, with supporting evidence."
    if finding["outcome"] == "fail" and finding["answer"] is not None:
        yield "Please tell us whether this is current, and whether and when it will change."


def _request_evidence(question: Question) -> str:
    evidence = f"dated evidence that is at most {question.max_age} old" if question.max_age else "evidence"
    types = f", of this type: {' or '.join(question.source_types)}" if question.source_types else ""
    return f"Please send {evidence}{types}."


def _underline(heading: str, character: str) -> str:
    return f"{heading}\n{character * min(len(heading), 80)}"
