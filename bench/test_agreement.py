"""Depths beside TauREx's and petitRADTRANS's on identical tables.

All have 1,000 layers and ten table pressures a decade, so that no discretisation shows. TauREx's
correlated-k case has one gas, because it does not assume random overlap.
"""

from dataclasses import replace

import numpy as np
import pytest

from drivers import LIMBWOOD, PETITRADTRANS, TAUREX
from workloads import R_SUN, Effects, State, synthetic

TOLERANCE = 3  # ppm

CASES = {
    "one gas": {"gases": 1, "size": 128, "microns": (1.1, 1.7)},
    "eight gases, deck": {"gases": 8, "size": 128, "cloud": True},
    "eight gases, deck, profile": {"gases": 8, "size": 128, "cloud": True, "isothermal": False},
    "correlated-k": {"gases": 1, "size": 32, "correlated_k": True},
}

KNOTS = {"profile": "knots", "pressures": [1e-6, 1e-3, 0.1, 100], "values": [1500, 800, 1100, 1900]}
GUILLOT = {"profile": "guillot", "equilibrium": 1400, "internal": 200, "infrared_opacity": 0.03}
SEAGER = {"profile": "madhusudhan-seager", "top": 900, "alpha1": 0.35, "alpha2": 0.25, "p1": 2e-3}
HAZE = {"factor": 100, "slope": -6}
# A small star keeps a heavy atmosphere's features large. Shorter wavelengths would compare the
# codes' Rayleigh cross-sections of N2 and CO2, which are some 5% apart.
HEAVY = {"star_radius": 0.5 * R_SUN, "microns": (1.5, 5.3)}

EFFECTS = {
    "knots": (TAUREX, Effects(KNOTS)),
    "Guillot": (PETITRADTRANS, Effects(GUILLOT | {"gamma": 0.2})),
    "Guillot, inverted": (PETITRADTRANS, Effects(GUILLOT | {"gamma": 3})),
    "Madhusudhan & Seager": (PETITRADTRANS, Effects(SEAGER | {"p2": 1e-4, "p3": 0.5})),
    "Madhusudhan & Seager, inverted": (PETITRADTRANS, Effects(SEAGER | {"p2": 0.1, "p3": 10})),
    "abundances falling with height": (TAUREX, Effects(gradient=1e-3)),
    "abundances rising with height": (TAUREX, Effects(gradient=100)),
    "haze": (PETITRADTRANS, Effects(haze=HAZE)),
    "grey opacity": (PETITRADTRANS, Effects(grey=0.01)),
    # petitRADTRANS averages the two parts' radii, not their areas, which matters in thick cloud.
    "patchy haze": (PETITRADTRANS, Effects(haze=HAZE, cover=0.4)),
    "background of N2": (TAUREX, Effects(background="N2")),
    "background of CO2": (TAUREX, Effects(background="CO2")),
}


def depths(code, work, folder):
    if not code.installed:
        pytest.skip(f"{code.package} is not installed")
    return 1e6 * code.build(work, folder)(State())


def compare(case, work, peer, tables, folder, effect=""):
    theirs = depths(peer, work, folder)
    gaps = depths(LIMBWOOD, work, folder) - theirs
    row = {"case": case, "peer": peer.label, "mean": gaps.mean(), "worst": abs(gaps).max()}
    tables["Depths less a peer's, ppm"].append(row | {"range": np.ptp(theirs), "effect": effect})
    assert abs(gaps).max() < TOLERANCE


@pytest.mark.parametrize("case", CASES)
def test_depths_agree_with_taurex(case, tables, tmp_path):
    work = synthetic(**CASES[case], nodes_per_decade=10, layers=1000)
    compare(case, work, TAUREX, tables, tmp_path)


@pytest.mark.parametrize("case", EFFECTS)
def test_each_effect_agrees_with_a_peer(case, tables, tmp_path):
    peer, effects = EFFECTS[case]
    options = HEAVY if effects.background else {}
    plain = synthetic(3, 64, nodes_per_decade=10, layers=1000, **options)
    work = replace(plain, effects=effects)
    effect = abs(depths(LIMBWOOD, work, tmp_path) - depths(LIMBWOOD, plain, tmp_path)).max()
    assert effect > 10 * TOLERANCE
    compare(case, work, peer, tables, tmp_path, effect)


def test_a_patchy_deck_agrees_with_taurex_s_two_spectra(tmp_path):
    clear = synthetic(3, 64, nodes_per_decade=10, layers=1000)
    cloudy = replace(clear, cloud=True)
    ends = [depths(TAUREX, work, tmp_path) for work in (cloudy, clear)]
    ours = depths(LIMBWOOD, replace(cloudy, effects=Effects(cover=0.4)), tmp_path)
    assert abs(ours - np.average(ends, axis=0, weights=(0.4, 0.6))).max() < TOLERANCE


def test_random_overlap_agrees_with_petitradtrans(tables, tmp_path):
    work = synthetic(5, 32, correlated_k=True, nodes_per_decade=10, layers=1000)
    equal_g = depths(TAUREX, work, tmp_path)
    effect = abs(depths(LIMBWOOD, work, tmp_path) - equal_g).max()
    compare("correlated-k, five gases", work, PETITRADTRANS, tables, tmp_path, effect)
