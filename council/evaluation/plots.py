"""Accuracy against cost, and reliability."""

from pathlib import Path

from matplotlib.figure import Figure

from council.errors import SetupError
from council.evaluation.fitting import Fit
from council.evaluation.scoring import Score


def _save(figure: Figure, path: Path) -> None:
    try:
        figure.savefig(path, dpi=90)
    except (OSError, ValueError) as error:
        raise SetupError(
            f"Cannot write the plot {path}: {error}. Name a .png or .svg in a folder that exists."
        ) from None


def accuracy_against_cost(scores: list[Score], path: Path) -> None:
    columns = min(len(scores), 3)
    rows = -(-len(scores) // columns)
    figure = Figure(figsize=(4 * columns, 3.2 * rows), layout="constrained")
    for index, score in enumerate(scores, 1):
        axes = figure.add_subplot(rows, columns, index)
        costs = [each.cost for each in score.by_size]
        axes.plot(costs, [100 * each.best_of_n for each in score.by_size], ":", color="grey", label="best of N")
        axes.plot(costs, [100 * each.vote for each in score.by_size], "o-", label="vote")
        axes.plot(costs, [100 * each.single_shot for each in score.by_size], "--", color="grey", label="single shot")
        low, high = ([100 * (each.single_shot + each.gain_interval[end]) for each in score.by_size] for end in (0, 1))
        axes.fill_between(costs, low, high, alpha=0.15)
        knee = next(each for each in score.by_size if each.n == score.knee)
        axes.plot(knee.cost, 100 * knee.vote, "o", ms=13, mfc="none", color="crimson", label=f"knee: N = {knee.n}")
        axes.set_title(f"{score.name} ({score.grouping})", fontsize=10, parse_math=False)
        axes.set(xlabel=f"cost in {score.cost_unit}", ylabel="% right")
        axes.legend(fontsize=8, frameon=False)
    _save(figure, path)


def reliability(fit: Fit, path: Path) -> None:
    figure = Figure(figsize=(4.6, 4.2), layout="constrained")
    axes = figure.add_subplot()
    predicted, right, shares = zip(*fit.reliability, strict=True)
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.plot(predicted, right, "-")
    axes.scatter(predicted, right, s=[800 * share for share in shares])
    axes.set(xlabel="predicted chance of being right", ylabel="share that was right", xlim=(0, 1), ylim=(0, 1))
    axes.set_title(f"Held-out folds, {fit.calibration.bugs} bugs (area: share of councils)", fontsize=10)
    _save(figure, path)
