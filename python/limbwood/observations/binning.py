"""The matrix that takes a model from its own wavelengths to the data's bins."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from limbwood._native import core
from limbwood.errors import InputError
from limbwood.observations.instrument import Channel
from limbwood.observations.spectrum import Spectrum

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_NARROWEST = 0.75  # the least width of a bin, in the model's cells
_NO_CURVE = (np.empty(0), np.empty(0))


def bin_spans(spectra: Sequence[Spectrum]) -> np.ndarray:
    """The wavelengths (µm) that each bin draws on, [bins, 2], counting its line spread."""
    spans = []
    for spectrum in spectra:
        for channel, _, lower, upper in _channels(spectrum):
            if channel.fwhm:
                lower = lower - core.LINE_SPREAD_REACH * channel.fwhm(lower)
                upper = upper + core.LINE_SPREAD_REACH * channel.fwhm(upper)
            spans.append(np.column_stack([lower, upper]))
    if not spans:
        raise InputError("there are no data; give at least one spectrum")
    return np.concatenate(spans)


def wavelength_range(spectra: Sequence[Spectrum]) -> tuple[float, float]:
    """The least and greatest of `bin_spans`."""
    spans = bin_spans(spectra)
    return float(spans.min()), float(spans.max())


def binning_matrix(
    spectra: Sequence[Spectrum],
    lower_edges: ArrayLike,
    upper_edges: ArrayLike,
    *,
    correlated_k: bool = False,
    stellar_flux: ArrayLike = (),
) -> "csr_array":
    """Weights [points of every spectrum, cells], for a model that is constant in each cell.

    `stellar_flux` is the star's photons per µm in each cell, on any scale; flat by default.
    It weights only the spectra that have a throughput, as the others are plain averages.
    """
    from scipy.sparse import vstack

    cells = np.asarray(lower_edges, dtype=float), np.asarray(upper_edges, dtype=float)
    if not len(cells[0]):
        raise InputError("the opacity tables have no wavelengths in the data's range")
    blocks = []
    for spectrum in spectra:
        weighted = any(channel.throughput for channel in spectrum.instrument.channels)
        matrix, coverage = _weights(spectrum, cells, stellar_flux if weighted else ())
        _check(spectrum, coverage, cells, correlated_k)
        blocks.append(matrix)
    return vstack(blocks, format="csr")


def native_binning(matrix: "csr_array") -> Any:
    """The C++ form of a matrix, in which each row is one run of wavelengths."""
    matrix = matrix.tocsr(copy=True)
    matrix.sum_duplicates()
    counts = np.diff(matrix.indptr)
    if not counts.all():
        raise InputError(f"row {np.argmin(counts)} of the binning matrix is empty")
    first, last = matrix.indices[matrix.indptr[:-1]], matrix.indices[matrix.indptr[1:] - 1]
    offsets = np.append(0, np.cumsum(last - first + 1))
    weights = np.zeros(offsets[-1], dtype=np.float32)
    weights[np.repeat(offsets[:-1] - first, counts) + matrix.indices] = matrix.data
    return core.Binning(matrix.shape[1], first, offsets, weights)


def _channels(spectrum: Spectrum) -> Iterator[tuple[Channel, np.ndarray, np.ndarray, np.ndarray]]:
    """Each channel in use, with the indices and edges of its measured bins."""
    parts = spectrum.measured()
    owner = spectrum.instrument.assign(parts.wavelength, parts.half_width)
    for k, channel in enumerate(spectrum.instrument.channels):
        if len(own := np.flatnonzero(owner == k)):
            centre, half = parts.wavelength[own], parts.half_width[own]
            yield channel, own, *channel.edges(centre - half, centre + half)


def _weights(
    spectrum: Spectrum, cells: tuple[np.ndarray, np.ndarray], flux: ArrayLike
) -> tuple["csr_array", np.ndarray]:
    """One spectrum's rows, and the share of each that the cells cover."""
    from scipy.sparse import csr_array, diags_array

    parts = spectrum.measured()
    matrix, coverage = csr_array((len(spectrum), len(cells[0]))), np.zeros(len(spectrum))
    for channel, own, lower, upper in _channels(spectrum):
        throughput = _NO_CURVE
        if curve := channel.throughput:
            # A bin was measured, so some light reached it even where the curve says none.
            throughput = curve.wavelength, curve.value.clip(1e-9 * curve.value.max())
        runs, inside = core.make_binning(
            cells, (lower, upper), throughput, channel.fwhm or _NO_CURVE, flux
        )
        offsets, first = runs.offsets.astype(np.int64), runs.first.astype(np.int64)
        columns = np.arange(offsets[-1]) + np.repeat(first - offsets[:-1], np.diff(offsets))
        rows = csr_array((runs.weights, columns, offsets), shape=(len(own), len(cells[0])))
        mean = csr_array(
            (parts.weight[own], (parts.point[own], np.arange(len(own)))),
            shape=(len(spectrum), len(own)),
        )
        matrix += mean @ rows
        coverage += mean @ inside
    matrix = diags_array(1 / matrix.sum(axis=1).clip(1e-300)) @ matrix
    matrix.sort_indices()
    return matrix, coverage


