"""The ``.ts`` format of the UEA and UCR time series archives."""

import hashlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from afakit._preprocessing.dataset import Dataset, grouped

Header = dict[str, list[str]]  # the words after each @key, all in lower case


class Series(NamedTuple):
    values: np.ndarray  # (cases, steps, channels); NaN is missing, or past a short series' end
    labels: np.ndarray  # (cases,) class names, or the numeric targets of a regression file


def _stack(cases: list[list[np.ndarray]]) -> np.ndarray:
    steps = max(len(channel) for case in cases for channel in case)
    values = np.full((len(cases), steps, len(cases[0])), np.nan)
    for row, case in zip(values, cases, strict=True):
        for number, channel in enumerate(case):
            row[: len(channel), number] = channel
    return values


def _is_true(header: Header, key: str) -> bool:
    return header.get(key, [])[:1] == ["true"]


def _values(channel: str) -> np.ndarray:
    return np.array(channel.replace("?", "nan").split(","), float)


def _label(text: str, header: Header) -> str | float:
    if _is_true(header, "@targetlabel"):
        try:
            return float(text)
        except ValueError:
            raise ValueError(f"@targetLabel promises a number, not {text[:20]!r}.") from None
    if text.lower() not in header["@classlabel"][1:]:
        raise ValueError(f"the label {text[:20]!r} is not listed in @classLabel.")
    return text


def read_ts(path: Path) -> Series:
    """Sizes come from the data, because some published headers state them wrongly."""
    content = path.read_bytes()
    wide = content[:2] in (b"\xff\xfe", b"\xfe\xff")
    lines = content.decode("utf-16" if wide else "utf-8-sig", errors="replace").splitlines()
    header: Header = {}
    cases: list[list[np.ndarray]] = []
    labels = []
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith(("#", "%")):
            continue
        if line.startswith("@"):
            key, *words = line.lower().split()
            header[key] = words
            if key == "@timestamps" and words != ["false"]:
                raise ValueError(f"{path} has time stamps, which are not supported.")
            continue
        where = f"{path}, line {number}"
        if "@data" not in header:
            raise ValueError(f"{where}: expected a header line or @data.")
        if not _is_true(header, "@classlabel") and not _is_true(header, "@targetlabel"):
            raise ValueError(f"{path} has no labels: neither @classLabel nor @targetLabel is true.")
        *channels, label = map(str.strip, line.split(":"))
        if not channels or (cases and len(channels) != len(cases[0])):
            raise ValueError(f"{where}: a channel or the label is missing.")
        try:
            labels.append(_label(label, header))
            cases.append([_values(channel) for channel in channels])
        except ValueError as error:
            raise ValueError(f"{where}: {error}") from None
    if not cases:
        raise ValueError(f"{path} holds no series.")
    return Series(_stack(cases), np.array(labels))


def digest(path: Path) -> str:
    """A hash of what the file says. Published copies differ in their line ends and comments."""
    values, labels = read_ts(path)
    numbers = np.nan_to_num(values, nan=np.inf).astype("<f8").tobytes()
    text = " ".join(map(str, [values.shape, *labels]))
    return hashlib.sha256(text.encode() + numbers).hexdigest()


def read_series(files: list[Path], *, complete_only: bool = False) -> Dataset:
    """From the training file and the test file. A step, with all its channels, is one group."""
    train, test = map(read_ts, files)
    if train.labels.dtype.kind != test.labels.dtype.kind:
        raise ValueError(f"One of {files[0]} and {files[1]} has classes, and the other numbers.")
    values = _stack([list(case.T) for part in (train, test) for case in part.values])
    _, steps, channels = values.shape
    x = values.reshape(len(values), -1)
    kept = ~np.isnan(x).any(1) if complete_only else np.ones(len(x), bool)
    names = [f"t{step}c{channel}" for step in range(steps) for channel in range(channels)]
    return Dataset(
        X=pd.DataFrame(x[kept], columns=names),
        y=np.concatenate([train.labels, test.labels])[kept],
        feature_groups=grouped(names, np.arange(len(names)) // channels, "step"),
        time_order=True,
        is_test=(np.arange(len(x)) >= len(train.values))[kept],
    )


READER, DIGEST = read_series, digest
