"""Collections of any size, made from a labelled set or from a pattern."""

import csv
import shutil
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from simulator.labels import read_rows

_TOPICS = ("retention", "region", "owner")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(rows)
    return path


def first_documents(labelled: Path, directory: Path, count: int | None) -> Path:
    directory.mkdir(parents=True)
    for path in sorted((labelled / "documents").iterdir())[:count]:
        shutil.copyfile(path, directory / path.name)
    return directory


def distinct_texts(labelled: Path, directory: Path, numbers: range) -> dict[str, str]:
    """Writes the set's texts over and over, each with a line of its own, so that none is paid for as a duplicate.

    Returns the name of each copy's original.
    """
    directory.mkdir(parents=True, exist_ok=True)
    paths = sorted((labelled / "documents").iterdir())
    originals = {}
    for number in numbers:
        original, name = paths[number % len(paths)], f"contract-{number:06}.txt"
        (directory / name).write_bytes(original.read_bytes() + f"\n\nThis is archive copy number {number}.\n".encode())
        originals[name] = original.name
    return originals


def copy_labels(labelled: Path, originals: dict[str, str], path: Path) -> Path:
    answers = defaultdict(list)
    for row in read_rows(labelled / "labels.csv"):
        answers[row["subject"]].append((row["question_id"], row["answer"]))
    rows = ((name, *answer) for name, original in originals.items() for answer in answers[original])
    return write_csv(path, ("subject", "question_id", "answer"), rows)


def short_texts(directory: Path, count: int) -> Path:
    """Notes that answer two questions of three, for the keyword answerer. Returns the question sheet."""
    directory.mkdir(parents=True)
    for number in range(count):
        note = (
            f"Service note {number}\n\nThis note records how the account's data is handled.\n\n"
            f"Retention: {number % 365 + 1} days.\n\nRegion: zone {number % 7}.\n"
        )
        (directory / f"note-{number:06}.txt").write_text(note, "utf-8")
    rows = [(topic, f"What is the [{topic}]?") for topic in _TOPICS]
    return write_csv(directory.parent / "questions.csv", ("id", "question"), rows)
