"""Passwords, attachments, damage and limits."""

import json
import random
import re

import pytest
from click.testing import CliRunner
from pypdf.generic import DictionaryObject, NameObject, StreamObject, TextStringObject

from pipeline.cli import main
from pipeline.reading import limits
from pipeline.reading.pdf import read_pdf
from tests.reading.pdf.building import edited, pdf, read, sentences
from tests.reading.samples import kinds, passage_with, texts

CIPHERS = ["RC4-40", "RC4-128", "AES-128", "AES-256"]


def locked(password, cipher="AES-256"):
    return edited(pdf("Rent is due monthly."), lambda w: w.encrypt(password, "owner", algorithm=cipher))


@pytest.mark.parametrize("cipher", CIPHERS)
def test_an_owner_password_is_no_obstacle(cipher):
    reading = read(locked("", cipher))

    assert (texts(reading), reading.status, reading.uploadable) == (["Rent is due monthly."], "read", False)


@pytest.mark.parametrize("cipher", CIPHERS)
def test_a_user_password_is_needed_and_any_of_those_given_may_be_it(cipher):
    data = locked("grüne Tür", cipher)

    assert kinds(read(data)) == kinds(read(data, "wrong")) == ["locked"]
    assert "CITEBATCH_PASSWORDS" in read(data).gaps[0].action
    opened = read(data, "wrong", "grüne Tür")
    assert (texts(opened), opened.status) == (["Rent is due monthly."], "read")


def test_passwords_come_from_the_environment(tmp_path):
    (tmp_path / "lease.pdf").write_bytes(locked("second"))

    result = CliRunner().invoke(
        main, ["read", str(tmp_path / "lease.pdf"), "--json"], env={"CITEBATCH_PASSWORDS": "first\nsecond"}
    )

    assert json.loads(result.stdout)["passages"][0]["text"] == "Rent is due monthly."


def test_the_files_of_a_portfolio_are_read_under_their_names_and_a_locked_one_is_a_gap():
    def attach(writer):
        writer.root_object[NameObject("/Collection")] = DictionaryObject()
        writer.add_attachment("annex é.pdf", pdf("A cover.", "Data stays in Norway."))
        writer.add_attachment("notes.txt", b"Prices exclude tax.")
        writer.add_attachment("lease.pdf", locked("secret"))

    reading = read(edited(pdf("Open this portfolio in a reader."), attach))

    found = passage_with(reading, "Data stays in Norway.")
    assert (found.attachment, found.page) == ("annex é.pdf", 2)
    assert passage_with(reading, "Prices exclude tax.").attachment == "notes.txt"
    assert (reading.status, kinds(reading), reading.uploadable) == ("partial", ["locked"], False)
    assert "lease.pdf" in reading.gaps[0].detail


def test_a_file_pinned_to_a_page_is_read():
    def pin(writer):
        content = StreamObject()
        content.set_data(b"The side letter waives the fee.")
        stored = DictionaryObject({NameObject("/F"): writer._add_object(content)})
        file = DictionaryObject({NameObject("/F"): TextStringObject("letter.txt"), NameObject("/EF"): stored})
        writer.add_annotation(0, {"/Subtype": "/FileAttachment", "/Rect": [9, 9, 30, 30]})[NameObject("/FS")] = file

    assert passage_with(read(edited(pdf("See the clip."), pin)), "waives the fee").attachment == "letter.txt"


@pytest.mark.parametrize("harm", ["overwritten", "cut short", "missing"])
def test_a_damaged_page_is_a_gap_and_the_others_are_read(harm):
    def damage(writer):
        page = writer.pages[1]
        page.compress_content_streams()
        stream = page["/Contents"].get_object()
        half = stream._data[: len(stream._data) // 2]
        stream._data = half if harm == "cut short" else half + bytes(len(half))
        if harm == "missing":
            page[NameObject("/Contents")] = type(page.indirect_reference)(999, 0, writer)

    reading = read(edited(pdf("The first page.", " ".join(sentences(30)), "The last page."), damage))

    assert [(gap.kind, gap.pages) for gap in reading.gaps] == [("damaged", (2,))]
    assert (reading.pages_read, reading.pages_total, passage_with(reading, "The last page.").page) == (2, 3, 3)


@pytest.mark.parametrize(
    ("data", "kind", "cause"),
    [
        (b"", "empty", "empty"),
        (pdf("Words.")[:300], "damaged", "cut off"),
        (b"<!DOCTYPE html><title>Sign in</title>", "not_pdf", "web page"),
        (b"plain words", "not_pdf", "not a PDF"),
    ],
    ids=["empty", "cut off", "web page", "text"],
)
def test_a_file_that_does_not_open_says_why(data, kind, cause):
    [gap] = read_pdf(data).gaps

    assert gap.kind == kind
    assert cause in gap.detail


@pytest.mark.parametrize("seed", range(20))
def test_a_page_is_never_lost_in_silence_when_its_bytes_are_overwritten(seed):
    said = [" ".join(sentences(12, page)) for page in range(3)]
    data = bytearray(pdf(*said))
    pick = random.Random(seed)
    stream = pick.choice(list(re.finditer(rb"(?s)>>\nstream\n(.*?)endstream", data)))
    at = pick.randrange(stream.start(1), stream.end(1) - 12)
    data[at : at + 12] = bytes(12)

    reading = read(bytes(data))

    assert reading.gaps or " ".join(texts(reading)) == " ".join(said)


def test_too_many_pages_are_refused_with_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "PAGES", 2)

    assert read(pdf("One.", "Two.")).status == "read"
    [gap] = read(pdf("One.", "Two.", "Three.")).gaps
    assert (gap.kind, gap.detail) == ("too_large", "It has 3 pages; the limit is 2.")
