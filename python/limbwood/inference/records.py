"""The JSON records of what a run was made from, and how two of them differ."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from pydantic_core import to_jsonable_python

from limbwood.errors import InputError


def plain(value: Any) -> Any:
    """`value` in the types that JSON holds; NumPy's become Python's."""

    def from_numpy(other: Any) -> Any:
        if not hasattr(other, "tolist"):
            raise InputError(f"cannot record {other!r}; use numbers, text, lists and dicts")
        return other.tolist()

    return to_jsonable_python(value, fallback=from_numpy)


def differences(old: Any, new: Any, most: int = 5) -> str:
    """The first few entries in which two plain records differ, in words; empty if none does."""
    return "; ".join(islice(_differences(old, new, ""), most))


def _differences(old: Any, new: Any, path: str) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differences(old.get(key), new.get(key), f"{path}.{key}" if path else key)
    elif repr(old) != repr(new):
        yield f"{path} was {_brief(old)} and is now {_brief(new)}"


def _brief(value: Any) -> str:
    """A value for a message, with each SHA-256 cut to its first digits."""
    text = "absent" if value is None else str(value)
    return re.sub(r"\b([0-9a-f]{8})[0-9a-f]{56}\b", r"\1…", text)[:80]
