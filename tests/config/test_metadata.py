import unicodedata

import pytest

from pipeline.config.metadata import match_metadata
from pipeline.domain.job import DocumentMetadata
from tests.config.files import job_with, refusal, write

DECOMPOSED = unicodedata.normalize("NFD", "Müller/Report.pdf")
NAMES = ["acme/msa.pdf", "acme/dpa.pdf", "beta/msa.pdf", DECOMPOSED]


def job_with_metadata(directory, text):
    write(directory / "m.csv", text)
    return job_with(directory, 'metadata = "m.csv"')


def dates_of(directory, *dates):
    rows = "".join(f"{number}.pdf;{date}\n" for number, date in enumerate(dates))
    return [entry.date for entry in job_with_metadata(directory, "document;date\n" + rows).metadata.values()]


def test_a_file_may_be_in_several_subjects(tmp_path):
    text = "Document,URL,Date,Type,Subject,Owner\na.pdf,https://example.com/a,5 March 2024,DPA,Acme|Beta,Legal\n"
    job = job_with_metadata(tmp_path, text + "a.pdf,,,,Gamma,Risk\nb.pdf,,,,ACME,\n")
    assert job.metadata["a.pdf"] == DocumentMetadata(
        url="https://example.com/a",
        date="2024-03-05",
        type="DPA",
        subjects=("Acme", "Beta", "Gamma"),
        extra={"Owner": "Legal|Risk"},
    )
    assert job.metadata["b.pdf"].subjects == ("Acme",)
    assert tmp_path / "m.csv" in job.own_files


def test_an_invisible_difference_does_not_change_what_the_model_sees(tmp_path):
    assert job_with_metadata(tmp_path, "document,type\na.pdf,side\xa0letter\n").metadata["a.pdf"].type == "side letter"


def test_one_plain_date_settles_the_order_of_its_column(tmp_path):
    assert dates_of(tmp_path, "01/02/2024", "25/03/2024", "") == ["2024-02-01", "2024-03-25", None]
    assert dates_of(tmp_path, "1/2/24", "3/25/24") == ["2024-01-02", "2024-03-25"]


def test_a_date_that_lost_its_format_in_a_spreadsheet_is_still_that_date(tmp_path):
    assert dates_of(tmp_path, "45614", "45614.75", "45351,5") == ["2024-11-18", "2024-11-18", "2024-02-29"]


@pytest.mark.parametrize(
    ("dates", "cause"),
    [
        (["01/02/2024"], 'line 2: the date "01/02/2024" may be 2024-02-01 or 2024-01-02'),
        (["01/02/2024", "2024-03-25", "25 March 2024", "03/03/2024"], "no other date in the column settles it"),
        (["01/02/2024", "25/03/2024", "03/25/2024"], "both orders"),
        (["March 2024"], "not a whole date"),
        (["2024"], "not a whole date"),
        (["202403"], "not a whole date"),
    ],
)
def test_a_date_is_never_guessed(tmp_path, dates, cause):
    assert cause in refusal(dates_of, tmp_path, *dates)


def test_rows_that_disagree_about_a_file_are_refused(tmp_path):
    assert "line 3" in refusal(job_with_metadata, tmp_path, "document,type\na.pdf,DPA\na.pdf,NDA\n")


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("acme\\msa.pdf", "acme/msa.pdf"),
        ("./ACME/MSA.PDF", "acme/msa.pdf"),
        ("dpa.pdf", "acme/dpa.pdf"),
        ("dpa", "acme/dpa.pdf"),
        ("müller/report.pdf", DECOMPOSED),
        ("C:\\Reviews\\docs\\beta\\msa.pdf", "beta/msa.pdf"),
    ],
)
def test_a_row_finds_its_file_however_the_path_is_written(tmp_path, written, name):
    job = job_with_metadata(tmp_path, f"document,type\n{written},NDA\n")
    assert match_metadata(job, NAMES) == ({name: DocumentMetadata(type="NDA")}, [])


def test_a_row_for_another_folders_file_matches_nothing(tmp_path):
    job = job_with_metadata(tmp_path, "document,type\ngamma/dpa.pdf,NDA\n")
    assert match_metadata(job, NAMES) == ({}, ["gamma/dpa.pdf"])


def test_a_name_that_fits_two_files_is_refused(tmp_path):
    job = job_with_metadata(tmp_path, "document,type\nmsa.pdf,NDA\n")
    assert "acme/msa.pdf, beta/msa.pdf" in refusal(match_metadata, job, NAMES)


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("acme/*", ["acme/dpa.pdf", "acme/msa.pdf"]),
        ("ACME\\**", ["acme/2024 [old]/msa.pdf", "acme/dpa.pdf", "acme/msa.pdf"]),
        ("ms?.*", ["acme/2024 [old]/msa.pdf", "acme/msa.pdf", "beta/msa.pdf"]),
        ("*/2024 [old]/*", ["acme/2024 [old]/msa.pdf"]),
        ("docs/beta/*.pdf", ["beta/msa.pdf"]),
        ("müller/*", [DECOMPOSED]),
        ("*.docx", []),
    ],
)
def test_glob_matches_documents(tmp_path, pattern, names):
    job = job_with_metadata(tmp_path, f"document,type\n{pattern},NDA\n")
    matched, unmatched = match_metadata(job, [*NAMES, "acme/2024 [old]/msa.pdf"])
    assert (sorted(matched), unmatched) == (names, [] if names else [pattern])


def test_most_specific_row_wins_each_cell(tmp_path):
    rows = "document,type,tier\nacme/dpa.pdf,DPA,\nacme/*,,1\n*,contract,3\n"
    matched, _ = match_metadata(job_with_metadata(tmp_path, rows), NAMES[:3])
    assert {name: (entry.type, entry.extra["tier"]) for name, entry in matched.items()} == {
        "acme/dpa.pdf": ("DPA", "1"),
        "acme/msa.pdf": ("contract", "1"),
        "beta/msa.pdf": ("contract", "3"),
    }


def test_equally_specific_globs_must_agree(tmp_path):
    job = job_with_metadata(tmp_path, "document,type\nacme/*,NDA\nmsa.*,MSA\n")
    assert "acme/msa.pdf" in refusal(match_metadata, job, NAMES)
