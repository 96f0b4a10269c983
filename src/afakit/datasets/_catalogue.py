"""Where each data set comes from. The entries are data, in ``catalogue.yaml``."""

import importlib
import pkgutil
from functools import cache
from importlib.resources import files
from pathlib import Path
from types import ModuleType
from typing import Any

import yaml
from pydantic import Field

from afakit._core.settings import Settings, unknown_name
from afakit._preprocessing.dataset import Dataset
from afakit.datasets import _readers


class RemoteFile(Settings):
    name: str  # the same in a mirror: folder/file
    urls: tuple[str, ...] = Field(min_length=1)  # tried in turn
    sha256: tuple[str, ...] = Field(min_length=1)  # any one is accepted


class Source(Settings):
    reader: str
    options: dict[str, Any] = Field(default_factory=dict)
    files: tuple[RemoteFile, ...] = ()
    paths: tuple[str, ...] = ()  # files of your own, relative to the project
    split: tuple[float, float] = (0.2, 0.2)  # the validation and test shares


@cache
def catalogue() -> dict[str, Source]:
    entries = yaml.safe_load(files(__package__).joinpath("catalogue.yaml").read_text("utf-8"))
    return {name: Source(**entry) for name, entry in entries.items()}


def reader_module(name: str) -> ModuleType:
    """It has a ``READER``: a function of a source's files, in order, and of its options.

    That returns a `Dataset` whose dtypes are right, as the pipeline infers no types.
    """
    names = [module.name for module in pkgutil.iter_modules(_readers.__path__)]
    if name not in names:
        raise unknown_name("reader", name, names)
    return importlib.import_module(f"{_readers.__name__}.{name}")


def read(source: Source, downloaded: list[Path]) -> Dataset:
    paths = [*downloaded, *map(Path, source.paths)]
    dataset: Dataset = reader_module(source.reader).READER(paths, **source.options)
    return dataset
