import csv
import io
import shutil
import subprocess
import zipfile
from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.storage.sheets import SheetRow, decoding, grids, read_sheet
from tests.config.files import refusal, write, write_workbook

CLEAN = 'id,question,Owner\nq1,"Is the vendor’s café open, or not?",Legal\nq2,What does it cost in £?,\n'
ROWS = [
    ({"id": "q1", "question": "Is the vendor’s café open, or not?", "type": ""}, {"Owner": "Legal"}),
    ({"id": "q2", "question": "What does it cost in £?", "type": ""}, {"Owner": ""}),
]


def read(path, **options):
    return read_sheet(path, required=("id", "question"), optional=("type",), **options)


def separated_by(separator, rows=None):
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows(rows or csv.reader(io.StringIO(CLEAN)))
    return out.getvalue()


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((CLEAN, encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        *((separated_by(separator), "utf-8") for separator in ";\t|"),
        ("sep=;\n" + separated_by(";"), "utf-8"),
        (CLEAN.replace("\n", "\r"), "utf-8"),
        ("Vendor review, 2024\n\nQuestion\n" + CLEAN, "utf-8"),
        (CLEAN.replace("\n", "\n,,\n\n") + "\x1a", "utf-8"),
        (CLEAN.replace("id,question", " ID , Question:"), "utf-8"),
        (CLEAN.replace("q1,", "q1\xa0, ").replace("£?,", "£?"), "utf-8"),
        (CLEAN.replace("\n", ",,\n"), "utf-8"),
        (CLEAN.replace("q2", "id,question,Owner\nq2"), "utf-8"),
    ],
)
def test_a_csv_as_people_save_it_reads_like_the_clean_one(tmp_path, text, encoding):
    assert [(row.values, row.extra) for row in read(write(tmp_path / "q.csv", text, encoding))] == ROWS


@given(
    st.lists(st.text(',;|\t"\n ab', max_size=8).map(lambda text: f"x{text}x"), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
)
def test_any_cells_survive_any_separator(tmp_path, cells, separator):
    text = separated_by(separator, [["id", "question"], *enumerate(cells)])
    assert [row.values["question"] for row in read(write(tmp_path / "q.csv", text))] == cells


def test_a_row_knows_the_line_on_which_it_starts(tmp_path):
    path = write(tmp_path / "q.csv", 'Title\nid,question\na,"two\nlines"\n\nb,one\n')
    assert [row.line for row in read(path)] == [3, 6]


def test_a_column_under_its_own_name_wins_over_an_alias(tmp_path):
    aliases = {"id": ["question id"]}
    assert read(write(tmp_path / "a.csv", "Question ID,question\n1,a"), aliases=aliases)[0].values["id"] == "1"
    assert read(write(tmp_path / "b.csv", "Question ID,id,question\n1,2,a"), aliases=aliases)[0].values["id"] == "2"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("id;prompt\n1;a\n", "no column is named \"question\"; found 'id', 'prompt'"),
        ("id,question,Question\n1,a,b\n", 'two "question" columns'),
        ("id,question\n1,a\n2,Who, if anyone?\n", "line 3: the row has 3 cells"),
        ('id,question\n1,"a\n2,b\n', "line 2: a quotation mark is not closed"),
    ],
)
def test_a_faulty_csv_is_refused_with_its_name_line_and_cause(tmp_path, text, cause):
    message = refusal(read, write(tmp_path / "q.csv", text))
    assert "q.csv" in message
    assert cause in message


def test_workbook_cells_read_as_a_person_would_type_them(tmp_path):
    cells = [3.0, 0.1 + 0.2, date(2024, 1, 2), datetime(2024, 1, 2, 7, 30), True, "#REF!"]  # noqa: DTZ001
    rows = read(write_workbook(tmp_path / "q.xlsx", [["id", "question"], *(["a", cell] for cell in cells)]))
    assert [row.values["question"] for row in rows] == [
        "3",
        "0.3",
        "2024-01-02",
        "2024-01-02 07:30:00",
        "TRUE",
        "#REF!",
    ]


def test_a_table_is_found_behind_a_cover_sheet_with_its_merged_cells_filled(tmp_path):
    def edit(workbook):
        workbook.active.merge_cells("D4:D5")
        workbook.create_sheet("Cover", 0).append(["Read me"])
        hidden = workbook.create_sheet("Old", 0)
        hidden.append(["id", "question"])
        hidden.sheet_state = "hidden"

    rows = [[], [], [None, "id", "question", "Area"], [None, "a", "A?", "Legal"], [None, "b", "B?"]]
    assert read(write_workbook(tmp_path / "named-wrongly.csv", rows, edit)) == [
        SheetRow(4, {"id": "a", "question": "A?", "type": ""}, {"Area": "Legal"}),
        SheetRow(5, {"id": "b", "question": "B?", "type": ""}, {"Area": "Legal"}),
    ]


