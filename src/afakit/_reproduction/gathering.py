"""The manifests of fitted jobs, gathered into tables."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from afakit import _storage

CHOICES = {"encoder": "none", "predictor": "none", "start": "none"}
TABLES = ("curves", "training", "search", "jobs")


def gather(paths: list[Path], root: Path) -> dict[str, pd.DataFrame]:
    rows: dict[str, list[dict[str, Any]]] = {name: [] for name in TABLES}
    for path in sorted(paths):
        manifest, _ = _storage.read(path, None)
        spec = manifest["spec"]
        names = {
            name: spec.get(name, "none") for name in ("dataset", "method", "surrogate", "seed")
        }
        file = {"file": path.relative_to(root).as_posix()}
        rows["jobs"].append(
            names | {"steps": spec["settings"].get("steps")} | manifest["usage"] | file
        )
        if "trial" in spec:
            outcome = {
                "sample": json.dumps(spec["sample"]),
                "validation_return": manifest["validation_return"],
            }
            rows["search"].append(names | {"trial": spec["trial"]} | outcome)
        if "rows" in manifest:
            about = {"task": manifest["problem"]["task"]["name"], "headline": manifest["headline"]}
            about |= {"missing": spec["missing"]} | CHOICES | manifest["choices"]
            rows["curves"] += [names | about | row | file for row in manifest["rows"]]
            alpha = {"alpha": spec["alphas"][0]}
            rows["training"] += [names | alpha | row for row in manifest["history"]]
    return {
        name: pd.DataFrame(found or None, columns=None if found else ["dataset"])
        for name, found in rows.items()
    }
