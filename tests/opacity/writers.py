"""One gas and one pair, and a writer for each outside format."""

import gzip
import pickle

import h5py
import numpy as np
from scipy.io import FortranFile

LOSCHMIDT = 2.68678e19
P = np.array([1e-5, 1e-2, 10.0])  # bar
T = np.array([300.0, 700.0, 1500.0, 2500.0])
NU = 2000.0 + 10 * np.arange(500)
WEIGHTS = np.array([0.5, 0.3, 0.2])
_rng = np.random.default_rng(1)
SIGMA = 10 ** _rng.uniform(-27, -20, (P.size, T.size, NU.size))  # cm²
K = SIGMA[..., None] * [0.1, 1, 10]
CIA = np.outer(T / 1000, 1e-44 * (np.exp(-(((NU - 4200) / 500) ** 2)) + 1e-3))  # cm⁵


def _hdf5(path, arrays, units=None):
    with h5py.File(path, "w") as file:
        for key, array in arrays.items():
            file[key] = array
        for key, unit in (units or {}).items():
            file[key].attrs["units"] = unit


def _row(values):
    return " ".join(f"{value:.7e}" for value in values) + "\n"


def taurex(path, sigma=SIGMA, name="1H2-16O", nu=NU):
    arrays = {"mol_name": [name.encode()], "p": P, "t": T, "bin_edges": nu, "xsecarr": sigma}
    _hdf5(path, arrays, {"p": "bar", "bin_edges": "wavenumbers", "xsecarr": "cm^2/molecule"})


def taurex_si_falling(path):
    arrays = {"p": P[::-1] * 1e5, "t": T[::-1], "bin_edges": NU[::-1] * 100}
    arrays["xsecarr"] = SIGMA[::-1, ::-1, ::-1] * 1e-4
    _hdf5(path, arrays, {"p": np.bytes_("Pa"), "bin_edges": "m^-1", "xsecarr": "m^2/molecule"})


def poseidon(path):
    arrays = {}
    for gas, sigma in (("CO", SIGMA * 7), ("H2O", SIGMA)):
        group = {"log(P)": np.log10(P), "T": T, "nu": NU, "log(sigma)": np.log10(sigma) - 4}
        arrays |= {f"{gas}/{key}": array for key, array in group.items()}
    _hdf5(path, arrays)


def pickled(protocol):
    def write(path):
        table = {"name": "H2O", "p": P, "t": T, "wno": NU, "xsecarr": np.asfortranarray(SIGMA)}
        path.write_bytes(pickle.dumps(table | {"mass": np.float64(18)}, protocol))

    return write


def pyratbay(save):
    def write(path):
        axes = {"temperature": T, "pressure": P, "wavenumber": NU, "units": {"pressure": "bar"}}
        save(path, species=["H2O"], opacity=SIGMA.swapaxes(0, 1), **axes)

    return write


def exo_transmit(path):
    text = _row(T) + _row(P * 1e5)
    for w in reversed(range(NU.size)):
        text += f"{0.01 / NU[w]:.9e}\n"
        text += "".join(_row([p * 1e5, *SIGMA[i, :, w] * 1e-4]) for i, p in enumerate(P))
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())


def petitradtrans_k(path):
    arrays = {"mol_name": [b"H2O"], "p": P, "t": T, "bin_centers": NU, "kcoeff": K}
    _hdf5(path, arrays | {"bin_edges": np.r_[NU - 5, NU[-1] + 5], "weights": WEIGHTS})


def photochem_k(path):
    arrays = {"species": b"H2O  ", "log10P": np.log10(P), "T": T, "weights": WEIGHTS}
    arrays["wavelengths"] = 1e4 / np.r_[NU - 5, NU[-1] + 5][::-1]
    _hdf5(path, arrays | {"log10k": np.log10(K).transpose(2, 1, 0, 3)[::-1]})


