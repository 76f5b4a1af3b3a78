"""The `verify` use case: reads the files again, and compares every published quote with them, not with the ledger."""

from functools import cache
from typing import Any

from pipeline.application.reading_comparison import list_margin_rows, normalize_text, remove_margin_text
from pipeline.application.review_publication import CitedFile, iterate_cited_files, open_publication
from pipeline.domain.documents import Passage, Passages
from pipeline.domain.job import Job
from pipeline.reading.files import read_file
from pipeline.reading.table_rows import TableRow, read_table_row
from pipeline.workers import WorkerFailure, open_workers

MAX_PROBLEMS = 1_000
_OTHER_OFFSETS = "other_offsets"  # the detail of a verified quote whose file is split into other passages now

type Outcome = tuple[str, str]  # verified, moved, missing or unreadable; and why


def verify_quotes(job: Job, *, interim: bool = False) -> dict[str, Any]:
    run_id, tables = open_publication(job, interim=interim)
    counts = dict.fromkeys(("verified", "moved", "missing", "unreadable"), 0)
    other_offset_count = 0
    problems = []
    cited = iterate_cited_files(job, tables, ["evidence_id", "finding_id", "quote", "start", "end", "page", "page_end"])
    with open_workers(job.cluster) as workers:
        for file, result in workers.map(_check_file, cited):
            if isinstance(result, WorkerFailure):
                result = [("unreadable", f"Reading stopped: {result.detail}.")] * len(file.evidence)
            for row, (outcome, detail) in zip(file.evidence, result, strict=True):
                counts[outcome] += 1
                other_offset_count += detail == _OTHER_OFFSETS
                if outcome != "verified" and counts[outcome] <= MAX_PROBLEMS:
                    problems.append({"outcome": outcome, "detail": detail, **row})
    problems.sort(key=lambda row: (row["outcome"] == "moved", row["document"], row["start"]))
    passed = not counts["missing"] and not counts["unreadable"]
    return {
        "run_id": run_id,
        "passed": passed,
        "quotes": sum(counts.values()),
        **counts,
        _OTHER_OFFSETS: other_offset_count,
        "problems": problems,
    }


def _check_file(cited: CitedFile) -> list[Outcome]:
    if cited.file is None:
        return [("unreadable", "The file is no longer in the collection.")] * len(cited.evidence)
    file = cited.file
    sha256, reading = (file.content_hash, read_table_row(file)) if isinstance(file, TableRow) else read_file(file)
    if reading.summary.status == "unreadable":
        return [("unreadable", reading.summary.gaps[0].detail)] * len(cited.evidence)
    passages = Passages(reading.passages)
    locations = {(passage.text, passage.start, passage.end, passage.page) for passage in passages}
    text = normalize_text(" ".join(passages.texts))
    is_unchanged = sha256 == cited.sha256
    get_margin_rows = cache(lambda: sorted(list_margin_rows(passages), key=len, reverse=True))

    def check_quote(row: dict[str, Any]) -> Outcome:
        if (row["quote"], row["start"], row["end"], row["page"]) in locations:
            return "verified", ""
        words = normalize_text(row["quote"])
        if not is_unchanged:
            if words and words in text:
                return "moved", "The file has changed, and has these words at another position."
            return "missing", "The file has changed, and does not have these words."
        # A newer reader may count characters differently. It cannot move words to another page.
        page_text = _get_page_text(passages, row) if row["page"] else text
        if words and words in page_text:
            return "verified", _OTHER_OFFSETS
        quote = Passage(row["quote"], row["start"], row["end"], row["page"], row["page_end"])
        if (body := normalize_text(remove_margin_text(quote, get_margin_rows()))) and body in page_text:
            return "moved", "The file is as it was published. The quote includes a running header or a page number."
        location = f" on page {row['page']}" if row["page"] else ""
        return "missing", f"The file is as it was published, and this version does not read these words{location}."

    return list(map(check_quote, cited.evidence))


def _get_page_text(passages: Passages, row: dict[str, Any]) -> str:
    first, last = row["page"], row["page_end"]
    texts = [p.text for p in passages if p.page and p.page <= last and first <= (p.page_end or p.page)]
    return normalize_text(" ".join(texts))