def test_of_two_fitting_worksheets_none_is_read_unless_it_is_named(tmp_path):
    def edit(workbook):
        sheet = workbook.create_sheet("Findings")
        sheet.append(["id", "question"])
        sheet.append(["second", "B?"])

    path = write_workbook(tmp_path / "q.xlsx", [["id", "question"], ["first", "A?"]], edit)
    assert read(path, sheet="findings")[0].values["id"] == "second"
    assert '"Sheet" and "Findings" both have the columns' in refusal(read, path)


@pytest.mark.parametrize("sheet_name", ["Hidden", "Absent"])
def test_no_other_worksheet_is_read_in_place_of_the_named_one(tmp_path, sheet_name):
    def edit(workbook):
        workbook.create_sheet("Hidden").sheet_state = "hidden"

    path = write_workbook(tmp_path / "q.xlsx", [["id", "question"], ["first", "A?"]], edit)

    message = refusal(lambda: read(path, sheet=sheet_name))

    assert f'no visible worksheet "{sheet_name}". It has: Sheet.' in message


def test_a_url_is_the_link_behind_the_cell_not_its_caption(tmp_path):
    def edit(workbook):
        workbook.active["C2"].hyperlink = "https://example.com/a"

    path = write_workbook(tmp_path / "m.xlsx", [[None, "document", "url"], [None, "a.pdf", "Open"]], edit)
    assert read_sheet(path, required=["document", "url"])[0].values["url"] == "https://example.com/a"


def test_files_that_are_no_sheet_are_refused_with_the_cause(tmp_path):
    whole = write_workbook(tmp_path / "whole.xlsx", [["id", "question"]]).read_bytes()
    (tmp_path / "cut.xlsx").write_bytes(whole[:500])
    (tmp_path / "picture.csv").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    assert "cannot be read as a workbook" in refusal(read, tmp_path / "cut.xlsx")
    assert "neither text nor a workbook" in refusal(read, tmp_path / "picture.csv")
    assert "No such file" in refusal(read, tmp_path / "absent.csv")


def test_a_workbook_that_unpacks_past_the_limit_is_refused_unopened(tmp_path, monkeypatch):
    monkeypatch.setattr(grids, "MAX_UNPACKED_BYTES", 2**20)
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", bytes(2**21))
    assert "unpacks to over 1 MiB" in refusal(read, tmp_path / "big.xlsx")


@pytest.mark.parametrize("extension", ["xlsx", "xls"])
def test_number_cell_is_read_as_displayed(tmp_path, extension):
    def edit(workbook):
        for address, number_format in (("B3", "0.00"), ("C3", "0.0%"), ("C5", '"$"#,##0')):
            workbook.active[address].number_format = number_format

    rows = [[], [None, "id", "question"], [None, 3.1, 0.999], [], [None, 3.1, 2_000_000]]
    path = write_workbook(tmp_path / "q.xlsx", rows, edit)
    if extension == "xls":
        if not shutil.which("soffice"):
            pytest.skip("LibreOffice is needed to write an XLS file")
        profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        subprocess.run(["soffice", profile, "--headless", "--convert-to", "xls", path], cwd=tmp_path, check=True)
    rows = read(path.with_suffix(f".{extension}"))
    assert [(row.values["id"], row.values["question"]) for row in rows] == [("3.10", "99.9%"), ("3.1", "$2,000,000")]


def test_opendocument_number_cell_is_read_as_displayed(tmp_path):
    def format_cell(text, value=None, repeat_count=1):
        attributes = f'office:value-type="float" office:value="{value}"' if value else 'office:value-type="string"'
        attributes += f' table:number-columns-repeated="{repeat_count}"'
        return f"<table:table-cell {attributes}><text:p>{text}</text:p></table:table-cell>"

    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    rows = [format_cell("id") + format_cell("question") + format_cell("type")]
    rows += [format_cell("3.10", 3.1, 2) + format_cell("99.9%", 0.999)]
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "q.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {namespaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="A">{table}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    assert read(tmp_path / "q.ods")[0].values == {"id": "3.10", "question": "3.10", "type": "99.9%"}


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("sample_bytes", [4096, 4098, 4100])
def test_encoding_is_detected_after_a_long_ascii_prefix(tmp_path, monkeypatch, encoding, sample_bytes):
    monkeypatch.setattr(decoding, "_SAMPLE_BYTES", sample_bytes)
    wording = "Is the vendor’s café open, and at what price in £ – or €?"
    rows = [["id", "question"], *[["a", "Plain?"]] * 1000, *[["b", wording]] * 300]
    assert read(write(tmp_path / "q.csv", separated_by(",", rows), encoding))[-1].values["question"] == wording
