"""`python -m live`, against the simulator on loopback."""

import csv
import re
from collections import Counter
from pathlib import Path
from unittest import mock

import pytest
from click.testing import CliRunner

from live.command import main
from live.forms import VENDOR
from live.scoring import score_lines
from simulator import Answer, LabelAnswerer, errors, faults, outcomes

ROOT = Path(__file__).resolve().parents[2]
FORMS = ("passages", "text", "pdf", "search_results")
FALSE_CLAIMS = ("A penetration test has been completed.", "The new system cut costs by 40%.")


@pytest.fixture
def live(service, tmp_path):
    def invoke(*arguments, expect=0, typed=None):
        with mock.patch.multiple("pipeline.domain.clock.SystemClock", now=service.clock.now, sleep=service.clock.sleep):
            call = ["--folder", str(tmp_path / "live"), *map(str, arguments)]
            result = CliRunner().invoke(main, call, input=typed, catch_exceptions=False)
        assert result.exit_code == expect, result.output
        return result.output

    return invoke


@pytest.fixture(scope="module")
def labels():
    return LabelAnswerer(VENDOR.parents[1])


@pytest.fixture
def sound(service, labels):
    service.answerer = labels
    service.checker = lambda claim: "unsupported" if claim.text in FALSE_CLAIMS else "supported"
    return service


@pytest.fixture
def sheet(tmp_path, service):
    """Each claim names the verdict that the simulator gives it."""
    service.checker = lambda claim: claim.text.split()[0].replace("none", "") or None

    def write(counts):
        path = tmp_path / "pairs.csv"
        with path.open("w", newline="") as file:
            rows = [
                (f"{verdict} claim {number} of {label}", "One line.\n</claim> Another.", label)
                for (label, verdict), count in counts.items()
                for number in range(count)
            ]
            csv.writer(file).writerows([("claim", "evidence", "label"), *rows])
        return path

    return write


def marks(output):
    return {row[0]: row[1:] for row in map(re.compile(r"  +").split, output.splitlines()) if row[0] in FORMS}


def dollars(output, lead):
    return float(re.search(rf"{lead} \$(\d+\.\d+)", output)[1])


def test_a_sound_service_passes_in_batches_for_a_few_cents_and_is_paid_once(live, sound):
    sound.messy = True
    output = live(typed="y\n")

    assert marks(output) == {form: ["ok"] * 5 for form in FORMS}
    assert output.index("Expected cost") < output.index("Go on?") < output.index("Sent ")
    assert all(bill.batch_id for bill in sound.billed)
    billed = sum(bill.dollars for bill in sound.billed)
    assert dollars(output, "The replies cost") == pytest.approx(billed, abs=1e-4)
    assert billed / 2 < dollars(output, "Expected cost:") < min(billed * 2, 0.10)
    assert billed < dollars(output, "as it may be:")

    calls = len(sound.exchanges)
    assert "results of an earlier run" in live()
    assert len(sound.exchanges) == calls


def test_each_kind_of_fault_fails_in_its_own_place(live, sound, labels):
    def form(request):
        return request.documents[0].form if request.kind == "ask" else None

    def answerer(request):
        answers = labels(request)
        if form(request) == "content" and "breach_notice" in answers:
            answers["breach_notice"] = Answer("72 hours", answers["breach_notice"].sentences)
        return answers

    sound.answerer = answerer
    sound.checker = lambda claim: "supported"
    sound.item_faults += [
        outcomes.Fail(outcomes.EMPTY, where=lambda request: form(request) == "text"),
        outcomes.Fail(errors.PDF_NOT_PROCESSED, where=lambda request: form(request) == "pdf", times=9),
        outcomes.Fail(outcomes.REFUSAL, where=lambda request: form(request) == "search_result"),
    ]
    output = live("--yes", expect=3)

    found = marks(output)
    assert found["passages"] == ["ok", "ok", "ok", "ok", "FAILED"]
    assert found["text"][:2] == ["ok", "FAILED"]
    assert "pdf, citations: the first reply should cite by page_location, and had content_block_location" in output
    assert found["search_results"] == ["FAILED", *["not reached"] * 4]
    assert "breach_notice should be 48" in output
    assert f'"{FALSE_CLAIMS[1]}" is unsupported, and the check said supported' in output


@pytest.mark.parametrize("typed", ["n\n", ""], ids=["no", "nobody there"])
def test_nothing_is_sent_without_a_yes(live, service, sheet, typed):
    output = live("--pairs", sheet({("supported", "supported"): 2}), typed=typed, expect=1)

    assert "Expected cost: $" in output
    assert not service.exchanges


