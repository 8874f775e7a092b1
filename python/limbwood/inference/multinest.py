"""MultiNest (Feroz, Hobson & Bridges 2009), through PyMultiNest.

MultiNest keeps state between runs, ignores exceptions, and ends its process on some errors. So it
runs in a child, while the likelihood stays here and answers it through a pipe.
"""

import heapq
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from limbwood.errors import InputError
from limbwood.inference import multinest_worker as worker
from limbwood.inference.assemble import make_result
from limbwood.inference.calls import Calls
from limbwood.inference.method import Method, Progress, Settings
from limbwood.inference.priors import Periodic
from limbwood.inference.problem import Problem
from limbwood.inference.result import Result

_MISSING = (
    "the multinest method needs PyMultiNest and the MultiNest library. Run `pip install "
    "pymultinest` and `conda install -c conda-forge multinest`, or set MULTINEST_LIB to the folder "
    "that holds libmultinest. The nested method needs neither"
)
_LN_ZERO = -1e100  # MultiNest leaves points at or below this out of the prior
_SEEDS = 31_328
_MOST_DIMENSIONS = 200
_MOST_DRAWS_PER_LIVE_POINT = 1000
_MOST_PLATEAU_BIAS = 0.1  # in ln Z; one plateau under 40% of the live points gives about this
_MOST_RISE = 10  # in ln L, with one more for each parameter
_CALLS_PER_REPORT = 200


