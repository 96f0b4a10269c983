"""Reading the values of flags. One that stands for a dict takes a short form, or JSON."""

import json
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import numpy as np
import yaml

from afakit._preprocessing.names import plain
from afakit._tables.cells import Cells
from afakit._tables.price_file import split_names
from afakit._tables.reading import Reading, read_numbers

Split = Callable[[str, str], tuple[str, str, str]]


def _entries(
    flag: str, form: str, texts: list[str], read: Callable[[str], Any], split: Split = str.partition
) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for text in texts:
        try:
            pairs = _pairs(text, read, split)
        except (ValueError, yaml.YAMLError):
            raise ValueError(f"{flag} takes {form} or a JSON object, not {text!r}.") from None
        if repeated := pairs.keys() & entries.keys():
            raise ValueError(f"{flag} gives {min(repeated)!r} twice.")
        entries |= pairs
    return entries


def _pairs(text: str, read: Callable[[str], Any], split: Split) -> dict[str, Any]:
    if text.lstrip().startswith("{"):
        return dict(json.loads(text))
    name, _, value = split(text, "=")
    if not name.strip() or not value.strip():
        raise ValueError(text)
    return {name.strip(): read(value)}


def parse_method_params(texts: list[str]) -> dict[str, Any]:
    return _entries("--method-params", "NAME=VALUE", texts, yaml.safe_load)


def parse_by_class(flag: str, texts: list[str]) -> dict[str, Any]:
    """A class's name may hold an equals sign, as >=50K does. A number cannot."""
    return _entries(flag, "CLASS=NUMBER", texts, _number, split=str.rpartition)


def _number(text: str) -> float:
    (value,) = read_numbers(Reading(), Cells("value", np.array([text], dtype=object)), mark=None)
    return float(value)


def parse_requires(texts: list[str], known: Collection[str]) -> dict[str, Any]:
    read = partial(split_names, known=known)
    return _entries("--requires", "FEATURE=NEEDED,NEEDED", texts, read)


def parse_shared_costs(texts: list[str], known: Collection[str]) -> dict[str, Any]:
    def read(text: str) -> tuple[float, list[str]]:
        price, members = text.split(":", 1)
        return _number(price), split_names(members, known)

    return _entries("--shared-costs", "NAME=PRICE:FEATURE,FEATURE", texts, read)


def class_place(flag: str, typed: str, classes: list[str]) -> int:
    """The number of the class that a flag names: as spelled, or else in any case."""
    for match_case in (True, False):
        keys = [plain(name, match_case=match_case) for name in classes]
        if keys.count(key := plain(typed, match_case=match_case)) == 1:
            return keys.index(key)
    raise ValueError(f"{flag} names {typed!r}, which is not among the classes {classes}.")