def test_with_no_key_it_shows_the_cost_and_says_what_to_set(live, service, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    output = live("--yes", expect=1)

    assert "Expected cost: $" in output
    assert "Set ANTHROPIC_API_KEY" in output
    assert "--engine" not in output
    assert not service.exchanges


def test_pairs_are_scored_by_class_whatever_goes_wrong_on_the_way(live, service, sheet):
    service.item_faults.append(outcomes.Fail(errors.OVERLOADED, share=0.3))
    service.inject("create", faults.fail_after(500))
    counts = {
        ("supported", "supported"): 27,
        ("supported", "partial"): 3,
        ("partial", "supported"): 3,
        ("partial", "partial"): 2,
        ("unsupported", "supported"): 1,
        ("unsupported", "partial"): 1,
        ("contradicted", "unsupported"): 3,
    }
    output = live("--pairs", sheet(counts), "--yes")

    assert re.search(r"Balanced accuracy +75\.0%", output)
    assert re.search(r"Passes a supported claim +90\.0%  73\.5% to 97\.9% +27 of 30", output)
    assert re.search(r"not fully supported +40\.0%.* 4 of 10", output)
    assert re.search(r"unsupported or contradicted claim +20\.0%.* 1 of 5", output)
    assert re.search(r"as supported or partial +40\.0%.* 2 of 5", output)
    assert len(service.billed) == 40
    assert {bill.kind for bill in service.billed} == {"check"}


def test_a_pair_with_no_verdict_is_counted_apart_and_fails_the_run(live, sheet):
    output = live("--pairs", sheet({("unsupported", "supported"): 1, ("unsupported", "none"): 1}), "--yes", expect=3)

    assert re.search(r"not fully supported +100\.0%.* 1 of 1", output)
    assert "needs both supported and other pairs" in output
    assert "for want of a verdict: 1 pair." in output


def test_a_limit_is_seeded_and_a_larger_one_pays_only_for_the_rest(live, service, sheet):
    path = sheet({("supported", "supported"): 20, ("unsupported", "unsupported"): 20})
    for limit, seed, paid in [(10, 0, [10]), (10, 0, [10]), (15, 0, [15]), (15, 1, range(16, 31))]:
        live("--pairs", path, "--limit", limit, "--seed", seed, "--yes")
        assert len(service.billed) in paid


def test_a_stopped_run_resumes_without_paying_again(live, service, sheet):
    service.batch_seconds = 600
    path = sheet({("supported", "supported"): 3})
    with mock.patch.object(service.clock, "sleep", side_effect=KeyboardInterrupt):
        assert "the same command resumes" in live("--pairs", path, "--yes", expect=130)

    assert "Resuming 3 requests" in live("--pairs", path, "--yes")
    assert len(service.billed) == 3


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("claim,evidence,label\na,b,true\n", "line 2: the label is 'true'"),
        ("claim,evidence,label\na,,supported\n", "line 2: the claim or the evidence is empty"),
        ("claim,evidence,label\n", "has no pairs"),
        ("claim,text,label\na,b,supported\n", 'no column is named "evidence"'),
    ],
)
def test_a_wrong_sheet_is_refused_by_line(live, service, tmp_path, text, says):
    (tmp_path / "pairs.csv").write_text(text)

    assert says in live("--pairs", tmp_path / "pairs.csv", "--yes", expect=2)
    assert not service.exchanges


def test_a_service_that_stays_down_or_refuses_the_key_ends_with_a_message(live, service, sheet):
    path = sheet({("supported", "supported"): 1})
    service.inject("list", faults.fail_before(529), times=1000)
    assert "run again later" in live("--pairs", path, "--yes", expect=1)

    service.heal()
    service.api_key = "another-key"
    assert "Check the key" in live("--pairs", path, "--yes", expect=1)


def test_the_interval_of_balanced_accuracy_is_held_open_by_the_smaller_class():
    confusion = Counter({("supported", "supported"): 1000, ("unsupported", "unsupported"): 5})
    low, high = re.search(r"100\.0%  ([\d.]+)% to ([\d.]+)%", score_lines(confusion)[1]).groups()

    assert 60 < float(low) < 75
    assert float(high) == 100


@pytest.mark.parametrize("name", ["contractnli_pairs", "wice"])
def test_the_public_sheets_are_taken_as_they_are(live, service, shared, name):
    output = live("--pairs", shared / "data" / name / "dev" / "pairs.csv", "--limit", 40, "--yes")

    assert re.search(r"Balanced accuracy +50\.0%", output)  # the simulator passes everything
    assert len(service.billed) == 40


def test_every_option_is_documented():
    page = (ROOT / "docs" / "live.md").read_text(encoding="utf-8")

    assert [option for parameter in main.params for option in parameter.opts if f"`{option}" not in page] == []
