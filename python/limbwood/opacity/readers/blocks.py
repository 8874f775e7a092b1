"""Putting measurements, each with its own band and temperature, on one grid."""

from typing import NamedTuple

import numpy as np

from limbwood.errors import InputError
from limbwood.opacity.table import Floats


class Block(NamedTuple):
    temperature: float
    wavenumbers: Floats
    values: Floats


def merge(blocks: list[Block]) -> tuple[Floats, Floats, Floats]:
    """Return wavenumbers, temperatures and values[temperature, wavenumber].

    Each wavenumber is interpolated between the temperatures measured there, and held beyond them.
    Where blocks of one temperature overlap, the first counts. Between bands the values are zero.
    """
    for block in blocks:
        if not (np.diff(block.wavenumbers) > 0).all() or not np.isfinite(block.values).all():
            raise InputError(
                f"the block at {block.temperature:g} K has NaN, or wavenumbers that do not rise"
            )
    grid = _common_grid(blocks)
    temperatures = np.unique([block.temperature for block in blocks])
    values = np.full((temperatures.size, grid.size), np.nan)
    for temperature, wavenumbers, measured in blocks:
        row = values[np.searchsorted(temperatures, temperature)]
        inside = np.isnan(row) & (grid >= wavenumbers[0]) & (grid <= wavenumbers[-1])
        row[inside] = np.interp(grid[inside], wavenumbers, measured)

    known = ~np.isnan(values)
    starts = np.flatnonzero(np.r_[True, (known[:, 1:] != known[:, :-1]).any(axis=0)])
    for start, stop in zip(starts, [*starts[1:], grid.size], strict=True):
        rows = known[:, start]
        if not rows.any():
            values[:, start:stop] = 0
        elif not rows.all():
            shares = [np.interp(temperatures, temperatures[rows], e) for e in np.eye(rows.sum())]
            values[:, start:stop] = np.transpose(shares) @ values[rows, start:stop]
    return grid, temperatures, values


def _common_grid(blocks: list[Block]) -> Floats:
    """The finest block's points wherever blocks overlap, and a point just inside each gap."""
    grid = np.empty(0)
    spans: set[tuple[float, float]] = set()
    for block in sorted(blocks, key=lambda b: np.ptp(b.wavenumbers) / b.wavenumbers.size):
        points = block.wavenumbers
        for low, high in spans:
            points = points[(points < low) | (points > high)]
        grid = np.r_[grid, points]
        spans.add((block.wavenumbers[0], block.wavenumbers[-1]))
    grid.sort()
    middles = (grid[1:] + grid[:-1]) / 2
    gap = np.ones(middles.size, dtype=bool)
    for low, high in spans:
        gap &= (middles < low) | (middles > high)
    steps = np.diff(grid)
    beside = np.maximum(np.r_[0, steps[:-1]], np.r_[steps[1:], 0])
    gap &= steps > 3 * beside
    return np.sort(np.r_[grid, (grid[:-1] + beside)[gap], (grid[1:] - beside)[gap]])
