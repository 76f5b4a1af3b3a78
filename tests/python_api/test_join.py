import pandas as pd
import pytest

import pipeline
from pipeline.errors import UsageError
from tests.harness import policy

QUESTIONS = [pipeline.Question(id="retention", question="How long is data kept? [retention]", type="number")]


@pytest.fixture
def frame():
    return pd.DataFrame({"ticket": [3, 1, 2], "body": map(policy, (3, 1, 2))})


@pytest.fixture
def ask(service, tmp_path):
    return lambda frame, **options: pipeline.ask(
        frame, QUESTIONS, text="body", state=tmp_path / "state", clock=service.clock, **options
    )


def test_a_join_uses_the_id_of_the_job_by_default(frame, ask):
    tables = ask(frame, id="Ticket")

    assert tables.join(frame).retention.tolist() == [33, 31, 32]
    assert tables.join(frame.set_index("ticket").iloc[1:]).retention.tolist() == [31, 32]


def test_without_an_id_only_the_unchanged_rows_join(frame, ask):
    tables = ask(frame)

    assert tables.join(frame).retention.tolist() == [33, 31, 32]
    for other_frame, on in [(frame, "ticket"), (frame.iloc[1:], None), (frame.sort_values("ticket"), None)]:
        with pytest.raises(UsageError, match="subjects are row numbers"):
            tables.join(other_frame, on=on)


def test_ids_of_every_type_join(frame, ask):
    timestamps = pd.to_datetime(["2024-01-01 00:00", "2024-01-01 10:00", "2024-01-02 00:00"])
    for ids in (timestamps, [1.5, 1e-7, 3.0], [b"a", b"b", b"c"]):
        frame["ticket"] = ids
        assert ask(frame, id="ticket").join(frame, on="ticket").retention.tolist() == [33, 31, 32]


def test_a_partial_answer_is_marked(frame, ask):
    frame.loc[0, "body"] = "The period of retention: 9 days (inferred)."

    assert ask(frame).join(frame)["retention:partial"].tolist() == [True, False, False]
