"""What a whole run makes of files that defeat a parser, and of its own files."""

from functools import partial

from pipeline import workers
from pipeline.application import file_reading
from pipeline.reading.files import read_file
from tests.harness import policy
from tests.workers import chores


def test_a_file_that_hangs_or_crashes_a_parser_is_one_gap(project, monkeypatch):
    monkeypatch.setattr(file_reading, "read_file", chores.read_or_misbehave)
    monkeypatch.setattr(workers, "Limits", partial(workers.Limits, seconds=4))
    causes = {"hang.txt": "timeout", "segfault.txt": "crashed", "gorge.txt": "memory"}
    for number, name in enumerate(causes):
        project.write(name, policy(100 + number))

    result = project.with_policies(3).cli("run", expect=3)

    assert result["counts"] == {"supported": 6, "not_found": 3, "unreadable": 9}
    gaps = [(gap["document"], gap["kind"]) for gap in project.table("gaps") if gap["question_id"] is None]
    assert sorted(gaps) == sorted(causes.items())

    monkeypatch.setattr(file_reading, "read_file", read_file)
    assert project.cli("run", "--retry-failed")["counts"] == {"supported": 12, "not_found": 6}


def test_a_job_that_reads_its_own_folder_never_reads_its_own_files(project, service):
    (project.root / "metadata.csv").write_text("document,type\ndocuments/vendor-0000.md,policy\n")
    project.with_policies(1).configure(documents=".", state="state", metadata="metadata.csv").run()
    billed = len(service.billed)

    project.run()
    project.configure(output="elsewhere").run()

    project.output = project.root / "elsewhere"
    assert [row["document"] for row in project.table("documents")] == ["documents/vendor-0000.md"]
    assert len(service.billed) == billed
