"""Fetch one raw file."""

import importlib
from pathlib import Path
from typing import Any

from afakit._datasets.catalogue import RemoteFile
from afakit._datasets.download import fetch
from afakit._files import sha256


def work(spec: dict[str, Any], inputs: dict[str, Path], output: Path) -> None:
    # A format whose copies differ in bytes brings a digest of its own.
    reader = importlib.import_module(f"afakit._datasets.{spec['reader']}")
    fetch(RemoteFile(**spec["file"]), output, getattr(reader, "DIGEST", sha256))
