"""The HDF5 tables of ExoMolOP, TauREx, petitRADTRANS and Exo_k. We write this format too."""

import json
from pathlib import Path

import numpy as np

from limbwood.opacity.readers.hdf5 import holds, open_file
from limbwood.opacity.readers.keyed import from_keys, text
from limbwood.opacity.stored import Stored, microns, slicer
from limbwood.opacity.table import Table

_NOTES = ("credit", "note", "reliable_temperatures", "transparent_elsewhere")


def recognises(head: bytes, path: Path) -> bool:
    return holds(
        head, path, lambda file: any(key in file for key in ("xsecarr", "kcoeff", "alpha"))
    )


def open_table(path: Path, name: str | None) -> Stored:
    file = open_file(path)
    if "alpha" in file:  # petitRADTRANS's pairs, in cm⁻¹ at one amagat
        stored = Stored(
            label="-".join(map(text, file["mol_name"])) if "mol_name" in file else None,
            wavelengths=microns(file["wavenumbers"]),
            temperatures=file["t"][()],
            read=slicer(file["alpha"]),
        )
    else:
        arrays = dict(file.items())
        stored = from_keys(arrays, {key: item.attrs.get("units") for key, item in arrays.items()})
    notes = json.loads(file.attrs.get("limbwood_notes", "{}"))
    stored.notes |= {key: notes[key] for key in _NOTES if key in notes}
    return stored


def write(table: Table, path: Path) -> None:
    """Write sampled cross-sections as TauREx reads them, or a pair as petitRADTRANS does."""
    from limbwood import hdf5_file

    wavenumbers, values = 1e4 / table.wavelengths[::-1], table.values[..., ::-1]
    arrays = {"wavenumbers": (wavenumbers, "cm^-1"), "alpha": (values, "cm^-1")}
    if table.pressures.size:
        arrays = {
            "bin_edges": (wavenumbers, "cm^-1"),
            "p": (table.pressures, "bar"),
            "xsecarr": (values, "cm^2/molecule"),
        }
    with hdf5_file.writing(path) as file:
        for key, (array, unit) in (arrays | {"t": (table.temperatures, "K")}).items():
            file.create_dataset(key, data=array).attrs["units"] = unit
        names = [table.name] if table.pressures.size else table.name.split("-")
        file["mol_name"] = np.array(names, dtype="S")
        notes = {key: table.source[key] for key in _NOTES if key in table.source}
        file.attrs["limbwood_notes"] = json.dumps(notes)
