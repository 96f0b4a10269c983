"""The result tables: gathering them from the files of scores, and the cases behind a row."""

import json
from collections.abc import Hashable, Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from afakit._storage.files import write_text
from reproduction import score_file
from reproduction.score_file import Arrays, Manifest
from reproduction.specs.fitting import NONE
from reproduction.specs.report import Looks

CHOICES = ("encoder", "predictor", "start")  # what a policy's `describe` may name
RUN = ["dataset", "arm", "method", "surrogate"]  # the columns that name a run, over all its seeds
LOOKS_FILE = "looks.json"
OPEN_FILES = 64  # as many as two runs have

Row = dict[str, object]


class Tables(NamedTuple):
    curves: pd.DataFrame
    training: pd.DataFrame
    search: pd.DataFrame
    jobs: pd.DataFrame


def write_table(table: pd.DataFrame, path: Path) -> Path:
    write_text(path, table.to_csv(index=False, float_format="%.6g"))
    return path


def _curve_rows(manifest: Manifest, names: Row, file: str) -> list[Row]:
    fit = manifest["spec"]["fit"]
    about = {
        **names,
        "transitions": fit["settings"].get("transitions"),
        "task": manifest["task"],
        "headline": manifest["headline"],
        "missing": fit["missing"],
        **{name: manifest["choices"].get(name, NONE) for name in CHOICES},
    }
    return [about | row | {"file": file, "chosen": manifest["chosen"]} for row in manifest["rows"]]


def _table(rows: Iterable[Row]) -> pd.DataFrame:
    table = pd.DataFrame(rows)
    if "transitions" in table:
        return table.astype({"transitions": "Int64"})
    return table if len(table) else pd.DataFrame(columns=["dataset", "file"])


def gather(root: Path, scores: Iterable[Path]) -> Tables:
    """Files are named relative to ``root``, the folder that holds ``scores/``."""
    curves: list[Row] = []
    training: list[Row] = []
    search: dict[object, Row] = {}  # several runs share one search, and one surrogate
    jobs: dict[object, Row] = {}
    for path in sorted(set(scores)):
        manifest, _ = score_file.read(path)
        file = path.relative_to(root).as_posix()
        fit = manifest["spec"]["fit"] | {"arm": manifest["spec"]["arm"]}
        names = {name: fit[name] for name in [*RUN, "seed"]}
        curves += _curve_rows(manifest, names, file)
        for fold, history in enumerate(manifest["histories"]):
            about = names | {"fold": fold, "alpha": fit["alpha"], "file": file}
            training += [about | entry for entry in history]
        jobs[file] = names | {"job": "run", **manifest["usage"], "file": file}
        for surrogate in manifest["surrogates"]:
            shared = {"arm": NONE, "method": NONE, "job": "surrogate"}
            jobs[fit["dataset"], surrogate["name"]] = names | shared | surrogate["usage"]
        for trial in manifest["trials"]:
            name = fit["dataset"], trial.pop("name")
            jobs[name] = names | {"job": "trial", **trial.pop("usage")}
            trial["sample"] = json.dumps(trial["sample"])
            search[name] = names | {"policy": fit["policy"]} | trial
    return Tables(*map(_table, (curves, training, search.values(), jobs.values())))


def surrogate_quality(files: Iterable[Path]) -> pd.DataFrame:
    """``surrogates.csv``. Each data set's first row is the linear Gaussian model."""
    return _table(row for file in sorted(files) for row in score_file.read(file)[0]["rows"])


def read_looks(folder: Path) -> Looks:
    return Looks.model_validate_json((folder / LOOKS_FILE).read_bytes())


class Report:
    def __init__(self, root: Path, tables: Tables, looks: Looks) -> None:
        """``root`` is the folder that holds ``scores/``."""
        self.curves, self.training, self.search, self.jobs = tables
        self.looks = looks
        self._read = lru_cache(OPEN_FILES)(lambda file: score_file.read(root / file))

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """From a tier's ``report`` folder, or from a published one."""
        folder = Path(folder)
        if scores := list(folder.glob("scores/*/*.xz")):
            return cls(folder, gather(folder, scores), read_looks(folder))
        names = {"dataset": str, "method": str}
        tables = [pd.read_csv(folder / f"{name}.csv", dtype=names) for name in Tables._fields]
        return cls(folder.parent, Tables(*tables), read_looks(folder))

    def rows(self, **wanted: object) -> pd.DataFrame:
        """The rows of ``curves.csv`` with these values (a list allows several), or an error."""
        rows = self.curves
        for column, value in wanted.items():
            if column == "metric" and value == "headline":
                rows = rows[rows.metric == rows.headline]
            else:
                rows = rows[rows[column].isin(value if isinstance(value, list) else [value])]
        if rows.empty:
            raise LookupError(f"There is no result with {wanted}.")
        return rows

    def runs(self) -> dict[Hashable, pd.DataFrame]:
        """The rows of ``curves.csv`` by data set, arm and method."""
        return dict(list(self.curves.groupby(["dataset", "arm", "method"])))

    def manifest(self, row: pd.Series) -> Manifest:
        return self._read(row.file)[0]

    def n_groups(self, dataset: str) -> int:
        return int(self.manifest(self.rows(dataset=dataset).iloc[0])["groups"])

    def arrays(self, row: pd.Series) -> Arrays:
        """What was kept of the test cases at this row's operating point."""
        prefix = f"{row.point}/"
        arrays = self._read(row.file)[1].items()
        return {name.removeprefix(prefix): one for name, one in arrays if name.startswith(prefix)}

    def units(self, row: pd.Series) -> np.ndarray:
        """(cases,) a number that equal rows, and one subject's rows, share."""
        return self._read(row.file)[1]["unit_steps"].cumsum()

    def tally(self, row: pd.Series, name: str) -> np.ndarray:
        """The (cases, 2) numerators and denominators of a metric, or of the cost."""
        arrays = self.arrays(row)
        if name == "return":
            numerators = -arrays["loss"] - row.alpha * arrays["cost"]
        elif name == "normalised_reward":
            numerators = arrays["accuracy"] - arrays["cost"] / self.manifest(row)["full_price"]
        else:
            numerators = arrays[name]
        denominators = arrays.get(f"{name}_denominator", np.ones(len(numerators)))
        return np.stack([numerators, denominators], axis=1)

    def labels(self, rows: pd.DataFrame) -> list[str]:
        return [self.looks.label(*pair) for pair in zip(rows.method, rows.surrogate, strict=True)]
