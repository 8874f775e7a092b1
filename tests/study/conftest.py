import pytest

import limbwood as lw
from study_checks import BINS, planet

RUN = """table_error = false

[star]
radius = 1.0

[planet]
radius = { uniform = [1.15, 1.25] }
mass = 0.7
reference_pressure = 0.01

[atmosphere]
temperature = 1000
pressure_range = [1e-9, 100]
layers = 30

[gases]
H2O = { log_uniform = [1e-7, 1e-2] }
CO2 = { log_uniform = [1e-12, 1e-2] }

[[data]]
file = "spectrum.csv"

[method]
name = "nested"
live_points = 200
"""


@pytest.fixture(scope="session")
def watery():
    """A spectrum of water alone."""
    return lw.simulate(planet(H2O=1e-3), BINS, {"planet.radius": 1.2}, seed=1)[0]


@pytest.fixture
def run_file(tmp_path, watery):
    """Writes the run, with more text at its end and some replaced."""

    def write(more="", changes=None):
        text = RUN + more
        for old, new in (changes or {}).items():
            assert old in text
            text = text.replace(old, new)
        (tmp_path / "spectrum.csv").write_text(watery.to_csv())
        (tmp_path / "run.toml").write_text(text, encoding="utf-8")
        return tmp_path / "run.toml"

    return write


@pytest.fixture
def command(limbwood, no_figures):
    return limbwood
