"""A result in words and rounded numbers, for the terminal, the page and the figures."""

import math
from typing import NamedTuple

from limbwood.inference.result import Result


class Interval(NamedTuple):
    """A median, and the distances to the 84th and 16th percentiles."""

    median: str
    plus: str
    minus: str


def interval(result: Result, name: str, scale: float = 1.0) -> Interval:
    """Rounded so that the smaller distance has two digits, in log10 for a logarithmic value."""
    low, median, high = (scale * value for value in result.quantiles(name).tolist())
    numbers = median, high - median, median - low
    spread = min((value for value in numbers[1:] if value > 0), default=0.0)
    if not (all(map(math.isfinite, numbers)) and 1e-7 < spread < 1e7):
        return Interval(f"{median:.5g}", f"{numbers[1]:.2g}", f"{numbers[2]:.2g}")
    decimals = max(0, 1 - math.floor(math.log10(spread)))
    return Interval(*(f"{value:z.{decimals}f}" for value in numbers))


def caution(result: Result) -> str | None:
    """Why the result must not be quoted, if there is a reason."""
    reasons = [] if result.converged else ["NOT CONVERGED: do not quote these values"]
    if not result.is_posterior:
        reasons.append(f"NOT A POSTERIOR: {result.method} gives only a spread of predictions")
    return "\n".join(reasons) or None


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def headline(result: Result) -> dict[str, str]:
    """The figures that describe the run as a whole."""
    facts = {"Method": result.method + (", converged" if result.converged else ", NOT CONVERGED")}
    if result.ln_z is not None:
        error = "" if result.ln_z_error is None else f" ± {result.ln_z_error:.2f}"
        facts["ln Z"] = f"{result.ln_z:.2f}{error}"
    if result.fit is not None and result.chi2_best is not None:
        facts["Best χ²"] = (
            f"{result.chi2_best:.1f} with the fitted errors, for "
            f"{_counted(len(result.fit.depth), 'point')} and "
            f"{_counted(len(result.names), 'parameter')}"
        )
    facts["Samples"] = (
        f"{result.ess:,.0f} effective, from {result.model_calls:,} model calls "
        f"in {result.seconds:.1f} s"
    )
    return facts


def intervals(result: Result) -> dict[str, Interval]:
    """The interval of each parameter and derived value, by the name to print."""
    return {
        ("log10 " if name in result.logarithmic else "")
        + name
        + ("" if name in result.names else " (derived)"): interval(result, name)
        for name in result.samples
    }


def summary_text(result: Result) -> str:
    """The headline, the intervals and the warnings, as plain text."""
    lines = [f"{key:<8} {value}" for key, value in headline(result).items()]
    rows = intervals(result)
    width = max(map(len, rows))
    lines.append("")
    for name, (median, plus, minus) in rows.items():
        lines.append(f"{name:<{width}}  {median:>10}  +{plus} -{minus}")
    notes = [f"Warning: {text}" for text in result.warnings] + [caution(result) or ""]
    return "\n".join([*lines, "", *notes]).rstrip()
