"""The HDF5 cross-sections and k-tables of ExoMolOP, TauREx, petitRADTRANS and Exo_k."""

from pathlib import Path

from limbwood.opacity.readers.hdf5 import holds, open_file
from limbwood.opacity.readers.keyed import from_keys
from limbwood.opacity.stored import Stored


def recognises(head: bytes, path: Path) -> bool:
    return holds(head, path, lambda file: "xsecarr" in file or "kcoeff" in file)


def open_table(path: Path, name: str | None) -> Stored:
    file = open_file(path)
    return from_keys(file, {key: item.attrs.get("units") for key, item in file.items()})
