"""Builds a job's engine with the inputs that only the application layer can read."""

from pipeline.application.example_source import JobExampleSource
from pipeline.domain.clock import Clock
from pipeline.domain.engine import Engine
from pipeline.domain.job import Job
from pipeline.engines.registry import create_engine
from pipeline.ledger import Ledger


def build_engine(job: Job, ledger: Ledger | None, clock: Clock) -> Engine:
    """Without a `ledger`, the engine learns nothing from reviews."""
    return create_engine(job, clock, JobExampleSource(job, ledger))
