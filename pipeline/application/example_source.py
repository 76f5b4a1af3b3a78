"""The examples of a job: its `examples` directory, and the findings that reviewers signed off."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from pipeline.config.faults import ErrorCollector
from pipeline.config.labels import read_label_quotes, read_labels
from pipeline.config.questions import read_question_sheet
from pipeline.domain.documents import Passages, SourceFile
from pipeline.domain.examples import Example, ExampleSet
from pipeline.domain.ids import digest
from pipeline.domain.job import Job
from pipeline.domain.questions import Question
from pipeline.errors import UsageError
from pipeline.ledger import Ledger
from pipeline.reading.collection import list_files

_SHEET_NAMES = ("labels.csv", "evidence.csv", "questions.csv")


class JobExampleSource:
    def __init__(self, job: Job, ledger: Ledger | None) -> None:
        self._job = job
        self._ledger = ledger

    def get_directory_digest(self) -> str | None:
        if (directory := self._job.examples) is None:
            return None
        sheets = [(name, str(directory / name)) for name in _SHEET_NAMES]
        documents = [(file.name, file.location) for file in _list_documents(directory)]
        return digest([(name, _hash_file(path)) for name, path in (*sheets, *documents)])

    def load_directory(self) -> ExampleSet:
        return _read_directory(self._job.examples, self._job.questions) if self._job.examples else ExampleSet()

    def load_reviewed(self) -> Sequence[Example]:
        from pipeline.reviews.examples import list_reviewed_examples

        return list_reviewed_examples(self._job, self._ledger) if self._ledger else ()


def _read_directory(directory: Path, questions: Sequence[Question]) -> ExampleSet:
    from pipeline.reading.files import read_file

    files_by_subject: dict[str, list[SourceFile]] = defaultdict(list)
    for file in _list_documents(directory):
        for subject in (file.name, *map(str, PurePosixPath(file.name).parents)):
            files_by_subject[subject].append(file)
    reworded_ids = _find_reworded_ids(directory / "questions.csv", questions)
    usable_ids = {question.id for question in questions} - set(reworded_ids)
    quotes = read_label_quotes(directory / "evidence.csv")
    answers_by_subject: dict[str, dict[str, str]] = defaultdict(dict)
    for (subject, question_id), answer in read_labels(directory / "labels.csv", questions).items():
        if question_id in usable_ids:
            answers_by_subject[subject][question_id] = answer
    if answers_by_subject and files_by_subject.keys().isdisjoint(answers_by_subject):
        raise UsageError(
            f'No subject in {directory / "labels.csv"}, such as "{next(iter(answers_by_subject))}", is in '
            f"{directory / 'documents'}. Name each by its file there, extension included, or by its folder."
        )
    examples, unreadable_subjects = [], []
    for subject, answers in answers_by_subject.items():
        readings = [read_file(file)[1] for file in files_by_subject[subject]]
        if passages := tuple(text for reading in readings for text in Passages(reading.passages).texts):
            cited = {question_id: tuple(quotes.get((subject, question_id), ())) for question_id in answers}
            examples.append(Example(subject=subject, passages=passages, answers=answers, quotes=cited))
        else:
            unreadable_subjects.append(subject)
    return ExampleSet(examples=examples, unreadable_subjects=unreadable_subjects, reworded_question_ids=reworded_ids)


def _find_reworded_ids(sheet: Path, questions: Sequence[Question]) -> list[str]:
    if not sheet.exists():
        return []
    faults = ErrorCollector()
    wordings = {question.id: _split_wording(question) for question in read_question_sheet(sheet, faults)}
    faults.raise_any()
    return [q.id for q in questions if q.id in wordings and wordings[q.id] != _split_wording(q)]


def _split_wording(question: Question) -> list[str]:
    return question.question.casefold().rstrip("?. ").split()


def _list_documents(directory: Path) -> Iterator[SourceFile]:
    for name in ("documents", "labels.csv", "evidence.csv"):
        if not (directory / name).exists():
            raise UsageError(
                f"There is no {directory / name}. `examples` must name a folder that holds documents/, labels.csv "
                "(subject, question_id, answer) and evidence.csv (subject, question_id, quote)."
            )
    return list_files(str(directory / "documents"), ())


def _hash_file(path: str) -> str | None:
    try:
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None  # reading the file reports the error
