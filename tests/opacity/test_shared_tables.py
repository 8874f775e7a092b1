"""Other projects' files, against values read from them independently."""

import numpy as np
import pytest

from limbwood.opacity import load_table

CM5 = 2.68678e19**2


@pytest.mark.parametrize(
    ("name", "file", "microns", "kelvin", "expected"),
    [
        ("H2O", "exo_transmit/opacH2O.dat.gz", 1.39966, 1000, 2.278878e-21),
        ("H2O", "formats/H2O_1.1-1.7um.xsec.TauREx.h5", 1.39966, 1000, 2.278878e-21),
        ("H2O", "formats/H2O.1.1-1.7um.TauREx.pickle", 1.39966, 1000, 2.278878e-21),
        ("CH4", "formats/opacCH4_narrow_wl.dat", 2.308, 1000, 1.020697e-21),
        ("CO", "photochem/CO.h5", 4.7, 1000, 4.325e-20),
        ("H2O", "nemesis_hst/h2o.kta", 1.3875, 1000, 1.1157e-21),
        ("H2O", "formats/H2O_17bands.ktable.h5", 1.3875, 1000, 1.1157e-21),
        ("H2O", "formats/H2O.17bands.ktable.pickle", 1.3875, 1000, 1.1157e-21),
        ("CO2", "nemesis_ariel/CO2_Katy_ARIEL_test.kta", 4.305, 1000, 6.267e-19),
        ("H2-H2", "cia/exocia_hitran12_200-3800K.tab", 1e4 / 4200, 950, 6.606e-6),
        ("H2-He", "cia/exocia_hitran12_200-3800K.tab", 1e4 / 4200, 950, 7.235e-6),
        ("H2-H2", "formats/H2-H2.db", 1e4 / 4200, 950, 9.152e-45 * CM5),
        ("H2-He", "cia/H2-He.h5", 1e4 / 4200, 1000, 1.03e-44 * CM5),
        ("H2-H2", "cia/CIA_Borysow_H2H2_0060-7000K_0.6-500um.dat", 2.381, 1000, 1.11e-44 * CM5),
        ("H2-He", "cia/CIA_Borysow_H2He_0050-7000K_0.5-031um.dat", 2.381, 1000, 7.69e-45 * CM5),
        ("H2-H2", "formats/test_opac_cia.dat", 2.387342, 3000, 3.084632e-44 * CM5),
        ("H2-He", "formats/test_opac_cia.dat", 2.387342, 2800, 1.593253e-44 * CM5),
        ("H2-H2", "formats/H2-H2_TEST.cia", 1e4 / 4300, 200, 3.243e-45 * CM5),
        ("H2-H2", "formats/mock_H2-H2_2011.cia", 500, 200, 2.668e-47 * CM5),
    ],
)
def test_check_values(shared_data, name, file, microns, kelvin, expected):
    table = load_table(name, shared_data / "opacity" / file, (microns, microns), (kelvin, kelvin))
    values = table.values @ table.g_weights if table.correlated_k else table.values
    if table.pressures.size:
        values = values[np.abs(np.log(table.pressures / 1e-3)).argmin()]
    at = np.abs(table.temperatures - kelvin).argmin(), np.abs(table.wavelengths - microns).argmin()
    assert values[at] / expected == pytest.approx(1, abs=5e-3)
