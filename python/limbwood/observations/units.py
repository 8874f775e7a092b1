"""Settling units that a file does not state. Only one plausible reading is ever taken."""

import re
from pathlib import Path

import numpy as np

from limbwood.errors import InputError
from limbwood.observations.labels import DEPTH_UNITS, OTHER_QUANTITY, classify
from limbwood.observations.remedy import remedy

RADIUS_RATIO = "radius_ratio"


def typical(values: np.ndarray) -> float:
    """The median of the finite values, or NaN."""
    finite = values[np.isfinite(values)]
    return float(np.median(finite)) if len(finite) else np.nan


def to_fractions(depth: np.ndarray, error: np.ndarray, unit: str) -> tuple[np.ndarray, np.ndarray]:
    """Depths and their errors as fractions."""
    if unit == RADIUS_RATIO:
        return depth * np.abs(depth), 2 * np.abs(depth) * error
    return depth * DEPTH_UNITS[unit], error * DEPTH_UNITS[unit]


def possible_wavelength_units(values: np.ndarray) -> list[str]:
    """The units in which these would be wavelengths of a transit spectrum, 0.1 to 40 µm."""
    values = values[values > 0]
    if not len(values):
        return []
    low, high = np.quantile(values, [0.02, 0.98], method="nearest")
    spans = {"um": (0.1, 40), "nm": (100, 4e4), "angstrom": (2000, 4e5), "m": (1e-7, 4e-5)}
    return [unit for unit, (least, most) in spans.items() if least <= low and high <= most]


def settle_wavelength_unit(path: Path, values: np.ndarray) -> str:
    """The one possible unit."""
    units = possible_wavelength_units(values)
    if len(units) != 1:
        raise InputError(
            f"{path} does not give the unit of its wavelengths, which are near "
            f"{typical(values):.5g}. Choose from {', '.join(units or ['um, nm, angstrom, cm, m'])}:"
            + remedy("wavelength_unit", (units or ["um"])[0])
        )
    return units[0]


def possible_depth_units(depth: np.ndarray, error: np.ndarray, *, ratio: bool) -> list[str]:
    """The units in which these could be a real planet's depths, with errors that can be had."""
    possible = []
    for unit in [*DEPTH_UNITS, *([RADIUS_RATIO] if ratio else [])]:
        level, noise = map(typical, to_fractions(depth, error, unit))
        # The best spectra reach about 12 ppm a point, and 1.5 ppm over all their points.
        too_good = noise < 12e-6 or noise / np.sqrt(len(depth)) < 1.5e-6
        if 50e-6 <= level <= 0.2 and noise < 0.01 and (not too_good or unit in ("fraction", "ppm")):
            possible.append(unit)
    return possible


def settle_depth_unit(
    path: Path, depth: np.ndarray, error: np.ndarray, comments: list[str], *, ratio: bool
) -> str:
    """The one plausible unit, or the one of them that the comments state.

    `ratio` says whether the values could be radius ratios.
    """
    units = possible_depth_units(depth, error, ratio=ratio)
    stated = _units_in_comments(comments) & set(units)
    if len(stated) == 1:
        return stated.pop()
    # Depths over 5% are real but rare, and so are unlabelled ratios and parts per thousand.
    if (
        units in (["fraction"], ["percent"], ["ppm"])
        and typical(depth) * DEPTH_UNITS[units[0]] < 0.05
    ):
        return units[0]
    raise doubt_about_depths(path, depth, error, "does not settle the unit of its depths")


def doubt_about_depths(path: Path, depth: np.ndarray, error: np.ndarray, why: str) -> InputError:
    """The refusal that lists what each unit would mean."""
    levels = {
        unit: typical(to_fractions(depth, error, unit)[0]) for unit in [*DEPTH_UNITS, RADIUS_RATIO]
    }
    units = [unit for unit, level in levels.items() if 1e-5 < level < 1] or list(levels)
    likely = possible_depth_units(depth, error, ratio=True) or units
    guess = min(likely, key=lambda unit: (unit == "ppt", abs(levels[unit]) > 0.05))
    readings = ", ".join(f"{unit} ({1e6 * levels[unit]:,.0f} ppm)" for unit in units)
    return InputError(
        f"{path} {why}, which are near {typical(depth):.4g}. Choose from {readings}; for example:"
        + remedy("depth_unit", guess)
    )


def _units_in_comments(comments: list[str]) -> set[str]:
    units = set()
    for line in comments[-200:]:
        if OTHER_QUANTITY.search(line.lower()) or "=" in line:
            continue
        label = classify(line[:300])
        if label.subject == "ratio" and re.search("(?i)wave|lambda|column", line):
            units.add(RADIUS_RATIO)
        elif label.subject == "depth" and not re.search(r"\d *(%|ppm|per)", line):
            units.add(label.unit)
    return units
