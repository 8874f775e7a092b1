"""The band models of scripts/pack/bands, and the tables that they made."""

import gzip

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pack.bands import k_distribution, line_statistics, rotation, systems, vibration
from pack.bands.molecule import Band, gases, read_gas
from scipy import constants
from scipy.special import voigt_profile

import pack_error
from limbwood.opacity import load_table
from limbwood.opacity.lines.summation import C2, Lines, add_lines

SPAN = np.array([2000.0]), np.array([2100.0])  # cm⁻¹


def mean_log(sigma, floor, weights=None):
    return np.average(np.log(sigma.astype(float) + floor), axis=-1, weights=weights)


def molecule(formula):
    return read_gas(formula).isomers[0]


@pytest.fixture(scope="module")
def carbon_dioxide():
    return vibration.vibrational_levels(molecule("CO2"))


@pytest.mark.parametrize("count", [600, 20_000])
def test_the_k_distribution_is_that_of_summed_lines(count):
    random = np.random.default_rng(1)
    centres, classes = random.uniform(1970, 2130, count), random.integers(45, 60, count)
    strengths = line_statistics.STRENGTHS[classes]
    pressures, fine = np.array([1e-5, 1e-3, 0.1, 10]), np.arange(2000, 2100, 2e-3)
    lines = Lines(
        wavenumbers=centres,
        amplitudes=strengths / -np.expm1(-C2 * centres / 296),
        lower_energies=np.zeros(count),
        widths=np.full((1, count), 0.1),
        exponents=np.zeros((1, count)),
        mass=30,
        partition=np.ones(1),
    )
    summed = np.zeros((1, pressures.size, fine.size), np.float32)
    axes = {"temperatures": np.array([296.0]), "pressures": pressures, "wavenumbers": fine}
    list(add_lines(lines, summed, wing=25.0, threads=1, **axes))

    sums = np.zeros((line_statistics.WAVENUMBERS.size, line_statistics.STRENGTHS.size))
    np.add.at(sums, (np.rint(centres).astype(int), classes), strengths)
    k = k_distribution.k_distributions(sums, *SPAN, 296, 30, 0.1 * pressures)[:, 0]
    weights = k_distribution.G_WEIGHTS
    assert_allclose(k @ weights, summed[0].mean(axis=1), rtol=0.15)
    for floor in (1e-27, 1e-24, 1e-21):
        assert_allclose(mean_log(k, floor, weights), mean_log(summed[0], floor), atol=0.2)


@pytest.mark.parametrize(
    ("v", "lower", "origin"),  # measured hot bands, whose upper levels are not among those fitted
    [
        ((2, 0, 1), 667.38, 4965.38),
        ((0, 0, 3), 667.38, 6935.13),
        ((0, 0, 1), 2585.02, 2302.96),
        ((0, 0, 1), 3004.01, 2311.70),
    ],
)
def test_carbon_dioxide_s_hot_bands_are_where_they_are_measured(carbon_dioxide, v, lower, origin):
    hot = carbon_dioxide.hot_bands(Band(v=v, type="parallel", intensity=1))
    strengths = hot.strengths * (abs(hot.lower_energies - lower) < 0.5)
    assert hot.origins[strengths.argmax()] == pytest.approx(origin, abs=0.3)


def test_carbon_dioxide_s_band_head():
    lines = rotation.branches(
        molecule("CO2").rotor, Band(v=(0, 0, 1), type="parallel", intensity=1)
    )
    assert 2349.14 + lines.offsets.max() == pytest.approx(2397.1, abs=1)


@pytest.mark.parametrize(
    ("formula", "spin_weight", "expected"),  # HITRAN's partition sums at 296 K
    [("HCN", 6, 892.2), ("SO2", 0.5, 6340.3), ("H2S", 2, 505.8), ("C2H2", 2, 412.5)],
)
def test_partition_functions(formula, spin_weight, expected):
    levels = vibration.Oscillators(molecule(formula), 5000)
    assert spin_weight * systems.partition_function(levels, 296) == pytest.approx(
        expected, rel=0.02
    )


def test_a_fundamental_keeps_its_intensity_as_hot_bands_take_over():
    gas = read_gas("OCS")
    band = Band(v=(0, 0, 1), type="parallel", intensity=1e-16)
    alone = gas.isomers[0].model_copy(update={"bands": (band,)})
    sums = line_statistics.intensities(gas.model_copy(update={"isomers": (alone,)}), [296, 1500])
    assert_allclose(sums.sum(axis=(1, 2)), 1e-16, rtol=0.04)
    typical = sums.sum(axis=1) @ np.log(line_statistics.STRENGTHS) / sums.sum(axis=(1, 2))
    assert typical[0] - typical[1] > np.log(100)


