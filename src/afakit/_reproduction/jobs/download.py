"""Fetch one raw file."""

from pathlib import Path

from afakit._core.files import sha256
from afakit._reproduction.specs.data import DownloadSpec
from afakit._reproduction.specs.fitting import Inputs
from afakit.datasets._catalogue import reader_module
from afakit.datasets._download import fetch


def work(spec: DownloadSpec, inputs: Inputs, output: Path) -> None:
    # A format whose copies differ in bytes brings a digest of its own.
    digest = getattr(reader_module(spec.reader), "DIGEST", sha256)
    fetch(spec.file, output, digest)
