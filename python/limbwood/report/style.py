"""The look that all figures share. Nothing here touches pyplot or Matplotlib's global settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from limbwood.files import PathLike, atomic_path

# Widths of a journal's column and page, in inches.
COLUMN_WIDTH, PAGE_WIDTH = 3.5, 7.2

# Okabe and Ito's palette, which stays distinct under colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MODEL_COLOUR = COLOURS[0]

_SETTINGS: dict[str, Any] = {
    "axes.formatter.useoffset": False,
    "axes.linewidth": 0.6,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.titlesize": "medium",
    "figure.dpi": 200,
    "font.family": "STIXGeneral",
    "font.size": 10,
    "legend.fontsize": 9,
    "legend.frameon": False,
    "lines.linewidth": 1.0,
    "mathtext.fontset": "stix",
    "pdf.fonttype": 42,
    "xtick.direction": "in",
    "xtick.top": True,
    "ytick.direction": "in",
    "ytick.right": True,
}


@contextmanager
def paper_style() -> Iterator[None]:
    """Draw and save inside this block. As `@paper_style()` it covers a whole function."""
    with matplotlib.style.context(["default", _SETTINGS]):
        yield


def new_figure(width: float = PAGE_WIDTH, height: float = 4.0) -> Figure:
    """An empty figure, sized in inches, that lays itself out."""
    return Figure(figsize=(width, height), dpi=200, layout="constrained")


def plain(text: str) -> str:
    """A user's text, escaped so that Matplotlib does not read it as mathematics."""
    return text.replace("$", r"\$")


def stamp(figure: Figure, caution: str | None) -> None:
    """Head the figure with a caution, such as "Not converged"; None leaves it alone."""
    if caution:
        size = max(11, figure.get_figwidth())  # points: a larger figure is shown smaller
        figure.suptitle(plain(caution), color="#B00020", size=size, weight="bold", wrap=True)


@paper_style()
def save_figure(figure: Figure, path: PathLike) -> None:
    """Write the figure atomically, in the format that the suffix names."""
    with atomic_path(path) as partial:
        figure.savefig(partial)
