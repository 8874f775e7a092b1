"""The error that sampled cross-sections add to a bin, by hitting or missing lines.

The scatter is found by giving each wavelength its neighbours' cross-sections. It is not ordinary
noise: it grows with the features, so a fit gains by damping them, and that bias rises with the
number of bins. The errors are therefore widened until that bias is small beside the intervals.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from limbwood.atmosphere.forward import Forward
from limbwood.atmosphere.grid import Grid, merge
from limbwood.atmosphere.tables import LoadedTable
from limbwood.inference.fit_problem import FitProblem
from limbwood.observations.rebin import rebin
from limbwood.opacity import Table, catalogue

_NEGLIGIBLE = 0.2  # of a bin's error, which it then raises by 2%
_WIDE_BINS = 25  # resolving power
_WINDOW = 201  # samples over which the scatter is averaged; few of them may hit a line
_STEP = 0.01  # in the unit cube, for derivatives
_LEAST_SCALE = 1.25  # evenly spaced lines beat with the samples, which second differences miss
_REACH = 1.5  # how far from the first fit the truth may lie, in sigmas
_MOST_BIAS = 0.6  # in sigmas, of any parameter; any combination of them may have twice this
_AVERAGED = ("Na", "K")  # embedded tables that hold each cell's mean, not a sample
_FROM_BANDS = ("NH3", "SO2", "C2H2")  # embedded tables that are drawn from wide bands


def in_wide_bins(forward: Forward) -> FitProblem:
    """The fit in bins so wide that its best point gains little by damping the scatter."""
    spectra = [rebin(spectrum, _WIDE_BINS) for spectrum in forward.spectra]
    return FitProblem(forward.parameters.copy(), forward.binned(spectra), spectra)


def estimate_table_error(forward: Forward, problem: FitProblem, unit: np.ndarray) -> np.ndarray:
    """One error for each bin, given a fit in the unit cube; zeros if all are negligible."""
    errors, uphill = _errors_at(forward, problem, unit)
    # Where the data leave room, the fit has slid towards less scatter than the truth may have.
    further = (unit + _REACH * np.pad(uphill, (0, len(unit) - len(uphill)))).clip(_STEP, 1 - _STEP)
    if not errors.any() or problem.evaluate([further], 1)[2][0]:
        return errors
    return np.maximum(errors, _errors_at(forward, problem, further)[0])


def _errors_at(
    forward: Forward, problem: FitProblem, unit: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """What `_widened` gives for the scatter and slopes at one point."""
    weights, sampled = forward.matrix, sampled_tables(forward)
    # Towards the middle, so that no step leaves the cube.
    steps = np.diag(np.where(unit < 0.5, _STEP, -_STEP))[: len(forward.parameters.names)]
    vectors = problem.transform(np.vstack([unit, unit + steps]))
    tables = _tables_near(forward, vectors)

    def depth_and_slopes(shifted: Sequence[LoadedTable] = (), by: int = 0) -> np.ndarray:
        """[wavelength, (depth, *derivatives)], with the `shifted` tables moved by a sample."""
        names = {table.name for table in shifted}
        moved = [_shift(t, by) if t.name in names else t for t in tables]
        depths = forward.compile(moved).predict(vectors, 1)[0].T
        return np.c_[depths[:, 0], np.nan_to_num(depths[:, 1:] - depths[:, :1]) / steps.sum(axis=1)]

    unmoved = depth_and_slopes()
    moments = np.zeros((weights.shape[0], len(vectors)))
    for _, alike in groupby(sampled, lambda table: round(math.log(table.grid.resolution, 2))):
        group = list(alike)
        # Second differences ignore a smooth trend. Those of independent samples have variance 6.
        noise = (depth_and_slopes(group, -1) - 2 * unmoved + depth_and_slopes(group, 1)) / 6**0.5
        moments += _binned_moments(forward, merge([table.grid for table in group]), noise)
    variance, pull = moments[:, 0], moments[:, 1:]
    return _widened(variance, pull, weights @ unmoved[:, 1:], forward.depth_errors**2)


def describe_table_error(forward: Forward, errors: np.ndarray) -> str:
    sampled, ratio = sampled_tables(forward), errors / forward.depth_errors
    coarse = [t.name for t in sampled if t.grid.resolution < 10_000 and t.name in catalogue.NAMES]
    remedy = f"run `limbwood opacity fetch {' '.join(coarse)}`" if coarse else "use finer tables"
    powers = np.concatenate([one.wavelength / one.half_width / 2 for one in forward.spectra])
    if np.median(ratio) > 1 and np.median(powers) > 50:
        remedy += ", or set bin_to = 30 in each [[data]] table"
    rough = [t.name for t in sampled if t.source["first_look"] and t.name in _FROM_BANDS]
    caution = f". The embedded {', '.join(rough)} can err by more than this" if rough else ""
    return (
        f"the opacity tables' sampling adds errors of typically {np.median(errors) * 1e6:.0f} ppm "
        f"({np.median(ratio):.1f} times the data's, and at most {ratio.max():.1f} times). The "
        f"likelihood carries them, which widens the intervals; to narrow them, {remedy}{caution}. "
        "These errors differ between models, so take Bayes factors from `limbwood study`, which "
        "shares them, and not from separate fits' ln Z"
    )


def sampled_tables(forward: Forward) -> list[LoadedTable]:
    """The tables that hold a cross-section at each wavelength, finest first."""
    return [
        table
        for table in forward.line_tables()
        if not table.correlated_k and not (table.source["first_look"] and table.name in _AVERAGED)
    ]


def _tables_near(forward: Forward, vectors: np.ndarray) -> list[Table]:
    """The model's tables, at only the temperatures that `vectors` need."""
    kelvin = forward.conditions(vectors, forward.native.pressures)[:, :, 0]
    return forward.load((np.nanmin(kelvin), np.nanmax(kelvin)))


