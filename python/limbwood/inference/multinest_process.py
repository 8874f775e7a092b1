"""MultiNest in a child process.

MultiNest keeps state between runs, ignores exceptions, and ends its process on some errors. So it
runs in a child, while the likelihood stays here and answers it through a pipe.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from limbwood.errors import InputError
from limbwood.inference import multinest_worker as worker

_LIBRARY = "libmultinest.dylib" if sys.platform == "darwin" else "libmultinest.so"
_MISSING = (
    "the multinest method needs the MultiNest library. Run `conda install -c conda-forge "
    "multinest`, or set MULTINEST_LIB to the folder that holds libmultinest. The nested method "
    "needs nothing"
)


def library_environment() -> dict[str, str]:
    """This process's environment, with MultiNest's folder on the library path if it is found."""
    environment = dict(os.environ)
    prefixes = [prefix for prefix in (environment.get("CONDA_PREFIX"), sys.prefix) if prefix]
    folders = [environment.get("MULTINEST_LIB"), *(f"{prefix}/lib" for prefix in prefixes)]
    for folder in filter(None, folders):
        if Path(folder, _LIBRARY).exists():
            key = "DYLD_LIBRARY_PATH" if sys.platform == "darwin" else "LD_LIBRARY_PATH"
            paths = environment.get(key), str(Path(folder).resolve())
            environment[key] = os.pathsep.join(filter(None, paths))
            break
    return environment


@dataclass
class Child:
    """A MultiNest run under way."""

    process: subprocess.Popen[bytes]
    asked: IO[bytes]
    told: IO[bytes]
    log: IO[bytes]
    folder: str
    dimensions: int

    def question(self) -> np.ndarray | None:
        """The point [1, dimensions] of the unit cube whose ln L it wants, or None at its end."""
        rows = self._read(1)
        return rows if len(rows) else None

    def answer(self, ln_l: float) -> None:
        self.told.write(worker.REPLY.pack(ln_l, 0))

    def peek(self, count: int) -> np.ndarray:
        """The points that it would ask for next, if it had to refuse this one and each of them."""
        self.told.write(worker.REPLY.pack(0, count))
        return self._read(count)

    def output(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        """Its points of the unit cube, their ln L and weights, and ln Z."""
        status, output = self.process.wait(), Path(self.folder, worker.OUTPUT)
        if status == worker.NO_LIBRARY:
            raise InputError(_MISSING)
        if status or not output.exists():
            self.log.seek(0)
            said = self.log.read().decode(errors="replace")[-2000:]
            raise RuntimeError(f"MultiNest stopped with status {status}:\n{said}")
        found = np.fromfile(output)
        *unit, ln_l, weights = found[1:].reshape(self.dimensions + 2, -1)
        return np.column_stack(unit), ln_l, weights / weights.sum(), float(found[0])

    def _read(self, rows: int) -> np.ndarray:
        return np.frombuffer(self.asked.read(8 * self.dimensions * rows)).reshape(
            -1, self.dimensions
        )


@contextmanager
def started(**options: Any) -> Iterator[Child]:
    """Run MultiNest with the options of the worker's `sample`, until the block ends."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        questions, child_questions = os.pipe()
        child_answers, answers = os.pipe()
        ends = child_answers, child_questions
        arguments = *map(str, ends), _LIBRARY, json.dumps(options)
        with os.fdopen(questions, "rb") as asked, os.fdopen(answers, "wb", buffering=0) as told:
            try:
                process = subprocess.Popen(
                    [sys.executable, "-P", "-S", worker.__file__, *arguments],
                    cwd=folder,
                    # It forks, so it must have one thread.
                    env=library_environment()
                    | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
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
                yield Child(process, asked, told, log, folder, len(options["periodic"]))
            finally:
                process.kill()
                process.wait()


def require_multinest() -> None:
    """Refuse now, before any dear calls, if MultiNest cannot start."""
    with started(periodic=[False], live_points=50, tolerance=1, efficiency=1, seed=0) as child:
        if child.question() is None:
            child.output()
