"""A data set of the catalogue by name, downloaded once."""

import os
from collections.abc import Callable
from pathlib import Path

import pooch

from afakit._core.settings import unknown_name
from afakit._preprocessing.dataset import Dataset
from afakit._storage.files import sha256
from afakit.datasets._catalogue import RemoteFile, catalogue, read, reader_module
from afakit.datasets._download import fetch


def load(name: str, folder: str | os.PathLike[str] | None = None) -> Dataset:
    """Read a data set of the catalogue. Its files are downloaded once, and checked every time.

    Parameters
    ----------
    name : str
        Such as "heart", "spambase", "mnist16" or, with no download, "digits", "breast_cancer",
        "diabetes", "cube" and "gate".
    folder : path, optional
        Where downloads are kept. By default, ``afakit`` in the user's cache folder. They come from
        the official hosts, or from the folder or URL in ``AFAKIT_DATA_MIRROR``.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> from afakit import datasets
    >>> datasets.load("breast_cancer").X.shape
    (569, 30)
    """
    sources = catalogue()
    if name not in sources:
        raise unknown_name("data set", name, sources)
    source = sources[name]
    cache = Path(pooch.os_cache("afakit") if folder is None else folder)
    # A format whose copies differ in bytes brings a digest of its own.
    digest = getattr(reader_module(source.reader), "DIGEST", sha256)
    for file in source.files:
        if not _is_sound(cache / file.name, file, digest):
            fetch(file, cache / file.name, digest)
    return read(source, [cache / file.name for file in source.files])


def _is_sound(path: Path, file: RemoteFile, digest: Callable[[Path], str]) -> bool:
    try:
        return digest(path) in file.sha256
    except (FileNotFoundError, ValueError):
        return False
