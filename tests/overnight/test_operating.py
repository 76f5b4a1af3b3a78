"""What the scheduler and the operator see."""

import errno
import json
import math
import os
import stat
from unittest import mock

import pytest
from click.testing import CliRunner

from pipeline.cli import main
from pipeline.ledger.database import Database
from pipeline.publish.stores import LocalStore
from simulator import ApiError, faults
from tests.harness import policy
from tests.overnight import audit
from tests.overnight.test_forget import find_files_containing

HOUR = 3600


def list_runs(project):
    return sorted(path.name for path in (project.output / "runs").glob("*"))


def test_each_round_is_published_as_interim_and_nothing_when_nothing_changed(project, service):
    service.batch_seconds = HOUR
    assert project.with_policies(2).cli("run", "--no-wait", expect=75)["reason"] == "waiting"
    assert list_runs(project) == []
    service.clock.advance(HOUR)

    for _ in range(2):
        project.cli("run", "--no-wait", expect=75)

    assert len(list_runs(project)) == 1
    assert set(project.statuses("interim").values()) == {"unchecked", "pending"}
    assert not (project.output / "latest").exists()
    service.clock.advance(HOUR)
    project.cli("run", "--no-wait")
    assert not (project.output / "interim").exists()


def test_one_new_document_among_hundreds_is_published_once(project, service):
    project.with_policies(120).run()
    before = list_runs(project)
    service.batch_seconds = HOUR

    assert project.with_policies(121).run().exit_code == 0

    assert len(list_runs(project)) == len(before) + 1


def test_a_cancel_publishes_however_little_it_stopped(project, service):
    project.with_policies(120).run()
    service.batch_seconds = HOUR
    project.with_policies(121).run(wait=False)

    project.cli("cancel")

    assert "pending" in project.statuses("interim").values()


def test_old_runs_are_pruned(project):
    project.configure(keep_runs=2)
    for count in range(1, 5):
        last = project.with_policies(count).run()

    assert len(list_runs(project)) == 2
    assert last.run.endswith(list_runs(project)[-1])


def test_cancel_keeps_what_finished_and_the_next_run_does_the_rest(project, service):
    service.batch_seconds, service.cancel_seconds = 2 * HOUR, 5
    foreign = service.add_foreign_batch(10)
    project.with_policies(10).configure(check=False, second_read=False).run(wait=False)
    service.clock.advance(HOUR)

    result = project.cli("cancel")["result"]

    assert (result["reason"], result["counts"]["pending"]) == ("canceled", 15)
    assert (len(service.billed), foreign.cancel_initiated_at) == (5, None)
    assert project.cli("cancel")["batches"] == 0
    assert project.run(poll=HOUR).exit_code == 0
    assert len(service.billed) == 10


def test_status_is_not_done_until_the_summary_is_published_too(project):
    project.with_policies(2).configure(summary=True)
    for _ in range(2):
        project.run(wait=False)
    project.cli("cancel")

    status = project.cli("status")

    assert (status["subjects_done"], status["state"]) == (2, "unfinished")
    project.run()
    assert project.cli("status")["state"] == "done"


@pytest.mark.parametrize(("route", "real_time"), [("retrieve", False), ("messages", True)])
def test_cancel_stops_a_run_that_is_going_on(project, service, route, real_time):
    def cancel_once(side, exchange):
        if exchange.route == route and service.hook:
            service.hook = None
            assert project.cli("cancel")["by_running_process"]

    service.batch_seconds, service.hook = math.inf, cancel_once

    result = project.with_policies(20).configure(concurrency=1).run(now=real_time)

    assert (result.exit_code, result.reason) == (3, "canceled")
    assert len(service.billed) <= 2
    assert len(service.batches) == (not real_time)


def test_a_full_disk_under_the_ledger_stops_the_run_and_loses_nothing(project, service):
    project.with_policies(40).run(wait=False)
    open_ledger = Database.__init__

    def with_no_room(database, *arguments):
        open_ledger(database, *arguments)
        database.execute("PRAGMA max_page_count = 1")

    with mock.patch.object(Database, "__init__", with_no_room):
        stopped = project.cli("run", expect=1)

    assert (stopped["reason"], "disk is full" in stopped["message"]) == ("storage", True)
    assert project.run().counts == {"supported": 80, "not_found": 40}
    assert not service.billed_twice()


@pytest.mark.parametrize("target", ["tempfile.TemporaryFile", f"{LocalStore.__module__}.LocalStore.add"])
def test_a_full_disk_under_a_batch_or_a_publication_leaves_the_last_one_whole(project, service, target):
    first = project.with_policies(1).run()

    with mock.patch(target, side_effect=OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))):
        assert "No space left" in project.with_policies(2).cli("run", expect=1)["message"]

    assert first.run.endswith(audit.load_manifest(project)["run_id"])
    assert not audit.list_torn_publications(project.output)
    assert project.run().exit_code == 0
    assert not service.billed_twice()


