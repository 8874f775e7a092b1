"""Sampling HD 209458b on one core, beside the fastest peer under PyMultiNest.

The peer gets the same tables, wavelengths, binning, priors and likelihood. Set
LIMBWOOD_TEST_DATA to the third-party test data, and put MultiNest on LD_LIBRARY_PATH.
"""

import os
import tempfile
import time
import timeit
from functools import partial

import numpy as np
import pytest
from scipy.constants import Boltzmann, atomic_mass

import hd209458b as case
import limbwood as lw
import workloads as w
from drivers import PEERS

FOLDER = os.environ.get("LIMBWOOD_TEST_DATA")
pytestmark = pytest.mark.skipif(not FOLDER, reason="LIMBWOOD_TEST_DATA is not set")

GM, RADIUS = 0.69 * w.GM_JUPITER, 1.41 * w.R_JUPITER


def same_job(compiled):
    """The workload that holds a compiled model's tables, on its wavelengths."""

    def values(name):
        table = lw.load_table(name)
        columns = np.searchsorted(table.upper_edges, compiled.wavelengths[::-1])
        return table.values[..., columns].astype(float)

    water = lw.load_table("H2O")
    return w.Workload(
        wavenumbers=1e4 / compiled.wavelengths[::-1],
        pressures=water.pressures * 1e5 * np.r_[0.999, np.ones(len(water.pressures) - 2), 1.001],
        temperatures=water.temperatures,
        gases={"H2O": values("H2O")},
        pairs={pair: values(pair) / w.LOSCHMIDT**2 for pair in w.PAIRS},
        gm=GM,
        star_radius=1.16 * w.R_SUN,
    )


def peer_state(temperature, log_pressure, log_water):
    """Most peers take the radius at the model's bottom, which hydrostatic balance gives."""
    mass = atomic_mass * w.mean_molar_mass(w.State(0, 10**log_water).composition(["H2O"]))
    e_folds = np.log(w.P_BOTTOM / (1e5 * 10**log_pressure))
    bottom = 1 / (1 / RADIUS + Boltzmann * temperature / (GM * mass) * e_folds)
    return w.State(temperature, 10**log_water, bottom)


def fastest_peer(work, folders):
    """The installed peer whose model is quickest on this job, and that model."""
    typical = peer_state(1100, -4, -5.8)
    timed = []
    for code in PEERS:
        if code.installed and "S" in code.workloads:
            forward = code.build(work, folders.mktemp("peer"))
            timed.append((min(timeit.repeat(partial(forward, typical), number=1, repeat=30)), code))
    if not timed:
        pytest.skip("no peer is installed")
    _, code = min(timed, key=lambda entry: entry[0])
    return code, code.build(work, folders.mktemp("peer"))


def run_multinest(forward, matrix, data):
    """Seconds, model calls, effective samples and the estimate, at its quickest usual settings."""
    import pymultinest

    calls, norm = 0, np.log(2 * np.pi * data.depth_error**2).sum()

    def prior(cube, *_):
        for i, (low, high) in enumerate(case.BOX):
            cube[i] = low + (high - low) * cube[i]

    def ln_l(cube, *_):
        nonlocal calls
        calls += 1
        residuals = (data.depth - matrix @ forward(peer_state(*cube[:3]))) / data.depth_error
        return -0.5 * (residuals @ residuals + norm)

    with tempfile.TemporaryDirectory() as folder:  # MultiNest needs a short path
        start = time.perf_counter()
        pymultinest.run(
            ln_l, prior, 3, n_live_points=1000, sampling_efficiency=0.8, evidence_tolerance=0.5,
            importance_nested_sampling=False, multimodal=False, n_iter_before_update=10**6,
            outputfiles_basename=f"{folder}/", resume=False, seed=1, init_MPI=False,
        )  # fmt: skip
        seconds = time.perf_counter() - start
        output = pymultinest.Analyzer(3, f"{folder}/", verbose=False)
        points, ln_z = output.get_data(), output.get_mode_stats()["global evidence"]
    weights = points[:, 0] / points[:, 0].sum()
    quantiles = np.quantile(points[:, 2:], case.LEVELS, 0, weights=weights, method="inverted_cdf")
    return seconds, calls, 1 / np.sum(weights**2), case.Estimate(quantiles.T, ln_z)


def test_sampling_hd209458b(one_core, tables, tmp_path_factory):
    data = case.read(FOLDER)
    compiled = case.model().forward([data])
    code, forward = fastest_peer(same_job(compiled), tmp_path_factory)
    matrix = np.ascontiguousarray(compiled.matrix.toarray()[:, ::-1])
    runs = {f"{code.label} under PyMultiNest": run_multinest(forward, matrix, data)}
    for method in ("nested", "forest"):
        result = lw.retrieve(case.problem(data), method, seed=1, threads=1)
        assert result.converged
        runs[method] = result.seconds, result.model_calls, result.ess, case.Estimate.of(result)

    peer_seconds, *_, peer_estimate = next(iter(runs.values()))
    for name, (seconds, calls, ess, estimate) in runs.items():
        tables[f"Sampling HD 209458b on one core, {matrix.shape[1]} wavelengths"].append(
            {
                "code": name,
                "seconds": seconds,
                "times faster": peer_seconds / seconds,
                "model calls": calls,
                "effective samples": ess,
                "T | log P | log H2O | ln Z": estimate,
            }
        )
        assert abs(estimate.shifts(peer_estimate)).max() < 0.5  # the same problem was solved