def test_satellites_only_move_intensity():
    sums = np.zeros((line_statistics.WAVENUMBERS.size, line_statistics.STRENGTHS.size))
    sums[3000, 60] = 1
    mixed = line_statistics.with_satellites(sums, 10, 1000)
    assert mixed.sum() == pytest.approx(1)
    assert 0.2 < mixed[3000].sum() < 0.9


@pytest.mark.parametrize(
    ("gas", "band", "km_per_mol"),  # measured intensities of fundamentals
    [
        ("CO2", (4, 4.7), 630),
        ("SO2", (7, 8), 185),
        ("NH3", (8, 14), 138),
        ("C2H2", (2.8, 3.3), 70),
        ("HCN", (2.8, 3.3), 57),
        ("N2O", (4.2, 4.9), 350),
        ("OCS", (4.6, 5.15), 650),
    ],
)
def test_tables_hold_their_bands_intensities(gas, band, km_per_mol):
    kelvin = 300 if gas == "C2H2" else 1000  # its band weakens as the bends are excited
    table = load_table(gas, None, band, (kelvin, kelvin))
    widths = 1e4 / table.lower_edges - 1e4 / table.upper_edges
    found = table.values[-2, 0] @ widths * constants.Avogadro / 1e5  # at 10 bar, which is smooth
    assert found == pytest.approx(km_per_mol, rel=0.2)


def test_sulphur_dioxide_keeps_its_ultraviolet_band():
    assert load_table("SO2", None, (0.285, 0.295)).values.min() > 3e-19


@pytest.mark.parametrize("gas", gases())
def test_tables_record_what_their_constants_say(gas):
    source, constants = load_table(gas).source, read_gas(gas).model_dump()
    for key in ("errors", "emission_errors", "shape_errors"):
        assert source.get(key) == constants[key]


@pytest.mark.parametrize("gas", ["SO2", "NH3", "HCN", "H2S"])
@pytest.mark.parametrize(("floor", "pressure"), [(1e-21, 1e-5), (1e-21, 0.1), (1e-24, 0.1)])
def test_other_floors_and_pressures(shared_data, gas, floor, pressure):
    file = shared_data / f"opacity/exomolop_g395h/{gas}_gto_sing_l1.kta"
    errors = pack_error.differences(load_table(gas), file, (300, 700, 1200), floor, pressure)
    assert abs(errors.mean(axis=1)).max() < 0.3
    assert np.sqrt(np.mean(errors**2, axis=1)).max() < 0.5


@pytest.mark.parametrize("pressure", [1e-6, 1e-3, 0.1])
def test_carbon_dioxide_is_close_to_hitemp_with_wings(shared_data, pressure):
    """HITEMP's lines are broadened by CO2, at about 0.1 cm⁻¹ per bar, as ours are by H2 and He."""
    file = shared_data / "opacity/photochem/CO2.h5"
    hitemp = load_table("CO2", file, (1.9, 14))
    temperatures = (300, 500, 700, 900, 1000, 1200, 1400)
    centres = load_table("CO2", file).wavelengths
    with np.errstate(invalid="ignore"):  # its bands beyond our grid
        errors = pack_error.differences(load_table("CO2"), file, temperatures, pressure=pressure)
    seen = errors[:, np.isin(centres, hitemp.wavelengths)]
    assert abs(seen.mean(axis=1)).max() < 0.3
    assert np.sqrt(np.mean(seen**2, axis=1)).max() < 0.5
    strongest = errors[:, abs(centres - 4.35).argmin()]
    assert -0.75 < strongest.min() <= strongest.max() < 0.15


@pytest.mark.parametrize("pressure", [1e-3, 0.1])
def test_carbon_dioxide_s_wings_are_no_stronger_than_those_of_its_real_lines(pressure):
    """The R branch of ν3 at 200 K, where hot bands are faint. Between Lorentz lines the mean of
    ln σ is higher by ln π − γ = 0.57 if they are evenly spaced than if they are random."""
    j = np.arange(0, 100, 2)
    centres = 2349.14 + 0.38714 * (j + 1) * (j + 2) - 0.39022 * j * (j + 1)
    populations = np.exp(-C2 * 0.39022 * j * (j + 1) / 200)
    strengths = 1e-16 * (j + 1) * populations / (populations @ (2 * j + 1))
    width = (0.85 * 0.11 + 0.15 * 0.06) * pressure * (296 / 200) ** 0.58  # in H2 and He
    fine = np.arange(2354, 2378, 2e-3)
    summed = voigt_profile(fine[:, None] - centres, 1.53e-3, width) @ strengths

    table = load_table("CO2", None, temperatures=(200, 200))
    inside = (table.wavelengths > 1e4 / fine[-1]) & (table.wavelengths < 1e4 / fine[0])
    ours = table.values[abs(np.log(table.pressures / pressure)).argmin(), 0, inside]
    assert -0.8 < mean_log(ours, 0) - mean_log(summed, 0) < 0


