"""MultiNest (Feroz, Hobson & Bridges 2009), through PyMultiNest.

MultiNest keeps state between runs, ignores exceptions, and ends its process on some errors. So it
runs in a child, while the likelihood stays here and answers it through a pipe.
"""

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
_MOST_TIED = 0.4  # a plateau under this share of the live points moves ln Z by about 0.1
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
        rows, (ln_z, ln_z_error) = _run_child(self._options(problem, settings), likelihood)
        # MultiNest renormalises the prior over whatever it leaves out. That is right for rejected
        # models, but points of zero likelihood lie inside the prior.
        share = self.live_points / likelihood.valid_draws
        share_error = math.sqrt((1 - share) / self.live_points)
        failures = []
        if likelihood.tied_share() > _MOST_TIED:
            failures.append(
                "not converged: the likelihood has a plateau, which biases MultiNest; "
                "use the nested method"
            )
        return make_result(
            problem,
            settings,
            method=self.name,
            values=problem.transform(rows[:, 2:]),
            weights=rows[:, 0],
            ln_l=-rows[:, 1] / 2,
            converged=not failures,
            model_calls=likelihood.calls,
            seconds=time.perf_counter() - began,
            ln_z=ln_z + math.log(share),
            ln_z_error=math.hypot(np.nan_to_num(ln_z_error), share_error),
            warnings=failures,
            diagnostics={"valid_fraction": likelihood.valid_draws / likelihood.prior_draws},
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
    """ln L of one point of the unit cube. MultiNest's first calls are draws from the prior."""

    def __init__(self, problem: Problem, settings: Settings, live_points: int) -> None:
        self.problem, self.settings, self.live_points = problem, settings, live_points
        self.calls = self.prior_draws = self.valid_draws = 0
        self.first_live: list[float] = []
        self.best = _LN_ZERO

    def __call__(self, unit: np.ndarray) -> float:
        found = self.problem.evaluate(unit, threads=1)
        ln_l = max(float(found.ln_l[0]), _LN_ZERO)
        self.calls, self.best = self.calls + 1, max(self.best, ln_l)
        if len(self.first_live) < self.live_points:
            self._count_prior_draw(ln_l, rejected=bool(found.rejections[0]))
        if self.calls % _CALLS_PER_REPORT == 0:
            self.settings.progress(Progress(None, self.calls, f"{self.calls:,} calls"))
        return ln_l

    def tied_share(self) -> float:
        """The largest share of the first live points on one plateau below the peak."""
        ties = Counter(ln_l for ln_l in self.first_live if ln_l < self.best)
        return max(ties.values(), default=0) / self.live_points

    def _count_prior_draw(self, ln_l: float, *, rejected: bool) -> None:
        self.prior_draws += 1
        self.valid_draws += not rejected
        if ln_l > _LN_ZERO:
            self.first_live.append(ln_l)
        if self.prior_draws > _MOST_DRAWS_PER_LIVE_POINT * (len(self.first_live) + 20):
            raise InputError(
                f"only {len(self.first_live)} of {self.prior_draws} draws from the priors have a "
                "likelihood above zero; narrow the priors to where the model holds"
            )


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
) -> tuple[np.ndarray, np.ndarray]:
    """MultiNest's rows of (weight, −2 ln L, unit cube), and its ln Z and error."""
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
            return found["rows"], found["ln_z"]
