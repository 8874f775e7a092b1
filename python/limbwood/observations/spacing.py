"""What the spacing of bin centres says about the bins."""

import numpy as np

_GAP = 1.75  # a step this many times those around it has a bin missing


def infer_half_widths(wavelength: np.ndarray) -> np.ndarray:
    """Half widths from the steps between centres. NaN where a point stands alone between gaps.

    A bin beside a gap takes the step on its other side, so that no bin spans a detector gap.
    """
    centres, place = np.unique(wavelength, return_inverse=True)
    if len(centres) < 2:
        return np.full(len(wavelength), np.nan)
    steps = np.diff(centres)
    inner = np.where(_gaps(np.diff(np.log(centres))), np.nan, steps)
    before, after = np.append(np.nan, inner), np.append(inner, np.nan)
    shorter = np.fmin(before, after)
    width = np.minimum((shorter + np.fmax(before, after)) / 2, 1.25 * shorter)

    # A point between two short gaps, as where bad pixels were dropped, is like its neighbours.
    known = np.isfinite(width)
    usual = np.interp(centres, centres[known], width[known])
    nearest = np.minimum(np.append(np.inf, steps), np.append(steps, np.inf))
    width = np.where(~known & (nearest < 10 * usual), np.minimum(usual, nearest), width)
    return width[place] / 2


def _gaps(steps: np.ndarray) -> np.ndarray:
    """Steps much longer than is usual on each side; a change of resolution is no gap."""
    if len(steps) == 1:
        return np.zeros(1, dtype=bool)
    padded = np.pad(steps, 5, constant_values=np.inf)
    windows = np.sort(np.lib.stride_tricks.sliding_window_view(padded, 5), axis=1)
    count = np.isfinite(windows).sum(axis=1)
    usual = windows[np.arange(len(windows)), np.maximum(count - 1, 0) // 2]
    left, right = usual[: len(steps)], usual[6:]
    # Fewer than three steps at an end are too few to show a new resolution.
    if len(steps) > 5:
        left = np.where(count[: len(steps)] < 3, 0, left)
        right = np.where(count[6:] < 3, 0, right)
    larger = np.maximum(np.nan_to_num(left, posinf=0), np.nan_to_num(right, posinf=0))
    coarse, fine = np.maximum(left, right), np.minimum(left, right)
    # The step that joins fine bins to coarse ones is about half of each, unless it is a gap.
    joins = (fine > 0) & np.isfinite(coarse) & (coarse > 3 * fine) & (steps > 1.3 * coarse)
    return (steps > _GAP * larger) | joins


def is_regular(wavelength: np.ndarray) -> bool:
    """Whether most steps are like the next, as they are not where two grids are interleaved."""
    steps = np.diff(np.unique(wavelength))
    return len(steps) < 6 or bool(np.mean(np.abs(np.diff(np.log(steps))) > np.log(1.5)) < 0.4)


def width_extent(wavelength: np.ndarray, width: np.ndarray, tolerance: float = 0.15) -> str:
    """ "half" or "full" if such widths make most neighbouring bins meet, else ""."""
    order = np.lexsort((width, wavelength))
    steps = np.diff(wavelength[order])
    means = (width[order][1:] + width[order][:-1]) / 2
    ratios = (means[steps > 0] / steps[steps > 0])[np.isfinite(means[steps > 0])]
    if len(ratios) < 2:
        return ""
    half, full = (np.mean(np.abs(ratios * factor - 1) < tolerance) for factor in (2, 1))
    if max(half, full) < 0.5 or min(half, full) > 0.2 * max(half, full):
        return ""
    return "half" if half > full else "full"
