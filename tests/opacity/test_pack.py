import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from limbwood import InputError
from limbwood.opacity import load_table, pack
from limbwood.opacity.build import build_table

NAMES = ["C2H2", "CH4", "CO", "CO2", "H2-H2", "H2-He", "H2O", "K", "NH3", "Na", "SO2"]


def at_one_millibar(name, wavelengths, temperature=1000, source=None):
    table = load_table(name, source, wavelengths, (temperature, temperature))
    inside = (table.wavelengths > wavelengths[0]) & (table.wavelengths < wavelengths[1])
    p = np.abs(np.log(table.pressures / 1e-3)).argmin()
    return table.wavelengths[inside], table.values[p, 0, inside].astype(float)


def test_every_absorber_is_on_one_grid():
    assert pack.names() == NAMES
    water = load_table("H2O")
    assert water.wavelengths[0] < 0.28 < 15 < water.wavelengths[-1]
    assert_allclose(water.pressures, np.logspace(-6, 2, 9))
    for table in map(load_table, NAMES):
        assert_array_equal(table.wavelengths, water.wavelengths)
        assert_array_equal(table.temperatures, np.arange(100, 3001, 100))
        assert table.source["first_look"]
        assert table.source["credit"]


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


def test_reliable_temperatures_depend_on_the_wavelengths():
    def reliable(*arguments):
        return load_table(*arguments).source["reliable_temperatures"]

    assert reliable("CH4", None, (3, 5)) == reliable("H2O") == [100, 3000]
    assert reliable("CH4", None, (1.7, 5)) == [100, 2000]
    assert reliable("NH3")[1] < 2000


def test_an_absent_table_says_how_to_get_one():
    with pytest.raises(InputError, match="opacity fetch"):
        load_table("HCN")
    with pytest.raises(InputError, match="did you mean 'H2O'"):
        load_table("h2o")


def test_samples_are_exo_transmit_s(shared_data):
    source = shared_data / "opacity/exo_transmit/opacCO2.dat.gz"
    ours, theirs = (at_one_millibar("CO2", (1, 15), 700, file)[1] for file in (None, source))
    assert_allclose(ours, theirs, rtol=1.2e-3, atol=1e-35)


@pytest.mark.parametrize("gas", ["NH3", "SO2", "C2H2"])
def test_bands_keep_their_distributions(shared_data, gas):
    bands = load_table(gas, shared_data / f"opacity/photochem/{gas}.h5", (3, 13), (1000, 1000))
    expected = np.log(bands.values[6, 0] + 1e-27) @ bands.g_weights
    edges = zip(bands.lower_edges, bands.upper_edges, strict=True)
    found = [np.log(at_one_millibar(gas, band)[1] + 1e-27).mean() for band in edges]
    assert_allclose(found, expected, atol=0.35)


def test_carbon_monoxide_gives_the_depths_of_the_exomol_list(shared_data):
    """A transit's height, in scale heights, is the mean of ln σ over a floor from the continuum."""
    states = shared_data / "opacity/line_lists/12C-16O__Li2015.states.bz2"
    axes = {"temperatures": [1000], "pressures": [1e-3], "wavelengths": (1.5, 5.6)}
    fine = build_table("CO", states, resolution=3e5, **axes)
    for start, bins, floor in ((1.56, 4, 1e-28), (2.29, 9, 1e-26), (4.35, 20, 1e-25)):
        errors = []
        for low in start * np.exp(np.arange(bins) / 100):
            window = low, low * np.exp(0.01)
            ours, exact = (at_one_millibar("CO", window, source=s)[1] for s in (None, fine))
            errors.append(np.log(ours + floor).mean() - np.log(exact + floor).mean())
        assert abs(np.mean(errors)) < 0.15
        assert np.std(errors) < 0.25
