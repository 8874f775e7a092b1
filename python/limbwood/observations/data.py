"""One dataset of a run: its file, how to read it, its instrument and its noise."""

from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from limbwood.errors import InputError, prefixed
from limbwood.files import PathLike, user_path
from limbwood.inference.priors import Parameter
from limbwood.observations.formats import Sheet, open_sheet
from limbwood.observations.headers import name_columns
from limbwood.observations.instrument import Instrument
from limbwood.observations.labels import canonical_unit
from limbwood.observations.layout import find_column
from limbwood.observations.reader import Reading, read_sheet
from limbwood.observations.rebin import rebin
from limbwood.observations.remedy import remedy
from limbwood.observations.side_files import read_covariance, read_curve
from limbwood.observations.spectrum import Spectrum
from limbwood.schema import Schema


def _rising(span: tuple[float, float]) -> tuple[float, float]:
    if not span[0] < span[1]:
        raise ValueError(f"the wavelengths {span[0]:g} and {span[1]:g} do not rise")
    return span


_Span = Annotated[tuple[float, float], AfterValidator(_rising)]
_ANY_SPELLING = BeforeValidator(lambda unit: canonical_unit(str(unit)))


class Data(Schema):
    """A [[data]] table of a run file. Wavelengths in these keys are always in µm."""

    file: Path
    name: str | None = Field(default=None, min_length=1)

    columns: tuple[str, ...] | dict[str, str | int] | None = None
    wavelength_unit: Annotated[Literal["um", "nm", "angstrom", "cm", "m"], _ANY_SPELLING] | None = (
        None
    )
    depth_unit: (
        Annotated[Literal["fraction", "percent", "ppt", "ppm", "radius_ratio"], _ANY_SPELLING]
        | None
    ) = None
    covariance: Path | None = None

    select: dict[str, str | int] | None = None  # keep the rows with these values in these columns
    range: _Span | None = None
    mask: tuple[_Span, ...] = ()
    skip_invalid: bool = False
    bin_to: float | None = Field(default=None, ge=1)  # a resolving power

    instrument: str | tuple[str, ...] | None = None
    resolving_power: float | Path | None = None
    fwhm: float | None = None
    throughput: Path | None = None
    photometric: bool | None = None

    offset: Parameter | None = None
    inflation: Parameter | None = None
    error_scale: Parameter | None = None

    @field_validator("mask", mode="before")
    @classmethod
    def _allow_one_span(cls, mask: Any) -> Any:
        single = isinstance(mask, list | tuple) and mask and np.isscalar(mask[0])
        return [mask] if single else mask

    @field_validator("columns", mode="before")
    @classmethod
    def _allow_text(cls, columns: Any) -> Any:
        """The command line's forms: "role,role,…" and "role=column,…"."""
        if not isinstance(columns, str):
            return columns
        items = [item.strip() for item in columns.split(",")]
        return dict(item.partition("=")[::2] for item in items) if "=" in columns else items

    @field_validator("instrument")
    @classmethod
    def _check_instrument(cls, names: str | tuple[str, ...] | None) -> Any:
        if names is not None:
            Instrument.preset(names)
        return names

    def read(self) -> Spectrum:
        """The spectrum, in the file's order unless it is rebinned."""
        sheet = open_sheet(user_path(self.file))
        name_columns(sheet)
        reading = read_sheet(sheet, self.columns, self.wavelength_unit, self.depth_unit)
        instrument = self._instrument(reading.wavelength[self._chosen(sheet, reading)])
        if reading.inferred_widths:
            reading.half_width = instrument.fill_band_widths(reading.wavelength, reading.half_width)
        rows = self._rows(sheet, reading)

        covariance = None
        if self.covariance:
            covariance = read_covariance(user_path(self.covariance), reading)[np.ix_(rows, rows)]
            reading.notes.append(f"covariance: {self.covariance}")
        spectrum = Spectrum(
            reading.wavelength[rows],
            reading.half_width[rows],
            reading.depth[rows],
            reading.depth_error[rows],
            covariance,
            name=self.name,
            instrument=instrument,
            origin=str(self.file),
            offset=self.offset,
            inflation=self.inflation,
            error_scale=self.error_scale,
            notes=(*reading.notes, f"instrument: {instrument}"),
            lines=rows + 1 if sheet.lines is None else sheet.lines[rows],
            counted_in="row" if sheet.lines is None else "line",
        )
        return rebin(spectrum, self.bin_to) if self.bin_to else spectrum

    def _instrument(self, wavelength: np.ndarray) -> Instrument:
        def own(given: Any) -> Any:
            return read_curve(user_path(given), wavelength) if isinstance(given, Path) else given

        preset = Instrument() if self.instrument is None else Instrument.preset(self.instrument)
        power, throughput = own(self.resolving_power), own(self.throughput)
        with prefixed(str(self.file)):
            return preset.using(
                resolving_power=power,
                fwhm=self.fwhm,
                throughput=throughput,
                photometric=self.photometric,
            )

    def _chosen(self, sheet: Sheet, reading: Reading) -> np.ndarray:
        """Which rows `select`, `range` and `mask` keep. A bin goes by its centre."""
        centre = reading.wavelength
        keep = np.ones(len(centre), dtype=bool)
        for key, wanted in (self.select or {}).items():
            cells = sheet.columns[find_column(sheet, key)].text()
            found = np.array([_plain(cell) == _plain(str(wanted)) for cell in cells])
            if not found.any():
                held = ", ".join(list(dict.fromkeys(cells))[:20])
                raise InputError(f"{self.file}: no row has {key} = {wanted}; it holds {held}")
            keep &= found
        if self.range:
            keep &= ~((centre < self.range[0]) | (centre > self.range[1]))
        for low, high in self.mask:
            keep &= ~((centre >= low) & (centre <= high))
            if low > 1.5 * np.nanmax(centre) and low > 40:
                raise InputError(f"{self.file}: give mask in µm, not as [{low:g}, {high:g}]")
        if not keep.any():
            raise InputError(
                f"{self.file}: select, range and mask leave no rows; its wavelengths run from "
                f"{np.nanmin(centre):.5g} to {np.nanmax(centre):.5g} µm"
            )
        return keep

    def _rows(self, sheet: Sheet, reading: Reading) -> np.ndarray:
        """The indices of the rows to use, each of them a valid measurement."""
        keep = self._chosen(sheet, reading)
        if not keep.all():
            reading.notes.append(f"{(~keep).sum()} of {len(keep)} rows left out, as told")
        faults = {
            "wavelength is missing or not positive": ~_positive(reading.wavelength),
            "depth is missing or not finite": ~np.isfinite(reading.depth),
            "error is missing or not positive": ~_positive(reading.depth_error),
            "bin has no width, and no neighbours to show one"
            if reading.inferred_widths
            else "bin's width is missing or not positive": ~_positive(reading.half_width),
        }
        for column in sheet.columns:  # the NASA Exoplanet Archive's flags and names
            if column.key == f"{reading.depth_key}lim" and column.numeric:
                faults[f"value is only a limit ({column.name})"] = np.abs(column.values) > 0
            if column.key in ("plname", "plntname", "planet"):
                planets = list(dict.fromkeys(np.array(column.text())[keep]))
                if len(planets) > 1:
                    raise InputError(
                        f"{self.file} holds {len(planets)} planets. Choose one:"
                        + remedy("select", {column.name: str(planets[0])})
                    )
        invalid = keep & np.any(list(faults.values()), axis=0)
        if invalid.any() and (not self.skip_invalid or (invalid == keep).all()):
            row = int(np.argmax(invalid))
            fault = next(fault for fault, where in faults.items() if where[row])
            message = f"{self.file}, {sheet.place(row)}: the {fault}"
            if (invalid == keep).all():
                raise InputError(f"{message}, and no row is valid; correct the file")
            raise InputError(
                f"{message}. Correct it, or leave out such rows ({invalid.sum()} of {keep.sum()}):"
                + remedy("skip_invalid", True)
            )
        if invalid.any():
            reading.notes.append(f"{invalid.sum()} invalid rows left out, as told")
        return np.flatnonzero(keep & ~invalid)


def _plain(cell: str) -> str:
    try:
        return repr(float(cell))
    except ValueError:
        return cell.strip().lower()


def _positive(values: np.ndarray) -> np.ndarray:
    return np.isfinite(values) & (values > 0)


def read_spectrum(file: PathLike, **keys: Any) -> Spectrum:
    """Read a spectrum. The keywords are the keys of a [[data]] table."""
    return Data(file=Path(file), **keys).read()
