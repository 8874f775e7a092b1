"""HD 209458b's 29 WFC3 points: nested sampling beside a brute-force grid and published values.

    python bench/hd209458b.py FOLDER [grid] [causes]

FOLDER is the third-party test data. `causes` changes one input at a time, to see what could
explain the difference from Nixon & Madhusudhan (2020).
"""

import dataclasses
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

import limbwood as lw

SPECTRUM = "spectra/HD209458b_transmission_Sing2016.txt"
NAMES = ("atmosphere.temperature", "planet.reference_pressure", "gases.H2O")
BOX = np.array([(700.0, 2810.0), (-6.0, 2.0), (-12.0, -2.0)])  # the prior in T, log P and log H2O
PAIRS = ("H2-H2", "H2-He")
LEVELS = (0.16, 0.5, 0.84)


class Estimate(NamedTuple):
    quantiles: np.ndarray  # [NAMES, LEVELS]
    ln_z: float = np.nan

    @classmethod
    def of(cls, result):
        return cls(np.array([result.quantiles(name, LEVELS) for name in NAMES]), result.ln_z)

    def shifts(self, reference):
        """Each quantile less the reference's, in the reference's sigma."""
        sigma = (reference.quantiles[:, 2:] - reference.quantiles[:, :1]) / 2
        return (self.quantiles - reference.quantiles) / sigma

    def __str__(self):
        cells = [
            f"{median:.{digits}f} +{high - median:.{digits}f} −{median - low:.{digits}f}"
            for (low, median, high), digits in zip(self.quantiles, (0, 2, 2), strict=True)
        ]
        return " | ".join([*cells, "" if np.isnan(self.ln_z) else f"{self.ln_z:.2f}"])


PUBLISHED = Estimate(np.array([(919, 1017, 1119), (-4.89, -4.45, -4.06), (-5.64, -5.44, -5.24)]))


def read(folder, instrument="WFC3/G141"):
    return lw.read_spectrum(Path(folder) / SPECTRUM, range=(1.1, 1.7), instrument=instrument)


def model(opacity=None, star_radius=1.16, **atmosphere):
    return lw.Transit(
        star=lw.Star(radius=star_radius),
        planet=lw.Planet(radius=1.41, mass=0.69, reference_pressure=lw.LogUniform(*10 ** BOX[1])),
        atmosphere=lw.Atmosphere(
            temperature=lw.Uniform(*BOX[0]), pressure_range=(1e-6, 1e2), **atmosphere
        ),
        gases={"H2O": lw.LogUniform(*10 ** BOX[2])},
        opacity=opacity or {},
    )


def problem(spectrum, **changes):
    return model(**changes).problem([spectrum], table_error=False)


def _ln_l_on_grid(problem, box, shape):
    """The cells' edges, and ln L at their centres. Only the depths come from limbwood."""
    edges = [np.linspace(*ends, cells + 1) for ends, cells in zip(box, shape, strict=True)]
    kelvin, *logs = ((edge[1:] + edge[:-1]) / 2 for edge in edges)
    pressure, water = (10 ** axis.ravel() for axis in np.meshgrid(*logs, indexing="ij"))
    (data,) = problem.spectra
    chi2 = []
    for temperature in kelvin:
        depths = problem.predict(dict(zip(NAMES, (temperature, pressure, water), strict=True)))
        chi2.append(np.sum(((data.depth - depths) / data.depth_error) ** 2, axis=1))
    assert np.isfinite(chi2).all(), "a rejected model would change the prior's volume"
    return edges, -0.5 * (np.reshape(chi2, shape) + np.log(2 * np.pi * data.depth_error**2).sum())


def grid(problem, survey=(20, 300, 30), shape=(40, 200, 150), drop=12.0):
    """The midpoint rule, over the box in which a survey of the whole prior is within `drop`.

    The posterior is a thin sheet that cuts across pressure, so that axis needs the most cells.
    """
    edges, ln_l = _ln_l_on_grid(problem, BOX, survey)
    held = np.nonzero(ln_l > ln_l.max() - drop)
    box = np.array(
        [
            edge[np.clip([cells.min() - 1, cells.max() + 2], 0, len(edge) - 1)]
            for edge, cells in zip(edges, held, strict=True)
        ]
    )
    edges, ln_l = _ln_l_on_grid(problem, box, shape)
    weights = np.exp(ln_l - ln_l.max())
    quantiles = []
    for axis, edge in enumerate(edges):
        marginal = np.moveaxis(weights, axis, 0).sum(axis=(1, 2))
        quantiles.append(np.interp(LEVELS, np.r_[0, marginal.cumsum()] / marginal.sum(), edge))
    share = np.prod(np.diff(box) / np.diff(BOX))
    return Estimate(np.array(quantiles), ln_l.max() + np.log(weights.mean() * share))


def compare_with_grid(folder, seeds=10):
    fit = problem(read(folder))
    truth = grid(fit)
    results = [lw.retrieve(fit, "nested", seed=seed) for seed in range(seeds)]
    runs = [Estimate.of(result) for result in results]
    shifts = np.array([run.shifts(truth) for run in runs])
    gaps = np.array([run.ln_z - truth.ln_z for run in runs])
    print(f"| Grid | {truth} |\n| `nested`, seed 0 | {runs[0]} |\n| Published | {PUBLISHED} |")
    print(
        f"Over {seeds} seeds, quantiles less the grid's: worst {abs(shifts).max():.3f} sigma, "
        f"worst mean {abs(shifts.mean(axis=0)).max():.3f} sigma.\nln Z less the grid's: mean "
        f"{gaps.mean():+.3f}, scatter {gaps.std(ddof=1):.3f}, worst {abs(gaps).max():.3f}, "
        f"quoted error {results[0].ln_z_error:.3f}"
    )


def compare_causes(folder):
    def scaled(factor, *names):
        tables = {name: lw.load_table(name) for name in names}
        return {n: dataclasses.replace(t, values=t.values * factor) for n, t in tables.items()}

    data, tables = read(folder), Path(folder) / "opacity"
    borysow = {
        pair: next(tables.glob(f"cia/CIA_Borysow_{pair.replace('-', '')}_*")) for pair in PAIRS
    }
    cases = {
        "As above": lambda: problem(data),
        "No line spread": lambda: problem(read(folder, instrument=None)),
        "Table error in the likelihood": lambda: model().problem([data]),
        "Collision pairs of Borysow": lambda: problem(data, opacity=borysow),
        "Collision pairs × 2": lambda: problem(data, opacity=scaled(2, *PAIRS)),
        "Collision pairs × 0.5": lambda: problem(data, opacity=scaled(0.5, *PAIRS)),
        "H2O × 0.5": lambda: problem(data, opacity=scaled(0.5, "H2O")),
        "Star 0.1% larger": lambda: problem(data, star_radius=1.16 * 1.001),
    }
    for name, make in cases.items():
        print(f"| {name} | {Estimate.of(lw.retrieve(make(), 'nested'))} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for part in sys.argv[2:] or ("grid", "causes"):
        {"grid": compare_with_grid, "causes": compare_causes}[part](sys.argv[1])
