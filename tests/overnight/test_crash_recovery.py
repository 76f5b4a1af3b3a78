"""A run is stopped at each of its steps in turn, and resumed."""

import math

import pytest

from pipeline.application import trial
from simulator import SimClock, Simulator, errors, faults, outcomes
from tests.harness import Project
from tests.overnight import audit
from tests.overnight.crash_injection import CrashInjector

POLL = 120


def in_batches(project, service):
    service.batch_seconds = 60
    service.item_faults.append(outcomes.Fail(errors.OVERLOADED, where=lambda r: "31 days" in r.source_text))
    project.with_policies(2).configure(delete_batches=True)


def after_a_lost_create(project, service):
    service.inject("create", faults.fail_after(500))
    service.add_foreign_batch(2, delay=1, seconds=0)
    project.with_policies(2).configure(check=False, second_read=False)


def with_a_trial_and_a_stuck_batch(project, service):
    service.batch_seconds = math.inf
    project.with_policies(4).configure(due="45m", concurrency=1, second_read=False, check=False)


@pytest.mark.parametrize("arrange", [in_batches, after_a_lost_create, with_a_trial_and_a_stuck_batch])
def test_a_run_cut_off_at_any_step_resumes_to_the_same_tables_and_bill(arrange, tmp_path, monkeypatch):
    monkeypatch.setattr(trial, "THRESHOLD_USD", 0.0)
    clean = None
    crashed_steps, late = set(), []
    for step in (None, *range(1000)):
        with Simulator(clock=SimClock()) as service:
            monkeypatch.setenv("ANTHROPIC_BASE_URL", service.url)
            project = Project(tmp_path / str(step), service)
            arrange(project, service)
            with CrashInjector(service, step).install() as injector:
                project.run(poll=POLL)
            if step is None:
                clean = project.results()
                continue
            if not injector.has_crashed:
                break
            where = f"step {step}, {injector.steps[-1]}"
            crashed_steps.add(injector.steps[-1])
            assert not audit.list_torn_publications(project.output), where

            result = project.run(poll=POLL)

            assert result.reasons in ((), ("due",)), where
            late += [injector.steps[-1]] if result.reasons else []
            assert project.results() == clean, where
            assert not audit.batch_requests_billed_twice(service), where
            assert len(service.billed_twice()) == len(audit.list_unstored_replies(project)) <= 1, where
            assert not audit.list_lost_replies(project), where
            assert result.cost_usd >= service.meter["dollars"] - 1e-9, where
            assert not service.foreign_touched, where
    assert crashed_steps >= {"commit", "before create", "after create", "add", "point"}
    # A stuck batch whose creation was never confirmed cannot be proved ours, so it cannot be canceled either.
    assert late == (["after create", "commit"] if "due" in project.settings else [])
