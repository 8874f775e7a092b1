"""Do fits on R = 1,000 tables cover the truth of spectra made from fine tables?

    python bench/table_error.py FOLDER [CASE ...] [--trials N]

FOLDER is the third-party test data, whose line lists give the fine tables. Each trial draws its
truth from the prior, its noise, and which of the fine samples the coarse table keeps.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

import limbwood as lw
from limbwood.opacity.build import build_table

LISTS = {"CO": "12C-16O__Li2015.states.bz2", "NH3": "11_HITRAN2016.par.zip"}
AXES = {
    "wavelengths": (1.9, 5.4),
    "resolution": 100_000,
    "temperatures": np.arange(600, 1401, 200),
    "pressures": 10.0 ** np.arange(-6, 2),
}


class Case(NamedTuple):
    gases: tuple[str, ...]
    power: float = 100  # the data's resolving power
    embedded: bool = False  # fit with the embedded tables, not with samples of the fine ones


CASES = {
    "co": Case(("CO",)),
    "co-embedded": Case(("CO",), embedded=True),
    "co-nh3-30": Case(("CO", "NH3"), power=30),
    "co-nh3-100": Case(("CO", "NH3")),
    "co-nh3-300": Case(("CO", "NH3"), power=300),
}


def sampled(table, phase, resolution=1000):
    """Every so many samples of a fine table, starting `phase` of a step in."""
    step = round(1 / np.log(table.wavelengths[1] / table.wavelengths[0]) / resolution)
    kept = slice(int(phase * step), None, step)
    axes = {"pressures": table.pressures, "temperatures": table.temperatures}
    values = table.values[..., kept]
    return lw.Table(name=table.name, wavelengths=table.wavelengths[kept], values=values, **axes)


def model(tables):
    """A planet like WASP-39b. A gas whose table is None takes the embedded one."""
    return lw.Transit(
        star=lw.Star(radius=0.93),
        planet=lw.Planet(radius=lw.Uniform(1.2, 1.35), mass=0.28, reference_pressure=0.01),
        atmosphere=lw.Atmosphere(temperature=lw.Uniform(600, 1400), pressure_range=(1e-6, 10)),
        gases=dict.fromkeys(tables, lw.LogUniform(1e-6, 1e-2)),
        clouds=lw.Clouds(top_pressure=lw.LogUniform(1e-3, 1)),
        opacity={gas: table for gas, table in tables.items() if table},
    )


def bins(power, microns=(2.0, 5.2)):
    """Errors are 50 ppm at a resolving power of 100."""
    edges = np.geomspace(*microns, round(power * np.log(microns[1] / microns[0])) + 1)
    error = 50e-6 * np.sqrt(power / 100)
    centres = (edges[1:] + edges[:-1]) / 2
    return lw.Spectrum(centres, np.diff(edges) / 2, np.full(len(centres), 0.02), error)


def trials(fine, case, seeds, table_error, live_points=100):
    """The truth's rank in each posterior, and the 68% interval's width; each [seed, parameter]."""
    blank = bins(case.power)
    exact = model({gas: fine[gas] for gas in case.gases}).problem(blank, table_error=False)
    ranks, widths = [], []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        truth = exact.transform(rng.uniform(size=(1, exact.dimensions)))
        data = replace(blank, depth=rng.normal(exact.predict(truth, 1)[0], blank.depth_error))
        phase = rng.uniform()
        tables = {gas: None if case.embedded else sampled(fine[gas], phase) for gas in case.gases}
        problem = model(tables).problem(data, table_error=table_error)
        result = lw.retrieve(problem, lw.Nested(live_points=live_points), seed=seed, threads=1)
        ranks.append(np.average(result.values < truth, axis=0, weights=result.weights))
        widths.append([np.ptp(result.quantiles(name, (0.16, 0.84))) for name in problem.names])
    return np.array(ranks), np.array(widths)


def coverage(ranks, level):
    """The share of trials, for each parameter, whose central interval holds the truth."""
    return np.mean(abs(ranks - 0.5) < level / 2, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--trials", type=int, default=50)
    given = parser.parse_args()
    lists = given.folder / "opacity" / "line_lists"
    fine = {gas: build_table(gas, lists / file, **AXES) for gas, file in LISTS.items()}
    print("| Case | Table error | In 68% | In 95% | Worst parameter, in 95% | Width of T, K |")
    for name in given.cases:
        for carried in (True, False):
            ranks, widths = trials(fine, CASES[name], range(given.trials), carried)
            inner, outer = coverage(ranks, 0.68), coverage(ranks, 0.95)
            cells = [f"{share:.0%}" for share in (inner.mean(), outer.mean(), outer.min())]
            cells.append(f"{np.median(widths[:, 1]):.0f}")
            print(f"| {name} | {'on' if carried else 'off'} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
