"""Photochem's HDF5 k-distributions and pairs."""

from pathlib import Path

import numpy as np

from limbwood.opacity.readers.hdf5 import holds, open_file, power_of_ten
from limbwood.opacity.readers.keyed import text
from limbwood.opacity.stored import Stored
from limbwood.opacity.table import AMAGAT


def recognises(head: bytes, path: Path) -> bool:
    return holds(head, path, lambda file: "log10k" in file or "log10xs" in file)


def open_table(path: Path, name: str | None) -> Stored:
    file = open_file(path)
    wavelengths = np.asarray(file["wavelengths"], np.float64)
    if "log10xs" in file:
        return Stored(
            label=None,
            wavelengths=wavelengths,
            temperatures=file["T"][()],
            read=lambda p, t, w: power_of_ten(file["log10xs"][w, t]).T,
            scale=AMAGAT**2,  # cm⁵, although the file's notes say cm²
        )
    lower, upper = wavelengths[:-1], wavelengths[1:]
    return Stored(
        label=text(file["species"][()]),
        wavelengths=np.sqrt(lower * upper),
        edges=(lower, upper),
        pressures=power_of_ten(file["log10P"]),
        temperatures=file["T"][()],
        g_weights=file["weights"][()],
        read=lambda p, t, w: power_of_ten(file["log10k"][w, t, p]).swapaxes(0, 1),
    )
