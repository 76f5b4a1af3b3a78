import random
from collections import Counter
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from benchmarks.audit_intervals import SCENARIOS, simulate
from pipeline.application.review_audit import draw_audit
from pipeline.application.review_statistics import get_audit_results
from pipeline.errors import UsageError
from pipeline.evaluation.intervals import Stratum, clopper_pearson, stratified_interval, upper_limit
from pipeline.evaluation.sampling import Segment, choose_positions, compute_sample_sizes
from tests.quality.fixtures import ModelAnswer, read_records


def draw(publication, bound=0.3, seed=0):
    return openpyxl.load_workbook(draw_audit(publication.job, None, bound=bound, seed=seed)["path"])


def cells_of(book):
    return [(row["subject"], row["question_id"]) for row in read_records(book["Audit"])]


@pytest.fixture
def large_publication(make_publication):
    publication = make_publication()
    for number in range(30):
        publication.write(f"{number}.{'txt' if number % 3 else 'md'}")
    publication.run()
    return publication


@pytest.mark.parametrize(("hits", "trials"), [(0, 72), (3, 100), (40, 80), (10, 10)])
def test_one_stratum_has_the_limits_of_clopper_and_pearson(hits, trials):
    expected = tuple(binomtest(hits, trials).proportion_ci(method="exact"))

    low, high = stratified_interval([Stratum(10**7, trials, hits)])

    assert clopper_pearson(hits, trials) == pytest.approx(expected)
    assert expected[0] - 3e-4 <= low <= expected[0] + 1e-9
    assert expected[1] - 1e-9 <= high <= expected[1] + 3e-4


def test_a_status_that_was_reviewed_whole_has_no_doubt_in_it():
    assert stratified_interval([Stratum(20, 20, 3), Stratum(5, 5, 2)]) == pytest.approx((0.2, 0.2))


@st.composite
def strata(draw):
    population = draw(st.integers(1, 5_000))
    sampled = draw(st.integers(1, min(population, 200)))
    return Stratum(population, sampled, draw(st.integers(0, sampled)))


@given(st.lists(strata(), min_size=1, max_size=4))
def test_the_interval_holds_the_weighted_estimate_and_only_widens_for_unreviewed_rows(sample):
    estimate = sum(s.population * s.hits / s.sampled for s in sample) / sum(s.population for s in sample)
    low, high = stratified_interval(sample)
    wider = stratified_interval([s._replace(hits=max(s.hits - 1, 0), unknown=1) for s in sample])

    assert 0 <= wider[0] <= low + 1e-3
    assert low - 1e-9 <= estimate <= high + 1e-9
    assert high - 1e-3 <= wider[1] <= 1


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_95_percent_intervals_hold_the_true_rate_at_least_95_percent_of_the_time(name):
    result = simulate(SCENARIOS[name], audits=200, seed=1)

    assert min(result.coverage.values()) >= 0.95
    assert result.mean_estimate == pytest.approx(result.true_rate, abs=0.01)
    assert result.mean_width < 0.3


@pytest.mark.parametrize("populations", [{"supported": 50_000}, {"supported": 50_000, "partial": 900, "unchecked": 4}])
def test_the_sample_is_just_large_enough_for_the_bound(populations):
    sizes = compute_sample_sizes(populations, 0.05)

    def limit(fewer):
        return upper_limit([Stratum(populations[s], n - fewer * (s == "supported"), 0) for s, n in sizes.items()])

    assert limit(0) <= 0.05 < limit(1)
    assert 72 <= sum(sizes.values()) < 130


def test_a_bound_that_would_need_too_many_reviews_is_refused():
    with pytest.raises(UsageError, match="Raise --bound"):
        compute_sample_sizes({"supported": 1_000_000}, 0.0001)


def test_every_finding_of_a_status_has_the_same_chance_and_every_segment_its_share():
    sizes = {Segment("supported", f"q{n}", "pdf"): size for n, size in enumerate([1, 2, 7, 30, 61])}
    generator, count = random.Random(0), compute_sample_sizes({"supported": 101}, 0.2)["supported"]
    drawn = Counter()
    for _ in range(2_000):
        for segment, positions in choose_positions(sizes, {"supported": count}, generator).items():
            assert abs(len(positions) - count * sizes[segment] / 101) < 1
            drawn[segment] += len(positions)

    assert drawn.total() == 2_000 * count
    assert [drawn[s] / 2_000 / size for s, size in sizes.items()] == pytest.approx([count / 101] * 5, abs=0.025)


def test_a_seed_decides_the_sample_which_has_answers_and_gaps_of_every_question_and_type(large_publication):
    first, again, other = (cells_of(draw(large_publication, seed=seed)) for seed in (1, 1, 2))

    assert first == again != other
    assert len({(Path(subject).suffix, question_id) for subject, question_id in first}) == 6


def test_a_reviewed_audit_gives_the_error_rate_and_the_share_of_misses_to_the_report(large_publication):
    assert get_audit_results(large_publication.ledger) is None
    book = draw(large_publication)
    gaps = [cell for cell in cells_of(book) if cell[1] == "expiry"]
    answers = [cell for cell in cells_of(book) if cell not in gaps]
    decisions = dict.fromkeys(answers + gaps, "accept") | {answers[0]: "reject", gaps[0]: (None, "2030-01-01")}
    decisions[gaps[1]] = "reject"

    large_publication.review(decisions, book=book, sheet="Audit")

    results = large_publication.publish()["audit"]
    assert results["complete"]
    assert (results["answers"]["rate"], results["gaps"]["rate"]) == pytest.approx((1 / len(answers), 2 / len(gaps)))
    assert [row["status"] for row in results["by_status"]] == ["supported", "not_found"]
    assert f"of the 60 answers are wrong (95% interval 1.6% to 41.3%; 1 of {len(answers)}" in results["sentences"][1]


def test_skipping_the_hard_rows_cannot_make_the_bound_look_met(large_publication):
    book = draw(large_publication)

    hard = next(cell for cell in cells_of(book) if cell[1] != "expiry")

    large_publication.review({cell: "accept" for cell in cells_of(book) if cell != hard}, book=book, sheet="Audit")

    results = get_audit_results(large_publication.ledger)
    assert not results["complete"]
    assert results["answers"]["high"] > 0.3


def test_an_audit_can_be_finished_after_its_findings_have_changed(publication):
    book = draw(publication)
    publication.answers["a.txt", "encrypted"] = ModelAnswer("no", ("encrypted",))
    publication.run()

    receipt = publication.review(dict.fromkeys(cells_of(book), "accept"), book=book, sheet="Audit")

    assert (receipt.refused, get_audit_results(publication.ledger)["complete"]) == ([], True)
    assert publication.get_finding("a.txt", "encrypted", "answer", "review") == ("no", "stale")


def test_an_audit_counts_the_models_errors_that_were_corrected_before_it_was_drawn(publication):
    publication.review({("a.txt", "encrypted"): (None, "no")})

    draw(publication)

    assert get_audit_results(publication.ledger)["answers"]["wrong"] == 1


def test_an_audit_never_overwrites_a_file(publication):
    with pytest.raises(UsageError, match="there already"):
        draw_audit(publication.job, publication.documents / "a.txt", bound=0.05, seed=0)

    assert get_audit_results(publication.ledger) is None
