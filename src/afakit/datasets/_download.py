"""Fetching a file from its official host or from a mirror, and checking it."""

import os
import shutil
import time
import zipfile
import zlib
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

import requests
from requests.adapters import HTTPAdapter, Retry
from tqdm import tqdm

from afakit._storage.files import replacing, sha256
from afakit.datasets._catalogue import RemoteFile

MIRROR = "AFAKIT_DATA_MIRROR"
ATTEMPTS = 3
BUSY = (429, 500, 502, 503, 504)  # the statuses after which a server is asked again


class DownloadError(RuntimeError):
    """A file could not be had, or is not the expected one."""


class _FailedError(Exception):
    def __init__(self, reason: str, *, transient: bool = False) -> None:
        super().__init__(reason)
        self.transient = transient  # whether fetching the file again may help


def _is_url(place: str) -> bool:
    return place.startswith(("http://", "https://"))


def _places(file: RemoteFile) -> tuple[str, ...]:
    mirror = os.environ.get(MIRROR)
    if not mirror:
        return file.urls
    if _is_url(mirror):
        return (f"{mirror.rstrip('/')}/{quote(file.name)}",)
    return (str(Path(mirror).expanduser() / file.name),)


def _download(url: str, target: Path, pause: float) -> None:
    """A busy or silent server is asked again, after any wait that its Retry-After names."""
    retry = Retry(ATTEMPTS - 1, backoff_factor=pause, status_forcelist=BUSY, raise_on_status=False)
    # Some hosts refuse the user agent that requests sends by default.
    headers = {"User-Agent": f"afakit/{version('afakit')}"}
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=retry))
        try:
            response = session.get(url, headers=headers, stream=True, timeout=60)
        except requests.RequestException as error:
            raise _FailedError(f"no answer ({type(error).__name__})") from error
        with response:
            if not response.ok:
                raise _FailedError(f"the server answered {response.status_code}")
            _save(response, target)


def _save(response: requests.Response, target: Path) -> None:
    size = response.raw.length_remaining
    with target.open("wb") as file, tqdm(total=size, unit="B", unit_scale=True) as progress:
        try:
            for chunk in response.iter_content(1 << 16):
                progress.update(file.write(chunk))
        except requests.RequestException as error:
            raise _FailedError("the transfer was cut short", transient=True) from error


def _replace_by_member(archive: Path, member: str) -> None:
    try:
        with zipfile.ZipFile(archive) as opened:
            content = opened.read(member)
    except KeyError as error:
        raise _FailedError(f"the archive holds no {member}") from error
    except (zipfile.BadZipFile, zlib.error) as error:
        raise _FailedError("it is damaged, or not a zip archive", transient=True) from error
    archive.write_bytes(content)


def _transfer(place: str, target: Path, pause: float) -> None:
    """``place`` is a path, a URL, or URL#MEMBER for one file in a zip archive, which may nest."""
    if not _is_url(place):
        if not Path(place).is_file():
            raise _FailedError("there is no such file")
        shutil.copyfile(place, target)
        return
    url, *members = place.split("#")
    _download(url, target, pause)
    for member in members:
        _replace_by_member(target, member)


def _verify(path: Path, file: RemoteFile, digest: Callable[[Path], str]) -> None:
    try:
        found = digest(path)
    except ValueError as error:
        raise _FailedError("it cannot be read", transient=True) from error
    if found not in file.sha256:
        reason = f"its SHA-256 is {found}, not {file.sha256[0]}: it is damaged or another version"
        raise _FailedError(reason, transient=True)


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
                    _transfer(place, temporary, pause)
                    _verify(temporary, file, digest)
                return
            except _FailedError as failure:
                failures[place] = failure
                if not failure.transient:
                    break
    causes = "".join(f"\n  {place}: {failure}" for place, failure in failures.items())
    raise DownloadError(
        f"Could not get {file.name}.{causes}\nTry again, or set {MIRROR} to a folder or base URL "
        f"that holds a good copy as {file.name}."
    )
