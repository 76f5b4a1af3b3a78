"""Confidence bounds on the disagreement between the cascade and a full read."""

from collections.abc import Sequence
from typing import NamedTuple


class Cluster(NamedTuple):
    """The findings of one sampled subject."""

    disagreement_count: int
    answered_count: int
    weight: float = 1.0  # the number of subjects that it stands for


class DisagreementEstimate(NamedTuple):
    share: float
    upper_bound: float
    effective_size: float  # the number of independent findings that would be as informative


def estimate_disagreement(clusters: Sequence[Cluster], alpha: float) -> DisagreementEstimate:
    """Return a Clopper-Pearson bound at the effective sample size of a cluster sample (Korn and Graubard, 1998).

    A sample can lack the rare subject on which every answer is wrong, and then shows no correlation. The design effect
    is therefore computed as if one such subject had been drawn.
    """
    from scipy.special import betaincinv

    clusters = [cluster for cluster in clusters if cluster.answered_count]
    if len(clusters) < 2:
        return DisagreementEstimate(0.0, 1.0, 0.0)
    answered_count = sum(cluster.answered_count for cluster in clusters)
    typical_size = round(sum(cluster.answered_count**2 for cluster in clusters) / answered_count)
    mean_weight = sum(cluster.weight for cluster in clusters) / len(clusters)
    padded = [*clusters, Cluster(typical_size, typical_size, mean_weight)]
    padded_share = _compute_share(padded)
    total = sum(cluster.weight * cluster.answered_count for cluster in padded)
    squares = sum((c.weight * (c.disagreement_count - padded_share * c.answered_count)) ** 2 for c in padded)
    variance = squares / total**2 * len(padded) / len(clusters)
    size = min(answered_count, padded_share * (1 - padded_share) / variance if variance else len(clusters))
    share = _compute_share(clusters)
    bound = float(betaincinv(share * size + 1, (1 - share) * size, 1 - alpha)) if share < 1 else 1.0
    return DisagreementEstimate(share, bound, size)


def is_shown_to_exceed(count: int, total: int, share: float, alpha: float) -> bool:
    """One-sided exact binomial test. One question's findings are from different subjects, and so independent."""
    from scipy.special import betainc

    return count > 0 and float(betainc(count, total - count + 1, share)) < alpha


def _compute_share(clusters: Sequence[Cluster]) -> float:
    disagreements = sum(cluster.weight * cluster.disagreement_count for cluster in clusters)
    return disagreements / sum(cluster.weight * cluster.answered_count for cluster in clusters)
