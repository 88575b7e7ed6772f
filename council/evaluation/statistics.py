"""Scores and intervals."""

import math
from collections.abc import Sequence

import numpy as np

_RESAMPLES = 2000
_BINS = 10


def interval(values: Sequence[float], seed: int) -> tuple[float, float]:
    """A 95% bootstrap interval for the mean. Given one difference for each bug, it is paired."""
    data, chance = np.array(values), np.random.default_rng(abs(seed))
    means = [data[chance.integers(len(data), size=len(data))].mean() for _ in range(_RESAMPLES)]
    low, high = np.percentile(means, [2.5, 97.5])
    return float(low), float(high)


def pass_at(k: int, right: int, runs: int) -> float:
    """The chance that one of k runs is right."""
    return 1 - math.comb(runs - right, k) / math.comb(runs, k)


def pass_all(k: int, right: int, runs: int) -> float:
    """pass^k: the chance that all k are."""
    return math.comb(right, k) / math.comb(runs, k)


def auroc(scores: Sequence[float], positive: Sequence[bool], weights: Sequence[float]) -> float | None:
    from sklearn.metrics import roc_auc_score

    return float(roc_auc_score(positive, scores, sample_weight=weights)) if len(set(positive)) == 2 else None


def brier(predicted: Sequence[float], right: Sequence[bool], weights: Sequence[float] | None = None) -> float:
    return float(np.average((np.array(predicted) - np.array(right)) ** 2, weights=weights))


def reliability(
    predicted: Sequence[float], right: Sequence[bool], weights: Sequence[float] | None = None
) -> list[tuple[float, float, float]]:
    """For each tenth of the scale that was used: the mean prediction, the share right, and its share of all."""
    p, y, w = np.array(predicted), np.array(right), np.array(weights or [1.0] * len(right))
    bins = np.minimum((p * _BINS).astype(int), _BINS - 1)
    return [
        (float(np.average(p[b], weights=w[b])), float(np.average(y[b], weights=w[b])), float(w[b].sum() / w.sum()))
        for b in (bins == index for index in np.unique(bins))
    ]


def calibration_error(bins: list[tuple[float, float, float]]) -> float:
    return sum(share * abs(predicted - right) for predicted, right, share in bins)


def knee(costs: Sequence[float], accuracies: Sequence[float]) -> int:
    """The index of the point that stands highest above the line from the first to the last. Of a curve that
    rises and never flattens, that is the last."""
    slope = max(accuracies[-1] - accuracies[0], 0) / ((costs[-1] - costs[0]) or 1)
    return max(range(bool(slope), len(costs)), key=lambda index: round(accuracies[index] - slope * costs[index], 9))
