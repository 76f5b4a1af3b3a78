import codecs

import pytest
from hypothesis import given

from pipeline.reading.text import read_text
from tests.reading.pdf.building import sentences
from tests.reading.samples import kinds, texts, whole
from tests.reading.test_splitting import letters, prose

WESTERN = "The Supplier’s “Premium” fee is €4,200 – payable in Orléans or Malmö."
LONG = "Each copy of the data is encrypted before it leaves the building."


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
        (b"", "utf-16-le"),
        (b"", "cp1252"),
    ],
)
@pytest.mark.parametrize("before", [0, 4000], ids=["short", "after 300 KB of ASCII"])
def test_text_as_notepad_saves_it(mark, encoding, before):
    lines = [*sentences(before), WESTERN]

    assert whole(read_text(mark + "\r\n".join(lines).encode(encoding))) == " ".join(lines)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "The fee is £500 a month."),
        ("cp1252", "We don’t sell data."),
        ("cp1252", "Keep the room at 18°C ± 2, see § 4 © 2026."),
        ("cp1252", "Die Kündigungsfrist beträgt drei Monate; Änderungen bedürfen der Schriftform."),
        ("cp1250", "Dane są przechowywane wyłącznie w Łodzi i usuwane po upływie trzydziestu dni od zamknięcia."),
        ("cp1251", "Данные клиентов хранятся только в Москве и удаляются через тридцать дней."),
        ("cp1253", "Τα δεδομένα των πελατών αποθηκεύονται μόνο στην Αθήνα και διαγράφονται μετά από έναν μήνα."),
        ("cp1254", "Müşteri verileri yalnızca İstanbul'da saklanır ve otuz gün sonra değiştirilmeden silinir."),
        ("cp932", "顧客データは東京の施設にのみ保存されます。契約の終了後、三十日以内に削除します。"),
        ("gbk", "客户数据仅保存在上海的数据中心，并在合同终止后三十天内删除。"),
        ("cp949", "고객 데이터는 서울에만 저장되며 계약 종료 후 삼십 일 이내에 삭제됩니다."),
    ],
)
def test_the_code_pages_of_windows(encoding, text):
    assert texts(read_text(text.encode(encoding))) == [text]


@given(prose)
def test_offsets_index_the_files_own_text_and_no_letter_is_lost(text):
    passages = read_text(text.encode("utf-8-sig")).passages

    assert all(passage.text == " ".join(text[passage.start : passage.end].split()) for passage in passages)
    assert letters("".join(passage.text for passage in passages)) == letters(text)
    assert all(passage.page is None for passage in passages)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("written", "section"),
    [
        ("7. Data Retention\n", "7. Data Retention"),
        ("7.2 Data Retention. ", "7.2 Data Retention"),
        ("ARTICLE IV - Backups\n\n", "ARTICLE IV - Backups"),
        ("BACKUPS\n\n", "BACKUPS"),
        ("how we back up\n--------------\n", "how we back up"),
        ("Backups and recovery\n\n", "Backups and recovery"),
        ("C. Operations\n\n", "C. Operations"),
        ("2. Security incidents\n", "2. Security incidents"),
    ],
)
def test_a_heading_opens_a_passage_and_names_its_section(written, section, newline):
    reading = read_text(f"Some opening words.\n\n{written}{LONG}\n".replace("\n", newline).encode())

    assert [passage.section for passage in reading.passages] == [None, section]
    assert reading.passages[1].text.startswith(section)
    assert reading.passages[1].text.endswith(LONG)


@pytest.mark.parametrize("line", ["Signed as a deed by", "Dear customer,", "Yes.", "Page 4", "Yes", "Not applicable"])
def test_a_short_line_is_not_always_a_heading(line):
    reading = read_text(f"Is it kept safe?\n\n{line}\n\n{LONG}\n".encode())

    assert [passage.section for passage in reading.passages] == [None]


@pytest.mark.parametrize(("data", "kind"), [(b" \r\n\t", "empty"), (b"\1\0\0\7\xfe\0\2\x99", "unsupported")])
def test_what_is_not_text_is_a_gap(data, kind):
    assert kinds(read_text(data)) == [kind]


def test_lines_that_end_in_carriage_returns_alone_keep_their_headings():
    text = "1. Fees\n\nFees are due in advance.\n\n2. Governing Law\n\nThe law of Scotland applies.\n"

    passages = read_text(text.replace("\n", "\r").encode()).passages

    assert passages == read_text(text.encode()).passages
    assert [passage.section for passage in passages] == ["1. Fees", "2. Governing Law"]


def test_a_long_document_has_longer_passages_than_a_short_one():
    sentence = "The Supplier shall keep a record of each delivery. "
    short, long = (read_text((sentence * count).encode()).passages[0].text for count in (100, 1000))

    assert len(short) < len(long) < 650
