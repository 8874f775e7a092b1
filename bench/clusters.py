"""What a second worker gains, and that it changes no result.

Usage: clusters.py likelihood|study|long_study|network [local] [dask] [mpi] [apart]

Each case runs on one thread, and then on two workers of one thread each. For `likelihood`, the
workers' start is timed apart; the others include it. `apart` runs two whole copies at once, which
shows the most that this machine's two cores can give.
"""

import json
import subprocess
import sys
import time
from contextlib import nullcontext
from functools import partial
from tempfile import TemporaryDirectory

import numpy as np

import limbwood as lw
from limbwood.cli.example import EXAMPLES
from limbwood.executors import mpi
from loopback import MPIEXEC, dask_cluster


def likelihood(scheduler, workers):
    """1,000 calls or so of `nested`, on a likelihood that takes about 10 ms of pure Python."""

    def ln_l(values):
        sum(i * i for i in range(200_000))
        return -50 * float(values @ values)

    problem = lw.Problem({name: lw.Uniform(-1, 1) for name in "abcd"}, ln_l)
    method = lw.Nested(live_points=200, max_calls=1000)
    began = time.perf_counter()
    with lw.Workers(scheduler, workers, workers) as pool:
        if not pool.in_process:
            problem = problem.spread(pool)
        problem.evaluate(np.full((8, 4), 0.5))
        started = time.perf_counter()
        result = lw.retrieve(problem, method, threads=1)
        return time.perf_counter() - started, started - began, result.ln_z


def study(scheduler, workers, live_points=200):
    """Eleven models of WASP-39b after the reference, each with a run of its own."""
    plan = lw.read_run(EXAMPLES["wasp39b"]).study_plan()
    variants = {
        f"mass {mass}": plan.model.model_copy(
            update={"planet": plan.model.planet.model_copy(update={"mass": mass})}
        )
        for mass in (0.25, 0.26, 0.27, 0.29, 0.30, 0.31)
    }
    changes = {"method": lw.Nested(live_points=live_points), "reuse": False, "refits": 0}
    plan = lw.StudyPlan(**dict(plan) | changes | {"variants": variants})
    reports = []

    def note(step):
        if not step.status.startswith("0 of"):
            reports.append(time.perf_counter())

    with TemporaryDirectory() as out:
        where = {"scheduler": scheduler, "workers": workers, "threads": workers}
        found = lw.run_study(plan, out, progress=note, **where)
    return reports[-1] - reports[0], 0, [model.result.ln_z for model in found.models]


def long_study(scheduler, workers):
    """The same with the default number of live points."""
    return study(scheduler, workers, 1000)


def network(scheduler, workers):
    """Hessian-free steps of a 20-64-64-4 network on 100,000 rows. Only MPI serves this."""
    inputs = np.random.default_rng(0).normal(size=(100_000, 20))
    targets = np.sin(inputs[:, :4] * inputs[:, 4:8])
    options = lw.NetworkOptions(layers=(64, 64), epochs=0, steps=15, patience=15, error_bars="none")
    began = time.perf_counter()
    trained = lw.train_network(inputs, targets, options, threads=1, scheduler=scheduler)
    return time.perf_counter() - began, 0, trained.predict(inputs[:100]).sum()


def on_two(case, where):
    if where == "apart":
        with lw.Workers(workers=2) as pool:
            (_, one), (_, other) = pool.map(partial(case, None), [1, 1])
        return max(one[0], other[0]) / 2, 0, one[2]
    if where == "mpi":
        words = [MPIEXEC, "-n", "2", sys.executable, __file__, case.__name__, "--as-rank"]
        return json.loads(subprocess.check_output(words))
    with dask_cluster() if where == "dask" else nullcontext() as address:
        return case(address, 2)


def main():
    case = {one.__name__: one for one in (likelihood, study, long_study, network)}[sys.argv[1]]
    if sys.argv[2:] == ["--as-rank"]:
        mpi.join()
        print(json.dumps(case("mpi", 2)))
        return
    alone, _, expected = case(None, 1)
    print(f"one thread  {alone:6.2f} s", flush=True)
    for where in sys.argv[2:] or (["mpi"] if case is network else ["local", "dask", "mpi"]):
        seconds, start, found = on_two(case, where)
        assert found == expected, f"{where} gave {found}, not {expected}"
        after = f", after a start of {start:.1f} s" if start else ""
        print(f"{where:10}  {seconds:6.2f} s  {alone / seconds:.2f}×{after}", flush=True)


if __name__ == "__main__":
    main()
