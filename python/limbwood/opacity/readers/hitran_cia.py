"""HITRAN's collision-induced absorption: blocks of one temperature and band, in cm⁵."""

import re
from itertools import islice
from pathlib import Path

import numpy as np

from limbwood.errors import InputError
from limbwood.opacity.readers.blocks import Block, merge
from limbwood.opacity.stored import Stored, microns, slicer
from limbwood.opacity.table import AMAGAT


def recognises(head: bytes, path: Path) -> bool:
    return bool(re.match(rb"(\xef\xbb\xbf)?\s*[A-Za-z][\w ]*-+ ?[A-Za-z]\w* +[\d.]+\s", head))


def open_table(path: Path, name: str | None) -> Stored:
    blocks = []
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = filter(str.strip, file)
        for header in lines:
            label, count, temperature = _header(header)
            rows = list(islice(lines, count))
            if len(rows) < count:
                raise InputError(f"the block at {temperature:g} K is cut short; fetch it again")
            blocks.append(Block(temperature, *np.loadtxt(rows, usecols=(0, 1), ndmin=2).T))
    wavenumbers, temperatures, values = merge(blocks)
    return Stored(
        label=label,
        wavelengths=microns(wavenumbers),
        temperatures=temperatures,
        read=slicer(values),
        scale=AMAGAT**2,
    )


def _header(line: str) -> tuple[str, int, float]:
    """The pair, the number of rows and the temperature. Wide numbers may touch."""
    match = re.match(r"\s*(\S.*?)\s+\d+\.\d{0,4}?\s*\d+\.\d*\s+(\d+)\s+([\d.]+)", line)
    if not match or not match[1][0].isalpha():
        raise InputError(f"expected a block's header, but found {line.strip()[:60]!r}")
    return match[1].split()[-1], int(match[2]), float(match[3])
