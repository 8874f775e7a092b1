"""From the columns of a text table to a network's inputs and targets."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np

from limbwood.errors import InputError
from limbwood.files import PathLike
from limbwood.network.trained import Layout, Network
from limbwood.text_table import TextTable, read_table


def find_columns(table: TextTable, key: str) -> list[int]:
    """The columns that a name, an index from 0 or a slice such as "5:10" stands for."""
    if (named := _find_name(table, key)) is not None:
        return [named]
    columns = list(range(table.width))
    try:
        if ":" not in key:
            return [columns[int(key)]]
        if found := columns[slice(*(int(end) if end else None for end in key.split(":", 1)))]:
            return found
    except (ValueError, IndexError):
        pass
    close = get_close_matches(key, table.names or [], n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"give an index from 0 to {table.width - 1}"
    if table.names and not close:
        hint += f", or a name such as {table.names[-1]!r}"
    raise InputError(f"{table.path} has no column {key!r}; {hint}")


def _find_name(table: TextTable, name: str) -> int | None:
    for form in (str, str.casefold):
        found = [k for k, title in enumerate(table.names or []) if form(title) == form(name)]
        if len(found) > 1:
            raise InputError(f"{table.path} has {len(found)} columns named {name!r}; rename them")
        if found:
            return found[0]
    return None


def choose_layout(table: TextTable, targets: Sequence[str], ignored: Sequence[str] = ()) -> Layout:
    """The inputs are the columns that are not targets, ignored, or nameless under a header."""
    chosen = list(dict.fromkeys(k for key in targets for k in find_columns(table, key)))
    left_out = {k for key in ignored for k in find_columns(table, key)}
    left_out |= {k for k, name in enumerate(table.names or []) if not name}  # a data frame's index
    inputs = [k for k in range(table.width) if k not in left_out and k not in chosen]
    if not inputs:
        raise InputError(f"{table.path} has no columns left to be inputs")
    names = table.names
    for k in inputs:
        if not table.is_numeric(k):
            raise InputError(
                f"{table.path}: column {repr(names[k]) if names else k} does not hold numbers; "
                f"code it as numbers, or leave it out with --ignore {k}"
            )
        if names:
            _find_name(table, names[k])  # refuses a repeated name
    return Layout(
        inputs,
        chosen,
        table.width,
        [names[k] for k in inputs] if names else None,
        [names[k] for k in chosen] if names else None,
    )


@dataclass(frozen=True)
class Rows:
    """A table, with the places of a network's inputs and, if it has them, targets."""

    table: TextTable
    input_columns: list[int]
    target_columns: list[int]

    @classmethod
    def read(cls, path: PathLike, layout: Layout, targets: Sequence[str] = ()) -> "Rows":
        """Match columns by name if both files have a header, and otherwise by place."""
        table = read_table(path, numeric_names=True)
        given = [k for key in targets for k in find_columns(table, key)]
        if table.names and layout.input_names:
            inputs = [_find_name(table, name) for name in layout.input_names]
            if None in inputs:
                name = layout.input_names[inputs.index(None)]
                raise InputError(f"{path} has no column {name!r}, which the network takes as input")
            found = [_find_name(table, name) for name in layout.target_names or []]
            known = [] if None in found else [k for k in found if k is not None]
            return cls(table, [k for k in inputs if k is not None], given or known)
        columns = [k for k in range(table.width) if not table.names or table.names[k]]
        rest = [k for k in columns if k not in given]
        if len(rest) == len(layout.inputs):
            return cls(table, rest, given)
        if len(columns) == layout.width:
            known = [columns[k] for k in layout.targets]
            return cls(table, [columns[k] for k in layout.inputs], given or known)
        whole = f", or all {layout.width} that it was trained on" * (
            layout.width > len(layout.inputs)
        )
        raise InputError(
            f"{path} has {len(columns)} columns; the network needs its {len(layout.inputs)} inputs"
            + whole
        )

    @classmethod
    def for_network(cls, path: PathLike, network: Network, targets: Sequence[str] = ()) -> "Rows":
        count = network.widths[0]
        return cls.read(path, network.layout or Layout(list(range(count)), [], count), targets)

    def inputs(self) -> np.ndarray:
        return self.table.numbers(self.input_columns)

    def targets(self, *, classify: bool) -> np.ndarray:
        """[rows, columns] of values, or of labels."""
        if not self.target_columns:
            raise InputError(f"{self.table.path} lacks the target columns; add them")
        if classify:
            return np.column_stack([self._labels(k) for k in self.target_columns])
        for k in self.target_columns:
            if not self.table.is_numeric(k):
                raise InputError(
                    f"{self.table.path}: the target does not hold numbers; "
                    "if it holds classes, add --classify"
                )
        return self.table.numbers(self.target_columns)

    def check_labels(self, known: list[list], targets: np.ndarray) -> None:
        """Refuse, by line, a class that the network does not have."""
        if targets.shape[1] != len(known):
            raise InputError(f"{self.table.path}: the network has {len(known)} target columns")
        for labels, column in zip(map(set, known), targets.T.tolist(), strict=True):
            for line, label in zip(self.table.lines, column, strict=True):
                if label not in labels:
                    raise InputError(
                        f"{self.table.path}, line {line}: the class {label!r} is not among those "
                        f"trained on, {sorted(labels)}"
                    )

    def _labels(self, column: int) -> np.ndarray:
        """As Python objects, so that columns of numbers and of text can stand together."""
        if self.table.is_numeric(column):
            values = self.table.numbers([column])[:, 0]
            whole = np.all((values == np.round(values)) & (np.abs(values) < 2**53))
            return (values.astype(int) if whole else values).astype(object)
        cells = self.table.text(column)
        spellings: dict[str, str] = {}
        for line, cell in zip(self.table.lines, cells, strict=True):
            if cell.lower() in ("", "nan", "n/a", "#n/a"):
                raise InputError(
                    f"{self.table.path}, line {line}: the class is missing; fill it in"
                )
            word = unicodedata.normalize("NFKC", cell).casefold().rstrip(".")
            if spellings.setdefault(word, cell) != cell and len(cell) > 1:
                raise InputError(
                    f"{self.table.path}, line {line}: the classes {cell!r} and "
                    f"{spellings[word]!r} differ only in case or form; spell them alike, "
                    "or further apart"
                )
        return np.array(cells, dtype=object)
