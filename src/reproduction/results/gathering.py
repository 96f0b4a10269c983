"""The manifests of a tier's jobs, gathered into tables."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from afakit._storage import arrays as storage
from afakit._storage.files import write_text
from reproduction.specs.fitting import NONE, PolicySpec, SurrogateSpec, TrialSpec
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
