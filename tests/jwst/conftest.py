import numpy as np
import pytest

import limbwood as lw


def _line_forest(name, seed, resolution=20_000):
    """Bands of Lorentz lines, so dense that each sample is at a random distance from one."""
    rng = np.random.default_rng(seed)
    wavelengths = np.exp(np.arange(np.log(1.9), np.log(5.4), 1 / resolution))
    pressures, temperatures = 10.0 ** np.arange(-6, 2), np.array([600.0, 1000, 1400])
    bands = 10 ** (-21.5 + 1.5 * np.sin((9 + 4 * seed) * np.log(wavelengths) + seed))
    strengths = bands * rng.lognormal(0, 1, wavelengths.size)
    strengths = strengths * (temperatures[:, None] / 1000) ** rng.uniform(-1, 3, wavelengths.size)
    widths = 0.003 + 0.05 * pressures[:, None, None]
    values = strengths * widths / (rng.exponential(0.1, wavelengths.size) ** 2 + widths**2)
    axes = {"wavelengths": wavelengths, "pressures": pressures, "temperatures": temperatures}
    return lw.Table(name=name, values=values, **axes)


@pytest.fixture(scope="session")
def fine():
    return {gas: _line_forest(gas, seed) for seed, gas in enumerate(("CO", "NH3"))}