def kta(in_microns):
    def write(path):
        grid, k = (1e4 / NU[::-1], K[:, :, ::-1]) if in_microns else ([], K)
        axes = np.r_[0.25, 0.65, 0.9, WEIGHTS, 0, 0, P / 1.01325, T, grid]
        parts = [
            np.array([11 + axes.size + 3, NU.size], "<i4"),
            np.array([grid[0], -1, 0] if in_microns else [NU[0], 10, 10], "<f4"),
            np.array([P.size, T.size, WEIGHTS.size, 1, 0], "<i4"),
            np.r_[axes, 0, 0, 0, 1e20 * k.transpose(2, 0, 1, 3).ravel()].astype("<f4"),
        ]
        path.write_bytes(b"".join(part.tobytes() for part in parts))

    return write


def cia_block(temperature, nu, values, name="H2-He"):
    header = f"{name:>20}{nu[0]:10.3f}{nu[-1]:10.3f}{len(nu):7d}{temperature:7.1f} 1.0E-44 -.999\n"
    return header + "".join(f"{x:10.4f} {k:.7E}\n" for x, k in zip(nu, values, strict=True))


def hitran_cia(path):
    path.write_text("".join(cia_block(t, NU, row) for t, row in zip(T, CIA, strict=True)))


def taurex_db(path):
    path.write_bytes(pickle.dumps({"wno": NU, "t": T, "xsecarr": CIA * 1e-10}))


def poseidon_cia(path):
    _hdf5(path, {"H2-He/T": T, "H2-He/nu": NU, "H2-He/log(cia)": np.log10(CIA) - 10})


def petitradtrans_cia(path):
    alpha = CIA * LOSCHMIDT**2
    _hdf5(path, {"mol_name": [b"H2", b"He"], "t": T, "wavenumbers": NU, "alpha": alpha})


def photochem_cia(path):
    _hdf5(path, {"T": T, "wavelengths": 1e4 / NU[::-1], "log10xs": np.log10(CIA).T[::-1]})


def pyratbay_cia(path):
    rows = "".join(map(_row, np.c_[NU, CIA.T * LOSCHMIDT**2]))
    path.write_text(f"# Title\n\n@SPECIES\nH2 He\n\n@TEMPERATURES\n{_row(T)}\n@DATA\n{rows}")


def exo_transmit_cia(path):
    text = _row(T)
    for temperature, row in zip(T, CIA * 1e-10, strict=True):
        columns = np.c_[0.01 / NU, row * 7, row, np.zeros((NU.size, 12))]
        text += _row([temperature]) + "".join(map(_row, columns[::-1]))
    path.write_text(text)


def nemesis_cia(path):
    values = np.zeros((200 + NU.size, T.size, 9), "<f4")
    values[200:, :, :2] = CIA.T[..., None] * LOSCHMIDT**2 * [7, 1]
    with FortranFile(path, "w") as file:
        file.write_record(T)
        file.write_record(values.ravel())


def xsc_block(temperature, nu, values, torr=760.0, name="C2H6S"):
    header = f"{name:>20}{nu[0]:10.4f}{nu[-1]:10.4f}{len(nu):7d}{temperature:7.2f}{torr:6.1f}"
    rows = ("".join(f"{v:10.3E}" for v in values[i : i + 10]) for i in range(0, len(nu), 10))
    return f"{header} 1.000E-19 0.11\n" + "\n".join(rows) + "\n"


SAMPLED = {
    "taurex.h5": taurex,
    "si.hdf5": taurex_si_falling,
    "database.hdf5": poseidon,
    **{f"protocol{n}.pickle": pickled(n) for n in (0, 2, 4, 5)},
    "plain.npz": pyratbay(np.savez),
    "compressed.npz": pyratbay(np.savez_compressed),
    "opacH2O.dat": exo_transmit,
    "opacH2O.dat.gz": exo_transmit,
}
CORRELATED_K = {
    "petitradtrans.h5": petitradtrans_k,
    "photochem.h5": photochem_k,
    "microns.kta": kta(True),
    "wavenumbers.kta": kta(False),
}
PAIRS = {
    "hitran.cia": hitran_cia,
    "H2-He.db": taurex_db,
    "database_cia.hdf5": poseidon_cia,
    "ciatable.h5": petitradtrans_cia,
    "H2-He.h5": photochem_cia,
    "borysow.dat": pyratbay_cia,
    "opacCIA.dat": exo_transmit_cia,
    "nemesis.tab": nemesis_cia,
}
EVERY = SAMPLED | CORRELATED_K | PAIRS
