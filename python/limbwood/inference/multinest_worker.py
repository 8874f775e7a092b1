"""A script that runs PyMultiNest in the current folder, asking its parent for each likelihood.

Arguments: the pipe to read, the pipe to write, and PyMultiNest's options as JSON.
"""

import ctypes
import json
import os
import struct
import sys
from pathlib import Path
from typing import Any

NO_LIBRARY = 90  # an exit status
PREFIX = "run-"  # MultiNest cuts long paths short
OUTPUT = "found.npz"


def main() -> None:
    answers, questions, options = int(sys.argv[1]), int(sys.argv[2]), json.loads(sys.argv[3])
    try:
        import pymultinest
    except SystemExit:
        sys.exit(NO_LIBRARY)
    import numpy as np

    def ask(cube: Any, dimensions: int, parameters: int) -> float:
        try:
            os.write(questions, ctypes.string_at(cube, 8 * dimensions))
            return struct.unpack("d", os.read(answers, 8))[0]
        except (OSError, struct.error):
            os._exit(1)  # the parent has gone, and MultiNest would ignore an exception

    pymultinest.run(ask, None, outputfiles_basename=PREFIX, **options)
    # The first line is "Nested Sampling Global Log-Evidence : ln Z +/- error".
    line = Path(f"{PREFIX}stats.dat").read_text().splitlines()[0]
    ln_z = float(line.split(":")[1].split("+/-")[0])
    np.savez(OUTPUT, rows=np.loadtxt(f"{PREFIX}.txt", ndmin=2), ln_z=ln_z)


if __name__ == "__main__":
    main()
