"""From a file's columns to wavelengths in µm and depths as fractions."""

import re
from dataclasses import dataclass, field

import numpy as np

from limbwood.errors import InputError
from limbwood.observations import units
from limbwood.observations.formats import Sheet
from limbwood.observations.labels import DEPTH_UNITS, WAVELENGTH_UNITS
from limbwood.observations.layout import Choice, Field, Layout, find_layout
from limbwood.observations.remedy import remedy
from limbwood.observations.spacing import infer_half_widths, is_regular, width_extent
from limbwood.observations.spectrum import CSV_COLUMNS

_GROUP = re.compile(r"(?i)order|instrument|detector|grating|visit|dataset")


@dataclass
class Reading:
    """Every row of a file, not yet checked; inferred widths may be NaN."""

    wavelength: np.ndarray
    half_width: np.ndarray
    depth: np.ndarray
    depth_error: np.ndarray
    depth_unit: str
    depth_key: str
    inferred_widths: bool
    notes: list[str] = field(default_factory=list)


def read_sheet(
    sheet: Sheet, columns: Choice, wavelength_unit: str | None, depth_unit: str | None
) -> Reading:
    """Interpret the columns. Units that the user gives overrule the file's."""
    with np.errstate(all="ignore"):  # rows that are not finite are named later
        layout = find_layout(sheet, columns)
        notes = [f"{sheet.kind}, with columns identified {layout.basis}"]
        centre, half = _bins(sheet, layout, wavelength_unit, notes)
        depth, error, unit = _depths(sheet, layout, depth_unit, notes)
    inferred = not (layout.width or layout.edges)
    return Reading(centre, half, depth, error, unit, layout.depth.column.key, inferred, notes)


