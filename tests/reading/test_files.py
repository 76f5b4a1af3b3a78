import hashlib
import io
from email.message import EmailMessage

import docx
import openpyxl
import pptx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msoffcrypto.format.ooxml import OOXMLFile

from pipeline.domain.documents import Passages, SourceFile, pack
from pipeline.reading.files import failed_reading, read_content, read_file, reader_signature
from pipeline.storage.locations import MAX_FILE_BYTES
from pipeline.workers import WorkerFailure, open_workers
from tests.reading.samples import build_image, extract_zip, kinds, pdf_of, save_to_bytes, texts, zipped

LOGIN = b"\n<!-- gateway -->\n<!DOCTYPE html><html><body>Sign in to continue.</body></html>"


def build_letter(text="Fees are due monthly."):
    document = docx.Document()
    document.add_paragraph(text)
    return save_to_bytes(document)


def write_source_file(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    return SourceFile(name, str(tmp_path / name), "")


@pytest.mark.parametrize("name", ["terms.DOCX", "terms.doc", "terms.pdf", "terms.txt", "terms", "Terms v1.2"])
def test_content_decides_the_format_where_the_extension_lies(name):
    assert texts(read_content(name, build_letter())) == ["Fees are due monthly."]
    assert texts(read_content(name, pdf_of("Fees are due monthly."))) == ["Fees are due monthly."]


@pytest.mark.parametrize(
    ("name", "content", "kind", "words"),
    [
        ("a.docx", b"", "empty", "empty"),
        ("a.txt", b" \r\n", "empty", "no text"),
        ("a.docx", build_letter(""), "empty", "No text"),
        ("a.zip", zipped({".DS_Store": b"x"}), "empty", "No text"),
        ("a.docx", build_letter()[:5000], "damaged", "cut off"),
        ("a.xlsx", b"Access denied", "damaged", "named as a workbook"),
        ("a.pdf", LOGIN, "web_page", "not a PDF"),
        ("a.xlsx", LOGIN, "web_page", "not a workbook"),
        ("a.csv", LOGIN, "web_page", "not a table"),
        ("a.rar", b"Rar!\x1a\x07", "unsupported", "Unpack"),
        ("a.7z", b"7z\xbc\xaf", "damaged", "named as an archive"),
        ("a.gdoc", b'{"doc_id": "1"}', "unsupported", "Download"),
        ("a.mp4", b"\0\0\0 ftypisom", "unsupported", ".mp4"),
        ("a.pages", zipped({"Index/Document.iwa": b"x", "preview.txt": b"x"}), "unsupported", "not read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_read_says_why_and_what_to_do(name, content, kind, words):
    reading = read_content(name, content)
    [gap] = reading.gaps
    assert (reading.status, gap.kind) == ("unreadable", kind)
    assert words in f"{gap.detail} {gap.action}"
    assert gap.action


def test_a_locked_office_file_opens_with_one_of_the_passwords(tmp_path, monkeypatch):
    locked = io.BytesIO()
    OOXMLFile(io.BytesIO(build_letter())).encrypt("otter 19", locked)
    file = write_source_file(tmp_path, "terms.docx", locked.getvalue())
    monkeypatch.delenv("CITEBATCH_PASSWORDS", raising=False)
    assert kinds(read_file(file)[1].summary) == ["locked"]
    monkeypatch.setenv("CITEBATCH_PASSWORDS", "wrong\r\notter 19\n")
    sha256, reading = read_file(file)
    assert Passages(reading.passages).texts == ["Fees are due monthly."]
    assert sha256 == hashlib.sha256(locked.getvalue()).hexdigest()


def test_the_signature_follows_the_passwords_without_showing_them(monkeypatch):
    signatures = []
    for passwords in ("", "heron\notter", "otter\nheron\n", "heron"):
        monkeypatch.setenv("CITEBATCH_PASSWORDS", passwords)
        signatures.append(reader_signature())
    assert signatures[1] == signatures[2]
    assert len(set(signatures)) == 3
    assert "heron" not in "".join(signatures)


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path):
    file = write_source_file(tmp_path, "huge.pdf", b"")
    with (tmp_path / "huge.pdf").open("wb") as sparse:
        sparse.truncate(MAX_FILE_BYTES * 2)
    [gap] = read_file(file)[1].summary.gaps
    assert (gap.kind, gap.detail) == ("too_large", "The file has 2,000 MB; the limit is 1,000 MB.")


def test_a_failed_worker_is_a_gap_with_its_cause():
    summary = failed_reading(WorkerFailure("timeout", "it made no progress for 300 seconds")).summary
    assert (summary.status, kinds(summary)) == ("unreadable", ["timeout"])
    assert "300 seconds" in summary.gaps[0].detail


def test_ocr_fits_in_a_workers_limits_and_a_wordless_picture_is_a_gap_only_on_its_own(tmp_path, monkeypatch):
    monkeypatch.setenv("CITEBATCH_WORKERS", "1")
    archive = zipped({"scan.png": build_image("The deposit is returned in ten days."), "logo.png": build_image()})
    files = [write_source_file(tmp_path, "a.zip", archive), write_source_file(tmp_path, "blank.png", build_image())]
    with open_workers(None) as workers:
        inside, alone = (reading for _, (_, reading) in workers.map(read_file, files))
    [passage] = Passages(inside.passages)
    assert (passage.text, passage.ocr, passage.page) == ("The deposit is returned in ten days.", True, None)
    assert inside.summary.status == "read"
    assert inside.summary.notes[0].startswith("logo.png: ")
    assert kinds(alone.summary) == ["empty"]


def build_intact_files():
    book, deck, message = openpyxl.Workbook(), pptx.Presentation(), EmailMessage()
    book.active.append(["Question", 0.5])
    deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = "Title"
    message["Subject"] = "Café"
    message.set_content("<table><tr><td>a<td>b</table>", subtype="html")
    message.add_attachment(b"a;b\n1;2", "text", "csv", filename="é.csv")
    message.set_boundary("fixed")
    return {
        "a.docx": build_letter(),
        "a.xlsx": save_to_bytes(book),
        "a.pptx": save_to_bytes(deck),
        "a.eml": message.as_bytes(),
    }


INTACT = build_intact_files()


@settings(max_examples=60)
@given(st.sampled_from(sorted(INTACT)), st.floats(0, 1), st.binary(max_size=8), st.integers(0, 40), st.integers(0, 99))
def test_no_damage_makes_the_reader_raise_or_pass_off_nothing_as_read(name, where, inserted, removed, which):
    def damage(data):
        at = int(where * len(data))
        return data[:at] + inserted + data[at + removed :]

    if name == "a.eml" or which % 3 == 0:
        data = damage(INTACT[name])
    else:
        parts = extract_zip(INTACT[name])
        part = sorted(parts)[which % len(parts)]
        data = zipped({**parts, part: damage(parts[part])})
    summary = pack(read_content(name, data)).summary
    assert summary.passage_count or summary.gaps
