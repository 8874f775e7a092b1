"""What is known of each opacity table's accuracy. The core turns it into errors of depth."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from limbwood._native import core
from limbwood.models.tables import LoadedTable
from limbwood.opacity.table import Range

# The likelihood's covariance is linear in a table's error, and so can carry only this much of ln σ.
_LINEAR_ERROR = 0.4
POOR = 0.5  # a table that errs by this much more gets a parameter for the rest

_TEMPERATURES = np.arange(50.0, 5000, 100)  # K: between the ends of the tables' regions
_BEST_SHARE = 0.15  # of the wavelengths: an abundance rests on the best-known bands


def error_parameter(gas: str) -> str:
    return f"opacity.{gas}.error"


def excess_errors(table: LoadedTable, span: Range) -> tuple[np.ndarray, np.ndarray]:
    """Temperatures, and at each the error of the gas's ln σ that the covariance cannot carry."""
    microns, errors = np.geomspace(*span, 50), np.zeros((len(_TEMPERATURES), 50))
    kelvin = _TEMPERATURES.clip(table.temperatures[0] + 1, table.temperatures[1] - 1)
    for shortest, longest, coolest, hottest, mean, rms in table.source.get("errors", []):
        rows = (coolest <= kelvin) & (kelvin <= hottest)
        errors[np.ix_(rows, (shortest <= microns) & (microns <= longest))] = np.hypot(mean, rms)
    best = np.quantile(errors, _BEST_SHARE, axis=1)
    return _TEMPERATURES, np.sqrt((best**2 - _LINEAR_ERROR**2).clip(0))


def native_table_error(model: Any, tables: Sequence[LoadedTable], *, emits: bool) -> Any:
    """The core.TableError of a native model made with `tables`, or None if all are exact."""
    if not any(table.source.get("errors") or _is_sampled(table) for table in tables):
        return None
    return core.TableError(model, [_accuracy(table, emits=emits) for table in tables])


def _accuracy(table: LoadedTable, *, emits: bool) -> Any:
    rows = table.source.get("errors", [])
    if emits:
        rows = rows + table.source.get("emission_errors", [])
    regions = [[*where, min(mean, _LINEAR_ERROR), rms] for *where, mean, rms in rows]
    strata_width = table.source.get("strata", 0) / table.grid.resolution
    shape = table.source.get("shape_errors", {})
    return core.TableAccuracy(regions, _is_sampled(table), strata_width, **shape)


def _is_sampled(table: LoadedTable) -> bool:
    """Whether its values hit or miss lines, rather than each stand for a whole cell."""
    return not (
        table.pair or table.correlated_k or table.source.get("sampling") in ("mean", "line by line")
    )
