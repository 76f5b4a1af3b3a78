import re
from datetime import timedelta

from pipeline.config.loading import load_job
from pipeline.config.metadata import match_metadata
from pipeline.config.template import write_starter
from tests.config.files import refusal, write


def test_the_starter_is_a_job_with_a_document(tmp_path):
    written = write_starter(tmp_path / "new/review")
    job = load_job(tmp_path / "new/review")
    assert [path.name for path in written] == ["job.toml", "questions.csv", "sample-agreement.txt"]
    assert job.documents == str(written[-1].parent)
    assert len({question.type for question in job.questions}) == 6


def test_every_commented_key_works_once_uncommented(tmp_path):
    path = write_starter(tmp_path)[0]
    write(tmp_path / "metadata.csv", "document\n")
    write(path, re.sub(r'(?m)^# (\w+ = |""")', r"\1", path.read_text(encoding="utf-8")))
    assert load_job(path).due == timedelta(hours=30)


def test_contract_review_template_gives_every_document_a_type(tmp_path):
    paths = write_starter(tmp_path, "contract-review")
    documents = [path for path in paths if path.suffix == ".md"]
    names = [path.relative_to(tmp_path / "documents").as_posix() for path in documents]
    matched, unmatched = match_metadata(load_job(tmp_path), names)
    assert (set(matched), unmatched) == (set(names), [])
    assert {entry.type for entry in matched.values()} == {"commercial", "employment", "lease", "nda"}
    assert all("An invented example" in path.read_text(encoding="utf-8") for path in documents)


def test_unknown_template_is_rejected(tmp_path):
    assert "starter, contract-review" in refusal(write_starter, tmp_path, "..")


def test_nothing_is_overwritten_and_no_sample_joins_real_documents(tmp_path):
    mine = [write(tmp_path / "questions.csv", "mine"), write(tmp_path / "documents/real.txt", "mine")]
    assert write_starter(tmp_path) == [tmp_path / "job.toml"]
    assert write_starter(tmp_path) == []
    assert [path.read_text() for path in mine] == ["mine", "mine"]


def test_a_file_in_place_of_the_folder_is_refused(tmp_path):
    assert "Cannot write a job" in refusal(write_starter, write(tmp_path / "taken", ""))
