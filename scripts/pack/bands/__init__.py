"""Tables computed from molecular constants, as docs/embedded-opacities.md describes.

1. Vibrational levels up to 20,000 cm⁻¹ come from anharmonic constants.
2. Each band is scaled to its intensity at 296 K. Its hot bands follow the harmonic oscillator's
   rules, and its difference bands share its transition moment. Unlisted bands of three or four
   quanta follow the trend of those listed. C2H2 also has every allowed band of five or six bending
   quanta, whose squared moment halves with each quantum.
3. Rotational branches are those of a linear molecule or the nearest symmetric top, with centrifugal
   distortion, Coriolis and Herman–Wallis terms.
4. Except in linear triatomics, each line lends intensity to weak satellites, as mixed states do.
5. Lines are counted by wavenumber and strength. Placed at random, with Voigt profiles cut at
   25 cm⁻¹, they give each cell's k-distribution in closed form. Each gas has one Lorentz width.

To add a gas, write its file in constants/ and run `scripts/build_pack.py DOWNLOADS --only GAS`.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from limbwood.opacity import Table, molar_mass
from limbwood.opacity.lines.summation import REFERENCE_TEMPERATURE
from pack import sources
from pack.bands.k_distribution import G_WEIGHTS, k_distributions
from pack.bands.line_statistics import WAVENUMBERS, intensities
from pack.bands.molecule import Gas, gases, read_gas
from pack.grid import PRESSURES, STRATIFIED, TEMPERATURES, Grid, geometric_mean

POOL = 3  # cells: the distributions have no noise to average, and Q branches are narrow
ROUNDING = 0.04  # in ln σ: far below the model's error, and it lets the files compress
ULTRAVIOLET = ("SO2",)


def infrared(grid: Grid, gas: Gas) -> np.ndarray:
    cells = 1e4 / grid.lower < WAVENUMBERS[-1]
    low, high = 1e4 / grid.upper[cells], 1e4 / grid.lower[cells]
    values = grid.zeros()
    for t, lines in enumerate(intensities(gas, TEMPERATURES)):
        widths = gas.width * PRESSURES * (REFERENCE_TEMPERATURE / TEMPERATURES[t]) ** gas.exponent
        k = k_distributions(lines, low, high, TEMPERATURES[t], molar_mass(gas.formula), widths)
        values[:, t] = grid.samples(gas.formula, k, G_WEIGHTS, cells, POOL)
    with np.errstate(divide="ignore"):
        return np.exp(np.rint(np.log(values) / ROUNDING) * ROUNDING)


def tables(grid: Grid, downloads: Path, names: list[str]) -> Iterator[Table]:
    """One for each of these names that has a file of constants."""
    for gas in map(read_gas, sorted(set(names) & set(gases()))):
        values = infrared(grid, gas)
        credit = f"{sources.COMPUTED} from molecular constants"
        if gas.formula in ULTRAVIOLET:
            values += geometric_mean(
                sources.ultraviolet(downloads, gas.formula, grid.subsamples(50))
            )
            credit += f"; ultraviolet: Heays et al. (2017), from {sources.PHOTOCHEM}"
        keys = {"note", "reliable", "errors", "emission_errors", "shape_errors"}
        limits = gas.model_dump(include=keys, exclude_none=True)
        yield grid.table(gas.formula, values, credit=credit, **limits, **STRATIFIED)
