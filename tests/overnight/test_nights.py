"""Seeded nights with random faults. `NIGHTS` sets how many; `make soak` runs a thousand."""

import logging
import os
from collections import Counter

import pytest

from pipeline.application import trial
from tests.overnight import audit
from tests.overnight.soak_scenario import SoakScenario

NIGHTS = int(os.environ.get("NIGHTS", "40"))
NIGHTS_PER_JOB = 5


@pytest.fixture(scope="module")
def totals():
    """Printed at the end, with `-s`."""
    counts = Counter()
    yield counts
    print("", *[f"{count:8,}  {what}" for what, count in counts.items()], sep="\n")


@pytest.mark.parametrize("seed", range(-(-NIGHTS // NIGHTS_PER_JOB)))
def test_no_night_loses_an_answer_pays_twice_or_tears_a_publication(
    seed, project, service, monkeypatch, caplog, totals
):
    caplog.set_level(logging.INFO, "citebatch")
    monkeypatch.setattr(trial, "THRESHOLD_USD", 0.0 if seed % 3 == 0 else 1.0)
    scenario = SoakScenario(project, seed)

    for _ in range(NIGHTS_PER_JOB):
        scenario.simulate_night()
    scenario.run_without_faults()

    violations = {
        "lost answers": audit.list_lost_replies(project) + scenario.list_wrong_findings(),
        "double bills": scenario.list_double_bills(),
        "budget overruns": scenario.list_overruns(),
        "foreign batches touched": service.foreign_touched,
        "torn publications": scenario.torn + audit.list_torn_publications(project.output),
    }
    totals.update(
        {"nights": NIGHTS_PER_JOB, **{what: len(cases) for what, cases in violations.items()}, **scenario.seen}
    )
    totals.update(
        {"paid requests": len(service.billed), "real-time replies cut off": len(audit.list_unstored_replies(project))}
    )
    totals.update(record.event for record in caplog.records if record.name == "citebatch")
    assert not any(violations.values()), violations
    foreign = {batch.id for batch in service.batches if batch.foreign}
    assert not [row for row in audit.query(project, "SELECT batch_id FROM batches") if row[0] in foreign]
