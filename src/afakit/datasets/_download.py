"""Fetching a file from its official host or from a mirror, and checking it."""

import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

import pooch
import requests

from afakit._core.files import replacing, sha256
from afakit.datasets._catalogue import RemoteFile

MIRROR = "AFAKIT_DATA_MIRROR"
ATTEMPTS = 3


class DownloadError(RuntimeError):
    """A file could not be had, or is not the expected one."""


class _FailedError(Exception):
    def __init__(self, reason: str, *, passing: bool = False) -> None:
        super().__init__(reason)
        self.passing = passing  # whether another attempt may succeed


def _is_url(place: str) -> bool:
    return place.startswith(("http://", "https://"))


def _places(file: RemoteFile) -> tuple[str, ...]:
    if not (mirror := os.environ.get(MIRROR)):
        return file.urls
    if _is_url(mirror):
        return (f"{mirror.rstrip('/')}/{quote(file.name)}",)
    return (str(Path(mirror).expanduser() / file.name),)


def _transfer(place: str, target: Path) -> None:
    if not _is_url(place):
        if not Path(place).is_file():
            raise _FailedError("there is no such file")
        shutil.copyfile(place, target)
        return
    try:
        pooch.HTTPDownloader(progressbar=True, chunk_size=1 << 16, timeout=60)(
            place, str(target), None
        )
    except requests.HTTPError as error:
        status = error.response.status_code if error.response is not None else 500
        passing = status >= 500 or status == 429
        raise _FailedError(f"the server answered {status}", passing=passing) from error
    except requests.exceptions.ChunkedEncodingError as error:
        raise _FailedError("the transfer was cut short", passing=True) from error
    except requests.RequestException as error:
        raise _FailedError(f"no answer ({type(error).__name__})", passing=True) from error


def _verify(path: Path, file: RemoteFile, digest: Callable[[Path], str]) -> None:
    try:
        found = digest(path)
    except ValueError as error:
        raise _FailedError("it cannot be read", passing=True) from error
    if found not in file.sha256:
        reason = f"its SHA-256 is {found}, not {file.sha256[0]}: it is damaged or another version"
        raise _FailedError(reason, passing=True)


def fetch(
    file: RemoteFile, target: Path, digest: Callable[[Path], str] = sha256, pause: float = 2
) -> None:
    """Put a checked copy at ``target``, or leave nothing there."""
    failures: dict[str, _FailedError] = {}
    for place in _places(file):
        for attempt in range(ATTEMPTS if _is_url(place) else 1):
            time.sleep(pause * attempt)
            try:
                with replacing(target) as temporary:
                    _transfer(place, temporary)
                    _verify(temporary, file, digest)
                return
            except _FailedError as failure:
                failures[place] = failure
                if not failure.passing:
                    break
    causes = "".join(f"\n  {place}: {failure}" for place, failure in failures.items())
    raise DownloadError(
        f"Could not get {file.name}.{causes}\nTry again, or set {MIRROR} to a folder or base URL "
        f"that holds a good copy as {file.name}."
    )