def test_the_key_is_written_nowhere_even_if_a_proxy_echoes_it(project, service):
    key = os.environ["ANTHROPIC_API_KEY"]
    echo = f"Rejected: Bearer {key}"
    service.item_faults.append(lambda request: ApiError(400, echo) if "30 days" in request.source_text else None)
    service.inject("create", faults.fail_before(ApiError(403, echo)))
    project.with_policies(2)

    calls = [CliRunner().invoke(main, ["run", str(project.path), "--poll", "0.001"]) for _ in range(2)]

    assert [call.exit_code for call in calls] == [1, 3]
    assert key not in calls[0].output + calls[1].output
    assert find_files_containing(project, "Rejected: Bearer")
    assert find_files_containing(project, key) == []


@pytest.mark.parametrize("key", ["sk-dummy\n", "sk-dummy…"])
def test_a_key_that_was_pasted_badly_is_named_as_the_cause(project, monkeypatch, key):
    monkeypatch.setenv("ANTHROPIC_API_KEY", key)

    assert project.with_policies(1).cli("run", expect=1)["reason"] == "no_key"


@pytest.mark.parametrize("base_url", ["", "127.0.0.1/gateway"])
def test_a_base_url_without_a_scheme_is_named_as_the_cause(project, monkeypatch, base_url):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", base_url)

    assert "ANTHROPIC_BASE_URL" in project.with_policies(1).cli("run", expect=2)["message"]


def test_the_state_directory_is_private_to_its_owner(project, service):
    def note_modes(side, exchange):
        modes.update(
            {path.name: stat.S_IMODE(path.stat().st_mode) for path in project.state.iterdir() if path.is_file()}
        )

    modes, service.hook = {}, note_modes
    project.state.mkdir(mode=0o755, parents=True)

    project.with_policies(1).run()

    assert stat.S_IMODE(project.state.stat().st_mode) == 0o700
    assert "ledger.sqlite-wal" in modes
    assert set(modes.values()) == {0o600}


def test_logs_go_to_stderr_as_plain_or_json_lines(project):
    def run(*flags):
        return CliRunner().invoke(main, ["run", str(project.path), "--poll", "0.001", *flags])

    project.with_policies(1)
    as_json = run("--log-format", "json", "--json")
    project.write("more.md", policy(2))
    plain = run()

    events = [json.loads(line) for line in as_json.stderr.splitlines()]
    assert [event["event"] for event in events][:3] == ["documents_read", "batch_sent", "batch_collected"]
    assert json.loads(as_json.stdout)["exit_code"] == 0
    assert "info    Sent 1 request as msgbatch_" in plain.stderr
    assert "\x1b" not in plain.stderr


def test_cancel_says_that_an_unconfirmed_batch_goes_on(project, service):
    service.batch_seconds = math.inf
    service.inject("create", faults.fail_after(500))
    project.with_policies(1).run(wait=False)

    result = project.cli("cancel", expect=75)["result"]

    assert "could not be canceled" in result["message"]


@pytest.mark.parametrize("failure", [502, None])
def test_real_time_that_never_replies_stops_the_job_and_fails_no_finding(project, service, failure):
    service.inject("messages", faults.fail_before(failure), times=1000)

    stopped = project.with_policies(20).configure(concurrency=1).cli("run", "--now", expect=1)

    assert stopped["reason"] == "service_unavailable"
    assert not (project.output / "latest").exists()
    service.heal()
    assert project.run().exit_code == 0


def test_a_few_failed_real_time_calls_are_logged(project, service, caplog):
    service.inject("messages", faults.fail_before(529), times=4)

    assert project.with_policies(1).run(now=True).exit_code == 0
    assert "1 real-time call failed: overloaded." in caplog.messages


@pytest.mark.parametrize("padding", [0, 1000, 2000, 3000])
def test_the_budget_that_a_held_run_asks_for_is_enough(project, padding):
    project.write("a.md", policy(1) + "More words. " * padding)
    held = project.configure(daily_budget_usd=0.001, check=False, second_read=False).run()

    project.configure(daily_budget_usd=float(held.message.partition("may cost $")[2].split()[0]))

    assert project.run().exit_code == 0


def test_plan_words_a_cost_below_a_cent(project):
    project.with_policies(1).configure(check=False, second_read=False)

    assert "Cost: under $0.01 for" in CliRunner().invoke(main, ["plan", str(project.path)]).stdout
