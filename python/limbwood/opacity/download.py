"""Downloading one file, so that an interruption can be resumed."""

import re
from collections.abc import Callable
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

from limbwood import __version__
from limbwood.errors import InputError

Progress = Callable[[float | None, str], None]
_TIMEOUT = 60  # seconds of silence


class NotFound(InputError):
    """The server has no such file."""


def download(url: str, target: Path, progress: Progress) -> None:
    """Complete `target`, keeping what an earlier call left if the server's file is unchanged."""
    if urlsplit(url).scheme not in ("http", "https"):
        raise InputError(f"{url} is not a web address; for a file, use `limbwood opacity add`")
    stamp = target.with_name(f"{target.name}.stamp")  # the server's name for this version
    headers = {"User-Agent": f"limbwood/{__version__}"}
    if target.exists() and stamp.exists() and (version := stamp.read_text()):
        # Asking for the last byte again keeps the range valid when the file is already whole.
        headers |= {"Range": f"bytes={max(target.stat().st_size - 1, 0)}-", "If-Range": version}
    try:
        with urlopen(Request(url, headers=headers), timeout=_TIMEOUT) as response:
            _receive(response, target, stamp, progress)
    except HTTPError as error:
        kind = NotFound if error.code == 404 else InputError
        raise kind(
            f"{url}: the server answers {error.code} {error.reason}; give another address with "
            "--url, or download the table in a browser and use `limbwood opacity add`"
        ) from None
    except (OSError, HTTPException, ValueError) as error:
        cause = getattr(error, "reason", error)
        raise InputError(f"{url}: {cause}; run the same command again to resume") from None


def _receive(response: Any, target: Path, stamp: Path, progress: Progress) -> None:
    start = 0
    if span := re.match(r"bytes (\d+)-", response.headers.get("Content-Range", "")):
        start = int(span[1])
    total = None if response.length is None else start + response.length
    with target.open("ab") as file:
        done = file.truncate(min(start, file.tell()))
        tag = response.headers.get("ETag", "W/")  # a weak tag cannot guard a range
        stamp.write_text(response.headers.get("Last-Modified", "") if tag[:2] == "W/" else tag)
        while chunk := response.read1(1 << 20):
            done += file.write(chunk)
            progress(done / total if total else None, f"{done / 1e6:.0f} MB")
    if total is not None and done != total:
        raise ConnectionError(f"the connection closed after {done} of {total} bytes")
