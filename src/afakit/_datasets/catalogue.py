"""Where each data set comes from. The entries are data, in ``catalogue.yaml``."""

from functools import cache
from importlib.resources import files
from typing import Any

import yaml
from pydantic import Field

from afakit._settings import Settings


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
