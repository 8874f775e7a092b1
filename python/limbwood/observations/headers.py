"""Finding the names and units of a text file's columns among the lines above its rows."""

import re
from collections.abc import Iterator
from operator import itemgetter

from limbwood.observations.formats import Column, Sheet
from limbwood.observations.labels import DEPTH_UNITS, WAVELENGTH_UNITS, canonical_unit, classify

_DESCRIPTION = re.compile(
    r"\W*(?:col(?:umn)?\.? *)?\(?([^\s:=()]+)\)? *(?:[:=]|-+ |(?<=\d)[.)]? ) *(.+)", re.I
)


def name_columns(sheet: Sheet) -> None:
    """Fill in the columns' names, units and descriptions from a text file's preamble."""
    if sheet.text is None:
        return
    lines = sheet.comments[-200:]
    _apply_header(sheet, lines)
    _apply_descriptions(sheet.columns, lines)
    _apply_pyrat_bay_blocks(sheet)


def _apply_header(sheet: Sheet, lines: list[str]) -> None:
    """The names in the line that reads most like a spectrum's header, and any units under it."""
    assert sheet.text is not None
    columns = sheet.columns
    splits = ((i, tuple(names)) for i, line in enumerate(lines) for names in _splits(sheet, line))
    candidates = [(i, list(names)) for i, names in dict.fromkeys(splits)]

    def score(candidate: tuple[int, list[str]]) -> tuple[int, int]:
        labels = [classify(name) for name in candidate[1]]
        subjects = {label.subject for label in labels} - {"", "value"}
        errors = any(label.error for label in labels)
        return (len(subjects) + errors) * ("wavelength" in subjects), candidate[0]

    headers = [candidate for candidate in candidates if not _are_units(candidate[1])]
    scored = ((score(header), header[1]) for header in headers)
    (merit, position), names = max(scored, key=itemgetter(0), default=((0, -1), []))
    if names and not merit:
        names = sheet.text.names or []
    for column, name in zip(columns, names, strict=False):
        column.name = name
    for i, cells in candidates:
        if i > position and _are_units(cells):
            for column, unit in zip(columns, cells, strict=False):
                column.unit = unit


def _apply_descriptions(columns: list[Column], lines: list[str]) -> None:
    """Lines such as "Column 2: depth in ppm", which know a column by its number or name."""
    keys = {str(k + 1): column for k, column in enumerate(columns)}
    described = [match.groups() for line in lines if (match := _DESCRIPTION.fullmatch(line))]
    if any(key == "0" for key, _ in described):
        keys = {str(k): column for k, column in enumerate(columns)}
    keys |= {column.name.lower(): column for column in columns}
    for key, description in described:
        if key.lower() in keys:
            keys[key.lower()].description = description.strip(" ,;\t")


def _splits(sheet: Sheet, line: str) -> Iterator[list[str]]:
    """The ways to divide a line into a cell for each column."""
    assert sheet.text is not None
    if len(line) > 20_000 or re.match(r"(?i)\W*col(umn)?\.?( +\w+|\d+):", line):
        return
    if cells := sheet.text.header(line):
        yield cells
    line = re.sub(r"(?i)^[\s#%!/]*(?:columns?( are)? ?:)?", "", line).strip()
    outside = r"(?![^(\[]*[)\]])"  # not within brackets
    unit = r"(?![(\[][^/]*?[)\]](?:\s|$))"  # a bracketed unit stays with its name
    for pattern in (rf"[,;|]{outside}", r"\t+|\s{2,}", rf"\s+{outside}(?!\s){unit}"):
        cells = [cell.strip() for cell in re.split(pattern, line)]
        if len(cells) == len(sheet.columns):
            yield cells


def _are_units(cells: list[str]) -> bool:
    units = [canonical_unit(cell) for cell in cells if cell.strip("-()[] ")]
    known = sum(unit in WAVELENGTH_UNITS or unit in DEPTH_UNITS for unit in units)
    named = any(re.search("(?i)wave|depth|err", cell) for cell in cells)
    return 2 * known >= len(units) > 0 and not named


def _apply_pyrat_bay_blocks(sheet: Sheet) -> None:
    """Pyrat Bay's order of columns is fixed, and an @DEPTH_UNITS block gives their unit."""
    words = [line.strip(" \t,;").lower() for line in sheet.comments if "#" not in line]
    if "@data" in words and "@depth_units" in words:
        unit = words[words.index("@depth_units") + 1 :][:1]
        names = ("depth", "depth_err", "wl", "half_width", "instrument")
        units = (*unit, *unit, "um", "um", "")
        for column, name, unit_name in zip(sheet.columns, names, units, strict=False):
            column.name, column.unit = name, unit_name