def _shift(table: Table, by: int) -> Table:
    neighbours = np.arange(len(table.wavelengths)) + by
    return replace(table, values=table.values.take(neighbours, axis=2, mode="clip"))


def _binned_moments(forward: Forward, samples: Grid, noise: np.ndarray) -> np.ndarray:
    """Each bin's covariance of noise[:, 0] with every column, if `samples` are independent."""
    from scipy.ndimage import uniform_filter1d
    from scipy.sparse import csr_array

    # A coarser table repeats each of its samples over several of the model's wavelengths.
    owners = np.searchsorted(samples.upper_edges, forward.wavelengths)
    _, cell, counts = np.unique(owners, return_inverse=True, return_counts=True)
    members = csr_array((np.ones(len(cell)), (np.arange(len(cell)), cell)))
    weights, noise = forward.matrix @ members, members.T @ noise / counts[:, None]
    local = uniform_filter1d(noise * noise[:, :1], _WINDOW, axis=0)

    squares = weights.power(2)
    moments = squares @ local
    # Bins that share samples share their errors. Each takes that covariance into its own
    # variance, as diag(C n / n) bounds a covariance C from above for any positive n.
    effective = 1 / squares.sum(axis=1)
    moments[:, 0] = weights @ (local[:, 0].clip(0) * (effective @ weights)) / effective
    return moments


def _widened(
    variance: np.ndarray, pull: np.ndarray, slopes: np.ndarray, data_variance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The errors, multiplied until a linearised fit's bias is small beside its intervals.

    With them comes the step of one sigma in the parameters that most raises the scatter.
    `pull` [bin, parameter] is the covariance of a bin's noise with the noise of its `slopes`.
    """
    prior = 12 * np.eye(slopes.shape[1])  # the precision of the unit cube
    scale = _LEAST_SCALE * float((variance > _NEGLIGIBLE**2 * data_variance).any())
    while True:
        weights = 1 / (data_variance + scale**2 * variance)
        covariance = np.linalg.inv(prior + slopes.T @ (slopes * weights[:, None]))
        bias = covariance @ (weights @ pull)
        length = np.sqrt(abs(weights @ pull @ bias))  # in sigmas
        worst = np.max(abs(bias) / np.sqrt(covariance.diagonal()), initial=length / 2)
        if not worst > _MOST_BIAS:
            return scale * np.sqrt(variance), bias / (length or 1)
        scale = max(_LEAST_SCALE, 1.03 * scale)
