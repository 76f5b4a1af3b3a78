"""Queries over every subject that a publication needs without reading the subjects' rows."""

from collections.abc import Iterator

from pipeline.ledger.database import Database

_DOCUMENTS = "subjects, json_each(CAST(documents AS TEXT)) AS document"


def iter_subject_revisions(database: Database, *, sample_only: bool) -> Iterator[tuple[str, str | None]]:
    """Yield each subject in order, with a token that changes with its rows and documents; None if it has no rows."""
    query = "SELECT name, revision FROM subjects LEFT JOIN subject_revisions USING (name) WHERE sampled >= ? ORDER BY 1"
    return database.execute(query, sample_only)


def list_attribute_names(database: Database) -> list[str]:
    query = f"SELECT DISTINCT attribute.key FROM {_DOCUMENTS}, json_each(document.value, '$.attributes') AS attribute"
    return [name for (name,) in database.execute(query)]


def find_duplicates(database: Database) -> dict[str, dict[str, str]]:
    """Return, by subject and document, the first name in sort order of another document with the same bytes."""
    query = f"""
        WITH files AS MATERIALIZED (
            SELECT name AS subject, document.value ->> 'name' AS file, document.value ->> 'sha256' AS sha256
            FROM {_DOCUMENTS})
        SELECT subject, file, original FROM files
        JOIN (SELECT sha256, min(file) AS original FROM files GROUP BY 1 HAVING count(*) > 1) USING (sha256)
        WHERE file != original ORDER BY 1, 2"""
    duplicates: dict[str, dict[str, str]] = {}
    for subject, document, original in database.execute(query):
        duplicates.setdefault(subject, {})[document] = original
    return duplicates
