"""The lines of ¹²C¹⁶O's fundamental and first three overtones, from molecular constants."""

import numpy as np
from scipy.special import comb

from limbwood.opacity.lines.summation import C2, Lines, einstein_amplitudes

# For each change in v: the dipole moment from v = 0 in debye, the growth of its square with v
# beyond the harmonic law, and the Herman-Wallis terms in m and m².
BANDS = {
    1: (0.1083, -0.008, 0.0, 0.0),
    2: (6.6e-3, 0.025, 5.1e-3, 3.4e-5),
    3: (4.1e-4, 0.10, 1.18e-2, 1.0e-4),
    4: (2.0e-5, 0.25, 3.4e-2, 4.5e-4),
}
LEVELS = np.meshgrid(np.arange(20), np.arange(120), indexing="ij")


def energy(v, j):
    """In cm⁻¹, from the Dunham series."""
    x, y = v + 0.5, j * (j + 1.0)
    vibration = 2169.8136 * x - 13.28831 * x**2 + 0.010511 * x**3
    return vibration + (1.931281 - 0.017504 * x) * y - 6.12147e-6 * y**2


def lines(temperatures):
    v, j = (np.tile(level.ravel(), 2) for level in LEVELS)
    step = np.repeat([-1, 1], v.size // 2)
    v, j, step = (column[j + step >= 0] for column in (v, j, step))
    m = np.where(step > 0, j + 1, -j)
    wavenumbers, amplitudes = [], []
    for change, (dipole, growth, linear, square) in BANDS.items():
        centres = energy(v + change, j + step) - energy(v, j)
        moments = dipole**2 * comb(v + change, change) * (1 + growth * v)
        moments *= 1 + linear * m + square * m**2
        weights = 2 * (j + step) + 1
        rates = 3.136189e-7 * centres**3 * moments * np.abs(m) / weights
        wavenumbers.append(centres)
        amplitudes.append(einstein_amplitudes(centres, weights, rates))

    ground = energy(0, 0)
    boltzmann = np.exp(-C2 * (energy(*LEVELS) - ground) / temperatures[:, None, None])
    count = len(BANDS) * v.size
    return Lines(
        wavenumbers=np.concatenate(wavenumbers),
        amplitudes=np.concatenate(amplitudes),
        lower_energies=np.tile(energy(v, j) - ground, len(BANDS)),
        widths=np.full((1, count), 0.066),  # in 85% H2 and 15% He
        exponents=np.full((1, count), 0.63),
        mass=27.9949,
        partition=((2 * LEVELS[1] + 1) * boltzmann).sum(axis=(1, 2)),
    )
