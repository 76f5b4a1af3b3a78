"""Runs a function over many items in other processes, so that one that hangs or crashes fails alone."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from pipeline.workers.child import heartbeat
from pipeline.workers.protocol import Limits, WorkerFailure, Workers

__all__ = ["Limits", "WorkerFailure", "Workers", "heartbeat", "open_workers"]


@contextmanager
def open_workers(cluster: str | None, limits: Limits | None = None) -> Iterator[Workers]:
    """Local processes, or the Dask cluster at that address. Nothing starts until there is an item."""
    from pipeline.workers.cluster import ClusterWorkers
    from pipeline.workers.local import LocalWorkers

    limits = limits or Limits()
    workers: Workers = ClusterWorkers(cluster, limits) if cluster else LocalWorkers(limits)
    with closing(workers):
        yield workers
