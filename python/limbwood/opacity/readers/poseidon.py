"""POSEIDON's databases: a group for each gas or pair, holding log10 of m² or m⁵."""

from pathlib import Path
from typing import Any

from limbwood.opacity.readers.hdf5 import holds, open_file, power_of_ten
from limbwood.opacity.species import choose
from limbwood.opacity.stored import Stored, microns
from limbwood.opacity.table import AMAGAT


def _absorbers(file: Any) -> list[str]:
    return [key for key in file if f"{key}/log(sigma)" in file or f"{key}/log(cia)" in file]


def recognises(head: bytes, path: Path) -> bool:
    return holds(head, path, lambda file: bool(_absorbers(file)))


def open_table(path: Path, name: str | None) -> Stored:
    file = open_file(path)
    label = choose(name, _absorbers(file))
    group = file[label]
    axes = {"label": label, "wavelengths": microns(group["nu"]), "temperatures": group["T"][()]}
    if "log(cia)" in group:
        pair = group["log(cia)"]
        return Stored(**axes, read=lambda p, t, w: power_of_ten(pair[t, w]), scale=1e10 * AMAGAT**2)
    gas = group["log(sigma)"]
    return Stored(
        **axes,
        pressures=power_of_ten(group["log(P)"]),
        read=lambda p, t, w: power_of_ten(gas[p, t, w]),
        scale=1e4,
    )
