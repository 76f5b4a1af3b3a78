"""The history of the published findings, against which a publication marks its changes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple, cast

import orjson

from pipeline.domain.documents import Subject
from pipeline.domain.manifest import ChangeRow
from pipeline.ledger.database import Database

type States = dict[str, list[str | None]]  # status, answer and outcome, by question id

# With max(), SQLite takes the other columns from the row that has the maximum.
_VERSIONS = "SELECT subject, answer_digest, state_digest, max(run_number) FROM subject_states WHERE run_number <= ?1"
_EMPTY_KEY = Subject(name="", documents=()).key  # shared by all subjects without text, so it identifies none
_CHANGE_COLUMNS = tuple(ChangeRow.__annotations__)


class PublishedRun(NamedTuple):
    number: int = 0
    run_id: str | None = None
    baseline_number: int = 0
    as_of: str | None = None
    review_revision: int | None = None
    is_review_only: bool = False
    tag: str | None = None


class SubjectDigests(NamedTuple):
    answers: str
    states: str


class Baseline:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get_last_run(self, *, include_review_only: bool = True) -> PublishedRun:
        """Return run 0, which has no subjects, if there is none."""
        query = "SELECT * FROM published_runs WHERE is_review_only <= ? ORDER BY number DESC LIMIT 1"
        return PublishedRun(*self._database.execute(query, include_review_only).fetchone() or ())

    def get_tags(self) -> dict[str, int]:
        """Return the number of the newest run with each tag."""
        return dict(self._database.execute("SELECT tag, max(number) FROM published_runs WHERE tag NOT NULL GROUP BY 1"))

    def get_digests(self, run_number: int, first_subject: str, last_subject: str) -> dict[str, SubjectDigests]:
        query = f"{_VERSIONS} AND subject BETWEEN ?2 AND ?3 GROUP BY subject"
        versions = self._database.execute(query, run_number, first_subject, last_subject)
        return {subject: SubjectDigests(answers, states) for subject, answers, states, _ in versions if answers}

    def get_states(self, run_number: int, subject: str) -> States:
        query = "SELECT states FROM subject_states WHERE subject = ? AND run_number <= ? ORDER BY run_number DESC"
        return dict(orjson.loads(self._database.value(f"{query} LIMIT 1", subject, run_number)))

    def list_removed_subjects(self, run_number: int) -> list[str]:
        """Return the subjects of that run which the job no longer has."""
        query = f"{_VERSIONS} AND subject NOT IN (SELECT name FROM subjects) GROUP BY subject ORDER BY subject"
        return [subject for subject, answers, *_ in self._database.execute(query, run_number) if answers]

    def find_previous_names(self, run_number: int) -> dict[str, str]:
        """Return the name that each renamed subject had in that run, by its current name.

        A subject that the run lacks is paired with one removed subject that has had the same content.
        """
        if not (removed_names := self.list_removed_subjects(run_number)):
            return {}
        names_by_key = defaultdict(list)
        query = """SELECT name, value FROM subject_history
                   WHERE kind = 'key' AND value != ? AND name IN (SELECT value FROM json_each(?)) ORDER BY name DESC"""
        for name, key in self._database.execute(query, _EMPTY_KEY, orjson.dumps(removed_names).decode()):
            names_by_key[key].append(name)
        query = f"""SELECT name, key FROM subjects WHERE name NOT IN (
                        SELECT subject FROM ({_VERSIONS} GROUP BY subject) WHERE answer_digest NOT NULL)
                    ORDER BY name"""
        current_names: dict[str, str] = {}  # by previous name
        for name, key in self._database.execute(query, run_number):
            candidates = names_by_key[key]
            while candidates and candidates[-1] in current_names:
                candidates.pop()
            if candidates:
                current_names[candidates.pop()] = name
        return {name: previous_name for previous_name, name in current_names.items()}

    def iter_changes(self, run_number: int) -> Iterator[ChangeRow]:
        """Yield the changes up to and including that run, oldest first."""
        query = f"SELECT {', '.join(_CHANGE_COLUMNS)} FROM finding_changes WHERE run_number <= ? ORDER BY rowid"
        for row in self._database.execute(query, run_number):
            yield cast(ChangeRow, dict(zip(_CHANGE_COLUMNS, row, strict=True)))

    def discard_draft(self) -> None:
        last_number = self.get_last_run().number
        with self._database.transaction():
            for table in ("subject_states", "finding_changes"):
                self._database.execute(f"DELETE FROM {table} WHERE run_number > ?", last_number)

    def add_to_draft(
        self, run_number: int, versions: Iterable[tuple[str, SubjectDigests, States]], changes: Iterable[ChangeRow]
    ) -> None:
        with self._database.transaction():
            self._database.execute_many(
                "INSERT INTO subject_states VALUES (?, ?, ?, ?, ?)",
                [(subject, run_number, *digests, orjson.dumps(states)) for subject, digests, states in versions],
            )
            self._database.execute_many(
                f"INSERT INTO finding_changes (run_number, {', '.join(_CHANGE_COLUMNS)}) "
                f"VALUES (?{', ?' * len(_CHANGE_COLUMNS)})",
                [(run_number, *map(change.get, _CHANGE_COLUMNS)) for change in changes],
            )

    def commit_draft(self, run: PublishedRun) -> None:
        with self._database.transaction():
            self._database.execute_many(
                "INSERT INTO subject_states (subject, run_number) VALUES (?, ?)",
                [(subject, run.number) for subject in self.list_removed_subjects(run.number - 1)],
            )
            self._database.execute(f"INSERT INTO published_runs VALUES ({', '.join('?' * len(run))})", *run)

    def forget(self, subject: str) -> None:
        with self._database.transaction():
            for table in ("subject_states", "finding_changes"):
                self._database.execute(f"DELETE FROM {table} WHERE subject = ?", subject)
