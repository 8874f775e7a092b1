"""Fetching a published table into the user's folder."""

import fcntl
import hashlib
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from limbwood.errors import InputError
from limbwood.opacity import catalogue, folder
from limbwood.opacity.download import NotFound, Progress, download


def fetch(
    name: str,
    *,
    url: str | None = None,
    sha256: str | None = None,
    mirror: str | None = None,
    correlated_k: bool = False,
    transparent_elsewhere: bool = False,
    overwrite: bool = False,
    progress: Progress = lambda fraction, status: None,
) -> list[str]:
    """Download and check a table, and make runs prefer it. Returns any warnings.

    `mirror` is the address of a folder that holds the catalogue's files under their own names.
    """
    if sha256 is not None and not re.fullmatch("[0-9a-fA-F]{64}", sha256):
        raise InputError("a SHA-256 checksum is 64 hexadecimal digits")
    folder.claim(name, overwrite=overwrite)
    entry = (
        catalogue.Entry([url], "") if url else catalogue.look_up(name, correlated_k=correlated_k)
    )
    urls = (
        [f"{mirror.rstrip('/')}/{_file_name(each)}" for each in entry.urls]
        if mirror
        else entry.urls
    )
    with _workplace(name, urls[0]) as workplace:
        url, path = _download_any(urls, workplace, progress)
        try:
            progress(None, "checking")
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            if sha256 and digest != sha256.lower():
                raise InputError(f"its SHA-256 is {digest}, not {sha256}")
            notes = {"url": url, "sha256": digest} | (
                {"credit": entry.credit} if entry.credit else {}
            )
            options = {"transparent_elsewhere": transparent_elsewhere, "overwrite": overwrite}
            folder.add(path, name, notes=notes, move=True, **options)
        except InputError as error:
            shutil.rmtree(workplace)
            cause = str(error).replace(str(path), "the download")
            raise InputError(f"{url} was not kept: {cause}") from None
        shutil.rmtree(workplace)
    if entry.sha256 in (None, digest) or sha256:
        return []
    return [
        f"{name}: the table is whole and valid, but its SHA-256 is {digest}, and {entry.sha256} "
        "was expected. Its publisher may have revised it"
    ]


def _file_name(url: str) -> str:
    return urlsplit(url).path.rpartition("/")[2]


@contextmanager
def _workplace(name: str, url: str) -> Iterator[Path]:
    """A folder for the partial download, which outlives an interruption."""
    path = folder.location() / f".fetch-{name}-{hashlib.sha256(url.encode()).hexdigest()[:12]}"
    path.mkdir(exist_ok=True)
    with (path / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another process is fetching {name}; wait for it") from None
        except OSError:
            pass  # some cluster file systems have no locks
        yield path


def _download_any(urls: list[str], workplace: Path, progress: Progress) -> tuple[str, Path]:
    """The first address that the server has, and its file."""
    missing = []
    for url in urls:
        # Some formats are known only by their suffix or named only by their file.
        path = workplace / ("table_" + re.sub(r"[^\w.-]", "_", _file_name(url))[-100:])
        try:
            download(url, path, progress)
        except NotFound as error:
            missing.append(error)
        else:
            return url, path
    shutil.rmtree(workplace)
    raise missing[0]
