import dataclasses
import os
import subprocess
import sys
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.config.keys import DERIVED_FIELDS, JobKeys
from pipeline.config.loading import load_job
from pipeline.domain.job import Job, Price, Thresholds
from pipeline.errors import UsageError
from pipeline.reading.collection import list_files
from tests.config.files import QUESTION, job_with, refusal, write, write_workbook


def test_a_minimal_job_gets_absolute_paths_beside_its_file(tmp_path, monkeypatch):
    write(tmp_path / "jobs/job.toml", f'documents = "../docs"\n{QUESTION}')
    monkeypatch.chdir(tmp_path)
    job = load_job("jobs")
    assert (job.name, job.documents) == ("job", str(tmp_path / "docs"))
    assert (job.output, job.state) == (str(tmp_path / "jobs/reports/job"), tmp_path / "jobs/.citebatch/job")
    assert job.own_files == (tmp_path / "jobs/job.toml",)


def test_every_setting_has_a_key():
    assert {field.name for field in dataclasses.fields(Job)} - DERIVED_FIELDS == set(JobKeys.model_fields)


def test_keys_reach_the_job(tmp_path):
    job = job_with(
        tmp_path,
        """
        subject = "Folder"
        send_as = "search results"
        check = false
        daily_budget_usd = 0
        every = "1h30m"
        min_coverage = "95%"
        examples = "last-year"
        output = "s3://bucket/reports"
        timezone = "europe/paris"
        thresholds = { accuracy = "38/40", answered = 1 }
        [prices."my-model"]
        input = 3
        output = 15.5
        """,
    )
    assert (job.subject, job.send_as, job.check, job.daily_budget_usd) == ("folder", "search_results", False, 0)
    assert (job.every, job.min_coverage, job.timezone) == (timedelta(minutes=90), 0.95, ZoneInfo("Europe/Paris"))
    assert (job.examples, job.output) == (tmp_path / "last-year", "s3://bucket/reports")
    assert job.thresholds == Thresholds(accuracy=0.95, answered=1)
    assert job.prices == {"my-model": Price(input=3, output=15.5)}


def test_the_command_line_overrides_the_file_and_is_blamed_for_its_own_faults(tmp_path):
    job = job_with(tmp_path, 'engine = "claude"\ndue = "30h"', engine="local", due="2h")
    assert (job.engine, job.due) == ("local", timedelta(hours=2))
    assert refusal(job_with, tmp_path, due="soon").startswith('--due: due = "soon" is not valid')


@pytest.mark.parametrize(
    ("written", "due"),
    [
        ('"30 hours"', timedelta(hours=30)),
        ('"7:00"', time(7)),
        ('"12:30 AM"', time(0, 30)),
        ('"7pm"', time(19)),
        ("07:00:00", time(7)),
        ('"2030-01-15 07:00"', datetime(2030, 1, 15, 12, tzinfo=UTC)),
        ("2030-07-15T07:00:00", datetime(2030, 7, 15, 11, tzinfo=UTC)),
        ("2030-07-15T07:00:00+02:00", datetime(2030, 7, 15, 5, tzinfo=UTC)),
        ('"2030-07-15 07:00 UTC"', datetime(2030, 7, 15, 7, tzinfo=UTC)),
    ],
)
def test_due_is_a_span_a_time_of_day_or_a_moment_in_the_jobs_zone(tmp_path, written, due):
    assert job_with(tmp_path, f'timezone = "America/New_York"\ndue = {written}').due == due


def test_hours_before_a_due_moment_are_real_hours_across_a_clock_change(tmp_path):
    due = job_with(tmp_path, 'timezone = "America/New_York"\ndue = "2030-03-10 07:00"').due
    assert (due - timedelta(hours=10)).timestamp() == due.timestamp() - 36_000