def test_carbon_dioxide_s_exomol_reference_lacks_wings(shared_data):
    def deepening(file):
        table = load_table("CO2", shared_data / "opacity" / file, temperatures=(300, 300))
        inside = (table.wavelengths > 4.172) & (table.wavelengths < 4.545)  # a band of photochem's
        low, high = (abs(np.log(table.pressures / bar)).argmin() for bar in (1e-5, 1e-2))
        logs = mean_log(table.values[:, 0, inside], 1e-24, table.g_weights).mean(axis=1)
        return logs[high] - logs[low]

    assert deepening("exomolop_g395h/CO2_gto_sing_l1.kta") < 0.05
    assert deepening("photochem/CO2.h5") > 2


@pytest.mark.parametrize(
    ("index", "origin"), [(0, 2283.49), (1, 2332.11), (2, 2340.01)], ids=["636", "628", "627"]
)
def test_the_origins_of_rare_carbon_dioxide(index, origin):
    rare = molecule("CO2").substituted(read_gas("CO2").isotopologues[index])
    hot = vibration.Oscillators(rare, 500).hot_bands(
        Band(v=(0, 0, 1), type="parallel", intensity=1)
    )
    assert hot.origins[0] == pytest.approx(origin, abs=0.5)


@pytest.mark.parametrize(
    ("longest", "hottest", "target"),
    [(4.05, 1400, (0.3, 0.5)), (4.05, 1500, (0.3, 0.55)), (5.2, 1500, (1.05, 1.6))],
)
def test_acetylene_against_its_reference(shared_data, longest, hottest, target):
    """The next test shows why the limits are so wide beyond 4.05 µm."""
    file = shared_data / "opacity/exomolop_g395h/C2H2_gto_sing_l1.kta"
    errors = pack_error.differences(load_table("C2H2"), file, range(300, hottest + 1, 100))
    errors = errors[:, load_table("C2H2", file).wavelengths < longest]
    assert abs(errors.mean(axis=1)).max() < target[0]
    assert np.sqrt(np.mean(errors**2, axis=1)).max() < target[1]


@pytest.fixture(scope="module")
def acetylene_lines(shared_data):
    """HITRAN's wavenumbers, intensities at 296 K, and the quanta of their lower levels."""
    with gzip.open(shared_data / "opacity/line_lists/26_hit12.par.gz", "rt") as file:
        rows = [(line[3:15], line[15:25], *line[82:92].split()) for line in file if line[2] == "1"]
    rows = np.array(rows, float)
    return rows[:, 0], rows[:, 1], rows[:, 2:]


def mean_acetylene(source, band):
    table = load_table("C2H2", source, temperatures=(300, 300))
    inside = (table.wavelengths > band[0]) & (table.wavelengths < band[1])
    values = table.values[abs(np.log(table.pressures / 10)).argmin(), 0, inside]
    return np.mean(values @ table.g_weights if table.correlated_k else values)


@pytest.mark.parametrize(
    ("band", "excess"), [((3.792, 3.859), 5), ((4.46, 4.79), 100), ((4.99, 5.127), 100)]
)
def test_acetylene_follows_measured_lines_where_its_reference_does_not(
    shared_data, acetylene_lines, band, excess
):
    centres, strengths, _ = acetylene_lines
    low, high = 1e4 / band[1], 1e4 / band[0]
    measured = strengths[(centres > low) & (centres < high)].sum() / (high - low)
    reference = shared_data / "opacity/exomolop_g395h/C2H2_gto_sing_l1.kta"
    assert 0.5 < mean_acetylene(None, band) / measured < 2
    assert mean_acetylene(reference, band) / measured > excess


@pytest.mark.parametrize("lower", [(0, 0, 0, 1, 0), (0, 0, 0, 0, 1), (0, 0, 0, 2, 0)])
def test_acetylene_s_hot_stretch_bands_weaken_as_measured(acetylene_lines, lower):
    centres, strengths, quanta = acetylene_lines
    stretch = strengths * (abs(centres - 3290) < 150)
    cold, hot = (stretch[(quanta == level).all(axis=1)].sum() for level in (0, lower))

    acetylene = molecule("C2H2")
    band = next(band for band in acetylene.bands if band.v == (0, 0, 1, 0, 0))
    bands = vibration.Oscillators(acetylene, 1500).hot_bands(band)
    chosen = abs(bands.lower_energies - np.dot(lower, acetylene.omega)) < 30
    ours = bands.strengths[chosen] @ np.exp(-C2 * bands.lower_energies[chosen] / 296)
    assert ours == pytest.approx(hot / cold, rel=0.05)
