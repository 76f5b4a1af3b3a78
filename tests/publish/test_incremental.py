"""A publication that reuses fragments equals one that renders everything."""

import io
import tempfile
from datetime import date
from pathlib import Path
from unittest import mock

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.application import publishing_rows
from pipeline.publish.fragments import FragmentCache
from pipeline.publish.parquet import ParquetAssembler, encode_table
from pipeline.publish.tables import SUBJECT_TABLES
from tests.publish.builders import PublicationFixture, document_row, vendor

SCHEMA = pa.schema(
    {
        "subject": pa.string(),
        "quote": pa.string(),
        "a.b é": pa.float64(),
        "flag": pa.bool_(),
        "day": pa.date32(),
        "pages": pa.list_(pa.int64()),
    }
)
ROWS = st.fixed_dictionaries(
    {
        "subject": st.none() | st.text(),
        "quote": st.none() | st.text(),
        "a.b é": st.none() | st.floats(allow_nan=False),
        "flag": st.none() | st.booleans(),
        "day": st.none() | st.dates(date(1, 1, 1)),
        "pages": st.none() | st.lists(st.integers(0, 2**40), max_size=3),
    }
)
COLLECTIONS = st.dictionaries(st.sampled_from("abcdefgh"), st.tuples(st.sampled_from(["yes", "no"]), st.booleans()))


@pytest.fixture(autouse=True)
def use_small_partitions(monkeypatch):
    monkeypatch.setattr(publishing_rows, "MIN_FINDINGS_PER_PARTITION", 6)


def read_output(publication):
    tables = {name: publication.table(name) for name in (*SUBJECT_TABLES, "subjects", "changes")}
    for row in tables["changes"]:
        del row["run_id"]
    return tables, publication.handoff() | {"run_id": None}


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.lists(ROWS, max_size=4), max_size=17))
def test_an_assembled_file_has_the_rows_of_its_row_groups(groups):
    file = io.BytesIO()
    assembler = ParquetAssembler(file, SCHEMA)
    for rows in groups:
        table = pa.Table.from_pylist(rows, SCHEMA)
        assembler.add_row_group(encode_table(table.select([4, 1])), encode_table(table.select([0, 2, 3, 5])))
    assembler.finish()

    table = pq.ParquetFile(file).read()
    assert (table.schema, table.to_pylist()) == (SCHEMA, [row for rows in groups for row in rows])


def test_another_reader_finds_a_subject_by_the_row_group_statistics(publication):
    publication.publish(*(vendor(f"vendor {number:02}") for number in range(60)))
    path = publication.path("findings.parquet")

    query = "SELECT answer, change FROM read_parquet(?) WHERE subject = 'vendor 37'"
    assert duckdb.execute(query, [str(path)]).fetchall() == [("yes", "new"), ("30 days", "new"), (None, "new")]
    assert pq.read_metadata(path).num_row_groups >= 15


@settings(max_examples=6, deadline=None, derandomize=True)
@given(st.lists(COLLECTIONS.filter(bool), min_size=2, max_size=3))
def test_any_sequence_of_edits_publishes_the_same_with_and_without_the_cache(collections):
    with tempfile.TemporaryDirectory() as directory:
        cached, uncached = (PublicationFixture(Path(directory, name)) for name in ("cached", "uncached"))
        for collection in collections:
            subjects = [
                vendor(name, answer, documents=[document_row(name, "shared.pdf" if is_shared else None)])
                for name, (answer, is_shared) in collection.items()
            ]
            FragmentCache(uncached.job.state).clear()
            manifests = [publication.publish(*subjects) for publication in (cached, uncached)]

            assert read_output(cached) == read_output(uncached)
            assert len({(m["new_failures"], str(m["changes"]), str(m["counts"])) for m in manifests}) == 1
            passage_ids = [passage["id"] for passage in cached.handoff()["evidence"]]
            assert len(passage_ids) == len(set(passage_ids))
        cached.ledger.close()
        uncached.ledger.close()


def test_adding_a_subject_loads_only_the_rows_of_its_neighbours(publication):
    subjects = [vendor(f"vendor {number:03}") for number in range(0, 200, 2)]
    publication.publish(*subjects)
    publication.store([*subjects, vendor("vendor 101")])

    with mock.patch.object(
        publication.ledger.subjects, "load_rows", wraps=publication.ledger.subjects.load_rows
    ) as load:
        manifest = publication.publish(force=False)

    assert manifest["changes"] == {"new": 3, "changed": 0, "same": 300}
    assert len({call.args for call in load.call_args_list}) <= 16


def test_a_fragment_that_was_not_committed_or_was_deleted_is_rendered_again(tmp_path):
    FragmentCache(tmp_path).get_fragment("key", "name", lambda: b"truncated by a power failure")
    cache = FragmentCache(tmp_path)
    path = cache.get_fragment("key", "name", lambda: b"whole")
    cache.commit({"key"})
    assert FragmentCache(tmp_path).get_fragment("key", "name", lambda: b"unused").read_bytes() == b"whole"

    path.unlink()
    assert FragmentCache(tmp_path).get_fragment("key", "name", lambda: b"again").read_bytes() == b"again"
