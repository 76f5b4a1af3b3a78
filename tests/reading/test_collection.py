import hashlib
import os
import subprocess
import sys

import orjson
import pytest

from pipeline.errors import UsageError
from pipeline.reading.collection import list_directories, list_files
from pipeline.reading.files import is_ignored, read_file
from pipeline.storage.locations import compute_sha256, read_bytes


def create_files(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("Some words.")


def names(documents, exclude=()):
    return [file.name for file in list_files(str(documents), [str(place) for place in exclude])]


def get_gap(file):
    sha256, reading = read_file(file)
    assert sha256 is None
    [gap] = reading.summary.gaps
    return gap


def test_a_folder_is_listed_recursively_in_order_without_litter(tmp_path):
    create_files(tmp_path, "b.pdf", "a/z.txt", "a/deep/y.TXT", ".hidden terms.pdf")
    create_files(tmp_path, "~$terms.docx", "a/.DS_Store", "a/Thumbs.db", "__MACOSX/x.pdf", "._b.pdf", ".git/config")
    assert names(tmp_path) == [".hidden terms.pdf", "a/deep/y.TXT", "a/z.txt", "b.pdf"]


@pytest.mark.parametrize("name", ["~draft.docx", "desktop.ini.pdf", "git.pdf", ".terms.pdf.icloud", "thumbs/a.pdf"])
def test_a_name_that_only_resembles_litter_is_kept(name):
    assert not is_ignored(name)


def test_one_file_is_a_collection(tmp_path):
    create_files(tmp_path, "a.txt", "b.txt")
    assert names(tmp_path / "a.txt") == ["a.txt"]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("*.pdf", ["A.PDF"]),
        ("**/*.pdf", ["A.PDF", "v1/c.pdf", "v2/deep/d.pdf"]),
        ("v?/*.pdf", ["v1/c.pdf"]),
        ("v*", ["v1/c.pdf", "v2/deep/d.pdf"]),
        ("v2/**", ["deep/d.pdf"]),
        ("", ["A.PDF", "b.txt", "v1/c.pdf", "v2/deep/d.pdf"]),
    ],
)
def test_globs_ignore_case_and_take_real_brackets_as_they_are(tmp_path, pattern, expected):
    root = tmp_path / "Deals [2025]"
    create_files(root, "A.PDF", "b.txt", "v1/c.pdf", "v2/deep/d.pdf")
    assert names(root / pattern) == expected


@pytest.mark.parametrize("documents", ["missing", "missing/*.pdf"])
def test_a_missing_folder_is_named(tmp_path, documents):
    with pytest.raises(UsageError, match="missing"):
        names(tmp_path / documents)


def test_this_and_other_jobs_output_and_state_are_never_documents(tmp_path):
    create_files(tmp_path, "job.toml", "out/report.md", "outline.txt", "old/latest.json", "old/runs/1/report.md")
    create_files(tmp_path, ".citebatch/job/lock", "state/ledger.sqlite", "vendor/latest.json", "vendor2/runs/a.txt")
    (tmp_path / "shortcut.md").symlink_to(tmp_path / "out/report.md")
    listed = names(tmp_path, [tmp_path / "job.toml", tmp_path / "out", "s3://bucket/out"])
    assert listed == ["outline.txt", "vendor/latest.json", "vendor2/runs/a.txt"]
    with pytest.raises(UsageError, match="output or state"):
        names(tmp_path / "out", [tmp_path / "out"])


def test_links_are_followed_but_not_in_circles(tmp_path):
    create_files(tmp_path, "documents/a/x.txt", "elsewhere/y.txt", "secret.txt")
    root = tmp_path / "documents"
    (root / "b").symlink_to(tmp_path / "elsewhere")
    (root / "a/up").symlink_to(tmp_path)
    (tmp_path / "elsewhere/back").symlink_to(root)
    assert names(root) == ["a/x.txt", "b/y.txt"]


def test_broken_links_and_pipes_become_gaps_without_blocking(tmp_path):
    (tmp_path / "broken.pdf").symlink_to(tmp_path / "gone")
    (tmp_path / "itself.pdf").symlink_to(tmp_path / "itself.pdf")
    os.mkfifo(tmp_path / "pipe.txt")
    found = {file.name: get_gap(file).kind for file in list_files(str(tmp_path), [])}
    assert found == dict.fromkeys(["broken.pdf", "itself.pdf", "pipe.txt"], "inaccessible")


def test_a_folder_that_cannot_be_listed_becomes_a_gap(tmp_path, monkeypatch):
    create_files(tmp_path, "open/a.pdf", "shut/b.pdf")
    list_directory = os.listdir

    def refuse(path):  # permissions would not stop a test that runs as root
        if str(path).endswith("shut"):
            raise PermissionError(13, "Permission denied")
        return list_directory(path)

    monkeypatch.setattr(os, "listdir", refuse)
    _, shut = list_files(str(tmp_path / "**/*.pdf"), [])
    assert shut.name == "shut/*"
    assert get_gap(shut).kind == "inaccessible"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_utf8_can_be_stored_and_read(tmp_path):
    create_files(tmp_path, os.fsdecode(b"caf\xe9 100%.txt"))
    [file] = list_files(str(tmp_path), [])
    name, location, _ = orjson.loads(orjson.dumps(tuple(file)))
    assert name == "caf\\xe9 100%.txt"
    assert read_bytes(location) == b"Some words."
    assert compute_sha256(location) == hashlib.sha256(b"Some words.").hexdigest()


def test_an_edit_that_keeps_size_and_date_still_changes_the_stamp(tmp_path):
    create_files(tmp_path, "a.txt")
    path = tmp_path / "a.txt"
    [before], status = list_files(str(tmp_path), []), path.stat()
    assert list(list_files(str(tmp_path), [])) == [before]
    while path.stat().st_ctime_ns == status.st_ctime_ns:  # the kernel's clock moves in steps
        path.write_text("Same length")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert next(list_files(str(tmp_path), [])).stamp != before.stamp


def test_listing_a_local_folder_imports_no_parser_or_file_system(tmp_path):
    create_files(tmp_path, "a.txt")
    program = (
        "import sys, pipeline.reading.files, pipeline.reading.collection as c; list(c.list_files(sys.argv[1], []));"
        "print({'fsspec', 'lxml', 'chardet', 'pypdfium2', 'numpy', 'distributed'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, tmp_path], text=True) == "set()\n"


def test_explicit_paths_are_named_relative_to_their_common_directory(tmp_path):
    for name in ("a/one.txt", "a/skipped.txt", "b/two.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("Text.")
    files = list_files(str(tmp_path), [], [str(tmp_path / "b"), str(tmp_path / "a" / "one.txt")])
    assert [file.name for file in files] == ["a/one.txt", "b/two.txt"]


@pytest.mark.parametrize("scheme", ["", "local://"])
def test_top_level_directories_include_empty_ones_but_not_ignored_or_excluded_ones(tmp_path, scheme):
    for name in ("empty", "filled/inner", ".git", "output"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "file.txt").write_text("Text.")
    assert list_directories(f"{scheme}{tmp_path}", [f"{scheme}{tmp_path / 'output'}"]) == ["empty", "filled"]
