"""The catalogue's tables, for the benchmarks."""

import tempfile
from pathlib import Path

from afakit._datasets.catalogue import catalogue
from afakit._datasets.download import fetch
from afakit._datasets.table import Table, reader


def table(name: str, **options: object) -> Table:
    source = catalogue()[name]
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, file.name) for file in source.files]
        for file, path in zip(source.files, paths, strict=True):
            fetch(file, path)
        return reader(source.reader)(paths, **source.options | options)
