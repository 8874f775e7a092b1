"""The error that sampled cross-sections add to a bin, by hitting or missing lines."""

import numpy as np

from limbwood.atmosphere.forward import Forward
from limbwood.atmosphere.tables import LoadedTable

_NEGLIGIBLE = 0.2  # of a bin's error, which it then raises by 2%
_WINDOW = 21  # samples over which the scatter is averaged


def estimate_table_error(forward: Forward, vector: np.ndarray) -> np.ndarray:
    """One error for each bin, from the spectrum at `vector`; zeros if all are negligible."""
    weights, sampled = forward.matrix, _sampled(forward)
    if not sampled:
        return np.zeros(weights.shape[0])
    depths = forward.native.spectrum(vector)
    variance = _scatter(forward, depths, 1)
    # A coarser table repeats each of its samples over `lag` of the model's wavelengths.
    lag = round(forward.grid.resolution / min(table.grid.resolution for table in sampled))
    if lag > 1:
        variance = variance + lag * (_scatter(forward, depths, lag) - variance).clip(0)

    # Bins that share samples share their errors. Each takes that covariance into its own
    # variance, as diag(C n / n) bounds a covariance C from above for any positive n.
    samples = 1 / weights.power(2).sum(axis=1)
    errors = np.sqrt(weights @ (variance * (samples @ weights)) / samples)
    return errors * (errors > _NEGLIGIBLE * forward.depth_errors).any()


def describe_table_error(forward: Forward, errors: np.ndarray) -> str:
    coarse = " ".join(table.name for table in _sampled(forward) if table.grid.resolution < 10_000)
    remedy = f"run `limbwood opacity fetch {coarse}`" if coarse else "use finer tables"
    ratio = errors / forward.depth_errors
    return (
        f"the opacity tables' sampling adds errors of typically {np.median(errors) * 1e6:.0f} ppm "
        f"({np.median(ratio):.1f} times the data's, and at most {ratio.max():.1f} times). The "
        f"likelihood carries them, which widens the intervals; to narrow them, {remedy}"
    )


def _sampled(forward: Forward) -> list[LoadedTable]:
    return [table for table in forward.line_tables() if not table.correlated_k]


def _scatter(forward: Forward, depths: np.ndarray, lag: int) -> np.ndarray:
    """The local variance of the depths, from second differences, which ignore a smooth trend."""
    if len(depths) <= 2 * lag:
        return np.zeros(len(depths))
    grid, first, middle, last = (
        forward.grid,
        slice(-2 * lag),
        slice(lag, -lag),
        slice(2 * lag, None),
    )
    squares = (depths[first] - 2 * depths[middle] + depths[last]) ** 2 / 6
    unbroken = grid.lower_edges[last] - grid.upper_edges[first] < 3 * lag * grid.widths[middle]

    def window_sums(values: np.ndarray) -> np.ndarray:
        reach = _WINDOW * lag // 2
        totals = np.cumsum(np.pad(values, (reach + lag + 1, reach + lag)))
        return totals[2 * reach + 1 :] - totals[: -2 * reach - 1]

    return window_sums(squares * unbroken) / window_sums(unbroken).clip(1)
