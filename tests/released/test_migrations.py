import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from pipeline.errors import CitebatchError
from pipeline.ledger import FILE_NAME, Ledger, database
from tests.overnight.audit import query

KILLED_BEFORE_COMMIT = """
import os, pathlib, sys
from pipeline.ledger import Ledger, database
database.Database.commit = lambda self: os._exit(9)
Ledger.open(pathlib.Path(sys.argv[1]))
"""


def dump_ledger(state):
    with closing(sqlite3.connect(state / FILE_NAME)) as connection:
        return [*connection.iterdump(), *connection.execute("PRAGMA user_version")]


def read_schema(state):
    with Ledger.open(state) as ledger:
        tables = ledger.database.execute("SELECT name FROM sqlite_schema").fetchall()
        return {name: ledger.database.execute(f"PRAGMA table_info({name})").fetchall() for (name,) in tables}


def test_migrated_ledger_has_the_schema_of_a_new_one(released_project, tmp_path):
    assert read_schema(released_project.state) == read_schema(tmp_path / "new")
    assert query(released_project, "PRAGMA user_version") == [(max(database.MIGRATIONS),)]


def test_migration_that_is_killed_leaves_the_ledger_unchanged_and_is_repeated(released_project):
    state = released_project.state
    expected_dump = dump_ledger(state)

    assert subprocess.run([sys.executable, "-c", KILLED_BEFORE_COMMIT, state], check=False).returncode == 9

    assert dump_ledger(state) == expected_dump
    assert released_project.cli("status")["requests_in_flight"] == 1


def test_failing_migration_is_rolled_back(released_project, tmp_path, monkeypatch):
    expected_dump = dump_ledger(released_project.state)
    script_path = tmp_path / "9999_invalid.sql"
    script_path.write_text("DELETE FROM replies; DELETE FROM missing_table;")
    monkeypatch.setitem(database.MIGRATIONS, 9999, script_path)

    with pytest.raises(sqlite3.OperationalError, match="missing_table"):
        Ledger.open(released_project.state)

    assert dump_ledger(released_project.state) == expected_dump


def test_newer_ledger_is_refused(released_project):
    query(released_project, "PRAGMA user_version = 9999")

    with pytest.raises(CitebatchError, match=r"has format 9999.*Upgrade citebatch"):
        released_project.run()


def test_commits_are_flushed_to_the_drive(tmp_path):
    with Ledger.open(tmp_path) as ledger:
        assert (ledger.database.value("PRAGMA synchronous"), ledger.database.value("PRAGMA fullfsync")) == (2, 1)
