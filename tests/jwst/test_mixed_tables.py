"""Tables of different grids and kinds in one model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import limbwood as lw
from table_error import bins

PPM = 1e-6


def depths(data, gases, **opacity):
    return lw.Transit(
        star=lw.Star(radius=0.93),
        planet=lw.Planet(radius=1.27, mass=0.28, reference_pressure=0.01),
        atmosphere=lw.Atmosphere(temperature=1000, pressure_range=(1e-10, 10)),
        gases=gases,
        opacity=opacity,
    ).spectrum(data)


def k_table(table, samples=100, points=20):
    """Each band's sorted cross-sections, at evenly spaced g."""
    count = len(table.wavelengths) // samples * samples
    bands = np.sort(table.values[..., :count].reshape(*table.values.shape[:2], -1, samples))
    lower, upper = table.lower_edges[:count:samples], table.upper_edges[samples - 1 :: samples]
    return lw.Table(
        name=table.name,
        wavelengths=np.sqrt(lower * upper),
        lower_edges=lower,
        upper_edges=upper,
        pressures=table.pressures,
        temperatures=table.temperatures,
        g_weights=np.full(points, 1 / points),
        values=bands[..., samples // points // 2 :: samples // points],
    )


@pytest.mark.parametrize("banded", [("CO",), ("CO", "NH3")])
def test_k_tables_stand_in_for_the_fine_tables_that_they_sort(fine, banded):
    gases, data = {"CO": 1e-4, "NH3": 1e-4}, bins(20)
    exact = depths(data, gases, **fine)
    mixed = depths(data, gases, **fine | {gas: k_table(fine[gas]) for gas in banded})
    assert np.sqrt(np.mean((mixed - exact) ** 2)) < 0.015 * np.ptp(exact)


def test_a_fine_table_and_the_pack_each_keep_their_own_spectrum(fine):
    data, both = bins(100), {"H2O": 1e-30, "CO": 1e-30}
    # The edges of the pack's cells move to those of the fine ones, by up to 1/40 of a cell.
    for gas, tables, limit in (("H2O", {}, 15 * PPM), ("CO", {"CO": fine["CO"]}, PPM)):
        alone = depths(data, {gas: 1e-3}, **tables)
        assert np.ptp(alone) > 1000 * PPM
        assert_allclose(depths(data, both | {gas: 1e-3}, CO=fine["CO"]), alone, atol=limit)


def test_nemesis_k_tables_work_with_embedded_cross_sections(shared_data):
    file = shared_data / "opacity/nemesis_ariel/H2O_Katy_ARIEL_test.kta"
    data = bins(10, (2, 5))
    water, carbon = depths(data, {"H2O": 1e-4}, H2O=file), depths(data, {"CO2": 1e-4})
    assert_allclose(depths(data, {"H2O": 1e-4, "CO2": 1e-30}, H2O=file), water, atol=3 * PPM)
    assert_allclose(depths(data, {"H2O": 1e-30, "CO2": 1e-4}, H2O=file), carbon, atol=3 * PPM)
    # Two absorbers block more than either, and less than both would if they never overlapped.
    both, neither = depths(data, {"H2O": 1e-4, "CO2": 1e-4}, H2O=file), depths(data, {})
    assert (both > np.maximum(water, carbon) - 5 * PPM).all()
    assert (both < water + carbon - neither + 5 * PPM).all()
