"""Due times, the scheduler's starts, and when work must switch from batches to real time."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta, tzinfo

from pipeline.analysis.stages import StagePlan
from pipeline.application.run_snapshot import RealTimeSwitch
from pipeline.domain.job import Due, Job
from pipeline.ledger.subjects import Cohort

CANCEL_SECONDS = 30 * 60.0


def resolve_due_time(due: Due, now: float, zone: tzinfo) -> float:
    if isinstance(due, timedelta):
        return now + due.total_seconds()
    if isinstance(due, datetime):
        return due.timestamp()
    today = datetime.fromtimestamp(now, zone).date()
    wall_times = (datetime.combine(today + timedelta(days), due, zone) for days in range(3))
    # A wall time that daylight saving repeats or skips has two timestamps; the earlier one is never late.
    timestamps = (min(wall_time.replace(fold=fold).timestamp() for fold in (0, 1)) for wall_time in wall_times)
    return next(timestamp for timestamp in timestamps if timestamp > now)


def get_next_start(job: Job, started_at: float, now: float) -> float:
    """Return the latest time of the scheduler's next start. Starts during this run found the job locked."""
    if job.every is None:
        return now
    last_start = now - (now - started_at) % job.every.total_seconds()
    # cron follows the wall clock, so one interval is an hour longer when daylight saving ends.
    by_wall_clock = datetime.fromtimestamp(last_start, job.timezone) + job.every
    return max(last_start + job.every.total_seconds(), by_wall_clock.timestamp())


def compute_switches(job: Job, cohorts: Sequence[Cohort]) -> Iterator[RealTimeSwitch]:
    """Each cohort's switch time allows for the cohorts that are due before it."""
    stages, seconds = StagePlan(job), CANCEL_SECONDS
    for due_at, *size in cohorts:
        seconds += stages.estimate_real_time_seconds(*size)
        yield RealTimeSwitch(due_at - seconds, due_at)
