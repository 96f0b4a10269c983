"""Reading a tier's result tables, and the stored cases behind each of their rows."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from afakit import _storage
from afakit._experiments.gathering import TABLES
from afakit._plots.style import SURROGATES, label

Z95 = 1.96


class Report:
    def __init__(self, folder: str | Path, tables: dict[str, pd.DataFrame] | None = None) -> None:
        """Without ``tables``, they are read from the folder."""
        self.folder = Path(folder)
        self.curves, self.training, self.search, self.jobs = (
            tables[name]
            if tables
            else pd.read_csv(self.folder / f"{name}.csv", dtype={"dataset": str})
            for name in TABLES
        )

    def rows(self, **wanted: Any) -> pd.DataFrame:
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
        return _storage.read(self.folder.parent / row.file, None)[0]

    def n_groups(self, dataset: str) -> int:
        return len(self.manifest(self.rows(dataset=dataset).iloc[0])["problem"]["prices"])

    def arrays(self, row: pd.Series, part: str) -> dict[str, np.ndarray]:
        """``part`` is ``point`` (per case), ``trace`` (per step), ``examples`` or ``state``."""
        prefix = f"{part}{row[part]}" if part in ("point", "trace") else part
        return _storage.read(self.folder.parent / row.file, f"{prefix}/")[1]

    def paired_difference(self, first: pd.Series, second: pd.Series) -> tuple[float, float]:
        """First minus second in a metric that is a mean over cases, and its standard error."""
        ours, theirs = (self.arrays(row, "point")[row.metric][:, 0] for row in (first, second))
        difference = ours - theirs
        return float(difference.mean()), float(difference.std(ddof=1) / np.sqrt(len(difference)))


def chosen_on_validation(rows: pd.DataFrame) -> pd.DataFrame:
    """Per method, surrogate and seed, the row whose validation value is highest."""
    return rows.loc[rows.groupby(["method", "surrogate", "seed"]).validation_value.idxmax()]


def labels(rows: pd.DataFrame) -> list[str]:
    return [label(*pair) for pair in zip(rows.method, rows.surrogate, strict=True)]


def provenance(rows: pd.DataFrame) -> str:
    """The part of a caption that says what was measured."""
    seeds = rows.groupby(["dataset", "method", "surrogate"]).seed.nunique()
    count = " to ".join(map(str, sorted({seeds.min(), seeds.max()})))
    sizes = rows.groupby("dataset", sort=False).n_test.min()
    data = ", ".join(f"{name} ({size:,} test cases)" for name, size in sizes.items())
    models = [SURROGATES.get(name, name) for name in sorted(set(rows.surrogate) - {"none"})]
    return f"Data: {data}. Surrogates: {', '.join(models) or 'none'}. Seeds per method: {count}."
