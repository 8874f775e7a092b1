"""The meaning of columns that have no names, judged by their values."""

import numpy as np

from limbwood.observations.formats import Column
from limbwood.observations.spacing import width_extent
from limbwood.observations.units import possible_depth_units, possible_wavelength_units, typical

_CENTRE, _EDGES = ["wavelength"], ["lower_edge", "upper_edge"]
_BINS = (_CENTRE, [*_CENTRE, "width"], _EDGES, _CENTRE + _EDGES, _EDGES + _CENTRE)
_DEPTHS = (["depth", "depth_error"], ["depth", "error_below", "error_above"])
_ORDERS = (
    *(bins + depths for bins in _BINS for depths in _DEPTHS),  # POSEIDON, petitRADTRANS, BeAR
    ["wavelength", "depth", "depth_error", "width"],  # TauREx
    ["depth", "depth_error", "wavelength", "width"],  # Pyrat Bay
)


def guess_roles(columns: list[Column]) -> list[list[str]]:
    """Each order of columns in common use that the values bear out, as a role for each column."""
    used = [k for k, column in enumerate(columns) if column.numeric and not _is_counter(column)]
    guesses = []
    for order in _ORDERS:
        roles = dict(zip(used, order, strict=False))
        if len(order) == len(used) and _fits({r: columns[k].values for k, r in roles.items()}):
            guesses.append([roles.get(k, "skip") for k in range(len(columns))])
    return guesses


def _is_counter(column: Column) -> bool:
    """Whether a column numbers the rows, or gives their spectral order."""
    values = np.sort(column.values)
    counts = len(values) > 3 and values[0] in (0, 1) and (np.diff(values) == 1).all()
    return bool(counts or np.isin(values, (0, 1, 2, 3)).all())


def _mostly(holds: np.ndarray) -> bool:
    return bool(holds.mean() >= 0.7)


def _are_edges(lower: np.ndarray, upper: np.ndarray) -> bool:
    """Whether each `upper` lies a little above its `lower`, and rises with it."""
    order = np.argsort(lower)
    steps = np.diff(lower[order])
    near = _mostly((upper > lower) & (upper < 1.5 * lower))
    return near and (len(lower) < 2 or _mostly(np.diff(upper[order]) * steps > 0))


def _fits(values: dict[str, np.ndarray]) -> bool:
    depth = values["depth"]
    if "lower_edge" in values:
        lower, upper = values["lower_edge"], values["upper_edge"]
        centre = values.get("wavelength", (lower + upper) / 2)
        if not (_are_edges(lower, upper) and _mostly((lower < centre) & (centre < upper))):
            return False
    else:
        centre = values["wavelength"]
        if _are_edges(centre, depth) or _tiles_exactly(centre, depth):
            return False
    if "width" in values and not width_extent(centre, values["width"]):
        return False

    if "depth_error" in values:
        error = values["depth_error"]
    else:
        below, error = np.abs(values["error_below"]), np.abs(values["error_above"])
        if not _mostly(np.abs(below - error) < 0.2 * (below + error)):
            return False
    # Depths in ppm would pass for wavelengths in Å, but they are not in order.
    units, steps = possible_wavelength_units(centre), np.diff(centre)
    if not units or ("angstrom" in units and not (_mostly(steps > 0) or _mostly(steps < 0))):
        return False
    level, noise = typical(depth), typical(error)
    flat = _mostly(np.abs(depth - level) < 0.3 * level + 3 * error)
    return flat and 0 < noise < level / 2 and bool(possible_depth_units(depth, error, ratio=True))


def _tiles_exactly(centre: np.ndarray, values: np.ndarray) -> bool:
    return len(centre) > 2 and bool(width_extent(centre, values, tolerance=0.002))
