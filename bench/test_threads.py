"""Two threads in one process against two separate processes, on the same two cores."""

import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

import limbwood as lw
from drivers.limbwood import compile_model
from limbwood.cli.example import EXAMPLES
from workloads import WORKLOADS

ROUNDS = 5
ROWS = {"S": 8192, "L": 512, "N": 512, "K": 128}


def spectra_job(name):
    compiled = compile_model(WORKLOADS[name]())
    typical = [
        1.3 if key == "planet.radius" else 1e-4 if key.startswith("gases") else 1250
        for key in compiled.parameters.names
    ]
    rows = typical * np.random.default_rng(0).uniform(0.9, 1.1, (ROWS[name], len(typical)))
    centres = np.geomspace(*compiled.wavelengths[[40, -40]], 50)
    model = compiled.binned([lw.Spectrum(centres, None, np.full(50, 0.014), 1e-4)])
    return lambda threads: model.predict(rows, threads)


def retrieval_job(name):
    problem = lw.load_run(EXAMPLES[name])
    return lambda threads: lw.retrieve(problem, lw.Nested(live_points=250), threads=threads)


def seconds(job, threads):
    start = time.perf_counter()
    job(threads)
    return time.perf_counter() - start


def worker(make, name, rounds, barrier):
    job = make(name)
    found = []
    for _ in range(rounds):
        barrier.wait()
        found.append(seconds(job, 1))
        barrier.wait()
    return found


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
@pytest.mark.parametrize("name", [*WORKLOADS, "wasp39b"])
def test_two_threads(name, tables):
    make, rounds = (spectra_job, ROUNDS) if name in WORKLOADS else (retrieval_job, 2)
    job, threaded = make(name), []
    spawn = multiprocessing.get_context("spawn")
    with spawn.Manager() as manager, ProcessPoolExecutor(2, spawn) as pool:
        barrier = manager.Barrier(3, timeout=120)
        workers = [pool.submit(worker, make, name, rounds, barrier) for _ in range(2)]
        for _ in range(rounds):  # the two take turns, so that both meet the same noise
            barrier.wait()
            barrier.wait()
            threaded.append(seconds(job, 2))
        separate = np.sum([1 / np.array(one.result()) for one in workers], axis=0).max()
    tables["Two threads against two processes"].append(
        {
            "job": name,
            "jobs a second, threads": 1 / min(threaded),
            "processes": separate,
            "share": f"{1 / min(threaded) / separate:.0%}",
        }
    )
    assert 1 / min(threaded) > 0.9 * separate
