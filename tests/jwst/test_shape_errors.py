"""A table's errors of shape, against spectra from tables that really have them."""

from dataclasses import replace

import numpy as np
import pytest

import limbwood as lw
from table_error import CASES, bins, model, reference_tables

MICRONS, KELVIN = np.geomspace(1.9, 5.4, 1000), np.arange(600.0, 1401, 50)
VALUES = {"planet.radius": 1.27, "atmosphere.temperature": 1000, "gases.NH3": 1e-3}
STEP = 0.05


def logs(kelvin=KELVIN):
    """ln σ of a band whose wings grow with temperature, below its peak."""
    return -3 * np.sin(3 * np.log(MICRONS / 3)) ** 2 * 1000 / kelvin[:, None]


def problem(logs, **shape):
    source = {"errors": [[0, 99, 0, 9999, 0, 0]], "shape_errors": shape, "sampling": "mean"}
    axes = {"pressures": [1e-6, 100], "temperatures": KELVIN, "wavelengths": MICRONS}
    values = np.tile(1e-20 * np.exp(logs), (2, 1, 1))
    table = lw.Table(name="NH3", values=values, source=source, **axes)
    return model({"NH3": table}).problem(bins(30))


def modes(problem, values):
    return problem.native_error.terms([[values[name] for name in problem.names]])["modes"]


@pytest.mark.parametrize(
    ("shape", "changed"),
    [
        ({"contrast": STEP}, logs() * (1 + STEP)),
        ({"temperature": STEP}, logs(KELVIN * np.exp(STEP))),
        ({"bands": [[3.5, 4.5, STEP]]}, logs() + STEP * (abs(MICRONS - 4) < 0.5)),
    ],
)
def test_a_mode_is_what_that_error_does_to_the_spectrum(shape, changed):
    values = VALUES | {"clouds.top_pressure": 0.01}
    plain = problem(logs(), **shape)
    moved = (problem(changed).predict(values) - plain.predict(values))[0]
    _, mode = modes(plain, values).T
    assert np.linalg.norm(mode - moved) < 0.2 * np.linalg.norm(moved)


def test_a_band_in_doubt_is_an_error_even_under_a_cloud():
    values, inside = VALUES | {"clouds.top_pressure": 1e-3}, abs(MICRONS - 4) < 0.5
    faint = logs() - 6 * inside
    plain = problem(faint, bands=[[1, 1.5, 1], [3.5, 4.5, 3]])
    moved = (problem(faint + 3 * inside).predict(values) - plain.predict(values))[0]
    _, unseen, mode = modes(plain, values).T  # another observable may see the first band
    assert not unseen.any()
    assert 0.7 < np.linalg.norm(mode) / np.linalg.norm(moved) < 3


@pytest.mark.parametrize(("kelvin", "ratio"), [(900, 3e-3), (1100, 3e-4)])
def test_acetylene_s_shape_errors_keep_the_truth_in_its_intervals(shared_data, kelvin, ratio):
    tables, blank = reference_tables(shared_data, CASES["g395h-c2h2"])
    truth = {"planet.radius": 1.27, "atmosphere.temperature": kelvin}
    truth |= {"gases.C2H2": ratio, "clouds.top_pressure": 0.3}
    air = lw.Atmosphere(temperature=lw.Uniform(600, 1400))

    def planet(table):
        return model({"C2H2": table}).model_copy(update={"atmosphere": air})

    data = lw.simulate(planet(tables["C2H2"]), blank, truth, noise=False)

    def miss(table):
        fit = planet(table).problem(data)
        result = lw.retrieve(fit, lw.Nested(live_points=100), seed=1, threads=1)
        below = result.values < [truth[name] for name in fit.names]
        return abs(np.average(below, axis=0, weights=result.weights) - 0.5).max() > 0.475

    embedded = lw.load_table("C2H2")
    assert not miss(None)
    assert miss(replace(embedded, source=embedded.source | {"shape_errors": {}}))
