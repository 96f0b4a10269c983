"""The result tables: gathering them from a tier's files, and reading the cases behind a row."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from afakit._stats.standard_errors import standard_error
from afakit._storage import arrays as storage
from afakit._storage.files import write_text
from reproduction.specs.fitting import NONE, PolicySpec, SurrogateSpec, TrialSpec
from reproduction.specs.report import Looks
from reproduction.specs.scoring import ScoreSpec

CHOICES = ("encoder", "predictor", "start")  # what a policy's `describe` may name

Row = dict[str, object]
Manifest = dict[str, Any]


class Tables(NamedTuple):
    curves: pd.DataFrame
    training: pd.DataFrame
    search: pd.DataFrame
    jobs: pd.DataFrame


def write_table(table: pd.DataFrame, path: Path) -> Path:
    write_text(path, table.to_csv(index=False, float_format="%.6g"))
    return path


def _names(spec: PolicySpec | SurrogateSpec) -> Row:
    method = spec.method if isinstance(spec, PolicySpec) else NONE
    return {
        "dataset": spec.dataset,
        "method": method,
        "surrogate": spec.surrogate,
        "seed": spec.seed,
    }


def _job_row(spec: PolicySpec | SurrogateSpec, manifest: Manifest, file: str) -> Row:
    steps = spec.settings.get("steps")
    return {**_names(spec), "steps": steps, **manifest["usage"], "file": file}


def _curve_rows(spec: PolicySpec, manifest: Manifest, file: str) -> list[Row]:
    about = {
        **_names(spec),
        "task": manifest["problem"]["task"]["name"],
        "headline": manifest["headline"],
        "missing": spec.missing,
        **dict.fromkeys(CHOICES, NONE),
    }
    about |= {name: value for name, value in manifest["choices"].items() if name in CHOICES}
    return [about | row | {"file": file, "chosen": manifest["chosen"]} for row in manifest["rows"]]


def _search_row(spec: TrialSpec, manifest: Manifest) -> Row:
    return {
        **_names(spec.fit),
        "policy": spec.fit.policy,
        "fold": spec.fit.fold,
        "trial": spec.number,
        "sample": json.dumps(spec.sample),
        "validation_return": manifest["validation_return"],
    }


def _table(rows: list[Row]) -> pd.DataFrame:
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=["dataset"])


def gather(
    root: Path, runs: Iterable[Path], surrogates: Iterable[Path] = (), trials: Iterable[Path] = ()
) -> Tables:
    """Files are named relative to ``root``, the folder of the tier's results."""

    def manifests(paths: Iterable[Path]) -> list[tuple[Manifest, str]]:
        return [
            (storage.read(path, None)[0], path.relative_to(root).as_posix())
            for path in sorted(set(paths))
        ]

    curves, training, search, jobs = [], [], [], []
    for manifest, file in manifests(runs):
        fit = ScoreSpec(**manifest["spec"]).fit
        curves += _curve_rows(fit, manifest, file)
        training += [_names(fit) | update | {"file": file} for update in manifest["history"]]
        jobs.append(_job_row(fit, manifest, file))
    for manifest, file in manifests(surrogates):
        surrogate = SurrogateSpec(**manifest["spec"])
        names = _names(surrogate) | {"fold": surrogate.fold}
        training += [names | check | {"file": file} for check in manifest["history"]]
        jobs.append(_job_row(surrogate, manifest, file))
    for manifest, file in manifests(trials):
        trial = TrialSpec(**manifest["spec"])
        search.append(_search_row(trial, manifest))
        jobs.append(_job_row(trial.fit, manifest, file))
    return Tables(_table(curves), _table(training), _table(search), _table(jobs))


LOOKS_FILE = "looks.json"
RUN = ["dataset", "method", "surrogate"]  # the columns that name a run, over all its seeds

# Per test case, per validation case, per step, or the first test rows.
Part = Literal["point", "validation", "trace", "examples"]


def read_looks(folder: Path) -> Looks:
    return Looks.model_validate_json((folder / LOOKS_FILE).read_bytes())


class Report:
    def __init__(self, root: Path, tables: Tables, looks: Looks) -> None:
        """``root`` is the folder of the tier's results."""
        self.root = root
        self.curves, self.training, self.search, self.jobs = tables
        self.looks = looks

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """From a tier's ``report`` folder."""
        folder = Path(folder)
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

    def manifest(self, row: pd.Series) -> dict[str, Any]:
        return self.manifest_in(row.file)

    def manifest_in(self, file: str) -> dict[str, Any]:
        return storage.read(self.root / file, None)[0]

    def files_of_agents(self) -> set[str]:
        """Those of the runs that learned by playing."""
        if "transitions" not in self.training:
            return set()
        return set(self.training.dropna(subset="transitions").file)

    def n_groups(self, dataset: str) -> int:
        problem = self.manifest(self.rows(dataset=dataset).iloc[0])["problem"]
        return len(problem["prices"])

    def arrays(self, row: pd.Series, part: Part) -> dict[str, np.ndarray]:
        number = {"examples": "", "trace": row.trace}.get(part, row.point)
        return storage.read(self.root / row.file, f"{part}{number}/")[1]

    def units(self, row: pd.Series, side: Literal["validation", "test"] = "test") -> np.ndarray:
        """(cases,) a number that equal rows, and one subject's rows, share."""
        return storage.read(self.root / row.file, "units/")[1][side]

    def states(self, row: pd.Series) -> list[dict[str, np.ndarray]]:
        """The parameters of the trained policy of each fold."""
        files = self.manifest(row)["policy_files"]
        return [storage.read(self.root / file, "state/")[1] for file in files]

    def confidence(self, row: pd.Series) -> np.ndarray:
        """(cases,) the probability of the predicted class, where each case stopped."""
        steps = self.arrays(row, "trace")["predictions"]
        stops = self.arrays(row, "point")["rounds"]
        return steps[np.arange(len(steps)), stops].max(1).astype(float)

    def paired_difference(self, first: pd.Series, second: pd.Series) -> tuple[float, float]:
        """First minus second in a metric that is a mean over cases, and its standard error."""
        ours, theirs = (self.arrays(row, "point")[row.metric][:, 0] for row in (first, second))
        difference = ours - theirs
        return float(difference.mean()), standard_error(difference, self.units(first))

    def labels(self, rows: pd.DataFrame) -> list[str]:
        return [self.looks.label(*pair) for pair in zip(rows.method, rows.surrogate, strict=True)]
