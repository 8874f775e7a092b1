"""petitRADTRANS. Its search for tables, which goes online, is replaced by a local one."""

import os
import sys
from pathlib import Path
from unittest.mock import patch

import h5py
import numpy as np

import workloads as w


def _table_path(folder, name):
    return folder / f"{name}__synthetic.R1000_0.6-5.3mu.h5"  # it reads R from the name


def _write_tables(work, folder):
    for gas in work.gases:
        work.write_hdf5(gas, _table_path(folder, gas))
    for pair, table in work.pairs.items():
        gases = pair.split("-")
        with h5py.File(_table_path(folder, "--".join(gases)), "w") as file:
            file["mol_name"] = np.array(gases, dtype="S")
            file["mol_mass"] = [w.MOLAR_MASS[gas] for gas in gases]
            # It interpolates these at every call, so give it no more points than it needs.
            keep = np.unique(np.linspace(0, work.wavenumbers.size - 1, 2000).astype(int))
            file["wavenumbers"], file["t"] = work.wavenumbers[keep], work.temperatures
            file["alpha"] = table[:, keep] * w.LOSCHMIDT**2


def build(work, folder):
    _write_tables(work, folder)
    pressures = np.geomspace(w.P_TOP, w.P_BOTTOM, work.layers)
    sys.modules.setdefault("mpi4py", None)  # importing it fails where there is no MPI library
    with patch.dict(os.environ, HOME=str(folder)):  # the import writes settings there
        from petitRADTRANS.opacities import opacities
        from petitRADTRANS.radtrans import Radtrans

    opacities.find_input_file = lambda file, sub_path, **_: str(
        _table_path(folder, Path(sub_path).parent.name)
    )
    model = Radtrans(
        pressures=pressures / 1e5,
        wavelength_boundaries=1e4 / work.wavenumbers[[-1, 0]] * [1 + 1e-9, 1 - 1e-9],
        line_species=list(work.gases),
        gas_continuum_contributors=[pair.replace("-", "--") for pair in work.pairs],
        rayleigh_species=["H2", "He"],
        line_opacity_mode="c-k" if work.correlated_k else "lbl",
        path_input_data=str(folder),
    )
    ones = np.ones(work.layers)

    def forward(state):
        ratios = state.composition(work.gases)
        mu = w.mean_molar_mass(ratios)
        radii = model.calculate_transit_radii(
            temperatures=work.profile(pressures, state.temperature),
            mass_fractions={gas: x * w.MOLAR_MASS[gas] / mu * ones for gas, x in ratios.items()},
            mean_molar_masses=mu * ones,
            reference_gravity=100 * work.gm / state.radius**2,
            reference_pressure=w.P_BOTTOM / 1e5,
            planet_radius=100 * state.radius,
            opaque_cloud_top_pressure=w.P_CLOUD / 1e5 if work.cloud else None,
        )[1]
        return (radii[::-1] / (100 * work.star_radius)) ** 2

    return forward
