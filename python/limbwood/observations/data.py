"""One dataset of a run: its file, how to read it, its instrument and its noise."""

from pathlib import Path
from typing import Any

from pydantic import Field

from limbwood.errors import InputError
from limbwood.files import PathLike
from limbwood.inference.priors import Parameter
from limbwood.observations.rebin import rebin
from limbwood.observations.spectrum import Spectrum
from limbwood.schema import Schema
from limbwood.text_table import read_table


class Data(Schema):
    """A [[data]] table of a run file."""

    file: Path
    name: str | None = None
    instrument: str | None = None
    bin_to: float | None = Field(None, ge=1)
    offset: Parameter | None = None
    inflation: Parameter | None = None
    error_scale: Parameter | None = None

    def read(self) -> Spectrum:
        table = read_table(self.file)
        if table.names != ["wavelength_um", "half_width_um", "depth", "depth_error"]:
            raise InputError(f"{self.file} lacks the four standard columns")
        keys = ("name", "instrument", "offset", "inflation", "error_scale")
        spectrum = Spectrum(
            *table.numbers(range(4)).T,
            origin=str(self.file),
            lines=table.lines,
            **{key: getattr(self, key) for key in keys},
        )
        return rebin(spectrum, self.bin_to) if self.bin_to else spectrum


def read_spectrum(file: PathLike, **keys: Any) -> Spectrum:
    """Read a spectrum. The keywords are the keys of a [[data]] table."""
    return Data(file=file, **keys).read()
