"""The error of R = 1,000 tables, against spectra from the fine tables that they sample."""

from dataclasses import replace

import numpy as np
import pytest

import limbwood as lw
from table_error import Case, bins, coverage, model, sampled, trials

RADIUS = {"planet.radius": 1.27}


def fixed(tables):
    """With only the radius to fit there is no bias, so the table error is the scatter alone."""
    parts = {
        "planet": lw.Planet(radius=lw.Uniform(1.27, 1.2701), mass=0.28, reference_pressure=0.01),
        "atmosphere": lw.Atmosphere(temperature=1000, pressure_range=(1e-10, 10)),
        "gases": dict.fromkeys(tables, 1e-4),
        "clouds": None,
    }
    return lw.Transit(**dict(model(tables)) | parts)


@pytest.mark.parametrize("power", [30, 300])
@pytest.mark.parametrize("coarse", [("CO", "NH3"), ("NH3",)])
def test_the_error_is_the_size_of_the_real_misses(fine, power, coarse):
    data = bins(power)
    truth, misses, errors = fixed(fine).spectrum(data, RADIUS), [], []
    for phase in (0, 0.25, 0.5, 0.75):
        rough = fixed(fine | {gas: sampled(fine[gas], phase) for gas in coarse})
        problem = rough.problem(data)
        misses.append(problem.predict(RADIUS)[0] - truth)
        errors.append(problem.model_error)
    assert 0.6 < np.linalg.norm(misses) / np.linalg.norm(errors) < 1  # they keep a margin


def test_fits_cover_the_truth_with_the_error_and_miss_it_without(fine):
    case = Case(("CO", "NH3"))
    ranks, widths = trials(fine, case, range(24), True, live_points=60)
    for level in (0.68, 0.95):
        allowed = 3 * np.sqrt(level * (1 - level) / len(ranks))  # a trial's ranks are correlated
        assert coverage(ranks, level).mean() == pytest.approx(level, abs=allowed)
    assert np.median(widths[:, 2:4]) < 0.6 * 0.68 * 4  # the prior of a gas spans four decades
    ranks, _ = trials(fine, case, range(4), False, live_points=50)
    assert coverage(ranks, 0.95).mean() < 0.6


def test_structure_that_a_table_resolves_is_not_error(fine):
    """The embedded Na is coarse, but adds nothing here to a fine table's sharp, real band."""
    table = fine["CO"]
    ripple = 1e-22 * 10 ** np.sin(1500 * np.log(table.wavelengths))
    smooth = replace(table, values=np.broadcast_to(ripple, table.values.shape))
    faint = sampled(replace(fine["NH3"], values=1e-9 * fine["NH3"].values), 0)
    assert not fixed({"CO": smooth, "Na": None, "NH3": faint}).problem(bins(100)).model_error.any()


def test_an_error_that_is_small_beside_the_data_s_is_left_out(fine):
    noisy = bins(30).with_values(depth_error=2e-3)
    tables = {"CO": sampled(fine["CO"], 0)}
    assert not model(tables).problem(noisy).model_error.any()
    assert model(tables).problem(bins(30)).model_error.all()


def test_the_error_is_reported_stored_and_shared(fine, tmp_path):
    tables = {gas: sampled(table, 0) for gas, table in fine.items()}
    data = bins(30).with_values(depth=fixed(fine).spectrum(bins(30), RADIUS))
    problem = model(tables).problem(data)
    lw.retrieve(problem, lw.Nested(live_points=50), threads=1).save(tmp_path / "fit.h5")
    result = lw.load_result(tmp_path / "fit.h5")
    assert any("limbwood opacity fetch CO NH3" in warning for warning in result.warnings)
    total = np.hypot(data.depth_error, problem.model_error)
    np.testing.assert_allclose(result.fit.fitted_error, total)
    rival = model({"CO": tables["CO"]}).problem(data, table_error=problem.model_error)
    np.testing.assert_array_equal(rival.model_error, problem.model_error)
