import gzip
import io
import struct
import tarfile
import tracemalloc
import zlib

import docx
import openpyxl
import py7zr
import pytest

from pipeline.domain.documents import PageImage, Passage, Reading
from pipeline.reading import limits, ocr
from pipeline.reading.files import read_content
from tests.reading.samples import build_image, extract_zip, kinds, passage_with, pdf_of, save_to_bytes, texts, zipped


def test_each_passage_names_its_file_and_a_bad_file_is_a_gap_of_the_archive():
    inner = zipped({"terms.pdf": pdf_of("Cover sheet.", "Notice is ninety days.")})
    files = {"a/": b"", "a/n.txt": "Same words.", "b\\n.txt": "Same words.", "more.zip": inner}
    files |= {"price.pdf": pdf_of("Secret.", password="x"), "__MACOSX/a/._n.txt": b"\0"}
    reading = read_content("pack.zip", zipped(files))
    assert [passage.attachment for passage in reading.passages[:2]] == ["a/n.txt", "b/n.txt"]
    notice = passage_with(reading, "ninety")
    assert (notice.attachment, notice.page) == ("more.zip/terms.pdf", 2)
    assert (reading.status, kinds(reading), reading.pages_total) == ("partial", ["locked"], None)
    assert reading.gaps[0].detail.startswith("price.pdf: ")
    text = "\n".join(texts(reading))
    assert [text[passage.start : passage.end] for passage in reading.passages] == texts(reading)


def test_one_corrupt_member_leaves_the_others():
    data = bytearray(zipped({"a.txt": "First file of the pack.", "b.txt": "Second file."}))
    data[40] ^= 0xFF
    reading = read_content("pack.zip", bytes(data))
    assert (texts(reading), kinds(reading)) == (["Second file."], ["damaged"])


@pytest.mark.parametrize(
    ("name", "shell", "part"),
    [
        ("a.zip", zipped({}), "a.txt"),
        ("a.docx", save_to_bytes(docx.Document()), "word/document.xml"),
        ("a.xlsx", save_to_bytes(openpyxl.Workbook()), "xl/worksheets/sheet1.xml"),
    ],
    ids=["zip", "docx", "xlsx"],
)
def test_a_bomb_is_refused_without_being_unpacked(name, shell, part):
    bomb = zipped({**extract_zip(shell), part: b" " * 30_000_000})
    read_content(name, shell)  # so that imports are not counted
    tracemalloc.start()
    reading = read_content(name, bomb)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert kinds(reading) == ["too_large"]
    assert peak < 3_000_000


def test_a_member_that_lies_about_its_size_is_damaged():
    bomb = zipped({"a.txt": b"a" * 5_000_000}).replace(struct.pack("<I", 5_000_000), struct.pack("<I", 100))
    assert kinds(read_content("a.zip", bomb)) == ["damaged"]


def test_small_bombs_share_one_allowance():
    small = zipped({"a.bin": bytes(6_000_000)})
    reading = read_content("a.zip", zipped({f"{number}.zip": small for number in range(50)}))
    assert "too_large" in kinds(reading)
    assert len(reading.gaps) < 5


def test_nesting_is_read_to_the_limit_and_refused_past_it():
    data = zipped({"a.txt": "The innermost words."})
    for _ in range(limits.MAX_NESTING_DEPTH - 1):
        data = zipped({"a.zip": data})
    assert texts(read_content("a.zip", data)) == ["The innermost words."]
    assert kinds(read_content("a.zip", zipped({"a.zip": data}))) == ["too_large"]


def test_too_many_files_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_INNER_FILE_COUNT", 3)
    assert kinds(read_content("a.zip", zipped({f"{number}.txt": "x" for number in range(4)}))) == ["too_large"]


