"""Pyrat Bay's cross-sections: opacity[T, P, wavenumber] in cm², with pressures in bar."""

import struct
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from limbwood.opacity.readers.keyed import text
from limbwood.opacity.stored import Stored, microns, slicer


def recognises(head: bytes, path: Path) -> bool:
    return head.startswith(b"PK") and path.suffix.lower() == ".npz"


def open_table(path: Path, name: str | None) -> Stored:
    with np.load(path, allow_pickle=False) as arrays:
        return Stored(
            label=text(arrays["species"]) if "species" in arrays else None,
            wavelengths=microns(arrays["wavenumber"]),
            pressures=arrays["pressure"],
            temperatures=arrays["temperature"],
            read=slicer(_mapped(path, arrays).swapaxes(0, 1)),
        )


def _mapped(path: Path, arrays: Any) -> Any:
    """The values, left on disk unless they are compressed."""
    member = arrays.zip.getinfo("opacity.npy")
    with path.open("rb") as file:
        file.seek(member.header_offset + 26)  # the lengths of the zip header's last two fields
        file.seek(sum(struct.unpack("<HH", file.read(4))), 1)
        if member.compress_type == zipfile.ZIP_STORED and np.lib.format.read_magic(file) == (1, 0):
            shape, fortran, dtype = np.lib.format.read_array_header_1_0(file)
            if dtype.kind == "f":
                return np.memmap(path, dtype, "r", file.tell(), shape, "F" if fortran else "C")
    return arrays["opacity"]
