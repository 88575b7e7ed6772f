"""Fits a calibration, and scores it on bugs that the fit has not seen."""

import zlib
from collections import Counter
from dataclasses import dataclass
from datetime import date
from statistics import fmean
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from council.errors import SetupError
from council.evaluation import statistics
from council.runs.labels import Label
from council.voting.calibration import Calibration, Term, shipped

FOLDS = 5
BUGS_FOR_WEIGHTS = 400
FEWEST_BUGS = 20
_FEWEST_OF_EACH = 3
_KNOTS = 21
# The low band holds a tenth of the wrong answers, and the high band a fifth of the right ones.
_WRONG_IN_LOW, _RIGHT_IN_HIGH = 0.1, 0.2


@dataclass(frozen=True)
class Fit:
    calibration: Calibration
    auroc_by_source: dict[str, float]
    reliability: list[tuple[float, float, float]]


def _weights(labels: list[Label]) -> list[float]:
    """A bug counts once in each source, however many councils were drawn from it."""
    draws = Counter((label.source, label.id) for label in labels)
    return [1 / draws[label.source, label.id] for label in labels]


def _logistic(columns: Any, wrong: Any, weights: Any, signed: int) -> Any:
    """Regularised logistic regression. All but the first `signed` coefficients are kept from going negative."""
    ridge = np.array([0.01] * signed + [0.2] * (columns.shape[1] - signed))

    def loss(beta: Any) -> tuple[float, Any]:
        odds = columns @ beta
        value = weights @ (np.logaddexp(0, odds) - wrong * odds) + ridge @ beta**2 / 2
        return value, columns.T @ (weights * (expit(odds) - wrong)) + ridge * beta

    bounds = [(None, None)] * signed + [(0, None)] * (columns.shape[1] - signed)
    return minimize(loss, np.zeros(columns.shape[1]), jac=True, bounds=bounds, method="L-BFGS-B").x


def _quantiles(values: Any, weights: Any) -> list[tuple[float, float]]:
    knots = np.unique(np.quantile(values, np.linspace(0, 1, _KNOTS), method="nearest"))
    ranks = (weights @ ((values < knot) + (values == knot) / 2) / weights.sum() for knot in knots)
    return [(float(knot), round(float(rank), 4)) for knot, rank in zip(knots, ranks, strict=True)]


def _terms(labels: list[Label], wrong: Any, weights: Any) -> dict[str, Term]:
    names = [name for name in labels[0].signals if all(name in label.signals for label in labels)]
    values = {name: np.array([label.signals[name] for label in labels]) for name in names}
    terms = {name: Term(weight=0, quantiles=_quantiles(values[name], weights)) for name in names}
    # An intercept for each source, so that the weights rank councils and do not learn which source is stronger.
    sources = [[label.source == source for label in labels] for source in sorted({each.source for each in labels})]
    ranked = [[terms[name].quantile(value) for value in values[name]] for name in names]
    beta = _logistic(np.array(sources + ranked, dtype=float).T, wrong, weights, len(sources))[len(sources) :]
    for name, coefficient in zip(names, beta, strict=True):
        terms[name].weight = round(float(coefficient / (beta.sum() or 1)), 4)
    return terms


def _fit(labels: list[Label], refit: bool) -> Calibration:
    wrong, weights = np.array([not label.right for label in labels]), np.array(_weights(labels))
    draft = {"low_below": 0, "high_above": 1, "intercept": 0, "slope": 0, "bugs": 0}
    result = Calibration(terms=_terms(labels, wrong, weights), **draft) if refit else shipped().model_copy()
    index = np.array([result.index(label.signals) for label in labels])
    if refit:
        low = np.quantile(index[wrong], _WRONG_IN_LOW, weights=weights[wrong], method="inverted_cdf")
        high = np.quantile(index[~wrong], 1 - _RIGHT_IN_HIGH, weights=weights[~wrong], method="inverted_cdf")
        result.low_below, result.high_above = sorted((round(float(low), 4), round(float(high), 4)))
    line = _logistic(np.column_stack([np.ones(len(labels)), index]), wrong, weights, 1)
    result.intercept, result.slope = (round(float(each), 4) for each in line)
    return result


def calibrate(labels: list[Label], seed: int) -> Fit:
    """With too few bugs to fit weights, it keeps the shipped ones, and fits only the probability."""
    bugs = {label.id for label in labels}
    right, wrong = (len({label.id for label in labels if label.right == side}) for side in (True, False))
    if len(bugs) < FEWEST_BUGS or min(right, wrong) < _FEWEST_OF_EACH:
        raise SetupError(
            f"Too few labels: {right} right and {wrong} wrong. It takes {FEWEST_BUGS} bugs, with {_FEWEST_OF_EACH} of "
            "each.\nLabel more runs with `council feedback right|wrong`, or name pools or evaluation results."
        )
    refit = len(bugs) >= BUGS_FOR_WEIGHTS
    order = sorted(bugs, key=lambda bug: (zlib.crc32(f"{seed}/{bug}".encode()), bug))
    fold = {bug: position % FOLDS for position, bug in enumerate(order)}
    fits = [_fit([label for label in labels if fold[label.id] != each], refit) for each in range(FOLDS)]
    index = [fits[fold[label.id]].index(label.signals) for label in labels]
    predicted = [fits[fold[label.id]].probability_right(u) for label, u in zip(labels, index, strict=True)]
    outcomes, weights = [label.right for label in labels], _weights(labels)
    sources = list(dict.fromkeys(label.source for label in labels))
    by_source: dict[str, float] = {}
    for source in sources:
        rows = [row for row, label in enumerate(labels) if label.source == source]
        area = statistics.auroc([index[r] for r in rows], [not outcomes[r] for r in rows], [weights[r] for r in rows])
        by_source |= {} if area is None else {source: round(area, 4)}
    bins = statistics.reliability(predicted, outcomes, weights)
    scores = {"auroc": fmean(by_source.values())} if by_source else {}
    scores |= {"brier": statistics.brier(predicted, outcomes, weights), "ece": statistics.calibration_error(bins)}
    held_out = {name: round(value, 4) for name, value in scores.items()}
    facts = {"sources": sources, "bugs": len(bugs), "held_out": held_out, "fitted": date.today()}
    return Fit(_fit(labels, refit).model_copy(update=facts), by_source, bins)