class MultiNest(Method):
    """The options of MultiNest, which runs on one thread.

    Parameters
    ----------
    tolerance
        Stop when the live points could add less than this to ln Z.
    efficiency
        Lower values enlarge the bounding ellipsoids: more calls, and less bias in ln Z.
    """

    name: Literal["multinest"] = "multinest"
    live_points: int = Field(default=1000, ge=50, le=100_000)
    tolerance: float = Field(default=0.5, gt=0, le=1)
    efficiency: float = Field(default=0.3, gt=0, le=1)

    def run(self, problem: Problem, settings: Settings) -> Result:
        if not 1 <= problem.dimensions <= min(_MOST_DIMENSIONS, self.live_points // 2):
            raise InputError(
                f"multinest takes 1 to {_MOST_DIMENSIONS} free parameters, and at least two live "
                f"points for each; this problem has {problem.dimensions}"
            )
        began = time.perf_counter()
        likelihood = _Likelihood(problem, settings, self.live_points)
        rows, ln_z = _run_child(self._options(problem, settings), likelihood)
        weights, ln_l, calls = rows[:, 0], -rows[:, 1] / 2, likelihood.calls
        # MultiNest's own error is NaN or far out where ln L is large.
        information = max(0.0, np.average(ln_l - ln_z, weights=weights))
        # MultiNest renormalises the prior over whatever it leaves out. That is right for rejected
        # models, but points of zero likelihood lie inside the prior.
        share = self.live_points / calls.prior_valid
        failures = []
        if likelihood.plateau_bias() > _MOST_PLATEAU_BIAS:
            failures.append(
                "not converged: the likelihood has a plateau, which biases MultiNest; "
                "use the nested method"
            )
        if _rise_beyond(calls, rows[:, 2:], weights, ln_l) > _MOST_RISE + problem.dimensions:
            failures.append(
                "not converged: ln L still rises steeply beyond MultiNest's best point; lower "
                "efficiency, or use the nested method"
            )
        return make_result(
            problem,
            settings,
            method=self.name,
            values=problem.transform(rows[:, 2:]),
            weights=weights,
            ln_l=ln_l,
            converged=not failures,
            model_calls=calls.count,
            seconds=time.perf_counter() - began,
            ln_z=ln_z + math.log(share),
            ln_z_error=math.sqrt((information + 1 - share) / self.live_points),
            warnings=failures,
            diagnostics=calls.diagnostics(),
        )

    def _options(self, problem: Problem, settings: Settings) -> dict[str, Any]:
        return {
            "n_dims": problem.dimensions,
            "wrapped_params": [isinstance(prior, Periodic) for prior in problem.priors.values()],
            "n_live_points": self.live_points,
            "evidence_tolerance": self.tolerance,
            "sampling_efficiency": self.efficiency,
            "importance_nested_sampling": False,
            "multimodal": False,
            "n_iter_before_update": 1_000_000,
            "log_zero": _LN_ZERO,
            "seed": settings.seed % _SEEDS,
            "resume": False,
            "use_MPI": False,
        }


class _Likelihood:
    """ln L of one point of the unit cube, which follows MultiNest's live set from its answers.

    MultiNest's first calls are draws from the prior.
    """

    def __init__(self, problem: Problem, settings: Settings, live_points: int) -> None:
        self.calls, self.settings, self.live_points = Calls(problem, 1), settings, live_points
        self.live: list[float] = []  # a heap
        self.dead: Counter[float] = Counter()

    def __call__(self, unit: np.ndarray) -> float:
        calls, filling = self.calls, len(self.live) < self.live_points
        ln_l = max(float(calls.evaluate(unit, from_prior=filling).ln_l[0]), _LN_ZERO)
        if filling and ln_l > _LN_ZERO:
            heapq.heappush(self.live, ln_l)
        elif filling and calls.count > _MOST_DRAWS_PER_LIVE_POINT * (len(self.live) + 20):
            raise calls.empty_prior(len(self.live))
        elif not filling and ln_l > self.live[0]:
            self.dead[heapq.heapreplace(self.live, ln_l)] += 1
        if calls.count % _CALLS_PER_REPORT == 0:
            self.settings.progress(Progress(None, calls.count, f"{calls.count:,} calls"))
        return ln_l

    def plateau_bias(self) -> float:
        """How far ties raise ln X: a plateau with a share f leaves 1 − f, not MultiNest's e^−f."""
        ties = np.array([count for count in self.dead.values() if count > 1])
        shares = ties / (self.live_points + 1)
        return float(np.sum(-np.log1p(-shares) - shares))


def _rise_beyond(calls: Calls, unit: np.ndarray, weights: np.ndarray, ln_l: np.ndarray) -> float:
    """The gain in ln L past the best point, where MultiNest's ellipsoids may have cut a slope."""
    best = unit[np.argmax(ln_l)]
    ray = best + np.outer(2.0 ** np.arange(12), best - np.average(unit, axis=0, weights=weights))
    ray = ray[((ray > 0) & (ray < 1)).all(axis=1)]
    return calls.evaluate(ray, from_prior=False).ln_l.max() - ln_l.max() if len(ray) else 0.0


def library_environment() -> dict[str, str]:
    """This process's environment, with MultiNest's folder on the library path if it is found."""
    environment = dict(os.environ)
    prefixes = [prefix for prefix in (environment.get("CONDA_PREFIX"), sys.prefix) if prefix]
    folders = [environment.get("MULTINEST_LIB"), *(f"{prefix}/lib" for prefix in prefixes)]
    for folder in filter(None, folders):
        if any(Path(folder).glob("libmultinest.*")):
            key = "DYLD_LIBRARY_PATH" if sys.platform == "darwin" else "LD_LIBRARY_PATH"
            paths = environment.get(key), str(Path(folder).resolve())
            environment[key] = os.pathsep.join(filter(None, paths))
            break
    return environment


def _run_child(
    options: dict[str, Any], likelihood: Callable[[np.ndarray], float]
) -> tuple[np.ndarray, float]:
    """MultiNest's rows of (weight, −2 ln L, unit cube), and its ln Z."""
    if find_spec("pymultinest") is None:
        raise InputError(_MISSING)
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        questions, child_questions = os.pipe()
        child_answers, answers = os.pipe()
        ends = child_answers, child_questions
        with os.fdopen(questions, "rb") as asked, os.fdopen(answers, "wb", buffering=0) as told:
            try:
                child = subprocess.Popen(
                    [sys.executable, "-P", worker.__file__, *map(str, ends), json.dumps(options)],
                    cwd=folder,
                    env=library_environment(),
                    pass_fds=ends,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,  # Ctrl-C is ours to handle
                )
            finally:
                for end in ends:
                    os.close(end)
            try:
                while point := asked.read(8 * options["n_dims"]):
                    told.write(np.float64(likelihood(np.frombuffer(point))).tobytes())
                child.wait()
            finally:
                child.kill()
                child.wait()
        if child.returncode == worker.NO_LIBRARY:
            raise InputError(_MISSING)
        output = Path(folder, worker.OUTPUT)
        if child.returncode or not output.exists():
            log.seek(0)
            said = log.read().decode(errors="replace")[-2000:]
            raise RuntimeError(f"MultiNest stopped with status {child.returncode}:\n{said}")
        with np.load(output) as found:
            return found["rows"], float(found["ln_z"])
