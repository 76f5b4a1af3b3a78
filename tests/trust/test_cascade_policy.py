"""The cascade's statistics, on seeded draws."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.cascade_bound import MAX_DISAGREEMENT, NEAR_THRESHOLD, WELL_BELOW_THRESHOLD, simulate_calibration
from pipeline.evaluation.cascade_bounds import Cluster, estimate_disagreement

CLUSTERS = st.lists(
    st.integers(1, 40).flatmap(lambda n: st.builds(Cluster, st.integers(0, n), st.just(n), st.just(1.0))),
    min_size=2,
    max_size=9,
)


@given(CLUSTERS)
def test_the_bound_is_between_the_measured_share_and_one(clusters):
    estimate = estimate_disagreement(clusters, 0.05)

    assert 0 <= estimate.share <= estimate.upper_bound <= 1
    assert estimate.effective_size <= sum(cluster.answered_count for cluster in clusters)


def test_errors_concentrated_in_few_subjects_widen_the_bound():
    spread = [Cluster(1, 20)] * 40 + [Cluster(0, 20)] * 80
    concentrated = [Cluster(20, 20)] * 2 + [Cluster(0, 20)] * 118

    assert estimate_disagreement(concentrated, 0.05).upper_bound > 1.3 * estimate_disagreement(spread, 0.05).upper_bound


def test_a_sample_without_errors_counts_subjects_and_not_findings():
    assert estimate_disagreement([Cluster(0, 40)] * 60, 0.05).upper_bound == pytest.approx(3 / 60, rel=0.05)


@pytest.mark.parametrize("scenario", NEAR_THRESHOLD[:3], ids=lambda scenario: scenario.name)
def test_the_bound_is_broken_in_at_most_5_percent_of_calibrations(scenario):
    routes = [simulate_calibration(scenario, seed)[0].routes for seed in range(300)]

    assert sum(scenario.compute_disagreement(one) > MAX_DISAGREEMENT for one in routes) <= 15


def test_weak_questions_are_read_in_full_and_a_good_model_is_certified():
    good, weak = WELL_BELOW_THRESHOLD[1], WELL_BELOW_THRESHOLD[3]

    assert all(set(simulate_calibration(good, seed)[0].routes) == {"cheap"} for seed in range(20))
    assert all(simulate_calibration(weak, seed)[0].routes[:3] == ("full",) * 3 for seed in range(20))
