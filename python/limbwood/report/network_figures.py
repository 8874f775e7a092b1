"""Figures of a network's training, of its fit, and of what a classifier selects."""

import numpy as np
from matplotlib.figure import Figure

from limbwood.network.selection import Counts, Selection
from limbwood.network.trained import Network
from limbwood.report.style import COLOURS, COLUMN_WIDTH, new_figure, paper_style, plain

THRESHOLDS = np.linspace(0, 1, 201)
_MOST_POINTS = 5000


@paper_style()
def learning_figure(network: Network) -> Figure:
    """Four measures against epochs and steps, for each member. A dot marks the last epoch."""
    figure = new_figure(height=5)
    panels = {
        "ln_likelihood": "ln likelihood per row",
        "ln_posterior": "ln posterior per row",
        "correlation": "1 − correlation",
        "squared_error": "Squared error",
    }
    for axes, (measure, title) in zip(figure.subplots(2, 2).flat, panels.items(), strict=True):
        for member, history in enumerate(network.history):
            epochs = history["products"].count(0)
            for colour, rows in zip(COLOURS, ("training", "validation"), strict=False):
                values = np.array(history[f"{rows}_{measure}"])
                axes.plot(
                    np.arange(len(values)) + 1,
                    1 - values if measure == "correlation" else values,
                    ".-",
                    markevery=[epochs - 1] if epochs else [],
                    color=colour,
                    alpha=1 if member == 0 else 0.3,
                    label=rows.capitalize() if member == 0 else None,
                )
        axes.set(xlabel="Epochs, then Hessian-free steps", ylabel=title)
        if not measure.startswith("ln_") and axes.dataLim.y1 > 0:
            axes.set_yscale("log")
    figure.axes[0].legend()
    return figure


@paper_style()
def selection_figure(selection: Selection, threshold: float) -> Figure:
    """Completeness and purity against the threshold, and the ROC curve."""
    figure = new_figure(height=3.4)
    left, right = figure.subplots(1, 2)
    kinds = [("expected", "--", selection.expected), ("actual", "-", selection.actual)]
    for kind, dashes, rates_at in kinds[: 1 if selection.truth is None else 2]:
        rates = rates_at(THRESHOLDS)
        for colour, name in zip(COLOURS, ("completeness", "purity"), strict=False):
            label = f"{name.capitalize()}, {kind}"
            left.plot(THRESHOLDS, getattr(rates, name), dashes, color=colour, label=label)
        curve, chosen = rates_at(selection.thresholds()), rates_at(threshold)
        label = f"{kind.capitalize()}, area {selection.area_under_roc(actual=kind == 'actual'):.4f}"
        right.plot(curve.false_positive_rate, curve.completeness, dashes, color="k", label=label)
        right.plot(chosen.false_positive_rate, chosen.completeness, "o", color=COLOURS[2], ms=4)
    left.axvline(threshold, color=COLOURS[2], linewidth=0.6)
    left.set(xlabel="Threshold", ylabel="Fraction", xlim=(0, 1), ylim=(0, 1.02))
    right.set(xlabel="False-positive rate", ylabel="Completeness", xlim=(0, 1), ylim=(0, 1.02))
    right.set_xscale("symlog", linthresh=1e-3, linscale=0.5)
    left.legend(loc="lower center")
    right.legend(loc="lower right")
    return figure


@paper_style()
def counts_figure(counts: Counts, column: str) -> Figure:
    figure = new_figure(1.4 * COLUMN_WIDTH, 3.4)
    axes = figure.subplots()
    if counts.actual is not None:
        axes.stairs(counts.actual, counts.edges, color="0.85", fill=True, label="Actual")
    axes.stairs(counts.expected, counts.edges, color=COLOURS[1], ls="--", label="Expected")
    errors = counts.selected - counts.low, counts.high - counts.selected
    centres = (counts.edges[1:] + counts.edges[:-1]) / 2
    axes.errorbar(centres, counts.selected, errors, fmt="o", ms=3, c=COLOURS[0], label="Selected")
    axes.set(xlabel=plain(column), ylabel="Rows in each bin")
    axes.legend()
    return figure


@paper_style()
def regression_figure(targets: np.ndarray, predictions: np.ndarray) -> Figure:
    """Predictions and residuals against the targets, pooled over the outputs."""
    every = -(-targets.size // _MOST_POINTS)
    x, y = targets[::every].ravel(), predictions[::every].ravel()
    figure = new_figure(height=3.4)
    left, right = figure.subplots(1, 2)
    for axes, values, title in ((left, y, "Prediction"), (right, y - x, "Prediction − target")):
        axes.plot(x, values, ".", markersize=2, rasterized=True)
        axes.set(xlabel="Target", ylabel=title)
    left.axline((x[0], x[0]), slope=1, color="k", linewidth=0.6)
    right.axhline(0, color="k", linewidth=0.6)
    return figure
