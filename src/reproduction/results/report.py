"""Reading a tier's result tables, and the stored cases behind each of their rows."""

from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from afakit._storage import arrays as storage
from reproduction.results.gathering import Tables
from reproduction.specs.report import Looks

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
        _, unit = np.unique(self.units(first), return_inverse=True)
        by_unit = np.bincount(unit, difference - difference.mean())
        standard_error = by_unit.std(ddof=1) * np.sqrt(len(by_unit)) / len(difference)
        return float(difference.mean()), float(standard_error)

    def labels(self, rows: pd.DataFrame) -> list[str]:
        return [self.looks.label(*pair) for pair in zip(rows.method, rows.surrogate, strict=True)]
