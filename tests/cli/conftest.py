import pytest

# A water band at 1.4 µm, small enough to fit in a fraction of a second.
SPECTRUM = """wavelength_um,half_width_um,depth,depth_error
1.20,0.02,0.01462,0.00006
1.28,0.02,0.01449,0.00006
1.36,0.02,0.01478,0.00006
1.44,0.02,0.01480,0.00006
1.52,0.02,0.01466,0.00006
"""

RUN = """table_error = false

[star]
radius = 1.16

[planet]
radius = { uniform = [1.3, 1.4] }
mass = 0.69
reference_pressure = 0.1

[atmosphere]
temperature = 1200

[gases]
H2O = { log_uniform = [1e-8, 1e-2] }

[[data]]
file = "spectrum.csv"

[method]
name = "nested"
live_points = 100
"""


@pytest.fixture
def run_file(tmp_path):
    """Writes the small run and its data, with some text in either replaced."""

    def write(changes=None):
        texts = {"run.toml": RUN, "spectrum.csv": SPECTRUM}
        for old, new in (changes or {}).items():
            name = next(name for name, text in texts.items() if old in text)
            texts[name] = texts[name].replace(old, new, 1)
        for name, text in texts.items():
            (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / "run.toml"

    return write


@pytest.fixture
def fixed_run_file(run_file):
    """The same, with numbers in place of the priors."""
    fixed = {"{ uniform = [1.3, 1.4] }": "1.35", "{ log_uniform = [1e-8, 1e-2] }": "1e-4"}
    return lambda changes=None: run_file(fixed | (changes or {}))
