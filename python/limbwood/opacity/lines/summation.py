"""Summing lines into cross-sections."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from limbwood._native import core
from limbwood.opacity.table import Floats

C2 = 1.438776877  # hc/k, cm K
LIGHT = 2.99792458e10  # cm/s
REFERENCE_TEMPERATURE = 296.0
_DOPPLER = 4.3014213e-7  # sqrt(2k/u)/c, per square root of kelvin
_WEAKEST = 1e-40  # cm per molecule
_POINTS_PER_CALL = 4e8  # about a fifth of a second, so that Ctrl-C is heard


@dataclass(frozen=True, kw_only=True)
class Lines:
    """Lines of one isotopologue.

    The strength is amplitude × exp(−c₂E/T) × (1 − exp(−c₂ν/T)) / Q(T). The Lorentz half-width per
    bar is the sum over broadeners of width × (296 K / T)^exponent.
    """

    wavenumbers: Floats  # cm⁻¹
    amplitudes: Floats  # cm per molecule
    lower_energies: Floats  # cm⁻¹
    widths: Floats  # [broadener, line], cm⁻¹ per bar, times the broadener's share
    exponents: Floats  # [broadener, line]
    mass: float  # u
    partition: Floats  # Q at each temperature of the table

    def strengths(self, t: int, temperature: float, part: Any = slice(None)) -> Floats:
        """In cm per molecule, at the table's temperature number `t`."""
        factors = thermal_factors(self.wavenumbers[part], self.lower_energies[part], temperature)
        return self.amplitudes[part] / self.partition[t] * factors


def thermal_factors(wavenumbers: Floats, lower_energies: Floats, temperature: float) -> Floats:
    return np.exp(-C2 / temperature * lower_energies) * -np.expm1(-C2 / temperature * wavenumbers)


def complete_up_to(temperatures: Floats, intensities: Floats) -> float:
    """The highest temperature up to which a list made for room temperature keeps half of its
    total intensity. A complete list keeps it all, as hot bands replace the cold ones."""
    kept = intensities >= np.interp(REFERENCE_TEMPERATURE, temperatures, intensities) / 2
    kept |= temperatures <= max(REFERENCE_TEMPERATURE, temperatures[0])
    return float(temperatures[np.logical_and.accumulate(kept)][-1])


def einstein_amplitudes(wavenumbers: Floats, upper_weights: Floats, rates: Floats) -> Floats:
    """`Lines.amplitudes` from the upper states' degeneracies and the Einstein A in 1/s."""
    return upper_weights * rates / (8 * np.pi * LIGHT * wavenumbers**2)


def add_lines(
    lines: Lines,
    out: NDArray[np.float32],
    *,
    temperatures: Floats,
    pressures: Floats,
    wavenumbers: Floats,
    wing: float,
    threads: int = 0,
) -> Iterator[float]:
    """Add to out[temperature, pressure, wavenumber], yielding the fraction done as it goes."""
    order = np.argsort(lines.wavenumbers, kind="stable")
    starts, stops = (
        np.searchsorted(wavenumbers, lines.wavenumbers[order] + side) for side in (-wing, wing)
    )
    order, points = order[stops > starts], (stops - starts)[stops > starts]
    calls = np.cumsum((points + 50) * pressures.size) // _POINTS_PER_CALL
    parts = np.split(order, np.flatnonzero(np.diff(calls)) + 1)
    for done, part in enumerate(parts):
        centres = lines.wavenumbers[part]
        widths, exponents = lines.widths[:, part], lines.exponents[:, part]
        for t, temperature in enumerate(temperatures):
            strengths = lines.strengths(t, temperature, part)
            keep = strengths > _WEAKEST
            doppler = centres[keep] * (_DOPPLER * np.sqrt(temperature / lines.mass))
            cooling = np.log(REFERENCE_TEMPERATURE / temperature)
            lorentz = (widths * np.exp(cooling * exponents)).sum(axis=0)[keep]
            shapes = centres[keep], strengths[keep], doppler, lorentz
            core.add_lines(*shapes, pressures, wavenumbers, wing, out[t], threads)
            yield (done + (t + 1) / temperatures.size) / len(parts)
