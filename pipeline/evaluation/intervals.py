"""Exact confidence limits for a share: of one sample, and of a population sampled in strata."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

CONFIDENCE = 0.95
_TAIL = (1 - CONFIDENCE) / 2
_STEPS = 10_000


class Stratum(NamedTuple):
    population: int
    sampled: int
    hits: int
    unknown: int = 0  # sampled and not judged, so each limit assumes its worst of them


def clopper_pearson(hits: int, trials: int) -> tuple[float, float]:
    low = special.betaincinv(hits, trials - hits + 1, _TAIL) if hits else 0.0
    high = special.betaincinv(hits + 1, trials - hits, 1 - _TAIL) if hits < trials else 1.0
    return float(low), float(high)


def stratified_interval(strata: Sequence[Stratum]) -> tuple[float, float]:
    """Limits for the share of hits in the whole population. For one stratum they are Clopper and Pearson's."""
    mirrored = [stratum._replace(hits=stratum.sampled - stratum.hits - stratum.unknown) for stratum in strata]
    return max(0.0, round(1 - upper_limit(mirrored), 12)), upper_limit(strata)


def upper_limit(strata: Sequence[Stratum]) -> float:
    """The largest weighted share that the strata's exact binomial tests, joined by Fisher's method, do not reject.

    Adding up a limit for each stratum would assume that all were unlucky at once, and needs about twice the sample.
    """
    total = sum(stratum.population for stratum in strata)
    certain, costs, gains = 0.0, [], []
    for population, sampled, hits, unknown in strata:
        hits += unknown
        most = population - (sampled - hits)  # those seen to be right are right
        if hits == sampled or sampled == population:
            certain += most
            continue
        shares = np.linspace(0, most / population, _STEPS + 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            steps = np.diff(-2 * np.log(special.bdtr(hits, sampled, shares)))
        costs.append(np.nan_to_num(steps, nan=np.inf, posinf=np.inf))
        gains.append(np.full(_STEPS, most / _STEPS))
    if not costs:
        return certain / total
    # Each stratum's cost is convex in its share, so buying the cheapest steps first finds the maximum.
    cost, gain = np.concatenate(costs), np.concatenate(gains)
    order = np.argsort(cost / gain, kind="stable")
    # Strata with no step to buy still count as tests: which they are depends on the sample.
    tests = sum(0 < stratum.sampled < stratum.population for stratum in strata)
    affordable = int(np.searchsorted(np.cumsum(cost[order]), special.chdtri(2 * tests, _TAIL), side="right"))
    # One more step for each stratum, so that the grid can only widen the interval.
    return min(1.0, (certain + float(gain[order[: affordable + len(costs)]].sum())) / total)
