"""Loading the embedded tables, and building one from lines beside HAPI, on one core."""

import time

import numpy as np
import pytest

from limbwood.opacity import load_table
from limbwood.opacity.build import build_table

LINES, WING, KELVIN = 4000, 25.0, 1000.0
PRESSURES = np.logspace(-6, 2, 17)
COMPARED = [6, 10, 12]  # HAPI computes only these pressures: 1 mbar, 0.1 bar and 1 bar


@pytest.fixture(scope="module")
def line_list(tmp_path_factory):
    """Random lines of CO from 2 to 5 µm, in HITRAN's format."""
    rng = np.random.default_rng(0)
    columns = np.sort(rng.uniform(2000, 5000, LINES)), 10 ** rng.uniform(-26, -19, LINES)
    path = tmp_path_factory.mktemp("lines") / "CO.par"
    quanta = f"{1:15d}{0:15d}{'':20}R  1      467664 5 8 2 2 1 7     5.0    3.0"
    with path.open("w") as file:
        for centre, strength, energy in zip(*columns, rng.uniform(0, 4000, LINES), strict=True):
            file.write(f" 51{centre:12.6f}{strength:10.3E} 1.000E+01.06000.060{energy:10.4f}")
            file.write(f"0.700.000000{quanta}\n")
    return path


def hapi(path, wavenumbers):
    module = pytest.importorskip("hapi")
    module.db_begin(str(path.parent))
    return lambda bar: module.absorptionCoefficient_Voigt(
        SourceTables="CO",
        Environment={"T": KELVIN, "p": bar / 1.01325},
        WavenumberGrid=wavenumbers,
        WavenumberWing=WING,
        WavenumberWingHW=0,
    )[1]


def fastest(call, repeats):
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def test_build(line_list, one_core, tables):
    """Our time includes reading the list; HAPI's does not."""
    axes = {"temperatures": [KELVIN], "pressures": PRESSURES, "wavelengths": (2, 5)}
    ours, table = fastest(lambda: build_table("CO", line_list, threads=1, **axes), 5)
    compute = hapi(line_list, 1e4 / table.wavelengths[::-1])
    times, sigma = zip(
        *(fastest(lambda p=p: compute(p), 1) for p in PRESSURES[COMPARED]), strict=True
    )
    difference = np.abs(np.array(sigma)[:, ::-1] / table.values[COMPARED, 0] - 1)
    assert np.quantile(difference, 0.99) < 1e-3
    tables["Cross-sections from 4,000 lines at R = 15,000, per pressure and temperature"].append(
        {
            "peer": "HAPI",
            "peer ms": 1e3 * np.mean(times),
            "limbwood ms": 1e3 * ours / PRESSURES.size,
            "ratio": np.mean(times) / (ours / PRESSURES.size),
            "median difference": np.median(difference),
            "99th percentile": np.quantile(difference, 0.99),
        }
    )


def test_load(one_core, tables):
    def load():
        return [load_table(gas, None, (0.5, 5.5), (500, 2000)) for gas in ("H2O", "CO2", "CO")]

    seconds, loaded = fastest(load, 10)
    assert all(table.source["origin"] == "pack" for table in loaded), "empty your opacity folder"
    tables["Loading three embedded gases"].append({"ms": 1e3 * seconds})
