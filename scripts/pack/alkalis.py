"""The resonance doublets of sodium and potassium, with wings after Burrows et al. (2000)."""

import numpy as np
from scipy import constants
from scipy.special import voigt_profile

from limbwood.opacity import molar_mass
from limbwood.opacity.lines.summation import C2

# Vacuum wavenumber in cm⁻¹ and oscillator strength
DOUBLETS = {
    "Na": ((16973.366, 0.641), (16956.170, 0.320)),
    "K": ((13042.896, 0.670), (12985.186, 0.333)),
}
WIDTHS = {"Na": 0.071, "K": 0.14}  # cm⁻¹ per atm at 2000 K
DETUNINGS = {"Na": 30.0, "K": 20.0}  # cm⁻¹ at 500 K, where the wing takes over
REACH = 4500.0  # cm⁻¹


def cross_sections(metal, wavenumbers, pressure, temperature):
    """In cm², at a pressure in bar."""
    gamma = WIDTHS[metal] * (temperature / 2000) ** -0.7 * pressure / 1.01325
    detuning = DETUNINGS[metal] * (temperature / 500) ** 0.6
    speed = np.sqrt(constants.R * temperature / (1e-3 * molar_mass(metal)))
    total = np.zeros_like(wavenumbers)
    for centre, strength in DOUBLETS[metal]:
        offset, sigma = np.abs(wavenumbers - centre), centre * speed / constants.c
        profile = voigt_profile(detuning, sigma, gamma) * (offset / detuning) ** -1.5
        profile *= np.exp(-C2 * (offset - detuning) / temperature) * (offset < REACH)
        core = offset < detuning
        profile[core] = voigt_profile(offset[core], sigma, gamma)
        total += 8.853e-13 * strength * profile
    return total