def _bins(
    sheet: Sheet, layout: Layout, told: str | None, notes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    first = layout.centre or layout.edges[0]
    stated = first.label.unit or next((edge.label.unit for edge in layout.edges), "")
    if told:
        unit, why = told, "as told"
    elif stated in WAVELENGTH_UNITS:
        unit, why = stated, "as stated"
    else:
        unit, why = units.settle_wavelength_unit(sheet.path, first.values), "from its size"

    def microns(field: Field) -> np.ndarray:
        own = field.label.unit
        return (
            field.values
            * WAVELENGTH_UNITS[own if own in WAVELENGTH_UNITS and own != stated else unit]
        )

    centre = microns(first)
    if layout.edges:
        lower, upper = map(microns, layout.edges)
        if layout.centre and units.typical(np.abs(lower) / centre) < 0.5:  # distances, not edges
            lower, upper = centre - np.abs(lower), centre + np.abs(upper)
        if units.typical(upper - lower) < 0:
            lower, upper = upper, lower
        notes.append(f"bins: edges from {layout.edges[0]} and {layout.edges[1]}, in {unit} {why}")
        return (lower + upper) / 2, (upper - lower) / 2

    notes.append(f"wavelength: {first}, in {unit} {why}")
    if not layout.width:
        notes.append("bins: inferred from the spacing of the wavelengths, leaving out gaps")
        return centre, _inferred_half_widths(sheet, centre)
    width = microns(layout.width)
    extent, why = _extent(sheet, layout, centre, width)
    notes.append(f"bins: {layout.width}, a {extent} width {why}")
    return centre, width if extent == "half" else width / 2


def _extent(sheet: Sheet, layout: Layout, centre: np.ndarray, width: np.ndarray) -> tuple[str, str]:
    """Whether the widths are half or full, and how that is known."""
    assert layout.width is not None
    spaced = width_extent(centre, width)
    name = layout.width.column.key
    names = " ".join(column.key for column in sheet.columns)
    extent, why = layout.width.label.extent, "as told" if layout.basis == "as told" else "as stated"
    if not extent and name == "bandwidth" and "centralwavelng" in names:
        extent, why = "full", "in the NASA Exoplanet Archive's convention"
    if extent:
        if spaced not in ("", extent):
            why += f" (though the spacing suggests a {spaced} width)"
        return extent, why
    if spaced:
        return spaced, "as the spacing shows"
    if name == "binwidth" and re.search("err(or)?neg", names):
        return "half", "in Eureka!'s convention"
    key = layout.width.column.name or layout.width.index + 1
    raise InputError(
        f"{sheet.path} does not say whether {layout.width} holds half or full widths, and the "
        "spacing of the bins does not show it. Name it as half_width or as full_width:"
        + remedy("columns", {"half_width": key})
    )


def _inferred_half_widths(sheet: Sheet, centre: np.ndarray) -> np.ndarray:
    """Each order or instrument that the file labels is spaced on its own."""
    labels = [column.text() for column in sheet.columns if _GROUP.fullmatch(column.name)]
    group = np.unique(labels, axis=1, return_inverse=True)[1].ravel() if labels else 0 * centre
    half = np.full(len(centre), np.nan)
    for key in np.unique(group):
        rows = (group == key) & (centre > 0) & np.isfinite(centre)
        if not is_regular(centre[rows]):
            raise InputError(
                f"{sheet.path} gives no bin widths, and its wavelengths are too unevenly spaced to "
                "show them; add a half_width column, or give each instrument a file of its own"
            )
        half[rows] = infer_half_widths(centre[rows])
    return half


def _errors(layout: Layout) -> tuple[np.ndarray, str]:
    depth, values = layout.depth.values, [field.values for field in layout.errors]
    if len(values) == 1:
        return values[0], str(layout.errors[0])
    below, above = values
    names = f"{layout.errors[0]} and {layout.errors[1]}"
    if np.mean((below < depth) & (depth < above)) > 0.7:
        return (above - below) / 2, f"half the span between {names}"
    # One side may be signed throughout. A stray sign or zero is a fault, and stays one.
    below, above = (side * np.sign(units.typical(side)) for side in values)
    least = np.minimum(below, above)
    return np.where(least > 0, (below + above) / 2, least), f"the mean of {names}"


def _depths(
    sheet: Sheet, layout: Layout, told: str | None, notes: list[str]
) -> tuple[np.ndarray, np.ndarray, str]:
    depth, label = layout.depth.values, layout.depth.label
    error, source = _errors(layout)
    error_unit = layout.errors[0].label.unit
    unit, why = (told, "as told") if told else _depth_unit(sheet, layout, error)
    fractions, errors = units.to_fractions(depth, error, unit)
    if error_unit in DEPTH_UNITS and error_unit not in (unit, label.unit):
        if unit == units.RADIUS_RATIO and error_unit != "fraction":
            raise InputError(
                f"{sheet.path} gives radius ratios, but their errors in {error_unit}; "
                "save depths and errors in one unit"
            )
        if unit != units.RADIUS_RATIO:
            errors, source = error * DEPTH_UNITS[error_unit], f"{source}, in {error_unit}"
    if unit != "fraction" and units.typical(errors) > max(0.01, 3 * units.typical(fractions)):
        roles = ["error_ppm"] if len(layout.errors) == 1 else ["error_below_ppm", "error_above_ppm"]
        keys = {role: own.index + 1 for role, own in zip(roles, layout.errors, strict=True)}
        raise InputError(
            f"{sheet.path}: as {unit}, its errors are far larger than its depths. If they are in "
            "another unit, say which; for example:" + remedy("columns", keys)
        )
    notes += [f"depth: {layout.depth}, as {unit.replace('_', ' ')} {why}", f"error: {source}"]
    return fractions, errors, unit


def _depth_unit(sheet: Sheet, layout: Layout, error: np.ndarray) -> tuple[str, str]:
    """The unit that the file states or that its values show, and how that is known."""
    depth, label, error_unit = layout.depth.values, layout.depth.label, layout.errors[0].label.unit
    stated, why = label.unit, "as stated"
    if label.subject == "ratio":
        stated = units.RADIUS_RATIO if stated in ("", "fraction") else "scaled"
    elif not stated and re.fullmatch("pltrandep|plntransdep", layout.depth.column.key):
        stated, why = "percent", "in the NASA Exoplanet Archive's convention"
    elif not stated and error_unit in DEPTH_UNITS:
        own = error_unit in units.possible_depth_units(depth, error, ratio=False)
        stated = error_unit if own else ""
    standard = not stated and set(CSV_COLUMNS) <= {column.name.lower() for column in sheet.columns}
    stated = "fraction" if standard else stated

    if "scaled" in (stated, error_unit):
        raise units.doubt_about_depths(sheet.path, depth, error, "has an unknown scale on depths")
    if not stated:
        ratio = label.subject == "value"
        unit = units.settle_depth_unit(sheet.path, depth, error, sheet.comments, ratio=ratio)
        return unit, "from its size"
    level = units.typical(units.to_fractions(depth, error, stated)[0])
    if level > 0.3 or (level < 5e-6 and not standard):
        raise units.doubt_about_depths(
            sheet.path, depth, error, f"gives {stated}, an unlikely unit for its depths"
        )
    return stated, why