def test_the_default_zone_is_the_machines_and_loading_imports_nothing_heavy(tmp_path):
    job = job_with(tmp_path)
    script = f"import sys, pipeline.config.loading as j; print(j.load_job({str(job.path)!r}).timezone, *sys.modules)"
    printed = subprocess.check_output(
        [sys.executable, "-c", script], env=os.environ | {"TZ": "Europe/Paris"}, text=True
    )
    zone, *modules = printed.split()
    assert zone == "Europe/Paris"
    assert {"pandas", "numpy", "pyarrow", "fsspec", "anthropic", "babel", "upath"}.isdisjoint(modules)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("modle = 'x'", 'unknown key "modle". The nearest known one is "model"'),
        ("budget = 5", 'nearest known one is "daily_budget_usd"'),
        ("[thresholds]\nacuracy = 0.9", 'unknown key "thresholds.acuracy". The nearest known one is "accuracy"'),
        ("[thresholds]\ndue = '4h'", "Move it above the first heading"),
        ("engine = 'gpt'", "engine = \"gpt\" is not valid. Give 'claude' or 'local'"),
        ("check = 'maybe'", "true or false"),
        ("daily_budget_usd = -1", "daily_budget_usd = -1 is not valid. Give 0 or more"),
        ("daily_budget_usd = true", "Give a number"),
        ("daily_budget_usd = nan", "Give a number"),
        ("daily_budget_usd = '1.000'", "Give a number"),
        ("concurrency = 2.5", "whole number"),
        ("min_coverage = 95", "from 0 to 1"),
        ("min_coverage = '1/0'", "from 0 to 1"),
        ("due = 30", 'a span ("30h")'),
        ("due = '25:00'", "a time of day"),
        ("due = 2030-01-31", "Add the time of day"),
        ("every = '0h'", "above zero"),
        ("timezone = 'Berlin'", '"Europe/Berlin"'),
        ("timezone = 'EST'", "IANA"),
        ("[prices.mine]\ninput = 1", "prices.mine.output is missing"),
        ("[prices.model-4.5]\ninput = 1\noutput = 2", '[prices."model-id"]'),
        ("state = 's3://bucket/state'", "local disk"),
        ("output = 'out'\nstate = 'out/state'", "overlap"),
        ("output = '.'\nstate = '../state'", "holds the documents"),
        ("due = 30h", "line 2 is not valid TOML: due = 30h\nPut the value in quotes"),
        ("due: '30h'", "not a colon"),
        ("check = True", "lower case"),
        ("due = “30h”", "curly quotation marks"),
        ("due\xa0= '30h'", "no-break"),
        ("documents = 'again'", "given twice"),
        ('examples = "..\\last\\year"', "backslash"),
        ('examples = "old\\new"', "backslash"),
    ],
)
def test_a_wrong_job_file_names_the_cause(tmp_path, keys, cause):
    message = refusal(job_with, tmp_path, keys)
    assert "review.toml" in message
    assert cause in message


def test_all_faults_are_told_at_once(tmp_path):
    write(tmp_path / "q.csv", "id,question,type\na,A?,colour\n")
    path = write(tmp_path / "job.toml", 'questions = "q.csv"\nmetadata = "absent.csv"\nengine = 1\ndeu = "4h"')
    message = refusal(load_job, path)
    assert message.startswith("5 things need fixing")
    for fault in ("engine = 1", '"deu"', "documents is missing", 'q.csv, line 2: type = "colour"', "absent.csv"):
        assert fault in message


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_a_job_file_loads_in_each_encoding_that_notepad_saves(tmp_path, encoding):
    instructions = "The café’s cap is £5.\nSee § 2."
    text = f"documents = '.\\docs\\in'\ninstructions = '''{instructions}'''\n{QUESTION}".replace("\n", "\r\n")
    job = load_job(write(tmp_path / "a.toml", text, encoding))
    assert (job.documents, job.instructions) == (str(tmp_path / "docs/in"), instructions)


def test_a_workbook_given_as_the_job_is_refused(tmp_path):
    assert "not a text file" in refusal(load_job, write_workbook(tmp_path / "questions.xlsx", [["id"]]))


def test_invisible_differences_do_not_change_the_instructions(tmp_path):
    assert job_with(tmp_path, 'instructions = "The\xa0cafe\u0301"').instructions == "The café"


def test_a_missing_job_file_points_to_init(tmp_path):
    assert "citebatch init" in refusal(load_job, tmp_path)


@pytest.mark.parametrize("documents", ["x [2024]", "x [2024]/", "x [2024]/*/*.txt", "x [2024]/**/*.txt"])
def test_brackets_in_the_name_of_a_real_folder_are_no_pattern(tmp_path, documents):
    directory = tmp_path / "review [2024]"
    for name in ("x [2024]/acme/a.txt", "x 2/other/b.txt"):
        write(directory / name, "A")
    job = job_with(directory, documents=f'"{documents}"')
    assert [file.name for file in list_files(job.documents, [])] == ["acme/a.txt"]


VALUES = ["1", "-0.5", "true", '""', '"{x}"', '"a/b"', "[]", "[1]", "[{}]", "{}", "{a = {b = 1}}", "2030-01-01", "inf"]


@given(st.dictionaries(st.sampled_from([*JobKeys.model_fields, "other"]), st.sampled_from(VALUES), max_size=6))
def test_any_values_give_a_job_or_a_usage_error(tmp_path, keys):
    keys = {"documents": '"docs"', "questions": '[{id = "a", question = "A?"}]'} | keys
    path = write(tmp_path / "job.toml", "\n".join(f"{key} = {value}" for key, value in keys.items()))
    try:
        outcome = load_job(path).questions[0].question
    except UsageError as error:
        outcome = str(error)
    assert outcome == "A?" or str(tmp_path) in outcome
