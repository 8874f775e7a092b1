"""A script that runs MultiNest in the current folder, asking its parent for each likelihood.

Arguments: the pipe to read, the pipe to write, the library's name, and `sample`'s options as JSON.
It imports only the standard library, so that it starts in milliseconds.
"""

import ctypes
import json
import os
import struct
import sys
from collections.abc import Callable
from ctypes import CFUNCTYPE, c_bool, c_double, c_int, c_void_p
from pathlib import Path

NO_LIBRARY = 90  # an exit status
OUTPUT = "found"  # doubles: ln Z, then columns of the unit cube, ln L and weights
REPLY = struct.Struct("dq")  # ln L and 0, or else the number of points to look ahead
LN_ZERO = -1e100  # MultiNest leaves points at or below this out of the prior


def asker(answers: int, questions: int) -> Callable[[int, int], float]:
    """MultiNest's likelihood, of a point's address and length."""
    ahead = 0  # in a fork: the points that it has still to report

    def ask(cube: int, dimensions: int) -> float:
        """A fork refuses every point, and so finds the next ones without disturbing the run."""
        nonlocal ahead
        try:
            os.write(questions, ctypes.string_at(cube, 8 * dimensions))
            if ahead == 1:
                os._exit(0)
            ahead = max(ahead - 1, 0)
            while not ahead:
                ln_l, count = REPLY.unpack(os.read(answers, REPLY.size))
                if not count:
                    return ln_l
                if not (fork := os.fork()):
                    ahead = count
                elif os.waitpid(fork, 0)[1]:
                    os._exit(1)
            return LN_ZERO
        except (OSError, struct.error):
            os._exit(1)  # the parent has gone, and MultiNest would ignore an exception

    return ask


def sample(
    library: ctypes.CDLL,
    ln_l: Callable[[int, int], float],
    *,
    periodic: list[bool],
    live_points: int,
    tolerance: float,
    efficiency: float,
    seed: int,
) -> bytes:
    """The content of OUTPUT."""
    dimensions = len(periodic)
    dumps: list[bytes] = []

    @CFUNCTYPE(None, *[c_int] * 3, *[c_void_p] * 3, *[c_double] * 2)
    def dump(
        rows: int, _live: int, _size: int, _points: int, posterior: int, _moments: int,
        _best: float, ln_z: float,
    ) -> None:  # fmt: skip
        table = ctypes.string_at(posterior, 8 * rows * (dimensions + 2))
        dumps[:] = [struct.pack("d", ln_z) + table]

    off = c_bool(False)
    library.run(
        *[off] * 3,  # importance sampling, mode separation, constant efficiency
        live_points,
        c_double(tolerance),
        c_double(efficiency),
        *[dimensions] * 3,  # and the parameters, and those that are clustered
        100,  # the most modes
        1_000_000,  # iterations between dumps
        c_double(-1e90),  # the least ln Z of a mode
        ctypes.create_string_buffer(b"run-", 1000),  # the start of its files' names
        seed,
        (c_int * dimensions)(*periodic),
        *[off] * 4,  # printing, resuming, writing files, starting MPI
        c_double(LN_ZERO),
        0,  # no limit on iterations
        CFUNCTYPE(c_double, c_void_p, c_int)(ln_l),
        dump,
        None,  # the callbacks' context
    )
    return dumps[0]


def main() -> None:
    answers, questions, name, options = sys.argv[1:]
    try:
        library = ctypes.CDLL(name)
    except OSError:
        sys.exit(NO_LIBRARY)
    found = sample(library, asker(int(answers), int(questions)), **json.loads(options))
    Path(OUTPUT).write_bytes(found)


if __name__ == "__main__":
    main()
