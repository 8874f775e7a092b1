"""The figure of the retrieved temperature profile."""

from itertools import cycle

from matplotlib.figure import Figure

from limbwood.inference.result import Curve, Result
from limbwood.report.style import COLOURS, COLUMN_WIDTH, new_figure, paper_style, plain, stamp
from limbwood.report.summary import caution


def temperature_curves(result: Result) -> dict[str, Curve]:
    """The result's temperature profiles by limb; the whole planet's is under ""."""
    return {
        name.partition(".")[2]: curve
        for name, curve in result.curves.items()
        if name.partition(".")[0] == "temperature"
    }


@paper_style()
def temperature_figure(result: Result) -> Figure:
    """Each limb's median temperature against pressure, with 1σ and 2σ bands."""
    figure = new_figure(COLUMN_WIDTH, 3.8)
    axes = figure.subplots()
    curves = temperature_curves(result)
    for (limb, curve), colour in zip(curves.items(), cycle(COLOURS)):
        for inset in (0, 1):
            low, high = curve.quantiles[inset], curve.quantiles[-1 - inset]
            axes.fill_betweenx(curve.x, low, high, color=colour, alpha=0.22, lw=0)
        axes.plot(curve.quantiles[2], curve.x, color=colour, label=plain(limb.capitalize()))
        axes.set(yscale="log", ylim=(curve.x.max(), curve.x.min()))
    axes.set(xlabel="Temperature [K]", ylabel="Pressure [bar]")
    if any(curves):
        axes.legend()
    stamp(figure, caution(result))
    return figure
