"""NEMESIS pairs: two Fortran records, of temperatures and of cm⁻¹ amagat⁻²."""

from pathlib import Path

import numpy as np

from limbwood.errors import InputError
from limbwood.opacity.species import choose
from limbwood.opacity.stored import Stored, microns, slicer

# Columns 2 and 3 repeat the first two for normal, rather than equilibrium, hydrogen.
_PAIRS = {"H2-H2": 0, "H2-He": 1, "H2-N2": 4, "N2-CH4": 5, "N2-N2": 6, "CH4-CH4": 7, "H2-CH4": 8}
_STEP = 10.0  # cm⁻¹


def recognises(head: bytes, path: Path) -> bool:
    return path.suffix.lower() == ".tab" and b"\0" in head


def _record(content: bytes) -> tuple[bytes, bytes]:
    """The first record, and the rest. SciPy would claim whatever memory a damaged length asks."""
    end = 4 + int.from_bytes(content[:4], "little")
    if content[end : end + 4] != content[:4]:
        raise ValueError("a record does not end where its length says")
    return content[4:end], content[end + 4 :]


def open_table(path: Path, name: str | None) -> Stored:
    first, rest = _record(path.read_bytes())
    temperatures = np.frombuffer(first, "<f8")
    values = np.frombuffer(_record(rest)[0], "<f4").reshape(-1, temperatures.size, 9)
    wavenumbers = _STEP * np.arange(len(values))
    # The step is not stored, so check it by the place of H2's fundamental band.
    near = (wavenumbers > 3000) & (wavenumbers < 6000)
    if not near.any() or not 4000 < wavenumbers[near][values[near, 0, 0].argmax()] < 4900:
        raise InputError("its step is not 10 cm⁻¹, and the file does not say; use a HITRAN .cia")
    label = choose(name, list(_PAIRS))
    return Stored(
        label=label,
        wavelengths=microns(wavenumbers),
        temperatures=temperatures,
        read=slicer(values[:, :, _PAIRS[label]].T),
    )
