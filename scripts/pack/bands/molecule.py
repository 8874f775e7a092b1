"""A molecule's spectroscopic constants, from its file in constants/. Energies are in cm⁻¹."""

import tomllib
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

FOLDER = Path(__file__).with_name("constants")


class Constants(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Band(Constants):
    """A cold band and all its hot bands."""

    v: tuple[int, ...]  # the change in each mode's quanta
    type: Literal["parallel", "perpendicular"]  # to the axis of the top
    intensity: float  # cm per molecule at 296 K, hot bands included
    origins: tuple[float, ...] = ()  # of equal components; by default, from the term values
    shares: tuple[float, ...] = ()  # relative intensities in a Fermi polyad, from the lowest up
    slopes: tuple[float, ...] = ()  # the moment's fractional change with each mode's quanta
    zeta: float = 0  # the Coriolis constant
    herman_wallis: float = 0  # a, in the factor (1 + a m)²


class Fermi(Constants):
    """The resonance of ν1 with 2ν2 in a linear triatomic."""

    coupling: float
    decline: tuple[float, float, float]  # its fractional fall for each quantum of each mode


class Rotor(Constants):
    """A linear molecule, or the nearest symmetric top."""

    b: float
    alpha_b: tuple[float, ...]  # the fall in B for each quantum of each mode
    axial: float = 0  # A or C; zero if linear
    alpha_axial: tuple[float, ...] = ()
    distortion: tuple[float, float, float]  # D_J, D_JK, D_K
    distinct: float  # the share of levels (J, ±K) that nuclear spin allows and that lie apart


class Isotopologue(Constants):
    """A rare isotopologue, with the common one's anharmonicity and band intensities."""

    abundance: float  # relative to the common one
    ratios: tuple[float, ...]  # of each mode's wavenumber to the common one's
    b: float
    distinct: float


class Molecule(Constants):
    """Term values are Σ ω v + Σ x v v + Σ g l², measured from the ground state."""

    omega: tuple[float, ...]
    x: tuple[tuple[float, ...], ...]  # the upper triangle, by rows
    g: dict[int, float] = {}  # for each doubly degenerate mode, numbered from 1
    fermi: Fermi | None = None
    scatter: float = 0  # rms shift by other resonances, for a 1000 cm⁻¹ band from 1000 cm⁻¹ up
    energy: float = 0  # of an isomer's ground state
    bend_decline: float = 0  # in a linear X2Y2, the squared moment's factor for each bend quantum
    rotor: Rotor
    bands: tuple[Band, ...]

    def substituted(self, rare: Isotopologue) -> "Molecule":
        omega = tuple(a * b for a, b in zip(self.omega, rare.ratios, strict=True))
        rotor = self.rotor.model_copy(update={"b": rare.b, "distinct": rare.distinct})
        return self.model_copy(update={"omega": omega, "rotor": rotor})


class ShapeErrors(Constants):
    """As docs/embedded-opacities.md describes them."""

    contrast: float = 0
    temperature: float = 0
    bands: list[list[float]] = []


class Gas(Constants):
    formula: str
    width: float  # the Lorentz half-width per bar at 296 K, in 85% H2 and 15% He
    exponent: float  # of its fall with temperature
    satellites: bool = True  # False for a linear triatomic, which has few states to mix
    isomers: tuple[Molecule, ...]
    isotopologues: tuple[Isotopologue, ...] = ()  # of the first isomer, whose bands have no origins
    note: str
    reliable: list[list[float]]
    errors: list[list[float]]
    emission_errors: list[list[float]] | None = None
    shape_errors: ShapeErrors | None = None


def gases() -> list[str]:
    return sorted(file.stem for file in FOLDER.glob("*.toml"))


def read_gas(formula: str) -> Gas:
    return Gas(formula=formula, **tomllib.loads((FOLDER / f"{formula}.toml").read_text("utf-8")))
