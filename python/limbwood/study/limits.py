"""Where a posterior meets its prior: upper limits, and edges that cut it off."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from limbwood.errors import InputError
from limbwood.inference.priors import as_prior
from limbwood.inference.problem import Problem
from limbwood.inference.result import Result
from limbwood.study.absence import absent_end, gas_of

_TIGHTER = 0.05  # of the prior's range, by which a limit must beat the prior's own
_PRIOR_DRAWS = 4000
_EDGE_TO_PEAK = 0.4  # a Gaussian passes this if it is cut within 1.6 sigma of its mean
_EDGE_TO_PRIOR = 1.5
_PILED_UP = 0.05  # the median's distance from an edge, as a share of the range
_FAR_TAIL = 2.5  # sigmas of a normal prior


@dataclass(frozen=True)
class UpperLimit:
    """The mixing ratio under which `level` of the posterior lies. It depends on the prior."""

    parameter: str
    gas: str
    value: float
    level: float
    prior_low: float | None  # the prior's lower bound; lowering it tightens the limit
    informative: bool  # false if the prior alone gives about the same limit


@dataclass(frozen=True)
class Edge:
    """A posterior that presses on the "lower" or "upper" side of its prior."""

    parameter: str
    side: str
    bound: float | None  # None for the tail of a normal prior

    def __str__(self) -> str:
        if self.bound is None:
            return f"{self.parameter} lies far in the {self.side} tail of its prior"
        return f"{self.parameter} presses on its prior's {self.side} bound, {self.bound:g}"


def upper_limits(result: Result, level: float = 0.95) -> list[UpperLimit]:
    """A limit for each fitted abundance of a gas, whether or not the gas was detected."""
    if not 0 < level < 1:
        raise InputError(f"level must lie between 0 and 1, as in 0.95, not {level!r}")
    limits = []
    for name in result.names:
        if (gas := gas_of(name)) is None or gas == "H2+He":
            continue
        value = result.quantiles(name, [level])
        value = 10**value if name in result.logarithmic else value
        prior = result.inputs["priors"][name]
        bounds = _bounds(prior)
        informative = _prior_below(result, name, value) < level - _TIGHTER
        low = bounds[0] if bounds else prior.get("centred_log_ratio")
        limits.append(UpperLimit(name, gas, float(value[0]), level, low, bool(informative)))
    return limits


def prior_edges(result: Result) -> list[Edge]:
    """The parameters whose posteriors would reach further if their priors allowed."""
    edges = []
    for name in result.names:
        prior, samples = result.inputs["priors"].get(name, {}), result.samples[name]
        if "normal" in prior:
            mean, sd = prior["normal"]
            if abs(offset := np.median(samples) - mean) > _FAR_TAIL * sd:
                edges.append(Edge(name, "upper" if offset > 0 else "lower", None))
        elif bounds := _bounds(prior):
            unit = _in_prior(prior, samples)
            for side, bound, distance in zip(
                ("lower", "upper"), bounds, (unit, 1 - unit), strict=True
            ):
                if _presses(name, side, bound, np.sort(distance)):
                    edges.append(Edge(name, side, bound))
    return edges


def _bounds(prior: dict[str, Any]) -> list[float] | None:
    return prior.get("uniform") or prior.get("log_uniform")


def _prior_below(result: Result, name: str, value: np.ndarray) -> float:
    """The share of a parameter's prior under `value`; 0 for a user's own, which is not stored."""
    priors = result.inputs["priors"]
    if _bounds(priors[name]):
        return float(_in_prior(priors[name], value)[0])
    if "custom" in priors[name]:
        return 0
    prior = as_prior(priors[name])
    names = [one for one in result.names if priors[one] == priors[name]] if prior.joint else [name]
    alone = Problem(
        {tuple(names) if prior.joint else name: prior},
        lambda rows: np.zeros(len(np.asarray(rows))),
        vectorised=True,
    )
    unit = np.random.default_rng(0).random((_PRIOR_DRAWS, len(names)))
    draws, _, rejections = alone.evaluate(unit, 1)
    kept = draws[rejections == 0, names.index(name)]
    return np.count_nonzero(kept < value) / max(len(kept), 1)


def _in_prior(prior: dict[str, Any], values: np.ndarray) -> np.ndarray:
    """The share of a uniform or log-uniform prior that lies under each value."""
    if "uniform" in prior:
        low, high = prior["uniform"]
        return (values - low) / (high - low)
    low, high = prior["log_uniform"]
    return np.log(values / low) / math.log(high / low)


def _presses(name: str, side: str, bound: float, distance: np.ndarray) -> bool:
    """Whether samples, at these rising distances from a bound, are cut off by it."""
    vanishes = absent_end(name) == side or (name.endswith(".inflation") and side == "lower")
    is_fraction = name.endswith((".cover", ".fraction"))
    if (bound == 0 and (vanishes or is_fraction)) or (bound == 1 and is_fraction):
        return False  # no prior could reach further
    low, median, high = np.quantile(distance, [0.16, 0.5, 0.84])
    if vanishes:  # a plateau that runs out to this bound is an upper limit, and no fault
        return median < _PILED_UP
    width = (high - low) / 4
    within = np.searchsorted(distance, distance + width) - np.arange(len(distance))
    at_edge = np.searchsorted(distance, width)
    even = width * len(distance)
    return at_edge > _EDGE_TO_PEAK * within.max() and at_edge > _EDGE_TO_PRIOR * even
