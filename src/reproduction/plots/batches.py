"""Figures and tables for batch acquisition."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from afakit._reports.style import Z95
from reproduction.claims.statements import CONSTANT_DELTA
from reproduction.claims.training_effects import effective_buckets
from reproduction.plots.curves import as_in_the_paper, label_axes, panels
from reproduction.plots.styles import add_legend
from reproduction.results.report import Report

GENEX = "genex"
UNIT = "queries"


def as_its_authors_run_it(rows: pd.DataFrame) -> pd.DataFrame:
    """GENEX and its ablations free to fall back, and any other method as in GSMRL's figures."""
    is_genex = rows.method.str.startswith(GENEX)
    free = rows[is_genex & (rows.budget_kind == "soft")]
    return pd.concat([free, as_in_the_paper(rows[~is_genex])])


def units_of(rows: pd.DataFrame) -> dict[str, str]:
    return dict.fromkeys(rows.dataset, UNIT)


def threshold_sweep(report: Report, datasets: list[str]) -> Figure:
    """At any threshold, each case is either that of the run that never falls back, or always."""
    figure, grid = panels(len(datasets))
    thresholds = np.append(np.linspace(0, 1, 51), 2)
    for axes, dataset in zip(grid, datasets, strict=True):
        rows = report.rows(dataset=dataset, metric="accuracy", budget_kind="soft")
        for _, budget in rows[rows.seed == rows.seed.min()].groupby("budget"):
            by_method = budget.drop_duplicates("method").set_index("method", drop=False)
            if GENEX not in by_method.index:
                continue
            never = report.arrays(by_method.loc["genex_no_fallback"], "point")
            always = report.arrays(by_method.loc["genex_always"], "point")
            unsure = report.confidence(by_method.loc["genex_no_fallback"]) < thresholds[:, None]
            cost = np.where(unsure, always["cost"], never["cost"]).mean(1)
            right = np.where(unsure, always["accuracy"][:, 0], never["accuracy"][:, 0]).mean(1)
            axes.plot(cost, right, color="#777777", label="Threshold from 0 to 1")
            chosen = by_method.loc[GENEX]
            axes.plot(
                chosen.mean_cost,
                chosen.value,
                "*",
                color=report.looks.of(GENEX).colour,
                markersize=9,
                label="Chosen on validation rows",
            )
        axes.grid(alpha=0.2)
        label_axes(axes, rows, UNIT, report.looks.title(dataset))
    add_legend(figure)
    return figure


def against_batches(report: Report, datasets: list[str]) -> pd.DataFrame:
    """GENEX beside the two batch baselines under the same hard budget, with paired margins."""
    rows = report.rows(dataset=datasets, metric="accuracy", budget_kind="hard")
    table = []
    indexed = rows.set_index(["dataset", "seed", "budget", "method"])
    for _, row in rows[rows.method.isin([GENEX, CONSTANT_DELTA.method])].iterrows():
        columns = ["dataset", "method", "seed", "budget", "mean_cost", "max_cost", "mean_rounds"]
        entry = dict(row[columns], accuracy=row.value)
        for rival in ("random", "fixed"):
            other = indexed.loc[row.dataset, row.seed, row.budget, f"{rival}_batch"]
            difference, error = report.paired_difference(row, other)
            entry |= {f"over_{rival}": difference, f"{rival}_margin": Z95 * error}
        table.append(entry)
    return pd.DataFrame(table)


def buckets(report: Report, datasets: list[str]) -> pd.DataFrame:
    """Bucket balance, and the sizes of U and V at the largest budget, in the first fold."""
    rows = report.rows(dataset=datasets).drop_duplicates("file")
    table = []
    for _, row in rows[rows.method.str.startswith("genex")].iterrows():
        state = report.states(row)[0]
        sizes = state["buckets.sizes"]
        chosen = state["chosen"][:, -1]
        table.append(
            {
                "dataset": row.dataset,
                "method": report.looks.of(row.method).label,
                "buckets": len(sizes),
                "effective_buckets": effective_buckets(sizes),
                "distinct_u": len(np.unique(chosen, axis=0)),
                "mean_u": chosen.sum(1).mean(),
                "mean_v": state["generated"][:, -1].sum(1).mean(),
                "threshold": state["thresholds"][-1],
            }
        )
    return pd.DataFrame(table)
