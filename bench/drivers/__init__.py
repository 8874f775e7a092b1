"""One module per code, each with `build(work, folder, **options) -> Forward`.

A driver writes its tables under `folder` and needs no network.
"""

from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from workloads import Forward, Workload


@dataclass(frozen=True)
class Code:
    """A package at one choice of settings."""

    label: str
    package: str
    workloads: str = "SLNK"
    random_overlap: bool = False  # otherwise it adds the gases' k at equal g, an easier problem
    options: dict = field(default_factory=dict)

    @property
    def installed(self) -> bool:
        return find_spec(self.package) is not None

    def build(self, work: Workload, folder: Path) -> Forward:
        driver = import_module(f"drivers.{self.package.lower()}")
        return driver.build(work, folder, **self.options)


LIMBWOOD = Code("limbwood", "limbwood", random_overlap=True)
TAUREX = Code("TauREx", "taurex")
PETITRADTRANS = Code("petitRADTRANS", "petitRADTRANS", random_overlap=True)
PEERS = [
    Code("PLATON", "platon", "SLN"),  # its correlated-k mode is fixed at 10 g points
    Code("ExoJAX-trapezoid", "exojax", options={"scheme": "trapezoid"}),
    Code("ExoJAX-Simpson", "exojax", options={"scheme": "simpson"}),
    Code("Exo_k", "exo_k"),
    Code("Exo_k-overlap", "exo_k", "K", random_overlap=True, options={"random_overlap": True}),
    TAUREX,
    PETITRADTRANS,
]
