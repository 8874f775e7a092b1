"""Writing files so that an interruption loses nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from limbwood.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_path(path: PathLike, *, overwrite: bool = True) -> Iterator[Path]:
    """Yield a scratch path to write, which replaces `path` only if the block succeeds."""
    target = Path(path)
    if not overwrite and target.exists():
        raise InputError(f"{target} exists; choose another name, or ask to overwrite it")
    if not target.parent.is_dir():
        raise InputError(f"cannot write {target}: there is no folder {target.parent}")
    partial = target.with_name(f".part-{os.getpid()}-{target.name[-100:]}")
    try:
        yield partial
        with partial.open("rb") as written:
            os.fsync(written.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
