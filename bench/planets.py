"""Invented planets and their noisy spectra, drawn from a seed."""

import numpy as np

import limbwood as lw

GASES = ("H2O", "CO2", "CO", "CH4", "NH3")


def planet(gases, star_radius=1.1, **atmosphere):
    """Its radius, its temperature and so many gases are free."""
    return lw.Transit(
        star=lw.Star(radius=star_radius),
        planet=lw.Planet(radius=lw.Uniform(1.1, 1.4), mass=0.7, reference_pressure=0.01),
        atmosphere=lw.Atmosphere(temperature=lw.Uniform(600, 1800), **atmosphere),
        gases=dict.fromkeys(GASES[:gases], lw.LogUniform(1e-10, 1e-2)),
    )


def truth(seed, gases):
    random = np.random.default_rng(seed)
    values = {f"gases.{gas}": 10 ** random.uniform(-6, -3) for gas in GASES[:gases]}
    values["planet.radius"] = random.uniform(1.2, 1.3)
    return values | {"atmosphere.temperature": random.uniform(900, 1400)}


def observed(seed, gases, star_radius=1.1):
    """One gas is seen as by WFC3, and more as by G395H."""
    bins = lw.even_bins(1.1, 1.7, 60, 40e-6) if gases == 1 else lw.even_bins(2.9, 5.1, 100, 60e-6)
    return lw.simulate(planet(gases, star_radius), bins, truth(seed, gases), seed=seed)


def problem(seed, gases):
    return planet(gases).problem(observed(seed, gases), table_error=False)


def settled_problem(seed, gases):
    """With a top so high that no fit raises it and runs again, which a peer would not do."""
    model = planet(gases, pressure_range=(1e-6 if gases == 1 else 1e-10, 100))
    return model.problem(observed(seed, gases), table_error=False)
