import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import limbwood as lw
from limbwood.executors import Parcel, WorkerDied


@pytest.fixture(scope="module")
def local():
    with lw.Workers(workers=2, threads=2) as workers:
        yield workers


@pytest.fixture(params=["local", "dask", "own"])
def workers(request):
    if request.param == "local":
        yield request.getfixturevalue("local")
    elif request.param == "dask":
        with lw.Workers(request.getfixturevalue("dask_address")) as workers:
            yield workers
    else:
        with ThreadPoolExecutor(2) as executor, lw.Workers(executor) as workers:
            yield workers


def test_results_errors_and_order(workers, tmp_path):
    def slow_first(item):
        (tmp_path / str(item)).touch()
        while item == 0 and not (tmp_path / "2").exists():  # by then, 1 has been handed back
            time.sleep(0.01)
        return 1 / (item - 3)

    assert workers.count == 2
    found = list(workers.map(slow_first, iter(range(20)), ordered=True, keep_going=True))
    assert isinstance(found.pop(3)[1], ZeroDivisionError)
    assert found == [(i, 1 / (i - 3)) for i in range(20) if i != 3]
    with pytest.raises(ZeroDivisionError):
        list(workers.map(slow_first, range(20)))
    assert list(workers.map(slow_first, [])) == []


def test_each_worker_unpacks_a_parcel_once(workers, tmp_path):
    log = tmp_path / "log"

    def arrive():
        with log.open("a") as file:
            print(os.getpid(), threading.get_ident(), file=file)
        return abs

    parcel = Parcel(type("Heavy", (), {"__reduce__": lambda _: (arrive, ())})())
    for _ in range(5):
        assert dict(workers.map(parcel, range(0, -10, -1))) == {i: i for i in range(10)}
    arrivals = log.read_text().splitlines()
    assert len(arrivals) == len(set(arrivals)) <= 2
    assert parcel.times_sent < 15  # of 50 jobs; an executor may pick the same worker twice


def test_a_job_has_one_core_for_the_core_and_for_blas(workers):
    def threads(_):
        import scipy.linalg  # noqa: F401
        import threadpoolctl

        from limbwood._native import core

        return {core.available_threads()} | {
            pool["num_threads"] for pool in threadpoolctl.threadpool_info()
        }

    assert dict(workers.map(threads, range(2))) == {0: {1}, 1: {1}}


@pytest.mark.parametrize("workers", ["local", "dask"], indirect=True)
def test_a_killed_worker_costs_only_its_own_job(workers, tmp_path):
    def job(item):
        with (tmp_path / str(item)).open("a") as file:
            first = file.tell() == 0
            file.write("x")
        if item == 3 and first:
            os.kill(os.getpid(), signal.SIGKILL)
        return item**2

    assert dict(workers.map(job, range(8))) == {i: i**2 for i in range(8)}
    assert [len((tmp_path / str(i)).read_text()) for i in range(8)] == [1, 1, 1, 2, 1, 1, 1, 1]


def test_a_job_that_always_crashes_does_not_stop_the_rest(local):
    found = dict(local.map(lambda item: item or os._exit(1), range(4), keep_going=True))
    assert isinstance(found.pop(0), WorkerDied)
    assert found == {1: 1, 2: 2, 3: 3}


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGINT])
def test_a_script_needs_no_guard_and_its_workers_end_with_it(tmp_path, wait_until, sent):
    (tmp_path / "script.py").write_text(
        "import os, time, limbwood as lw\n"
        "def job(item):\n"
        "    open(f'{os.getpid()}.pid', 'w').close()\n"
        "    time.sleep(1000)\n"
        "with lw.Workers(workers=2) as workers:\n"
        "    list(workers.map(job, range(4)))\n"
    )
    with subprocess.Popen([sys.executable, "script.py"], cwd=tmp_path) as driver:
        wait_until(lambda: len(list(tmp_path.glob("*.pid"))) == 2)
        children = [psutil.Process(int(path.stem)) for path in tmp_path.glob("*.pid")]
        driver.send_signal(sent)

    def gone(child):
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert wait_until(lambda: all(map(gone, children)))


def test_an_exception_that_cannot_be_unpickled_keeps_its_message(local):
    class Fussy(Exception):
        def __init__(self, first, second):
            super().__init__(f"{first} and {second}")

    def job(item):
        raise Fussy(item, 2)

    with pytest.raises(RuntimeError, match="Fussy: 1 and 2"):
        list(local.map(job, [1]))


def test_a_scheduler_that_does_not_answer(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("limbwood.executors.dask._CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(lw.InputError, match="no Dask scheduler answers"):
            lw.Workers(f"tcp://127.0.0.1:{deaf.getsockname()[1]}")


def test_one_worker_is_this_process():
    with lw.Workers(threads=1) as workers:
        assert list(workers.map(lambda _: os.getpid(), [0])) == [(0, os.getpid())]


def test_bad_input(local):
    for arguments, message in [
        ({"workers": 0}, "whole number"),
        ({"workers": 5000}, "1 to 1,024"),
        ({"scheduler": "slurm"}, "tcp://host:8786"),
        ({"scheduler": "absent.json"}, "scheduler-file"),
        ({"scheduler": 4}, "Executor"),
    ]:
        with pytest.raises(lw.InputError, match=message):
            lw.Workers(**arguments)
    lock = threading.Lock()
    with pytest.raises(lw.InputError, match=r"cannot be copied.*lock"):
        list(local.map(lambda _: lock, [0]))
