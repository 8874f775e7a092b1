import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController

import limbwood as lw

PRIORS = {"a": lw.Uniform(-3, 3), "b": lw.Normal(0, 2)}
X = np.linspace(1, 2, 10)


def plain(note=lambda: None):
    def ln_l(values):
        note()
        return -2 * (values["a"] - 1) ** 2 - (values["b"] - values["a"]) ** 2

    return lw.Problem(PRIORS, ln_l, constraints={"low": lambda values: values["b"] < 2})


def line():
    data = lw.Spectrum(X, 0.05, 0.01 + 1e-4 * X, 1e-4, offset=lw.Normal(0, 1e-5))
    return lw.FitProblem(PRIORS, lambda v: 0.01 + 1e-4 * (v["a"] * X + v["b"]), [data])


def assert_same(first, second):
    assert (first.ln_z, first.model_calls) == (second.ln_z, second.model_calls)
    assert first.diagnostics["rejections"] == second.diagnostics["rejections"]
    np.testing.assert_array_equal(first.values, second.values)
    np.testing.assert_array_equal(first.weights, second.weights)


@pytest.mark.parametrize(
    ("make", "method"),
    [
        (plain, lw.Nested(live_points=50)),
        (plain, "forest"),
        (line, lw.Auto(live_points=50)),
        (line, lw.Emulated(live_points=100)),
        (line, "forest"),
    ],
)
def test_each_method_gives_the_local_result(make, method):
    with ThreadPoolExecutor(3) as executor:
        assert_same(lw.retrieve(make(), method, scheduler=executor), lw.retrieve(make(), method))


@pytest.mark.parametrize("method", [lw.Bambi(live_points=100), lw.MultiNest(live_points=50)])
def test_bambi_and_multinest_give_the_local_result(method):
    if method.name == "multinest" and not os.environ.get("MULTINEST_LIB"):
        pytest.skip("set MULTINEST_LIB to test MultiNest")
    with ThreadPoolExecutor(2) as executor:
        spread = lw.retrieve(plain(), method, scheduler=executor)
    alone = lw.retrieve(plain(), method)
    assert spread.ln_z == alone.ln_z
    np.testing.assert_array_equal(spread.values, alone.values)


def test_a_thread_safe_function_gets_one_blas_thread():
    seen = set()

    def ln_l(values):
        if not seen:
            seen.update(pool["num_threads"] for pool in blas.info())
        return -(values["a"] ** 2)

    blas = ThreadpoolController().select(user_api="blas")
    if not blas.info():
        pytest.skip("this BLAS has no threads that can be limited")
    with blas.limit(limits=2):
        method = lw.Nested(live_points=50, max_calls=50)
        lw.retrieve(lw.Problem(PRIORS, ln_l, thread_safe=True), method, threads=2)
    assert seen == {1}


@pytest.mark.parametrize("where", ["local", "dask"])
def test_calls_leave_this_process_and_a_killed_worker_changes_nothing(where, request, tmp_path):
    driver, calls = os.getpid(), []

    def note():
        assert os.getpid() != driver
        calls.append(0)
        if len(calls) == 100 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)

    address = request.getfixturevalue("dask_address") if where == "dask" else None
    method = lw.Nested(live_points=50, max_calls=400)
    spread = lw.retrieve(plain(note), method, workers=2, scheduler=address)
    assert (tmp_path / "killed").exists()
    assert_same(spread, lw.retrieve(plain(), method))


def test_an_error_on_a_worker_names_the_values():
    problem = lw.Problem(PRIORS, lambda values: 1 // int(values["a"] < 0))
    with pytest.raises(ZeroDivisionError, match=r"at a = \d"):
        lw.retrieve(problem, "nested", workers=2)


def test_threads_of_one_worker_do_not_call_a_function_at_once(tmp_path):
    def ln_l(values):
        (tmp_path / "inside").touch(exist_ok=False)
        time.sleep(0.002)
        (tmp_path / "inside").unlink()
        return values["a"]

    with ThreadPoolExecutor(4) as executor, lw.Workers(executor) as workers:
        found = lw.Problem(PRIORS, ln_l).spread(workers).evaluate(np.full((20, 2), 0.75))
    np.testing.assert_array_equal(found.ln_l, np.full(20, 1.5))
