import re
from dataclasses import replace
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
import pytest

from pipeline.errors import CitebatchError, UsageError
from pipeline.publish.loading import load
from pipeline.publish.schemas import SCHEMAS
from pipeline.publish.states import STATUSES
from tests.publish.builders import PublicationFixture, vendor

OUTPUT_DOCS = (Path(__file__).parents[2] / "docs" / "output.md").read_text


def test_the_output_its_pointer_and_a_run_load_alike(publication):
    manifest = publication.publish(vendor("acme"))

    for location in (
        publication.output,
        f"{publication.output}/",
        publication.output / "latest",
        publication.output / "latest.json",
        publication.path(""),
    ):
        tables = load(location)
        assert (tables.manifest, sorted(tables)) == (manifest, sorted(SCHEMAS))
        assert tables.findings is tables["findings"]


def test_nullable_columns_keep_their_types(publication):
    rows = vendor("acme", tested="supported")
    rows["evidence"][0].update(page=None, page_end=None)
    publication.publish(rows)

    tables = load(publication.output)

    assert (str(tables.evidence.page.dtype), str(tables.findings.meets.dtype)) == ("Int64", "boolean")
    assert tables.findings.answer_date.max() == pd.Timestamp("2026-05-17")


def test_loaded_tables_stay_those_of_one_run_after_it_is_pruned(publication):
    publication.job = replace(publication.job, keep_runs=1)
    publication.publish(vendor("acme"))
    tables = load(publication.output)
    publication.publish(vendor("bolt"))

    assert set(tables.findings.subject) == set(tables.evidence.subject) == {"acme"}


def test_a_run_pruned_while_it_loads_gives_way_to_the_next(publication, monkeypatch):
    publication.job = replace(publication.job, keep_runs=1)
    publication.publish(vendor("acme"))
    open_file = pa.OSFile

    def open_while_publishing(path):
        if path.endswith("findings.parquet"):
            monkeypatch.undo()
            publication.publish(vendor("bolt"))
        return open_file(path)

    monkeypatch.setattr(pa, "OSFile", open_while_publishing)
    tables = load(publication.output)

    assert set(tables.findings.subject) == set(tables.evidence.subject) == {"bolt"}


def test_what_cannot_be_loaded_says_why(publication):
    with pytest.raises(UsageError, match="no publication"):
        load(publication.output)
    publication.publish(vendor("acme"), final=False)
    with pytest.raises(UsageError, match=r"no finished publication.*interim"):
        load(publication.output)
    publication.publish()
    publication.path("gaps.parquet").write_bytes(b"other")
    with pytest.raises(CitebatchError, match="not the file that was published"):
        load(publication.output)


def test_the_examples_in_the_docs_run(tmp_path, monkeypatch, capsys):
    publication = PublicationFixture(tmp_path, output=str(tmp_path / "reports" / "vendor-review"))
    publication.publish(vendor("acme"))
    publication.publish(vendor("acme", "no", days=90))
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```(python|sql)\n(.*?)```", OUTPUT_DOCS(), re.DOTALL)

    assert {language for language, _ in examples} == {"python", "sql"}
    for language, code in examples:
        if language == "python":
            exec(code, {})
            assert "acme" in capsys.readouterr().out
        else:
            assert duckdb.connect().execute(code).fetchall()


def test_the_docs_name_every_column_status_and_manifest_field(publication):
    names = {*STATUSES, *publication.publish(), *(name for schema in SCHEMAS.values() for name in schema.names)}

    assert {name for name in names if f"`{name}`" not in OUTPUT_DOCS()} == set()
