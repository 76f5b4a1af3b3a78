"""Changes to a job's files and settings that must not cause a second bill or hide a subject."""

import math
import re
import shutil
from types import SimpleNamespace

import psutil
import pytest
from click.testing import CliRunner

import pipeline
from pipeline.cli import main
from simulator import faults
from simulator.service import BATCH_ROUTES
from tests.harness import policy


def test_a_renamed_job_file_stops_and_the_advice_costs_nothing(project, service):
    project.with_policies(2).run()
    project.path = project.path.rename(project.root / "vendors.toml")

    assert ".citebatch/job" in project.cli("plan")["orphaned_state"]
    stopped = project.cli("run", expect=1)

    assert stopped["reason"] == "orphaned_state"
    assert 'state = ".citebatch/job"' in stopped["message"]
    assert project.configure(state=".citebatch/job", output="reports/job").run().exit_code == 0
    assert len(service.billed) == 6


@pytest.mark.parametrize(("source", "target"), [("job.toml", "jobs/job.toml"), ("jobs/job.toml", "vendors.toml")])
def test_a_job_file_that_moves_by_one_directory_stops_and_the_advice_costs_nothing(project, service, source, target):
    (project.root / "jobs").mkdir()
    project.path = project.path.rename(project.root / source)
    project.with_policies(1).configure(documents=str(project.documents)).run()
    project.path = project.path.rename(project.root / target)

    advice = dict(re.findall(r'(state|output) = "(.+?)"', project.cli("run", expect=1)["message"]))

    assert project.configure(**advice).run().exit_code == 0
    assert len(service.billed) == 3


def test_a_job_whose_state_is_above_its_directory_is_not_taken_for_moved(project):
    (project.root / "jobs").mkdir()
    project.path = project.path.rename(project.root / "jobs" / "first.toml")
    project.with_policies(1).configure(documents="../documents", state="../.citebatch/first").run()
    project.path = project.path.with_name("second.toml")

    assert project.configure(state=None).run().exit_code == 0


def test_a_rename_is_recognized_after_a_job_built_in_code_used_the_same_state(project, service, monkeypatch):
    project.with_policies(1).run()
    monkeypatch.chdir(project.root)
    pipeline.run(pipeline.Job(documents="documents", questions=project.questions), clock=service.clock)
    project.path = project.path.rename(project.root / "vendors.toml")

    assert project.cli("run", expect=1)["reason"] == "orphaned_state"


@pytest.mark.parametrize("case", ["copied job file", "other documents", "--new-ledger"])
def test_a_second_job_in_the_directory_is_not_taken_for_a_rename(project, case):
    project.with_policies(1).run()
    original_path, project.path = project.path, shutil.copy(project.path, project.root / "second.toml")
    if case != "copied job file":
        original_path.unlink()
    if case == "other documents":
        project.documents = project.root / "other"
        project.write("vendor-0000.md", policy(7)).configure(documents="other")

    assert project.run(new_ledger=case == "--new-ledger").exit_code == 0
    assert project.run().exit_code == 0


@pytest.mark.parametrize(("resend_after", "batch_count"), [(None, 1), ("1m", 2)])
def test_the_wait_for_an_unconfirmed_batch_does_not_depend_on_poll(project, service, resend_after, batch_count):
    service.listing_delay = 300
    service.inject("create", faults.fail_after(500))

    project.with_policies(1).configure(check=False, second_read=False, resend_after=resend_after).run(poll=10)

    assert len(service.batches) == batch_count


def test_plan_says_what_a_metadata_sheet_bills_again_and_lists_carried_columns(project):
    project.with_policies(3).run()
    (project.root / "metadata.csv").write_text("document,type,owner\nvendor-0000.md,policy,Ann\nvendor-0001.md,,Bo\n")
    project.configure(metadata="metadata.csv")

    plan = project.cli("plan")

    assert (plan["subjects_with_new_metadata"], plan["subjects_to_ask"]) == (1, 1)
    assert plan["carried_columns"]["metadata"] == ["owner"]
    assert "1 subject. The model is shown both" in CliRunner().invoke(main, ["plan", str(project.path)]).stdout


def test_an_empty_directory_is_an_unreadable_subject_and_a_removed_one_is_named(project):
    project.configure(subject="folder")
    for number, name in enumerate(["acme", "bolt", "cedar", "delta"]):
        project.write(f"{name}/policy.md", policy(number))
    project.run()
    (project.documents / "acme" / "policy.md").unlink()
    shutil.rmtree(project.documents / "bolt")

    plan, result = project.cli("plan"), project.run()

    assert (plan["empty_subjects"], plan["removed_subject_names"]) == (["acme"], ["bolt"])
    assert (result.reasons, result.removed_subjects, result.counts["unreadable"]) == (("coverage",), ("bolt",), 3)
    assert ("acme", "no_documents") in {(gap["subject"], gap["kind"]) for gap in project.table("gaps")}


def test_emptying_most_directories_counts_as_losing_their_subjects(project):
    project.configure(subject="folder")
    for number in range(3):
        project.write(f"vendor-{number}/policy.md", policy(number))
    project.run()
    for number in range(2):
        (project.documents / f"vendor-{number}" / "policy.md").unlink()

    assert project.cli("run", expect=1)["reason"] == "subjects_lost"


@pytest.mark.parametrize(("file_system", "is_refused"), [("nfs4", True), ("fuse.sshfs", True), ("ext4", False)])
def test_state_on_a_network_file_system_is_refused(project, monkeypatch, file_system, is_refused):
    mounts = [(project.root.anchor, "nfs"), (project.root, "autofs"), (project.root, file_system)]
    partitions = [SimpleNamespace(mountpoint=str(path), fstype=name, opts="rw") for path, name in mounts]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: partitions)

    result = project.with_policies(1).cli("run", expect=2 if is_refused else 0)

    assert ("network file system" in result["message"], project.state.exists()) == (is_refused, not is_refused)


def test_a_change_of_provider_is_refused_until_its_batches_are_canceled(project, service):
    service.batch_seconds = math.inf
    project.with_policies(1).run(wait=False)
    project.configure(provider="foundry")

    assert 'in flight with "anthropic"' in project.cli("run", expect=2)["message"]
    assert project.cli("cancel")["result"]["reason"] == "canceled"
    assert not project.cli("plan")["uses_batches"]


def test_a_gateway_without_batches_names_now_and_works_with_it(project, service):
    service.disabled_routes = (*BATCH_ROUTES, "model")

    assert "--now" in project.with_policies(1).cli("run", expect=1)["message"]
    assert project.run(now=True).exit_code == 0
