"""What the parts of a live test have in common."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from pipeline.domain.clock import Clock


class Estimate(NamedTuple):
    """Of what is still to be sent."""

    requests: int
    expected_usd: float
    worst_usd: float
    in_flight: int


class Experiment(Protocol):
    def estimate(self) -> Estimate:
        """Needs no key and sends nothing."""

    def step(self) -> bool:
        """Collect what has ended and send what is needed. True while there is something to wait for."""

    def billed_usd(self) -> float: ...


def total(experiments: Sequence[Experiment]) -> Estimate:
    return Estimate(*map(sum, zip(*[experiment.estimate() for experiment in experiments], strict=True)))


def run_to_completion(experiments: Sequence[Experiment], clock: Clock, poll: float) -> None:
    """In turns, so that all their batches wait at the service together."""
    while experiments := [experiment for experiment in experiments if experiment.step()]:
        clock.sleep(poll)
