"""Sizes an audit sample by status, and spreads it evenly over questions and document types."""

import math
import random
from bisect import bisect_left
from collections.abc import Mapping
from typing import NamedTuple

from pipeline.errors import UsageError
from pipeline.evaluation.intervals import Stratum, upper_limit

MIN_PER_STATUS = 10  # so that a rare status has a measured meaning too
MAX_SAMPLE = 20_000


class Segment(NamedTuple):
    status: str
    question_id: str
    document_type: str


def choose_positions(
    sizes: Mapping[Segment, int], counts: Mapping[str, int], generator: random.Random
) -> dict[Segment, set[int]]:
    """Positions within each segment, `counts` for each status. All findings of a status have the same chance."""
    chosen = {}
    for status, count in counts.items():
        segments = {segment: size for segment, size in sorted(sizes.items()) if segment.status == status}
        quotas = _round_at_random([size * count for size in segments.values()], sum(segments.values()), generator)
        for (segment, size), quota in zip(segments.items(), quotas, strict=True):
            chosen[segment] = set(generator.sample(range(size), quota))
    return chosen


def compute_sample_sizes(populations: Mapping[str, int], bound: float) -> dict[str, int]:
    """The fewest findings, shared out by size, that bring the upper limit down to `bound` if none is wrong."""
    total = sum(populations.values())

    def allocate(count: int) -> dict[str, int]:
        return {s: min(size, max(MIN_PER_STATUS, math.ceil(count * size / total))) for s, size in populations.items()}

    def is_enough(count: int) -> bool:
        return upper_limit([Stratum(populations[status], size, 0) for status, size in allocate(count).items()]) <= bound

    if not total:
        return {}
    count = bisect_left(range(total), True, key=is_enough)
    if count > MAX_SAMPLE:
        raise UsageError(f"A bound of {bound:.3%} needs {count:,} reviews; the limit is {MAX_SAMPLE:,}. Raise --bound.")
    return allocate(count)


def _round_at_random(numerators: list[int], denominator: int, generator: random.Random) -> list[int]:
    """Round fractions with a whole sum up or down, keeping that sum and each one's expected value.

    This is pivotal sampling. Unlike taking every nth, it cannot fall in step with a pattern in the errors, so the
    count of errors varies no more than a binomial's does.
    """
    rounded = [numerator // denominator for numerator in numerators]
    pivot, pivot_remainder = 0, 0
    for index, numerator in enumerate(numerators):
        remainder = numerator % denominator
        if not remainder:
            continue
        if pivot_remainder + remainder < denominator:
            pivot = index if generator.randrange(pivot_remainder + remainder) < remainder else pivot
            pivot_remainder += remainder
            continue
        pivot_wins = generator.randrange(2 * denominator - pivot_remainder - remainder) < denominator - remainder
        rounded[pivot if pivot_wins else index] += 1
        pivot, pivot_remainder = (index if pivot_wins else pivot), pivot_remainder + remainder - denominator
    return rounded
