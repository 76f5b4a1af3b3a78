"""Known answers (`labels.csv`) and their quotes (`evidence.csv`), by subject and question id."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from pathlib import Path
from sys import intern

from pipeline.config.date_columns import DAY_AND_MONTH, read_date_column
from pipeline.config.faults import ErrorCollector
from pipeline.domain.questions import Question
from pipeline.domain.values.dates import date_readings
from pipeline.storage.paths import normalize_slashes
from pipeline.storage.sheets import iterate_sheet_rows

Cell = tuple[str, str]

_DAY_COUNT = re.compile(r"\d{5}(?:[.,]\d+)?")


class Labels(Mapping[Cell, str]):
    """Kept by subject, with each distinct text once: a million labels take some 20 bytes each."""

    def __init__(self) -> None:
        self.by_subject: dict[str, dict[str, str]] = {}

    def add(self, subject: str, question_id: str, answer: str) -> str:
        """Gives the answer that stands, which is the first."""
        return self.by_subject.setdefault(subject, {}).setdefault(intern(question_id), intern(answer))

    def __getitem__(self, cell: Cell) -> str:
        return self.by_subject[cell[0]][cell[1]]

    def __iter__(self) -> Iterator[Cell]:
        return ((subject, question_id) for subject, answers in self.by_subject.items() for question_id in answers)

    def __len__(self) -> int:
        return sum(map(len, self.by_subject.values()))


def read_labels(path: str | Path, questions: Iterable[Question] = ()) -> Labels:
    """A row with no answer is unlabelled, and is left out."""
    date_questions = {question.id.casefold() for question in questions if question.type == "date"}
    path, faults, labels = Path(path), ErrorCollector(), Labels()
    written: dict[int, str] = {}
    dated: dict[Cell, int] = {}
    differing = set()
    for line, cell, answer in _filled_rows(path, "answer", faults):
        # A spreadsheet rewrites ISO dates in its own order when it saves a CSV, or as days if a cell loses its format.
        if (DAY_AND_MONTH.fullmatch(answer) and date_readings(answer)) or (
            cell[1].casefold() in date_questions and _DAY_COUNT.fullmatch(answer)
        ):
            written[line] = intern(answer)
            if cell not in labels:
                dated[cell] = line
        if labels.add(*cell, answer) != answer:
            differing.add(cell)
    dates = read_date_column(path, written, faults)
    for (subject, question_id), line in dated.items():
        labels.by_subject[subject][question_id] = dates.get(line, written[line])
    if differing:
        _add_conflicts(path, differing, dates, faults)
    faults.raise_any()
    return labels


def read_label_quotes(path: str | Path) -> dict[Cell, list[str]]:
    faults = ErrorCollector()
    quotes: dict[Cell, list[str]] = defaultdict(list)
    for _, cell, quote in _filled_rows(Path(path), "quote", faults):
        quotes[cell].append(quote)
    faults.raise_any()
    return dict(quotes)


def _add_conflicts(path: Path, cells: Container[Cell], dates: Mapping[int, str], faults: ErrorCollector) -> None:
    """The sheet is read again, so that no line number has to be kept for the labels that are in order."""
    firsts: dict[Cell, tuple[int, str]] = {}
    for line, cell, text in _filled_rows(path, "answer", ErrorCollector()):
        if cell not in cells:
            continue
        answer = dates.get(line, text)
        first_line, first = firsts.setdefault(cell, (line, answer))
        if first.casefold() != answer.casefold():
            faults.add(
                f'{path}, line {line}: "{cell[0]}" is labelled "{answer}" for {cell[1]}, '
                f'but "{first}" on line {first_line}. Keep one row; separate the items of a list with |.'
            )


def _filled_rows(path: Path, column: str, faults: ErrorCollector) -> Iterator[tuple[int, Cell, str]]:
    for row in iterate_sheet_rows(path, required=("subject", "question_id", column)):
        subject, question_id, text = row.values.values()
        if text and subject and question_id:
            yield row.line, (intern(normalize_slashes(subject)), intern(question_id)), text
        elif text:
            faults.add(f"{path}, line {row.line}: the {column} has no subject or no question_id. Fill in both.")
