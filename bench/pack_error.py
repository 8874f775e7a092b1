"""The embedded tables' errors against reference k-tables.

    python bench/pack_error.py REFERENCES [GAS ...] [--channels KELVIN] [--longest MICRONS]

REFERENCES holds the folders of NEMESIS tables named in SETS. The measure is the difference in each
channel's mean of ln(σ + 1e-24 cm²) at 1 mbar, which is about the error of a transit's depth in
scale heights. Each entry is its mean over the channels, and its rms in brackets.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from limbwood.opacity import Table, load_table, pack

SETS = ("exomolop_g395h", "nemesis_ariel", "exomolop_blue")
TEMPERATURES = (300, 500, 700, 1000, 1200, 1500, 2000, 2600)
FLOOR = 1e-24  # cm²
PRESSURE = 1e-3  # bar


def references(root: Path) -> Iterator[tuple[str, Path]]:
    """Each gas that is embedded, with each of its reference files."""
    for folder in SETS:
        for file in sorted((root / folder).glob("*.kta")):
            if (gas := file.name.split("_")[0]) in pack.names():
                yield gas, file


def channel_edges(reference: Table, file: Path) -> np.ndarray:
    """[channel, 2] in µm: from the filter file beside the table, if there is one."""
    for filters in file.parent.glob("*.fil"):
        rows = np.array(filters.read_text().split()[1:], float).reshape(-1, 8)
        return rows[:, [2, 6]]
    return np.c_[reference.lower_edges, reference.upper_edges]


def differences(
    ours: Table, file: Path, temperatures=TEMPERATURES, floor=FLOOR, pressure=PRESSURE
) -> np.ndarray:
    """Ours minus the reference's, [temperature, channel]."""

    def logs(table: Table) -> np.ndarray:
        p = np.abs(np.log(table.pressures / pressure)).argmin()
        t = [list(table.temperatures).index(kelvin) for kelvin in temperatures]
        return np.log(table.values[p, t].astype(float) + floor)

    reference = load_table(ours.name, file)
    low, high = channel_edges(reference, file).T[..., None]
    shares = (np.minimum(high, ours.upper_edges) - np.maximum(low, ours.lower_edges)).clip(0)
    return logs(ours) @ shares.T / shares.sum(axis=1) - logs(reference) @ reference.g_weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("references", type=Path)
    parser.add_argument("gases", nargs="*")
    parser.add_argument("--floor", type=float, default=FLOOR, help="in cm²")
    parser.add_argument("--pressure", type=float, default=PRESSURE, help="in bar")
    parser.add_argument("--channels", type=int, metavar="KELVIN", help="list each channel too")
    parser.add_argument("--longest", type=float, default=np.inf, help="leave out channels beyond")
    options = parser.parse_args()
    print(f"{'':21}" + "".join(f"{kelvin:11} K" for kelvin in TEMPERATURES))
    for gas, file in sorted(references(options.references)):
        if options.gases and gas not in options.gases:
            continue
        ours, state = pack.read(gas, (0, 99), (0, 9999)), (options.floor, options.pressure)
        centres = load_table(gas, file).wavelengths
        if not (kept := centres < options.longest).any():
            continue
        rows = differences(ours, file, TEMPERATURES, *state)[:, kept]
        cells = (f" {row.mean():+5.2f} ({np.sqrt(np.mean(row**2)):4.2f})" for row in rows)
        print(f"{gas:5}{file.parent.name:16}" + "".join(cells))
        if options.channels:
            errors = differences(ours, file, [options.channels], *state)[0]
            pairs = zip(centres[kept], errors[kept], strict=True)
            print("  ".join(f"{centre:.2f}:{error:+.1f}" for centre, error in pairs))


if __name__ == "__main__":
    main()
