"""Exit statuses, and the options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

BAD_INPUT = 2
NOT_CONVERGED = 3

RunFile = Annotated[Path, typer.Argument(metavar="RUN", help="A TOML run file.")]
OutFolder = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write to.")]
MethodName = Annotated[
    str | None,
    typer.Option("--method", metavar="M", help="[default: the run file's, or auto]"),
]
Seed = Annotated[
    int,
    typer.Option(min=0, max=2**63 - 1, metavar="N", help="One seed gives identical output."),
]
Threads = Annotated[
    int | None,
    typer.Option(min=1, max=1024, metavar="N", help="[default: all the cores allowed]"),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier output.")]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Show no progress.")]
