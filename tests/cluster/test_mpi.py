import pytest

SCRIPT = """
import os, time
from functools import partial
import limbwood as lw
from limbwood.executors import mpi

def rank(turn, item):
    from mpi4py import MPI
    from limbwood._native import core
    open(f"{turn}-{MPI.COMM_WORLD.rank}", "w").close()
    while not all(os.path.exists(f"{turn}-{one}") for one in "01"):  # so that each takes a job
        time.sleep(0.01)
    return MPI.COMM_WORLD.rank, core.available_threads(), item**2

for turn in range(2):
    with lw.Workers("mpi") as workers:
        assert workers.count == 2
        found = dict(workers.map(partial(rank, turn), range(4), ordered=True))
        ranks, threads, squares = zip(*found.values())
        assert (set(ranks), squares) == ({0, 1}, (0, 1, 4, 9))
        assert max(threads) <= max(1, os.cpu_count() // 2)
with mpi.together(lambda ranks: ranks.gather("abc"[ranks.rank])) as ranks:
    print(ranks.gather("a"))
"""


@pytest.mark.parametrize("launcher", [(), ("-m", "mpi4py.futures")])
def test_only_rank_0_goes_on_with_the_script(mpiexec, launcher, tmp_path):
    done = mpiexec(2, *launcher, "-c", SCRIPT, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr) == (0, "['a', 'b']\n", "")


def test_one_rank_speaks_for_a_command_and_its_status_is_kept(mpiexec, tmp_path):
    done = mpiexec(2, "-m", "limbwood", "inspect", "absent.csv", cwd=tmp_path)
    assert done.returncode == 2
    assert done.stderr.count("limbwood: ") == 1


TRAINING = """
import sys
import numpy as np
import limbwood as lw
from limbwood.network import ranks, training

x = np.random.default_rng(0).normal(size=(6000, 5))
y = np.sin(x[:, :2] * x[:, 2:4])
options = lw.NetworkOptions(layers=(40, 40), members=2, epochs=2, batch=2400, steps=5)

def train(targets=y, **more):
    return lw.train_network(x, targets, options, seed=3, **more)

def interrupt(fraction, status):
    if status.startswith("step 4"):
        raise KeyboardInterrupt

exchanges, gather = [], ranks._Link._gather
ranks._Link._gather = lambda *given: exchanges.append(gather(*given))
training._SLICE_SECONDS = 0
try:
    train(np.where(y > 0.5, np.inf, y), scheduler="mpi")
except lw.InputError:
    print("refused")
try:
    train(scheduler="mpi", checkpoint="saved", progress=interrupt)
except KeyboardInterrupt:
    print("interrupted")
shared, alone = train(scheduler="mpi", checkpoint="saved"), train()
assert len(exchanges) > 50
assert shared.history == alone.history
np.testing.assert_array_equal(shared.predict(x), alone.predict(x))
np.testing.assert_array_equal(shared.error_bars(x[:50]), alone.error_bars(x[:50]))
"""


def test_ranks_train_the_same_network_through_errors_and_a_resume(mpiexec, tmp_path):
    done = mpiexec(2, "-c", TRAINING, cwd=tmp_path)
    assert (done.returncode, done.stdout.split(), done.stderr) == (
        0,
        ["refused", "interrupted"],
        "",
    )


def test_ranks_with_different_commands_each_run_their_own(mpiexec, tmp_path):
    script = (
        "import os; from limbwood.cli.main import main\n"
        "main(['inspect', os.environ.get('PMI_RANK') or os.environ['PMIX_RANK']])"
    )
    assert mpiexec(2, "-c", script, cwd=tmp_path).stderr.count("limbwood: ") == 2


def test_ranks_without_mpi4py_each_run_their_own(mpiexec, tmp_path):
    script = (
        "import sys; sys.modules['mpi4py'] = None\n"
        "from limbwood.cli.main import main; main(['--version'])"
    )
    done = mpiexec(2, "-c", script, cwd=tmp_path)
    assert (done.returncode, done.stdout.count("limbwood ")) == (0, 2)
    assert done.stderr.count("each rank works on its own") == 1


@pytest.mark.parametrize(("ranks", "setting"), [("0", ""), ("01", "1")])
def test_a_ranks_child_starts_mpi_only_if_asked(mpiexec, monkeypatch, ranks, setting):
    """Alone, it would wait for ever for the other rank."""
    monkeypatch.setenv("LIMBWOOD_MPI", setting)
    script = (
        "import os, subprocess, sys\n"
        f"if (os.environ.get('PMI_RANK') or os.environ['PMIX_RANK']) in {ranks!r}:\n"
        "    subprocess.run([sys.executable, '-m', 'limbwood', '--version'], close_fds=False)"
    )
    done = mpiexec(2, "-c", script)
    assert (done.returncode, done.stdout.count("limbwood ")) == (0, 1)


def test_ctrl_c_ends_ranks_that_are_still_at_work(mpiexec):
    script = (
        "import signal, time, limbwood as lw\n"
        "with lw.Workers('mpi') as workers:\n"
        "    for _ in workers.map(time.sleep, [1000, 0]):\n"
        "        signal.raise_signal(signal.SIGINT)"
    )
    assert mpiexec(2, "-c", script).returncode != 0
