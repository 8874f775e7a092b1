"""Depths beside TauREx's on identical tables.

Both have 1,000 layers and ten table pressures a decade, so that neither's discretisation shows.
The correlated-k case has one gas, because TauREx does not assume random overlap.
"""

import numpy as np
import pytest

from drivers import LIMBWOOD, TAUREX
from workloads import State, synthetic

pytestmark = pytest.mark.skipif(not TAUREX.installed, reason="TauREx is not installed")

CASES = {
    "one gas": {"gases": 1, "size": 128, "microns": (1.1, 1.7)},
    "eight gases, deck": {"gases": 8, "size": 128, "cloud": True},
    "eight gases, deck, profile": {"gases": 8, "size": 128, "cloud": True, "isothermal": False},
    "correlated-k": {"gases": 1, "size": 32, "correlated_k": True},
}


@pytest.mark.parametrize("case", CASES)
def test_depths_agree_with_taurex(case, tables, tmp_path):
    work = synthetic(**CASES[case], nodes_per_decade=10, layers=1000)
    ours, theirs = (1e6 * code.build(work, tmp_path)(State()) for code in (LIMBWOOD, TAUREX))
    worst = np.max(abs(ours - theirs))
    tables["Depths less TauREx's, ppm"].append(
        {"case": case, "mean": np.mean(ours - theirs), "worst": worst, "range": np.ptp(theirs)}
    )
    assert worst < 3
