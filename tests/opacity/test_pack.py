import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import limbwood as lw
from limbwood import InputError
from limbwood.opacity import load_table, pack
from limbwood.opacity.build import build_table
from limbwood.opacity.species import is_pair

RELEASED = {"C2H2", "CH4", "CO", "CO2", "H2-H2", "H2-He", "H2O", "K", "NH3", "Na", "SO2"}
GASES = [name for name in pack.names() if not is_pair(name)]


@pytest.fixture(scope="module")
def pack_error():
    """The benchmark, which holds the measure."""
    return SimpleNamespace(**runpy.run_path(Path(__file__).parents[2] / "bench/pack_error.py"))


def at_one_millibar(name, wavelengths, temperature=1000, source=None):
    table = load_table(name, source, wavelengths, (temperature, temperature))
    inside = (table.wavelengths > wavelengths[0]) & (table.wavelengths < wavelengths[1])
    p = np.abs(np.log(table.pressures / 1e-3)).argmin()
    return table.wavelengths[inside], table.values[p, 0, inside].astype(float)


def test_every_absorber_is_on_one_grid():
    assert set(pack.names()) >= RELEASED
    water = load_table("H2O")
    assert water.wavelengths[0] < 0.28 < 15 < water.wavelengths[-1]
    assert_allclose(water.pressures, np.logspace(-6, 2, 9))
    for table in map(load_table, pack.names()):
        assert_array_equal(table.wavelengths[: water.wavelengths.size], water.wavelengths)
        assert_array_equal(table.temperatures, np.arange(100, 3001, 100))
        assert table.source["first_look"]
        assert table.source["credit"]


@pytest.mark.parametrize("gas", GASES)
def test_each_gas_records_its_errors(gas):
    table = load_table(gas)
    assert table.source["sampling"] == ("mean" if gas in ("Na", "K") else "stratified")
    covered = np.zeros((table.temperatures.size, table.wavelengths.size), bool)
    for shortest, longest, coldest, hottest, mean, rms in table.source["errors"]:
        assert min(mean, rms) > 0
        rows = (table.temperatures >= coldest) & (table.temperatures <= hottest)
        covered[rows] |= (table.wavelengths >= shortest) & (table.wavelengths <= longest)
    assert covered.all()


def test_the_cut_in_cpp_equals_the_cut_in_python():
    ranges = (1.23, 4.56), (420, 1777)
    direct, later = load_table("CO", None, *ranges), load_table("CO", load_table("CO"), *ranges)
    assert direct.fingerprint() == later.fingerprint()
    assert direct.fingerprint() != load_table("CO2", None, *ranges).fingerprint()


@pytest.mark.parametrize(
    ("gas", "window", "peak"),
    [
        ("H2O", (1.2, 1.6), 1.41),
        ("CO2", (3, 5), 4.33),
        ("CO", (3, 6), 4.7),
        ("CO", (2, 3), 2.35),
        ("CO", (1.4, 2), 1.6),
        ("CH4", (2.6, 4), 3.32),
        ("CH4", (1.5, 2.0), 1.71),
        ("HCl", (2.6, 5), 3.35),
        ("C2H6", (2.6, 5), 3.36),
        ("O3", (6, 12), 9.75),
        ("O3", (0.4, 1), 0.59),
        ("O2", (0.5, 1), 0.763),
        ("NH3", (2.6, 4), 3.0),
        ("SO2", (3.5, 5), 4.03),
        ("C2H2", (2.7, 3.4), 3.03),
        ("Na", (0.4, 1), 0.589),
        ("K", (0.4, 1), 0.768),
    ],
)
def test_bands_are_where_they_are_known_to_be(gas, window, peak):
    wavelengths, sigma = at_one_millibar(gas, window)
    depth = np.convolve(np.log(sigma + 1e-32), np.ones(25), "valid")
    assert wavelengths[12 + depth.argmax()] == pytest.approx(peak, rel=0.03)


def test_methane_has_no_gap():
    wavelengths, sigma = at_one_millibar("CH4", (1.5, 2.2))
    assert sigma.min() > 1e-26
    band, window = (sigma[abs(wavelengths - at) < 0.04].mean() for at in (1.7, 1.93))
    assert band > 3 * window


def test_alkali_lines_hold_their_oscillator_strength():
    for metal, strength in (("Na", 0.961), ("K", 1.003)):
        table = load_table(metal, None, temperatures=(2000, 2000))
        widths = 1e4 / table.lower_edges - 1e4 / table.upper_edges
        # Only at 100 bar are the cores resolved. Their far wings then add to the area.
        assert 0.9 < table.values[-1, 0] @ widths / (8.853e-13 * strength) < 1.3


def test_tables_say_where_they_are_reliable():
    def reliable(*arguments):
        return load_table(*arguments).source["reliable_temperatures"]

    assert reliable("H2O") == [100, 3000]
    assert reliable("CH4") == [100, 2000]
    assert reliable("CO2-H2") == [200, 350]


def test_an_absent_table_says_how_to_get_one():
    with pytest.raises(InputError, match="opacity fetch"):
        load_table("TiO")
    with pytest.raises(InputError, match="did you mean 'H2O'"):
        load_table("h2o")


