"""How much of the labels comes through a run. The simulator answers from those labels: this is not accuracy."""

import logging
import statistics
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import pyarrow.parquet as pq
import pypdf

from benchmarks.results import Row
from benchmarks.service import SENTENCE_CHARACTERS
from simulator.labels import read_rows, sentence_for
from simulator.matching import letters, locate

# pypdf warns of every oddity in real PDFs.
logging.getLogger("pypdf").setLevel(logging.ERROR)


def _percent(hits: Sequence[bool]) -> float | None:
    return 100 * sum(hits) / len(hits) if hits else None


def _labels(labelled: Path, documents: Path) -> dict[tuple[str, str], str]:
    rows = read_rows(labelled / "labels.csv")
    return {(r["subject"], r["question_id"]): r["answer"] for r in rows if (documents / r["subject"]).exists()}


def _items(answer: str) -> set[bytes]:
    return {letters(item) for item in answer.split("|")} - {b""}


def answers_through(findings: Path, labelled: Path, documents: Path) -> Row:
    rows = pq.read_table(findings, columns=["subject", "question_id", "status", "answer"]).to_pylist()
    by_cell = {(row["subject"], row["question_id"]): row for row in rows}
    stated, silent = [], []
    for cell, label in _labels(labelled, documents).items():
        row = by_cell.get(cell, {})
        if label == "not stated":
            silent.append(row.get("status") == "not_found")
        else:
            stated.append(row.get("answer") is not None and _items(row["answer"]) == _items(label))
    return {"stated labels through %": _percent(stated), "all labels through %": _percent(stated + silent)}


def plain_answers_through(out: Path, labelled: Path, documents: Path) -> Row:
    """The plain script keeps no answers, so a label counts if a sentence for one of its quotes is in the output."""
    rows = pq.read_table(out).to_pylist()
    claims = {(row["document"], row["claim"]) for row in rows}
    evidence = read_rows(labelled / "evidence.csv")
    cited = {
        (row["subject"], row["question_id"])
        for row in evidence
        if (row["subject"], sentence_for(row["quote"], SENTENCE_CHARACTERS)) in claims
    }
    stated = [cell in cited for cell, label in _labels(labelled, documents).items() if label != "not stated"]
    return {"stated labels through %": _percent(stated)}


@cache
def _pages(path: Path) -> list[bytes]:
    return [letters(page.extract_text()) for page in pypdf.PdfReader(path).pages]


def quotes_on_their_pages(evidence: Path, documents: Path) -> Row:
    """By pypdf, which is not the library that read them. It cannot confirm a quote from OCR, so those are set apart.

    pypdf keeps the footers that interrupt a quote at a page break, so such a quote counts only under "most of it".
    """
    quotes = list({row["evidence_id"]: row for row in pq.read_table(evidence).to_pylist()}.values())
    placed = [
        (letters(row["quote"]), b"".join(_pages(documents / row["document"])[row["page"] - 1 : row["page_end"]]))
        for row in quotes
        if not row["ocr"]
    ]
    return {
        "quotes": len(quotes),
        "from OCR": len(quotes) - len(placed),
        "on page, every letter %": _percent([quote in pages for quote, pages in placed]),
        "on page, most of it %": _percent([quote in pages or bool(locate(quote, pages)) for quote, pages in placed]),
        "median characters": round(statistics.median(len(row["quote"]) for row in quotes)) if quotes else None,
    }
