"""HDF5 tables. The file stays open until the last reference to its datasets is dropped."""

from pathlib import Path

from limbwood.opacity.readers.keyed import from_keys
from limbwood.opacity.stored import Stored


def recognises(head: bytes, path: Path) -> bool:
    return head.startswith(b"\x89HDF")


def open_table(path: Path, name: str | None) -> Stored:
    import h5py

    file = h5py.File(path, "r")
    return from_keys(file, {key: item.attrs.get("units") for key, item in file.items()})
