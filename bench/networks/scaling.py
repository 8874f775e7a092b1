"""How training scales with threads and rows, and its peak memory.

python bench/networks/scaling.py threads|rows|memory
"""

import argparse
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from datasets import friedman, spectra

import limbwood as lw

ONE = {"members": 1, "error_bars": "none", "patience": 1000}


def seconds(data, threads, **keys):
    start = time.perf_counter()
    lw.train_network(data.x, data.y, lw.NetworkOptions(**keys), threads=threads)
    return time.perf_counter() - start


def threads():
    cases = {
        "Friedman-1, the default ensemble": (friedman(), {"steps": 20}),
        "Friedman-1, one network's Hessian-free steps": (
            friedman(),
            {**ONE, "epochs": 0, "steps": 30},
        ),
        "spectra, one network's Hessian-free steps": (spectra(), {**ONE, "epochs": 0, "steps": 5}),
        "100,000 rows, one network's quick start": (
            friedman(100_000),
            {**ONE, "epochs": 3, "steps": 0},
        ),
    }
    for name, (data, keys) in cases.items():
        one, two = np.min([[seconds(data, n, **keys) for n in (1, 2)] for _ in range(3)], axis=0)
        print(f"{name:46}{one:6.2f} s on one thread, {one / two:.2f}x on two", flush=True)


def rows():
    seconds(friedman(100), 1, epochs=1, steps=0)  # imports
    for count in (10_000, 30_000, 100_000, 1_000_000):
        data, keys = friedman(count), {**ONE, "layers": (64, 64), "batch": 384}
        keys |= {"learn_alpha": False, "learn_sigma": False}
        runs = ({"epochs": 1, "steps": 0}, {"epochs": 3, "steps": 0}, {"epochs": 3, "steps": 2})
        a, b, c = (seconds(data, 1, **keys, **run) for run in runs)
        epoch, step = (1e6 * t / 2 / count for t in (b - a, c - b))
        print(f"{count:9} rows: µs per row {epoch:.2f} an epoch, {step:.2f} a Hessian-free step")


def memory():
    """A million rows of 15 inputs, through the command line, from a CSV file."""
    data = friedman(1_000_000)
    with TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        spare = np.random.default_rng(1).random((len(data.x), 10))
        np.savetxt(path, np.column_stack([data.x, spare, data.y]), "%.8g", delimiter=",")
        options = f"--target -1 --epochs 2 --steps 2 --threads 1 --out {folder}/rows.net"
        command = [sys.executable, "-m", "limbwood", "net", "train", path, *options.split()]
        assert subprocess.run(command).returncode == 3  # stopped early on purpose
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(f"Peak memory: {peak * 1024 / 1e9:.2f} GB")


if __name__ == "__main__":
    commands = {command.__name__: command for command in (threads, rows, memory)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("measure", choices=commands)
    commands[parser.parse_args().measure]()
