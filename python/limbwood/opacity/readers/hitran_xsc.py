"""HITRAN's measured cross-sections: one .xsc file of one or more blocks, or a folder of them."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from limbwood.errors import InputError
from limbwood.opacity.readers.blocks import Block, merge
from limbwood.opacity.readers.text import open_lines
from limbwood.opacity.stored import Stored, microns

_HELD_FROM, _HELD_TO = 50.0, 5000.0  # K
_NUMBER = re.compile(r"-?\d*\.\d+(?:[eE][-+]\d\d)?|nan|inf", re.IGNORECASE)  # they may touch


def _files(path: Path) -> list[Path]:
    candidates = sorted(path.iterdir()) if path.is_dir() else [path]
    return [file for file in candidates if ".xsc" in map(str.lower, file.suffixes)]


def recognises(head: bytes, path: Path) -> bool:
    return bool(_files(path))


def open_table(path: Path, name: str | None) -> Stored:
    found = [entry for file in _files(path) for entry in _blocks(file)]
    labels = sorted({label for label, _, _ in found})
    if len(labels) != 1:
        raise InputError(f"expected the cross-sections of one gas, but found {labels or 'none'}")
    by_pressure = sorted(found, key=lambda entry: entry[1])
    wavenumbers, measured, values = merge([block for _, _, block in by_pressure])
    temperatures = np.unique([_HELD_FROM, *measured, _HELD_TO])
    rows = np.searchsorted(measured, temperatures).clip(max=measured.size - 1)
    return Stored(
        label=labels[0],
        wavelengths=microns(wavenumbers),
        pressures=[1.0],
        temperatures=temperatures,
        read=lambda p, t, w: values[rows[t], w],
        notes={
            "reliable_temperatures": measured[[0, -1]].tolist(),
            "note": "Laboratory spectra, the same at every pressure and held beyond the "
            "measured temperatures.",
        },
    )


def _blocks(path: Path) -> Iterator[tuple[str, float, Block]]:
    """Each block with its gas and pressure."""
    with open_lines(path) as lines:
        for header in lines:
            try:
                low, high, count = float(header[20:30]), float(header[30:40]), int(header[40:47])
                temperature, torr = float(header[47:54]), float(header[54:60])
            except ValueError:
                raise InputError(
                    f"expected a header in HITRAN's fixed columns, but found {header[:60]!r}"
                ) from None
            values: list[str] = []
            while len(values) < count and (line := next(lines, "")):
                values += _NUMBER.findall(line)
            # The last row may be padded with zeros.
            if len(values) < count or any(map(float, values[count:])):
                raise InputError(
                    f"the block at {temperature:g} K should have {count} values, not "
                    f"{len(values)}; fetch it again"
                )
            sigma = np.array(values[:count], dtype=np.float64)
            block = Block(temperature, np.linspace(low, high, count), sigma)
            yield header[:20].strip(), torr, block