def test_the_gases_are_close_to_reference_tables(shared_data, pack_error):
    references = list(pack_error.references(shared_data / "opacity"))
    assert {gas for gas, _ in references} >= RELEASED - {"H2-H2", "H2-He"}
    for gas, file in references:
        if gas == "C2H2":
            continue  # its reference is far from measured lines; see test_band_models.py
        # CO2's references lack Lorentz wings and rare isotopologues, which matter below 1000 K.
        # The same file holds it to HITEMP there.
        coldest = 1000 if gas == "CO2" else 300
        errors = pack_error.differences(load_table(gas), file, range(coldest, 1501, 100))
        assert np.abs(errors.mean(axis=1)).max() < 0.3, file
        assert np.sqrt(np.mean(errors**2, axis=1)).max() < (0.35 if gas == "H2O" else 0.5), file


@pytest.mark.parametrize("clouds", [None, {"top_pressure": 1e-3}])
def test_depths_are_close_to_those_of_reference_tables(shared_data, clouds):
    gases = {"H2O": 3e-3, "CH4": 1e-4, "CO": 3e-3}
    files = {gas: shared_data / f"opacity/exomolop_g395h/{gas}_gto_sing_l1.kta" for gas in gases}
    bands = load_table("CO", files["CO"], (3.9, 5))
    bins = lw.Spectrum(bands.wavelengths, 0.033, 0.01 + 0 * bands.wavelengths, 1e-5)
    planet = {"star": {"radius": 1}, "planet": {"radius": 1, "mass": 1}}
    air = {"temperature": 1000, "pressure_range": (1e-9, 100)}
    ours, theirs = (
        lw.Transit(**planet, atmosphere=air, gases=gases, clouds=clouds, opacity=one).spectrum(bins)
        for one in ({}, files)
    )
    scale_height = 41e-6  # in depth: 2 R H / R*², for H = 140 km
    assert np.sqrt(np.mean((ours - theirs) ** 2)) < 0.25 * scale_height


@pytest.mark.parametrize("floor", [1e-26, 1e-24, 1e-22])
@pytest.mark.parametrize("other", ["CH4", "CO2", "CO"])
def test_overlapping_gases_are_independent(other, floor):
    """A bin's mean is close to that over every pairing of one gas's samples with the other's."""
    water, gas = (at_one_millibar(name, (2.2, 5.3))[1] for name in ("H2O", other))
    water, gas = (sigma[: sigma.size // 15 * 15].reshape(-1, 15) for sigma in (water, gas))
    gas = gas * np.exp(np.log(water / (gas + 1e-30)).mean(axis=1, keepdims=True)).clip(max=1e3)
    paired = np.log(water + gas + floor).mean(axis=1)
    every = np.log(water[:, :, None] + gas[:, None] + floor).mean(axis=(1, 2))
    assert abs(np.mean(paired - every)) < 0.05
    assert np.std(paired - every) < 0.15


def test_carbon_monoxide_gives_the_depths_of_the_exomol_list(shared_data):
    """A transit's height, in scale heights, is the mean of ln σ over a floor from the continuum.
    A heavier isotopologue has nearly the same spectrum, stretched by √(reduced mass)."""
    states = shared_data / "opacity/line_lists/12C-16O__Li2015.states.bz2"
    axes = {"temperatures": [1000], "pressures": [1e-3], "wavelengths": (1.5, 5.6)}
    fine = build_table("CO", states, resolution=3e5, **axes)
    stretch = {"CO": 1, "13CO": 1.0225, "C18O": 1.0245}

    def exact(shares, window):
        at = fine.wavelengths[(fine.wavelengths > window[0]) & (fine.wavelengths < window[1])]
        return sum(
            share * np.interp(at / stretch[name], fine.wavelengths, fine.values[0, 0])
            for name, share in shares.items()
        )

    natural = {"CO": 0.987, "13CO": 0.011, "C18O": 0.002}
    for gas, start, bins, floor in (
        ("CO", 1.56, 4, 1e-28),
        ("CO", 2.29, 9, 1e-26),
        ("CO", 4.35, 20, 1e-25),
        ("13CO", 4.45, 20, 1e-25),
        ("C18O", 4.45, 20, 1e-25),
    ):
        errors = []
        for low in start * np.exp(np.arange(bins) / 100):
            window = low, low * np.exp(0.01)
            ours = at_one_millibar(gas, window)[1]
            theirs = exact(natural if gas == "CO" else {gas: 1}, window)
            errors.append(np.log(ours + floor).mean() - np.log(theirs + floor).mean())
        assert abs(np.mean(errors)) < 0.15
        assert np.std(errors) < 0.3


@pytest.mark.parametrize(
    ("gas", "band", "intensity"),  # cm per molecule: HITRAN's sums at room temperature
    [("HCl", (3, 4.2), 6.3e-18), ("CO", (4, 6), 1.01e-17)],
)
def test_computed_bands_have_their_known_intensities(gas, band, intensity):
    table = load_table(gas, None, band, (300, 300))
    widths = 1e4 / table.lower_edges - 1e4 / table.upper_edges
    assert 0.75 < table.values[-1, 0] @ widths / intensity < 1.1  # at 100 bar, less the far wings


def test_nitrogen_s_bands_are_hitran_s(shared_data):
    hitran = load_table(
        "N2-N2", shared_data / "opacity/cia/N2-N2_2018.cia.gz", (2, 5), (300.9,) * 2
    )
    ours = load_table("N2-N2", None, (2, 5), (300, 300))
    at = [2.1, 2.16, 2.2, 3.9, 4.0, 4.15, 4.3, 4.5, 4.7]
    found, expected = (np.interp(at, one.wavelengths, one.values[0]) for one in (ours, hitran))
    assert_allclose(found, expected, rtol=0.15)