def _check(
    spectrum: Spectrum,
    coverage: np.ndarray,
    cells: tuple[np.ndarray, np.ndarray],
    correlated_k: bool,
) -> None:
    """Refuse bins that the cells do not cover or cannot resolve."""
    centre, width = spectrum.wavelength, 2 * spectrum.half_width
    middles, widths = (cells[0] + cells[1]) / 2, cells[1] - cells[0]
    nearest = np.rint(np.interp(centre, middles, np.arange(len(middles)))).astype(int)
    spacing = widths[nearest]
    # A k-table made for these very bins is all that they need.
    is_band = (
        correlated_k
        & (np.abs(centre - middles[nearest]) < 0.1 * spacing)
        & (np.abs(width / spacing - 1) < 0.3)
        & (coverage > 0.5)
    )

    def describe(point: int) -> str:
        half = spectrum.half_width[point]
        return f"{spectrum.place(point)}: the bin at {centre[point]:.5g} ± {half:.2g} µm"

    outside = (coverage < 1 - core.NEGLIGIBLE_WEIGHT) & ~is_band
    if outside.any():
        point, kept = int(np.argmax(outside)), centre[~outside]
        remedy = "Use tables that cover it"
        if len(kept):
            low, high = kept.min(), kept.max()
            if not (outside & (centre >= low) & (centre <= high)).any():
                line = f"range = [{low * (1 - 1e-5):.6g}, {high * (1 + 1e-5):.6g}]"
            else:
                low, high = centre[point] + np.array([-1, 1]) * spectrum.half_width[point]
                line = f"mask = [[{low:.6g}, {high:.6g}]]"
            remedy += f", or add this line to its [[data]] table:\n    {line}"
        spread = any(channel.fwhm for channel in spectrum.instrument.channels)
        raise InputError(
            f"{describe(point)} has {1 - coverage[point]:.1%} of its weight outside the opacity "
            f"tables{', counting its line spread' if spread else ''}. {remedy}"
        )

    parts = spectrum.measured()
    filled = np.minimum(width, np.bincount(parts.point, 2 * parts.half_width))
    for channel, own, lower, upper in _channels(spectrum):
        if channel.photometric:
            filled[parts.point[own]] = upper - lower
    narrow = (filled < _NARROWEST * spacing) & ~is_band
    if narrow.any():
        point = int(np.argmax(narrow))
        power = 1.02 * (centre / spacing)[narrow].min() / (2 if correlated_k else 10)
        if spectrum.parts:
            power = min(power, np.median(centre / width) / 2)
        step = 10 ** np.floor(np.log10(power))
        raise InputError(
            f"{describe(point)} is narrower than the opacity tables' spacing of "
            f"{spacing[point]:.2g} µm ({narrow.sum()} of {len(narrow)} bins are). Use finer "
            "tables, or add this line to its [[data]] table:\n"
            f"    bin_to = {max(1, power // step * step):g}"
        )
