import numpy as np
import pytest

import limbwood as lw

RUN = """table_error = false

[star]
radius = 1.16

[planet]
radius = 1.35
mass = 0.69
reference_pressure = 0.1

[atmosphere]
temperature = { uniform = [700, 2000] }
pressure_range = [1e-6, 1e2]

[gases]
H2O = { log_uniform = [1e-7, 1e-3] }

[[data]]
file = "spectrum.csv"
"""
TRUTH = {"atmosphere.temperature": 1300, "gases.H2O": 2e-5}


@pytest.fixture
def run_file(tmp_path):
    """A two-parameter run whose eight points are the model's at TRUTH."""
    path = tmp_path / "run.toml"
    path.write_text(RUN)
    centres = np.linspace(1.15, 1.57, 8)

    def write(depths):
        rows = (f"{x},0.03,{y},0.0001" for x, y in zip(centres, depths, strict=True))
        header = "wavelength_um,half_width_um,depth,depth_error"
        (tmp_path / "spectrum.csv").write_text("\n".join([header, *rows]) + "\n")

    write(np.full(8, 0.0146))
    write(lw.load_run(path).predict(TRUTH)[0])
    return path


@pytest.fixture
def no_figures(no_figures, monkeypatch):
    """Skips the forest's own figures too."""
    monkeypatch.setattr("limbwood.report.style.save_figure", lambda figure, path: None)
