"""A problem as other samplers take it: a function on the unit cube."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from limbwood.errors import InputError, check_whole
from limbwood.inference.calls import Calls
from limbwood.inference.problem import Problem

_MOST_DRAWS = 10_000_000
_BATCH_ROWS = 1000


@dataclass(frozen=True)
class UnitCube:
    """A problem's ln L as a function on the unit cube, over which its prior is uniform.

    Call it with one point or with rows of points. Give the sampler the identity as its prior, and
    apply `problem.transform` to the samples: a prior may itself reject a point of the cube, which
    the parameter values alone would not show.

    Parameters
    ----------
    floor
        The least ln L, which rejected points and those outside the cube get. Some samplers need it
        to be finite.
    threads
        Those that share a call's rows; 0 means all that are available.
    """

    problem: Problem
    floor: float = -math.inf
    threads: int = 0

    def __post_init__(self) -> None:
        if not isinstance(self.problem, Problem):
            raise InputError(f"UnitCube takes a Problem, not a {type(self.problem).__name__}")

    def __call__(self, unit: ArrayLike) -> Any:
        points = np.asarray(unit, float)
        if points.ndim not in (1, 2) or points.shape[-1] != self.problem.dimensions:
            raise InputError(
                f"give one point or rows of {self.problem.dimensions} numbers, "
                f"not the shape {points.shape}"
            )
        rows = np.atleast_2d(points)
        inside = ((rows > 0) & (rows < 1)).all(axis=1)
        ln_l = np.full(len(rows), self.floor, float)
        if inside.any():
            found = self.problem.evaluate(rows[inside], self.threads).ln_l
            ln_l[inside] = np.maximum(found, self.floor)
        return ln_l if points.ndim == 2 else float(ln_l[0])

    def ln_z_correction(self, draws: int = 10_000, seed: int = 0) -> tuple[float, float]:
        """What to add to another sampler's ln Z, and the error of that, from `draws` calls.

        limbwood renormalises the prior over the models that are not rejected. Other samplers count
        a rejected model as one of zero likelihood, which lowers their ln Z.
        """
        check_whole("draws", draws, 1, _MOST_DRAWS)
        if not self.problem.rejection_reasons:
            return 0.0, 0.0
        random, calls = np.random.default_rng(seed), Calls(self.problem, self.threads)
        while left := draws - calls.count:
            unit = random.random((min(left, _BATCH_ROWS), self.problem.dimensions))
            calls.evaluate(unit, from_prior=True)
        share, error = calls.share_so_far()
        return math.log(1 / share), error
