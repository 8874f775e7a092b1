import numpy as np
import pytest
from numpy.testing import assert_allclose

import limbwood as lw
from limbwood.atmosphere.fastchem import SOLAR_ABUNDANCES, tabulate

GASES = ("H2O", "CO", "CO2", "CH4", "NH3", "Na")


def abundances(chemistry, temperature, pressures, values=None, **parts):
    forward = lw.Transit(
        star=lw.Star(radius=1),
        planet=lw.Planet(radius=1, mass=1),
        atmosphere=lw.Atmosphere(temperature=temperature),
        chemistry=chemistry,
        **parts,
    ).forward((1.4, 1.41))
    found = forward.conditions(forward.vector(values)[None], pressures)[0, 0]
    return dict(zip(["temperature", "mean mass", *forward.gases], found, strict=True))


def gibbs_minimum(metallicity, c_to_o, kelvin, bar):
    """Cantera's equilibrium: another solver, on the polynomials behind our constants."""
    cantera = pytest.importorskip("cantera")
    atoms = {
        atom: 10 ** SOLAR_ABUNDANCES[atom]
        for atom in ("H", "He", "N", "O", "S", "Ne", "Na", "K", "Cl", "P")
    }
    atoms = {atom: x * (1 if atom in ("H", "He") else metallicity) for atom, x in atoms.items()}
    atoms["O"] = (10**8.43 + 10**8.69) * metallicity / (1 + c_to_o)
    atoms["C"] = c_to_o * atoms["O"]
    everything = cantera.Species.list_from_file("nasa_gas.yaml")
    species = [
        s for s in everything if set(s.composition) <= set(atoms) and s.composition.get("C", 0) < 4
    ]
    gas = cantera.Solution(thermo="ideal-gas", species=species)
    gas.TPX = (
        kelvin,
        bar * cantera.one_atm,
        {name.replace("Cl", "CL"): x for name, x in atoms.items()},
    )
    gas.equilibrate("TP")
    return gas


@pytest.mark.parametrize(
    ("metallicity", "c_to_o", "kelvin"), [(1.3, 0.55, 1130), (17, 0.31, 760), (80, 1.22, 1870)]
)
def test_equilibrium_matches_gibbs_minimisation(metallicity, c_to_o, kelvin):
    pytest.importorskip("pyfastchem")
    around = {"metallicity": lw.LogUniform(metallicity / 1.7, metallicity * 2.3)}
    around["c_to_o"] = lw.Uniform(c_to_o - 0.04, c_to_o + 0.05)
    values = {"chemistry.metallicity": metallicity, "chemistry.c_to_o": c_to_o}
    values["atmosphere.temperature"] = kelvin
    pressures = [10**-3.76, 10**-0.8]
    prior = lw.Uniform(kelvin - 70, kelvin + 90)
    found = abundances(lw.Equilibrium(gases=GASES, **around), prior, pressures, values)
    for level, bar in enumerate(pressures):
        gas = gibbs_minimum(metallicity, c_to_o, kelvin, bar)
        ours = np.log10([found[name][level] for name in GASES])
        assert_allclose(ours, np.log10(gas[GASES].X), atol=0.06)
        assert found["mean mass"][level] == pytest.approx(gas.mean_molecular_weight, rel=0.015)


def test_quenching_and_free_overrides(capfd):
    pytest.importorskip("pyfastchem")
    pressures = [1e-5, 1e-2, 1, 100]
    plain = abundances(lw.Equilibrium(gases=GASES), 1100, pressures)
    chemistry = lw.Equilibrium(gases=GASES, quench_pressure=1)
    found = abundances(chemistry, 1100, pressures, gases={"H2O": 0.1, "SO2": 1e-6})
    assert plain["CH4"][0] < 1e-4 * plain["CH4"][2]
    assert_allclose(found["CH4"], 0.9 * plain["CH4"][[2, 2, 2, 3]], rtol=2e-3)
    assert_allclose(found["H2O"], 0.1)
    assert_allclose(sum(list(found.values())[2:]), 1)
    assert capfd.readouterr().out == ""  # a spectrum may be on its way to standard output


@pytest.mark.parametrize(
    ("gas", "message"),
    [("13CO", "constants for 13CO"), ("HDO", "tell HDO from H2O"), ("HNC", "tell HNC from HCN")],
)
def test_equilibrium_does_not_give_a_rare_gas_the_abundance_of_its_common_form(gas, message):
    pytest.importorskip("pyfastchem")
    with pytest.raises(lw.InputError, match=message):
        tabulate(["H2O", gas], (1, 1), (0.5, 0.5), (1000, 1000), (1, 1), None)


def test_equilibrium_refuses_what_it_cannot_give(tmp_path):
    pytest.importorskip("pyfastchem")
    with pytest.raises(lw.InputError, match="no equilibrium constants for Xe"):
        abundances(lw.Equilibrium(gases=["Xe"]), 1100, [1])
    with pytest.raises(lw.InputError, match=r"chemistry\.metallicity"):
        abundances(lw.Equilibrium(metallicity=lw.Uniform(-1, 3)), 1100, [1])
    (tmp_path / "empty.dat").write_text("not a table\n")
    for name in ("empty.dat", "missing.dat"):
        with pytest.raises(lw.InputError, match=name):
            abundances(lw.Equilibrium(species_file=tmp_path / name), 1100, [1])


@pytest.mark.parametrize("background", ["H2/He", "N2"])
def test_the_log_ratio_prior_treats_the_background_like_any_gas(planets, background):
    air = lw.Atmosphere(temperature=300, background=background, pressure_range=(1e-6, 100))
    model = planets.model(gases={}, chemistry=lw.LogRatio(gases=["H2O", "CO2"]), atmosphere=air)
    problem = model.problem(planets.bins(), table_error=False)
    values, _, rejected = problem.evaluate(np.random.default_rng(1).random((3000, 3)))
    valid = values[rejected == 0]
    assert len(valid) > 2500
    assert_allclose(np.bincount(valid.argmax(axis=1)) / len(valid), 1 / 3, atol=0.03)
    filler = 28.014 if background == "N2" else 2.3045
    assert_allclose(problem.derive(valid)["mean_mass"], valid @ [18.015, 44.009, filler], rtol=1e-4)


def test_derived_metallicity_and_carbon_to_oxygen(planets):
    gases = {"H2O": lw.LogUniform(1e-6, 0.1), "CO2": 1e-3}
    problem = planets.model(gases=gases).problem(planets.bins(), table_error=False)
    derived = problem.derive(np.array([[2e-3]]))
    hydrogen = 2 * 2e-3 + 2 * 0.997 / 1.17
    assert derived["c_to_o"] == pytest.approx(0.25)
    assert 10 ** derived["log_metallicity"] == pytest.approx(5e-3 / hydrogen / 7.59e-4, rel=1e-3)
