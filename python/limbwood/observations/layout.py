"""Which column is which: from the user's word, else the names, else the values."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from limbwood.errors import InputError
from limbwood.observations.formats import Column, Sheet
from limbwood.observations.guess import guess_roles
from limbwood.observations.labels import OTHER_QUANTITY, Label, classify
from limbwood.observations.remedy import remedy

ROLES = {
    "wavelength": Label("wavelength"),
    "half_width": Label("width", extent="half"),
    "full_width": Label("width", extent="full"),
    "width": Label("width"),
    "lower_edge": Label("wavelength", side="low"),
    "upper_edge": Label("wavelength", side="high"),
    "depth": Label("value"),
    "depth_error": Label("value", error=True),
    "error_below": Label("value", error=True, side="low"),
    "error_above": Label("value", error=True, side="high"),
}
_SKIP = ("skip", "_", "-", "")
_DEPTHS = ("depth", "ratio", "value")

Choice = Sequence[str] | Mapping[str, str | int] | None


@dataclass(frozen=True)
class Field:
    """A column and what it holds."""

    index: int
    column: Column
    label: Label

    @property
    def values(self) -> np.ndarray:
        return self.column.values

    def __str__(self) -> str:
        return repr(self.column.name) if self.column.name else f"column {self.index + 1}"


@dataclass(frozen=True)
class Layout:
    """The columns in use. Edges, and errors that differ on the two sides, come in pairs."""

    centre: Field | None
    width: Field | None
    edges: list[Field]
    depth: Field
    errors: list[Field]
    basis: str


class _Unsettled(Exception):
    def __init__(self, why: str, choice: dict[str, str | int] | None = None) -> None:
        self.why, self.choice = why, choice


def find_layout(sheet: Sheet, choice: Choice) -> Layout:
    """Raises InputError, with the `columns` option to add, unless the meaning is settled."""
    fields = [
        Field(k, column, classify(column.name, column.unit, column.description))
        for k, column in enumerate(sheet.columns)
    ]
    try:
        if choice is not None:
            return _choose(_as_told(sheet, fields, choice), "as told")
        if any(field.label.subject == "wavelength" for field in fields):
            return _choose(fields, "by their names")
        return _choose(_as_told(sheet, fields, _by_values(sheet)), "by their values")
    except _Unsettled as doubt:
        names = [column.name for column in sheet.columns]
        listed = f" ({', '.join(names)[:400]})" if any(names) else ""
        if len(names) < 3:
            raise InputError(
                f"{sheet.path} has {len(names)} columns{listed}; a spectrum needs wavelengths, "
                "depths and their errors"
            ) from None
        raise InputError(
            f"{sheet.path} {doubt.why}. Say what its {len(names)} columns{listed} hold, from "
            f"{', '.join(ROLES)} and skip; for example:"
            + remedy("columns", doubt.choice or _example(sheet))
        ) from None


def find_column(sheet: Sheet, key: str | int) -> int:
    """A column by its name, or its number from 1."""
    names = [column.name.lower() for column in sheet.columns]
    if str(key).lower() in names:
        return names.index(str(key).lower())
    if str(key).isdecimal() and 1 <= int(key) <= len(names):
        return int(key) - 1
    known = ", ".join(column.name for column in sheet.columns if column.name)
    raise InputError(
        f"{sheet.path} has no column {key!r}; give a number from 1 to {len(names)}"
        + (f", or one of {known}" if known else "")
    )


def _example(sheet: Sheet) -> list[str]:
    count = len(sheet.columns)
    usual = ["wavelength", *["half_width"] * (count > 3), "depth", "depth_error"]
    roles = next(iter(guess_roles(sheet.columns)), usual)
    return ["half_width" if role == "width" else role for role in roles]


def _by_values(sheet: Sheet) -> list[str]:
    for line in sheet.comments[-3:]:
        if other := OTHER_QUANTITY.search(line.lower()) or re.search(r"(?i)\bflux\b", line):
            raise _Unsettled(f"mentions {other[0]!r}, so it may not hold transit depths")
    guesses = guess_roles(sheet.columns)
    if len(guesses) != 1:
        raise _Unsettled("does not name its columns, and their values do not settle them")
    return guesses[0]


def _as_told(sheet: Sheet, fields: list[Field], choice: Choice) -> list[Field]:
    """Relabel the fields. A list describes them all; a table overrules only what it names."""
    if isinstance(choice, Mapping):
        told = {find_column(sheet, key): role for role, key in choice.items()}
        if len(told) < len(choice):
            raise _Unsettled("cannot use one column for two things")
    else:
        told = dict(enumerate(choice or ()))
        if len(told) > len(fields):
            raise _Unsettled(f"has fewer columns than the {len(told)} that `columns` lists")
        fields = fields[: len(told)]

    labels = {}
    for k, role in told.items():
        label, own = ROLES.get(role.lower()) or classify(role), fields[k].label
        if not (label.subject or label.bare or role.lower() in _SKIP):
            raise _Unsettled(f"cannot have a column that holds {role!r}")
        if label.subject == "value" and own.subject in _DEPTHS:
            label = replace(label, subject=own.subject)
        if not label.unit and _slot(own).partition(" ")[0] == _slot(label).partition(" ")[0]:
            label = replace(label, unit=own.unit)
        labels[k] = replace(label, subject="value", bare=False) if label.bare else label
    taken = {_slot(label) for label in labels.values()}

    def kept(field: Field) -> Label:
        return Label() if _slot(field.label) in taken else field.label

    fields = [replace(field, label=labels.get(field.index) or kept(field)) for field in fields]
    if "depth error" in taken:  # it belongs to the depth, whatever each is called
        subject = next((f.label.subject for f in fields if _slot(f.label) == "depth"), "value")
        for k, label in labels.items():
            if _slot(label) == "depth error":
                fields[k] = replace(fields[k], label=replace(label, subject=subject))
    return fields


def _slot(label: Label) -> str:
    """The part that a column plays. Those that start with the same word share their units."""
    if label.subject in _DEPTHS or label.bare:
        return "depth error" if label.error or label.side else "depth"
    if label.subject == "width" or label.side:
        return "wavelength span"
    return label.subject


def _attach_bare_errors(fields: list[Field]) -> list[Field]:
    """A column called just "error" belongs to the quantity before it."""
    attached = []
    subject = next((f.label.subject for f in fields if _slot(f.label) == "depth"), "")
    for field in fields:
        label = field.label
        if label.bare and subject == "wavelength" and not label.side:
            label = Label("width")
        elif label.bare:
            label = replace(label, subject=subject)
        elif _slot(label) != "wavelength span" and field.column.numeric:
            subject = label.subject
        attached.append(replace(field, label=label))
    return attached


def _holds_numbers(column: Column) -> bool:
    """False for an empty column or for words. Numbers that cannot be parsed raise InputError."""
    attempted = column.numeric or any(re.match(r"\W?\d", cell) for cell in column.text()[:5])
    return attempted and bool(np.isfinite(column.values).any())


def _choose(fields: list[Field], basis: str) -> Layout:
    fields = [field for field in _attach_bare_errors(fields) if field.label.subject]
    fields = [f for f in fields if _holds_numbers(f.column)]
    centre, edges, widths = _choose_bins(fields)
    depth, errors = _choose_depth(fields)
    width = None if edges else _only(widths, "half_width")
    return Layout(centre, width, edges, depth, errors, basis)


def _choose_bins(fields: list[Field]) -> tuple[Field | None, list[Field], list[Field]]:
    """The centres, the two edges, and the columns that could be the widths."""
    centre = _only(_having(fields, "wavelength"), "wavelength")
    sided = _sided(fields, "wavelength") + _sided(fields, "width")
    edges, widths = _pair(sided), _having(fields, "width")
    widths = [field for field in widths if field.label.extent] or widths
    if [field.label.extent for field in widths] in (["half", "full"], ["full", "half"]):
        widths = widths[:1]
    if sided and not edges and not widths:
        raise _Unsettled("does not have one lower and one upper edge for its bins")
    if not (centre or edges):
        raise _Unsettled("has no column of wavelengths")
    return centre, edges, widths


def _choose_depth(fields: list[Field]) -> tuple[Field, list[Field]]:
    """The depths and their errors. Of depths and radius ratios, the fuller are taken."""
    choices: list[tuple[Field, list[Field]]] = []
    for subject in _DEPTHS:
        if subject == "value" and choices:
            break
        if depth := _only(_having(fields, subject), "depth"):
            if not (errors := _pair(_sided(fields, subject))):
                error = _only(_having(fields, subject, error=True), "depth_error")
                errors = [error] if error else []
            choices.append((depth, errors))
    if not choices:
        raise _Unsettled("has no column that is named as a transit depth or a radius ratio")

    def usable_rows(choice: tuple[Field, list[Field]]) -> int:
        values = [field.values for field in (choice[0], *choice[1])]
        return int(np.isfinite(values).all(axis=0).sum()) if choice[1] else -1

    depth, errors = max(choices, key=usable_rows)
    if not errors:
        raise _Unsettled(f"has no column that is named as the error of {depth}")
    return depth, errors


def _having(fields: list[Field], subject: str, *, error: bool = False) -> list[Field]:
    wanted = subject, error, ""
    return [f for f in fields if (f.label.subject, f.label.error, f.label.side) == wanted]


def _sided(fields: list[Field], subject: str) -> list[Field]:
    return [field for field in fields if field.label.subject == subject and field.label.side]


def _only(found: list[Field], role: str) -> Field | None:
    if len(found) > 1:
        raise _Unsettled(
            f"has more than one column that could be the {role}: {', '.join(map(str, found))}",
            {role: found[0].column.name or found[0].index + 1},
        )
    return found[0] if found else None


def _pair(found: list[Field]) -> list[Field]:
    """The low and the high field, if they are all that were found."""
    found = sorted(found, key=lambda field: field.label.side != "low")
    return found if [field.label.side for field in found] == ["low", "high"] else []