def encrypted_zip(name, content, password):
    """The format's original cipher, which Python reads but does not write."""
    keys = [0x12345678, 0x23456789, 0x34567890]

    def step(key, byte):
        return zlib.crc32(bytes([byte]), key ^ 0xFFFFFFFF) ^ 0xFFFFFFFF

    def absorb(byte):
        keys[0] = step(keys[0], byte)
        keys[1] = ((keys[1] + (keys[0] & 0xFF)) * 134775813 + 1) & 0xFFFFFFFF
        keys[2] = step(keys[2], keys[1] >> 24)

    for byte in password:
        absorb(byte)
    check, body = zlib.crc32(content), bytearray()
    for byte in bytes(11) + bytes([check >> 24]) + content:
        body.append(byte ^ (((keys[2] | 2) * ((keys[2] | 2) ^ 1)) >> 8) & 0xFF)
        absorb(byte)
    fields = struct.pack("<5H3I2H", 20, 1, 0, 0, 33, check, len(body), len(content), len(name), 0)
    member = b"PK\3\4" + fields + name + body
    directory = b"PK\1\2\x14\0" + fields + bytes(14) + name
    return member + directory + b"PK\5\6" + struct.pack("<4H2IH", 0, 0, 1, 1, len(directory), len(member), 0)


def test_a_locked_archive_opens_with_one_of_the_passwords():
    data = encrypted_zip(b"a.txt", b"Fees are due monthly.", b"heron")
    assert kinds(read_content("a.zip", data)) == kinds(read_content("a.zip", data, ["wrong"])) == ["locked"]
    assert texts(read_content("a.zip", data, ["wrong", "heron"])) == ["Fees are due monthly."]


def build_tar(files, compression="gz"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def build_seven_zip(files, **options):
    buffer = io.BytesIO()
    with py7zr.SevenZipFile(buffer, "w", **options) as archive:
        for name, content in files.items():
            archive.writestr(content, name)
    return buffer.getvalue()


FILES = {"a/terms.txt": b"Fees are fixed.", "a/.DS_Store": b"x", "b.txt": b"Notice is ninety days."}


@pytest.mark.parametrize("extension", ["7z", "tar.", "tar.gz", "tar.bz2", "tar.xz"])
def test_members_of_7z_and_tar_archives_are_read(extension):
    data = build_seven_zip(FILES) if extension == "7z" else build_tar(FILES, extension[4:])
    reading = read_content(f"a.{extension}".rstrip("."), data)
    assert ([passage.attachment for passage in reading.passages], reading.gaps) == (["a/terms.txt", "b.txt"], ())
    assert "damaged" in kinds(read_content(f"a.{extension}".rstrip("."), data[: min(len(data) // 2, 1024)]))


def test_a_single_compressed_file_is_read_under_its_own_name():
    [passage] = read_content("fees.csv.gz", gzip.compress(b"Setup;900")).passages
    assert (passage.text, passage.attachment) == ("Setup | 900", "fees.csv")


@pytest.mark.parametrize("build", [build_tar, build_seven_zip])
def test_7z_and_tar_archives_have_the_same_size_limit(build, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 100_000)
    assert kinds(read_content("a", build({"a.txt": b"a" * 200_000}))) == ["too_large"]


@pytest.mark.parametrize("header_encryption", [False, True])
def test_an_encrypted_7z_opens_with_one_of_the_passwords(header_encryption):
    data = build_seven_zip(FILES, password="heron", header_encryption=header_encryption)
    assert kinds(read_content("a.7z", data)) == ["locked"]
    assert texts(read_content("a.7z", data, ["wrong", "heron"]))[0] == "Fees are fixed."


def test_page_images_keep_their_attachment_name_and_page(monkeypatch):
    passage = Passage("Ticked", 0, 6, 1, 1, ocr=True, layout_uncertain=True)
    scan = Reading(passages=[passage], pages_total=1, page_images=(PageImage(1, None, 9, 9, "image/png", ""),))
    monkeypatch.setattr(ocr, "read_image", lambda data: scan)
    reading = read_content(
        "a.zip", zipped({"inner.zip": zipped({f"{index}.png": build_image() for index in range(10)})})
    )
    locations = [(passage.attachment, passage.page) for passage in reading.passages if passage.layout_uncertain]
    assert locations == [(f"inner.zip/{index}.png", 1) for index in range(10)]
    assert [(image.attachment, image.page) for image in reading.page_images] == locations[:8]
