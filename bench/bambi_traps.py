"""BAMBI on likelihoods that mislead a network, against quadrature.

    python bench/bambi_traps.py [SEEDS [LIVE_POINTS]]

It fails if a run that claims to have converged is four standard errors out in ln Z or in a mean.
The noisy likelihoods, which take far longer, get a tenth of the seeds.
"""

import math
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import limbwood as lw

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import bambi_cases as cases


def solve(ln_l, trained_on, seed, live_points):
    with TemporaryDirectory() as folder:
        networks = trained_on and Path(folder, "first.h5")
        if networks:
            solve(trained_on, None, seed + 1000, live_points).save(networks)
        method = lw.Bambi(live_points=live_points, networks=networks)
        return lw.retrieve(cases.problem(ln_l), method, seed=seed, threads=1)


def main(seeds=20, live_points=400):
    print("| Likelihood | Not converged | Mean error of ln Z, σ | Worst error, σ | True calls |")
    sound = True
    for name, (ln_l, trained_on) in (cases.SMALL_FEATURES | cases.HARD).items():
        count = math.ceil(seeds / 10) if "noise" in name else seeds
        runs = [solve(ln_l, trained_on, seed, live_points) for seed in range(count)]
        misses = np.array([cases.misses(run, ln_l) for run in runs if run.converged]).reshape(-1, 3)
        worst = abs(misses).max(initial=0)
        print(
            f"| {name} | {count - len(misses)} of {count} | {misses[:, 0].mean():+.1f} "
            f"| {worst:.1f} | {np.mean([run.model_calls for run in runs]):,.0f} |",
            flush=True,
        )
        sound &= worst < 4
    return sound


if __name__ == "__main__":
    sys.exit(0 if main(*map(int, sys.argv[1:])) else 1)
