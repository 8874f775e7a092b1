"""Which of a folder's stored results still stand."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

from limbwood.errors import InputError
from limbwood.files import ADD_OVERWRITE
from limbwood.inference.result import Result
from limbwood.inference.result_file import load_result

Key = TypeVar("Key", bound=Hashable)

_MOST_LISTED = 10


def standing(
    files: Mapping[Key, Path],
    change: Callable[[Key, Result], str | None],
    *,
    overwrite: bool,
    refusal: str,
    replaced: str = "these",
) -> Iterator[tuple[Key, Result]]:
    """The converged results in which `change` finds none, one at a time.

    Then, unless they may be overwritten, it refuses those that are changed or damaged.
    """
    changes = []
    for key, path in files.items():
        if not path.exists():
            continue
        try:
            result = load_result(path)
        except InputError as error:
            changes.append(str(error))
            continue
        if why := change(key, result):
            changes.append(why)
        elif result.converged:
            yield key, result
    if changes and not overwrite:
        raise InputError(
            f"{refusal} ({len(changes):,} in all):\n  "
            + "\n  ".join(changes[:_MOST_LISTED])
            + f"\nWrite elsewhere, or {ADD_OVERWRITE} to replace {replaced}. The others are kept"
        )
