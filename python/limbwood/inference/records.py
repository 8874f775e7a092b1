"""The JSON records of what a run was made from, and how two of them differ."""

from collections.abc import Iterator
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


def differences(old: Any, new: Any, path: str = "") -> Iterator[str]:
    """A phrase for each entry in which two plain records differ."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from differences(old.get(key), new.get(key), f"{path}.{key}" if path else key)
    elif repr(old) != repr(new):
        was, now = ("absent" if value is None else str(value)[:80] for value in (old, new))
        yield f"{path} was {was} and is now {now}"
