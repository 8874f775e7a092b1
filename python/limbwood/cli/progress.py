"""Progress on standard error: a bar on a terminal, and an occasional line in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from limbwood.inference.method import Progress as Step

Update = Callable[[float | None, str], None]
"""Takes the fraction done (None if unknown) and a short plain-text status."""

_SECONDS_BETWEEN_LINES = 30.0


@contextmanager
def progress_bar(title: str, *, quiet: bool = False) -> Iterator[Update]:
    """Yield `update(fraction, status)`."""
    if quiet:
        yield lambda fraction, status: None
    elif sys.stderr.isatty():
        with _bar(title) as update:
            yield update
    else:
        yield _lines(title)


@contextmanager
def _bar(title: str) -> Iterator[Update]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(20),
        TimeElapsedColumn(),
        TextColumn("{task.fields[status]}", markup=False),
        console=Console(stderr=True),
        refresh_per_second=4,
        redirect_stdout=False,
        transient=True,
    ) as bar:
        task = bar.add_task(title, total=None, status="")
        yield lambda fraction, status: bar.update(
            task, total=None if fraction is None else 1, completed=fraction, status=status
        )


def _lines(title: str) -> Update:
    last = time.monotonic()

    def update(fraction: float | None, status: str) -> None:
        nonlocal last
        if time.monotonic() - last >= _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            done = "" if fraction is None else f" {fraction:.0%}"
            print(f"{title}{done}: {status}", file=sys.stderr, flush=True)

    return update


@contextmanager
def step_bar(title: str, *, quiet: bool) -> Iterator[Callable[["Step"], None]]:
    """A bar for the `progress` of a method or a job."""
    with progress_bar(title, quiet=quiet) as update:
        yield lambda step: update(step.fraction, step.status)


@contextmanager
def resumable_bar(title: str, rerun: str, *, quiet: bool) -> Iterator[Callable[["Step"], None]]:
    """A `step_bar` that says after Ctrl-C what the same command will do."""
    try:
        with step_bar(title, quiet=quiet) as progress:
            yield progress
    except KeyboardInterrupt:
        typer.echo(f"Interrupted. The same command {rerun}.", err=True)
        raise
