import csv
import io

import pytest

from pipeline.reading.files import read_content
from tests.reading.samples import passage_with, texts, whole

ROWS = [["Ref", "Question", "Answer"], ["Q1", "Fees, in full?", 'The "café"\npays 1,5; no more'], ["Q2", "", "No"]]


def write_csv(rows, separator=",", encoding="utf-8"):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator).writerows(rows)
    return buffer.getvalue().encode(encoding)


@pytest.mark.parametrize(
    "data",
    [
        write_csv(ROWS),
        write_csv(ROWS, ";", "utf-8-sig"),
        write_csv(ROWS, "\t", "utf-16"),
        write_csv(ROWS, "|"),
        b"sep=;\r\n" + write_csv(ROWS, ";"),
        write_csv([["Review, final"], [], *ROWS, ["", "", ""]], ";"),
        write_csv([["", *row, ""] for row in ROWS]),
        write_csv(ROWS).replace(b"\r\n", b"\r"),
        write_csv(ROWS).replace(b"Q2", b"Q2\0\0"),
    ],
    ids=["plain", "semicolons", "unicode text", "bars", "hint", "title", "margins", "old Mac", "padded"],
)
def test_a_table_reads_the_same_however_it_was_saved(data):
    reading = read_content("a.CSV", data)
    assert texts(reading)[-2:] == ['Q1 | Fees, in full? | The "café" pays 1,5; no more', "Q2 | | No"]
    assert passage_with(reading, "Q2").section == "Ref | Question | Answer"


def test_a_row_of_values_is_not_taken_for_headings():
    assert [passage.section for passage in read_content("a.csv", b"High,2\nLow,9\n").passages] == [None, None]


def test_an_unclosed_quote_loses_no_words():
    assert "Last row" in whole(read_content("a.csv", b'a,b\n1,"open\n2,Last row\n'))


def test_pages_of_prose_in_one_cell_are_cut_into_passages():
    reading = read_content("a.csv", write_csv([["Terms", "The fee is due monthly. " * 8000]]))
    assert max(map(len, texts(reading))) < 1200
    assert whole(reading).count("monthly") == 8000


def test_marks_are_named_by_the_nearest_headings():
    data = b"Question,Response,\n,Yes,No\nSold?,,X\nPart two,No,Yes\nAudited?,,X\n"
    assert texts(read_content("a.csv", data))[2::2] == ["Sold? | | X (No)", "Audited? | | X (Yes)"]
