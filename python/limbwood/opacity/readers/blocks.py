"""Putting measurements, each with its own band and temperature, on one grid."""

from typing import Any, NamedTuple

import numpy as np

from limbwood.errors import InputError
from limbwood.opacity.table import GAP, Floats, steps_beside


class Block(NamedTuple):
    temperature: float
    wavenumbers: Floats
    values: Floats


def merge(blocks: list[Block]) -> tuple[Floats, Floats, Floats]:
    """Return wavenumbers, temperatures and values[temperature, wavenumber].

    Each wavenumber is interpolated between the temperatures measured there, and held beyond them.
    Where blocks of one temperature overlap, the first counts. Negative noise becomes zero.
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
        row[inside] = np.interp(grid[inside], wavenumbers, measured.clip(0))

    known = ~np.isnan(values)
    starts = np.flatnonzero(np.r_[True, (known[:, 1:] != known[:, :-1]).any(axis=0)])
    for start, stop in zip(starts, [*starts[1:], grid.size], strict=True):
        rows = known[:, start]
        if not rows.all():
            shares = [np.interp(temperatures, temperatures[rows], e) for e in np.eye(rows.sum())]
            values[:, start:stop] = np.transpose(shares) @ values[rows, start:stop]
    return grid, temperatures, values


def _common_grid(blocks: list[Block]) -> Floats:
    """The finest block's points wherever blocks overlap."""
    grid = np.empty(0)
    spans: set[tuple[float, float]] = set()
    for block in sorted(blocks, key=lambda b: np.ptp(b.wavenumbers) / b.wavenumbers.size):
        points = block.wavenumbers
        for low, high in spans:
            points = points[(points < low) | (points > high)]
        grid = np.r_[grid, points]
        spans.add((block.wavenumbers[0], block.wavenumbers[-1]))
    return np.sort(grid)


def fill_gaps(grid: Floats, values: Any) -> tuple[Floats, Any]:
    """Fill each gap in a rising grid with zeros of `values`[..., grid], about as dense."""
    steps = np.diff(grid)
    beside = np.maximum(*steps_beside(steps))
    gaps = np.flatnonzero(steps > GAP * beside)
    counts = np.minimum(steps[gaps] / beside[gaps], 10_000).astype(int)
    fills = [
        np.linspace(grid[i], grid[i + 1], n + 2)[1:-1] for i, n in zip(gaps, counts, strict=True)
    ]
    places = np.repeat(gaps + 1, counts)
    filled = np.insert(grid, places, np.concatenate([[], *fills]))
    return filled, np.insert(values, places, 0, axis=-1)
