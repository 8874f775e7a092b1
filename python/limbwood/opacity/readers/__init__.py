"""Readers of outside formats. To add one, write a module here and list it in FORMATS.

A module has `recognises(head: bytes, path) -> bool`, which sees the start of the file, and
`open_table(path, name) -> Stored`, where `name` picks an absorber from a file that holds several.
"""

from importlib import import_module
from pathlib import Path

from limbwood.errors import InputError
from limbwood.opacity.stored import Stored

FORMATS = {
    "exomolop": "ExoMolOP, TauREx or petitRADTRANS HDF5",
    "photochem": "Photochem HDF5",
    "exo_transmit": "Exo-Transmit .dat",
    "hitran_cia": "HITRAN .cia",
}


def open_table(path: Path, name: str | None) -> Stored:
    """Open a file with the reader that recognises its contents."""
    with path.open("rb") as file:
        head = file.read(4096)
    for module in FORMATS:
        reader = import_module(f"{__name__}.{module}")
        if reader.recognises(head, path):
            stored: Stored = reader.open_table(path, name)
            stored.notes["format"] = module
            return stored
    raise InputError("not an opacity table in a known format: " + "; ".join(FORMATS.values()))
