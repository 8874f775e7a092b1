"""Users' tables in a transit model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import limbwood as lw
from limbwood.opacity import folder
from opacity import writers as w


def depths(gases, opacity, span=(1.5, 4.8)):
    model = lw.Transit(
        star=lw.Star(radius=1),
        planet=lw.Planet(radius=1.2, mass=0.5, reference_pressure=1),
        atmosphere=lw.Atmosphere(temperature=1000),
        gases=gases,
        opacity=opacity,
    )
    edges = np.linspace(*span, 21)
    bins = lw.Spectrum(
        wavelength=(edges[1:] + edges[:-1]) / 2,
        half_width=np.diff(edges) / 2,
        depth=np.full(20, 0.015),
        depth_error=np.full(20, 1e-4),
    )
    return np.ravel(model.spectrum([bins]))


@pytest.mark.parametrize(
    ("name", "files"), [("H2O", w.SAMPLED), ("H2O", w.CORRELATED_K), ("H2-He", w.PAIRS)]
)
def test_every_format_gives_one_spectrum(tmp_path, name, files):
    spectra = []
    for file, write in files.items():
        write(tmp_path / file)
        spectra.append(depths({"H2O": 1e-4}, {name: tmp_path / file}))
    assert np.ptp(spectra, axis=0).max() < 1e-7
    assert np.abs(spectra[0] - depths({"H2O": 1e-4}, {})).max() > 1e-6


def test_a_pair_may_end_at_one_micron_but_not_at_two(tmp_path):
    for end in (10000, 5000):
        nu = np.linspace(20, end, 200)
        (tmp_path / f"{end}.cia").write_text(w.cia_block(1000, nu, 1e-45 + 0 * nu, "H2-H2"))
    assert (depths({"H2O": 1e-4}, {"H2-H2": tmp_path / "10000.cia"}, (0.6, 3)) > 0.01).all()
    with pytest.raises(lw.InputError, match="H2-H2"):
        depths({"H2O": 1e-4}, {"H2-H2": tmp_path / "5000.cia"}, (0.6, 3))


def test_a_laboratory_band_adds_only_its_own_feature(tmp_path):
    nu = np.linspace(2800, 3100, 301)
    (tmp_path / "dms.xsc").write_text(w.xsc_block(298, nu, 1e-19 + 0 * nu))
    gases = {"H2O": 1e-4, "DMS": 1e-5}
    with pytest.raises(lw.InputError, match="DMS"):
        depths(gases, {"DMS": tmp_path / "dms.xsc"})
    folder.add(tmp_path / "dms.xsc", transparent_elsewhere=True)
    excess = depths(gases, {}) - depths({"H2O": 1e-4}, {})
    assert excess[11] > 2e-4
    assert_allclose(np.delete(excess, [10, 11, 12]), 0, atol=2e-6)
