"""Pyrat Bay's pairs: rows of a wavenumber and, for each temperature, cm⁻¹ amagat⁻²."""

from pathlib import Path

import numpy as np

from limbwood.errors import InputError
from limbwood.opacity.readers.text import first_lines, numbers, open_lines
from limbwood.opacity.stored import Stored, microns, slicer


def recognises(head: bytes, path: Path) -> bool:
    return any(line.lstrip().startswith("@") for line in first_lines(head, path, 1))


def open_table(path: Path, name: str | None) -> Stored:
    header = {}
    with open_lines(path) as lines:
        while (key := next(lines, "@DATA").strip().upper()) != "@DATA":
            header[key] = next(lines, "")
        temperatures = numbers(header["@TEMPERATURES"])
        rows = np.array([numbers(line) for line in lines], ndmin=2)
    if rows.shape[1] != temperatures.size + 1:
        raise InputError("each row must hold a wavenumber and one value for each temperature")
    return Stored(
        label="-".join(header["@SPECIES"].split()),
        wavelengths=microns(rows[:, 0]),
        temperatures=temperatures,
        read=slicer(rows[:, 1:].T),
    )
