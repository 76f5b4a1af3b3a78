import json
import tracemalloc
from datetime import date

import fsspec
import pandas as pd
import pytest

from pipeline.domain.documents import Passages
from pipeline.errors import UsageError
from pipeline.reading.table_rows import read_table_row, stream_table_rows

FRAME = pd.DataFrame(
    {
        "Ticket": [101, 102, 103],
        "body": ['The café, "North", is closed.\nReopen it.', None, "Refund €40."],
        "opened": [date(2026, 3, 4)] * 3,
        "seats": [5, None, 2.5],
    }
)
WRITERS = {
    "a.parquet": lambda frame, path: frame.to_parquet(path),
    "a.csv": lambda frame, path: frame.to_csv(path, index=False, float_format="%g"),
    "excel.csv": lambda frame, path: frame.to_csv(path, index=False, float_format="%g", sep=";", encoding="utf-8-sig"),
    "a.xlsx": lambda frame, path: frame.to_excel(path, index=False, startrow=2),
    "a.jsonl": lambda frame, path: path.write_text(
        "\n".join(json.dumps(row, default=str) for row in frame.to_dict("records")), encoding="utf-16"
    ),
}


def load_rows(source, id_column="ticket"):
    return list(stream_table_rows(source, text_column="body", id_column=id_column))


def write_table(directory, name, frame=FRAME):
    WRITERS[name](frame, directory / name)
    return directory / name


@pytest.mark.parametrize("name", [*WRITERS, None])
def test_every_format_gives_the_same_rows(tmp_path, name):
    rows = load_rows(write_table(tmp_path, name) if name else FRAME)
    assert [(row.id, row.text, row.attributes) for row in rows] == [
        ("101", 'The café, "North", is closed.\nReopen it.', {"opened": "2026-03-04", "seats": "5"}),
        ("102", "", {"opened": "2026-03-04", "seats": ""}),
        ("103", "Refund €40.", {"opened": "2026-03-04", "seats": "2.5"}),
    ]


def test_empty_text_is_a_gap_and_other_text_is_split():
    _, empty, filled = map(read_table_row, load_rows(FRAME))
    assert [gap.kind for gap in empty.summary.gaps] == ["empty"]
    assert (filled.summary.status, Passages(filled.passages).texts) == ("read", ["Refund €40."])


def test_content_hash_depends_only_on_the_text():
    edited = FRAME.assign(seats=9, body=[*FRAME["body"][:2], "Refund €50."])
    pairs = zip(load_rows(FRAME), load_rows(edited), strict=True)
    assert [old.content_hash == new.content_hash for old, new in pairs] == [True, True, False]


def test_id_comes_from_a_named_index_or_defaults_to_the_position():
    assert [row.id for row in load_rows(FRAME.set_index("Ticket"))] == ["101", "102", "103"]
    assert [row.id for row in load_rows(FRAME, None)] == ["1", "2", "3"]


@pytest.mark.parametrize(("name", "numbers"), [("a.parquet", "1 and 3"), ("a.xlsx", "4 and 6"), ("a.jsonl", "1 and 3")])
def test_duplicate_id_error_names_both_rows(tmp_path, name, numbers):
    with pytest.raises(UsageError, match=f"rows {numbers} have the same \"ticket\", '7'"):
        load_rows(write_table(tmp_path, name, FRAME.assign(Ticket=[7, 8, 7])))


def test_empty_id_error_names_the_row():
    with pytest.raises(UsageError, match='row 2: "ticket" is empty'):
        load_rows(FRAME.assign(Ticket=[7, None, 9]))


@pytest.mark.parametrize("name", WRITERS)
def test_missing_column_error_lists_the_columns(tmp_path, name):
    with pytest.raises(UsageError, match=r"\"body\".*'opened'"):
        load_rows(write_table(tmp_path, name, FRAME.drop(columns="body")))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [("a.jsonl", b'{"ticket": 1, "body": "x"}\n{"tick', "line 2"), ("a.parquet", b"PAR1 cut off", "valid Parquet")],
)
def test_damaged_table_error_names_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UsageError, match=message):
        load_rows(tmp_path / name)


@pytest.mark.parametrize("orient", [None, "index", "records", "split", "values"])
def test_json_that_is_not_json_lines_is_refused_with_the_fix(tmp_path, orient):
    FRAME.to_json(tmp_path / "a.json", orient=orient, date_format="iso")
    with pytest.raises(UsageError, match='orient="records", lines=True'):
        load_rows(tmp_path / "a.json")


def test_table_is_read_from_a_url(tmp_path):
    with fsspec.open(f"memory://{tmp_path.name}/a.parquet", "wb") as file:
        FRAME.to_parquet(file)
    assert load_rows(f"memory://{tmp_path.name}/a.parquet") == load_rows(FRAME)


@pytest.mark.parametrize("name", ["a.parquet", "a.jsonl", "a.csv"])
def test_memory_does_not_grow_with_the_row_count(tmp_path, name, monkeypatch):
    monkeypatch.setattr("pipeline.storage.sheets.decoding._SAMPLE_BYTES", 2**16)

    def measure_peak_bytes(row_count):
        path = write_table(tmp_path, name, pd.DataFrame({"ticket": range(row_count), "body": "Some words. " * 200}))
        tracemalloc.start()
        streamed_count = sum(1 for _ in stream_table_rows(path, text_column="body", id_column="ticket"))
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert streamed_count == row_count
        return peak_bytes

    baseline_bytes = measure_peak_bytes(1100)
    assert measure_peak_bytes(2200) - baseline_bytes < 500_000  # the additional rows have 2.6 MB of text
