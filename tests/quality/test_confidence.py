import pytest

from benchmarks.confidence import SCENARIOS, simulate
from pipeline.evaluation.error_rates import Observation, estimate_error_rates
from tests.quality.fixtures import POLICY, ModelAnswer, read_records


@pytest.mark.parametrize("name", ["random reviews", "failures first", "mostly errors recorded, with an audit"])
def test_estimate_is_unbiased_and_closer_than_the_plain_share(name):
    result = simulate(SCENARIOS[name], job_count=10, seed=1)

    assert result.estimate == pytest.approx(result.true_rate, abs=0.025)
    assert result.absolute_error < min(0.06, result.naive_absolute_error)


def test_reviews_of_failures_give_no_estimate_for_passing_answers():
    failing_key = "q", "supported", "stated", True

    rates = estimate_error_rates([Observation(failing_key, False, index < 15) for index in range(30)], ["q"])

    assert rates == {failing_key: pytest.approx(0.5, abs=0.01)}


def test_confidence_is_null_until_there_are_enough_reviews_and_then_orders_the_queue(make_publication):
    publication = make_publication()
    names = [f"{index:02}.txt" for index in range(14)]
    for name in names:
        publication.write(name, f"{POLICY}Copy {name}.")
    publication.answers["13.txt", "encrypted"] = ModelAnswer("yes", ("encrypted",), "unchecked")
    publication.run()

    publication.review({(name, "encrypted"): "accept" for name in names[:12]})
    assert set(publication.column("confidence").values()) == {None}

    publication.review({(name, "retention"): "reject" if name < "09" else "accept" for name in names[:12]})

    confidences = publication.column("confidence")
    assert confidences["12.txt", "retention"] < 0.5 < 0.7 < confidences["12.txt", "encrypted"]
    assert confidences["12.txt", "expiry"] is confidences["00.txt", "retention"] is None
    queue = read_records(publication.load_workbook()["Review queue"])
    assert [(row["subject"], row["question_id"]) for row in queue[:3]] == [
        ("12.txt", "retention"),
        ("13.txt", "retention"),
        ("13.txt", "encrypted"),
    ]
    assert (queue[0]["confidence"], "often overruled" in queue[0]["why"]) == (confidences["12.txt", "retention"], True)
