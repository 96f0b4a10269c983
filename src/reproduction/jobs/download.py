"""Fetch one raw file."""

from pathlib import Path

from afakit._storage.files import sha256
from afakit.datasets._catalogue import reader_module
from afakit.datasets._download import fetch
from reproduction.specs.data import DownloadSpec
from reproduction.specs.fitting import Inputs


def work(spec: DownloadSpec, inputs: Inputs, output: Path) -> None:
    # A format whose copies differ in bytes brings a digest of its own.
    digest = getattr(reader_module(spec.reader), "DIGEST", sha256)
    fetch(spec.file, output, digest)
