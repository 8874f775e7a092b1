"""Observed spectra: reading them, their instruments, and binning models to them."""

from limbwood.observations.binning import binning_matrix, native_binning, wavelength_range
from limbwood.observations.data import Data, read_spectrum
from limbwood.observations.instrument import Instrument
from limbwood.observations.spectrum import Spectrum

__all__ = [
    "Data",
    "Instrument",
    "Spectrum",
    "binning_matrix",
    "native_binning",
    "read_spectrum",
    "wavelength_range",
]
