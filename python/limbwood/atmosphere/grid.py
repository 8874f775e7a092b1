"""The wavelengths at which a model is computed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_PLAIN_RESOLUTION = 2000  # where no table has lines, and the data ask for no more


@dataclass(frozen=True, eq=False)
class Grid:
    """Rising wavelengths (µm), each standing for the cell between its edges."""

    wavelengths: np.ndarray
    lower_edges: np.ndarray
    upper_edges: np.ndarray

    @property
    def widths(self) -> np.ndarray:
        return self.upper_edges - self.lower_edges

    @property
    def resolution(self) -> float:
        """The typical λ / Δλ."""
        return float(np.median(self.wavelengths / self.widths))

    def take(self, chosen: np.ndarray) -> "Grid":
        return Grid(self.wavelengths[chosen], self.lower_edges[chosen], self.upper_edges[chosen])

    def within(self, spans: np.ndarray) -> "Grid":
        """The cells that touch any of the spans [count, 2]."""
        lows, highs = np.sort(spans[:, 0]), np.sort(spans[:, 1])
        begun = np.searchsorted(lows, self.upper_edges, side="left")
        ended = np.searchsorted(highs, self.lower_edges, side="right")
        return self.take(begun > ended)


def plain_grid(low: float, high: float, resolution: float = 0) -> Grid:
    """Cells of equal width in ln λ, for a model that is smooth."""
    cells = int(np.ceil(np.log(high / low) * max(resolution, _PLAIN_RESOLUTION)))
    edges = np.geomspace(low, high, cells + 1)
    return Grid(np.sqrt(edges[1:] * edges[:-1]), edges[:-1], edges[1:])


def merge(grids: Sequence[Grid]) -> Grid:
    """The first grid, extended at each end by the next ones that reach further."""
    merged = grids[0]
    for grid in grids[1:]:
        start, end = merged.lower_edges[0], merged.upper_edges[-1]
        before, after = grid.take(grid.wavelengths < start), grid.take(grid.wavelengths > end)
        if len(before.wavelengths) and grid.upper_edges[-1] >= start:
            before.upper_edges[-1] = start
        if len(after.wavelengths) and grid.lower_edges[0] <= end:
            after.lower_edges[0] = end
        parts = [vars(part).values() for part in (before, merged, after)]
        merged = Grid(*map(np.concatenate, zip(*parts, strict=True)))
    return merged
