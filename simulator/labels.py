"""An answerer that repeats a labelled set's answers, and cites the labelled quotes where it finds them."""

import csv
import re
import textwrap
from bisect import bisect_right
from collections import defaultdict
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from simulator.documents import read_pdf
from simulator.matching import Recogniser, letters, locate
from simulator.replies import NOT_STATED, Answer
from simulator.request import Request

MOST_QUOTES = 3
SENTENCE_CHARACTERS = 100


class _Quote(NamedTuple):
    letters: bytes
    sentence: str


class LabelAnswerer:
    """`set_dir` holds `labels.csv`, `evidence.csv` and, unless they are given apart, `documents/`."""

    def __init__(
        self, set_dir: str | Path, documents: str | Path | None = None, sentence_characters: int = SENTENCE_CHARACTERS
    ) -> None:
        directory = Path(set_dir)
        self._answers: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for row in read_rows(directory / "labels.csv"):
            self._answers[row["subject"]][row["question_id"]] = " ".join(row["answer"].split())
        self._quotes: defaultdict[str, dict[str, list[_Quote]]] = defaultdict(dict)
        for row in read_rows(directory / "evidence.csv"):
            quote = _Quote(letters(row["quote"]), sentence_for(row["quote"], sentence_characters))
            self._quotes[row["subject"]].setdefault(row["question_id"], []).append(quote)
        root = Path(documents) if documents else directory / "documents"
        self._recogniser = Recogniser({subject: self._text(root, subject) for subject in self._answers})

    def _text(self, root: Path, subject: str) -> bytes:
        """The subject's files, and its quotes, which stand in for scans and for formats that are not read here."""
        path = root / subject
        files = sorted(path.rglob("*")) if path.is_dir() else [path]
        texts = [letters(_file_text(file)) for file in files if file.is_file()]
        return b" ".join(texts + [quote.letters for quotes in self._quotes[subject].values() for quote in quotes])

    def __call__(self, request: Request) -> dict[str, Answer]:
        passages = [letters(unit.text) for unit in request.units]
        replies = [self._reply(subject, request, passages) for subject in self._recogniser.best(passages)]
        silence = dict.fromkeys(request.question_ids, NOT_STATED)
        return max(replies, key=lambda reply: sum(len(a.sentences) for a in reply.values()), default=silence)

    def _reply(self, subject: str, request: Request, passages: list[bytes]) -> dict[str, Answer]:
        sent, ends = b"".join(passages), list(accumulate(map(len, passages)))

        def answer(question_id: str) -> Answer:
            label = self._answers[subject].get(question_id, "not stated")
            if label == "not stated":
                return NOT_STATED
            sentences = []
            for quote in self._quotes[subject].get(question_id, ()):
                if span := locate(quote.letters, sent):
                    units = request.units[bisect_right(ends, span[0]) : bisect_right(ends, span[1] - 1) + 1]
                    sentences.append((quote.sentence, units))
                    if len(sentences) == MOST_QUOTES:
                        break
            return Answer(label, sentences) if sentences else NOT_STATED

        return {question_id: answer(question_id) for question_id in request.question_ids}


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def _file_text(path: Path) -> str:
    if path.suffix.lower() != ".pdf":
        return path.read_text(encoding="utf-8", errors="ignore")
    import pypdfium2

    try:
        return "".join(read_pdf(path.read_bytes())[0])
    except pypdfium2.PdfiumError:
        return ""  # a set may hold an unreadable file on purpose


def sentence_for(quote: str, length: int = SENTENCE_CHARACTERS) -> str:
    """One sentence of the modelled length that opens with the quote's words."""
    words = " ".join(re.findall(r"\w+(?:[.,'’/-]\d+|['’-]\w+)*", quote[: 4 * length]))
    padding = ", in the passage that is cited here, which is where it deals with the matter asked" * (length // 80 + 1)
    return textwrap.shorten(f"The source says {words}{padding}", length + 2, placeholder="").rstrip(",") + "."
