"""Readers of outside formats. To add one, write a module here and list it in FORMATS.

A module has `recognises(head: bytes, path) -> bool`, which sees the start of the file, and
`open_table(path, name) -> Stored`, where `name` picks an absorber from a file that holds several.
"""

from importlib import import_module
from pathlib import Path

from limbwood.errors import InputError
from limbwood.opacity.species import named_in
from limbwood.opacity.stored import Stored

FORMATS = {
    "exomolop": "ExoMolOP, TauREx or petitRADTRANS HDF5",
    "poseidon": "POSEIDON database",
    "photochem": "Photochem HDF5",
    "nemesis_kta": "NEMESIS .kta",
    "nemesis_cia": "NEMESIS .tab",
    "taurex_pickle": "TauREx pickle",
    "pyratbay_npz": "Pyrat Bay .npz",
    "pyratbay_cia": "Pyrat Bay pair",
    "hitran_xsc": "HITRAN .xsc",
    "hitran_cia": "HITRAN .cia",
    "exo_transmit": "Exo-Transmit .dat",
}


def open_table(path: Path, name: str | None) -> Stored:
    """Open a file with the reader that recognises its contents."""
    head = b""
    if not path.is_dir():
        with path.open("rb") as file:
            head = file.read(4096)
    for module, title in FORMATS.items():
        reader = import_module(f"{__name__}.{module}")
        if reader.recognises(head, path):
            stored: Stored = reader.open_table(path, name)
            stored.label = stored.label or named_in(path)
            stored.notes["format"] = title
            return stored
    raise InputError(
        f"not an opacity table in a known format ({'; '.join(FORMATS.values())}). "
        "For a line list, use `limbwood opacity build`"
    )
