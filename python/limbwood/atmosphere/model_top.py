"""Whether the top of the model clips strong lines, and how far to raise it."""

import warnings
from typing import NamedTuple

import numpy as np

from limbwood.atmosphere.forward import Forward
from limbwood.atmosphere.structure import HIGHEST_ALLOWED

TOLERANCE = 0.1  # of a bin's error
_HIGHEST = 1e-12  # bar


class Clipping(NamedTuple):
    """How far the worst bin moves, in errors, if the top is raised; and a top that suffices."""

    shift: float
    top_pressure: float

    def message(self, forward: Forward) -> str:
        bottom = forward.model.atmosphere.pressures[1]
        return (
            f"the model's top at {forward.top_pressure:g} bar clips strong lines: raising it moves "
            f"a bin by {self.shift:.2g}σ. In [atmosphere], set "
            f"pressure_range = [{self.top_pressure:g}, {bottom:g}]"
        )


def clipping(forward: Forward, vector: np.ndarray, tolerance: float = TOLERANCE) -> Clipping | None:
    """The clipping of the spectrum at `vector`, if it moves any bin by more than `tolerance`."""
    if forward.model.atmosphere.semi_analytic:
        return None
    tops, depths = [forward.top_pressure], [forward.binned().spectrum(vector)]
    shifts = np.zeros(1)
    # Raise it until one step changes little, or the atmosphere is no longer bound.
    while tops[-1] > _HIGHEST * 1.01:
        top = max(float(f"{tops[-1] / 100:.3g}"), _HIGHEST)
        raised, rejected = forward.with_top(top, vector).binned().predict(vector[None], 1)
        if rejected[0]:
            break
        tops.append(top)
        depths.append(raised[0])
        shifts = np.max(np.abs(np.array(depths) - raised) / forward.depth_errors, axis=1)
        if shifts[-2] < tolerance / 2:
            break
    if shifts[0] <= tolerance:
        return None
    return Clipping(float(shifts[0]), tops[np.argmax(shifts <= tolerance)])


def incurable_clipping(forward: Forward, vector: np.ndarray) -> list[str]:
    """A warning if the top clips lines where `clipping` cannot raise it, as on a super-puff."""
    if forward.model.atmosphere.semi_analytic:
        return []
    top = forward.top_pressure
    for factor in (100, 10, 3, 1.2):
        model = forward.with_top(max(top / factor, HIGHEST_ALLOWED), vector).binned()
        raised, rejected = model.predict(vector[None], 1)
        if not rejected[0]:
            break
    if factor == 100 and top > _HIGHEST * 1.01:
        return []
    shift = np.max(np.abs(raised[0] - forward.binned().spectrum(vector)) / forward.depth_errors)
    if shift <= TOLERANCE:
        return []
    return [
        f"the model's top at {top:g} bar clips strong lines, and cannot be raised enough; the "
        "result depends on atmosphere.pressure_range, so compare it with that of a lower top"
    ]


def warn_if_clipped(forward: Forward, vector: np.ndarray) -> None:
    found = clipping(forward, vector)
    for message in [found.message(forward)] if found else incurable_clipping(forward, vector):
        warnings.warn(message, stacklevel=3)
