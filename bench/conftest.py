"""Fair conditions for timing, and the tables printed at the end of a run."""

import ctypes
import os
import platform
from collections import defaultdict

import pytest

_TABLES = pytest.StashKey[dict]()
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def pytest_configure(config):
    config.stash[_TABLES] = defaultdict(list)
    config.addinivalue_line("filterwarnings", "ignore")  # recording them would slow the peers
    for name in ("OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"):
        os.environ[name] = "1"
    os.environ["JAX_PLATFORMS"] = "cpu"
    if platform.libc_ver()[0] == "glibc":
        # Keeping freed memory spares NumPy-based peers a page fault for each large temporary.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


@pytest.fixture
def one_core():
    """Pin this thread, and the threads and processes that it starts, to one core."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(allowed)})
    yield
    os.sched_setaffinity(0, allowed)


@pytest.fixture(scope="session")
def tables(pytestconfig):
    """Rows by title, each row a dict from column to value, to print at the end."""
    return pytestconfig.stash[_TABLES]


def pytest_terminal_summary(terminalreporter, config):
    for title, rows in config.stash[_TABLES].items():
        terminalreporter.section(title)
        lines = [list(rows[0]), *([_cell(value) for value in row.values()] for row in rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            terminalreporter.write_line("  ".join(map(str.rjust, line, widths)))


def _cell(value):
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return str(value)
